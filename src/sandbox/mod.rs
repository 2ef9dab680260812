//! Confinement of validators and formatters.
//!
//! The host makes a [`Policy`]. Whoever runs the command opens a [`Sandbox`] on it, which works out
//! what the command may reach (`layout`) and hands that to a fresh process (`keeper`), which
//! enforces it and outlives everything that the command starts.

mod environment;
mod fetch;
mod hint;
mod keeper;
mod layout;
mod placeholders;
mod policy;
mod process;
mod protocol;
mod reach;
mod report;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use keeper::main;
pub use policy::Policy;
pub use process::{Confined, Ended};
pub use report::{Report, report};

use crate::config::SandboxLevel;
use crate::snapshot::SnapshotError;
use layout::{Layout, Purpose};
use process::Keeper;

/// Why a command never started.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error(
        "the program `{0}` was not found; install it, and if it lies outside the workspace and the PATH, \
         add its folder to `readable` under [sandbox]"
    )]
    ProgramNotFound(String),
    #[error("the sandbox could not be set up: {0}")]
    Setup(String),
    #[error(
        "sandbox.require is \"{required}\", but only the level \"{}\" is available here. {}",
        report.level, report.raise.as_deref().unwrap_or_default()
    )]
    BelowRequired { required: SandboxLevel, report: Report },
    #[error("{0}")]
    DependenciesMissing(String),
    #[error("it was stopped while its dependencies were being fetched")]
    Interrupted,
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
}

impl SandboxError {
    pub fn failure_kind(&self) -> &'static str {
        match self {
            Self::ProgramNotFound(_) => "program_not_found",
            Self::Setup(_) | Self::BelowRequired { .. } => "sandbox_unavailable",
            Self::DependenciesMissing(_) => "dependencies_missing",
            Self::Interrupted => "cancelled",
            Self::Snapshot(_) => "snapshot_failed",
        }
    }
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Setup(error.to_string())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub command: Vec<String>,
    /// Relative to the workspace.
    pub cwd: PathBuf,
    /// Set on top of the variables that are let through.
    pub env: Vec<(String, String)>,
}

impl Launch {
    fn program_name(&self) -> &str {
        self.command.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default()
    }
}

pub struct Streams {
    pub stdin: Stdio,
    pub stdout: Stdio,
    pub stderr: Stdio,
}

/// Where the commands of one job run. Keep it until the last of them has ended.
pub struct Sandbox {
    layout: Layout,
}

impl Sandbox {
    pub fn open(policy: &Policy) -> Result<Self, SandboxError> {
        Ok(Self { layout: Layout::new(policy)? })
    }

    /// The workspace's path as the command sees it.
    pub fn root(&self) -> &Path {
        self.layout.seen_root()
    }

    /// Returns once the program is running.
    pub fn spawn(&self, launch: &Launch, streams: Streams) -> Result<Confined, SandboxError> {
        self.spawn_for(Purpose::Command, launch, streams)
    }

    fn spawn_for(&self, purpose: Purpose, launch: &Launch, streams: Streams) -> Result<Confined, SandboxError> {
        let policy = &self.layout.policy;
        let keeper = Keeper::start(&policy.executable, Some(&policy.folder()), streams)?;
        // The keeper enters its namespaces meanwhile.
        let survey = self.layout.survey()?;
        let offer = keeper.offer()?;
        let report = Report::of(&offer);
        let required = if policy.mounts_snapshot() { SandboxLevel::Full } else { policy.config.require };
        if report.level < required {
            return Err(SandboxError::BelowRequired { required, report });
        }
        let plan = self.layout.plan(survey, purpose, launch, offer.level)?;
        keeper.run(&plan, report)
    }
}

/// Removes the caches of workspaces whose validators have not run for `unused_for`.
pub fn sweep(state: &Path, unused_for: Duration) {
    for folder in state.join(policy::FOLDER).read_dir().into_iter().flatten().flatten() {
        let _ = placeholders::sweep(&folder.path(), unused_for);
    }
}

/// Says which path an error is about.
fn at<E: Into<io::Error>>(path: &Path) -> impl FnOnce(E) -> io::Error {
    move |error| {
        let error = error.into();
        io::Error::new(error.kind(), format!("{}: {error}", path.display()))
    }
}
