//! What a command does with the files that its blueprint names. Only the keeper sees them as the command does.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::platform::Openings;
use crate::sandbox::protocol::Use;

/// What any rewrite of a file would move.
type Stamp = (u64, i64, i64);

pub struct Watched<'a> {
    files: Vec<(&'a Path, Option<Stamp>)>,
    openings: Openings,
}

impl<'a> Watched<'a> {
    pub fn from_now(files: &'a [OsString]) -> Self {
        let files: Vec<_> = files.iter().map(Path::new).collect();
        Self { openings: Openings::watch(&files), files: files.into_iter().map(|it| (it, stamp(it))).collect() }
    }

    pub fn uses(&self) -> Vec<Use> {
        let judge = |(&(file, before), is_opened)| match is_opened {
            Some(true) if stamp(file) != before => Use::Amended,
            _ if stamp(file) != before => Use::Replaced,
            Some(true) => Use::Opened,
            None if before.is_some() => Use::Unwatched,
            _ => Use::Untouched,
        };
        self.files.iter().zip(self.openings.so_far()).map(judge).collect()
    }
}

fn stamp(file: &Path) -> Option<Stamp> {
    file.metadata().ok().map(|it| (it.size(), it.mtime(), it.mtime_nsec()))
}
