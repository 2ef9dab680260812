//! Turning what was changed in a copy, by a command or in a draft, into a batch for this folder.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::plan::writable;
use super::transaction::Found;
use super::{Batch, FileChange, Form, Reason, Stamp, Workspace, WriteRefusal};
use crate::base::name_some;

/// The part of a mode that a snapshot holds, and so all that a copy has.
pub const COPIED_BITS: u32 = 0o777;

impl Workspace {
    /// The batch that makes `changes` here, under the same guards as any edit.
    pub fn transfer(&self, mut changes: Batch) -> Result<Batch, WriteRefusal> {
        changes.files.iter().try_for_each(|file| self.may_make(file).map_err(|it| it.at_path(&file.path)))?;
        expect_no_change_of_kind(&changes.files)?;
        let stale = self.fit(&mut changes.files);
        if let Some(first) = stale.first() {
            let names = name_some(stale.iter().map(|it| format!("{it:?}")), stale.len());
            let message = format!("{names} changed in the workspace meanwhile, so nothing was written");
            let mut refusal = WriteRefusal::new(Reason::StaleFileRevision, message).at_path(first);
            refusal.details.paths = stale;
            return Err(refusal);
        }
        pair_renames(&mut changes.files);
        changes.made_folders = self.missing_folders(&changes.files);
        let deleted = changes.files.iter().filter(|it| it.new.is_none());
        let emptied: BTreeSet<_> = deleted.flat_map(|it| folders_above(&it.path)).collect();
        changes.removed_folders = emptied.into_iter().map(String::from).collect();
        Ok(changes.with_belongings(self))
    }

    /// The paths at which this folder no longer has what `changes` started from.
    pub fn conflicts_with(&self, changes: &Batch) -> Vec<String> {
        self.fit(&mut changes.files.clone())
    }

    fn may_make(&self, file: &FileChange) -> Result<(), WriteRefusal> {
        self.unprotected(&file.path)?;
        let is_link = [&file.old, &file.new].into_iter().flatten().any(|it| it.form == Form::Link);
        if is_link && self.protected.lies_beneath(Path::new(&file.path)) {
            let message = format!("a link at {:?} would stand for protected files; ask a person to make it", file.path);
            return Err(WriteRefusal::new(Reason::PathPolicyRejected, message));
        }
        file.old.iter().try_for_each(writable)
    }

    /// Gives each side the mode bits that the copy lacked. Returns the paths that do not fit.
    fn fit(&self, files: &mut [FileChange]) -> Vec<String> {
        let fits = |file: &mut FileChange| match (self.look(&file.path), &mut file.old) {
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

fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// A write swaps files, and cannot swap a file for a folder.
fn expect_no_change_of_kind(files: &[FileChange]) -> Result<(), WriteRefusal> {
    let paths: BTreeSet<_> = files.iter().map(|it| &*it.path).collect();
    let Some(both) = paths.iter().flat_map(|it| folders_above(it)).find(|it| paths.contains(it)) else { return Ok(()) };
    let message =
        format!("{both:?} is a file on one side and a folder on the other; remove the old one in a cell of its own");
    Err(WriteRefusal::new(Reason::InvalidChange, message).at_path(both))
}

/// A file that is gone from one path and is the same at another has been renamed.
fn pair_renames(files: &mut [FileChange]) {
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
