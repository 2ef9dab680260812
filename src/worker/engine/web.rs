//! The native halves of `TextEncoder`, `TextDecoder`, `atob`, `btoa`, `Buffer`, SHA-256 and `URL`.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use boa_engine::object::builtins::{AlignedVec, JsArrayBuffer};
use boa_engine::string::JsStr;
use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, js_string};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded, quirks};

/// As browsers have it: padding is written, and is optional when reading.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

fn text(arguments: &[JsValue], index: usize, context: &mut Context) -> JsResult<String> {
    Ok(arguments.get_or_undefined(index).to_string(context)?.to_std_string_lossy())
}

fn or_undefined(value: Option<impl Into<JsValue>>) -> JsResult<JsValue> {
    Ok(value.map(Into::into).unwrap_or_default())
}

fn to_buffer(bytes: &[u8], context: &mut Context) -> JsResult<JsValue> {
    JsArrayBuffer::from_byte_block(AlignedVec::from_slice(0, bytes), context).map(JsValue::from)
}

/// Reads the `ArrayBuffer` that is the first argument.
fn with_bytes<T>(arguments: &[JsValue], context: &mut Context, read: impl FnOnce(&[u8]) -> T) -> JsResult<T> {
    let buffer = JsArrayBuffer::from_object(arguments.get_or_undefined(0).to_object(context)?)?;
    Ok(read(buffer.data().as_deref().unwrap_or_default()))
}

pub fn encode_utf8(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    to_buffer(text(arguments, 0, context)?.as_bytes(), context)
}

pub fn decode_utf8(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let fatal = arguments.get_or_undefined(1).to_boolean();
    or_undefined(with_bytes(arguments, context, |bytes| {
        (!fatal || str::from_utf8(bytes).is_ok()).then(|| js_string!(String::from_utf8_lossy(bytes)))
    })?)
}

/// Keeps the low byte of each unit.
pub fn encode_latin1(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let bytes: Vec<u8> = arguments.get_or_undefined(0).to_string(context)?.iter().map(|unit| unit as u8).collect();
    to_buffer(&bytes, context)
}

pub fn decode_latin1(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    with_bytes(arguments, context, |bytes| JsString::from(JsStr::latin1(bytes)).into())
}

pub fn encode_hex(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    with_bytes(arguments, context, |bytes| js_string!(crate::base::hex(bytes)).into())
}

/// Stops at the first pair that is not hexadecimal.
pub fn decode_hex(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let (text, digit) = (text(arguments, 0, context)?, |byte: u8| char::from(byte).to_digit(16));
    let bytes = text.as_bytes().chunks_exact(2).map_while(|pair| Some((digit(pair[0])? * 16 + digit(pair[1])?) as u8));
    to_buffer(&bytes.collect::<Vec<_>>(), context)
}

pub fn encode_utf16(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let bytes: Vec<u8> = arguments.get_or_undefined(0).to_string(context)?.iter().flat_map(u16::to_le_bytes).collect();
    to_buffer(&bytes, context)
}

pub fn sha256(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    to_buffer(&with_bytes(arguments, context, |bytes| Sha256::digest(bytes))?, context)
}

pub fn encode_base64(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let units = arguments.get_or_undefined(0).to_string(context)?;
    let bytes: Option<Vec<u8>> = units.iter().map(|unit| unit.try_into().ok()).collect();
    or_undefined(bytes.map(|bytes| js_string!(BASE64.encode(bytes))))
}

pub fn decode_base64(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let encoded = text(arguments, 0, context)?.replace(|it: char| it.is_ascii_whitespace(), "");
    or_undefined(BASE64.decode(encoded).ok().map(|bytes| JsString::from(JsStr::latin1(&bytes))))
}

pub fn parse_url(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let input = text(arguments, 0, context)?;
    let parsed = if arguments.get_or_undefined(1).is_undefined() {
        Url::parse(&input)
    } else {
        Url::parse(&text(arguments, 1, context)?).and_then(|base| base.join(&input))
    };
    parsed.map_or(Ok(JsValue::undefined()), |url| url_parts(&url, context))
}

pub fn change_url(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let Ok(mut url) = Url::parse(&text(arguments, 0, context)?) else { return Ok(JsValue::undefined()) };
    let value = text(arguments, 2, context)?;
    // The standard has a setter ignore a value that does not fit.
    match text(arguments, 1, context)?.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).unwrap_or_default(),
        "username" => quirks::set_username(&mut url, &value).unwrap_or_default(),
        "password" => quirks::set_password(&mut url, &value).unwrap_or_default(),
        "host" => quirks::set_host(&mut url, &value).unwrap_or_default(),
        "hostname" => quirks::set_hostname(&mut url, &value).unwrap_or_default(),
        "port" => quirks::set_port(&mut url, &value).unwrap_or_default(),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => {}
    }
    url_parts(&url, context)
}

fn url_parts(url: &Url, context: &mut Context) -> JsResult<JsValue> {
    let parts = json!({
        "href": quirks::href(url), "origin": quirks::origin(url), "protocol": quirks::protocol(url),
        "username": quirks::username(url), "password": quirks::password(url),
        "host": quirks::host(url), "hostname": quirks::hostname(url), "port": quirks::port(url),
        "pathname": quirks::pathname(url), "search": quirks::search(url), "hash": quirks::hash(url),
    });
    JsValue::from_json(&parts, context)
}

pub fn parse_query(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let query = text(arguments, 0, context)?;
    JsValue::from_json(&json!(form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>()), context)
}

pub fn encode_query(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    Ok(js_string!(form_urlencoded::byte_serialize(text(arguments, 0, context)?.as_bytes()).collect::<String>()).into())
}
