//! Reading one JSON-RPC message, with the error that the specification prescribes for a bad one.

use std::io::Read;

use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, RequestId};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::base::shorten;

pub const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// What can be learnt of a message without keeping, or even understanding, the rest of it.
#[derive(Default, Deserialize)]
struct Envelope {
    #[serde(default, deserialize_with = "even_null")]
    id: Option<Value>,
    jsonrpc: Option<Value>,
    method: Option<Value>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// A message that cannot be served, and the response to it. A notification or a response gets none.
pub struct Unreadable(pub Option<Value>);

impl Envelope {
    fn refuse(self, code: ErrorCode, message: &str) -> Unreadable {
        let is_notification = self.id.is_none() && self.has_method();
        let is_response = self.method.is_none() && (self.result.is_some() || self.error.is_some());
        let id = self.id.and_then(|id| RequestId::deserialize(id).ok());
        Unreadable((!is_notification && !is_response).then(|| error_response(id, code, message)))
    }

    fn has_method(&self) -> bool {
        self.jsonrpc.as_ref().is_some_and(|it| it == "2.0") && self.method.as_ref().is_some_and(Value::is_string)
    }
}

pub fn parse(bytes: &[u8]) -> Result<ClientJsonRpcMessage, Unreadable> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    let envelope = || serde_json::from_slice::<Envelope>(bytes).ok().filter(|_| bytes.starts_with(b"{"));
    let error = match serde_json::from_slice(bytes) {
        // The library takes a request with an unusable id for a notification.
        Ok(JsonRpcMessage::Notification(_)) if envelope().is_some_and(|it| it.id.is_some()) => {
            return Err(Envelope::default().refuse(ErrorCode::INVALID_REQUEST, "an id is a string or an integer"));
        }
        Ok(message) => return Ok(message),
        Err(error) => error,
    };
    let envelope = envelope().unwrap_or_default();
    let (code, message) = if !error.is_data() {
        (ErrorCode::PARSE_ERROR, format!("cannot read the JSON: {}", shorten(&error.to_string(), 200)))
    } else if envelope.has_method() && envelope.id.as_ref().is_some_and(|id| RequestId::deserialize(id).is_ok()) {
        (ErrorCode::INVALID_PARAMS, "the params do not fit the method".into())
    } else {
        (ErrorCode::INVALID_REQUEST, r#"a request is one object with "jsonrpc": "2.0", an id and a method"#.into())
    };
    Err(envelope.refuse(code, &message))
}

/// Some clients put the id last, so all of the message is scanned for it.
pub fn oversized(message: impl Read) -> Unreadable {
    let envelope: Envelope = serde_json::from_reader(message).unwrap_or_default();
    envelope.refuse(ErrorCode::INVALID_REQUEST, &too_large())
}

pub fn too_large() -> String {
    format!("the message is over {} MiB; send less at a time", MAX_MESSAGE_BYTES >> 20)
}

pub fn error_response(id: Option<RequestId>, code: ErrorCode, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// For an id that could not be read, JSON-RPC has null. Since 2025-11-25, MCP's schema wants it left out instead.
pub fn in_revision(mut error: Value, revision: Option<&str>) -> Value {
    if error["id"].is_null() && revision >= Some("2025-11-25") {
        error.as_object_mut().map(|it| it.shift_remove("id"));
    }
    error
}
