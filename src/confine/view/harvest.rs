//! What a job's commands left behind, once each change has met its fate.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Fates, is_bytecode};
use crate::base::changed_at;
use crate::base::held::HeldFolder;
use crate::syntax::Language;
use crate::toolchains::{is_build_note, is_lock_file, is_only_tidied};

/// Paths are relative to the workspace.
#[derive(Debug, Default)]
pub struct Leavings {
    /// Source and protected files that a command made, changed or removed, and that are as they were before.
    pub discarded: BTreeSet<PathBuf>,
    /// One of those was there before, so the commands saw other bytes than they were given.
    pub altered_source: bool,
    /// Source that outputs may have been built from another version of.
    pub outdated: Vec<PathBuf>,
    /// When the first file was written that is not kept. What was built from then on may count on it.
    pub first_loss: Option<SystemTime>,
    /// The lock files that confined commands have changed, and not some other program.
    pub changed_locks: BTreeSet<PathBuf>,
    /// Lock files that were brought up to date in a frozen copy alone, with what they then held.
    pub dropped_locks: Vec<(PathBuf, Vec<u8>)>,
    /// A compiler's notes that are as they were, and so may misdescribe the outputs that are kept.
    pub dropped_notes: Vec<PathBuf>,
    /// Ignored executables and code that a command built anew, and that are as they were before.
    pub dropped_programs: BTreeSet<PathBuf>,
    /// When a private copy's commands last built something that later ones may need. Caches do not count.
    pub last_dropped_output: Option<SystemTime>,
    /// What could not be kept, or could not be taken back.
    pub troubles: Vec<String>,
    /// Of a job on files that other programs may write too.
    began: Option<SystemTime>,
}

pub struct Harvest<'a> {
    pub fates: Fates<'a>,
    pub leavings: Leavings,
}

impl<'a> Harvest<'a> {
    pub fn new(fates: Fates<'a>, began: Option<SystemTime>) -> Self {
        Self { fates, leavings: Leavings { began, ..Leavings::default() } }
    }
}

impl Leavings {
    /// Notes a discarded change to `path`, given where each of its versions is.
    pub(super) fn discard(&mut self, path: &Path, before: Option<&Path>, after: Option<&Path>) {
        if before.zip(after).is_some_and(|(before, after)| self.was_only_opened(before, after)) {
            return;
        }
        let is_unchanged = before
            .zip(after)
            .is_some_and(|(before, after)| is_same(before, after) || is_only_tidied(path, before, after));
        if !is_unchanged {
            self.discarded.insert(path.into());
            self.altered_source |= before.is_some();
            after.inspect(|it| self.note_loss(it));
        }
        // Even with its old bytes and its old time, it may have held other bytes in between.
        self.outdated.extend(before.map(|_| path.into()));
    }

    /// Notes a change to `path` that goes in silence.
    pub(super) fn drop(&mut self, path: &Path, before: Option<&Path>, after: &Path) {
        let is_unchanged = |before| is_same(before, after) || self.was_only_opened(before, after);
        if path.ancestors().any(is_bytecode) || before.is_some_and(is_unchanged) {
            return;
        }
        let file = after.symlink_metadata().ok().filter(|it| it.is_file());
        if is_lock_file(path) {
            return self.dropped_locks.extend(file.and_then(|_| Some((path.into(), fs::read(after).ok()?))));
        }
        self.note_loss(after);
        self.dropped_notes.extend(before.filter(|_| is_build_note(path)).map(|_| path.into()));
        if let Some(file) = file.filter(|it| is_program(path, it)) {
            self.dropped_programs.extend(before.map(|_| path.into()));
            self.note_dropped_output(Some(changed_at(&file)));
        }
    }

    /// Notes that a command's change to `path` has reached the tree that it was given.
    pub(super) fn note_change(&mut self, path: &Path) {
        self.changed_locks.extend(is_lock_file(path).then(|| path.into()));
    }

    pub fn note_dropped_output(&mut self, written_at: Option<SystemTime>) {
        self.last_dropped_output = self.last_dropped_output.max(written_at);
    }

    /// Whether the command's `copy` still has its old time, and differs because another program has saved `file`.
    fn was_only_opened(&self, file: &Path, copy: &Path) -> bool {
        let [saved, written] = [file, copy].map(|it| it.symlink_metadata().and_then(|it| it.modified()).ok());
        written.is_some() && written < self.began && self.began <= saved
    }

    fn note_loss(&mut self, file: &Path) {
        let written_at = file.symlink_metadata().ok().filter(|it| !it.is_dir()).map(|it| changed_at(&it));
        self.first_loss = self.first_loss.into_iter().chain(written_at).min();
    }

    pub(super) fn note_failure(&mut self, deed: &str, path: &Path, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            self.troubles.push(format!("the validator's change to {path:?} could not be {deed}: {error}"));
        }
    }
}

/// Whether `file` is an executable or code.
pub fn is_program(path: &Path, file: &fs::Metadata) -> bool {
    file.mode() & 0o100 != 0 || Language::of(path).is_some()
}

/// Whether two files, or two links, have the same content and mode.
pub fn is_same(one: &Path, other: &Path) -> bool {
    let compare = || {
        let (a, b) = (one.symlink_metadata()?, other.symlink_metadata()?);
        if a.is_symlink() && b.is_symlink() {
            return Ok(one.read_link()? == other.read_link()?);
        }
        io::Result::Ok(a.is_file() && a.mode() == b.mode() && a.len() == b.len() && fs::read(one)? == fs::read(other)?)
    };
    compare().unwrap_or(false)
}

/// Does `work` on the entry for `path` in `top`, which is reached through no link.
pub fn at_entry<T>(
    top: &Path,
    path: &Path,
    make_folders: bool,
    work: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    work(&HeldFolder::beneath(top, folder, make_folders)?.entry(name))
}
