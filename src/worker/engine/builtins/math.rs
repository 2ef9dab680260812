//! `Math`: randomness from the host's seed, and Node's last digit.

use boa_engine::{Context, JsArgs, JsResult, JsString, js_string};

use super::numbers::to_number;
use crate::worker::engine::patching::wrap;
use crate::worker::engine::session::Session;

type Unary = fn(f64) -> f64;

/// Node's descend from fdlibm, as the `libm` crate's do. Boa takes them from the system's C library.
const FUNCTIONS: &[(&str, Unary)] = &[
    ("acos", libm::acos),
    ("acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ("asin", libm::asin),
    ("asinh", libm::asinh),
    ("atan", libm::atan),
    ("atanh", libm::atanh),
    ("cbrt", libm::cbrt),
    ("cos", libm::cos),
    ("cosh", libm::cosh),
    ("exp", |x| if x == 1.0 { std::f64::consts::E } else { libm::exp(x) }),
    ("expm1", libm::expm1),
    ("log", log),
    ("log10", log10),
    ("log1p", libm::log1p),
    ("log2", libm::log2),
    ("sin", libm::sin),
    ("sinh", libm::sinh),
    ("tan", libm::tan),
    ("tanh", libm::tanh),
];

pub fn install(context: &mut Context) -> JsResult<()> {
    let math = context.intrinsics().objects().math();
    wrap(&math, js_string!("random"), context, |_, _, context| Ok(Some(Session::of(context).random().into())))?;
    for &(name, function) in FUNCTIONS {
        wrap(&math, JsString::from(name), context, move |_, arguments, context| {
            Ok(Some(function(to_number(arguments.get_or_undefined(0), context)?).into()))
        })?;
    }
    for (name, function) in [("atan2", libm::atan2 as fn(f64, f64) -> f64), ("pow", power)] {
        wrap(&math, JsString::from(name), context, move |_, arguments, context| {
            let first = to_number(arguments.get_or_undefined(0), context)?;
            Ok(Some(function(first, to_number(arguments.get_or_undefined(1), context)?).into()))
        })?;
    }
    wrap(&math, js_string!("hypot"), context, |_, arguments, context| {
        Ok(Some(hypot(&arguments.iter().map(|side| to_number(side, context)).collect::<JsResult<Vec<_>>>()?).into()))
    })
}

/// Node 24 takes this from the C library too. Node 20 has its own, which gives 0.000009999999999999999 for 10 ** -5.
pub fn power(base: f64, exponent: f64) -> f64 {
    // Here C gives 1.
    if exponent.is_nan() || (base.abs() == 1.0 && exponent.is_infinite()) { f64::NAN } else { base.powf(exponent) }
}

/// Scripts round logarithms down to count digits, so these two follow Node to the last bit.
fn log(x: f64) -> f64 {
    const LN_2: [f64; 2] = [6.931_471_803_691_238e-1, 1.908_214_929_270_587_7e-10];
    const ODD: [f64; 4] =
        [6.666_666_666_666_735e-1, 2.857_142_874_366_239e-1, 1.818_357_216_161_805e-1, 1.479_819_860_511_658_6e-1];
    const EVEN: [f64; 3] = [3.999_999_999_940_942e-1, 2.222_219_843_214_978_4e-1, 1.531_383_769_920_937_3e-1];
    if !x.is_finite() || x <= 0.0 {
        return libm::log(x);
    }
    // x = 2^k (1 + f), with 1 + f between √½ and √2.
    let (fraction, exponent) = libm::frexp(x);
    let leading_bits = (fraction.to_bits() >> 32) & 0xf_ffff;
    let (f, k) =
        if leading_bits >= 0x6_a09c { (fraction - 1.0, exponent) } else { (2.0 * fraction - 1.0, exponent - 1) };
    let [high, low] = LN_2.map(|part| f64::from(k) * part);
    if (leading_bits + 2) & 0xf_ffff < 3 {
        return high - ((f * f * (0.5 - f * (1.0 / 3.0)) - low) - f);
    }
    let s = f / (2.0 + f);
    let (square, half_f_squared) = (s * s, 0.5 * f * f);
    let polynomial = |terms: &[f64]| terms.iter().rev().fold(0.0, |sum, term| term + square * square * sum);
    let rest = square * polynomial(&ODD) + square * square * polynomial(&EVEN);
    if (0x6_147a..=0x6_b851).contains(&leading_bits) {
        high - ((half_f_squared - (s * (half_f_squared + rest) + low)) - f)
    } else {
        high - ((s * (f - rest) - low) - f)
    }
}

fn log10(x: f64) -> f64 {
    const LOG10_2: [f64; 2] = [3.010_299_956_636_117_7e-1, 3.694_239_077_158_931e-13];
    if !x.is_finite() || x <= 0.0 {
        return libm::log10(x);
    }
    let (fraction, exponent) = libm::frexp(x);
    let (near_one, k) = if exponent > 0 { (2.0 * fraction, exponent - 1) } else { (fraction, exponent) };
    (f64::from(k) * LOG10_2[1] + std::f64::consts::LOG10_E * log(near_one)) + f64::from(k) * LOG10_2[0]
}

/// As Node sums: scaled by the largest, and with the rounding error carried along.
fn hypot(sides: &[f64]) -> f64 {
    let largest = sides.iter().fold(0.0, |largest, side| side.abs().max(largest));
    if largest.is_infinite() || (largest == 0.0 && !sides.iter().any(|side| side.is_nan())) {
        return largest;
    }
    let (sum, _) = sides.iter().fold((0.0, 0.0), |(sum, error): (f64, f64), side| {
        let square = (side / largest) * (side / largest) - error;
        (sum + square, (sum + square - sum) - square)
    });
    sum.sqrt() * largest
}
