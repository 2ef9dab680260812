//! An exact change to files and folders: what is journalled, approved, written and undone.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::belongings::Belongings;
use super::paths::folders_above;
use super::transaction::{Found, is_no_folder};
use super::{Form, Pivots, Reason, Stamp, Workspace, WriteRefusal};
use crate::base::hex;
use crate::cell::Limits;

/// The old and the new content of one batch together may be this many times `limits.file_bytes`.
const BATCH_FILES: u64 = 16;

/// Refuses more `files`, or more `bytes` before and after, than one batch may have.
pub fn expect_room(limits: &Limits, files: usize, bytes: u64) -> Result<(), WriteRefusal> {
    let (most_files, most_bytes) = (limits.files_per_call, limits.file_bytes.saturating_mul(BATCH_FILES));
    let message = if files as u64 > most_files {
        format!("{files} changes are more than the {most_files} that limits.files_per_call allows")
    } else if bytes > most_bytes {
        format!("the files, before and after, exceed {most_bytes} bytes; split the batch")
    } else {
        return Ok(());
    };
    Err(WriteRefusal::new(Reason::BatchTooLarge, message))
}

/// `None` is a path with nothing at it. The two sides always differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// Relative to the workspace, with no link among its folders.
    pub path: String,
    pub old: Option<Stamp>,
    pub new: Option<Stamp>,
    /// The other half of a rename: where this file comes from, or where it goes.
    pub counterpart: Option<String>,
}

impl FileChange {
    /// Whether `found` is `side` of this change. A mode counts only where nothing else tells the sides apart.
    pub fn shows(&self, found: &Found, side: &Option<Stamp>) -> bool {
        let is_of_mode = self.old.clone().is_some_and(|old| Found::Content(old).holds(&self.new));
        if is_of_mode { found.is(side) } else { found.holds(side) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub files: Vec<FileChange>,
    /// Parents first.
    pub made_folders: Vec<String>,
    /// Parents first. One that still holds something is left.
    pub removed_folders: Vec<String>,
    /// The permission bits of those folders, unless the system is to choose them.
    pub folder_modes: HashMap<String, u32>,
    /// The bytes of each side of each file, by hash.
    pub contents: HashMap<String, Vec<u8>>,
    /// Of each file that is deleted or brought back, by path.
    pub belongings: HashMap<String, Belongings>,
}

impl Batch {
    pub fn content(&self, stamp: &Stamp) -> io::Result<&[u8]> {
        let missing = || io::Error::other(format!("the content {} is missing", stamp.hash));
        self.contents.get(&stamp.hash).map(Vec::as_slice).ok_or_else(missing)
    }

    /// What there is before and after, wherever there is something.
    pub fn stamps(&self) -> impl Iterator<Item = &Stamp> {
        self.files.iter().flat_map(|file| [&file.old, &file.new]).flatten()
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    /// Changes whenever any path, byte or mode of a file does, before or after. It is stored, so
    /// what goes into it is part of the journal's format.
    pub fn digest(&self) -> String {
        let side = |stamp: &Option<Stamp>| match stamp {
            None => "none".to_owned(),
            Some(Stamp { hash, form: Form::File(mode) }) => format!("{hash} {mode:o}"),
            Some(Stamp { hash, form: Form::NewFile }) => format!("{hash} new"),
            Some(Stamp { hash, form: Form::Link }) => format!("{hash} link"),
        };
        let mut digest = Sha256::new();
        for file in &self.files {
            digest.update(format!("{}\0{}\0{}\0", file.path, side(&file.old), side(&file.new)));
        }
        hex(&digest.finalize())
    }

    /// Both as one batch. A change in `later` that does not start from what this one left is passed over.
    pub fn followed_by(mut self, later: Self) -> Self {
        let hash = |side: &Option<Stamp>| side.as_ref().map(|it| it.hash.clone());
        for file in later.files {
            match self.files.iter_mut().find(|it| it.path == file.path) {
                Some(earlier) if hash(&earlier.new) == hash(&file.old) => earlier.new = file.new,
                Some(_) => {}
                None => self.files.push(file),
            }
        }
        self.files.retain(|it| it.old != it.new);
        self.contents.extend(later.contents);
        self
    }

    /// The batch that takes this one back.
    pub fn inverse(self, workspace: &Workspace) -> Self {
        let turn = |file: FileChange| FileChange { old: file.new, new: file.old, ..file };
        let files = self.files.into_iter().map(turn).collect();
        Self { files, made_folders: self.removed_folders, removed_folders: self.made_folders, ..self }.fitted(workspace)
    }

    /// Adds the folders that it may leave empty to those that it removes.
    pub(super) fn without_emptied_folders(mut self) -> Self {
        let above = |is_gone| {
            let files = self.files.iter().filter(move |it| it.new.is_none() == is_gone);
            files.flat_map(|it| folders_above(&it.path)).collect::<BTreeSet<_>>()
        };
        let mut emptied = above(true);
        emptied.extend(self.removed_folders.iter().map(String::as_str));
        self.removed_folders = emptied.difference(&above(false)).copied().map(String::from).collect();
        self
    }

    /// Puts the files in an order that can be written, and notes the folders that they need and what an undo needs.
    pub(super) fn fitted(mut self, workspace: &Workspace) -> Self {
        let pivots = Pivots::of(&self.files);
        self.files.sort_by_key(|it| it.new.is_some() || pivots.over(&it.path).is_none());
        let needed = self.files.iter().filter(|it| it.old.is_none()).flat_map(|it| folders_above(&it.path));
        let wanted = self.made_folders.iter().flat_map(|it| folders_above(it).chain([it.as_str()]));
        self.made_folders = workspace.missing_folders(needed.chain(wanted), &pivots);
        for folder in &self.removed_folders {
            let found = workspace.open_folder(folder).and_then(|it| it.metadata());
            self.folder_modes.extend(found.map(|it| (folder.clone(), it.mode() & 0o7777)));
        }
        for file in self.files.iter().filter(|it| it.new.is_none() && it.counterpart.is_none()) {
            self.belongings.extend(workspace.belongings(&file.path).map(|it| (file.path.clone(), it)));
        }
        self
    }
}

impl Workspace {
    /// Those of `folders` that are not there, parents first.
    pub(super) fn missing_folders<'a>(&self, folders: impl Iterator<Item = &'a str>, pivots: &Pivots) -> Vec<String> {
        let is_missing = |folder: &&str| match self.open_folder(folder) {
            Err(error) if pivots.over(folder).is_some() => is_no_folder(&error),
            opened => opened.is_err_and(|error| error.kind() == io::ErrorKind::NotFound),
        };
        BTreeSet::from_iter(folders).into_iter().filter(is_missing).map(String::from).collect()
    }
}
