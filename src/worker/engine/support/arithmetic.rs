//! Operators that Boa gets wrong for small integers, and right for the same numbers as doubles.

use boa_engine::value::Numeric;
use boa_engine::{Context, JsArgs, JsResult, JsValue};

use crate::worker::engine::builtins::numbers::to_numeric;

fn operate(
    arguments: &[JsValue],
    on_numbers: fn(f64, f64) -> f64,
    on_others: fn(&JsValue, &JsValue, &mut Context) -> JsResult<JsValue>,
    context: &mut Context,
) -> JsResult<JsValue> {
    match (to_numeric(arguments.get_or_undefined(0), context)?, to_numeric(arguments.get_or_undefined(1), context)?) {
        (Numeric::Number(left), Numeric::Number(right)) => Ok(narrow(on_numbers(left, right))),
        (left, right) => on_others(&left.into(), &right.into(), context),
    }
}

/// Boa is quicker with an integer that is stored as one.
fn narrow(number: f64) -> JsValue {
    let integer = number as i32;
    if f64::from(integer).to_bits() == number.to_bits() { integer.into() } else { number.into() }
}

pub fn divide(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    operate(arguments, |left, right| left / right, JsValue::div, context)
}

pub fn remainder(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    operate(arguments, |left, right| left % right, JsValue::rem, context)
}

pub fn power(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    operate(arguments, crate::worker::engine::builtins::math::power, JsValue::pow, context)
}

pub fn numeric(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    to_numeric(arguments.get_or_undefined(0), context).map(JsValue::from)
}
