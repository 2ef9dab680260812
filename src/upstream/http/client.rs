//! The library's HTTP client, but for the answers about tools, which are mended before they are read.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};

use crate::upstream::mending::{MAX_MESSAGE_BYTES, mend};

const SESSION_HEADER: &str = "mcp-session-id";

type Headers = HashMap<HeaderName, HeaderValue>;
type Result<T> = std::result::Result<T, StreamableHttpError<reqwest::Error>>;
type Events = BoxStream<'static, std::result::Result<Sse, SseError>>;

#[derive(Clone)]
pub struct MendingClient(pub reqwest::Client);

impl StreamableHttpClient for MendingClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse> {
        let is_about_tools = matches!(&message, JsonRpcMessage::Request(it)
            if matches!(it.request, ClientRequest::CallToolRequest(_) | ClientRequest::ListToolsRequest(_)));
        if !is_about_tools {
            return self.0.post_message(uri, message, session, token, headers).await;
        }
        let request = self.0.post(&*uri).header(ACCEPT, "application/json, text/event-stream");
        let request =
            token.iter().fold(request.headers(headers.into_iter().collect()), |it, token| it.bearer_auth(token));
        let request = session.iter().fold(request, |it, session| it.header(SESSION_HEADER, &**session));
        let response = request.json(&message).send().await.map_err(StreamableHttpError::Client)?;
        read(response, session.is_some()).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<()> {
        self.0.delete_session(uri, session, token, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<Events> {
        Ok(self.0.get_stream(uri, session, last_event, token, headers).await?.map_ok(mend_event).boxed())
    }
}

async fn read(response: reqwest::Response, had_session: bool) -> Result<StreamableHttpPostResponse> {
    let header = |name: &str| response.headers().get(name).and_then(|it| it.to_str().ok()).map(String::from);
    let (status, session) = (response.status(), header(SESSION_HEADER));
    let is_events = header(CONTENT_TYPE.as_str()).is_some_and(|it| it.to_lowercase().starts_with("text/event-stream"));
    match (status, header(WWW_AUTHENTICATE.as_str())) {
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, Some(challenge)) => {
            Err(StreamableHttpError::AuthRequired(AuthRequiredError::new(challenge)))
        }
        (StatusCode::NOT_FOUND, _) if had_session => Err(StreamableHttpError::SessionExpired),
        (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => Ok(StreamableHttpPostResponse::Accepted),
        _ if is_events && status.is_success() => {
            let events = SseStream::from_bytes_stream(bounded(response));
            Ok(StreamableHttpPostResponse::Sse(events.map_ok(mend_event).boxed(), session))
        }
        _ => {
            let text = mend(&bounded(response).try_collect::<Vec<_>>().await?.concat());
            let is_believable = |it: &_| status.is_success() || matches!(it, &JsonRpcMessage::Error(_));
            let message = serde_json::from_str(&text).ok().filter(is_believable);
            let unexpected = || StreamableHttpError::UnexpectedServerResponse(format!("HTTP {status}: {text}").into());
            Ok(StreamableHttpPostResponse::Json(message.ok_or_else(unexpected)?, session))
        }
    }
}

fn bounded(response: reqwest::Response) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold((response, 0), async |(mut response, total)| {
        match response.chunk().await.map_err(|error| io::Error::other(error.without_url()))? {
            Some(chunk) if total + chunk.len() > MAX_MESSAGE_BYTES => {
                Err(io::Error::other(format!("its reply was over {MAX_MESSAGE_BYTES} bytes")))
            }
            chunk => Ok(chunk.map(|it| (total + it.len(), it)).map(|(total, it)| (it, (response, total)))),
        }
    })
}

fn mend_event(mut event: Sse) -> Sse {
    event.data = event.data.map(|it| mend(it.as_bytes()));
    event
}
