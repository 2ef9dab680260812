//! Reading a file whole, and naming what it holds.

use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{PathError, Resolved, Workspace};
use crate::base::{permitted_bits, sha256_hex};

/// One state of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stamp {
    /// The SHA-256 of a file's bytes, or of a link's target.
    pub hash: String,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    /// A file with these permission bits.
    File(u32),
    /// A file with whatever permission bits the system gives to a new one.
    NewFile,
    Link,
}

impl Form {
    /// With a new file's bits as they come out in a folder that has no default of its own.
    pub fn as_made(self) -> Self {
        if self == Self::NewFile { Self::File(permitted_bits() & 0o666) } else { self }
    }

    pub(super) fn of(metadata: &Metadata) -> Self {
        Self::File(metadata.mode() & 0o7777)
    }
}

impl Stamp {
    pub fn of(bytes: &[u8], form: Form) -> Self {
        Self { hash: sha256_hex(bytes), form }
    }
}

pub struct Content {
    pub bytes: Vec<u8>,
    pub stamp: Stamp,
    /// The file has other names, by hard links.
    pub shared: bool,
}

/// For a write that replaces the files at `paths`, which have other names.
pub fn hard_link_warning<'a>(mut paths: impl Iterator<Item = &'a str>) -> Option<String> {
    let (first, more) = (paths.next()?, paths.count());
    let others = if more > 0 { format!(" and {more} more files") } else { String::new() };
    Some(format!("the edit breaks the hard link of {first:?}{others}: the other names keep the old file"))
}

/// A safe JavaScript integer, never 0, that follows from a resolved path and its content's hash.
pub fn revision(real: &str, hash: &str) -> u64 {
    let digest = Sha256::new().chain_update(real).chain_update([0]).chain_update(hash).finalize();
    (digest[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte)) >> 11).max(1)
}

impl Workspace {
    pub fn read(&self, file: &Resolved) -> Result<Content, PathError> {
        file.expect_file()?;
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => PathError::NotFound(file.given.clone()),
            _ => PathError::Io(file.given.clone(), error),
        };
        let too_large = || PathError::TooLarge(file.given.clone(), self.limits.file_bytes);
        let opened = self.open_file(Path::new(&file.real)).map_err(failed)?;
        let metadata = opened.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(PathError::NotFile(file.given.clone(), "something else now"));
        }
        if metadata.len() > self.limits.file_bytes {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        opened.take(self.limits.file_bytes.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() as u64 > self.limits.file_bytes {
            return Err(too_large());
        }
        Ok(Content { stamp: Stamp::of(&bytes, Form::of(&metadata)), bytes, shared: metadata.nlink() > 1 })
    }

    /// The file or the link itself at `entry`. A link's content is its target.
    pub(super) fn read_entry(&self, entry: &Resolved) -> Result<Content, PathError> {
        let Ok(target) = rustix::fs::readlinkat(&self.handle, &entry.entry, Vec::new()) else {
            return self.read(entry);
        };
        let bytes = target.into_bytes();
        Ok(Content { stamp: Stamp::of(&bytes, Form::Link), bytes, shared: false })
    }
}
