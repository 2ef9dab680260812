//! Proxies whose target can be found again, and whose `get` trap never hears of the lowering's own keys.

use boa_engine::builtins::proxy::Proxy;
use boa_engine::object::builtins::JsWeakMap;
use boa_engine::{
    Context, Finalize, JsArgs, JsData, JsObject, JsResult, JsString, JsValue, NativeFunction, Trace, js_string,
};

use crate::worker::engine::patching::{self, Original};
use crate::worker::engine::support::read_own_key;

const TRAPS: &str = "get set has deleteProperty defineProperty getOwnPropertyDescriptor ownKeys getPrototypeOf \
    setPrototypeOf isExtensible preventExtensions apply construct";

struct Proxies {
    targets: JsWeakMap,
    /// The prototype of each [`Relay`], with a getter for each trap.
    traps: JsObject,
}

/// The handler that Boa is given, in front of the script's.
#[derive(Trace, Finalize, JsData)]
struct Relay(JsObject);

pub fn install(context: &mut Context) -> JsResult<()> {
    let (targets, traps) = (JsWeakMap::new(context), JsObject::with_null_proto());
    for name in TRAPS.split(' ') {
        let get = NativeFunction::from_copy_closure(move |relay, _, context| trap(name, relay, context));
        patching::define_getter(&traps, name, get, context);
    }
    context.insert_data(Proxies { targets, traps });
    let constructor = context.intrinsics().constructors().proxy().constructor();
    patching::replace(&constructor, context, make);
    patching::replace_method(&constructor, js_string!("revocable"), context, make)
}

fn proxies(context: &Context) -> &Proxies {
    context.get_data().expect("installed with the engine")
}

pub fn target_of(proxy: &JsObject, context: &mut Context) -> JsResult<JsValue> {
    proxies(context).targets.clone().get(proxy, context)
}

fn make(original: Original, this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (target, handler) = (arguments.get_or_undefined(0), arguments.get_or_undefined(1).as_object());
    let relay =
        handler.map(|it| JsObject::new(context.root_shape(), proxies(context).traps.clone(), Relay(it)).upcast());
    let made = original
        .call(this, &[target.clone(), relay.map(JsValue::from).unwrap_or_default()], context)?
        .to_object(context)?;
    let proxy =
        if made.is::<Proxy>() { made.clone() } else { made.get(js_string!("proxy"), context)?.to_object(context)? };
    proxies(context).targets.clone().set(&proxy, target.clone(), context)?;
    Ok(made.into())
}

fn trap(name: &'static str, relay: &JsValue, context: &mut Context) -> JsResult<JsValue> {
    let Some(handler) = relay.as_object().and_then(|it| Some(it.downcast_ref::<Relay>()?.0.clone())) else {
        return Ok(JsValue::undefined());
    };
    let trap = handler.get(JsString::from(name), context)?;
    let Some(trap) = trap.as_callable() else { return Ok(trap) };
    let relayed = NativeFunction::from_copy_closure_with_captures(
        move |_, arguments, (trap, handler): &(JsObject, JsObject), context| {
            if name == "get"
                && let Some(value) =
                    read_own_key(arguments.get_or_undefined(2), arguments.get_or_undefined(1), context)?
            {
                return Ok(value);
            }
            trap.call(&handler.clone().into(), arguments, context)
        },
        (trap, handler),
    );
    Ok(relayed.to_js_function(context.realm()).into())
}
