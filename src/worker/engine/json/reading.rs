//! `JSON.parse`. Boa's own compiles the text as a script, which is several times slower, and refuses some valid JSON.

use std::fmt::{self, Write};

use boa_engine::builtins::object::OrdinaryObject;
use boa_engine::object::builtins::JsArray;
use boa_engine::property::PropertyKey;
use boa_engine::string::CodePoint;
use boa_engine::{Context, JsArgs, JsError, JsNativeError, JsObject, JsResult, JsString, JsValue, js_string};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::worker::engine::builtins::strings;
use crate::worker::engine::patching::put;
use crate::worker::engine::prelude;
use crate::worker::engine::session::Session;

pub fn parse(arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let text = arguments.get_or_undefined(0).to_string(context)?;
    let text = strings::to_utf8(&text).unwrap_or_else(|| escape_surrogates(&text));
    let reviver = arguments.get_or_undefined(1);
    if !reviver.is_callable() {
        return read(&text, context);
    }
    let whole = check(&text)?;
    let arguments = [build(whole, false, context)?, build(whole, true, context)?, reviver.clone()];
    prelude::call("reviver", "revive", &arguments, context)
}

pub fn read(text: &str, context: &mut Context) -> JsResult<JsValue> {
    Session::of(context).note_hidden_bytes(4 * text.len());
    let mut reader = serde_json::Deserializer::from_str(text);
    match Builder(context).deserialize(&mut reader) {
        Ok(value) if reader.end().is_ok() => Ok(value),
        _ => build(check(text)?, false, context),
    }
}

fn escape_surrogates(text: &JsString) -> String {
    text.code_points().fold(String::new(), |mut escaped, point| {
        match point {
            CodePoint::Unicode(character) => escaped.push(character),
            CodePoint::UnpairedSurrogate(unit) => _ = write!(escaped, "\\u{unit:04x}"),
        }
        escaped
    })
}

fn syntax_error(error: serde_json::Error) -> JsError {
    JsNativeError::syntax().with_message(error.to_string()).into()
}

fn check(text: &str) -> JsResult<&RawValue> {
    serde_json::from_str(text).map_err(syntax_error)
}

fn new_object(context: &Context) -> JsObject {
    JsObject::new(context.root_shape(), context.intrinsics().constructors().object().prototype(), OrdinaryObject)
        .upcast()
}

/// The slower way, a level at a time. It also takes half a surrogate pair, a number too large for a double, and any
/// depth. With `as_written`, each value that holds no other is given as its text.
fn build(value: &RawValue, as_written: bool, context: &mut Context) -> JsResult<JsValue> {
    let text = value.get();
    let mut reader = serde_json::Deserializer::from_str(text);
    Ok(match text.as_bytes().first() {
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(text).map_err(syntax_error)?;
            let items = items.into_iter().map(|item| build(item, as_written, context)).collect::<JsResult<Vec<_>>>()?;
            JsArray::from_iter(items, context).into()
        }
        Some(b'{') => {
            let object = new_object(context);
            for (key, value) in reader.deserialize_map(Entries).map_err(syntax_error)? {
                put(&object, PropertyKey::from(unquote(key.get())), build(value, as_written, context)?);
            }
            object.into()
        }
        _ if as_written => js_string!(text).into(),
        Some(b'"') => unquote(text).into(),
        Some(b'n') => JsValue::null(),
        Some(&first @ (b't' | b'f')) => (first == b't').into(),
        _ => text.parse().unwrap_or(f64::NAN).into(),
    })
}

/// `quoted` is valid JSON.
fn unquote(quoted: &str) -> JsString {
    let (mut units, mut rest) = (Vec::new(), &quoted[1..quoted.len() - 1]);
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (name, after) = escape.split_at(if escape.starts_with('u') { 5 } else { 1 });
        units.push(match name.as_bytes()[0] {
            b'u' => u16::from_str_radix(&name[1..], 16).unwrap_or_default(),
            b'b' => 8,
            b't' => 9,
            b'n' => 10,
            b'f' => 12,
            b'r' => 13,
            itself => itself.into(),
        });
        rest = after;
    }
    units.extend(rest.encode_utf16());
    js_string!(&units[..])
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect()
    }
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
        let object = new_object(self.0);
        while let Some(key) = entries.next_key_seed(Builder(self.0))? {
            put(&object, key.as_string().unwrap_or_default(), entries.next_value_seed(Builder(self.0))?);
        }
        Ok(object.into())
    }
}
