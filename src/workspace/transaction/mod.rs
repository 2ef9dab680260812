//! Writing a batch so that it happens wholly or not at all.
//!
//! Each file has a spare name beside it, which follows from the write's id. New content is staged
//! there, then trades places with the old, which stays until the write is committed. So a rollback
//! needs no room on the disk, and after a crash the journal is enough to find everything.
//!
//! Where a file gives way to a folder or a folder to a file, the spare names lie beside that pivot, in the
//! folder that stays. The old side goes first, and the folders are made or removed as the new side arrives.

mod repair;
mod slot;
mod spot;

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;

use rustix::io::Errno;

use super::paths::{join, split};
use super::{Batch, FileChange, Form, Pivots, Stamp, Workspace};
use crate::base::held::TEMPORARY_PREFIX;
use crate::base::{Beside, beside, fail_point};
use slot::{Slot, SwapError};
pub use spot::Found;
use spot::Spot;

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
    workspace: &'a Workspace,
    pub id: &'a str,
    pub batch: &'a Batch,
    pivots: Pivots,
}

impl Workspace {
    /// What is at `path`, where no link is followed. At or in one of the `pivots`, the other side counts as nothing.
    pub fn look(&self, path: &str, pivots: &Pivots) -> io::Result<Found> {
        let found = match Spot::at(self, path) {
            Ok(spot) => spot.look()?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => Found::Nothing,
            Err(error) if is_no_folder(&error) => Found::Other,
            Err(error) => return Err(error),
        };
        Ok(if found == Found::Other && pivots.over(path).is_some() { Found::Nothing } else { found })
    }

    /// The paths of `files` at which what is there is not `as_expected`.
    pub fn unlike<'a>(&self, files: &'a [FileChange], as_expected: fn(&FileChange, &Found) -> bool) -> Vec<&'a str> {
        let pivots = Pivots::of(files);
        let is_like = |file: &FileChange| self.look(&file.path, &pivots).is_ok_and(|found| as_expected(file, &found));
        files.iter().filter(|file| !is_like(file)).map(|file| &*file.path).collect()
    }
}

impl<'a> Transaction<'a> {
    pub fn new(workspace: &'a Workspace, id: &'a str, batch: &'a Batch) -> Self {
        Self { workspace, id, batch, pivots: Pivots::of(&batch.files) }
    }

    /// Puts every new file in place and on the disk. Follow it with [`Transaction::tidy`], and a
    /// failure that was rolled back with [`Transaction::discard`].
    ///
    /// Before each file's turn, `note_reached` hears how many files have come to theirs.
    pub fn apply(&self, note_reached: impl Fn(usize) -> io::Result<()>) -> Result<(), Abort> {
        let unhindered = self.batch.made_folders.iter().filter(|it| self.pivots.over(it).is_none());
        self.make_folders(unhindered).and_then(|()| self.stage_all()).map_err(Abort::RolledBack)?;
        for (index, file) in self.batch.files.iter().enumerate() {
            let noted = fail_point!("write.swap").and_then(|()| note_reached(index + 1));
            match noted.map_err(SwapError::Failed).and_then(|()| self.swap(index, &file.old, &file.new)) {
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
        self.for_each_spare(|file, spare| {
            spare.partial().remove()?;
            let found = spare.look()?;
            if is_expendable(file, &found)? || found == Found::Nothing {
                return spare.remove();
            }
            let name = split(&file.path).1;
            let name = format!("{}.saved-during-{}", &name[..name.floor_char_boundary(200)], self.id);
            spare.move_to_vacancy(&spare.beside(name.clone()))?;
            kept.push(join(self.spare_folder(file), &name));
            Ok(())
        })?;
        self.remove_empty(folders.iter());
        self.sync_folders().map(|()| kept)
    }

    fn make_folders<'f>(&self, mut folders: impl Iterator<Item = &'f String>) -> Result<(), Setback> {
        let make = |path: &str| {
            fail_point!("write.folder")?;
            Spot::at(self.workspace, path)?.make_folder(self.batch.folder_modes.get(path).copied())
        };
        folders.try_for_each(|path| make(path).map_err(at(path)))
    }

    fn stage_all(&self) -> Result<(), Setback> {
        let files = &self.batch.files;
        let threads = files.len().div_ceil(2).clamp(1, STAGING_THREADS);
        let stage_share = |first: usize| {
            (first..files.len()).step_by(threads).try_for_each(|index| {
                let staged = self.spare(index).and_then(|spare| self.stage(&files[index], &files[index].new, &spare));
                staged.map_err(at(&files[index].path))
            })
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|first| beside(scope, move || stage_share(first))).collect();
            stage_share(0).and_then(|()| others.into_iter().try_for_each(Beside::finish))
        })
    }

    fn stage(&self, file: &FileChange, side: &Option<Stamp>, spare: &Spot) -> io::Result<()> {
        let Some(stamp) = side else { return Ok(()) };
        let present = self.workspace.belongings(file.counterpart.as_ref().unwrap_or(&file.path));
        let belongings = present.as_ref().or(self.batch.belongings.get(&file.path));
        spare.stage(stamp.form, self.batch.content(stamp)?, belongings)
    }

    fn swap(&self, index: usize, outgoing: &Option<Stamp>, incoming: &Option<Stamp>) -> Result<(), SwapError> {
        let path = &self.batch.files[index].path;
        if let Some(pivot) = self.pivots.over(path).filter(|_| outgoing.is_none()) {
            self.make_way(pivot, path).map_err(|setback| SwapError::Failed(io::Error::other(setback)))?;
        }
        let place = Spot::at(self.workspace, path).map_err(SwapError::Failed)?;
        Slot { place, spare: self.spare(index).map_err(SwapError::Failed)? }.swap(outgoing, incoming)
    }

    /// Makes the folders of `pivot` for a file in them, or removes them for a file that takes their place.
    fn make_way(&self, pivot: &str, path: &str) -> Result<(), Setback> {
        let Batch { made_folders, removed_folders, .. } = self.batch;
        let folders = made_folders.iter().chain(removed_folders).filter(|it| self.pivots.over(it) == Some(pivot));
        if path == pivot {
            self.remove_empty(folders);
        } else if Spot::at(self.workspace, path).is_err() {
            self.make_folders(folders)?;
        }
        Ok(())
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
            let spare = self.spare(index)?;
            let found = spare.look()?;
            if found == Found::Nothing || found.holds(&file.new) {
                self.restage(file, &file.old, &spare)?;
            }
            Ok(())
        };
        prepare().map_err(at(&file.path))?;
        self.swap(index, &file.new, &file.old).map_err(|error| setback(file, error))
    }

    fn restage(&self, file: &FileChange, side: &Option<Stamp>, spare: &Spot) -> io::Result<()> {
        spare.remove().and(spare.partial().remove())?;
        self.stage(file, side, spare)
    }

    fn remove_empty<'f>(&self, folders: impl DoubleEndedIterator<Item = &'f String>) {
        folders.rev().flat_map(|path| Spot::at(self.workspace, path)).for_each(|it| it.remove_folder_if_empty());
    }

    fn sync_folders(&self) -> Result<(), Setback> {
        let Batch { files, made_folders, removed_folders, .. } = self.batch;
        let paths = files.iter().map(|file| &file.path).chain(made_folders).chain(removed_folders);
        let sync = |folder| match self.workspace.open_folder(folder).map(rustix::fs::fsync) {
            Err(error) if is_no_folder(&error) => Ok(()),
            Ok(Err(error)) if spot::is_unsupported(error) => Ok(()),
            synced => Ok(synced??),
        };
        let folders: BTreeSet<_> = paths.map(|path| split(path).0).collect();
        folders.into_iter().try_for_each(|folder| sync(folder).map_err(at(folder)))
    }

    /// Visits each spare name whose folder exists, even after a failure, and gives the first failure.
    fn for_each_spare(&self, mut visit: impl FnMut(&FileChange, &Spot) -> io::Result<()>) -> Result<(), Setback> {
        let results = self.batch.files.iter().enumerate().map(|(index, file)| match self.spare(index) {
            Err(error) if is_no_folder(&error) => Ok(()),
            spare => spare.and_then(|spare| visit(file, &spare)).map_err(at(&file.path)),
        });
        results.reduce(Result::and).unwrap_or(Ok(()))
    }

    fn spare(&self, index: usize) -> io::Result<Spot> {
        let name = format!("{TEMPORARY_PREFIX}{}-{index}", self.id);
        Spot::at(self.workspace, &join(self.spare_folder(&self.batch.files[index]), &name))
    }

    fn spare_folder<'f>(&self, file: &'f FileChange) -> &'f str {
        split(self.pivots.over(&file.path).unwrap_or(&file.path)).0
    }
}

pub(super) fn is_no_folder(error: &io::Error) -> bool {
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
