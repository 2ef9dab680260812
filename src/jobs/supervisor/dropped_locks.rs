//! What becomes of the lock files that a validator has brought up to date in its copy alone.

use std::path::Path;

use super::Order;
use crate::confine::Leavings;
use crate::jobs::Folder;
use crate::journal::{self, Journal};
use crate::toolchains::manifest_needing;
use crate::workspace::Source;

#[derive(Default)]
pub struct Settled {
    /// The source cannot be built as it is, so the result speaks of other bytes.
    pub was_needed: bool,
    pub warnings: Vec<String>,
}

/// Keeps them for the job's draft, or else says that they are out of date. `source` is the copy's.
pub fn settle(order: &Order, journal: &Journal, folder: &Folder, source: &Source, leavings: &Leavings) -> Settled {
    let is_ignored = |path: &Path| source.around.ignored.iter().any(|it| it.path == path);
    let is_needed = |path: &Path| manifest_needing(path).is_some_and(|it| source.has_file(&it)) && !is_ignored(path);
    let locks: Vec<_> =
        leavings.dropped_locks.iter().filter(|(path, _)| source.has_file(path) || is_needed(path)).collect();
    if locks.is_empty() {
        return Settled::default();
    }
    if has_open_draft(order, journal) {
        let failure = folder.store_lock_files(&locks).err();
        let warnings = Vec::from_iter(failure.map(|it| format!("a lock file's change could not be kept: {it}")));
        return Settled { was_needed: !warnings.is_empty(), warnings };
    }
    Settled {
        was_needed: locks.iter().any(|(path, _)| is_needed(path)),
        warnings: locks.iter().take(5).map(|(path, _)| warning(path, is_needed(path))).collect(),
    }
}

/// A job stops being private when its draft lands.
fn has_open_draft(Order { id, terms, dry_run, .. }: &Order, journal: &Journal) -> bool {
    let job = || journal.read(|view| journal::jobs::find(view, terms.workspace_id(), id)).ok().flatten();
    *dry_run && terms.snapshot_id().is_some() && job().is_some_and(|it| it.source_state.dry_run)
}

fn warning(path: &Path, is_needed: bool) -> String {
    let victim = if is_needed { "a build" } else { "an install that insists on it" };
    format!(
        "{path:?} is out of date, and was brought up to date in the validator's copy alone, so {victim} will fail; \
         validate once on the live files, or work in a draft"
    )
}
