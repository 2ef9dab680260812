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
pub fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        let (plain, escape) = rest.split_at(at);
        let (length, is_whole) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, true),
            (Some(0xd800..0xe000), _) => (6, false),
            _ => (escape.ceil_char_boundary(2), true),
        };
        mended.extend([plain, if is_whole { &escape[..length] } else { "\u{fffd}" }]);
        rest = &escape[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_mended() {
        assert_eq!(mend_surrogates(r"\ud83d\ude00\ude00"), "\\ud83d\\ude00\u{fffd}");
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
