//! A workspace together with its configuration and its state: what every tool works with.

use std::cell::LazyCell;
use std::path::PathBuf;

use crate::cell::{Fence, SourceState};
use crate::config::Config;
use crate::journal::Journal;
use crate::owner::Owner;
use crate::state::Identity;
use crate::workspace::Workspace;

pub struct Project {
    pub workspace: Workspace,
    pub identity: Identity,
    pub config: Config,
    /// The file that `config` came from, if any. No cell or validator may change it.
    pub config_path: Option<PathBuf>,
    /// The state folder, outside the workspace. It may be missing or unwritable.
    pub state: PathBuf,
    pub journal: Journal,
    pub owner: Owner,
    /// The program that is started for workers, job supervisors and sandboxes.
    pub executable: PathBuf,
}

impl Project {
    /// The repository's write counter now, unless the journal cannot be read.
    pub fn fence(&self) -> Option<Fence> {
        self.journal.fence(&self.identity.repository).ok()
    }

    /// `state` as it stands now. Call this wherever a source state is shown.
    pub fn rejudge(&self, state: &SourceState) -> SourceState {
        self.judge()(state)
    }

    /// [`Self::rejudge`] for many states, with one look at the workspace at most.
    pub fn judge(&self) -> impl Fn(&SourceState) -> SourceState {
        let (fence, digest) = (LazyCell::new(|| self.fence()), LazyCell::new(|| crate::snapshot::digest(self).ok()));
        move |state| state.judged(fence.as_ref(), state.source_digest.as_ref().and_then(|_| digest.as_deref()))
    }

    /// A project in `root` with default settings, for unit tests.
    #[cfg(test)]
    pub fn for_test(root: &std::path::Path, state: &std::path::Path) -> Self {
        let config = Config::default();
        let workspace = Workspace::open(root, &config, None).unwrap();
        Self {
            identity: Identity::of(workspace.root()).unwrap(),
            workspace,
            config,
            config_path: None,
            state: state.to_owned(),
            journal: Journal::new(state),
            owner: Owner::new(state),
            executable: std::env::current_exe().unwrap(),
        }
    }
}
