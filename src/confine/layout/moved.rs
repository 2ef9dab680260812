//! The rules for a frozen copy that has a path of its own, because there are no mounts.
//!
//! The live source is hidden, so that whatever still leads to it fails instead of checking other bytes.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::borrowing::is_small;
use super::{Layout, Scene, git};
use crate::base::lock;
use crate::confine::environment::{Environment, matches};
use crate::sandbox::loan::Loan;
use crate::sandbox::reach::{Grant, Reach};
use crate::snapshot::Frozen;
use crate::toolchains::{self, cmake, is_package_folder, needs, pairs};

/// A folder that holds one of these has the live workspace's path written all over it.
const MARKS_OF_A_BUILD: [&str; 3] = ["CACHEDIR.TAG", cmake::CACHE, "build.ninja"];

impl Layout {
    /// The job's frozen copy, if that has a path of its own.
    pub fn moved_copy(&self) -> Option<&Frozen> {
        self.frozen.as_ref().filter(|_| !self.terms.mounts_snapshot())
    }

    /// Gives a copy with no mounts empty package `folders`, since it cannot change those that it would borrow.
    /// Says which ones.
    pub fn start_packages_afresh(&self, folders: impl Iterator<Item = PathBuf>) -> io::Result<Vec<PathBuf>> {
        let Some(frozen) = self.moved_copy() else { return Ok(Vec::new()) };
        let borrowed = &self.survey()?.open_folders;
        folders
            .filter(|it| borrowed.contains(it))
            .map(|it| frozen.make_room(self.inside(&it), true).map(|_| it))
            .collect()
    }

    /// From now on the workspace's own `folders` are hidden as its source is, since they have other packages.
    pub fn stop_borrowing(&self, folders: Vec<PathBuf>) {
        lock(&self.renewed).extend(folders);
    }

    fn is_renewed(&self, folder: &Path) -> bool {
        lock(&self.renewed).iter().any(|it| it == folder)
    }
}

impl Scene<'_> {
    pub fn show_moved(&self, frozen: &Frozen, reach: &mut Reach) -> io::Result<Option<Loan>> {
        let Self { layout, builds, .. } = self;
        reach.clear(&layout.terms.root);
        reach.set(&layout.terms.root, Grant::Hidden);
        reach.set(frozen.top(), Grant::Read);
        self.link_surroundings(frozen);
        for path in self.borrow_files(frozen)? {
            frozen.add(layout.inside(&path), |place| git::link(frozen, &path, place))?;
            reach.set(path, Grant::Read);
        }
        for path in self.tracked_secrets()? {
            frozen.add(layout.inside(path), |link| symlink(path, link))?;
        }
        for folder in self.borrowed_folders() {
            if (layout.is_renewed(folder) || self.borrow_folder(frozen, folder, reach)?) && self.may_write {
                reach.set(layout.seen(folder), Grant::Write);
            }
        }
        if !self.may_write {
            return Ok(None);
        }
        // Each project needs a cache of its own, since Cargo takes two packages of one name for the same.
        for folder in builds.folders.iter().filter(|it| it.starts_with(&layout.terms.root)).chain(&builds.elsewhere) {
            let cache = frozen.build_cache(folder)?;
            if let Ok(inside) = folder.strip_prefix(&layout.terms.root) {
                frozen.add(inside, |link| symlink(&cache, link))?;
            }
            reach.set(cache, Grant::Write);
        }
        for file in &builds.outside_lock_files {
            let copy = mirrored(frozen, file);
            if !copy.exists() && copy.parent().is_some_and(|it| it.canonicalize().is_ok_and(|real| real == it)) {
                fs::write(&copy, fs::read(file).unwrap_or_default())?;
            }
            reach.set(copy, Grant::Write);
        }
        self.outdate_borrowed_outputs(frozen)?;
        reach.set(frozen.tree(), Grant::Lent);
        layout.lend(frozen.tree(), vec![frozen.tree().into()]).map(Some)
    }

    /// Points at the copy all that would lead to a hidden part of the live workspace.
    pub fn redirect(&self, frozen: &Frozen, environment: &mut Environment) -> io::Result<()> {
        let Self { layout, survey, builds, .. } = self;
        if let Some(folder) = builds.elsewhere.as_ref().filter(|_| self.may_write) {
            let cache = frozen.build_cache(folder)?;
            environment.extend(builds.variables.iter().map(|name| (name.into(), cache.clone().into())));
        }
        environment.extend(pairs(|it| it.moved_settings).map(|(name, value)| (name.into(), value.into())));
        let is_hidden = |path: &PathBuf| {
            let mut borrowed = self.borrowed_folders().filter(|it| !layout.is_renewed(it));
            path.starts_with(&layout.terms.root) && !borrowed.any(|it| path.starts_with(it))
        };
        let searched =
            toolchains::editable_installs(if self.runs_foreign_python() { &[] } else { &survey.open_folders });
        for name in needs(|it| it.path_variables).chain(["PATH"]) {
            let present = environment.get(std::ffi::OsStr::new(name)).map(std::env::split_paths).into_iter().flatten();
            let added = searched.iter().filter(|(variable, path)| *variable == name && is_hidden(path));
            let paths: Vec<_> = present.chain(added.map(|(_, path)| path.clone())).collect();
            if paths.iter().any(is_hidden) {
                let moved = paths.iter().map(|it| if is_hidden(it) { layout.seen(it) } else { it.clone() });
                environment.insert(name.into(), std::env::join_paths(moved).map_err(io::Error::other)?);
            }
        }
        Ok(())
    }

    /// Such a Python knows nothing of what is installed in the project's own environment.
    fn runs_foreign_python(&self) -> bool {
        // A command has the project's own programs on its PATH.
        let is_from_path = |it: &String| toolchains::python::TOOLCHAIN.programs.contains(&it.as_str());
        !self.layout.terms.is_command && self.launch.command.first().is_some_and(is_from_path)
    }

    /// Says whether the copy now has a folder for `folder`.
    fn borrow_folder(&self, frozen: &Frozen, folder: &Path, reach: &mut Reach) -> io::Result<bool> {
        let (inside, has_packages) = (self.layout.inside(folder), is_package_folder(folder));
        if !has_packages && MARKS_OF_A_BUILD.iter().any(|mark| folder.join(mark).exists()) {
            return self.borrow_cmake_options(frozen, folder);
        }
        let has_secrets = self.survey.secrets.iter().any(|it| it.starts_with(folder));
        let origin = self.origin(folder).unwrap_or_else(|| folder.into());
        if has_packages || has_secrets || self.holds_build_folder(folder) || !is_small(&origin) {
            frozen.add(inside, |shadow| self.shadow(folder, shadow))?;
            reach.set(folder, Grant::Read);
        } else {
            frozen.add_copy(inside, &origin)?;
        }
        Ok(self.layout.seen(folder).symlink_metadata().is_ok_and(|it| it.is_dir()))
    }

    fn holds_build_folder(&self, folder: &Path) -> bool {
        self.builds.folders.iter().any(|it| it.starts_with(folder) && it.exists())
    }

    /// Without them, CMake would check another configuration than the workspace's.
    fn borrow_cmake_options(&self, frozen: &Frozen, folder: &Path) -> io::Result<bool> {
        let file = folder.join(cmake::CACHE);
        let is_shown = file.symlink_metadata().is_ok_and(|it| it.is_file()) && !self.survey.secrets.contains(&file);
        // A rule of make's might take the folder for a finished build.
        if !is_shown || !self.launch.words().any(|it| it == "cmake") {
            return Ok(false);
        }
        let [live, copy] = [&self.layout.terms.root, frozen.tree()].map(Path::to_string_lossy);
        let options = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
        let mut parts = options.split(&*live);
        let first = parts.next().unwrap_or_default().to_owned();
        let moved = parts.fold(first, |text, rest| {
            text + if rest.starts_with(['/', ';', ' ', '\n']) { &copy } else { &live } + rest
        });
        frozen.add(self.layout.inside(&file), |place| fs::write(place, &moved))
    }

    /// Makes `shadow`, with a link for each entry of `folder`. A link of the workspace's own then leads into the copy.
    fn shadow(&self, folder: &Path, shadow: &Path) -> io::Result<()> {
        fs::create_dir(shadow)?;
        for entry in folder.read_dir()? {
            let (name, path) = entry.map(|it| (it.file_name(), it.path()))?;
            let is_in = |column| needs(column).any(|pattern| matches(pattern, &name.to_string_lossy()));
            match path.read_link() {
                Ok(target) => symlink(self.layout.seen(&target), shadow.join(&name))?,
                Err(_) if is_in(|it| it.package_caches) || self.builds.folders.contains(&path) => {}
                Err(_) if is_in(|it| it.package_groups) && path.is_dir() || self.holds_build_folder(&path) => {
                    self.shadow(&path, &shadow.join(&name))?;
                }
                Err(_) => symlink(&path, shadow.join(&name))?,
            }
        }
        Ok(())
    }

    /// Links what the project uses outside the workspace, so that a `../` still leads to it.
    fn link_surroundings(&self, frozen: &Frozen) {
        let (root, outside) = (&self.layout.terms.root, &self.survey.outside);
        let is_used = |path: &Path| outside.iter().any(|it| it.starts_with(path) || path.starts_with(it));
        let is_own = |path: &PathBuf| root.starts_with(path) || self.builds.outside_lock_files.contains(path);
        for folder in root.ancestors().skip(1).filter(|it| is_used(it)) {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
            for entry in entries.filter(|it| is_used(it) && !is_own(it)) {
                let _ = git::link(frozen, &entry, &mirrored(frozen, &entry));
            }
        }
        // Yarn's Plug'n'Play names its cache by such a path.
        let at_home =
            self.layout.machine.home.iter().flat_map(|home| needs(|it| it.at_home).map(|name| home.join(name)));
        for folder in at_home.filter(|it| it.exists() && !it.starts_with(root) && !root.starts_with(it)) {
            let link = mirrored(frozen, &folder);
            let _ = link.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| symlink(&folder, &link));
        }
    }
}

fn mirrored(frozen: &Frozen, path: &Path) -> PathBuf {
    frozen.top().join(path.strip_prefix("/").unwrap_or(path))
}
