//! What an HTTP request passes before the protocol sees it: route, token, session and size.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use rmcp::model::{ClientRequest, ErrorCode, JsonRpcMessage};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::tokens::{Token, Tokens};
use super::{Allowed, batch};
use crate::base::{blocking, lock};
use crate::cell::Scope;
use crate::mcp::batches;
use crate::mcp::client::Client;
use crate::mcp::server::Server;
use crate::mcp::wire::{self, MAX_MESSAGE_BYTES, Unreadable};
use crate::runtime::Runtime;

pub const MCP_PATH: &str = "/mcp";
const HEALTH_PATH: &str = "/health";
const SESSION_HEADER: &str = "mcp-session-id";
const MAX_REQUESTS: u32 = 128;
/// Streams stay open for as long as their clients like, so they must not be able to take every connection.
const MAX_STREAMS: usize = 128;
const MAX_SESSIONS: usize = 1024;
/// An agent can sit idle for long, and many clients do not open a new session by themselves.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_secs(60 * 60);
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub struct Gate {
    protocol: StreamableHttpService<Server, LocalSessionManager>,
    tokens: Tokens,
    /// No token gets more than the server was started with.
    ceiling: Arc<[Scope]>,
    /// One for each POST, until its response has been written.
    places: Arc<Semaphore>,
    /// One for each GET, likewise.
    streams: Arc<Semaphore>,
    live_sessions: Arc<LocalSessionManager>,
    sessions: Mutex<HashMap<String, Session>>,
    stopping: CancellationToken,
}

/// Revisions before 2026-07-28 have sessions. Each belongs to the token that opened it.
struct Session {
    token_digest: String,
    gone: CancellationToken,
}

enum Refusal {
    NoRoute,
    NoToken,
    WrongToken,
    TokensUnreadable,
    NoSession,
    Busy,
    TooLarge,
    BrokenBody,
    Unreadable(Unreadable),
}

impl Gate {
    pub fn new(runtime: &Runtime, is_brief: bool, address: SocketAddr, allowed: Allowed) -> Self {
        let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
        config.allowed_hosts.extend(allowed.hosts.into_iter().chain([address.ip().to_string()]));
        let own_origins = [format!("http://{address}"), format!("http://localhost:{}", address.port())];
        config.allowed_origins.extend(allowed.origins.into_iter().chain(own_origins));
        config.max_request_body_bytes = MAX_MESSAGE_BYTES;
        // Clients of 2025-06-18 cannot read the empty event that announces a retry interval.
        config.sse_retry = None;
        let mut manager = LocalSessionManager::default();
        manager.session_config.sse_retry = None;
        manager.session_config.keep_alive = Some(SESSION_IDLE_TIMEOUT);
        let (server, live_sessions) = (Server::new(runtime.clone(), is_brief), Arc::new(manager));
        Self {
            protocol: StreamableHttpService::new(move || Ok(server.clone()), live_sessions.clone(), config),
            tokens: Tokens::of(runtime.project()),
            ceiling: runtime.caller().scopes,
            places: Arc::new(Semaphore::new(MAX_REQUESTS as usize)),
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
            live_sessions,
            sessions: Mutex::default(),
            stopping: CancellationToken::new(),
        }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let revision = revision(request.headers()).map(String::from);
        let refuse = |refusal: Refusal| refusal.into_response(revision.as_deref());
        match request.uri().path() {
            HEALTH_PATH => json_response(StatusCode::OK, &json!({"status": "ok"})),
            MCP_PATH => self.admit(request).await.unwrap_or_else(refuse),
            _ => refuse(Refusal::NoRoute),
        }
    }

    pub async fn all_answered(&self) {
        let _ = self.places.acquire_many(MAX_REQUESTS).await;
    }

    /// Cancels every call as if its client had left.
    pub fn dismiss_clients(&self) {
        self.stopping.cancel();
    }

    pub fn end_streams(&self) {
        self.protocol.config.cancellation_token.cancel();
    }

    async fn admit(&self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let (mut head, body) = request.into_parts();
        let token = self.authenticate(&head.headers).await?;
        let gone = self.session_of(&head.headers, &token)?;
        let (mut place, mut message, mut is_batch) = (None, Bytes::new(), false);
        if head.method == Method::POST {
            place = Some(self.places.clone().try_acquire_owned().map_err(|_| Refusal::Busy)?);
            message = read_body(body).await?;
            // That revision has no header to name it by.
            let takes_batches = revision(&head.headers).is_none_or(|it| it == batches::REVISION);
            is_batch = takes_batches && session_id(&head.headers).is_some() && batches::split(&message).is_some();
            if !is_batch && opens_session(&message)? {
                self.make_room_for_session().await?;
            }
        } else if head.method == Method::GET {
            place = Some(self.streams.clone().try_acquire_owned().map_err(|_| Refusal::Busy)?);
        }
        let ends_session = head.method == Method::DELETE && head.headers.contains_key(SESSION_HEADER);
        let name = format!("the MCP client with the token `{}`", token.name).into();
        let scopes = token.scopes.iter().copied().filter(|scope| self.ceiling.contains(scope)).collect();
        head.extensions.insert(Client { name, scopes, gone: gone.clone() });
        if is_batch {
            return Ok(batch::answer(&self.protocol, &head, &message).await);
        }

        let response = self.protocol.handle(Request::from_parts(head, Full::new(message))).await;
        if let Some(id) = session_id(response.headers()) {
            let session = Session { token_digest: token.sha256, gone: self.stopping.child_token() };
            lock(&self.sessions).entry(id.to_owned()).or_insert(session);
        }
        if ends_session && response.status().is_success() {
            gone.cancel();
        }
        let keep_place = move |frame| {
            let _ = &place;
            frame
        };
        Ok(response.map(|body| body.map_frame(keep_place).boxed()))
    }

    /// The store is read for every request, so making or revoking a token needs no restart.
    async fn authenticate(&self, headers: &HeaderMap) -> Result<Token, Refusal> {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, secret) =
            credentials.filter(|(kind, _)| kind.eq_ignore_ascii_case("bearer")).ok_or(Refusal::NoToken)?;
        let (tokens, secret) = (self.tokens.clone(), secret.trim().to_owned());
        let found = blocking(move || tokens.find(&secret)).await.inspect_err(|error| tracing::warn!(%error));
        found.map_err(|_| Refusal::TokensUnreadable)?.ok_or(Refusal::WrongToken)
    }

    /// Gives what is cancelled when the request's sender has left.
    fn session_of(&self, headers: &HeaderMap, token: &Token) -> Result<CancellationToken, Refusal> {
        let Some(id) = session_id(headers) else { return Ok(self.stopping.child_token()) };
        let sessions = lock(&self.sessions);
        let session = sessions.get(id).filter(|session| session.token_digest == token.sha256);
        session.map(|session| session.gone.clone()).ok_or(Refusal::NoSession)
    }

    async fn make_room_for_session(&self) -> Result<(), Refusal> {
        let live = self.live_sessions.sessions.read().await;
        lock(&self.sessions).retain(|id, _| live.contains_key(id.as_str()));
        if live.len() < MAX_SESSIONS { Ok(()) } else { Err(Refusal::Busy) }
    }
}

fn revision(headers: &HeaderMap) -> Option<&str> {
    headers.get("mcp-protocol-version")?.to_str().ok()
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(SESSION_HEADER)?.to_str().ok()
}

async fn read_body(body: Incoming) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > MAX_MESSAGE_BYTES as u64 {
        return Err(Refusal::TooLarge);
    }
    match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, MAX_MESSAGE_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal::TooLarge),
        _ => Err(Refusal::BrokenBody),
    }
}

fn opens_session(message: &[u8]) -> Result<bool, Refusal> {
    let message = wire::parse(message).map_err(Refusal::Unreadable)?;
    Ok(matches!(message, JsonRpcMessage::Request(it) if matches!(it.request, ClientRequest::InitializeRequest(_))))
}

impl Refusal {
    fn into_response(self, revision: Option<&str>) -> Response {
        let header = match self {
            Self::NoToken => Some((WWW_AUTHENTICATE, r#"Bearer realm="cellgate""#)),
            Self::WrongToken => Some((WWW_AUTHENTICATE, r#"Bearer realm="cellgate", error="invalid_token""#)),
            Self::Busy => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        let (status, message) = match self {
            Self::NoRoute => (StatusCode::NOT_FOUND, "the routes are /mcp and /health"),
            Self::NoToken => (StatusCode::UNAUTHORIZED, "send a bearer token; `cellgate token create` makes one"),
            Self::WrongToken => (StatusCode::UNAUTHORIZED, "the token is wrong, revoked or of another workspace"),
            Self::TokensUnreadable => (StatusCode::INTERNAL_SERVER_ERROR, "the server cannot read its tokens"),
            Self::NoSession => (StatusCode::NOT_FOUND, "this token has no such session; initialize again"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "the server is full and nothing ran; try again later"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, &*wire::too_large()),
            Self::BrokenBody => (StatusCode::REQUEST_TIMEOUT, "the body did not arrive whole"),
            Self::Unreadable(Unreadable(None)) => (StatusCode::BAD_REQUEST, "the message cannot be read"),
            Self::Unreadable(Unreadable(Some(error))) => {
                return json_response(StatusCode::BAD_REQUEST, &wire::in_revision(error, revision));
            }
        };
        let error = wire::error_response(None, ErrorCode::INVALID_REQUEST, message);
        let mut response = json_response(status, &wire::in_revision(error, revision));
        response.headers_mut().extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

pub(super) fn json_response(status: StatusCode, body: &Value) -> Response {
    let mut response = Response::new(Full::from(body.to_string()).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
