//! Having Cargo build a crate from `cargo vendor` again. It takes one for unchangeable, whatever the times of its files.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::checkout::Restored;
use super::leftovers::{entries, fingerprints, folders_in, package_name};
use super::remove;
use crate::base::{TICK, changed_at};
use crate::workspace::Source;

/// Each vendored crate has this file.
const CHECKSUMS: &str = ".cargo-checksum.json";

/// The folders of vendored crates, each with the time of its last change.
#[derive(Default)]
pub struct Vendored(HashMap<PathBuf, SystemTime>);

impl Vendored {
    pub fn in_workspace(root: &Path, source: &Source) -> Self {
        let files = &source.files.entries;
        let folders = files.iter().filter(|it| it.path.ends_with(CHECKSUMS)).filter_map(|it| it.path.parent());
        let mut crates: HashMap<_, _> = folders.map(|it| (it.to_owned(), SystemTime::UNIX_EPOCH)).collect();
        if crates.is_empty() {
            return Self::default();
        }
        // A removal leaves its time on a folder.
        let of_folders =
            source.around.folders().filter_map(|it| Some((it, changed_at(&root.join(it).metadata().ok()?))));
        for (path, at) in files.iter().map(|it| (&*it.path, changed_at(&it.metadata))).chain(of_folders) {
            if let Some(folder) = path.ancestors().find(|it| crates.contains_key(*it)) {
                crates.entry(folder.into()).and_modify(|last| *last = at.max(*last));
            }
        }
        Self(crates)
    }

    /// Those that `update` has changed in `tree`. If it is not known, that is all of them.
    pub(super) fn in_copy(tree: &Path, update: Option<&Restored>) -> Self {
        let mut folders = vec![tree.to_owned()];
        if let Some(update) = update {
            folders.extend(update.changed_paths.iter().flat_map(|it| it.ancestors().skip(1)).map(|it| tree.join(it)));
        } else {
            let mut next = 0;
            while let Some(folder) = folders.get(next) {
                folders.extend(folders_in(folder));
                next += 1;
            }
        }
        let now = SystemTime::now();
        Self(folders.into_iter().filter(|it| it.join(CHECKSUMS).exists()).map(|it| (it, now)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Removes the notes in the build folder `cache` of each build that is older than its crate.
    pub fn forget_old_builds(&self, cache: &Path) -> io::Result<()> {
        let mut by_name: HashMap<&str, SystemTime> = HashMap::new();
        for (folder, &at) in &self.0 {
            for name in names_of(folder) {
                by_name.entry(name).and_modify(|last| *last = at.max(*last)).or_insert(at);
            }
        }
        let is_old = |notes: &PathBuf| {
            let changed = package_name(notes).and_then(|it| by_name.get(it));
            let written = || entries(notes, false).into_iter().filter_map(|it| it.metadata().ok()?.modified().ok());
            changed.is_some_and(|changed| written().any(|at| at < *changed + TICK))
        };
        let builds = if self.is_empty() { Vec::new() } else { fingerprints(cache) };
        builds.into_iter().filter(is_old).try_for_each(|it| remove(&it))
    }
}

/// What the crate in `folder` may be called. A version can follow the name, and a name can look like that, as `md-5` does.
fn names_of(folder: &Path) -> impl Iterator<Item = &str> {
    let name = folder.file_name().and_then(|it| it.to_str()).unwrap_or_default();
    let is_version = |rest: &str| rest.starts_with(|it: char| it.is_ascii_digit()) && rest.contains('.');
    name.match_indices('-').filter(move |(at, _)| is_version(&name[at + 1..])).map(|(at, _)| &name[..at]).chain([name])
}
