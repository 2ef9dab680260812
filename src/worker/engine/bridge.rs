//! The `host` object that the prelude is written against, and the events that come back.

use base64::prelude::{BASE64_STANDARD, Engine};
use boa_engine::job::{GenericJob, Job};
use boa_engine::native_function::NativeFunctionPointer;
use boa_engine::object::ObjectInitializer;
use boa_engine::object::builtins::{JsArray, JsPromise};
use boa_engine::{Context, JsArgs, JsNativeError, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string};

use super::json::{self, Purpose};
use super::session::{PendingCall, Session, Timer};
use super::{builtins, patching, web};
use crate::cell::Image;
use crate::worker::advice;
use crate::worker::protocol::{FromWorker, ToWorker};

/// Each is declared in `js-prelude/host.d.ts`.
const FUNCTIONS: &[(&str, NativeFunctionPointer)] = &[
    ("call", call),
    ("toolNames", tool_names),
    ("isNamespace", is_namespace),
    ("print", print),
    ("image", image),
    ("setTimer", set_timer),
    ("clearTimer", clear_timer),
    ("enqueue", enqueue),
    ("warnOfPromise", warn_of_promise),
    ("encodeUtf8", web::encode_utf8),
    ("decodeUtf8", web::decode_utf8),
    ("encodeBase64", web::encode_base64),
    ("decodeBase64", web::decode_base64),
    ("encodeLatin1", web::encode_latin1),
    ("decodeLatin1", web::decode_latin1),
    ("encodeHex", web::encode_hex),
    ("decodeHex", web::decode_hex),
    ("encodeUtf16", web::encode_utf16),
    ("sha256", web::sha256),
    ("collator", builtins::strings::collation::collator),
    ("parseUrl", web::parse_url),
    ("changeUrl", web::change_url),
    ("parseQuery", web::parse_query),
    ("encodeQuery", web::encode_query),
];

pub fn host_object(context: &mut Context) -> JsObject {
    let mut host = ObjectInitializer::new(context);
    for &(name, function) in FUNCTIONS {
        host.function(NativeFunction::from_fn_ptr(function), JsString::from(name), 0);
    }
    host.build()
}

/// Hands one event to the script.
pub fn deliver(event: ToWorker, context: &mut Context) -> JsResult<()> {
    let session = Session::of(context);
    let take_call = |ordinal| session.state.borrow_mut().calls.remove(&ordinal);
    let nothing = JsValue::undefined();
    match event {
        ToWorker::Resolve { ordinal, reply } => {
            let Some(call) = take_call(ordinal) else { return Ok(()) };
            call.settle.resolve.call(&nothing, &[json::read(reply.get(), context)?], context)?;
        }
        ToWorker::Reject(failure) => {
            let Some(PendingCall { error, settle, .. }) = take_call(failure.ordinal) else { return Ok(()) };
            patching::define(&error, js_string!("message"), js_string!(&*failure.message));
            let details = JsValue::from_json(&serde_json::json!(failure), context)?;
            error.create_data_property(js_string!("child_failure"), details, context)?;
            session.state.borrow_mut().rejections.push((error.clone(), failure.ordinal));
            settle.reject.call(&nothing, &[error.into()], context)?;
        }
        ToWorker::Timer { id } => {
            let Some(timer) = session.state.borrow_mut().timers.remove(&id) else { return Ok(()) };
            timer.callback.call(&nothing, &[], context)?;
        }
        ToWorker::Start(_) | ToWorker::Clock { .. } => {}
    }
    Ok(())
}

/// The `input` global, parsed when it is first read.
pub fn input(_: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let session = Session::of(context);
    if let Some(value) = &session.state.borrow().input {
        return Ok(value.clone());
    }
    let text = session.start.borrow().as_ref().and_then(|start| start.input.clone());
    let value = text.map_or(Ok(JsValue::undefined()), |text| json::read(text.get(), context))?;
    session.state.borrow_mut().input = Some(value.clone());
    Ok(value)
}

pub fn set_input(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    Session::of(context).state.borrow_mut().input = Some(arguments.get_or_undefined(0).clone());
    Ok(JsValue::undefined())
}

fn call(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let tool = arguments.get_or_undefined(0).to_string(context)?.to_std_string_lossy();
    let given = match arguments.get_or_undefined(1) {
        given if given.is_undefined() => "{}".to_owned(),
        given => json::write(given, Purpose::Arguments, context)?.unwrap_or_else(|| "null".to_owned()),
    };
    let session = Session::of(context);
    session.state.borrow_mut().last_ordinal += 1;
    session.send(FromWorker::Call { tool: tool.clone(), arguments: given });

    // Made while the host is at work on the call.
    let error = context.intrinsics().constructors().error().constructor().construct(&[], None, context)?;
    let (promise, settle) = JsPromise::new_pending(context);
    let mut state = session.state.borrow_mut();
    let (ordinal, made_after) = (state.last_ordinal, state.events_taken);
    state.calls.insert(ordinal, PendingCall { tool, settle, error, made_after });
    Ok(promise.into())
}

/// What listing `tools` shows, or listing a namespace, given its name and a dot.
fn tool_names(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (prefix, session) =
        (arguments.get_or_undefined(0).to_string(context)?.to_std_string_lossy(), Session::of(context));
    let start = session.start.borrow();
    let mut names = Vec::new();
    for name in start.iter().flat_map(|start| start.tools.iter().chain(&start.namespaces)) {
        let Some(name) = name.strip_prefix(&prefix) else { continue };
        let name = if prefix.is_empty() { name.split_once('.').map_or(name, |(namespace, _)| namespace) } else { name };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(JsArray::from_iter(names.into_iter().map(|name| js_string!(name).into()), context).into())
}

fn is_namespace(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (name, session) = (arguments.get_or_undefined(0).to_string(context)?, Session::of(context));
    let start = session.start.borrow();
    Ok(start.iter().flat_map(|start| &start.namespaces).any(|namespace| name == js_string!(&**namespace)).into())
}

fn print(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let value = arguments.get_or_undefined(0);
    let text = match value.as_string() {
        Some(text) => text.to_std_string_lossy(),
        None => json::write(value, Purpose::Output, context)?.unwrap_or_else(|| value.display().to_string()),
    };
    Session::of(context).send(FromWorker::Text(text));
    Ok(JsValue::undefined())
}

fn image(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let block = json::write(arguments.get_or_undefined(0), Purpose::Arguments, context)?.unwrap_or_default();
    let is_sound = |it: &Image| it.mime_type.starts_with("image/") && BASE64_STANDARD.decode(&it.data).is_ok();
    let image = serde_json::from_str(&block).ok().filter(is_sound);
    let image = image.ok_or_else(|| JsNativeError::typ().with_message(advice::NO_IMAGE))?;
    Session::of(context).send(FromWorker::Image(image));
    Ok(JsValue::undefined())
}

pub fn warn_of_promise(_: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    Session::of(context).warn(advice::UNAWAITED_PROMISE);
    Ok(JsValue::undefined())
}

fn callback(arguments: &[JsValue]) -> JsResult<JsObject> {
    let not_callable = || JsNativeError::typ().with_message("the callback must be a function").into();
    arguments.get_or_undefined(0).as_callable().ok_or_else(not_callable)
}

fn set_timer(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    // The cast makes zero of NaN and of negative numbers.
    let (callback, delay_ms) = (callback(arguments)?, arguments.get_or_undefined(1).to_number(context)? as u32);
    let session = Session::of(context);
    let mut state = session.state.borrow_mut();
    state.last_timer += 1;
    let (id, set_after) = (state.last_timer, state.events_taken);
    state.timers.insert(id, Timer { callback, set_after });
    session.send(FromWorker::SetTimer { id, delay_ms: delay_ms.into() });
    Ok(id.into())
}

fn clear_timer(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (id, session) = (arguments.get_or_undefined(0).to_u32(context)?, Session::of(context));
    if session.state.borrow_mut().timers.remove(&id).is_some() {
        session.send(FromWorker::ClearTimer { id });
    }
    Ok(JsValue::undefined())
}

fn enqueue(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let callback = callback(arguments)?;
    let job =
        GenericJob::new(move |context| callback.call(&JsValue::undefined(), &[], context), context.realm().clone());
    context.enqueue_job(Job::GenericJob(job));
    Ok(JsValue::undefined())
}
