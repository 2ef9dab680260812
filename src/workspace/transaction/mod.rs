//! Writing a batch so that it happens wholly or not at all.
//!
//! Each file has a spare name beside it, which follows from the write's id. New content is staged
//! there, then trades places with the old, which stays until the write is committed. So a rollback
//! needs no room on the disk, and after a crash the journal is enough to find everything.

mod repair;
mod slot;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use rustix::fs::{AtFlags, Mode};
use rustix::io::Errno;

use super::paths::{join, split};
use super::{Batch, FileChange, Stamp, Workspace};
use crate::base::fail_point;
use crate::base::held::TEMPORARY_PREFIX;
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
    pub fn apply(&self) -> Result<(), Abort> {
        self.make_folders(&self.batch.made_folders).and_then(|()| self.stage_all()).map_err(Abort::RolledBack)?;
        for (index, file) in self.batch.files.iter().enumerate() {
            let slot = fail_point!("write.swap").and_then(|()| self.slot(index)).map_err(SwapError::Failed);
            match slot.and_then(|slot| slot.swap(&file.old, &file.new)) {
                Ok(()) => {}
                Err(SwapError::Stuck(error)) => return Err(Abort::Stuck(Setback::Io(file.path.clone(), error))),
                Err(error) => return Err(self.take_back(index, setback(file, error))),
            }
        }
        let synced = fail_point!("write.sync").map_err(at(".")).and_then(|()| self.sync_folders());
        synced.map_err(|cause| self.take_back(self.batch.files.len(), cause))
    }

    /// Removes the old contents, once the write is committed. A program that had a file open may
    /// have written to the old one since; such a file is kept, and its new path is returned.
    pub fn tidy(&self) -> Result<Vec<String>, Setback> {
        let mut kept = Vec::new();
        self.for_each_slot(|file, slot| {
            fail_point!("write.tidy")?;
            let found = slot.look(&slot.spare)?;
            if found == Found::Nothing || found.holds(&file.old) {
                return slot.remove(&slot.spare);
            }
            let name = format!("{}.saved-during-{}", &slot.name[..slot.name.floor_char_boundary(200)], self.id);
            slot.move_to_vacancy(&slot.spare, &name)?;
            kept.push(join(split(&file.path).0, &name));
            Ok(())
        })?;
        self.remove_empty(&self.batch.removed_folders);
        self.sync_folders().map(|()| kept)
    }

    /// Removes what was staged and the folders that were made for it.
    pub fn discard(&self) -> Result<(), Setback> {
        self.for_each_slot(|_, slot| slot.remove(&slot.spare).and(slot.remove(&partial_name(slot))))?;
        self.remove_empty(&self.batch.made_folders);
        self.sync_folders()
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
                let staged =
                    self.slot(index).and_then(|slot| self.stage(&files[index], &files[index].new, &slot, &slot.spare));
                staged.map_err(at(&files[index].path))
            })
        };
        std::thread::scope(|scope| {
            let start = |first| std::thread::Builder::new().spawn_scoped(scope, move || stage_share(first));
            let others: Vec<_> = (1..threads).map(start).collect();
            let finish = |other: io::Result<std::thread::ScopedJoinHandle<_>>| {
                other.map_err(at("."))?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            stage_share(0).and_then(|()| others.into_iter().try_for_each(finish))
        })
    }

    fn stage(&self, file: &FileChange, side: &Option<Stamp>, slot: &Slot, name: &str) -> io::Result<()> {
        let Some(stamp) = side else { return Ok(()) };
        let model = self.workspace.open_file(Path::new(file.counterpart.as_ref().unwrap_or(&file.path)));
        slot.stage(name, stamp.form, self.batch.content(stamp)?, model.ok())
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

    /// Makes the spare name hold `side`. It never holds a part of it, which could pass for a save.
    fn restage(&self, file: &FileChange, side: &Option<Stamp>, slot: &Slot) -> io::Result<()> {
        let partial = partial_name(slot);
        slot.remove(&slot.spare).and(slot.remove(&partial))?;
        if side.is_some() {
            self.stage(file, side, slot, &partial)?;
            slot.move_to_vacancy(&partial, &slot.spare)?;
        }
        Ok(())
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

fn partial_name(slot: &Slot) -> String {
    format!("{}-part", slot.spare)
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
