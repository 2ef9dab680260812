//! A workspace together with its configuration and its state, and what one call may do there.

mod authorship;
mod context;
mod dry_copy;
mod gate;
mod owner;
mod tree;

use std::path::PathBuf;
use std::sync::Arc;

pub use authorship::Authorship;
pub use context::{Closing, Context, Progress, ProgressSink};
pub use dry_copy::DryCopy;
pub use gate::{Proposal, stray_rule};
pub use owner::Owner;
pub use tree::{OpenDraft, Tree};

use crate::base::{Identity, StateFolder};
use crate::cell::Fence;
use crate::config::Config;
use crate::journal::Journal;
use crate::workspace::{Batch, Source, Workspace};

pub struct Project {
    pub workspace: Arc<Workspace>,
    pub identity: Identity,
    pub config: Config,
    /// The file that `config` came from, if any. No cell or validator may change it.
    pub config_path: Option<PathBuf>,
    /// An approval rule names no mutation, so every one is held.
    pub has_stray_rule: bool,
    pub state: StateFolder,
    pub journal: Journal,
    pub owner: Owner,
    /// The program that is started for workers, job supervisors and sandboxes.
    pub executable: PathBuf,
}

impl Project {
    /// `batch` as a patch whose paths start at the repository's root, as git wants them.
    pub fn patch_of(&self, batch: &Batch) -> String {
        let place = self.workspace.root().strip_prefix(&self.identity.repository_root);
        batch.patch(&place.map(|it| it.to_string_lossy()).unwrap_or_default())
    }

    /// The repository's fence now, unless the journal cannot be read.
    pub fn fence(&self) -> Option<Fence> {
        self.journal.fence(&self.identity.repository).ok()
    }

    /// The workspace's source, as validators and snapshots have it.
    pub fn source(&self) -> std::io::Result<Source> {
        self.workspace.expect_in_place()?;
        Ok(self.workspace.source(&self.authorship()?, None))
    }

    pub fn authorship(&self) -> std::io::Result<Authorship<'_>> {
        Authorship::of(&self.journal, &self.state, &self.identity.workspace, self.workspace.root())
    }

    /// `paths`, and the names by which the workspace's links lead to them.
    pub fn with_other_names(&self, paths: &[String]) -> std::io::Result<Vec<PathBuf>> {
        Ok(self.workspace.with_other_names(&self.source()?, paths))
    }

    /// A project in `root` with default settings, for unit tests.
    #[cfg(test)]
    pub fn for_test(root: &std::path::Path, state: &StateFolder) -> Self {
        let config = Config::default();
        let workspace = Workspace::open(root, &config, None).unwrap();
        Self {
            identity: Identity::of(workspace.root()).unwrap(),
            workspace: Arc::new(workspace),
            config,
            config_path: None,
            has_stray_rule: false,
            state: state.clone(),
            journal: Journal::new(state),
            owner: Owner::new(state),
            executable: std::env::current_exe().unwrap(),
        }
    }
}
