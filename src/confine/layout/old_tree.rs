//! What the tree from before an edit needs beside its snapshot.
//!
//! A test that failed there for want of a folder, or on a build of the edit, would excuse its failure after the edit.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::borrowing::is_small;
use super::{Layout, Scene};
use crate::base::held;
use crate::toolchains::{build_folder_at, is_package_folder};

impl Layout {
    /// Copies the workspace's ignored folders into `outputs`. A link stands for each that is not worth a copy, or holds a secret.
    pub fn set_outputs_aside(&self, outputs: &Path) -> io::Result<()> {
        let (survey, unfinished) = (self.survey()?, outputs.with_extension("part"));
        fs::create_dir(&unfinished)?;
        for folder in &survey.open_folders {
            let copy = unfinished.join(self.inside(folder));
            copy.parent().map_or(Ok(()), fs::create_dir_all)?;
            let is_shared = is_package_folder(folder)
                || build_folder_at(&self.terms.root, folder).is_some()
                || survey.secrets.iter().any(|it| it.starts_with(folder));
            if is_shared || !is_small(folder) { symlink(folder, copy) } else { held::copy(folder, &copy) }?;
        }
        fs::rename(unfinished, outputs)
    }
}

impl Scene<'_> {
    /// What a copy shows in the place of the ignored `folder`. `None` if the tree is from before there was one.
    pub fn origin(&self, folder: &Path) -> Option<PathBuf> {
        let Some(outputs) = self.layout.terms.old_outputs().filter(|_| !is_package_folder(folder)) else {
            return Some(folder.into());
        };
        let copy = outputs.join(self.layout.inside(folder));
        copy.symlink_metadata().ok().map(|it| if it.is_dir() { copy } else { folder.into() })
    }

    pub fn prepare_old_tree(&self) -> io::Result<()> {
        let Layout { terms, frozen, .. } = self.layout;
        let Some((outputs, frozen)) = terms.old_outputs().zip(frozen.as_ref()) else { return Ok(()) };
        if !outputs.exists() {
            return Err(io::Error::other("the ignored folders from before the edit could not be kept"));
        }
        let source = self.layout.source()?;
        let is_borrowed = |folder: &Path| self.borrowed_folders().any(|it| terms.root.join(folder).starts_with(it));
        let mut empty = source.around.folders().filter(|it| !source.has_files_in(it) && !is_borrowed(it));
        empty.try_for_each(|it| frozen.make_room(it, true).map(drop))
    }
}
