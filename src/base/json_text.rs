//! JSON that comes from a script, made safe to store and to read back.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// Leaves room, under the usual parsers' limit of 128, for the result or recording around it.
pub const MAX_DEPTH: usize = 100;

/// The JSON of one of this crate's own types.
pub fn of<T: Serialize + ?Sized>(value: &T) -> Arc<RawValue> {
    to_raw_value(value).expect("our types have string keys and no failing serializer").into()
}

pub fn is_too_deep(value: &Value) -> bool {
    fn exceeds(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room == 0 || items.iter().any(|item| exceeds(item, room - 1)),
            Value::Object(fields) => room == 0 || fields.values().any(|field| exceeds(field, room - 1)),
            _ => false,
        }
    }
    exceeds(value, MAX_DEPTH)
}

/// `json` as a value, unless it is no JSON or is nested too deeply.
pub fn parse(json: &str) -> Option<Value> {
    serde_json::from_str(json).ok().filter(|value| !is_too_deep(value))
}

/// `json` itself where [`parse`] takes it, and otherwise a JSON string that holds it.
pub fn storable(json: &str) -> Arc<RawValue> {
    parse(json).and_then(|_| RawValue::from_string(json.to_owned()).ok()).map_or_else(|| of(json), Arc::from)
}

/// Puts U+FFFD for each half of a surrogate pair, such as a cut through an emoji leaves.
/// `JSON.stringify` writes a whole pair as it is and escapes only the lone halves.
pub fn mend_surrogates(json: &str) -> String {
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some((plain, escape)) = rest.split_once('\\') {
        mended.push_str(plain);
        let unit = escape.strip_prefix('u').and_then(|digits| u16::from_str_radix(digits.get(..4)?, 16).ok());
        if unit.is_some_and(|unit| (0xd800..0xe000).contains(&unit)) {
            mended.push(char::REPLACEMENT_CHARACTER);
            rest = &escape[5..];
        } else {
            let (escaped, after) = escape.split_at(escape.ceil_char_boundary(1));
            mended.extend(["\\", escaped]);
            rest = after;
        }
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_mended() {
        assert_eq!(mend_surrogates(r#""a\ud83d \\ud83d \u0001 \n😀\"#), "\"a\u{fffd} \\\\ud83d \\u0001 \\n😀\\");
    }

    #[test]
    fn what_could_not_be_read_back_is_stored_as_a_string() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(storable(&nested(MAX_DEPTH)).get(), nested(MAX_DEPTH));
        for json in [&nested(MAX_DEPTH + 1), &nested(100_000), "{", r#""\ud800""#] {
            assert_eq!(serde_json::from_str::<String>(storable(json).get()).unwrap(), json);
        }
    }
}
