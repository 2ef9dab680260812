//! Other MCP servers, as tools under the policy. Nothing here ever sends a call a second time.

mod connection;
mod http;
mod mending;
mod process;
mod secrets;
mod server;
mod tool;

use std::path::Path;
use std::sync::Arc;

use self::server::Server;
use crate::config::Config;
use crate::tools::Catalogue;

#[derive(Debug, thiserror::Error)]
#[error("bad configuration: mcp_servers.{server}: {problem}")]
pub struct SetupError {
    server: String,
    problem: &'static str,
}

/// Adds each configured server as `tools.NAME`. None is started before it is used.
pub fn register(catalogue: &mut Catalogue, config: &Config, root: &Path) -> Result<(), SetupError> {
    for (name, server) in &config.mcp_servers {
        let fault = |problem| SetupError { server: name.clone(), problem };
        if catalogue.find(name).is_some() {
            return Err(fault("a tool has that name; choose another"));
        }
        let url = server.url.as_deref().map(http::parse_url).transpose().map_err(fault)?;
        let mut variables = server.env.iter().chain(&server.bearer_token_env);
        if !variables.all(|it| !it.is_empty() && it.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')) {
            return Err(fault("`env` and `bearer_token_env` take the names of variables, never their values"));
        }
        if server
            .plain_env
            .iter()
            .any(|(name, value)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0'))
        {
            return Err(fault("`plain_env` takes a table of variables, such as { REGION = \"north\" }"));
        }
        catalogue.add_namespace(Arc::new(Server::new(name, server, url, root)));
    }
    Ok(())
}
