//! Where one command's builds will write, whether or not anything ignores it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::{Layout, Survey};
use crate::toolchains::{PackageManager, package_managers};
use crate::workspace::Ignored;

/// For a command that is run above its projects, how many of them get a build folder made ahead.
const MOST_PROJECTS: usize = 8;

/// Any of these may be missing still.
#[derive(Default)]
pub struct Builds {
    /// A frozen copy has its own in their place.
    pub folders: Vec<PathBuf>,
    /// One of them that is not found by its usual name in the tree, since a setting names it or it lies outside.
    pub elsewhere: Option<PathBuf>,
    /// The variables that can point builds at another folder.
    pub variables: Vec<&'static str>,
    /// Those of a larger project, to which the workspace belongs.
    pub outside_lock_files: Vec<PathBuf>,
}

impl Layout {
    /// The root for a command in `cwd`, unless it lies outside and is not known to be the project's.
    pub fn project_root(&self, manager: &PackageManager, cwd: &Path, survey: &Survey) -> Option<PathBuf> {
        let root = (manager.root)(cwd, &|path| self.read(path))?;
        (!manager.has_members || root.starts_with(&self.terms.root) || survey.enclosing.contains(&root)).then_some(root)
    }

    pub(super) fn builds(&self, survey: &Survey, cwd: &Path) -> io::Result<Builds> {
        let mut builds = Builds::default();
        for manager in package_managers() {
            let roots = self.likely_roots(manager, survey, cwd);
            let outside = roots.iter().filter(|it| !it.starts_with(&self.terms.root));
            builds.outside_lock_files.extend(outside.map(|it| it.join(manager.lock_file)));
            self.add_build_folders(&mut builds, manager, survey, cwd, &roots)?;
            builds.variables.extend(manager.build_folder.iter().flat_map(|it| it.variables));
        }
        let is_new = |path: &PathBuf| !self.is_closed(path) && !builds.folders.iter().any(|it| path.starts_with(it));
        let marked = self.marked_build_folders().into_iter().filter(|it| it.made_at.is_some());
        let marked: Vec<_> = marked.map(|it| it.path).filter(is_new).collect();
        builds.folders.extend(marked);
        builds.folders.sort();
        builds.folders.dedup();
        Ok(builds)
    }

    /// All that is ignored now, and the build folders outside the workspace.
    pub fn places_of_outputs(&self) -> Vec<PathBuf> {
        let root = &self.terms.root;
        let ignored = self.list_source().map(|it| it.around.ignored).unwrap_or_default();
        ignored.iter().map(|it| root.join(&it.path)).chain(self.outside_build_folders()).collect()
    }

    pub fn outside_build_folders(&self) -> Vec<PathBuf> {
        let builds = self.survey().and_then(|survey| self.builds(survey, &self.terms.root)).unwrap_or_default();
        builds.folders.into_iter().filter(|it| !it.starts_with(&self.terms.root)).collect()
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

    fn add_build_folders(
        &self,
        builds: &mut Builds,
        manager: &PackageManager,
        survey: &Survey,
        cwd: &Path,
        roots: &[PathBuf],
    ) -> io::Result<()> {
        let (Some(kind), root) = (&manager.build_folder, &self.terms.root) else { return Ok(()) };
        let source = self.source()?;
        let is_open = |path: &Path| survey.open_folders.iter().any(|it| path.starts_with(it));
        let is_missing = |path: &Path| path.symlink_metadata().is_err();
        let is_frozen = |path: &Path| self.frozen.as_ref().is_some_and(|it| it.holds(self.inside(path)));
        // A cell chooses `cwd` and may add a manifest, so in the workspace a name alone proves nothing.
        let holds_no_source = |path: &Path| is_open(path) || (is_missing(path) && !is_frozen(path));
        let is_ignored = |path: &Path| source.around.judge(root, self.inside(path), true) == Ignored::ByPerson;
        let (mut folders, mut users) = (Vec::new(), Vec::from_iter(kind.chosen(cwd)));
        for (folder, named_in) in (kind.configured)(cwd, &|path| self.read(path)) {
            if !named_in.starts_with(&self.terms.repository_root) {
                users.push(folder);
            } else if folder.starts_with(root) && is_ignored(&folder) && holds_no_source(&folder) {
                folders.push(folder);
            }
        }
        // A frozen copy pays for a cache of its own for each, so it gets none that it has no use for.
        for folder in users.into_iter().filter(|_| self.frozen.is_none() || !roots.is_empty()) {
            if !folder.starts_with(root) {
                folders.extend(real_place(&folder).filter(|it| !root.starts_with(it) && !self.machine.is_too_wide(it)));
            } else if holds_no_source(&folder) {
                folders.push(folder);
            }
        }
        let chosen = folders.iter().find(|it| !self.is_closed(it)).cloned();
        let usual = roots.iter().map(|it| it.join(kind.name));
        folders.extend(usual.filter(|it| !it.starts_with(root) || holds_no_source(it)));
        let of_other_projects = |it: &&PathBuf| it.ends_with(kind.name) && it.with_file_name(manager.manifest).exists();
        folders.extend(survey.open_folders.iter().filter(of_other_projects).cloned());
        folders.retain(|it| !self.is_closed(it));
        builds.elsewhere =
            builds.elsewhere.take().or(chosen).or(folders.iter().find(|it| !it.starts_with(root)).cloned());
        builds.folders.extend(folders);
        Ok(())
    }
}

/// Where `folder` is or would be, links resolved. Its parents are made, as a build would make them.
fn real_place(folder: &Path) -> Option<PathBuf> {
    folder.canonicalize().ok().or_else(|| {
        let parent = folder.parent()?;
        Some(fs::create_dir_all(parent).and_then(|()| parent.canonicalize()).ok()?.join(folder.file_name()?))
    })
}
