//! The state folder, and the name of everything in it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The folders in the state folder. Released versions use these names, so none of them can change.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Area {
    /// A lock for each process that hosts cells.
    Owners,
    /// A write lock for each repository.
    #[strum(serialize = "turns")]
    WriteLocks,
    /// For each workspace, an empty file for each idempotency key that has been used.
    Keys,
    /// For each workspace, a lock for each draft that is in use.
    Drafts,
    /// For each job, its lock, its stop line and its logs.
    Jobs,
    /// For each workspace, the digest of the configuration that a person trusts.
    Trusted,
    /// For each workspace, the digests of its bearer tokens.
    Tokens,
    /// When history was last collected, and each workspace's limits.
    Retention,
    /// For each workspace, the notes and caches of its confined commands.
    Sandbox,
    /// For each workspace, what the commands of its running jobs have written.
    Views,
    /// For each view, the originals that could not go back into the workspace. Nothing removes them.
    Rescued,
    /// For each workspace, the copies on which dry runs and isolated validators work.
    Frozen,
    /// Where version 0.1 kept the private trees of dry runs.
    Scratch,
    /// For each workspace, the hashes of its files as they were last seen.
    StatCache,
    /// An empty folder, which is the workspace of every runtime that has no project.
    NoProject,
}

/// It lies outside every workspace, and may be missing or unwritable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StateFolder(#[serde(with = "super::wire_path")] PathBuf);

impl StateFolder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// `CELLGATE_STATE_DIR`, or else `cellgate` in the user's state folder.
    pub fn default_path() -> Option<PathBuf> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(chosen) = variable("CELLGATE_STATE_DIR") {
            return Some(chosen);
        }
        let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
        let base = variable("XDG_STATE_HOME").filter(|path| path.is_absolute());
        Some(base.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("cellgate"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal.db")
    }

    pub fn area(&self, area: Area) -> PathBuf {
        self.0.join(<&str>::from(area))
    }

    /// The file or folder of one owner, repository, job or workspace.
    pub fn entry(&self, area: Area, id: &str) -> PathBuf {
        self.area(area).join(id)
    }
}
