//! Where one command may write.

use std::fs;
use std::path::{Path, PathBuf};

use super::manifests::{self, normalized};
use super::survey::is_protected;
use super::{Layout, Survey};
use crate::sandbox::placeholders;

/// For a command that is run above its crates, how many of them get a build folder made ahead.
const MOST_CRATES: usize = 8;

/// Any of these may be missing still.
#[derive(Default)]
pub struct Writable {
    pub folders: Vec<PathBuf>,
    /// Cargo's build folders. A frozen copy has its own in their place.
    pub cargo_folders: Vec<PathBuf>,
    pub lock_files: Vec<PathBuf>,
}

impl Layout {
    /// Cargo's root for a command in `cwd`, unless it lies outside and is not known to be the project's.
    pub fn cargo_root(&self, cwd: &Path, survey: &Survey) -> Option<PathBuf> {
        let root = manifests::cargo_root(cwd, &|path| self.read(path))?;
        (root.starts_with(&self.policy.root) || Some(&root) == survey.enclosing.as_ref()).then_some(root)
    }

    pub fn go_root(&self, cwd: &Path) -> Option<PathBuf> {
        cwd.ancestors().find(|it| self.actual(&it.join(manifests::GO)).exists()).map(Path::to_owned)
    }

    pub(super) fn writable(&self, survey: &Survey, cwd: &Path) -> Writable {
        let crates = self.crates(survey, cwd);
        let go_sum = self.go_root(cwd).filter(|it| it.starts_with(&self.policy.root)).map(|it| it.join("go.sum"));
        let expected = crates.iter().map(|it| it.join("Cargo.lock")).chain(go_sum);
        let mut lock_files = survey.lock_files.clone();
        lock_files.extend(expected.filter(|it| !is_protected(&self.workspace, it)));
        let mut cargo_folders = self.cargo_folders(survey, cwd, &crates);
        let mut folders = [&survey.folders[..], &survey.missing].concat();
        folders.retain(|it| !cargo_folders.contains(it));
        for list in [&mut folders, &mut cargo_folders, &mut lock_files] {
            list.sort();
            list.dedup();
        }
        Writable { folders, cargo_folders, lock_files }
    }

    /// The roots of the Cargo projects that a command in `cwd` is likely to build.
    fn crates(&self, survey: &Survey, cwd: &Path) -> Vec<PathBuf> {
        if let Some(root) = self.cargo_root(cwd, survey) {
            return vec![root];
        }
        let beneath = survey.manifests.iter().filter(|it| it.ends_with(manifests::CARGO) && it.starts_with(cwd));
        let mut crates: Vec<_> = beneath.filter_map(|it| self.cargo_root(it.parent()?, survey)).collect();
        crates.sort_by_cached_key(|it| (it.iter().count(), it.clone()));
        crates.dedup();
        crates.truncate(MOST_CRATES);
        crates
    }

    fn cargo_folders(&self, survey: &Survey, cwd: &Path, crates: &[PathBuf]) -> Vec<PathBuf> {
        let root = &self.policy.root;
        let made = placeholders::made(&self.policy.folder());
        let is_ignored = |path: &Path| survey.folders.iter().chain(&survey.missing).any(|it| path.starts_with(it));
        // A cell chooses `cwd` and may add a manifest, so in the workspace a name alone proves nothing.
        let holds_no_source = |path: &PathBuf| is_ignored(path) || !path.exists() || made.contains(path);
        let (users, repositorys) = self.configured_cargo_folders(cwd);
        let mut folders = Vec::new();
        // A frozen copy pays for a cache of its own for each, so it gets none that it has no use for.
        for folder in users.into_iter().filter(|_| self.frozen.is_none() || !crates.is_empty()) {
            if !folder.starts_with(root) {
                folders.extend(real_place(&folder).filter(|it| !root.starts_with(it) && !self.machine.is_too_wide(it)));
            } else if holds_no_source(&folder) || self.authorship().read(&folder.join("CACHEDIR.TAG")).is_some() {
                folders.push(folder);
            }
        }
        folders.extend(repositorys.into_iter().filter(|it| is_ignored(it)));
        let usual = crates.iter().map(|it| it.join("target"));
        folders.extend(usual.filter(|it| !it.starts_with(root) || holds_no_source(it)));
        let of_other_crates = |it: &&PathBuf| it.ends_with("target") && it.with_file_name(manifests::CARGO).exists();
        folders.extend(survey.folders.iter().filter(of_other_crates).cloned());
        folders.retain(|it| !is_protected(&self.workspace, it));
        folders
    }

    /// The build folders that the user's variables and settings name, and those that the repository's do.
    fn configured_cargo_folders(&self, cwd: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let variables = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
        let values = variables.iter().filter_map(std::env::var_os).filter(|it| !it.is_empty());
        let (mut users, mut repositorys): (Vec<_>, _) =
            (values.map(|it| normalized(&cwd.join(it))).collect(), Vec::new());
        let read = |path: &Path| self.read(path);
        let cargo_home = self.machine.cargo_home.as_deref();
        let at_home = cargo_home.and_then(|it| Some((it.parent()?, read(&it.join("config.toml"))?.parse().ok()?)));
        for (folder, settings) in manifests::cargo_settings(cwd, &read).chain(at_home) {
            let values = ["target-dir", "build-dir"].map(|key| settings.get("build")?.get(key)?.as_str());
            let named =
                values.into_iter().flatten().filter(|it| !it.contains('{')).map(|it| normalized(&folder.join(it)));
            if folder.starts_with(&self.policy.repository_root) { &mut repositorys } else { &mut users }.extend(named);
        }
        (users, repositorys)
    }
}

/// Where `folder` is or would be, links resolved. Its parents are made, as Cargo would make them.
fn real_place(folder: &Path) -> Option<PathBuf> {
    folder.canonicalize().ok().or_else(|| {
        let parent = folder.parent()?;
        Some(fs::create_dir_all(parent).and_then(|()| parent.canonicalize()).ok()?.join(folder.file_name()?))
    })
}
