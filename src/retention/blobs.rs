//! Deleting the blobs that no write, draft or snapshot refers to.

use std::collections::HashSet;

use super::{for_one_slice, give_way};
use crate::journal::View;
use crate::journal::{self, Journal, retention as rows};
use crate::snapshot::BlobSet;

#[derive(Default)]
struct InUse {
    by_writes: HashSet<String>,
    by_snapshots: BlobSet,
    last_write: i64,
}

/// Says whether it finished. It stops, rather than wait, where a snapshot is being stored.
pub fn sweep(journal: &Journal) -> journal::Result<bool> {
    let mut in_use = InUse::default();
    let mut unused = journal.read(|view| {
        in_use.catch_up(view)?;
        rows::blob_hashes(view)
    })?;
    unused.retain(|hash| !in_use.has(hash));
    while !unused.is_empty() {
        let Some(no_pins) = journal.exclude_pins()? else { return Ok(false) };
        journal.prune(|pruner| {
            // A new write or snapshot may have taken up a blob that was unused a moment ago.
            in_use.catch_up(pruner.view())?;
            for_one_slice(&mut unused, |hash| if in_use.has(&hash) { Ok(()) } else { pruner.delete_blob(&hash) })
        })?;
        drop(no_pins);
        give_way(&unused);
    }
    Ok(true)
}

impl InUse {
    /// Only a pass deletes writes, and one pass runs at a time, so new writes have higher numbers.
    fn catch_up(&mut self, view: View) -> journal::Result<()> {
        let (hashes, last_write) = rows::blobs_written_since(view, self.last_write)?;
        self.by_writes.extend(hashes);
        self.last_write = last_write;
        for id in rows::snapshot_ids(view)? {
            self.by_snapshots.add(view, &id)?;
        }
        Ok(())
    }

    fn has(&self, hash: &str) -> bool {
        self.by_writes.contains(hash) || self.by_snapshots.has(hash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::blobs;

    #[test]
    fn a_pin_saves_blobs_that_no_row_refers_to_yet() {
        let state = tempfile::tempdir().unwrap();
        let journal = Journal::new(&crate::base::StateFolder::at(state.path()));
        let is_stored = || journal.read(|view| blobs::contains(view, "new")).unwrap();
        let pin = journal.pin_blobs().unwrap();
        journal.store_blobs(&[("new".into(), Vec::new())]).unwrap();
        assert_eq!((sweep(&journal).unwrap(), is_stored()), (false, true));
        // A close would not do: another test's child may share the descriptor until it execs.
        pin.unlock().unwrap();
        assert_eq!((sweep(&journal).unwrap(), is_stored()), (true, false));
    }
}
