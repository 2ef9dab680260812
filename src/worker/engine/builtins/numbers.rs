//! Numbers to and from text.

use boa_engine::value::{IntegerOrInfinity, Numeric, PreferredType};
use boa_engine::{Context, JsArgs, JsBigInt, JsNativeError, JsResult, JsString, JsValue, js_string};

use crate::worker::engine::patching::{Original, replace, replace_method};

/// No double has more significant decimal digits than this.
const ALL_DIGITS: usize = 767;
/// From here on, a double cannot hold every integer.
const INEXACT: f64 = (1u64 << 53) as f64;

pub fn install(context: &mut Context) -> JsResult<()> {
    let (classes, objects) = (context.intrinsics().constructors(), context.intrinsics().objects());
    for function in [classes.number().constructor(), objects.is_nan().into(), objects.is_finite().into()] {
        replace(&function, context, |original, this, arguments, context| match arguments.first() {
            Some(value) => original.call(this, &[to_numeric(value, context)?.into()], context),
            None => original.call(this, arguments, context),
        });
    }
    replace(&objects.parse_int(), context, parse_int);
    replace(&classes.bigint().constructor(), context, big_int);
    let prototype = classes.number().prototype();
    replace_method(&prototype, js_string!("toExponential"), context, |original, this, arguments, context| {
        format_with(0, original, this, arguments, context, |number, places| {
            Rounded::of(number, places + 1).exponential()
        })
    })?;
    replace_method(&prototype, js_string!("toPrecision"), context, |original, this, arguments, context| {
        format_with(1, original, this, arguments, context, |number, digits| Rounded::of(number, digits).shortest_form())
    })
}

pub fn to_numeric(value: &JsValue, context: &mut Context) -> JsResult<Numeric> {
    if let Some(number) = value.as_number() {
        return Ok(Numeric::Number(number));
    }
    let value = value.to_primitive(context, PreferredType::Number)?;
    value.as_string().map_or_else(|| value.to_numeric(context), |text| Ok(Numeric::Number(read_number(&text))))
}

pub fn to_number(value: &JsValue, context: &mut Context) -> JsResult<f64> {
    JsValue::from(to_numeric(value, context)?).to_number(context)
}

/// Boa also takes "-inf" and "0x+1", and rounds a long hexadecimal number at every digit.
fn read_number(text: &JsString) -> f64 {
    let number = text.to_number();
    if !text.iter().any(|unit| b"xXoObBiI".iter().any(|&letter| unit == u16::from(letter))) || number.is_nan() {
        return number;
    }
    let text = text.trim().to_std_string_lossy();
    match prefixed_integer(&text) {
        Some(integer) => integer.to_f64(),
        None if text.trim_start_matches(['+', '-']) == "Infinity" => number,
        None => f64::NAN,
    }
}

/// As in `0x1f`.
fn prefixed_integer(text: &str) -> Option<JsBigInt> {
    let radix = match text.get(..2)? {
        "0x" | "0X" => 16,
        "0o" | "0O" => 8,
        "0b" | "0B" => 2,
        _ => return None,
    };
    integer(&text[2..], radix)
}

fn integer(digits: &str, radix: u32) -> Option<JsBigInt> {
    JsBigInt::from_string_radix(digits, radix).filter(|_| digits.chars().all(|digit| digit.is_digit(radix)))
}

/// Boa also takes "1_000" and "0x-1".
fn big_int(original: Original, this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let value = arguments.get_or_undefined(0).to_primitive(context, PreferredType::Number)?;
    let Some(text) = value.as_string().map(|text| text.trim().to_std_string_lossy()) else {
        return original.call(this, &[value], context);
    };
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    if !text.is_empty() && prefixed_integer(&text).is_none() && integer(unsigned, 10).is_none() {
        return Err(JsNativeError::syntax().with_message(format!("cannot convert {text:.100} to a BigInt")).into());
    }
    original.call(this, &[js_string!(text).into()], context)
}

/// Boa rounds a long number at every digit.
fn parse_int(original: Original, this: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (text, radix) =
        (arguments.get_or_undefined(0).to_string(context)?, arguments.get_or_undefined(1).to_i32(context)?);
    let rough = original.call(this, &[text.clone().into(), radix.into()], context)?;
    let Some(rough) = rough.as_number().filter(|number| number.abs() >= INEXACT) else { return Ok(rough) };

    let text = text.trim_start().to_std_string_lossy();
    let unsigned = text.trim_start_matches(['+', '-']);
    let (digits, radix) = match unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
        Some(digits) if radix == 0 || radix == 16 => (digits, 16),
        _ => (unsigned, if radix == 0 { 10 } else { radix.unsigned_abs() }),
    };
    let digits = digits.split(|it: char| !it.is_digit(radix)).next().unwrap_or_default().trim_start_matches('0');
    let magnitude = match radix {
        10 | 2 | 4 | 8 | 16 | 32 => integer(digits, radix).map_or(rough, |integer| integer.to_f64()),
        // The standard allows rounding here. Node does it once for each group of digits that fits in 32 bits.
        _ => digits.as_bytes().chunks((u32::MAX / 36).ilog(radix) as usize).fold(0.0, |number, group| {
            let value =
                group.iter().fold(0, |value, &digit| value * radix + char::from(digit).to_digit(radix).unwrap_or(0));
            number * f64::from(radix.pow(group.len() as u32)) + f64::from(value)
        }),
    };
    Ok(magnitude.copysign(rough).into())
}

/// Leaves to Boa what has no digits to round, and a count of digits that is out of range.
fn format_with(
    least: i64,
    original: Original,
    this: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
    format: fn(f64, usize) -> String,
) -> JsResult<JsValue> {
    let number = this.as_number().or_else(|| this.as_object()?.downcast_ref::<f64>().map(|number| *number));
    let (Some(number), Some(count)) = (number, arguments.first().filter(|it| !it.is_undefined())) else {
        return original.call(this, arguments, context);
    };
    let count = JsValue::from(to_number(count, context)?);
    match count.to_integer_or_infinity(context)? {
        IntegerOrInfinity::Integer(count) if number.is_finite() && (least..=100).contains(&count) => {
            let sign = if number < 0.0 { "-" } else { "" };
            Ok(js_string!(format!("{sign}{}", format(number.abs(), count as usize))).into())
        }
        _ => original.call(this, &[count], context),
    }
}

/// Decimal digits, with the point after the first.
struct Rounded {
    digits: String,
    exponent: i32,
}

impl Rounded {
    /// A tie goes up, where Rust's formatting would make it even.
    fn of(magnitude: f64, count: usize) -> Self {
        let exact = format!("{magnitude:.ALL_DIGITS$e}").replace('.', "");
        let (digits, exponent) = exact.split_once('e').unwrap_or_default();
        let (kept, exponent) = (&digits[..count], exponent.parse().unwrap_or(0));
        if digits.as_bytes()[count] < b'5' {
            return Self { digits: kept.to_owned(), exponent };
        }
        let (raised, exponent) = match kept.trim_end_matches('9').as_bytes() {
            [] => ("1".to_owned(), exponent + 1),
            [same @ .., last] => (format!("{}{}", &kept[..same.len()], char::from(last + 1)), exponent),
        };
        Self { digits: format!("{raised:0<count$}"), exponent }
    }

    fn with_point_at(&self, index: usize) -> String {
        let (whole, fraction) = self.digits.split_at(index);
        if fraction.is_empty() { whole.to_owned() } else { format!("{whole}.{fraction}") }
    }

    fn exponential(&self) -> String {
        format!("{}e{:+}", self.with_point_at(1), self.exponent)
    }

    fn shortest_form(&self) -> String {
        match self.exponent {
            exponent if exponent < -6 || exponent >= self.digits.len() as i32 => self.exponential(),
            exponent @ 0.. => self.with_point_at(exponent as usize + 1),
            exponent => format!("0.{}{}", "0".repeat((-exponent - 1) as usize), self.digits),
        }
    }
}
