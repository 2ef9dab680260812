//! The rules for a frozen copy, which borrows from the live workspace what a snapshot leaves out.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::survey::is_output;
use super::writable::Writable;
use super::{Layout, Survey};
use crate::confine::Launch;
use crate::confine::environment::Environment;
use crate::confine::terms::View;
use crate::sandbox::placeholders::Kind;
use crate::sandbox::reach::{Grant, Reach};
use crate::snapshot::Frozen;
use crate::toolchains::{is_package_folder, package_managers};

pub struct FrozenCopy<'a> {
    pub layout: &'a Layout,
    pub frozen: &'a Frozen,
    pub survey: &'a Survey,
    pub writable: &'a Writable,
}

impl FrozenCopy<'_> {
    /// The copy takes the workspace's place, and what it lacks is mounted into it.
    pub fn mount(&self, reach: &mut Reach, launch: &Launch) -> io::Result<()> {
        let Self { layout, frozen, writable, .. } = self;
        reach.clear(&layout.terms.root);
        reach.set(&layout.terms.root, Grant::ReadFrom(frozen.tree().into()));
        self.mount_leftovers(reach)?;
        self.mount_folders(reach)?;
        self.mount_lock_files(reach)?;
        for folder in writable.folders.iter().chain(&writable.build_folders) {
            frozen
                .entries_of(layout.inside(folder))
                .iter()
                .try_for_each(|name| self.uncover(reach, &folder.join(name)))?;
        }
        // Make and its kin compare times, and cannot know which bytes the outputs they find came from.
        let has_outputs =
            |folder: &PathBuf| is_output(folder) && folder.read_dir().is_ok_and(|mut it| it.next().is_some());
        if !package_managers().any(|it| it.builds_alone.contains(&launch.program_name()))
            && writable.folders.iter().any(has_outputs)
        {
            frozen.renew_times()?;
        }
        Ok(())
    }

    fn mount_leftovers(&self, reach: &mut Reach) -> io::Result<()> {
        let Self { layout, frozen, survey, .. } = self;
        let git = layout.terms.root.join(".git");
        for path in survey.leftovers.iter().chain([&git]).filter(|it| !frozen.holds(layout.inside(it))) {
            if let Ok(target) = path.read_link() {
                frozen.add_link(layout.inside(path), &target)?;
            } else if path.exists() && frozen.make_room(layout.inside(path), path.is_dir())? {
                reach.set(path, Grant::Read);
            }
        }
        Ok(())
    }

    fn mount_folders(&self, reach: &mut Reach) -> io::Result<()> {
        let Self { layout, frozen, writable, .. } = self;
        for folder in &writable.folders {
            let grant = match (self.is_dry_run(), folder.exists()) {
                _ if !self.make_room(folder, Kind::Folder)? => continue,
                (true, false) => Grant::WriteTo(frozen.disposable_folder(folder)?),
                (true, true) if is_output(folder) || is_package_folder(folder) => {
                    Grant::Overlay(frozen.disposable_folder(folder)?)
                }
                _ if layout.ensure(folder, Kind::Folder) => Grant::Write,
                _ => continue,
            };
            reach.set(folder, grant);
        }
        for folder in &writable.build_folders {
            let has_room = match reach.governing(folder) {
                // The folder around it is this job's alone, so it needs no stand-in.
                Some(Grant::WriteTo(_)) => false,
                Some(Grant::Write | Grant::Overlay(_)) => layout.ensure(folder, Kind::BuildFolder),
                _ => self.make_room(folder, Kind::BuildFolder)?,
            };
            if has_room {
                reach.set(folder, Grant::WriteTo(frozen.build_cache(folder)?));
            }
        }
        Ok(())
    }

    /// Each is a copy that goes with the job. Any but an ignored one starts as the snapshot has it.
    fn mount_lock_files(&self, reach: &mut Reach) -> io::Result<()> {
        let Self { layout, frozen, survey, writable } = self;
        for file in &writable.lock_files {
            let is_borrowed = survey.leftovers.contains(file) || !file.starts_with(&layout.terms.root);
            let is_frozen = frozen.holds(layout.inside(file));
            let is_expected = package_managers().any(|it| file.ends_with(it.lock_file));
            if (is_frozen || is_borrowed || is_expected) && self.make_room(file, Kind::File)? {
                let content = if is_frozen { Some(layout.actual(file)) } else { is_borrowed.then(|| file.clone()) };
                let content = content.filter(|it| it.exists());
                reach.set(file, Grant::WriteTo(frozen.disposable_file(file, content.as_deref())?));
            }
        }
        Ok(())
    }

    /// Shows the frozen version of source that lies in a folder which is mounted over the copy.
    fn uncover(&self, reach: &mut Reach, path: &Path) -> io::Result<()> {
        let copy = self.layout.actual(path);
        let mut mount_point = path.to_owned();
        if let (Some(Grant::WriteTo(folder)), Some(name)) = (reach.governing(path), path.file_name()) {
            mount_point = folder.join(name);
            let _ = if copy.is_dir() { fs::create_dir(&mount_point) } else { File::create_new(&mount_point).map(drop) };
        }
        let kind_of = |path: &Path| path.symlink_metadata().ok().map(|it| it.file_type());
        let is_shown = match copy.read_link() {
            Ok(target) => mount_point.read_link().is_ok_and(|it| it == target),
            Err(_) if kind_of(&copy) != kind_of(&mount_point) => false,
            Err(_) => {
                reach.set(path, Grant::ReadFrom(copy));
                true
            }
        };
        if is_shown || self.is_dry_run() {
            return Ok(());
        }
        Err(io::Error::other(format!("{} is no longer what the snapshot has there; run it again", path.display())))
    }

    /// Outside the copy, a mount point is a placeholder like any other.
    fn make_room(&self, path: &Path, kind: Kind) -> io::Result<bool> {
        match path.strip_prefix(&self.layout.terms.root) {
            Ok(inside) => self.frozen.make_room(inside, kind != Kind::File),
            Err(_) => Ok(self.layout.ensure(path, kind)),
        }
    }

    fn is_dry_run(&self) -> bool {
        matches!(self.layout.terms.view, View::DryRun { .. })
    }

    /// Without mounts the copy stays where it is, with links to what it lacks.
    pub fn link(&self, reach: &mut Reach, environment: &mut Environment) -> io::Result<()> {
        let Self { layout, frozen, survey, writable } = self;
        reach.set(&layout.terms.root, Grant::Read);
        reach.set(frozen.top(), Grant::Read);
        self.link_surroundings();
        for path in survey.leftovers.iter().filter(|it| !writable.lock_files.contains(it)) {
            frozen.add_link(layout.inside(path), path)?;
        }
        for folder in &writable.folders {
            if folder.exists() && !is_output(folder) && !frozen.holds(layout.inside(folder)) {
                frozen.add_link(layout.inside(folder), folder)?;
                reach.set(folder, if is_package_folder(folder) { Grant::Read } else { Grant::Write });
            } else if frozen.make_room(layout.inside(folder), true)? {
                reach.set(layout.actual(folder), Grant::Write);
            }
        }
        if let Some(folder) = writable.build_folders.first() {
            let cache = frozen.build_cache(folder)?;

            environment.extend(writable.build_variables.iter().map(|name| (name.into(), cache.clone().into())));
            reach.set(cache, Grant::Write);
        }
        for file in &writable.lock_files {
            let copy = self.mirrored(file);
            if !copy.exists() && copy.parent().is_some_and(|it| it.canonicalize().is_ok_and(|real| real == it)) {
                let is_borrowed = survey.leftovers.contains(file) || !file.starts_with(&layout.terms.root);
                let content = is_borrowed.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
                File::create_new(&copy).and_then(|mut it| it.write_all(&content))?;
            }
            reach.set(copy, Grant::Write);
        }
        Ok(())
    }

    /// Links what the project uses outside the workspace, so that a `../` still leads to it.
    fn link_surroundings(&self) {
        let (root, outside) = (&self.layout.terms.root, &self.survey.outside);
        let is_used = |path: &PathBuf| outside.iter().any(|it| it.starts_with(path) || path.starts_with(it));
        let is_own = |path: &PathBuf| {
            root.starts_with(path) || path.ends_with(".git") || self.writable.lock_files.contains(path)
        };
        for folder in root.ancestors().skip(1).filter(|it| is_used(&it.to_path_buf())) {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
            for entry in entries.filter(|it| is_used(it) && !is_own(it)) {
                let _ = std::os::unix::fs::symlink(&entry, self.mirrored(&entry));
            }
        }
    }

    fn mirrored(&self, path: &Path) -> PathBuf {
        self.frozen.top().join(path.strip_prefix("/").unwrap_or(path))
    }
}
