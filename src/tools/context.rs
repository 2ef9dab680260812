//! What the host tells a tool about the call that it is serving.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

use crate::cell::{Approval, Ordinal};
use crate::project::Project;
use crate::workspace::Workspace;

/// Whether anyone is still waiting for the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    Open,
    /// The script threw or timed out. A validator hands off at once; a mutation finishes.
    Abandoned,
    /// The caller cancelled. A validator is stopped; a mutation finishes.
    Cancelled,
}

/// A validator's latest line.
#[derive(Clone, Debug)]
pub struct Progress {
    pub command_summary: String,
    pub line: String,
}

pub type ProgressSink = Arc<dyn Fn(Progress) + Send + Sync>;

/// The exact change that a mutation is about to make.
pub struct Proposal<'a> {
    pub tool: &'a str,
    /// Changes whenever any byte, mode or path of the change does, before or after.
    pub digest: String,
    /// Every workspace path that it touches, both as given and with links resolved.
    pub paths: Vec<String>,
    /// Rendered only if the change is held.
    pub diff: Option<&'a dyn Fn() -> String>,
    pub arguments: Option<&'a Value>,
}

/// The call that a [`Tool`](super::Tool) is serving.
#[derive(Clone)]
pub struct Call {
    pub(crate) project: Arc<Project>,
    /// Empty for a direct call that is no effect: those leave no record.
    pub(crate) cell_id: String,
    pub(crate) ordinal: Ordinal,
    /// `None` when a direct caller named no session.
    pub(crate) session: Option<String>,
    /// How long to wait for a validator before it becomes a job. `None` waits to the end.
    pub(crate) handoff_after: Option<Duration>,
    pub(crate) isolate: bool,
    /// A dry run's private copy. Writes go there, unjournalled, and leave the counter alone.
    pub(crate) scratch: Option<Arc<Workspace>>,
    pub(crate) closing: watch::Receiver<Closing>,
    pub(crate) progress: Option<ProgressSink>,
    /// In a cell that was approved: the digest of the one change that may pass.
    pub(crate) approved_digest: Option<Arc<str>>,
}

impl Call {
    /// The folder to work in: the workspace, or a dry run's private copy of it.
    pub fn root(&self) -> &Path {
        self.workspace().root()
    }

    /// The cell that made the call. With the ordinal it makes a key that is never used twice.
    pub fn cell_id(&self) -> &str {
        &self.cell_id
    }

    /// The call's number within its cell.
    pub fn ordinal(&self) -> Ordinal {
        self.ordinal
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        self.scratch.as_deref().unwrap_or(&self.project.workspace)
    }

    /// Resolves when the cell stops waiting for this call, and says why.
    pub(crate) async fn closed(&self) -> Closing {
        let mut closing = self.closing.clone();
        closing.wait_for(|it| *it != Closing::Open).await.map_or(Closing::Abandoned, |it| *it)
    }

    pub(crate) fn is_closed(&self) -> bool {
        *self.closing.borrow() != Closing::Open
    }

    /// The gate that every mutation passes just before its first write.
    /// On `Err`, write nothing and answer with `Answer::held`.
    pub(crate) fn clearance(&self, proposal: Proposal<'_>) -> Result<(), Box<Approval>> {
        crate::approval::clear(self, proposal)
    }

    /// A call outside any cell.
    pub(crate) fn direct(project: Arc<Project>, session: Option<String>, closing: watch::Receiver<Closing>) -> Self {
        Self {
            project,
            cell_id: String::new(),
            ordinal: 1,
            session,
            handoff_after: None,
            isolate: false,
            scratch: None,
            closing,
            progress: None,
            approved_digest: None,
        }
    }
}
