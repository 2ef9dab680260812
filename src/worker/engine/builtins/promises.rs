//! Promises: errors that they swallow, and signs that an `await` was forgotten.

use boa_engine::native_function::NativeFunctionObject;
use boa_engine::object::builtins::JsArray;
use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, NativeFunction, js_string};

use crate::worker::engine::patching::{self, Original};
use crate::worker::engine::{bridge, prelude};

/// Reading one of these from a promise shows that an `await` was forgotten.
const NEVER_ON_A_PROMISE: &[&str] = &["output", "success", "map", "filter", "forEach"];

pub fn install(context: &mut Context) -> JsResult<()> {
    let constructor = context.intrinsics().constructors().promise().constructor();
    patching::replace(&constructor, context, |original, new_target, arguments, context| {
        // The engine makes its own promises with a built-in executor, which does not throw.
        match arguments.get_or_undefined(0).as_callable() {
            Some(executor) if !executor.is::<NativeFunctionObject>() && new_target.is_object() => {
                in_a_frame_of_its_own("construct", original, new_target, arguments, context)
            }
            _ => original.call(new_target, arguments, context),
        }
    });
    for name in ["all", "allSettled", "any", "race", "resolve", "try"] {
        patching::replace_method(&constructor, JsString::from(name), context, |original, this, arguments, context| {
            if !arguments.get_or_undefined(0).is_object() {
                return original.call(this, arguments, context);
            }
            in_a_frame_of_its_own("apply", original, this, arguments, context)
        })?;
    }
    notice_forgotten_awaits(context);
    Ok(())
}

/// An error that a built-in turns into a rejection leaves values on Boa's stack, and the call around it then takes
/// those for its function and arguments. Only the return of a function that is written in JavaScript clears them.
fn in_a_frame_of_its_own(
    how: &str,
    original: Original,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let arguments = JsArray::from_iter(arguments.iter().cloned(), context).into();
    prelude::call("frames", how, &[original.function().clone().into(), this.clone(), arguments], context)
}

fn notice_forgotten_awaits(context: &Context) {
    let prototype = context.intrinsics().constructors().promise().prototype();
    for &name in NEVER_ON_A_PROMISE {
        let set = NativeFunction::from_copy_closure(move |this, arguments, context| {
            let value = arguments.get_or_undefined(0).clone();
            this.to_object(context)?.create_data_property(JsString::from(name), value, context).map(JsValue::from)
        });
        patching::define_accessor(&prototype, name, NativeFunction::from_fn_ptr(bridge::warn_of_promise), set, context);
    }
    let to_string = NativeFunction::from_fn_ptr(|this, arguments, context| {
        bridge::warn_of_promise(this, arguments, context).map(|_| js_string!("[object Promise]").into())
    });
    patching::define(&prototype, js_string!("toString"), to_string.to_js_function(context.realm()));
}
