//! Room that is set aside on the journal's disk, because deleting rows takes some.

use std::fs;
use std::io;
use std::path::Path;

use rustix::fs::FallocateFlags;

use super::Journal;
use crate::base::lock_file;

const EXTENSION: &str = "reserve";
const MOST_BYTES: u64 = 4 << 20;

/// Where it cannot be had, the journal works as well until the disk is full.
pub(super) fn set_aside(journal: &Path) {
    let set_aside = || {
        let file = lock_file::open(&journal.with_extension(EXTENSION))?;
        let bytes = MOST_BYTES.min(free_bytes(&journal.with_extension(EXTENSION))? / 8);
        io::Result::Ok(rustix::fs::fallocate(file, FallocateFlags::empty(), 0, bytes)?)
    };
    let _ = set_aside();
}

fn free_bytes(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

impl Journal {
    pub fn free_bytes(&self) -> io::Result<u64> {
        free_bytes(self.state.path())
    }

    /// Lets `work` have the room that was set aside.
    pub fn with_reserve<T>(&self, work: impl FnOnce() -> T) -> T {
        let _ = fs::remove_file(self.path.with_extension(EXTENSION));
        let outcome = work();
        set_aside(&self.path);
        outcome
    }
}
