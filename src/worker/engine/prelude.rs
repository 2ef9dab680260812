//! Loads `js-prelude` and gives a script its globals.
//!
//! Each file there is a CommonJS module that also sees `host`. Compiling one takes longer than a
//! small cell runs, so none is compiled before something uses it.

use std::collections::HashMap;

use boa_engine::{Context, JsArgs, JsNativeError, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string};

use super::patching::{define, define_accessor, define_function, method};
use super::{bridge, modules, texts};

macro_rules! modules {
    ($($name:literal),* $(,)?) => {
        &[$(($name, concat!(
            "(function (host, exports, require) {",
            include_str!(concat!("../../../js-prelude/", $name, ".js")),
            "\n})"
        ))),*]
    };
}

const MODULES: &[(&str, &str)] = modules![
    "arrays",
    "buffer",
    "buffer-numbers",
    "bytes",
    "clone",
    "console",
    "crypto",
    "date-parsing",
    "date-patterns",
    "dates",
    "encoding",
    "errors",
    "frames",
    "inspect",
    "locale",
    "locale-options",
    "modules",
    "numbers",
    "path",
    "plain",
    "reviver",
    "timers",
    "tools",
    "url",
    "url-parsing"
];

/// Modules, and the globals that each exports.
const GLOBALS: &[(&str, &[&str])] = &[
    ("tools", &["tools"]),
    ("console", &["console"]),
    ("timers", &["setTimeout", "clearTimeout", "setInterval", "clearInterval", "setImmediate", "clearImmediate"]),
    ("timers", &["sleep", "queueMicrotask", "performance"]),
    ("clone", &["structuredClone"]),
    ("encoding", &["TextEncoder", "TextDecoder", "atob", "btoa"]),
    ("url", &["URL", "URLSearchParams"]),
    ("locale", &["Intl"]),
    ("buffer", &["Buffer"]),
    ("crypto", &["crypto"]),
];

/// What would let a script see the garbage collector or real time, and so differ on a replay.
const REMOVED: &[&str] = &["WeakRef", "FinalizationRegistry", "Atomics", "SharedArrayBuffer"];

struct Loaded {
    host: JsObject,
    exports: HashMap<&'static str, JsObject>,
}

pub fn install(context: &mut Context) -> JsResult<()> {
    let (global, host) = (context.global_object(), bridge::host_object(context));
    context.insert_data(Loaded { host: host.clone(), exports: HashMap::new() });
    for &name in REMOVED {
        global.delete_property_or_throw(JsString::from(name), context)?;
    }
    define(&global, js_string!("text"), host.get(js_string!("print"), context)?);
    define(&global, js_string!("image"), host.get(js_string!("image"), context)?);
    let (get, set) = (NativeFunction::from_fn_ptr(bridge::input), NativeFunction::from_fn_ptr(bridge::set_input));
    define_accessor(&global, "input", get, set, context);
    define_function(&global, "require", modules::require, context);
    for &(module, names) in GLOBALS {
        names.iter().for_each(|name| define_lazily(&global, module, name, context));
    }

    // The first use of the symbol registry counts the processors, which a confined process cannot do.
    let symbol = context.intrinsics().constructors().symbol().constructor();
    method(&symbol, js_string!("for"), context)?.call(&JsValue::undefined(), &[], context)?;
    Ok(())
}

/// The exports of a module, which is run on first use.
pub fn load(name: &str, context: &mut Context) -> JsResult<JsObject> {
    let loaded = context.get_data::<Loaded>().expect("installed with the prelude");
    if let Some(exports) = loaded.exports.get(name) {
        return Ok(exports.clone());
    }
    let missing = || JsNativeError::reference().with_message(format!("the prelude has no module {name}"));
    let &(name, code) = MODULES.iter().find(|module| module.0 == name).ok_or_else(missing)?;
    let (host, exports) = (loaded.host.clone(), JsObject::with_null_proto());
    let require = NativeFunction::from_fn_ptr(|_, arguments, context| {
        let path = arguments.get_or_undefined(0).to_string(context)?.to_std_string_lossy();
        load(path.trim_start_matches("./").trim_end_matches(".js"), context).map(JsValue::from)
    });
    let arguments = [host.into(), exports.clone().into(), require.to_js_function(context.realm()).into()];
    let body = texts::run_prelude(code, context)?;
    body.as_callable().ok_or_else(missing)?.call(&JsValue::undefined(), &arguments, context)?;
    if let Some(loaded) = context.host_defined_mut().get_mut::<Loaded>() {
        loaded.exports.insert(name, exports.clone());
    }
    Ok(exports)
}

/// Calls a function that a module exports.
pub fn call(module: &str, name: &str, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    method(&load(module, context)?, JsString::from(name), context)?.call(&JsValue::undefined(), arguments, context)
}

/// The property stays an accessor: the inline cache behind a global's name does not expect a getter to replace itself.
fn define_lazily(object: &JsObject, module: &'static str, name: &'static str, context: &Context) {
    let get = NativeFunction::from_copy_closure(move |_, _, context| {
        load(module, context)?.get(JsString::from(name), context)
    });
    let set = NativeFunction::from_copy_closure(move |_, arguments, context| {
        define(&load(module, context)?, JsString::from(name), arguments.get_or_undefined(0).clone());
        Ok(JsValue::undefined())
    });
    define_accessor(object, name, get, set, context);
}
