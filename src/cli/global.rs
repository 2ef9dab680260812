//! The options of every command, and the runtime that they describe.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use super::files;
use crate::cell::Scope;
use crate::history::Recording;
use crate::runtime::{Builder, Runtime};

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The workspace. Other paths stay relative to the current folder
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".")]
    pub workspace: PathBuf,
    /// Use this configuration, which is trusted, in place of the workspace's cellgate.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print one JSON document and nothing else
    #[arg(long, global = true)]
    pub json: bool,
    /// Trace cells and calls on stderr (RUST_LOG does this too)
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

impl Global {
    pub fn builder(&self) -> Builder {
        let builder = Runtime::builder(&self.workspace);
        match &self.config {
            Some(path) => builder.config_file(path),
            None => builder,
        }
    }

    /// A runtime for one command, which keeps no workers ready.
    pub fn runtime(&self) -> Result<Runtime> {
        Ok(self.builder().ready_workers(0).build()?)
    }

    /// A recording file needs no workspace and no state.
    pub fn recording(&self, target: &Path) -> Result<Recording> {
        match target.to_str().filter(|name| !target.is_file() && name.chars().all(|it| it.is_ascii_alphanumeric())) {
            Some(name) => Ok(Recording::of_cell(self.runtime()?.project(), name)?),
            None => files::read_recording(target),
        }
    }
}

pub fn scope(text: &str) -> Result<Scope, &'static str> {
    let found = Scope::ALL.iter().find(|scope| scope.to_string() == text.trim());
    found.copied().ok_or("the scopes are project:read, project:write, job:run and command:run")
}
