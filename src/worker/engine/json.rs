//! JSON into and out of the engine.

use std::fmt;

use boa_engine::builtins::error::Error;
use boa_engine::builtins::map::ordered_map::OrderedMap;
use boa_engine::builtins::object::OrdinaryObject;
use boa_engine::builtins::promise::Promise;
use boa_engine::builtins::regexp::RegExp;
use boa_engine::builtins::set::ordered_set::OrderedSet;
use boa_engine::object::builtins::JsArray;
use boa_engine::property::PropertyDescriptor;
use boa_engine::{Context, JsArgs, JsNativeError, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::prelude;
use super::session::Session;
use crate::worker::advice;

/// Boa's own functions, kept where a script cannot replace them.
#[derive(Clone)]
struct Originals {
    parse: JsObject,
    stringify: JsObject,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// For a reader, who would rather see something than an error.
    Output,
    /// For a tool, which must get exactly what was meant.
    Arguments,
}

pub fn install(context: &mut Context) -> JsResult<()> {
    let json = context.intrinsics().objects().json();
    let stringify = prelude::method(&json, js_string!("stringify"), context)?;
    let parse = prelude::wrap(&json, js_string!("parse"), context, |_, arguments, context| {
        let text = arguments.get_or_undefined(0).as_string().filter(|_| !arguments.get_or_undefined(1).is_callable());
        Ok(text.and_then(|text| super::strings::to_utf8(&text)).and_then(|text| read_directly(&text, context)))
    })?;
    context.insert_data(Originals { parse, stringify });
    Ok(())
}

fn originals(context: &Context) -> Originals {
    context.get_data::<Originals>().expect("installed with the prelude").clone()
}

pub fn read(text: &str, context: &mut Context) -> JsResult<JsValue> {
    match read_directly(text, context) {
        Some(value) => Ok(value),
        None => originals(context).parse.call(&JsValue::undefined(), &[js_string!(text).into()], context),
    }
}

/// Boa compiles JSON as a script, which is several times slower. `None` leaves the text to it.
fn read_directly(text: &str, context: &mut Context) -> Option<JsValue> {
    Session::of(context).note_hidden_bytes(4 * text.len());
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Builder(context).deserialize(&mut reader).ok()?;
    reader.end().ok().map(|()| value)
}

/// Compact JSON, or `None` for a value that has none, such as `undefined`.
pub fn write(value: &JsValue, purpose: Purpose, context: &mut Context) -> JsResult<Option<String>> {
    let replacer = NativeFunction::from_copy_closure(move |_, arguments, context| {
        substitute(arguments.get_or_undefined(1), purpose, context)
    });
    let arguments = [value.clone(), replacer.to_js_function(context.realm()).into()];
    let text = originals(context).stringify.call(&JsValue::undefined(), &arguments, context)?;
    Ok(text.as_string().as_ref().and_then(super::strings::to_utf8))
}

/// Stands in for the values that `JSON.stringify` would refuse, or would silently write as `{}`.
fn substitute(value: &JsValue, purpose: Purpose, context: &mut Context) -> JsResult<JsValue> {
    if let Some(number) = value.as_bigint() {
        return Ok(js_string!(number.to_string()).into());
    }
    if let Some(text) = value.as_string().filter(|text| purpose == Purpose::Output && !text.as_str().is_latin1()) {
        // Half a surrogate pair, as slicing leaves it, is not JSON that other programs accept.
        return Ok(js_string!(text.to_std_string_lossy()).into());
    }
    let Some(object) = value.as_object() else { return Ok(value.clone()) };
    if object.is::<Promise>() {
        if purpose == Purpose::Arguments {
            let message = "a tool's arguments hold a promise: put `await` before the call that made it";
            return Err(JsNativeError::typ().with_message(message).into());
        }
        Session::of(context).warn(advice::UNAWAITED_PROMISE);
        return Ok(js_string!("[object Promise]").into());
    }
    let iterators = context.intrinsics().objects().iterator_prototypes().array().prototype();
    let is_iterator = std::iter::successors(object.prototype(), JsObject::prototype).any(|it| Some(it) == iterators);
    let is_collection = is_iterator || object.is::<OrderedMap<JsValue>>() || object.is::<OrderedSet>();
    if is_collection || object.is::<Error>() || object.is::<RegExp>() {
        return prelude::call("plain", "toPlain", std::slice::from_ref(value), context);
    }
    Ok(value.clone())
}

/// Builds the engine's values straight from the text.
struct Builder<'a>(&'a mut Context);

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = JsValue;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<JsValue, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = JsValue;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<JsValue, E> {
        Ok(JsValue::null())
    }

    fn visit_bool<E>(self, value: bool) -> Result<JsValue, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<JsValue, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<JsValue, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<JsValue, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<JsValue, E> {
        Ok(JsString::from(value).into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<JsValue, A::Error> {
        let mut values = Vec::new();
        while let Some(value) = items.next_element_seed(Builder(self.0))? {
            values.push(value);
        }
        Ok(JsArray::from_iter(values, self.0).into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<JsValue, A::Error> {
        let prototype = self.0.intrinsics().constructors().object().prototype();
        let object = JsObject::new(self.0.root_shape(), prototype, OrdinaryObject).upcast();
        while let Some(key) = entries.next_key_seed(Builder(self.0))? {
            let value = PropertyDescriptor::builder().value(entries.next_value_seed(Builder(self.0))?);
            let key = key.as_string().unwrap_or_default();
            object.insert_property(key, value.writable(true).enumerable(true).configurable(true));
        }
        Ok(object.into())
    }
}
