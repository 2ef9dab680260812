//! A batch over HTTP. Each message goes to the library as a request of its own, and the answers go back as one array.

use bytes::Bytes;
use futures_util::future::join_all;
use http::request::Parts;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Full};
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use serde_json::Value;
use serde_json::value::RawValue;

use super::gate::{Response, json_response};
use crate::mcp::batches;
use crate::mcp::server::Server;
use crate::mcp::wire::{self, Unreadable};

pub async fn answer(
    protocol: &StreamableHttpService<Server, LocalSessionManager>,
    head: &Parts,
    body: &[u8],
) -> Response {
    let ask = async |message: &RawValue| {
        if let Err(Unreadable(refusal)) = wire::parse(message.get().as_bytes()) {
            return Ok(refusal);
        }
        let request = Request::from_parts(head.clone(), Full::new(Bytes::from(message.get().to_owned())));
        match protocol.handle(request).await {
            response if response.status().is_success() => Ok(final_message(response).await),
            refusal => Err(refusal),
        }
    };
    let answers = join_all(batches::split(body).into_iter().flatten().map(ask)).await;
    match answers.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>() {
        Ok(responses) if responses.is_empty() => {
            let mut accepted = Response::default();
            *accepted.status_mut() = StatusCode::ACCEPTED;
            accepted
        }
        Ok(responses) => json_response(StatusCode::OK, &responses.into()),
        Err(refusal) => refusal,
    }
}

/// The response at the end of a stream of events. Progress before it has nowhere to go.
async fn final_message(response: Response) -> Option<Value> {
    let body = response.into_body().collect().await.ok()?.to_bytes();
    let lines = body.split(|it| *it == b'\n').map(|it| it.strip_prefix(b"data:").unwrap_or(it));
    lines.filter_map(|it| serde_json::from_slice::<Value>(it).ok()).rfind(|it| it.get("method").is_none())
}
