//! What a package manager keeps where, and how it gets what is missing.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use super::ALL;

/// Gives a file's text, or nothing if it is missing.
pub type Texts<'a> = &'a dyn Fn(&Path) -> Option<String>;

pub struct PackageManager {
    pub program: &'static str,
    pub manifest: &'static str,
    pub lock_file: &'static str,
    /// A build fails if the lock file lacks a package, where others would bring it up to date.
    pub insists_on_lock_file: bool,
    /// The folder that holds the lock file, for a command in the given folder.
    pub root: fn(&Path, Texts) -> Option<PathBuf>,
    /// A project may belong to a larger one above it, and then builds there.
    pub has_members: bool,
    /// The paths of the packages that a manifest's text depends on.
    pub(super) path_dependencies: fn(&str) -> Vec<String>,
    pub build_folder: Option<BuildFolder>,
    /// It tells an edit from an old output, whatever else lies in the workspace's output folders.
    pub builds_alone: &'static [&'static str],
    pub fetching: Fetching,
}

/// The folder beside a manifest that builds fill, whether or not anything ignores it.
pub struct BuildFolder {
    pub name: &'static str,
    /// A build leaves one of these in it.
    pub marks: &'static [&'static str],
    /// The mark that no other tool leaves. The rest are left only in a folder that the build has made itself.
    pub own_mark: &'static str,
    /// Each names another folder in its place.
    pub variables: &'static [&'static str],
    /// The folders that settings name for a command in the given folder, each with the folder of its settings.
    pub configured: fn(&Path, Texts) -> Vec<(PathBuf, PathBuf)>,
}

pub struct Fetching {
    /// Beside the manifests, these files in the root decide what is needed.
    pub inputs: &'static [&'static str],
    /// These folders change when packages come or go.
    pub caches: fn() -> Vec<PathBuf>,
    /// The check insists on this folder, and may not make it.
    pub needed_folder: fn() -> Option<PathBuf>,
    /// Subcommands that need no package.
    pub needless_for: &'static [&'static str],
    /// It fails without the network if something is missing.
    pub check: &'static str,
    /// It passes if all that is missing is for other platforms.
    pub lesser_check: Option<&'static str>,
    /// How the check says that it lacks something. Any other failure is for the validator to report.
    pub lacking: &'static [&'static str],
    /// A command with one of these fails if the lock file is out of date. The check and the download get the first then.
    pub locking_flags: &'static [&'static str],
    pub by_hand: &'static str,
    pub download: fn(&Shortage) -> io::Result<Download>,
}

/// A project that lacks packages. Paths are those of the live workspace.
pub struct Shortage<'a> {
    pub root: &'a Path,
    pub cwd: &'a Path,
    /// What the check printed.
    pub complaint: &'a str,
    pub read: Texts<'a>,
    /// Where the command will find a path.
    pub seen: &'a dyn Fn(&Path) -> PathBuf,
}

/// A command that has the network, and so must run none of the project's code.
#[derive(Default)]
pub struct Download {
    pub command: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub withheld: &'static [&'static str],
    /// It runs in `/`, where no setting of the project's can name a program.
    pub runs_outside: bool,
    /// This variable names a folder that goes with the job.
    pub throwaway_folder: Option<&'static str>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

pub fn package_managers() -> impl Iterator<Item = &'static PackageManager> {
    ALL.iter().flat_map(|toolchain| toolchain.package_managers)
}

/// The names of the files whose content widens what a validator may reach or keep.
pub fn files_that_grant() -> impl Iterator<Item = &'static str> {
    let marks = package_managers().flat_map(|it| &it.build_folder).flat_map(|it| it.marks.iter().copied());
    let of_installers = super::installers().flat_map(|it| it.settings.iter().copied().chain([it.manifest]));
    package_managers().map(|it| it.manifest).chain(marks).chain(of_installers)
}

/// The manifest that cannot be built unless `lock_file` is up to date.
pub fn manifest_needing(lock_file: &Path) -> Option<PathBuf> {
    let manager = package_managers().find(|it| it.insists_on_lock_file && lock_file.ends_with(it.lock_file))?;
    Some(lock_file.with_file_name(manager.manifest))
}

/// The kind of build folder that belongs at `folder`, in the workspace `root`.
pub fn build_folder_at(root: &Path, folder: &Path) -> Option<&'static BuildFolder> {
    package_managers().find_map(|manager| {
        let kind = manager.build_folder.as_ref()?;
        let is_usual = folder.ends_with(kind.name) && folder.with_file_name(manager.manifest).exists();
        (is_usual || kind.chosen(root).any(|it| it == folder)).then_some(kind)
    })
}

impl BuildFolder {
    /// The folders that the user's variables name, for a command in `cwd`.
    pub fn chosen(&self, cwd: &Path) -> impl Iterator<Item = PathBuf> {
        let values = self.variables.iter().filter_map(std::env::var_os).filter(|it| !it.is_empty());
        values.map(move |it| normalized(&cwd.join(it)))
    }
}

/// The packages outside `root` that `manifests` depend on by path, directly or not.
pub fn outside_packages(root: &Path, manifests: &[PathBuf], read: Texts) -> BTreeSet<PathBuf> {
    let (mut found, mut unread) = (BTreeSet::new(), manifests.to_vec());
    while let Some(manifest) = unread.pop() {
        let Some(manager) = package_managers().find(|it| manifest.ends_with(it.manifest)) else { continue };
        let (Some(folder), Some(text)) = (manifest.parent(), read(&manifest)) else { continue };
        let mut packages: Vec<_> =
            (manager.path_dependencies)(&text).iter().map(|path| normalized(&folder.join(path))).collect();
        packages.retain(|it| !it.starts_with(root) && it.join(manager.manifest).is_file());
        if manager.has_members && !folder.starts_with(root) {
            packages.extend((manager.root)(folder, read));
        }
        unread.extend(packages.into_iter().filter(|it| found.insert(it.clone())).map(|it| it.join(manager.manifest)));
    }
    found
}

/// `path` with `.` and `..` worked out on its text, as package managers do.
pub fn normalized(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut result, component| {
        if component == Component::ParentDir {
            result.pop();
        } else {
            result.push(component);
        }
        result
    })
}

pub(super) fn words(command: &str) -> Vec<String> {
    command.split_whitespace().map(String::from).collect()
}
