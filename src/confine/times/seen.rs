//! The files that a workspace had when a job last built in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::workspace::Entry;

/// What tells one file from another, since an inode's number alone is soon used again.
#[derive(Clone, Copy, PartialEq)]
pub struct Identity {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), size: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }
}

/// Each record is an identity, a mode and a path, with spaces between and a NUL after. The file's own time says when.
pub struct Seen {
    file: PathBuf,
    records: Vec<u8>,
    pub at: Option<SystemTime>,
}

impl Seen {
    pub fn load(file: PathBuf) -> Self {
        Self {
            at: file.metadata().and_then(|it| it.modified()).ok(),
            records: fs::read(&file).unwrap_or_default(),
            file,
        }
    }

    /// The identity and the mode of each path.
    pub fn files(&self) -> BTreeMap<&OsStr, (Identity, u32)> {
        let records = self.records.split(|byte| *byte == 0).filter_map(|record| {
            let mut fields = record.splitn(6, |byte| *byte == b' ');
            let mut word = || str::from_utf8(fields.next()?).ok();
            let (inode, size) = (word()?.parse().ok()?, word()?.parse().ok()?);
            let modified = (word()?.parse().ok()?, word()?.parse().ok()?);
            let facts = (Identity { inode, size, modified }, word()?.parse().ok()?);
            Some((OsStr::from_bytes(fields.next()?), facts))
        });
        records.collect()
    }

    pub fn replace(&self, entries: &[Entry], at: SystemTime) -> io::Result<()> {
        let mut records = Vec::with_capacity(self.records.len());
        for Entry { path, metadata } in entries {
            let Identity { inode, size, modified: (seconds, nanoseconds) } = Identity::of(metadata);
            write!(records, "{inode} {size} {seconds} {nanoseconds} {} ", metadata.mode())?;
            records.extend(path.as_os_str().as_bytes().iter().chain(b"\0"));
        }
        if records == self.records {
            return File::open(&self.file)?.set_modified(at);
        }
        let mut next = tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(&self.file))?;
        next.write_all(&records).and_then(|()| next.as_file().set_modified(at))?;
        next.persist(&self.file).map(drop).map_err(|failure| failure.error)
    }
}
