//! A place for a copy that is used again and again, so that each use costs only what differs from the last.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::checkout::{Links, Restored, check_out};
use super::tree::Hash;
use super::{Result, at};
use crate::base::{Area, StateFolder, boot_id, lock_file, remove};
use crate::journal::Journal;

/// Names the snapshot that the copy holds, and the boot in which that was written.
const HOLDS: &str = "holds";
const TOP: &str = "tree";
/// A job that has just ended frees its slot a moment later, and a new slot starts cold.
const PATIENCE: Duration = Duration::from_millis(250);

/// Its lock lies beside it, so that it outlasts the slot's removal.
pub struct Slot {
    folder: PathBuf,
    _lock: File,
}

impl Slot {
    /// The first of the workspace's slots of this `kind` that nobody is using.
    pub fn claim(state: &StateFolder, workspace_id: &str, kind: &str) -> Result<Self> {
        let slots = state.entry(Area::Frozen, workspace_id);
        let (mut number, asked) = (0, Instant::now());
        loop {
            let folder = slots.join(format!("{kind}-{number}"));
            if number > 0 && !folder.exists() && asked.elapsed() < PATIENCE {
                std::thread::sleep(PATIENCE / 50);
                number = 0;
                continue;
            }
            let lock = lock_file::open(&folder.with_extension("lock")).map_err(at(&slots))?;
            match lock.try_lock() {
                Ok(()) => {
                    return fs::create_dir_all(&folder).map_err(at(&slots)).map(|()| Self { folder, _lock: lock });
                }
                Err(fs::TryLockError::WouldBlock) => number += 1,
                Err(fs::TryLockError::Error(error)) => return Err(at(&slots)(error)),
            }
        }
    }

    /// For whatever else its user keeps with the copy.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The copy is this folder, or lies in it.
    pub fn top(&self) -> PathBuf {
        self.folder.join(TOP)
    }

    /// Makes `tree` hold `snapshot`. Says what that changed, unless it had to begin again.
    ///
    /// Until [`Slot::vouch`] is called, the next user will begin again.
    pub fn lay_out(&self, journal: &Journal, snapshot: Hash, tree: &Path) -> Result<Option<Restored>> {
        // Files are not synced, so what an earlier boot wrote is not believed.
        let held = fs::read_to_string(self.folder.join(HOLDS)).ok();
        let held = held.and_then(|text| Hash::parse(text.strip_suffix(boot_id())?.trim_end().as_bytes()).ok());
        self.disown().map_err(at(&self.folder))?;
        let update = held.and_then(|old| check_out(journal, Some(old), snapshot, tree, Links::All).ok());
        if update.is_none() {
            remove(&self.top()).and_then(|()| fs::create_dir_all(tree)).map_err(at(tree))?;
            check_out(journal, None, snapshot, tree, Links::All)?;
        }
        Ok(update)
    }

    /// Says that the copy holds `snapshot`. If this is lost, the next user only takes longer.
    pub fn vouch(&self, snapshot: Hash) {
        let _ = fs::write(self.folder.join(HOLDS), format!("{snapshot} {}", boot_id()));
    }

    pub fn disown(&self) -> io::Result<()> {
        remove(&self.folder.join(HOLDS))
    }
}

pub fn sweep(state: &StateFolder, unused_for: Duration) {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    for slot in entries(state.area(Area::Frozen)).flat_map(entries).filter(|it| it.is_dir()) {
        let Ok(lock) = lock_file::open(&slot.with_extension("lock")) else { continue };
        let idle_for = fs::metadata(&slot).and_then(|it| it.modified()).map(|it| it.elapsed().unwrap_or_default());
        if lock.try_lock().is_ok() && !idle_for.is_ok_and(|it| it < unused_for) {
            let _ = remove(&slot.join(HOLDS)).and_then(|()| remove(&slot));
        }
    }
}
