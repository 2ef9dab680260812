//! One live connection to a server, and the tools that it has listed.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, PaginatedRequestParams, ProtocolVersion, Tool};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::{Peer, RoleClient, ServiceError};

use super::http;
use super::process::Process;
use super::server::Server;
use crate::base::lock;

const MAX_PAGES: usize = 1000;

pub struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    tools: Mutex<Arc<[Tool]>>,
    /// A call got no answer, so the server must show that it is alive before it gets another.
    in_doubt: AtomicBool,
    _process: Option<Process>,
}

struct NoHandshake {
    reason: String,
    /// It is there, and may speak only the revision that has no `initialize`.
    may_be_newer: bool,
}

impl Connection {
    /// Every server but the newest kind knows `initialize`, and some old ones hang on anything else.
    pub async fn open(server: &Server) -> Result<Self, String> {
        let mut variables = server.config.env.iter().chain(&server.config.bearer_token_env);
        if let Some(name) = variables.find(|name| std::env::var_os(name).is_none()) {
            return Err(format!("the variable {name} is not set"));
        }
        let connection = match Self::greet(server, ClientLifecycleMode::Initialize).await {
            Err(first) if first.may_be_newer => {
                let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                Self::greet(server, ClientLifecycleMode::Discover { preferred_versions }).await.map_err(|_| first)
            }
            greeted => greeted,
        };
        let connection = connection.map_err(|failure| failure.reason)?;
        connection.list().await.map_err(|error| format!("it did not list its tools: {}", explain(&error)))?;
        Ok(connection)
    }

    async fn greet(server: &Server, lifecycle: ClientLifecycleMode) -> Result<Self, NoHandshake> {
        let implementation = Implementation::new("cellgate", env!("CARGO_PKG_VERSION"));
        let mut client = ClientConfig::new(ClientCapabilities::default(), implementation);
        client.protocol_version = ProtocolVersion::V_2025_11_25;
        let hopeless = |reason| NoHandshake { reason, may_be_newer: false };
        let (greeted, process) = if let Some(url) = &server.url {
            let token = server.config.bearer_token_env.as_ref().and_then(|name| std::env::var(name).ok());
            let transport = http::transport(url, token.map(|token| token.trim().to_owned()));
            let transport = transport.map_err(|error| hopeless(error.to_string()))?;
            (client.serve_with_lifecycle(transport, lifecycle).await, None)
        } else {
            let (process, pipes) = Process::start(&server.config, &server.root, &server.secrets)
                .map_err(|error| hopeless(format!("cannot run {:?}: {error}", server.config.command[0])))?;
            (client.serve_with_lifecycle(pipes, lifecycle).await, Some(process))
        };
        let error = match greeted {
            Ok(service) => {
                return Ok(Self { service, tools: Mutex::default(), in_doubt: false.into(), _process: process });
            }
            Err(error) => error,
        };
        let may_be_newer = process.is_none() || matches!(error, ClientInitializeError::JsonRpcError(_));
        let mut reason = match &error {
            ClientInitializeError::TransportError { error, .. } => http::explain(&*error.error),
            ClientInitializeError::ConnectionClosed(_) => "it closed the connection".into(),
            ClientInitializeError::JsonRpcError(error) => error.message.to_string(),
            _ => "its answer to the handshake is not MCP".into(),
        };
        if let Some(process) = process {
            let said = process.last_words().await;
            reason.extend([if said.is_empty() { "" } else { "; it said: " }, &said]);
        }
        Err(NoHandshake { reason, may_be_newer })
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        self.service.peer()
    }

    pub fn tools(&self) -> Arc<[Tool]> {
        lock(&self.tools).clone()
    }

    /// Asks for the tools again, through all of their pages. An answer also ends any doubt.
    pub async fn list(&self) -> Result<(), ServiceError> {
        let mut page = self.peer().list_tools(None).await?;
        let (mut tools, mut cursors) = (std::mem::take(&mut page.tools), HashSet::new());
        // A cursor that is empty, comes again or is not understood ends the list, and spoils no page before it.
        while let Some(cursor) = page.next_cursor.filter(|it| !it.is_empty() && cursors.insert(it.clone())) {
            page = match self.peer().list_tools(Some(PaginatedRequestParams::default().with_cursor(Some(cursor)))).await
            {
                Err(ServiceError::McpError(_) | ServiceError::UnexpectedResponse) => break,
                _ if cursors.len() >= MAX_PAGES => break,
                page => page?,
            };
            tools.append(&mut page.tools);
        }
        let mut names = HashSet::new();
        tools.retain(|it| names.insert(it.name.clone()));
        *lock(&self.tools) = tools.into();
        self.in_doubt.store(false, Ordering::Relaxed);
        Ok(())
    }

    pub fn doubt(&self) {
        self.in_doubt.store(true, Ordering::Relaxed);
    }

    pub fn is_in_doubt(&self) -> bool {
        self.in_doubt.load(Ordering::Relaxed) || self.peer().is_transport_closed()
    }
}

pub fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("{} (error {})", error.message, error.code.0),
        ServiceError::TransportSend(error) => http::explain(&*error.error),
        ServiceError::TransportClosed => "the connection was lost".into(),
        ServiceError::UnexpectedResponse => "its reply was garbled".into(),
        ServiceError::ResponseTooLarge { max_line_length } => format!("its reply was over {max_line_length} bytes"),
        other => other.to_string(),
    }
}
