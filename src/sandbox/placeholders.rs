//! Empty build folders and lock files, made so that there is something to grant.
//!
//! Each is noted before it is made. The last keeper to leave a workspace removes those that are
//! still empty, so one that a crash left behind goes after the next run.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::lock_file;

const NOTES: &str = "made";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
}

/// Makes `path` if it is missing. Says whether it is now there, of that kind and not a link.
pub fn ensure(folder: &Path, path: &Path, kind: Kind) -> bool {
    let note = || {
        let mut notes = OpenOptions::new().append(true).create(true).open(folder.join(NOTES))?;
        notes.write_all(&[path.as_os_str().as_bytes(), b"\0"].concat())
    };
    if path.symlink_metadata().is_err() && note().is_ok() {
        let _ = if kind == Kind::Folder { fs::create_dir(path) } else { File::create_new(path).map(drop) };
    }
    path.symlink_metadata().is_ok_and(|it| if kind == Kind::Folder { it.is_dir() } else { it.is_file() })
}

/// What began as a placeholder. Such a folder was never source.
pub fn made(folder: &Path) -> Vec<PathBuf> {
    let notes = fs::read(folder.join(NOTES)).unwrap_or_default();
    notes.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(|it| OsStr::from_bytes(it).into()).collect()
}

/// Keeps the workspace's placeholders in place until it is dropped.
pub struct InUse {
    folder: PathBuf,
    lock: File,
}

impl InUse {
    pub fn mark(folder: &Path) -> io::Result<Self> {
        let lock = lock_file::open(&folder.join("in-use.lock"))?;
        lock.lock_shared()?;
        Ok(Self { folder: folder.to_owned(), lock })
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        if self.lock.unlock().is_err() || self.lock.try_lock().is_err() {
            return;
        }
        let noted = made(&self.folder);
        let mut kept = Vec::new();
        for path in noted.iter().rev() {
            match path.symlink_metadata() {
                Ok(it) if it.is_file() && it.len() == 0 => drop(fs::remove_file(path)),
                Ok(it) if it.is_dir() && fs::remove_dir(path).is_err() => kept.push(path.as_os_str().as_bytes()),
                _ => {}
            }
        }
        if kept.len() < noted.len() {
            kept.push(b"");
            let _ = fs::write(self.folder.join(NOTES), kept.join(&0));
        }
    }
}
