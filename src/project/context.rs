//! What the host has decided about one call, for whatever serves it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::watch;

use super::{Project, Tree};
use crate::base::{CellId, JobId, SnapshotId};
use crate::cell::Ordinal;
use crate::toolchains::Plan;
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

#[derive(Clone)]
pub struct Context {
    pub project: Arc<Project>,
    /// Empty for a direct call that is no effect: those leave no record.
    pub cell_id: CellId,
    pub ordinal: Ordinal,
    /// `None` when a direct caller named no session.
    pub session: Option<String>,
    /// How long to wait for a validator before it becomes a job. `None` waits to the end.
    pub handoff_after: Option<Duration>,
    /// The arguments come from a script, and not straight from a caller.
    pub is_scripted: bool,
    pub isolate: bool,
    /// Nothing of the cell may last, so a draft in it is not stored and lands nowhere.
    pub is_dry_run: bool,
    pub tree: Tree,
    /// In a cell that asked for a baseline: the tree from before its edit, or why that could not be stored.
    pub old_tree: Option<Result<SnapshotId, String>>,
    /// In such a cell: the validators that it has started.
    pub started_jobs: Arc<Mutex<Vec<(JobId, Plan)>>>,
    /// The paths that the cell's edit changed, once it has, or those that its draft changes.
    pub changed_paths: Arc<OnceLock<Vec<String>>>,
    pub closing: watch::Receiver<Closing>,
    pub progress: Option<ProgressSink>,
    /// In a cell that was approved: the digest of the one change that may pass.
    pub approved_digest: Option<Arc<str>>,
}

impl Context {
    pub fn workspace(&self) -> &Workspace {
        self.tree.files()
    }

    /// Resolves when the cell stops waiting for this call, and says why.
    pub async fn closed(&self) -> Closing {
        let mut closing = self.closing.clone();
        closing.wait_for(|it| *it != Closing::Open).await.map_or(Closing::Abandoned, |it| *it)
    }

    pub fn is_closed(&self) -> bool {
        *self.closing.borrow() != Closing::Open
    }

    /// A call outside any cell.
    pub fn direct(project: Arc<Project>, session: Option<String>, closing: watch::Receiver<Closing>) -> Self {
        Self {
            tree: Tree::live(&project.workspace),
            project,
            cell_id: CellId::default(),
            ordinal: 1,
            session,
            handoff_after: None,
            is_scripted: false,
            isolate: false,
            is_dry_run: false,
            old_tree: None,
            started_jobs: Arc::default(),
            changed_paths: Arc::default(),
            closing,
            progress: None,
            approved_digest: None,
        }
    }
}
