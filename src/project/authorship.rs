//! Telling what a person wrote from what cells made of it.
//!
//! Ignore files and manifests decide what a validator may reach and keep, and cells may edit them. So wherever such
//! a file would grant something, it is read as it stood before those edits.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::base::{Area, StateFolder, WorkspaceId};
use crate::journal::{Journal, originals};
use crate::sandbox::placeholders;
use crate::toolchains;
use crate::workspace::Provenance;

pub struct Authorship<'a> {
    journal: &'a Journal,
    root: &'a Path,
    workspace: &'a WorkspaceId,
    /// Known ahead, so that a folder with no ignore file costs no query.
    removed: Vec<PathBuf>,
    /// Folders that cellgate made for builds to fill. They were never source.
    placeholders: Vec<PathBuf>,
}

impl<'a> Authorship<'a> {
    pub fn of(
        journal: &'a Journal,
        state: &StateFolder,
        workspace: &'a WorkspaceId,
        root: &'a Path,
    ) -> io::Result<Self> {
        let removed = journal.read(|view| originals::removed(view, workspace)).map_err(io::Error::other)?;
        let placeholders = placeholders::made(&state.entry(Area::Sandbox, workspace));
        Ok(Self { journal, root, workspace, removed, placeholders })
    }

    /// The text of the regular file at `path` as a person left it.
    pub fn read(&self, path: &Path) -> Option<String> {
        if !path.symlink_metadata().ok()?.is_file() {
            return None;
        }
        String::from_utf8(self.before_cells(path, Some(&std::fs::read(path).ok()?)).ok()??).ok()
    }

    /// As [`Authorship::read`], but a person's later save does not hide what cells have changed `since`.
    pub fn read_as_of(&self, path: &Path, since: SystemTime) -> Option<String> {
        let since_ms = i64::try_from(since.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()).ok()?;
        let inside = path.strip_prefix(self.root).ok().and_then(Path::to_str)?;
        match self.journal.read(|view| originals::before_writes_since(view, self.workspace, inside, since_ms)).ok()? {
            Some(original) => String::from_utf8(original).ok(),
            None => self.read(path),
        }
    }

    /// The paths in the workspace from which a cell has ever removed such a file.
    pub fn removed(&self) -> impl Iterator<Item = &Path> {
        self.removed.iter().map(PathBuf::as_path)
    }

    /// The text that a person left at `path`, if the file is gone because a cell removed it.
    pub fn read_removed(&self, path: &Path) -> Option<String> {
        String::from_utf8(self.before_cells(path, None).ok().filter(|_| !path.exists())??).ok()
    }

    fn is_placeholder(&self, folder: &Path) -> bool {
        self.placeholders.iter().any(|it| it == folder)
    }
}

impl Provenance for Authorship<'_> {
    fn before_cells(&self, path: &Path, current: Option<&[u8]>) -> io::Result<Option<Vec<u8>>> {
        let Some(inside) = path.strip_prefix(self.root).ok().and_then(Path::to_str) else {
            return Ok(current.map(<[u8]>::to_vec));
        };
        if current.is_none() && !self.removed.iter().any(|it| it == Path::new(inside)) {
            return Ok(None);
        }
        self.journal
            .read(|view| originals::before_cells(view, self.workspace, inside, current))
            .map_err(io::Error::other)
    }

    fn is_build_folder(&self, folder: &Path) -> bool {
        // A cell can plant a mark, so the mark must be a build's own, and the folder where builds put it.
        toolchains::build_folder_at(self.root, folder).is_some_and(|kind| {
            self.is_placeholder(folder) || kind.marks.iter().any(|mark| self.read(&folder.join(mark)).is_some())
        })
    }
}
