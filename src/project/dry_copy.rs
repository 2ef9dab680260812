//! A dry run's copy, and what is known of how it has changed.

use std::sync::{Arc, Mutex};

use crate::base::{SnapshotId, lock};
use crate::workspace::{Batch, Workspace};

/// A larger edit is found again by a scan, and not kept in memory.
const MOST_REMEMBERED_BYTES: usize = 8 << 20;

pub struct DryCopy {
    pub files: Arc<Workspace>,
    /// The snapshot that it was made from.
    pub base: SnapshotId,
    /// All that has happened to it since, unless only a scan can tell.
    edit: Mutex<Option<Arc<Batch>>>,
}

impl DryCopy {
    pub fn new(files: Arc<Workspace>, base: SnapshotId) -> Self {
        Self { files, base, edit: Mutex::new(Some(Arc::default())) }
    }

    pub fn known_edit(&self) -> Option<Arc<Batch>> {
        lock(&self.edit).clone()
    }

    /// Call it before anything but [`Self::edit`] may change the files.
    pub fn distrust(&self) {
        lock(&self.edit).take();
    }

    /// Has `write` make `batch`.
    pub fn edit<E>(&self, batch: &Batch, write: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        let was_untouched = lock(&self.edit).take().is_some_and(|it| it.files.is_empty());
        write()?;
        if was_untouched && batch.contents.values().map(Vec::len).sum::<usize>() <= MOST_REMEMBERED_BYTES {
            *lock(&self.edit) = Some(Arc::new(batch.clone()));
        }
        Ok(())
    }
}
