//! Package managers that install into the project, and so must run again once a cell has changed a manifest.

use std::io;
use std::path::Path;

use super::packages::{Download, Texts};
use super::target::read_manifest;
use super::{ALL, is_part_of_product};

pub struct Installer {
    pub manifest: &'static str,
    /// The nearest folder with one of these is where a manifest's packages are installed.
    pub lock_files: &'static [&'static str],
    /// Failing that, it is the manifest's own folder, if that has packages already.
    pub works_unlocked: bool,
    /// What an install fills, beside a manifest.
    pub package_folder: &'static str,
    /// Files that can name a program or redirect a credential. A cell that changed one gets no download.
    pub settings: &'static [&'static str],
    /// Globs from the root. Every install gives one of these a new time, but so may a run that installs less.
    pub marks: &'static [&'static str],
    /// Whether the newest mark in this root is known to come from a run that installed nothing.
    pub has_false_mark: fn(&Path) -> bool,
    pub check: fn(&Outdated) -> Check,
    /// The part of a manifest's text that decides what is installed, or nothing if it cannot be read.
    pub wanted: fn(&str) -> Option<String>,
    /// Whether the manifests below the root are members, whose coming and going the lock file notes. Paths start at the root.
    pub has_members: fn(Texts) -> bool,
    /// The part of a member's manifest by which the project's other packages find it.
    pub identity: fn(&str) -> Option<String>,
    /// Whether the lock file is out of date once that part of the root's manifest changes, too.
    pub is_root_a_member: bool,
    /// A manifest's text, less the layout and the order that an install may change.
    pub meaning: fn(&str) -> Option<String>,
    pub install: fn(&Outdated) -> io::Result<Install>,
}

/// A project whose packages may not be those that its manifests name.
pub struct Outdated<'a> {
    pub root: &'a Path,
    /// What each manifest that changed wants now.
    pub wanted: &'a [String],
    pub read: Texts<'a>,
    /// The install begins with empty package folders, and not with the workspace's.
    pub is_afresh: bool,
}

/// How to tell that someone has installed the right packages already.
pub enum Check {
    /// Whether they are those in the lock file. Only the times of the marks can say that this is up to date.
    AsLocked(bool),
    /// It passes offline if both they and the lock file are right.
    Command(Vec<String>),
}

pub struct Install {
    /// Runs offline before the download.
    pub preparation: Option<Vec<String>>,
    /// An error says why it cannot be done without running the project's code.
    pub download: Result<Download, &'static str>,
    /// The commands that finish the work once the network is gone, since they run code that is installed.
    pub offline: Vec<Vec<String>>,
    pub by_hand: String,
}

pub fn installers() -> impl Iterator<Item = &'static Installer> {
    ALL.iter().flat_map(|toolchain| &toolchain.installer)
}

/// Whether two versions of the manifest at `path` differ only as an install may have tidied it.
pub fn is_only_tidied(path: &Path, before: &Path, after: &Path) -> bool {
    let Some(installer) = installers().find(|it| path.ends_with(it.manifest)) else { return false };
    let [before, after] =
        [before, after].map(|file| (installer.meaning)(&read_manifest(file).filter(|_| !file.is_symlink())?));
    before.is_some() && before == after
}

/// Whether `path` may decide what is installed, although its change starts no install.
pub fn is_unheeded_by_installs(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_in = |folder: &str| path.parent().is_some_and(|it| it.ends_with(folder));
    let is_for_pip = name.starts_with("requirements") || name.starts_with("constraints") || is_in("requirements");
    let is_archive = name.ends_with(".tgz") || name.ends_with(".whl");
    is_for_pip && name.ends_with(".txt")
        || ["poetry.lock", "Pipfile.lock", "pdm.lock", ".pnpmfile.cjs", "bunfig.toml"].contains(&&*name)
        || installers().any(|it| it.settings.contains(&&*name))
        || is_in("patches") && name.ends_with(".patch")
        || is_archive && is_part_of_product(path)
}
