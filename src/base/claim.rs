//! A folder that one process has to itself, and that another can take over once that one has died.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::{lock_file, remove};

/// The lock lies beside the folder, and is taken before the folder is made.
pub struct Claim {
    folder: PathBuf,
    _lock: File,
}

impl Claim {
    /// The folder's name must have no dot in it.
    pub fn take(folder: PathBuf) -> io::Result<Self> {
        let lock = lock_file::open(&folder.with_extension("lock"))?;
        lock.try_lock()?;
        Ok(Self { folder, _lock: lock })
    }

    /// Takes each folder in `parent` that nobody holds.
    pub fn abandoned(parent: &Path) -> impl Iterator<Item = Self> + use<> {
        let entries = parent.read_dir().into_iter().flatten().flatten().map(|it| it.path());
        entries.filter(|it| it.extension().is_none()).filter_map(|folder| Self::take(folder).ok())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn remove(&self) -> io::Result<()> {
        remove(&self.folder).and_then(|()| remove(&self.folder.with_extension("lock")))
    }
}
