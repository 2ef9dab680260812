//! Strings.

use boa_engine::JsString;
use boa_engine::string::JsStrVariant;

/// `None` if the text holds half a surrogate pair.
pub fn to_utf8(text: &JsString) -> Option<String> {
    match text.variant() {
        JsStrVariant::Latin1(bytes) if bytes.is_ascii() => String::from_utf8(bytes.to_vec()).ok(),
        JsStrVariant::Latin1(bytes) => Some(bytes.iter().copied().map(char::from).collect()),
        JsStrVariant::Utf16(units) => String::from_utf16(units).ok(),
    }
}
