//! Gives an object a shape of its own before a shared one can forget its attributes.
//!
//! When a property is deleted, or turns into a getter, Boa makes the new shared shape by adding the other properties
//! again, each with the attributes that it had at first. A shape that one object owns is changed in place.

use boa_engine::builtins::proxy::Proxy;
use boa_engine::property::PropertyKey;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsValue};

use super::proxies;
use crate::worker::engine::patching;

/// With more properties than this, a shape of its own costs less than a few deletes.
const MANY_PROPERTIES: usize = 32;

pub fn install(context: &mut Context) -> JsResult<()> {
    let (classes, reflect) = (context.intrinsics().constructors(), context.intrinsics().objects().reflect());
    let (object, prototype) = (classes.object().constructor(), classes.object().prototype());
    let hooks: [(&JsObject, &str, Hook); 8] = [
        (&object, "defineProperty", before_define),
        (&reflect, "defineProperty", before_define),
        (&object, "defineProperties", |_, arguments, context| unshare_value(arguments.get_or_undefined(0), context)),
        (&prototype, "__defineGetter__", |this, _, context| unshare_value(this, context)),
        (&prototype, "__defineSetter__", |this, _, context| unshare_value(this, context)),
        // Afterwards it would be too late.
        (&object, "preventExtensions", |_, arguments, context| unshare_value(arguments.get_or_undefined(0), context)),
        (&reflect, "preventExtensions", |_, arguments, context| unshare_value(arguments.get_or_undefined(0), context)),
        (&reflect, "deleteProperty", |this, arguments, context| before_delete(this, arguments, context).map(drop)),
    ];
    for (holder, name, hook) in hooks {
        patching::wrap(holder, JsString::from(name), context, move |this, arguments, context| {
            hook(this, arguments, context).map(|()| None)
        })?;
    }
    Ok(())
}

type Hook = fn(&JsValue, &[JsValue], &mut Context) -> JsResult<()>;

/// The object that holds the properties, if its shape is shared.
fn shared(value: &JsValue, context: &mut Context) -> JsResult<Option<JsObject>> {
    match value.as_object() {
        Some(proxy) if proxy.is::<Proxy>() => shared(&proxies::target_of(&proxy, context)?, context),
        object => Ok(object.filter(|object| object.borrow().shape().is_shared())),
    }
}

/// Boa has no call for this, but gives up sharing after 1,024 changes, and it counts one that changes nothing.
fn unshare(object: &JsObject, context: &mut Context) -> JsResult<()> {
    if object.is_extensible(context)? {
        while object.borrow().shape().is_shared() {
            object.set_prototype(object.prototype());
        }
    }
    Ok(())
}

fn unshare_value(value: &JsValue, context: &mut Context) -> JsResult<()> {
    let object = shared(value, context)?.filter(|object| !object.borrow().shape().keys().is_empty());
    object.map_or(Ok(()), |object| unshare(&object, context))
}

fn before_define(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<()> {
    let Some(object) = shared(arguments.get_or_undefined(0), context)? else { return Ok(()) };
    let key = arguments.get_or_undefined(1);
    // Converting an object to a key runs its code, which must happen only once.
    let may_exist = key.is_object()
        || match key.to_property_key(context)? {
            PropertyKey::Index(_) => false,
            key => object.borrow().properties().contains_key(&key),
        };
    if may_exist { unshare(&object, context) } else { Ok(()) }
}

/// Returns its argument. A class is among the objects whose attributes Boa has changed by itself.
pub fn before_delete(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    if let Some(object) = shared(arguments.get_or_undefined(0), context)?
        && (object.is_callable() || object.borrow().shape().keys().len() > MANY_PROPERTIES)
    {
        unshare(&object, context)?;
    }
    Ok(arguments.get_or_undefined(0).clone())
}
