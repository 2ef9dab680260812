//! Where one command may write.

use std::fs;
use std::path::{Path, PathBuf};

use super::survey::is_protected;
use super::{Layout, Survey};
use crate::project::Authorship;
use crate::toolchains::{PackageManager, package_managers};

/// For a command that is run above its projects, how many of them get a build folder made ahead.
const MOST_PROJECTS: usize = 8;

/// Any of these may be missing still.
#[derive(Default)]
pub struct Writable {
    pub folders: Vec<PathBuf>,
    /// A frozen copy has its own in their place.
    pub build_folders: Vec<PathBuf>,
    /// The variables that can point builds at another folder.
    pub build_variables: Vec<&'static str>,
    pub lock_files: Vec<PathBuf>,
}

impl Layout {
    /// The root for a command in `cwd`, unless it lies outside and is not known to be the project's.
    pub fn project_root(&self, manager: &PackageManager, cwd: &Path, survey: &Survey) -> Option<PathBuf> {
        let root = (manager.root)(cwd, &|path| self.read(path))?;
        (!manager.has_members || root.starts_with(&self.terms.root) || survey.enclosing.contains(&root)).then_some(root)
    }

    pub(super) fn writable(&self, survey: &Survey, cwd: &Path) -> std::io::Result<Writable> {
        let authorship = self.authorship()?;
        let mut writable = Writable { lock_files: survey.lock_files.clone(), ..Writable::default() };
        for manager in package_managers() {
            let roots = self.likely_roots(manager, survey, cwd);
            let expected = roots.iter().map(|it| it.join(manager.lock_file));
            writable.lock_files.extend(expected.filter(|it| !is_protected(&self.workspace, it)));
            writable.build_folders.extend(self.build_folders(manager, survey, &authorship, cwd, &roots));
            writable.build_variables.extend(manager.build_folder.iter().flat_map(|it| it.variables));
        }
        writable.folders = [&survey.folders[..], &survey.missing].concat();
        writable.folders.retain(|it| !writable.build_folders.contains(it));
        for list in [&mut writable.folders, &mut writable.build_folders, &mut writable.lock_files] {
            list.sort();
            list.dedup();
        }
        Ok(writable)
    }

    /// The roots of the projects that a command in `cwd` is likely to build.
    fn likely_roots(&self, manager: &PackageManager, survey: &Survey, cwd: &Path) -> Vec<PathBuf> {
        let is_ours = |root: &PathBuf| root.starts_with(&self.terms.root) || survey.enclosing.contains(root);
        if let Some(root) = self.project_root(manager, cwd, survey).filter(is_ours) {
            return vec![root];
        }
        let beneath = survey.manifests.iter().filter(|it| it.ends_with(manager.manifest) && it.starts_with(cwd));
        let mut roots: Vec<_> = beneath.filter_map(|it| self.project_root(manager, it.parent()?, survey)).collect();
        roots.sort_by_cached_key(|it| (it.iter().count(), it.clone()));
        roots.dedup();
        roots.truncate(MOST_PROJECTS);
        roots
    }

    fn build_folders(
        &self,
        manager: &PackageManager,
        survey: &Survey,
        authorship: &Authorship,
        cwd: &Path,
        roots: &[PathBuf],
    ) -> Vec<PathBuf> {
        let (Some(kind), root) = (&manager.build_folder, &self.terms.root) else { return Vec::new() };
        let is_ignored = |path: &Path| survey.folders.iter().chain(&survey.missing).any(|it| path.starts_with(it));
        // A cell chooses `cwd` and may add a manifest, so in the workspace a name alone proves nothing.
        let holds_no_source = |path: &Path| is_ignored(path) || !path.exists() || authorship.is_placeholder(path);
        let is_marked = |path: &Path| kind.marks.iter().any(|mark| authorship.read(&path.join(mark)).is_some());
        let (mut folders, mut users) = (Vec::new(), Vec::from_iter(kind.chosen(cwd)));
        for (folder, named_in) in (kind.configured)(cwd, &|path| self.read(path)) {
            if !named_in.starts_with(&self.terms.repository_root) {
                users.push(folder);
            } else if is_ignored(&folder) {
                folders.push(folder);
            }
        }
        // A frozen copy pays for a cache of its own for each, so it gets none that it has no use for.
        for folder in users.into_iter().filter(|_| self.frozen.is_none() || !roots.is_empty()) {
            if !folder.starts_with(root) {
                folders.extend(real_place(&folder).filter(|it| !root.starts_with(it) && !self.machine.is_too_wide(it)));
            } else if holds_no_source(&folder) || is_marked(&folder) {
                folders.push(folder);
            }
        }
        let usual = roots.iter().map(|it| it.join(kind.name));
        folders.extend(usual.filter(|it| !it.starts_with(root) || holds_no_source(it)));
        let of_other_projects = |it: &&PathBuf| it.ends_with(kind.name) && it.with_file_name(manager.manifest).exists();
        folders.extend(survey.folders.iter().filter(of_other_projects).cloned());
        folders.retain(|it| !is_protected(&self.workspace, it));
        folders
    }
}

/// Where `folder` is or would be, links resolved. Its parents are made, as a build would make them.
fn real_place(folder: &Path) -> Option<PathBuf> {
    folder.canonicalize().ok().or_else(|| {
        let parent = folder.parent()?;
        Some(fs::create_dir_all(parent).and_then(|()| parent.canonicalize()).ok()?.join(folder.file_name()?))
    })
}
