//! What a lowered class calls while it is defined, and while it gives an instance its fields.

use std::cell::RefCell;

use boa_engine::object::builtins::{JsArray, JsWeakMap};
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue};

use super::absent;
use crate::worker::engine::patching::{own_value, put, type_error};
use crate::worker::source::TextRange;

struct Classes {
    /// The computed keys of the class that is being defined. No other code runs meanwhile.
    keys: RefCell<Vec<JsValue>>,
    /// For each class with computed fields and no instance yet: a test for its method of fields, and its keys.
    unclaimed_keys: RefCell<Vec<(JsObject, Vec<JsValue>)>>,
    /// Where each class's text is.
    texts: JsWeakMap,
}

pub fn install(context: &mut Context) {
    let texts = JsWeakMap::new(context);
    context.insert_data(Classes { keys: <_>::default(), unclaimed_keys: <_>::default(), texts });
}

fn classes(context: &Context) -> &Classes {
    context.get_data().expect("installed with the engine")
}

pub fn to_key(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    arguments.get_or_undefined(0).to_property_key(context).map(JsValue::from)
}

/// Gives the key of the extra field.
pub fn hold_keys(_: &JsValue, keys: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    classes(context).keys.replace(keys.to_vec());
    Ok(absent(context).into())
}

pub fn held_key(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let index = arguments.get_or_undefined(0).to_u32(context)? as usize;
    Ok(classes(context).keys.borrow().get(index).cloned().unwrap_or_default())
}

/// Takes the class, the range of its text, and the test for [`keys_of`] if it has computed fields.
pub fn finish_class(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let class = arguments.get_or_undefined(0).to_object(context)?;
    class.delete_property_or_throw(absent(context), context)?;
    if let Some(test) = arguments.get_or_undefined(2).as_callable() {
        classes(context).unclaimed_keys.borrow_mut().push((test, classes(context).keys.take()));
    }
    classes(context).texts.clone().set(&class, arguments.get_or_undefined(1).clone(), context)
}

pub fn text_of_class(class: &JsObject, context: &mut Context) -> Option<TextRange> {
    let written = classes(context).texts.clone().get(class, context).ok()?.as_string()?;
    TextRange::parse(&written.to_std_string_lossy())
}

/// Takes an instance and its method of fields. That method has no name for its class, so the keys are found by
/// asking each class whether the method is its own, and are then kept on the method.
pub fn keys_of(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let method = arguments.get_or_undefined(1).to_object(context)?;
    let mut index = classes(context).unclaimed_keys.borrow().len();
    while own_value(&method, 0).is_none() && index > 0 {
        index -= 1;
        let test = classes(context).unclaimed_keys.borrow()[index].0.clone();
        if test.call(this, arguments, context)?.to_boolean() {
            let (_, keys) = classes(context).unclaimed_keys.borrow_mut().remove(index);
            put(&method, 0, JsArray::from_iter(keys, context));
        }
    }
    Ok(own_value(&method, 0).unwrap_or_default())
}

/// Checks what the constructor of a derived class returns.
pub fn constructed(_: &JsValue, arguments: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    match arguments.get_or_undefined(0) {
        value if value.is_object() || value.is_undefined() => Ok(value.clone()),
        _ => Err(type_error("the constructor of a derived class can return only an object or undefined")),
    }
}

pub fn define_field(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (instance, key) = (arguments.get_or_undefined(0).to_object(context)?, arguments.get_or_undefined(1));
    let (key, value) = (key.to_property_key(context)?, arguments.get_or_undefined(2).clone());
    instance.create_data_property_or_throw(key, value, context).map(JsValue::from)
}

/// Takes a private field's value and its name.
pub fn initialized(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let value = arguments.get_or_undefined(0);
    if value.as_symbol() == Some(absent(context)) {
        let name = arguments.get_or_undefined(1).to_string(context)?;
        return Err(type_error(format!("{} is used before its declaration has run", name.display_lossy())));
    }
    Ok(value.clone())
}
