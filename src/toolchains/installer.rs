//! Package managers that install into the project, and so must run again once a cell has changed a manifest.

use std::io;
use std::path::Path;

use super::ALL;
use super::packages::{Download, Texts};
use super::target::read_manifest;

pub struct Installer {
    pub manifest: &'static str,
    /// The nearest folder with one of these is where a manifest's packages are installed.
    pub lock_files: &'static [&'static str],
    /// Failing that, it is the manifest's own folder, if it has this in it.
    pub unlocked: Option<&'static str>,
    /// Files that can name a program or redirect a credential. A cell that changed one gets no download.
    pub settings: &'static [&'static str],
    /// Globs from the root. Every install gives one of these a new time.
    pub marks: &'static [&'static str],
    /// The part of a manifest's text that decides what is installed, or nothing if it cannot be read.
    pub wanted: fn(&str) -> Option<String>,
    /// The part of a member's manifest by which the project's other packages find it.
    pub identity: fn(&str) -> Option<String>,
    /// A manifest's text, less the layout and the order that an install may change.
    pub meaning: fn(&str) -> Option<String>,
    pub install: fn(&Outdated) -> io::Result<Install>,
}

/// A project whose packages are not those that its manifests name.
pub struct Outdated<'a> {
    pub root: &'a Path,
    /// What each manifest that changed wants now.
    pub wanted: &'a [String],
    pub read: Texts<'a>,
}

pub struct Install {
    /// An error says why it cannot be done without running the project's code.
    pub download: Result<Download, &'static str>,
    /// What finishes the work once the network is gone, since it runs code that is installed.
    pub offline: Option<&'static str>,
    pub by_hand: &'static str,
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
