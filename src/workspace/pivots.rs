//! The paths at which a batch turns a file into a folder, or a folder into a file.

use std::collections::HashSet;

use super::FileChange;
use super::paths::folders_above;

#[derive(Default)]
pub struct Pivots(HashSet<String>);

impl Pivots {
    pub fn of(files: &[FileChange]) -> Self {
        let paths: HashSet<_> = files.iter().map(|it| &*it.path).collect();
        let folders = paths.iter().flat_map(|it| folders_above(it));
        Self(folders.filter(|it| paths.contains(it)).map(String::from).collect())
    }

    /// The pivot that is `path`, or that it lies in.
    pub fn over<'a>(&self, path: &'a str) -> Option<&'a str> {
        folders_above(path).chain([path]).find(|it| self.0.contains(*it))
    }
}
