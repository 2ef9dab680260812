//! A configured server: started on first use, and again if it has died.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::timeout;
use url::Url;

use super::connection::Connection;
use super::secrets::Secrets;
use super::tool::RemoteTool;
use crate::base::shorten;
use crate::config::McpServerConfig;
use crate::tools::{Callable, Listed, Namespace};

const DEFAULT_TIMEOUT_SECS: u64 = 60;
/// A short timeout is meant for calls, and must not keep the server from starting.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(10);
const TIME_TO_SHOW_LIFE: Duration = Duration::from_secs(5);

pub struct Server {
    pub name: String,
    pub config: McpServerConfig,
    pub url: Option<Url>,
    pub root: PathBuf,
    pub secrets: Secrets,
    connection: Mutex<Option<Arc<Connection>>>,
}

impl Server {
    pub fn new(name: &str, config: &McpServerConfig, url: Option<Url>, root: &Path) -> Self {
        let secrets = Secrets::in_variables(config.env.iter().chain(&config.bearer_token_env));
        Self {
            name: name.into(),
            config: config.clone(),
            url,
            root: root.into(),
            secrets,
            connection: Mutex::default(),
        }
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.config.timeout_secs.unwrap_or(DEFAULT_TIMEOUT_SECS))
    }

    /// A connection that is fit for a call. No call is sent here, so all of this is safe to repeat.
    /// One that `needs_check` lists its tools again first, and is replaced if it cannot.
    pub async fn connect(&self, needs_check: impl FnOnce(&Connection) -> bool) -> Result<Arc<Connection>, String> {
        let mut current = self.connection.lock().await;
        if let Some(connection) = current.as_ref() {
            let is_trusted = !connection.is_in_doubt() && !needs_check(connection);
            if is_trusted || matches!(timeout(TIME_TO_SHOW_LIFE, connection.list()).await, Ok(Ok(()))) {
                return Ok(connection.clone());
            }
        }
        *current = None;
        let patience = self.timeout().max(LEAST_TIME_TO_START);
        let opened = timeout(patience, Box::pin(Connection::open(self))).await;
        match opened.unwrap_or_else(|_| Err(format!("it was not ready after {} s", patience.as_secs()))) {
            Ok(connection) => Ok(current.insert(Arc::new(connection)).clone()),
            Err(reason) => Err(format!("the server `{}` is not available: {}", self.name, self.quote(&reason))),
        }
    }

    /// The server's own words, fit for an error. Secrets go first, since a cut could split one.
    pub fn quote(&self, text: &str) -> String {
        shorten(&self.secrets.redact(text), 2000)
    }
}

impl Namespace for Server {
    fn name(&self) -> &str {
        &self.name
    }

    fn tool(self: Arc<Self>, name: &str) -> Arc<dyn Callable> {
        Arc::new(RemoteTool::named(self, name))
    }

    fn list(self: Arc<Self>) -> Listed {
        Box::pin(async move {
            let listed = self.connect(|_| true).await?.tools();
            Ok(listed.iter().map(|tool| Arc::new(RemoteTool::listed(self.clone(), tool)) as _).collect())
        })
    }
}
