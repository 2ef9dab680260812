//! JSON into and out of the engine.

mod reading;

use boa_engine::JsSymbol;
use boa_engine::builtins::error::Error;
use boa_engine::builtins::map::ordered_map::OrderedMap;
use boa_engine::builtins::promise::Promise;
use boa_engine::builtins::set::ordered_set::OrderedSet;
use boa_engine::{Context, JsArgs, JsNativeError, JsObject, JsResult, JsValue, NativeFunction, js_string};

pub use self::reading::read;
use super::builtins::regex::Regex;
use super::builtins::strings;
use super::session::Session;
use super::{patching, prelude};
use crate::worker::advice;

/// Boa's own function, kept where a script cannot replace it.
struct Stringify(JsObject);

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// For a reader, who would rather see something than an error.
    Output,
    /// For a tool, which must get exactly what was meant.
    Arguments,
}

pub fn install(context: &mut Context) -> JsResult<()> {
    let json = context.intrinsics().objects().json();
    let stringify = patching::method(&json, js_string!("stringify"), context)?;
    context.insert_data(Stringify(stringify));
    patching::wrap(&json, js_string!("parse"), context, |_, arguments, context| {
        reading::parse(arguments, context).map(Some)
    })
}

/// Compact JSON, or `None` for a value that has none, such as `undefined`.
pub fn write(value: &JsValue, purpose: Purpose, context: &mut Context) -> JsResult<Option<String>> {
    let replacer = NativeFunction::from_copy_closure(move |_, arguments, context| {
        substitute(arguments.get_or_undefined(1), purpose, context)
    });
    let arguments = [value.clone(), replacer.to_js_function(context.realm()).into()];
    let stringify = context.get_data::<Stringify>().expect("installed with the engine").0.clone();
    let text = stringify.call(&JsValue::undefined(), &arguments, context)?;
    Ok(text.as_string().as_ref().and_then(strings::to_utf8))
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
    // A class such as `URLSearchParams` keeps its entries where JSON does not look.
    let hides_entries = !object.is_array()
        && object.has_property(JsSymbol::iterator(), context)?
        && object.own_property_keys(context)?.is_empty();
    if is_collection || hides_entries || object.is::<Error>() || object.is::<Regex>() {
        return prelude::call("plain", "toPlain", std::slice::from_ref(value), context);
    }
    Ok(value.clone())
}
