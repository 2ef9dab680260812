//! Which files a call works on.

use std::sync::Arc;

use crate::workspace::Workspace;
use crate::workspace::git::{Git, GitError};

/// The workspace itself, or a private tree that stands in for it. What happens in a private tree takes no write
/// lock, moves no fence, needs no approval and is no evidence.
#[derive(Clone)]
pub struct Tree {
    live: Arc<Workspace>,
    private: Option<Arc<Workspace>>,
}

impl Tree {
    pub fn live(workspace: &Arc<Workspace>) -> Self {
        Self { live: workspace.clone(), private: None }
    }

    pub fn private(workspace: &Arc<Workspace>, files: Arc<Workspace>) -> Self {
        Self { live: workspace.clone(), private: Some(files) }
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
