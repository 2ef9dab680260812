//! JSON-RPC batches, which only the 2025-03-26 revision has: several messages in one array, answered by one array.

use std::collections::HashSet;

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId};
use serde_json::Value;
use serde_json::value::RawValue;

pub const REVISION: &str = "2025-03-26";
const MAX_MESSAGES: usize = 256;

/// The messages of `bytes`, if that is a batch.
pub fn split(bytes: &[u8]) -> Option<Vec<&RawValue>> {
    serde_json::from_slice(bytes).ok().filter(|all: &Vec<_>| (1..=MAX_MESSAGES).contains(&all.len()))
}

/// The batches on one connection that are not wholly answered yet.
#[derive(Default)]
pub struct OpenBatches(Vec<Batch>);

struct Batch {
    awaited: HashSet<RequestId>,
    responses: Vec<Value>,
}

impl OpenBatches {
    /// `refusals` answer those of its messages that could not be read. Gives what is to be written now.
    pub fn open(&mut self, messages: &[ClientJsonRpcMessage], refusals: Vec<Value>) -> Option<Value> {
        let id = |message: &ClientJsonRpcMessage| match message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        self.0.push(Batch { awaited: messages.iter().filter_map(id).collect(), responses: refusals });
        self.close_if_answered(self.0.len() - 1)
    }

    /// Gives what is to be written now: `response` itself, the whole batch that it completes, or nothing.
    pub fn answer(&mut self, id: &RequestId, response: Value) -> Option<Value> {
        let Some(index) = self.0.iter_mut().position(|it| it.awaited.remove(id)) else { return Some(response) };
        self.0[index].responses.push(response);
        self.close_if_answered(index)
    }

    /// A cancelled request gets no response, so its batch must not wait for one.
    pub fn heed(&mut self, message: &ClientJsonRpcMessage) -> Option<Value> {
        let JsonRpcMessage::Notification(it) = message else { return None };
        let ClientNotification::CancelledNotification(cancelled) = &it.notification else { return None };
        let id = cancelled.params.request_id.as_ref()?;
        let index = self.0.iter_mut().position(|it| it.awaited.remove(id))?;
        self.close_if_answered(index)
    }

    fn close_if_answered(&mut self, index: usize) -> Option<Value> {
        let batch = self.0[index].awaited.is_empty().then(|| self.0.remove(index))?;
        (!batch.responses.is_empty()).then(|| batch.responses.into())
    }
}
