//! The functions that lowered code calls. Each is a global whose name starts with `$cg$`.

mod appending;
mod arithmetic;
mod classes;
mod iteration;
mod patterns;

use boa_engine::native_function::NativeFunctionPointer;
use boa_engine::property::PropertyDescriptor;
use boa_engine::{Context, JsArgs, JsNativeError, JsResult, JsString, JsSymbol, JsValue, NativeFunction, Source};

pub use self::classes::text_of_class;
use super::builtins::{functions, objects, regex};
use super::modules;
use super::patching::Attempt;

const FUNCTIONS: &[(&str, NativeFunctionPointer)] = &[
    ("$cg$append", appending::append),
    ("$cg$divide", arithmetic::divide),
    ("$cg$remainder", arithmetic::remainder),
    ("$cg$power", arithmetic::power),
    ("$cg$numeric", arithmetic::numeric),
    ("$cg$toKey", classes::to_key),
    ("$cg$holdKeys", classes::hold_keys),
    ("$cg$heldKey", classes::held_key),
    ("$cg$keysOf", classes::keys_of),
    ("$cg$constructed", classes::constructed),
    ("$cg$class", classes::finish_class),
    ("$cg$field", classes::define_field),
    ("$cg$initialized", classes::initialized),
    ("$cg$iterate", iteration::iterate),
    ("$cg$enumerate", iteration::enumerate),
    ("$cg$step", iteration::step),
    ("$cg$close", iteration::close),
    ("$cg$iterateAsync", iteration::iterate_async),
    ("$cg$next", iteration::next),
    ("$cg$take", iteration::take),
    ("$cg$return", iteration::call_return),
    ("$cg$returned", iteration::check_returned),
    ("$cg$redirectRest", patterns::redirect_rest),
    ("$cg$unshare", objects::before_delete),
    ("$cg$regex", regex::literal),
    ("$cg$lower", functions::lower_for_direct_eval),
    ("$cg$import", modules::import_later),
    ("$cg$module", modules::import),
    ("$cg$global", read_global),
];

struct Keys {
    /// No object has it. It is also the value of a private field that is not there yet.
    absent: JsSymbol,
    /// Every object inherits a getter for it, which gives the object ready for an array pattern.
    fused: JsSymbol,
}

pub fn install(context: &mut Context) -> JsResult<()> {
    let (absent, fused) = JsSymbol::new(None).zip(JsSymbol::new(None)).ok_or_else(JsNativeError::range)?;
    context.insert_data(Keys { absent: absent.clone(), fused: fused.clone() });
    let functions = FUNCTIONS
        .iter()
        .map(|&(name, body)| (name, JsValue::from(NativeFunction::from_fn_ptr(body).to_js_function(context.realm()))));
    for (name, value) in functions.chain([("$cg$absent", absent.into()), ("$cg$fused", fused.into())]) {
        let property = PropertyDescriptor::builder().value(value).writable(false).enumerable(false).configurable(false);
        context.global_object().insert_property(JsString::from(name), property);
    }
    appending::install(context);
    classes::install(context);
    patterns::install(context);
    iteration::install(context)?;
    // Each of these is read straight after it is set, so all code can share them.
    context.eval(Source::from_bytes("let $cg$object, $cg$key")).map(drop)
}

fn keys(context: &Context) -> &Keys {
    context.get_data().expect("installed with the engine")
}

fn absent(context: &Context) -> JsSymbol {
    keys(context).absent.clone()
}

/// What `object[key]` is, if the key is one of the lowering's own.
pub fn read_own_key(object: &JsValue, key: &JsValue, context: &mut Context) -> Attempt {
    match key.as_symbol() {
        Some(key) if key == keys(context).fused => iteration::fuse(object, context).map(Some),
        key => Ok((key == Some(absent(context))).then(JsValue::undefined)),
    }
}

fn read_global(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (global, name) = (context.global_object(), arguments.get_or_undefined(0).to_string(context)?);
    if !global.has_property(name.clone(), context)? {
        return Err(JsNativeError::reference().with_message(format!("{} is not defined", name.display_lossy())).into());
    }
    global.get(name, context)
}
