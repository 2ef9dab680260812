//! The functions that the markers in a prepared script call.

use boa_engine::builtins::promise::Promise;
use boa_engine::builtins::proxy::Proxy;
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{Context, JsArgs, JsNativeError, JsObject, JsResult, JsSymbol, JsValue, NativeFunction, js_string};

use super::errors;
use super::session::Session;
use crate::worker::source::{Explanation, Shape, Usage};

/// About what Node allows.
pub const MAX_CALL_DEPTH: usize = 10_000;

/// The arguments that a prepared script takes.
pub fn functions(context: &Context) -> [JsValue; 3] {
    [check, depth, errors::caught].map(|it| NativeFunction::from_fn_ptr(it).to_js_function(context.realm()).into())
}

fn depth(_: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    if context.stack_trace().size_hint().0 > MAX_CALL_DEPTH {
        return Err(JsNativeError::range().with_message(errors::TOO_DEEP).into());
    }
    Ok(JsValue::undefined())
}

/// Returns its value untouched. If that will not do, it notes why, for the error that is to come.
fn check(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (number, value, session) = (arguments.get_or_undefined(0), arguments.get_or_undefined(1), Session::of(context));
    if let Some(program) = session.program()
        && let Some(check) = number.as_number().and_then(|number| program.checks.get(number as usize))
    {
        let mut state = session.state.borrow_mut();
        let offset = program.submitted_offset(check.value.start);
        match &check.usage {
            Usage::Thrown => state.thrown = Some((value.clone(), offset)),
            Usage::Awaited => state.awaited = value.as_promise().map(|promise| (promise, offset)),
            Usage::TakenApart(shape) => {
                state.suspect = fault(value, shape, check.value.start).map(|(problem, offset)| Explanation {
                    message: Some(program.quote(check.value) + &problem),
                    offset: Some(program.submitted_offset(offset)),
                });
            }
        }
    }
    Ok(value.clone())
}

/// The rest of a sentence that starts with the value's name, and the place. Runs none of the script's code.
fn fault(value: &JsValue, shape: &Shape, offset: u32) -> Option<(String, u32)> {
    let (parts, iterates) = match shape {
        Shape::Object(parts) => (parts, false),
        Shape::Iterable(parts) => (parts, true),
    };
    if value.is_null_or_undefined() {
        let consequence = if iterates { "is not iterable" } else { "cannot be destructured" };
        return Some((format!(" is {}, so it {consequence}", value.display()), offset));
    }
    let Some(object) = value.as_object() else {
        return (iterates && !value.is_string())
            .then(|| (format!(" is a {}, so it is not iterable", value.type_of()), offset));
    };
    let lacks = |symbol: JsSymbol| matches!(look_up(&object, &symbol.into()), Some(None));
    if iterates && !object.is_array() {
        let remedy = if object.is::<Promise>() {
            "It is a promise: put `await` before it"
        } else {
            "For an object, use Object.entries()"
        };
        let cannot = lacks(JsSymbol::iterator()) && lacks(JsSymbol::async_iterator());
        return cannot.then(|| (format!(" is not iterable. {remedy}"), offset));
    }
    parts.iter().find_map(|part| {
        let inner = match look_up(&object, &js_string!(&*part.key).into())? {
            Some(property) => property.value()?.clone(),
            None => JsValue::undefined(),
        };
        if inner.is_undefined() && part.has_default {
            return None;
        }
        let (problem, offset) = fault(&inner, &part.shape, part.offset)?;
        Some((if iterates { format!("[{}]{problem}", part.key) } else { format!(".{}{problem}", part.key) }, offset))
    })
}

/// The property, own or inherited, if there is one. `None` if only a proxy's trap could tell.
fn look_up(object: &JsObject, key: &PropertyKey) -> Option<Option<PropertyDescriptor>> {
    for holder in std::iter::successors(Some(object.clone()), JsObject::prototype) {
        if holder.is::<Proxy>() {
            return None;
        }
        if let Some(property) = holder.borrow().properties().get(key) {
            return Some(Some(property));
        }
    }
    Some(None)
}
