//! The files that a workspace had when a job last built in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::workspace::Entry;

/// Each record is an inode's number, a mode and a path, with spaces between and a NUL after. The file's own time says when.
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

    /// The inode and the mode of each path.
    pub fn files(&self) -> BTreeMap<&OsStr, (u64, u32)> {
        let records = self.records.split(|byte| *byte == 0).filter_map(|record| {
            let mut fields = record.splitn(3, |byte| *byte == b' ');
            let mut word = || str::from_utf8(fields.next()?).ok();
            let facts = (word()?.parse().ok()?, word()?.parse().ok()?);
            Some((OsStr::from_bytes(fields.next()?), facts))
        });
        records.collect()
    }

    pub fn replace(&self, entries: &[Entry], at: SystemTime) -> io::Result<()> {
        let mut records = Vec::with_capacity(self.records.len());
        for Entry { path, metadata } in entries {
            write!(records, "{} {} ", metadata.ino(), metadata.mode())?;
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
