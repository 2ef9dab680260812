//! Which files a call works on.

use std::sync::Arc;

use super::{Context, DryCopy};
use crate::base::SnapshotId;
use crate::workspace::git::{Git, GitError};
use crate::workspace::{Batch, Workspace, WriteRefusal};

/// A draft that one cell has to itself. All calls block.
pub trait OpenDraft: Send + Sync {
    fn name(&self) -> &str;
    /// The workspace with the draft's changes, and the digest of the fixtures beside it.
    fn snapshot(&self) -> (SnapshotId, Option<String>);
    fn changes(&self) -> Arc<Batch>;
    /// Stores all of `batch`, which starts from the draft's files, or none of it.
    fn write(&self, batch: &Batch, call: &Context) -> Result<(), WriteRefusal>;
    /// As `write`, for a batch that only takes changes out of the draft.
    fn take_back(&self, batch: &Batch, call: &Context) -> Result<(), WriteRefusal>;
    fn note_landing(&self);
    /// It lies over a recorded tree, so what the workspace holds now is no matter.
    fn is_replayed(&self) -> bool;
}

/// The workspace itself, or a private tree that stands in for it. What happens in a private tree takes no write
/// lock, moves no fence, needs no approval and is no evidence.
#[derive(Clone)]
pub struct Tree {
    live: Arc<Workspace>,
    private: Option<Arc<Workspace>>,
    dry_copy: Option<Arc<DryCopy>>,
    draft: Option<Arc<dyn OpenDraft>>,
}

impl Tree {
    pub fn live(workspace: &Arc<Workspace>) -> Self {
        Self { live: workspace.clone(), private: None, dry_copy: None, draft: None }
    }

    pub fn of_dry_run(workspace: &Arc<Workspace>, copy: Arc<DryCopy>) -> Self {
        Self { private: Some(copy.files.clone()), dry_copy: Some(copy), ..Self::live(workspace) }
    }

    pub fn of_draft(workspace: &Arc<Workspace>, files: Arc<Workspace>, draft: Arc<dyn OpenDraft>) -> Self {
        Self { private: Some(files), draft: Some(draft), ..Self::live(workspace) }
    }

    pub fn dry_copy(&self) -> Option<&DryCopy> {
        self.dry_copy.as_deref()
    }

    pub fn draft(&self) -> Option<&dyn OpenDraft> {
        self.draft.as_deref()
    }

    pub fn is_private(&self) -> bool {
        self.private.is_some()
    }

    /// What reads see and writes change.
    pub fn files(&self) -> &Workspace {
        self.private.as_ref().unwrap_or(&self.live)
    }

    /// Git, comparing this tree's files with the real repository.
    pub fn git(&self) -> Result<Git, GitError> {
        let git = self.live.git()?.without_filters()?;
        Ok(if self.is_private() { git.with_files_of(self.files()) } else { git })
    }
}
