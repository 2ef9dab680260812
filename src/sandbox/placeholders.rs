//! Empty build folders, and lock files outside the workspace, made so that there is something to grant.
//!
//! Each is noted before it is made. The last keeper to leave a workspace removes those that are
//! still empty, so one that a crash left behind goes after the next run.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::base::lock_file;

const NOTES: &str = "made";
const LOCK: &str = "in-use.lock";
const TAG: &str = "CACHEDIR.TAG";
const TAG_TEXT: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    /// A build tool tags its folder as a cache only when it makes it itself, so this kind comes tagged.
    BuildFolder,
}

/// Makes `path` if it is missing. Says whether it is now there, of that kind and not a link.
pub fn ensure(folder: &Path, path: &Path, kind: Kind) -> bool {
    let note = || {
        let mut notes = OpenOptions::new().append(true).create(true).open(folder.join(NOTES))?;
        notes.write_all(&[path.as_os_str().as_bytes(), b"\0"].concat())
    };
    if path.symlink_metadata().is_err() && note().is_ok() {
        let _ = match kind {
            Kind::File => File::create_new(path).map(drop),
            Kind::BuildFolder => {
                fs::create_dir(path).and_then(|()| File::create_new(path.join(TAG))?.write_all(TAG_TEXT.as_bytes()))
            }
        };
    }
    path.symlink_metadata().is_ok_and(|it| if kind == Kind::File { it.is_file() } else { it.is_dir() })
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
        let lock = lock_file::open(&folder.join(LOCK))?;
        lock.lock_shared()?;
        lock.set_modified(SystemTime::now())?;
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
                Ok(it) if it.is_dir() && remove_if_unused(path).is_err() => kept.push(path.as_os_str().as_bytes()),
                _ => {}
            }
        }
        if kept.len() < noted.len() {
            kept.push(b"");
            let _ = fs::write(self.folder.join(NOTES), kept.join(&0));
        }
    }
}

fn remove_if_unused(folder: &Path) -> io::Result<()> {
    if fs::read_dir(folder)?.all(|entry| entry.is_ok_and(|it| it.file_name() == TAG)) {
        let _ = fs::remove_file(folder.join(TAG));
    }
    fs::remove_dir(folder)
}

/// Empties a workspace's `folder` of notes and caches, if no keeper has come for `unused_for`.
pub fn sweep(folder: &Path, unused_for: Duration) -> io::Result<()> {
    let lock = lock_file::open(&folder.join(LOCK))?;
    lock.try_lock()?;
    if lock.metadata()?.modified()?.elapsed().unwrap_or_default() < unused_for {
        return Ok(());
    }
    let entries = fs::read_dir(folder)?.flatten().filter(|it| it.file_name() != LOCK && it.file_name() != NOTES);
    entries.into_iter().try_for_each(|it| crate::base::remove(&it.path()))
}
