//! Writing a batch so that it happens wholly or not at all.
//!
//! Each file has a spare name beside it, which follows from the write's id. New content is staged
//! there, then trades places with the old, which stays until the write is committed. So a rollback
//! needs no room on the disk, and after a crash the journal is enough to find everything.

mod repair;
mod slot;

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{AtFlags, Mode};
use rustix::io::Errno;

use super::paths::{join, split};
use super::{Batch, FileChange, Form, Stamp, Workspace};
use crate::base::held::TEMPORARY_PREFIX;
use crate::base::{Beside, beside, fail_point};
pub use slot::Found;
use slot::{Slot, SwapError};

/// A disk serves many waiting syncs with one flush.
const STAGING_THREADS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum Setback {
    #[error("another program changed {0:?}")]
    Conflict(String),
    #[error("{0:?} could not be written: {1}")]
    Io(String, io::Error),
}

impl Setback {
    pub fn path(&self) -> &str {
        let (Self::Conflict(path) | Self::Io(path, _)) = self;
        path
    }
}

#[derive(Debug)]
pub enum Abort {
    /// Every file is as it was.
    RolledBack(Setback),
    /// Some files may be new and some old.
    Stuck(Setback),
}

pub struct Transaction<'a> {
    pub workspace: &'a Workspace,
    pub id: &'a str,
    pub batch: &'a Batch,
}

impl Workspace {
    /// What is at `path`, where no link is followed.
    pub fn look(&self, path: &str) -> io::Result<Found> {
        let (folder, name) = split(path);
        match self.open_folder(folder) {
            Ok(folder) => Slot { folder, name, spare: String::new() }.look(name),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Found::Nothing),
            Err(error) if is_no_folder(&error) => Ok(Found::Other),
            Err(error) => Err(error),
        }
    }

    /// The paths that are not as `batch` expects to find them.
    pub fn unlike_old<'a>(&self, batch: &'a Batch) -> impl Iterator<Item = &'a str> {
        let is_old = |file: &FileChange| self.look(&file.path).is_ok_and(|found| found.is(&file.old));
        batch.files.iter().filter(move |file| !is_old(file)).map(|file| &*file.path)
    }
}

impl Transaction<'_> {
    /// Puts every new file in place and on the disk. Follow it with [`Transaction::tidy`], and a
    /// failure that was rolled back with [`Transaction::discard`].
    ///
    /// Before each file's turn, `note_reached` hears how many files have come to theirs.
    pub fn apply(&self, note_reached: impl Fn(usize) -> io::Result<()>) -> Result<(), Abort> {
        self.make_folders(&self.batch.made_folders).and_then(|()| self.stage_all()).map_err(Abort::RolledBack)?;
        for (index, file) in self.batch.files.iter().enumerate() {
            let noted = fail_point!("write.swap").and_then(|()| note_reached(index + 1));
            let slot = noted.and_then(|()| self.slot(index)).map_err(SwapError::Failed);
            match slot.and_then(|slot| slot.swap(&file.old, &file.new)) {
                Ok(()) => {}
                Err(SwapError::Stuck(error)) => return Err(Abort::Stuck(Setback::Io(file.path.clone(), error))),
                Err(error) => return Err(self.take_back(index, setback(file, error))),
            }
        }
        let synced = fail_point!("write.sync").map_err(at(".")).and_then(|()| self.sync_folders());
        synced.map_err(|cause| self.take_back(self.batch.files.len(), cause))
    }

    /// The permission bits that the system gave to new files, each with the file's place in the batch.
    pub fn made_modes(&self) -> Vec<(usize, u32)> {
        let is_new = |(_, file): &(usize, &FileChange)| file.new.as_ref().is_some_and(|it| it.form == Form::NewFile);
        let mode = |(index, file): (usize, &FileChange)| {
            Some((index, self.workspace.open_file(file.path.as_ref()).ok()?.metadata().ok()?.mode() & 0o7777))
        };
        self.batch.files.iter().enumerate().filter(is_new).filter_map(mode).collect()
    }

    /// Removes the old contents, once the write is committed. Gives the paths of those that it had to keep.
    pub fn tidy(&self) -> Result<Vec<String>, Setback> {
        self.clear_spares(&self.batch.removed_folders, |file, found| {
            fail_point!("write.tidy").map(|()| found.holds(&file.old))
        })
    }

    /// Removes what was staged and the folders that were made for it. Gives the paths of what it had to keep:
    /// content that is on neither side, and that `is_saved` does not know by its hash.
    pub fn discard(&self, is_saved: impl Fn(&str) -> bool) -> Result<Vec<String>, Setback> {
        fail_point!("write.discard").map_err(at("."))?;
        self.clear_spares(&self.batch.made_folders, |file, found| {
            let is_saved = matches!(found, Found::Content(stamp) if is_saved(&stamp.hash));
            Ok(is_saved || found.holds(&file.new) || found.holds(&file.old))
        })
    }

    /// A program that opened a file while it was in place may have written to it since. Such a file gets a new name.
    fn clear_spares(
        &self,
        folders: &[String],
        is_expendable: impl Fn(&FileChange, &Found) -> io::Result<bool>,
    ) -> Result<Vec<String>, Setback> {
        let mut kept = Vec::new();
        self.for_each_slot(|file, slot| {
            slot.remove(&slot.partial())?;
            let found = slot.look(&slot.spare)?;
            if is_expendable(file, &found)? || found == Found::Nothing {
                return slot.remove(&slot.spare);
            }
            let name = format!("{}.saved-during-{}", &slot.name[..slot.name.floor_char_boundary(200)], self.id);
            slot.move_to_vacancy(&slot.spare, &name)?;
            kept.push(join(split(&file.path).0, &name));
            Ok(())
        })?;
        self.remove_empty(folders);
        self.sync_folders().map(|()| kept)
    }

    fn make_folders(&self, folders: &[String]) -> Result<(), Setback> {
        let make = |path: &str| {
            fail_point!("write.folder")?;
            let (parent, name) = split(path);
            match rustix::fs::mkdirat(self.workspace.open_folder(parent)?, name, Mode::from_raw_mode(0o777)) {
                Err(Errno::EXIST) => Ok(()),
                made => Ok(made?),
            }
        };
        folders.iter().try_for_each(|path| make(path).map_err(at(path)))
    }

    fn stage_all(&self) -> Result<(), Setback> {
        let files = &self.batch.files;
        let threads = files.len().div_ceil(2).clamp(1, STAGING_THREADS);
        let stage_share = |first: usize| {
            (first..files.len()).step_by(threads).try_for_each(|index| {
                let staged = self.slot(index).and_then(|slot| self.stage(&files[index], &files[index].new, &slot));
                staged.map_err(at(&files[index].path))
            })
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|first| beside(scope, move || stage_share(first))).collect();
            stage_share(0).and_then(|()| others.into_iter().try_for_each(Beside::finish))
        })
    }

    fn stage(&self, file: &FileChange, side: &Option<Stamp>, slot: &Slot) -> io::Result<()> {
        let Some(stamp) = side else { return Ok(()) };
        let present = self.workspace.belongings(file.counterpart.as_ref().unwrap_or(&file.path));
        let belongings = present.as_ref().or(self.batch.belongings.get(&file.path));
        slot.stage(stamp.form, self.batch.content(stamp)?, belongings)
    }

    /// Takes back the first `count` files, which `cause` has left without the rest.
    fn take_back(&self, count: usize, cause: Setback) -> Abort {
        let mut stuck = None;
        for index in (0..count).rev() {
            stuck = self.swap_back(index).err().or(stuck);
        }
        match stuck {
            Some(obstacle) => Abort::Stuck(obstacle),
            None => Abort::RolledBack(cause),
        }
    }

    fn swap_back(&self, index: usize) -> Result<(), Setback> {
        let file = &self.batch.files[index];
        let prepare = || {
            fail_point!("write.roll_back")?;
            let slot = self.slot(index)?;
            let spare = slot.look(&slot.spare)?;
            if spare == Found::Nothing || spare.holds(&file.new) {
                self.restage(file, &file.old, &slot)?;
            }
            Ok(slot)
        };
        prepare().map_err(at(&file.path))?.swap(&file.new, &file.old).map_err(|error| setback(file, error))
    }

    fn restage(&self, file: &FileChange, side: &Option<Stamp>, slot: &Slot) -> io::Result<()> {
        slot.remove(&slot.spare).and(slot.remove(&slot.partial()))?;
        self.stage(file, side, slot)
    }

    fn remove_empty(&self, folders: &[String]) {
        for (parent, name) in folders.iter().rev().map(|path| split(path)) {
            if let Ok(parent) = self.workspace.open_folder(parent) {
                let _ = rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
            }
        }
    }

    fn sync_folders(&self) -> Result<(), Setback> {
        let Batch { files, made_folders, removed_folders, .. } = self.batch;
        let paths = files.iter().map(|file| &file.path).chain(made_folders).chain(removed_folders);
        let sync = |folder| match self.workspace.open_folder(folder).map(rustix::fs::fsync) {
            Err(error) if is_no_folder(&error) => Ok(()),
            Ok(Err(error)) if slot::is_unsupported(error) => Ok(()),
            synced => Ok(synced??),
        };
        let folders: BTreeSet<_> = paths.map(|path| split(path).0).collect();
        folders.into_iter().try_for_each(|folder| sync(folder).map_err(at(folder)))
    }

    /// Visits each file whose folder exists, even after a failure, and gives the first failure.
    fn for_each_slot(&self, mut visit: impl FnMut(&FileChange, &Slot) -> io::Result<()>) -> Result<(), Setback> {
        let results = self.batch.files.iter().enumerate().map(|(index, file)| match self.slot(index) {
            Err(error) if is_no_folder(&error) => Ok(()),
            slot => slot.and_then(|slot| visit(file, &slot)).map_err(at(&file.path)),
        });
        results.reduce(Result::and).unwrap_or(Ok(()))
    }

    fn slot(&self, index: usize) -> io::Result<Slot<'_>> {
        let (folder, name) = split(&self.batch.files[index].path);
        let spare = format!("{TEMPORARY_PREFIX}{}-{index}", self.id);
        Ok(Slot { folder: self.workspace.open_folder(folder)?, name, spare })
    }
}

fn is_no_folder(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}

fn at(path: &str) -> impl Fn(io::Error) -> Setback {
    move |error| Setback::Io(path.to_owned(), error)
}

fn setback(file: &FileChange, error: SwapError) -> Setback {
    match error {
        SwapError::Conflict => Setback::Conflict(file.path.clone()),
        SwapError::Failed(error) | SwapError::Stuck(error) => Setback::Io(file.path.clone(), error),
    }
}
