//! Turning what was changed in a copy, by a command or in a draft, into a batch for this folder.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;

use super::plan::writable;
use super::transaction::Found;
use super::{Batch, FileChange, Form, Pivots, Reason, Stamp, Workspace, WriteRefusal, hard_link_warning};
use crate::base::name_some;

/// The part of a mode that a snapshot holds, and so all that a copy has.
pub const COPIED_BITS: u32 = 0o777;

impl Workspace {
    /// The batch that makes `changes` here, under the same guards as any edit.
    pub fn transfer(&self, mut changes: Batch) -> Result<Batch, WriteRefusal> {
        changes.files.iter().try_for_each(|file| self.may_make(file).map_err(|it| it.at_path(&file.path)))?;
        let stale = self.fit(&mut changes.files);
        if let Some(first) = stale.first() {
            let names = name_some(stale.iter().map(|it| format!("{it:?}")), stale.len());
            let is_new = changes.files.iter().any(|it| it.path == *first && it.old.is_none());
            let doubt = if is_new { ", or lay there unseen as an ignored file" } else { "" };
            let message = format!("{names} changed in the workspace meanwhile{doubt}, so nothing was written");
            let mut refusal = WriteRefusal::new(Reason::StaleFileRevision, message).at_path(first);
            refusal.details.paths = stale;
            return Err(refusal);
        }
        changes.pair_renames();
        changes.removed_folders.extend(self.folders_in_the_way(&changes.files)?);
        Ok(changes.without_emptied_folders().fitted(self))
    }

    /// Where a file takes a folder's place. The copy had neither its empty folders nor its ignored files.
    fn folders_in_the_way(&self, files: &[FileChange]) -> Result<Vec<String>, WriteRefusal> {
        let gone: HashSet<_> = files.iter().filter(|it| it.new.is_none()).map(|it| &it.path).collect();
        let mut folders = Vec::new();
        for FileChange { path, .. } in files.iter().filter(|it| it.old.is_none() && self.open_folder(&it.path).is_ok())
        {
            let contents = self.contents_of(path)?;
            if let Some(kept) = contents.files.iter().find(|it| !gone.contains(it)) {
                let message = format!("{path:?} cannot become a file while it holds {kept:?}; remove that first");
                return Err(WriteRefusal::new(Reason::PathExists, message).at_path(path));
            }
            folders.extend(contents.folders.into_keys());
        }
        Ok(folders)
    }

    /// Ask before `batch` is written.
    pub fn broken_hard_links(&self, batch: &Batch) -> Option<String> {
        let is_shared =
            |path: &&str| self.root().join(path).symlink_metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1);
        let replaced =
            batch.files.iter().filter(|it| it.old.is_some() && (it.new.is_some() || it.counterpart.is_some()));
        hard_link_warning(replaced.map(|it| &*it.path).filter(is_shared))
    }

    /// The paths at which this folder no longer has what `changes` started from.
    pub fn conflicts_with(&self, changes: &Batch) -> Vec<String> {
        self.fit(&mut changes.files.clone())
    }

    fn may_make(&self, file: &FileChange) -> Result<(), WriteRefusal> {
        self.unprotected(&file.path)?;
        if [&file.old, &file.new].into_iter().flatten().any(|it| it.form == Form::Link) {
            self.may_be_link(&file.path)?;
        }
        file.old.iter().try_for_each(writable)
    }

    /// Gives each side the mode bits that the copy lacked. Returns the paths that do not fit.
    fn fit(&self, files: &mut [FileChange]) -> Vec<String> {
        let pivots = Pivots::of(files);
        let fits = |file: &mut FileChange| match (self.look(&file.path, &pivots), &mut file.old) {
            (Ok(Found::Content(Stamp { hash, form: Form::File(mode) })), Some(old)) => {
                if let Some(Stamp { form: Form::File(new_mode), .. }) = &mut file.new {
                    *new_mode |= mode & !COPIED_BITS;
                }
                hash == old.hash && std::mem::replace(&mut old.form, Form::File(mode)) == Form::File(mode & COPIED_BITS)
            }
            (found, old) => found.is_ok_and(|it| it.is(old)),
        };
        files.iter_mut().filter_map(|file| (!fits(file)).then(|| file.path.clone())).collect()
    }
}

impl Batch {
    /// A file that is gone from one path and is the same at another has been renamed.
    pub fn pair_renames(&mut self) {
        let files = &mut self.files;
        let mut gone = HashMap::<_, Vec<_>>::new();
        for (index, file) in files.iter().enumerate().rev().filter(|(_, it)| it.new.is_none()) {
            gone.entry(file.old.clone()).or_default().push(index);
        }
        for index in 0..files.len() {
            if files[index].old.is_none()
                && let Some(from) = gone.get_mut(&files[index].new).and_then(Vec::pop)
            {
                files[index].counterpart = Some(files[from].path.clone());
                files[from].counterpart = Some(files[index].path.clone());
            }
        }
        // The new name comes first, so that the content has a name at every moment.
        files.sort_by_key(|it| it.new.is_none());
    }
}
