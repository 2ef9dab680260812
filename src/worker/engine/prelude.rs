//! Loads `js-prelude` and gives a script its globals.
//!
//! Each file there is a CommonJS module that also sees `host`. Compiling one takes longer than a
//! small cell runs, so none is compiled before something uses it.

use std::collections::HashMap;
use std::path::Path;

use boa_engine::object::FunctionObjectBuilder;
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{
    Context, JsArgs, JsNativeError, JsObject, JsResult, JsString, JsValue, NativeFunction, Source, js_string,
};

use super::{bridge, errors, json, standard, strings};

macro_rules! modules {
    ($($name:literal),* $(,)?) => {
        &[$(($name, concat!(
            "(function (host, exports, require) {",
            include_str!(concat!("../../../js-prelude/", $name, ".js")),
            "\n})"
        ))),*]
    };
}

const MODULES: &[(&str, &str)] =
    modules!["arrays", "clone", "console", "dates", "encoding", "inspect", "locale", "plain", "timers", "tools", "url"];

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
    let (get, set) = (NativeFunction::from_fn_ptr(bridge::input), NativeFunction::from_fn_ptr(bridge::set_input));
    define_accessor(&global, "input", get, set, context);
    for &(module, names) in GLOBALS {
        names.iter().for_each(|name| define_lazily(&global, module, name, context));
    }

    standard::install(context)?;
    strings::install(context)?;
    errors::install(context)?;
    json::install(context)?;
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
    let body = context.eval(Source::from_bytes(code).with_path(Path::new("prelude")))?;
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

pub fn method(object: &JsObject, key: impl Into<PropertyKey>, context: &mut Context) -> JsResult<JsObject> {
    object.get(key, context)?.as_callable().ok_or_else(|| JsNativeError::typ().with_message("not a function").into())
}

/// Puts `attempt` in front of a built-in method, which still runs when `attempt` gives `None`.
/// Returns the built-in.
pub fn wrap(
    object: &JsObject,
    key: impl Into<PropertyKey>,
    context: &mut Context,
    attempt: impl Fn(&JsValue, &[JsValue], &mut Context) -> JsResult<Option<JsValue>> + Copy + 'static,
) -> JsResult<JsObject> {
    let key = key.into();
    let original = method(object, key.clone(), context)?;
    let name = original.get(js_string!("name"), context)?.to_string(context)?;
    let length = original.get(js_string!("length"), context)?.to_u32(context)?;
    let function = NativeFunction::from_copy_closure_with_captures(
        move |this, arguments, original: &JsObject, context| match attempt(this, arguments, context)? {
            Some(value) => Ok(value),
            None => original.call(this, arguments, context),
        },
        original.clone(),
    );
    define(
        object,
        key,
        FunctionObjectBuilder::new(context.realm(), function).name(name).length(length as usize).build(),
    );
    Ok(original)
}

/// Defines a property as the built-ins are defined: writable, configurable and not listed.
pub fn define(object: &JsObject, key: impl Into<PropertyKey>, value: impl Into<JsValue>) {
    let property = PropertyDescriptor::builder().value(value).writable(true).enumerable(false).configurable(true);
    object.insert_property(key, property);
}

pub fn define_accessor(object: &JsObject, name: &str, get: NativeFunction, set: NativeFunction, context: &Context) {
    let (get, set) = (get.to_js_function(context.realm()), set.to_js_function(context.realm()));
    let property = PropertyDescriptor::builder().get(get).set(set).enumerable(false).configurable(true);
    object.insert_property(JsString::from(name), property);
}

/// The property stays an accessor: Boa's inline caches do not expect a getter to replace itself.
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
