//! Drafts: named, private sets of changes that are laid over the workspace, and that land as one write. All calls block.
//!
//! The journal holds each draft's changes, and nothing else of it lasts. A cell that works in one gets a copy of the
//! workspace as it is then with those changes in it, and its validators get the snapshot of that copy.

mod checks;
mod landing;
mod lock;
mod notices;
mod open;
mod revealed;

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

pub use checks::Check;
pub use landing::{Landed, land};
pub use open::{Draft, Opening, reset};

use crate::base::{CellId, SnapshotId, nearest, shorten};
use crate::journal::JournalError;
use crate::journal::drafts::{self as rows, DraftKey};
use crate::project::Project;
use crate::snapshot::{self, SnapshotError};
use crate::workspace::{Batch, Pivots, Stamp};
use crate::writes::GiveUp;
use lock::DraftLock;

#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    #[error("there is no draft {name:?}{}; one that has landed is gone, and list_drafts shows the rest", suggest(.meant))]
    NotFound { name: String, meant: Option<String> },
    #[error("another cell was still working in the draft {0:?}")]
    Busy(String),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Journal(#[from] JournalError),
}

impl From<io::Error> for DraftError {
    fn from(error: io::Error) -> Self {
        Self::Journal(error.into())
    }
}

impl DraftError {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NotFound { .. } => "not_found",
            Self::Busy(_) => "frontend_closed",
            Self::Snapshot(_) => "snapshot_failed",
            Self::Journal(_) => "journal_unavailable",
        }
    }

    fn not_found(project: &Project, name: &str) -> Self {
        let names = project.journal.read(|view| rows::names(view, &project.identity.workspace)).unwrap_or_default();
        Self::NotFound {
            name: shorten(name, 80),
            meant: nearest(name, names.iter().map(String::as_str)).map(Into::into),
        }
    }
}

fn suggest(meant: &Option<String>) -> String {
    meant.as_ref().map(|it| format!(" (the nearest is {it:?})")).unwrap_or_default()
}

fn key<'a>(project: &'a Project, name: &'a str) -> DraftKey<'a> {
    DraftKey { workspace: &project.identity.workspace, name }
}

/// Each draft's name and paths. The one that was used last comes first.
pub fn list(project: &Project) -> Result<Vec<(String, Vec<String>)>, DraftError> {
    Ok(project.journal.read(|view| {
        let with_paths = |name: String| {
            let paths = rows::outline(view, key(project, &name))?.unwrap_or_default().paths();
            Ok((name, paths))
        };
        rows::names(view, &project.identity.workspace)?.into_iter().map(with_paths).collect()
    })?)
}

pub fn changes(project: &Project, name: &str) -> Result<Batch, DraftError> {
    let changes = project.journal.read(|view| rows::changes(view, key(project, name)))?;
    changes.ok_or_else(|| DraftError::not_found(project, name))
}

/// The draft's changes, and the runs on the tree that landing it now would give.
pub fn read(project: &Project, name: &str, give_up: GiveUp) -> Result<(Batch, Vec<Check>), DraftError> {
    let mut changes = changes(project, name)?;
    let (present, source) = snapshot::take_listed(project, give_up)?;
    let (tree, revealed) =
        (snapshot::amend(project, &present, &changes)?, revealed::last_change(project, &changes, &source)?);
    let checks = checks::checks_on(project, &tree, &source, revealed)?;
    changes.pair_renames();
    Ok((changes, checks))
}

/// The workspace as it is now, with the draft's changes if it still has any.
pub fn present_tree(project: &Project, name: &str) -> Result<SnapshotId, DraftError> {
    const PATIENCE: Duration = Duration::from_secs(5);
    let asked = Instant::now();
    let present = snapshot::take(project, &|| asked.elapsed() > PATIENCE)?;
    let changes = project.journal.read(|view| rows::changes(view, key(project, name)))?.unwrap_or_default();
    Ok(snapshot::amend(project, &present, &changes)?)
}

/// The paths that the cell edited in the draft, and that no longer hold what they did in its last `tree`. Where the
/// draft has no change, or has ended, the workspace shows through.
pub fn changed_since(
    project: &Project,
    name: &str,
    cell_id: &CellId,
    tree: &SnapshotId,
) -> Result<Vec<String>, DraftError> {
    let edits = project.journal.read(|view| rows::edits_of(view, cell_id))?;
    let paths: BTreeSet<_> = edits.into_iter().flat_map(|it| it.diffs).map(|it| it.path).collect();
    let present = project.journal.read(|view| rows::outline(view, key(project, name)))?.unwrap_or_default();
    let (then, mut changed) = (snapshot::Files::of(&project.journal, tree)?, Vec::new());
    for path in paths {
        let written = then.read(path.as_ref())?.map(|(form, bytes)| Stamp::of(&bytes, form));
        let is_kept = match present.files.iter().find(|it| it.path == path) {
            Some(file) => file.new == written,
            None => project.workspace.look(&path, &Pivots::default()).is_ok_and(|it| it.holds(&written)),
        };
        changed.extend((!is_kept).then_some(path));
    }
    Ok(changed)
}

/// Ends the draft without landing it, once no cell is working in it. Gives the paths that it changed.
pub fn discard(project: &Project, name: &str, give_up: GiveUp) -> Result<Vec<String>, DraftError> {
    let _lock = DraftLock::wait(project, name, give_up)?;
    let changes = project.journal.read(|view| rows::outline(view, key(project, name)))?;
    let paths = changes.ok_or_else(|| DraftError::not_found(project, name))?.paths();
    Ok(project.journal.drop_draft(key(project, name)).map(|()| paths)?)
}
