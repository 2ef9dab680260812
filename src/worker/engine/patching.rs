//! Ways to add to Boa's built-ins, and to stand in for them.

use boa_engine::native_function::{NativeFunctionObject, NativeFunctionPointer};
use boa_engine::object::FunctionObjectBuilder;
use boa_engine::property::{PropertyDescriptor, PropertyKey};
use boa_engine::{Context, JsError, JsNativeError, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string};

/// `None` leaves the call to Boa.
pub type Attempt = JsResult<Option<JsValue>>;

pub fn type_error(message: impl Into<String>) -> JsError {
    JsNativeError::typ().with_message(message.into()).into()
}

pub fn method(object: &JsObject, key: impl Into<PropertyKey>, context: &mut Context) -> JsResult<JsObject> {
    object.get(key, context)?.as_callable().ok_or_else(|| type_error("not a function"))
}

/// Runs no getter.
pub fn own_value(object: &JsObject, key: impl Into<PropertyKey>) -> Option<JsValue> {
    object.borrow().properties().get(&key.into())?.value().cloned()
}

/// Boa's own function, after [`replace`] has taken its place.
pub struct Original<'a>(&'a JsObject);

impl Original<'_> {
    pub fn call(&self, this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
        match this.as_object() {
            Some(new_target) if self.0.is_constructor() => {
                self.0.construct(arguments, Some(&new_target), context).map(JsValue::from)
            }
            _ => self.0.call(this, arguments, context),
        }
    }

    pub fn function(&self) -> &JsObject {
        self.0
    }
}

/// Changes what a built-in function does. It stays the same object, so the engine's own references lead to `body` too.
/// In place of `this`, a constructor gets `new.target`.
pub fn replace(
    function: &JsObject,
    context: &Context,
    body: impl Fn(Original, &JsValue, &[JsValue], &mut Context) -> JsResult<JsValue> + Copy + 'static,
) {
    let name = own_value(function, js_string!("name")).and_then(|name| name.as_string()).unwrap_or_default();
    let build = |body| {
        let builder = FunctionObjectBuilder::new(context.realm(), body).name(name.clone());
        JsObject::from(builder.constructor(function.is_constructor()).build())
    };
    let exchange = |first: &JsObject, second: &JsObject| {
        if let (Some(mut first), Some(mut second)) = (first.downcast_mut(), second.downcast_mut()) {
            std::mem::swap::<NativeFunctionObject>(&mut first, &mut second);
        }
    };
    let original = build(NativeFunction::from_fn_ptr(|_, _, _| Ok(JsValue::undefined())));
    let ours = build(NativeFunction::from_copy_closure_with_captures(
        move |this, arguments, original: &JsObject, context| body(Original(original), this, arguments, context),
        original.clone(),
    ));
    exchange(function, &original);
    exchange(function, &ours);
}

/// [`replace`] for a method.
pub fn replace_method(
    object: &JsObject,
    key: impl Into<PropertyKey>,
    context: &mut Context,
    body: impl Fn(Original, &JsValue, &[JsValue], &mut Context) -> JsResult<JsValue> + Copy + 'static,
) -> JsResult<()> {
    replace(&method(object, key, context)?, context, body);
    Ok(())
}

/// Puts `attempt` in front of a built-in method.
pub fn wrap(
    object: &JsObject,
    key: impl Into<PropertyKey>,
    context: &mut Context,
    attempt: impl Fn(&JsValue, &[JsValue], &mut Context) -> Attempt + Copy + 'static,
) -> JsResult<()> {
    replace_method(object, key, context, move |original, this, arguments, context| {
        attempt(this, arguments, context)?.map_or_else(|| original.call(this, arguments, context), Ok)
    })
}

/// Defines a property as the built-ins are defined: writable, configurable and not listed.
pub fn define(object: &JsObject, key: impl Into<PropertyKey>, value: impl Into<JsValue>) {
    let property = PropertyDescriptor::builder().value(value).writable(true).enumerable(false).configurable(true);
    object.insert_property(key, property);
}

pub fn define_function(object: &JsObject, name: &str, body: NativeFunctionPointer, context: &Context) {
    let function = FunctionObjectBuilder::new(context.realm(), NativeFunction::from_fn_ptr(body)).name(name).build();
    define(object, JsString::from(name), function);
}

/// Defines a property as an assignment would, on an object that is known to take it.
pub fn put(object: &JsObject, key: impl Into<PropertyKey>, value: impl Into<JsValue>) {
    let property = PropertyDescriptor::builder().value(value).writable(true).enumerable(true).configurable(true);
    object.insert_property(key, property);
}

pub fn define_accessor(object: &JsObject, name: &str, get: NativeFunction, set: NativeFunction, context: &Context) {
    let (get, set) = (get.to_js_function(context.realm()), set.to_js_function(context.realm()));
    let property = PropertyDescriptor::builder().get(get).set(set).enumerable(false).configurable(true);
    object.insert_property(JsString::from(name), property);
}

pub fn define_getter(object: &JsObject, name: &str, get: NativeFunction, context: &Context) {
    let property = PropertyDescriptor::builder().get(get.to_js_function(context.realm())).set(JsValue::undefined());
    object.insert_property(JsString::from(name), property.enumerable(false).configurable(true));
}
