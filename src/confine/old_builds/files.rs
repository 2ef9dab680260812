//! The two sides that are compared: a job's source, and the ignored files. Paths are relative to the workspace.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use crate::base;
use crate::confine::layout::Layout;
use crate::confine::patterns::Patterns;
use crate::confine::view::CACHE_TAG;
use crate::snapshot::FINGERPRINTS;
use crate::toolchains::node::local_packages;
use crate::toolchains::python::{entry_points, environments, leftovers, metadata};
use crate::toolchains::{
    InstalledCopy, build_folder_at, goes_by_times, installers, is_lock_file, is_package_folder,
    is_unheeded_by_installs, may_hold_builds, python,
};

/// How many entries of an ignored folder are looked at, nearest first.
const MOST_ENTRIES: usize = 10_000;

/// A source file of the job's tree, or one that its edit has removed.
pub struct Input<'a> {
    pub path: &'a Path,
    pub changed_at: SystemTime,
    /// When it came to its path. That is later if it kept an old time, as with `mv` or `cp -p`.
    pub arrived_at: SystemTime,
    /// By this cell or draft. A later time alone may come from a checkout of the same bytes.
    pub is_edited: bool,
    pub is_removed: bool,
}

pub fn inputs(layout: &Layout) -> io::Result<Vec<Input<'_>>> {
    let (terms, source) = (&layout.terms, layout.source()?);
    let edited: HashSet<_> = terms.changed_paths.iter().map(Path::new).collect();
    let moves = layout.moved_folders(source, None);
    let unedited = source.files.entries.iter().filter(|it| !edited.contains(&*it.path)).filter_map(|it| {
        let moved = (!moves.is_empty()).then(|| it.path.ancestors().filter_map(|folder| moves.get(folder).copied()));
        let arrived_at = moved.into_iter().flatten().fold(base::changed_at(&it.metadata), SystemTime::max);
        let changed_at = it.metadata.modified().ok()?;
        Some(Input { path: &it.path, changed_at, arrived_at, is_edited: false, is_removed: false })
    });
    let edit = |path| {
        let is_removed = layout.actual(&terms.root.join(path)).symlink_metadata().is_err();
        let changed_at = match terms.is_dry_run() {
            true => terms.as_of,
            // A removal has left its time on a folder above.
            false if is_removed || source.has_file(path) => terms.root.join(path).ancestors().find_map(modified)?,
            false => return None,
        };
        Some(Input { path, changed_at, arrived_at: changed_at, is_edited: true, is_removed })
    };
    Ok(unedited.chain(terms.changed_paths.iter().map(Path::new).filter_map(edit)).collect())
}

/// Less caches, installed packages, and what the configuration calls `prebuilt`.
pub fn ignored(layout: &Layout) -> io::Result<BTreeSet<PathBuf>> {
    let (terms, survey) = (&layout.terms, layout.survey()?);
    let is_searched = |folder: &Path| {
        // Cargo keeps track of all that lies beside its fingerprints, but for the programs.
        let is_cache = || folder.join(CACHE_TAG).exists() || folder.with_file_name(FINGERPRINTS).exists();
        may_hold_builds(folder) && !is_cache() && build_folder_at(&terms.root, folder).is_none()
    };
    let mut files = survey.ignored_files.clone();
    for top in &survey.open_folders {
        let (mut unread, mut seen) = (VecDeque::from([top.clone()]), 0);
        while let Some(folder) = unread.pop_front().filter(|_| seen < MOST_ENTRIES) {
            for entry in is_searched(&folder).then(|| folder.read_dir()).into_iter().flatten().flatten().flatten() {
                seen += 1;
                match entry.file_type() {
                    Ok(it) if it.is_dir() => unread.push_back(entry.path()),
                    Ok(it) if it.is_file() => files.push(entry.path()),
                    _ => {}
                }
            }
        }
    }
    let may_be_built = |path: &&Path| {
        let mut folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        !terms.changed_paths.iter().any(|it| *path == Path::new(it))
            && folders.all(|it| is_searched(&terms.root.join(it)))
    };
    files.extend(layout.source()?.ignored_by_cells(&terms.root).filter(may_be_built).map(|it| terms.root.join(it)));
    let prebuilt = Patterns::new(&terms.prebuilt, &terms.root, None);
    // A Makefile that CMake wrote is not made from the project's own.
    Ok(files
        .iter()
        .filter(|it| !prebuilt.covers(it) && !is_lock_file(it) && !goes_by_times(it))
        .map(|it| layout.inside(it).into())
        .collect())
}

pub fn installed_copies(layout: &Layout) -> io::Result<Vec<InstalledCopy>> {
    let (terms, entries) = (&layout.terms, &layout.source()?.files.entries);
    let manifests = entries.iter().filter(|it| it.path.ends_with("package.json")).map(|it| terms.root.join(&it.path));
    let of_node = |manifest: PathBuf| local_packages::installed_copies(&terms.root, &manifest, &|it| layout.read(it));
    let mut copies: Vec<_> = manifests.flat_map(of_node).collect();
    if has_python(layout)? {
        copies.extend(environments::installed_copies(&terms.root, &layout.survey()?.open_folders));
    }
    let prebuilt = Patterns::new(&terms.prebuilt, &terms.root, None);
    copies.retain(|it| !prebuilt.covers(&it.copy));
    Ok(copies)
}

/// Each installed program that is not what its manifest declares, with that manifest. Both paths are absolute.
pub fn outdated_programs(layout: &Layout) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let (terms, survey) = (&layout.terms, layout.survey()?);
    if !has_python(layout)? {
        return Ok(Vec::new());
    }
    let mut programs = entry_points::outdated_programs(&terms.root, &survey.open_folders, &|it| layout.read(it));
    let prebuilt = Patterns::new(&terms.prebuilt, &terms.root, None);
    programs.retain(|(program, _)| !prebuilt.covers(program));
    Ok(programs)
}

/// An edited file that may decide the packages of a Python or Node project, and that no install goes by.
pub fn uninstalled(layout: &Layout) -> io::Result<Option<PathBuf>> {
    let prebuilt = Patterns::new(&layout.terms.prebuilt, &layout.terms.root, None);
    let edited = layout.terms.changed_paths.iter().map(PathBuf::from);
    for path in edited.filter(|it| !prebuilt.covers(&layout.terms.root.join(it))) {
        let is_installers_lock = installers().flat_map(|it| it.lock_files).any(|it| path.ends_with(it));
        // Without its lock file, a new install would choose every version anew.
        let is_lost_lock = is_installers_lock && !layout.actual(&layout.terms.root.join(&path)).exists();
        let is_uninstalled = if is_lost_lock || is_unheeded_by_installs(&path) {
            let is_list = path.extension().is_some_and(|it| it == "txt" || it == "lock");
            is_list || layout.survey()?.open_folders.iter().any(|it| is_package_folder(it))
        } else {
            wants_other_packages_without_uv(layout, &layout.terms.root.join(&path))?
        };
        if is_uninstalled {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Whether `file` is a `pyproject.toml` whose dependencies have changed, in a project that has no environment of uv's.
fn wants_other_packages_without_uv(layout: &Layout, file: &Path) -> io::Result<bool> {
    let Some(uv) = python::TOOLCHAIN.installer.as_ref().filter(|it| file.ends_with(it.manifest)) else {
        return Ok(false);
    };
    let ignored = &layout.survey()?.open_folders;
    let is_uvs = |folder: &Path| {
        uv.lock_files.iter().any(|it| folder.join(it).is_file()) && ignored.contains(&folder.join(uv.package_folder))
    };
    let [before, now] = before_and_after(layout, file)?.map(|text| (uv.wanted)(&text?));
    Ok(now.is_some_and(|it| it != before.unwrap_or_default()) && !file.ancestors().skip(1).any(is_uvs))
}

fn before_and_after(layout: &Layout, edited: &Path) -> io::Result<[Option<String>; 2]> {
    let before = match layout.terms.is_dry_run() {
        true => fs::read_to_string(edited).ok(),
        false => layout.authorship().map(|it| it.read(edited).or_else(|| it.read_removed(edited)))?,
    };
    Ok([before, layout.read(edited)])
}

/// An edited `pyproject.toml` that does not describe what is installed, even after an install.
pub fn unlike_installed(layout: &Layout) -> io::Result<Option<PathBuf>> {
    let (terms, root) = (&layout.terms, &layout.terms.root);
    let edited: Vec<_> =
        terms.changed_paths.iter().map(Path::new).filter(|it| it.ends_with("pyproject.toml")).collect();
    if edited.is_empty() {
        return Ok(None);
    }
    let ignored = &layout.survey()?.open_folders;
    let mut outdated = metadata::outdated(root, ignored, &|it| layout.read(it));
    for manifest in edited.iter().map(|it| root.join(it)) {
        let (project, texts) = (manifest.parent().unwrap_or(root), before_and_after(layout, &manifest)?);
        outdated.extend(leftovers::may_outlast(root, ignored, project, texts).then(|| manifest.clone()));
    }
    let prebuilt = Patterns::new(&terms.prebuilt, root, None);
    let is_outdated = |path: PathBuf| outdated.contains(&path) && !prebuilt.covers(&path);
    Ok(edited.into_iter().find(|it| is_outdated(root.join(it))).map(PathBuf::from))
}

/// What is installed is looked at only then, since it means reading every environment.
fn has_python(layout: &Layout) -> io::Result<bool> {
    let (source, manifests) = (layout.source()?, python::TOOLCHAIN.marks.manifests);
    let is_python = |path: &String| path.ends_with(".py") || manifests.iter().any(|it| Path::new(path).ends_with(it));
    Ok(manifests.iter().any(|it| source.has_file(it.as_ref())) || layout.terms.changed_paths.iter().any(is_python))
}

pub fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|it| it.modified()).ok()
}
