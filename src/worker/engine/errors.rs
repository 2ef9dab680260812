//! Says what went wrong and where, in the terms of the submitted text.

use std::fmt::Write;
use std::rc::Rc;

use boa_engine::builtins::error::Error;
use boa_engine::builtins::promise::PromiseState;
use boa_engine::property::PropertyDescriptor;
use boa_engine::{
    Context, JsArgs, JsError, JsNativeError, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string,
};

use super::patching::{self, Original, own_value};
use super::prelude;
use super::session::Session;
use crate::base::{nearest, shorten};
use crate::worker::advice;
use crate::worker::source::{self, Explanation, Mistake, Position, Program};

/// The path under which the engine knows the script.
pub const SCRIPT_PATH: &str = "cell";
pub const TOO_DEEP: &str = "Maximum call stack size exceeded";
/// In the script's code, but in a part that has no positions: parameters, or an implicit constructor.
const NOWHERE: Position = (0, 0);
const MAX_MESSAGE_BYTES: usize = 4000;

/// Boa's getter of `stack`, which shows the wrapper and positions in the patched code.
struct RawStack(JsObject);

pub fn install(context: &mut Context) -> JsResult<()> {
    let prototype = context.intrinsics().constructors().error().prototype();
    let stack = prototype.borrow().properties().get(&js_string!("stack").into());
    let get = stack.and_then(|it| it.get()?.as_object());
    context.insert_data(RawStack(get.ok_or_else(|| JsNativeError::typ().with_message("errors have no stack"))?));
    let set = NativeFunction::from_fn_ptr(set_stack);
    patching::define_accessor(&prototype, "stack", NativeFunction::from_fn_ptr(stack_as_in_node), set, context);

    // Subclasses of `Error` that were written for Node call this.
    let constructor = context.intrinsics().constructors().error().constructor();
    let nothing = NativeFunction::from_fn_ptr(|_, _, _| Ok(JsValue::undefined()));
    patching::define(&constructor, js_string!("captureStackTrace"), nothing.to_js_function(context.realm()));

    let reflect = context.intrinsics().objects().reflect();
    patching::replace_method(&reflect, js_string!("construct"), context, construct_with_a_stack)?;

    let promises = context.intrinsics().constructors().promise().prototype();
    patching::wrap(&promises, js_string!("catch"), context, catch_as_a_clause_does)
}

/// `Reflect.construct`, which can make an error that has no `Error.prototype` to inherit `stack` from.
fn construct_with_a_stack(
    original: Original,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let made = original.call(this, arguments, context)?;
    if let Some(error) = made.as_object().filter(JsObject::is::<Error>) {
        let mut chain = std::iter::successors(Some(error.clone()), JsObject::prototype);
        let has_stack = chain.any(|holder| holder.borrow().properties().contains_key(&js_string!("stack").into()));
        if !has_stack && error.is_extensible(context)? {
            patching::define(&error, js_string!("stack"), stack_as_in_node(&made, &[], context)?);
        }
    }
    Ok(made)
}

/// `Promise.prototype.catch`, whose handler gets the error by way of [`caught`].
fn catch_as_a_clause_does(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<Option<JsValue>> {
    let Some((promise, handler)) = this.as_object().zip(arguments.get_or_undefined(0).as_callable()) else {
        return Ok(None);
    };
    let handler = NativeFunction::from_copy_closure_with_captures(
        |this, arguments, handler: &JsObject, context| {
            caught(this, arguments, context)?;
            handler.call(this, arguments, context)
        },
        handler,
    );
    let arguments = [JsValue::undefined(), handler.to_js_function(context.realm()).into()];
    patching::method(&promise, js_string!("then"), context)?.call(this, &arguments, context).map(Some)
}

/// Boa's own makes the property enumerable, so that it would turn up in JSON.
fn set_stack(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let object = this.to_object(context)?;
    let property =
        PropertyDescriptor::builder().value(arguments.get_or_undefined(0).clone()).writable(true).configurable(true);
    object.define_property_or_throw(js_string!("stack"), property.enumerable(!object.is::<Error>()), context)?;
    Ok(JsValue::undefined())
}

/// One line of Boa's stack trace.
struct Frame {
    function: String,
    /// `None` outside the script's own code.
    position: Option<Position>,
}

/// The innermost first.
fn frames(trace: &str) -> Vec<Frame> {
    let frame = |line: &str| {
        let (function, place) = line.trim().strip_prefix("at ")?.rsplit_once(" (")?;
        let numbers = place.strip_prefix(SCRIPT_PATH).and_then(|it| it.trim_matches([':', ')']).split_once(':'));

        let position = numbers.map(|(line, column)| line.parse().ok().zip(column.parse().ok()).unwrap_or(NOWHERE));
        Some(Frame { function: function.to_owned(), position })
    };
    trace.lines().filter_map(frame).collect()
}

/// Without the constructors of the error's own classes, which are not where it arose.
fn frames_of(error: &JsObject, context: &mut Context) -> Vec<Frame> {
    let getter = context.get_data::<RawStack>().map(|raw| raw.0.clone());
    let trace = getter.and_then(|getter| getter.call(&error.clone().into(), &[], context).ok()?.as_string());
    let prototypes = std::iter::successors(error.prototype(), JsObject::prototype);
    let class_name = |prototype: JsObject| {
        own_value(&own_value(&prototype, js_string!("constructor"))?.as_object()?, js_string!("name"))?.as_string()
    };
    let classes: Vec<_> = prototypes.filter_map(class_name).collect();
    let frames = frames(&trace.unwrap_or_default().to_std_string_lossy()).into_iter();
    frames.skip_while(|frame| classes.iter().any(|class| *class == *frame.function)).collect()
}

fn text_of(error: &JsObject, key: JsString, context: &mut Context) -> Option<String> {
    let value = error.get(key, context).ok().filter(|it| !it.is_undefined())?;
    Some(value.to_string(context).ok()?.to_std_string_lossy())
}

fn headline(error: &JsObject, context: &mut Context) -> String {
    let name = text_of(error, js_string!("name"), context).unwrap_or_else(|| "Error".into());
    let message = text_of(error, js_string!("message"), context).unwrap_or_default();
    if message.is_empty() { name } else { format!("{name}: {message}") }
}

fn stack_as_in_node(this: &JsValue, _: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (Some(error), Some(program)) = (this.as_object(), Session::of(context).program()) else {
        return Ok(JsValue::undefined());
    };
    let mut stack = headline(&error, context);
    for Frame { function, position } in frames_of(&error, context).into_iter().take(10) {
        let Some(offset) = position.and_then(|position| program.frame_offset(position)) else { continue };
        let place = source::locate(program.submitted(), offset);
        let place = format!("{SCRIPT_PATH}:{}:{}", place.line, place.column);
        let _ = if function == "<main>" {
            write!(stack, "\n    at {place}")
        } else {
            write!(stack, "\n    at {function} ({place})")
        };
    }
    Ok(js_string!(stack).into())
}

/// The `caught` marker.
pub fn caught(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    if let Some(error) = arguments.get_or_undefined(0).as_object().filter(JsObject::is::<Error>) {
        let message = own_value(&error, js_string!("message"))
            .and_then(|it| it.as_string())
            .unwrap_or_default()
            .to_std_string_lossy();
        end_if_out_of_memory(&message);
        // Finding the place takes time, and most errors that are caught already say enough.
        if source::is_nameless(&message) {
            improve(&error, context);
        }
    }
    Ok(JsValue::undefined())
}

/// Boa makes an ordinary error of a buffer that it could not allocate, but a limit must end the cell.
fn end_if_out_of_memory(message: &str) {
    const TOO_LARGE: &str = "cannot allocate a buffer that exceeds the maximum buffer size";
    if message.ends_with("while allocating data block") || message == TOO_LARGE {
        std::alloc::handle_alloc_error(std::alloc::Layout::new::<u8>());
    }
}

/// Puts names into the message of an error of the engine's, and returns the error's place.
fn improve(error: &JsObject, context: &mut Context) -> Option<usize> {
    let session = Session::of(context);
    let program = session.program()?;
    if let Some((_, offset)) = session.state.borrow().improved.as_ref().filter(|(last, _)| last == error) {
        return *offset;
    }
    let message = text_of(error, js_string!("message"), context).unwrap_or_default();
    end_if_out_of_memory(&message);
    let frames = frames_of(error, context);
    let suspect = session.state.borrow_mut().suspect.take();
    let placed = frames.iter().filter_map(|frame| frame.position).find(|&it| program.frame_offset(it).is_some());
    let nearest_frame =
        || Explanation { message: None, offset: placed.and_then(|position| program.frame_offset(position)) };
    let explanation = match (frames.first(), suspect) {
        (_, Some(suspect)) if source::is_about_nothing(&message) || source::is_about_iteration(&message) => suspect,
        (Some(Frame { function, position: Some(NOWHERE) }), _) => placed
            .and_then(|caller| program.explain_parameters(&message, function, caller))
            .unwrap_or_else(nearest_frame),
        (Some(&Frame { position: Some(position), .. }), _) => program.explain(&message, position),
        _ => placed.map(|position| program.explain(&message, position)).unwrap_or_default(),
    };
    if let Some(better) = explanation.message {
        patching::define(error, js_string!("message"), js_string!(better));
    }
    session.state.borrow_mut().improved = Some((error.clone(), explanation.offset));
    explanation.offset
}

/// What the script's author is told about an error that nothing caught.
pub fn describe(error: JsError, context: &mut Context) -> Mistake {
    let session = Session::of(context);
    let thrown = match error.into_opaque(context) {
        Ok(thrown) => thrown,
        Err(limit) => return describe_limit(&limit.to_string(), session.program()),
    };
    let Some(error) = thrown.as_object().filter(JsObject::is::<Error>) else {
        let shown = prelude::call("inspect", "inspect", std::slice::from_ref(&thrown), context).ok();
        let shown = shown.and_then(|it| it.as_string()).unwrap_or_default().to_std_string_lossy();
        let last = session.state.borrow_mut().thrown.take().filter(|(value, _)| JsValue::same_value(value, &thrown));
        let offset = last.map(|(_, offset)| offset).or_else(|| session.awaited_at(&PromiseState::Rejected(thrown)));
        return Mistake { message: shorten(&format!("Uncaught {shown}"), MAX_MESSAGE_BYTES), offset };
    };
    let offset = improve(&error, context).or_else(|| session.awaited_at(&PromiseState::Rejected(thrown)));
    let mut message = shorten(&headline(&error, context), MAX_MESSAGE_BYTES);
    if let Some(advice) = advise(&message, &session) {
        message = format!("{message}\n{advice}");
    }
    if let Some(cause) =
        error.get(js_string!("cause"), context).ok().and_then(|it| it.as_object()).filter(JsObject::is::<Error>)
    {
        message = format!("{message}\nCaused by {}", shorten(&headline(&cause, context), MAX_MESSAGE_BYTES));
    }
    Mistake { message, offset }
}

/// For the errors that a script cannot catch.
fn describe_limit(report: &str, program: Option<Rc<Program>>) -> Mistake {
    let position = frames(report).iter().find_map(|frame| frame.position);
    let offset = program.zip(position).and_then(|(program, position)| program.frame_offset(position));
    let message = match report.lines().next().unwrap_or_default() {
        limit if limit.starts_with("RuntimeLimitError") => {
            format!("RangeError: {TOO_DEEP}\n{}", advice::ENDLESS_RECURSION)
        }
        other => other.to_owned(),
    };
    Mistake { message, offset }
}

fn advise(headline: &str, session: &Session) -> Option<String> {
    if let Some(name) = headline.strip_prefix("ReferenceError: ").and_then(|it| it.strip_suffix(" is not defined")) {
        return advise_on_name(name, session);
    }
    let used_a_promise = session.state.borrow().warnings.iter().any(|warning| warning == advice::UNAWAITED_PROMISE);
    let advice = match headline.split_once(": ")? {
        ("RangeError", TOO_DEEP) => advice::ENDLESS_RECURSION,
        ("TypeError", "cyclic object value") => advice::CYCLE,
        ("TypeError", _) if used_a_promise => advice::UNAWAITED_PROMISE,
        _ => return None,
    };
    Some(advice.to_owned())
}

fn advise_on_name(name: &str, session: &Session) -> Option<String> {
    let (program, start) = (session.program()?, session.start.borrow());
    let tools = &start.as_ref()?.tools;
    if program.declared_names().any(|declared| declared == name) {
        return Some(format!("{name} is declared in another block or function. Declare it before that one."));
    }
    if tools.iter().any(|tool| tool == name) {
        return Some(format!("Call it as tools.{name}(…)."));
    }
    if let Some(advice) = advice::for_undefined_name(name, program.submitted()) {
        return Some(advice.to_owned());
    }
    let known =
        program.declared_names().chain(["tools", "text", "input", "console", "JSON", "Promise", "Object", "Math"]);
    let is_close = |known: &&str| strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase()) <= name.len() / 4;
    nearest(name, known.filter(is_close)).map(|meant| format!("Did you mean {meant}?"))
}
