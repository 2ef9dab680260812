//! The rules for a frozen copy that takes the workspace's place, with what a snapshot leaves out mounted into it.

use std::io;
use std::path::{Path, PathBuf};

use super::Scene;
use crate::sandbox::placeholders::Kind;
use crate::sandbox::reach::{Grant, Reach};
use crate::snapshot::Frozen;

impl Scene<'_> {
    pub fn show_mounted(&self, frozen: &Frozen, reach: &mut Reach) -> io::Result<()> {
        let root = &self.layout.terms.root;
        reach.clear(root);
        for path in self.borrow_files(frozen)? {
            if frozen.make_room(self.layout.inside(&path), path.is_dir())? {
                reach.set(path, Grant::Read);
            }
        }
        for path in self.tracked_secrets()? {
            frozen.make_room(self.layout.inside(path), false)?;
        }
        for folder in self.borrowed_folders() {
            if frozen.make_room(self.layout.inside(folder), true)? {
                reach.set(folder, self.borrowing(folder)?);
            }
        }
        if !self.may_write {
            reach.set(root, Grant::ReadFrom(frozen.tree().into()));
            return Ok(());
        }
        self.mount_builds(frozen, reach)?;
        reach.set(root, Grant::Overlay(self.layout.view()?.overlay(frozen.tree(), root)?));
        self.outdate_borrowed_outputs(frozen)
    }

    fn borrowing(&self, folder: &Path) -> io::Result<Grant> {
        Ok(if !self.may_write {
            Grant::Read
        } else if self.layout.terms.is_dry_run() {
            Grant::Overlay(self.layout.view()?.overlay(self.origin(folder).as_deref().unwrap_or(folder), folder)?)
        } else {
            Grant::Write
        })
    }

    /// The copy has its own build folders, and its own lock files even where they lie outside it.
    fn mount_builds(&self, frozen: &Frozen, reach: &mut Reach) -> io::Result<()> {
        let Self { layout, builds, .. } = self;
        let is_borrowed = |path: &PathBuf| self.borrowed_folders().any(|it| path.starts_with(it));
        for folder in &builds.folders {
            let has_room = match folder.strip_prefix(&layout.terms.root) {
                Ok(inside) if !is_borrowed(folder) => frozen.make_room(inside, true)?,
                _ => layout.ensure(folder, Kind::BuildFolder),
            };
            if has_room {
                reach.set(folder, Grant::WriteTo(frozen.build_cache(folder)?));
            }
        }
        for file in builds.outside_lock_files.iter().filter(|it| layout.ensure(it, Kind::File)) {
            reach.set(file, Grant::WriteTo(layout.view()?.stand_in(file, &fs_err::read(file)?)?));
        }
        Ok(())
    }
}
