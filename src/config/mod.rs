//! `cellgate.toml`: its keys, their defaults and their bounds.

mod digest;
mod load;
mod watch;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cell::Limits;

pub use load::{ConfigError, ConfigFile};
pub use watch::Watch;

/// The configuration's name in the workspace's root.
pub const FILE_NAME: &str = "cellgate.toml";

/// The settings in force. Keys that widen authority are present only if they were trusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Globs added to the paths that no cell may change.
    pub protect: Vec<String>,
    /// Ignored files and folders that are not built from the source, and so are never out of date.
    pub prebuilt: Vec<PathBuf>,
    pub validators: BTreeMap<String, ValidatorConfig>,
    pub sandbox: SandboxConfig,
    pub mcp_servers: BTreeMap<String, McpServerConfig>,
    pub approval: ApprovalConfig,
    pub limits: Limits,
    pub retention: Retention,
}

/// A `project_validate` action. The command is never empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValidatorConfig {
    pub command: Vec<String>,
    pub timeout_secs: Option<u64>,
    /// The JUnit report that the command writes, or a folder of them.
    pub junit: Option<String>,
}

/// How tightly a validator is confined, weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxLevel {
    #[default]
    None,
    Landlock,
    Full,
}

crate::base::display_as_wire_name!(SandboxLevel);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    pub network: bool,
    pub fetch: bool,
    pub require: SandboxLevel,
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub env: Vec<String>,
    /// For all of a validator's processes together. By default, three quarters of the machine's.
    pub memory_mib: Option<u64>,
    /// For each process.
    pub cpu_secs: u64,
    /// Threads count too.
    pub processes: u64,
    pub commands: Commands,
}

/// Whether `run_command` works: `true`, `false` or `"unconfined"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = r#"expected true, false or "unconfined""#)]
pub enum Commands {
    IfConfined(bool),
    Always(Unconfined),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unconfined {
    Unconfined,
}

impl Commands {
    pub fn are_on(self) -> bool {
        self != Self::IfConfined(false)
    }
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            network: false,
            fetch: true,
            require: SandboxLevel::None,
            writable: Vec::new(),
            readable: Vec::new(),
            env: Vec::new(),
            memory_mib: None,
            cpu_secs: 4 * 60 * 60,
            processes: 8192,
            commands: Commands::IfConfined(true),
        }
    }
}

/// Another MCP server. Exactly one of `command` and `url` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpServerConfig {
    pub command: Vec<String>,
    pub url: Option<String>,
    /// Names of variables to hand to `command`. Their values count as credentials.
    pub env: Vec<String>,
    /// Further variables for `command`, with their values, which are not redacted.
    pub plain_env: BTreeMap<String, String>,
    /// The name of the variable that holds the bearer token for `url`.
    pub bearer_token_env: Option<String>,
    /// Every other tool of the server is a mutation.
    pub read_only: Vec<String>,
    pub timeout_secs: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalConfig {
    pub paths: Vec<String>,
    pub tools: Vec<String>,
    pub expires_secs: u64,
}

impl Default for ApprovalConfig {
    fn default() -> Self {
        Self { paths: Vec::new(), tools: Vec::new(), expires_secs: 24 * 60 * 60 }
    }
}

/// How much of a workspace's history the journal keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub max_age_days: u64,
    pub max_size_mib: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { max_age_days: 30, max_size_mib: 1024 }
    }
}
