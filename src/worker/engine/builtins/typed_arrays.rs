//! Making a typed array from one of another kind, where Boa saturates a value that should wrap around.

use boa_engine::object::builtins::JsTypedArray;
use boa_engine::{Context, JsArgs, JsResult, JsValue};

use crate::worker::engine::patching::{self, Original};

pub fn install(context: &Context) {
    let classes = context.intrinsics().constructors();
    for class in [
        classes.typed_int8_array(),
        classes.typed_uint8_array(),
        classes.typed_uint8clamped_array(),
        classes.typed_int16_array(),
        classes.typed_uint16_array(),
        classes.typed_int32_array(),
        classes.typed_uint32_array(),
        classes.typed_bigint64_array(),
        classes.typed_biguint64_array(),
    ] {
        patching::replace(&class.constructor(), context, construct);
    }
}

fn construct(original: Original, this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let given = arguments.get_or_undefined(0);
    let Some(source) = given.as_object().and_then(|object| JsTypedArray::from_object(object).ok()) else {
        return original.call(this, arguments, context);
    };
    let made = original.call(this, &[source.length(context)?.into()], context)?;
    JsTypedArray::from_object(made.to_object(context)?)?.set_values(given.clone(), None, context)?;
    Ok(made)
}
