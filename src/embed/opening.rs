//! The first message, which describes the runtime.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::link::{Incoming, Kind};
use super::program_tools::{Declaration, ProgramTools};
use crate::cell::Scope;
use crate::runtime::Runtime;

const PROTOCOL: u32 = 1;

/// All that every version's first message has in common.
#[derive(Deserialize)]
struct Versioned {
    protocol: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    #[serde(rename = "protocol")]
    _protocol: u32,
    project: Option<PathBuf>,
    config: Option<PathBuf>,
    state: Option<PathBuf>,
    scopes: Option<Vec<Scope>>,
    #[serde(default)]
    pub tools: Vec<Declaration>,
}

pub fn read(message: &Incoming) -> Result<Opening, String> {
    if message.kind != Kind::Open {
        return Err("the first message must be `open`".into());
    }
    let Versioned { protocol } = message.body()?;
    if protocol != PROTOCOL {
        return Err(format!("this cellgate speaks protocol {PROTOCOL}, not {protocol}; use the client's own binary"));
    }
    message.body()
}

pub fn open(message: &Incoming, program: &Arc<ProgramTools>) -> Result<Runtime, String> {
    let Opening { project, config, state, scopes, tools, .. } = read(message)?;
    let mut builder = project.map_or_else(Runtime::builder_without_project, Runtime::builder);
    builder = config.into_iter().fold(builder, |it, path| it.config_file(path));
    builder = state.into_iter().fold(builder, |it, path| it.state_folder(path));
    builder = tools.into_iter().fold(builder, |it, tool| it.dynamic_tool(program.tool(tool)));
    builder.scopes(scopes.as_deref().unwrap_or(Scope::ALL)).build().map_err(|error| error.to_string())
}

pub fn greeting(runtime: &Runtime) -> Value {
    let root = runtime.project().workspace.root().to_string_lossy();
    json!({"protocol": PROTOCOL, "version": env!("CARGO_PKG_VERSION"), "root": root})
}
