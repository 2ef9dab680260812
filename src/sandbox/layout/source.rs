//! The rules for the project itself: its source, live or frozen, and the places where builds write.

use std::io;
use std::path::{Path, PathBuf};

use super::machine::hide_if_it_holds_a_login;
use super::manifests::{self, normalized};
use super::survey::is_output;
use super::{Layout, Purpose, Survey};
use crate::sandbox::Launch;
use crate::sandbox::environment::Environment;
use crate::sandbox::placeholders::{self, Kind};
use crate::sandbox::policy::View;
use crate::sandbox::reach::{Grant, Reach};
use crate::snapshot::Frozen;

/// For a command that is run above its crates, how many of them get a build folder made ahead.
const MOST_CRATES: usize = 8;

/// Where one command may write. Any of these may be missing still.
#[derive(Default)]
struct Writable {
    folders: Vec<PathBuf>,
    /// Cargo's build folders. For a frozen copy they are replaced with its own.
    cargo_folders: Vec<PathBuf>,
    lock_files: Vec<PathBuf>,
}

impl Layout {
    pub(super) fn add_source(
        &self,
        reach: &mut Reach,
        environment: &mut Environment,
        survey: &Survey,
        purpose: Purpose,
        launch: &Launch,
    ) -> io::Result<()> {
        let mut writable =
            if self.policy.view == View::ReadOnly { Writable::default() } else { self.writable(survey, launch) };
        if purpose != Purpose::Command {
            writable = Writable { lock_files: writable.lock_files, ..Writable::default() };
        }
        match &self.frozen {
            None => self.add_live(reach, &writable),
            Some(frozen) if self.policy.mounts_snapshot() => {
                self.add_mounted(reach, frozen, survey, &writable, launch)?
            }
            Some(frozen) => self.add_unmounted(reach, environment, frozen, survey, &writable)?,
        }
        survey.kept.iter().for_each(|path| reach.freeze(path));
        survey.secrets.iter().for_each(|path| reach.set(path, Grant::Hidden));
        if let Some(git) = &survey.git_folder {
            hide_if_it_holds_a_login(reach, &git.join("config"));
        }
        Ok(())
    }

    /// Cargo's root for a command in `cwd`, unless it lies outside and is not known to be the project's.
    pub fn cargo_root(&self, cwd: &Path, survey: &Survey) -> Option<PathBuf> {
        let root = manifests::cargo_root(cwd, &|path| self.read(path))?;
        (root.starts_with(&self.policy.root) || Some(&root) == survey.enclosing.as_ref()).then_some(root)
    }

    /// The text that the command finds at `path`.
    pub fn read(&self, path: &Path) -> Option<String> {
        std::fs::read_to_string(Some(self.actual(path)).filter(|it| it.is_file())?).ok()
    }

    fn writable(&self, survey: &Survey, launch: &Launch) -> Writable {
        let cwd = self.cwd(launch);
        let mut crates = Vec::from_iter(self.cargo_root(&cwd, survey));
        if crates.is_empty() {
            let beneath = survey.manifests.iter().filter(|it| it.ends_with(manifests::CARGO) && it.starts_with(&cwd));
            crates.extend(beneath.filter_map(|it| self.cargo_root(it.parent()?, survey)));
            crates.sort_by_cached_key(|it| (it.iter().count(), it.clone()));
            crates.dedup();
            crates.truncate(MOST_CRATES);
        }
        let is_open =
            |path: &PathBuf| !self.is_protected(path) && path.parent().is_some_and(|it| self.holds_no_link(it));
        let is_ignored = |path: &Path| survey.folders.iter().chain(&survey.missing).any(|it| path.starts_with(it));
        let mut cargo_folders = self.moved_cargo_folders(&cwd, !crates.is_empty());
        cargo_folders.retain(|(folder, is_trusted)| {
            (*is_trusted && !self.policy.root.starts_with(folder)) || is_ignored(folder)
        });
        let mut cargo_folders: Vec<_> = cargo_folders.into_iter().map(|(folder, _)| folder).collect();
        let is_free = |path: &PathBuf| is_ignored(path) || !path.exists() || !path.starts_with(&self.policy.root);
        cargo_folders.extend(crates.iter().map(|it| it.join("target")).filter(is_open).filter(is_free));
        // Those of other crates too, for a command that changes folder.
        let beside_manifest = |it: &&PathBuf| it.ends_with("target") && it.with_file_name(manifests::CARGO).exists();
        cargo_folders.extend(survey.folders.iter().filter(beside_manifest).cloned());

        let go_sum = cwd.ancestors().take_while(|it| it.starts_with(&self.policy.root));
        let go_sum =
            go_sum.filter(|it| self.actual(&it.join(manifests::GO)).exists()).map(|it| it.join("go.sum")).take(1);
        let mut lock_files = survey.lock_files.clone();
        lock_files.extend(crates.iter().map(|it| it.join("Cargo.lock")).chain(go_sum).filter(is_open));
        let mut folders = [&survey.folders[..], &survey.missing].concat();
        folders.retain(|it| !cargo_folders.contains(it));
        for list in [&mut folders, &mut cargo_folders, &mut lock_files] {
            list.sort();
            list.dedup();
        }
        Writable { folders, cargo_folders, lock_files }
    }

    fn is_protected(&self, path: &Path) -> bool {
        super::survey::is_protected(&self.workspace, path)
    }

    fn holds_no_link(&self, folder: &Path) -> bool {
        let actual = self.actual(folder);
        actual.canonicalize().is_ok_and(|real| real == actual)
    }

    /// The build folders that settings name, and for each whether the user rather than the repository said so.
    fn moved_cargo_folders(&self, cwd: &Path, is_cargo_project: bool) -> Vec<(PathBuf, bool)> {
        let variables = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
        let values = variables.iter().filter_map(std::env::var_os).filter(|it| !it.is_empty());
        let mut named: Vec<_> = values.map(|it| (cwd.join(it), true)).collect();
        let read = |path: &Path| self.read(path);
        let cargo_home = self.machine.cargo_home.as_deref();
        let users = cargo_home.and_then(|it| Some((it.parent()?, read(&it.join("config.toml"))?.parse().ok()?)));
        for (folder, settings) in manifests::cargo_settings(cwd, &read).chain(users) {
            let values = ["target-dir", "build-dir"].map(|key| settings.get("build")?.get(key)?.as_str());
            let values = values.into_iter().flatten().filter(|it| !it.contains('{'));
            named.extend(values.map(|it| (folder.join(it), !folder.starts_with(&self.policy.repository_root))));
        }
        let settled = named.into_iter().filter_map(|(folder, is_trusted)| {
            let folder = normalized(&folder);
            if folder.starts_with(&self.policy.root) {
                // Relative to a `cwd` that a cell chose, it could be a folder of source.
                let is_new = !folder.exists() || placeholders::made(&self.policy.folder()).contains(&folder);
                return Some((folder.clone(), is_trusted && (is_new || folder.join("CACHEDIR.TAG").exists())));
            }
            if is_trusted && is_cargo_project {
                folder.parent().map(std::fs::create_dir_all);
            }
            let real = folder
                .canonicalize()
                .ok()
                .or_else(|| Some(folder.parent()?.canonicalize().ok()?.join(folder.file_name()?)))?;
            Some((real, is_trusted && !self.machine.is_too_wide(&folder)))
        });
        settled.collect()
    }

    fn ensure(&self, path: &Path, kind: Kind) -> bool {
        let is_direct = path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent));
        is_direct && placeholders::ensure(&self.policy.folder(), path, kind)
    }

    fn add_live(&self, reach: &mut Reach, writable: &Writable) {
        reach.set(&self.policy.root, Grant::Read);
        let folders = writable.folders.iter().chain(&writable.cargo_folders).map(|it| (it, Kind::Folder));
        for (path, kind) in folders.chain(writable.lock_files.iter().map(|it| (it, Kind::File))) {
            if self.ensure(path, kind) {
                reach.set(path, Grant::Write);
            }
        }
    }

    /// The frozen copy takes the workspace's place, and what it lacks is mounted into it.
    fn add_mounted(
        &self,
        reach: &mut Reach,
        frozen: &Frozen,
        survey: &Survey,
        writable: &Writable,
        launch: &Launch,
    ) -> io::Result<()> {
        let root = &self.policy.root;
        let is_dry = matches!(self.policy.view, View::DryRun { .. });
        reach.clear(root);
        reach.set(root, Grant::ReadFrom(frozen.tree().into()));
        // Outside the copy, a mount point is a placeholder like any other.
        let make_room = |path: &Path, kind| match path.strip_prefix(root) {
            Ok(inside) => frozen.make_room(inside, kind == Kind::Folder),
            Err(_) => Ok(self.ensure(path, kind)),
        };
        for path in
            survey.leftovers.iter().cloned().chain([root.join(".git")]).filter(|it| !frozen.holds(self.inside(it)))
        {
            if let Ok(target) = path.read_link() {
                frozen.add_link(self.inside(&path), &target)?;
            } else if path.exists() && make_room(&path, if path.is_dir() { Kind::Folder } else { Kind::File })? {
                reach.set(&path, Grant::Read);
            }
        }
        for folder in &writable.folders {
            if !make_room(folder, Kind::Folder)? {
                continue;
            }
            let grant = match (is_dry, folder.exists()) {
                (true, false) => Grant::WriteTo(frozen.disposable_folder(folder)?),
                (true, true) if is_output(folder) || is_dependencies(folder) => {
                    Grant::Overlay(frozen.disposable_folder(folder)?)
                }
                _ if self.ensure(folder, Kind::Folder) => Grant::Write,
                _ => continue,
            };
            reach.set(folder, grant);
            // Make and its kin compare times, and cannot know which bytes those outputs came from.
            if launch.program_name() != "cargo"
                && is_output(folder)
                && folder.read_dir().is_ok_and(|mut it| it.next().is_some())
            {
                frozen.renew_times()?;
            }
        }
        for folder in &writable.cargo_folders {
            if writable.folders.iter().any(|it| folder.starts_with(it)) && !self.ensure(folder, Kind::Folder) {
                continue;
            }
            if make_room(folder, Kind::Folder)? {
                reach.set(folder, Grant::WriteTo(frozen.build_cache(folder)?));
            }
        }
        for folder in writable.folders.iter().chain(&writable.cargo_folders).filter(|it| it.starts_with(root)) {
            for name in frozen.entries_of(self.inside(folder)) {
                self.cover_with_copy(reach, &folder.join(name))?;
            }
        }
        for file in &writable.lock_files {
            let is_frozen = frozen.holds(self.inside(file));
            let is_ignored = survey.leftovers.contains(file) || !file.starts_with(root);
            if (is_frozen || is_ignored || !file.exists() || is_dry) && make_room(file, Kind::File)? {
                let original = if is_frozen { Some(self.actual(file)) } else { is_ignored.then(|| file.clone()) };
                reach.set(file, Grant::WriteTo(frozen.disposable_file(file, original.as_deref())?));
            }
        }
        Ok(())
    }

    /// Shows the frozen version of source that lies in a folder which is mounted over the copy.
    fn cover_with_copy(&self, reach: &mut Reach, path: &Path) -> io::Result<()> {
        let copy = self.actual(path);
        let kind_of = |path: &Path| path.symlink_metadata().ok().map(|it| it.file_type());
        let mount_point = match path.parent().and_then(|it| Some((it, reach.governing(it)?))) {
            Some((_, Grant::WriteTo(folder))) => {
                let point = folder.join(path.file_name().unwrap_or_default());
                let _ = if copy.is_dir() {
                    std::fs::create_dir(&point)
                } else {
                    std::fs::File::create_new(&point).map(drop)
                };
                point
            }
            _ => path.to_owned(),
        };
        if !copy.is_symlink() && kind_of(&copy) == kind_of(&mount_point) {
            reach.set(path, Grant::ReadFrom(copy));
        } else if matches!(self.policy.view, View::Isolated { .. })
            && path.read_link().ok() != copy.read_link().ok().or(Some("".into()))
        {
            return Err(io::Error::other(format!(
                "{} changed after the snapshot was taken; run it again",
                path.display()
            )));
        }
        Ok(())
    }

    /// The frozen copy stays where it is, with links to what it lacks.
    fn add_unmounted(
        &self,
        reach: &mut Reach,
        environment: &mut Environment,
        frozen: &Frozen,
        survey: &Survey,
        writable: &Writable,
    ) -> io::Result<()> {
        reach.set(&self.policy.root, Grant::Read);
        reach.set(frozen.tree(), Grant::Read);
        for path in &survey.leftovers {
            if !writable.lock_files.contains(path) {
                frozen.add_link(self.inside(path), path)?;
            }
        }
        for folder in &writable.folders {
            if folder.exists() && !is_output(folder) && !frozen.holds(self.inside(folder)) {
                frozen.add_link(self.inside(folder), folder)?;
                reach.set(folder, if is_dependencies(folder) { Grant::Read } else { Grant::Write });
            } else if frozen.make_room(self.inside(folder), true)? {
                reach.set(self.actual(folder), Grant::Write);
            }
        }
        if let Some(folder) = writable.cargo_folders.first() {
            let cache = frozen.build_cache(folder)?;
            environment
                .extend(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name.into(), cache.clone().into())));
            reach.set(cache, Grant::Write);
        }
        for file in writable.lock_files.iter().filter(|it| it.starts_with(&self.policy.root)) {
            if frozen.make_room(self.inside(file), false)? {
                reach.set(self.actual(file), Grant::Write);
            }
        }
        Ok(())
    }

    /// A `readable` or `writable` path that lies in the workspace. Frozen source stays frozen.
    pub(super) fn add_configured_inside(&self, reach: &mut Reach, path: &Path, grant: Grant) -> io::Result<()> {
        let is_shown = reach.governing(path).is_some_and(Grant::shows_files);
        let is_granted = match &self.frozen {
            _ if grant == Grant::Write && self.policy.view == View::ReadOnly => false,
            None if grant == Grant::Write => path.exists() || self.ensure(path, Kind::Folder),
            None => !is_shown,
            Some(frozen) if frozen.holds(self.inside(path)) || !path.exists() => false,
            Some(_) if grant == Grant::Read && is_shown && self.actual(path).exists() => false,
            Some(frozen) if self.policy.mounts_snapshot() => frozen.make_room(self.inside(path), path.is_dir())?,
            Some(frozen) => frozen.add_link(self.inside(path), path).map(|()| true)?,
        };
        if is_granted {
            reach.set(path, grant);
        }
        Ok(())
    }

    /// `path` relative to the workspace. One that lies outside stays absolute, and so is in no copy.
    fn inside<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.policy.root).unwrap_or(path)
    }
}

fn is_dependencies(folder: &Path) -> bool {
    folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists()
}
