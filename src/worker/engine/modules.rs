//! `require` and `import`, for the few modules that need nothing from outside.

use boa_engine::object::builtins::JsPromise;
use boa_engine::{Context, JsArgs, JsNativeError, JsResult, JsValue};

use super::prelude;
use crate::worker::advice;

/// `export` is the function of `modules.js` to ask.
fn find(export: &str, name: &JsValue, context: &mut Context) -> JsResult<JsValue> {
    let name = name.to_string(context)?;
    let module = prelude::call("modules", export, &[name.clone().into()], context)?;
    if module.is_undefined() {
        let message = format!("Cannot find module '{}'. {}", name.display_lossy(), advice::NO_MODULES);
        return Err(JsNativeError::error().with_message(message).into());
    }
    Ok(module)
}

pub fn require(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    find("require", arguments.get_or_undefined(0), context)
}

/// Takes the module's name, and then the names that are imported from it.
pub fn import(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let module = arguments.get_or_undefined(0).to_string(context)?;
    let namespace = find("namespace", &module.clone().into(), context)?;
    for name in arguments.iter().skip(1).filter_map(JsValue::as_string) {
        if !namespace.to_object(context)?.has_own_property(name.clone(), context)? {
            let message =
                format!("in a cell, '{}' has no export named {}", module.display_lossy(), name.display_lossy());
            return Err(JsNativeError::syntax().with_message(message).into());
        }
    }
    Ok(namespace)
}

pub fn import_later(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    JsPromise::from_result(import(this, arguments, context), context).map(JsValue::from)
}
