//! For lowered patterns: the getter `$cg$fused`, and `$cg$rest`, a variable that hands its value on to a property.

use std::cell::RefCell;

use boa_engine::property::PropertyDescriptor;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue, NativeFunction};

use super::{absent, iteration, keys};
use crate::worker::engine::patching::define_accessor;

/// A getter that the rest runs may have a pattern of its own, so the latest is at the end.
#[derive(Default)]
struct Redirections(RefCell<Vec<JsObject>>);

pub fn install(context: &mut Context) {
    context.insert_data(Redirections::default());
    let set = NativeFunction::from_fn_ptr(|this, arguments, context| {
        let assign = redirections(context).borrow_mut().pop();
        assign.map_or(Ok(JsValue::undefined()), |assign| assign.call(this, arguments, context))
    });
    let get = NativeFunction::from_fn_ptr(|_, _, _| Ok(JsValue::undefined()));
    define_accessor(&context.global_object(), "$cg$rest", get, set, context);

    let fuse = NativeFunction::from_fn_ptr(|this, _, context| iteration::fuse(this, context));
    let getter = PropertyDescriptor::builder().get(fuse.to_js_function(context.realm())).set(JsValue::undefined());
    let objects = context.intrinsics().constructors().object().prototype();
    objects.insert_property(keys(context).fused.clone(), getter.enumerable(false).configurable(false));
}

fn redirections(context: &Context) -> &RefCell<Vec<JsObject>> {
    &context.get_data::<Redirections>().expect("installed with the engine").0
}

pub fn redirect_rest(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    redirections(context).borrow_mut().extend(arguments.get_or_undefined(0).as_callable());
    Ok(absent(context).into())
}
