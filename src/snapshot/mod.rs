//! Content-addressed snapshots of a workspace, and copies made from them.
//!
//! A snapshot is a tree of blobs in the journal. Its id, the hash of the root folder's listing, is
//! the source digest.

mod amend;
mod build_cache;
mod checkout;
mod files;
mod freshness;
mod frozen;
mod leftovers;
mod scan;
mod scratch;
mod slot;
mod stat_cache;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod vendored;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use amend::amend;
pub use checkout::restore;
pub use files::Files;
pub use freshness::{fixtures_digest, has_changed_since, has_other_inputs, judge, rejudge};
pub use frozen::Frozen;
pub use leftovers::{FINGERPRINTS, repeat_scripts_since};
pub use scratch::Scratch;
pub use store::{BlobSet, adopt, missing_blobs};
pub use vendored::Vendored;

use crate::base::{Area, Claim, SnapshotId, StateFolder, remove};
use crate::journal::JournalError;
use crate::project::{DryCopy, Project};
use crate::workspace::Source;
use crate::writes::{GiveUp, WriteLock};
use scan::Scan;

/// How often to begin again when another program changes a file that is being stored.
const ATTEMPTS: usize = 4;

type Result<T> = std::result::Result<T, SnapshotError>;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error(
        "no snapshot has an id that begins with {0:?}; `cellgate show CELL` gives a cell's, \
         and `cellgate pull` brings one from a shared store"
    )]
    Unknown(String),
    #[error("more than one snapshot has an id that begins with {0:?}; give more of it")]
    Ambiguous(String),
    #[error("{0} is not empty; name an empty or new folder")]
    NotEmpty(PathBuf),
    #[error("{0} kept changing while the snapshot was taken; stop what writes to it, or ignore it in .gitignore")]
    Unsettled(PathBuf),
    #[error(
        "a snapshot must hold every file, but some cannot be listed: {0}; \
         make them readable, or ignore them in .gitignore"
    )]
    Incomplete(String),
    #[error("another process held the write lock until the cell had ended; let it finish, or end it")]
    Busy,
    #[error("the snapshot failed at {path}: {cause}")]
    File { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Journal(#[from] JournalError),
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> SnapshotError {
    move |cause| SnapshotError::File { path: path.to_owned(), cause }
}

/// Stores the workspace as it is now, and gives the snapshot's id. It waits for the write lock.
pub fn take(project: &Project, give_up: GiveUp) -> Result<SnapshotId> {
    take_listed(project, give_up).map(|(id, _)| id)
}

/// [`take`], with the listing that it went by.
pub fn take_listed(project: &Project, give_up: GiveUp) -> Result<(SnapshotId, Source)> {
    let lock = WriteLock::wait(project, give_up).map_err(at(project.state.path()))?.ok_or(SnapshotError::Busy)?;
    take_holding(project, &lock)
}

/// [`take_listed`], for whoever has the write lock already.
pub fn take_holding(project: &Project, _: &WriteLock) -> Result<(SnapshotId, Source)> {
    let attempt = || {
        let (scan, source) = Scan::of_source(project)?;
        Ok((store::store(project, &project.workspace, &scan)?, source))
    };
    for _ in 1..ATTEMPTS {
        match attempt() {
            // The cache may be what is wrong.
            Err(SnapshotError::Unsettled(_)) => drop(std::fs::remove_file(stat_cache::path(project))),
            settled => return settled,
        }
    }
    attempt()
}

/// Stores a dry run's private copy.
pub fn take_scratch(project: &Project, copy: &DryCopy) -> Result<SnapshotId> {
    // A collection may have taken the base meanwhile.
    copy.known_edit().and_then(|edit| amend(project, &copy.base, &edit).ok()).map_or_else(
        || store::store(project, &copy.files, &Scan::of_copy(&copy.files, &stat_cache::path_for_copies(project))?),
        Ok,
    )
}

/// Removes the copies of processes that died, and the copies and caches that have gone `unused_for` that long.
pub fn sweep(state: &StateFolder, unused_for: Duration) {
    // Version 0.1 made a new copy for each dry run.
    Claim::abandoned(&state.area(Area::Scratch)).for_each(|claim| drop(claim.remove()));
    slot::sweep(state, unused_for);
    stat_cache::sweep(state, unused_for);
}
