//! What is source: every file that git tracks, in submodules too, and every other file that it does not ignore.
//!
//! Searches, snapshots, audits and the sandbox all take their answer from here. It needs no repository.

mod ignoring;
mod repository;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeMap;
use std::fs::{FileType, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignoring::IgnoreRules;
pub use ignoring::{IGNORE_FILE, Ignored};
use walk::walk;

use super::Workspace;

/// A regular file or a symbolic link.
#[derive(Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// Of the link itself, where it is one.
    pub metadata: Metadata,
}

#[derive(Debug)]
pub struct Listing<T = Entry> {
    /// In the byte order of their paths. No secret is among them.
    pub entries: Vec<T>,
    /// What could not be read. Unless this is empty, files may be missing from `entries`.
    pub gaps: Vec<String>,
}

#[derive(Debug)]
pub struct Source {
    pub files: Listing,
    pub around: Surroundings,
}

/// What lies among the source. Paths are relative to the workspace.
#[derive(Debug, Default)]
pub struct Surroundings {
    /// Nothing that lies in an ignored folder is listed again.
    pub ignored: Vec<Found>,
    pub secrets: Vec<Found>,
    /// Those that a clean checkout has too, by their absolute paths.
    pub tracked_secrets: Vec<PathBuf>,
    /// Why git could not say what it tracks. Then any of `ignored` may be source.
    pub unknown_tracking: Option<String>,
    /// The folders that were looked into, each with the rules that hold in it.
    folders: BTreeMap<PathBuf, IgnoreRules>,
    /// By the absolute path of each work tree.
    repositories: BTreeMap<PathBuf, Arc<repository::Answers>>,
}

#[derive(Debug)]
pub struct Found {
    pub path: PathBuf,
    pub kind: FileType,
}

/// Tells what a person wrote from what cells made of it. Paths are absolute.
pub trait Provenance: Sync {
    /// The file at `path`, which now holds `current`, as a person left it. `None` is no file.
    fn before_cells(&self, path: &Path, current: Option<&[u8]>) -> io::Result<Option<Vec<u8>>>;

    /// Whether builds own `folder`, although no rule of a person's ignores it.
    fn is_build_folder(&self, folder: &Path) -> bool;
}

/// Takes every rule at face value, as git does.
struct AsItStands;

impl Provenance for AsItStands {
    fn before_cells(&self, _: &Path, current: Option<&[u8]>) -> io::Result<Option<Vec<u8>>> {
        Ok(current.map(<[u8]>::to_vec))
    }

    fn is_build_folder(&self, _: &Path) -> bool {
        false
    }
}

impl Workspace {
    /// The source as validators have it: a rule ignores something only if it did so before cells changed the rules.
    ///
    /// Git's settings are taken from an `earlier` listing, and so is its index unless that has changed.
    pub fn source(&self, provenance: &dyn Provenance, earlier: Option<&Source>) -> Source {
        let (files, around) = walk(self, Path::new(""), provenance, earlier.map(|it| &it.around));
        Source { files, around }
    }

    /// The files that git would list in `folder`, which holds no link.
    pub fn files_in(&self, folder: &str) -> Listing {
        walk(self, folder.as_ref(), &AsItStands, None).0
    }

    /// The regular files that a search of `folder` looks in.
    pub fn searchable_in(&self, folder: &str) -> Listing<PathBuf> {
        walk(self, folder.as_ref(), &AsItStands, None).0
    }

    /// `paths`, and the names by which the links in `source` lead to them.
    pub fn with_other_names(&self, Source { files, around }: &Source, paths: &[String]) -> Vec<PathBuf> {
        // Links that lead to a folder above them give names without end.
        const MOST_LINKS_IN_A_NAME: usize = 3;
        let listed = files.entries.iter().filter(|it| it.metadata.is_symlink()).map(|it| &it.path);
        let links = listed.chain(around.ignored.iter().filter(|it| it.kind.is_symlink()).map(|it| &it.path));
        let links: Vec<_> = links.filter_map(|link| Some((link, self.resolve(link.to_str()?).ok()?.real))).collect();
        let (mut names, mut done): (Vec<_>, _) = (paths.iter().map(PathBuf::from).collect(), 0);
        for _ in 0..MOST_LINKS_IN_A_NAME {
            let unfollowed = names[std::mem::replace(&mut done, names.len())..].to_vec();
            for (name, (link, target)) in unfollowed.iter().flat_map(|name| links.iter().map(move |it| (name, it))) {
                names.extend(name.strip_prefix(target).map(|rest| link.iter().chain(rest).collect::<PathBuf>()));
            }
        }
        names
    }
}

impl Source {
    pub fn has_file(&self, path: &Path) -> bool {
        self.file(path).is_some()
    }

    pub fn file(&self, path: &Path) -> Option<&Entry> {
        self.first_from(path).filter(|it| it.path == path)
    }

    pub fn has_files_in(&self, folder: &Path) -> bool {
        self.first_from(&folder.join("")).is_some_and(|it| it.path.starts_with(folder))
    }

    /// The files that are source only because a cell's ignore rule does not count.
    pub fn ignored_by_cells(&self, root: &Path) -> impl Iterator<Item = &Path> {
        let has_any = self.around.folders.values().any(IgnoreRules::are_changed_by_cells);
        let paths = self.files.entries.iter().take_while(move |_| has_any).map(|it| &*it.path);
        paths.filter(move |it| self.around.is_ignored_by_cell(root, it))
    }

    fn first_from(&self, path: &Path) -> Option<&Entry> {
        let entries = &self.files.entries;
        entries.get(entries.partition_point(|it| it.path.as_os_str() < path.as_os_str()))
    }
}

impl Surroundings {
    /// Whether `folder` is there and is not ignored.
    pub fn is_source_folder(&self, folder: &Path) -> bool {
        self.folders.contains_key(folder)
    }

    /// Whether a person's rule ignores whatever may come to lie in `folder`, as `logs/*` does.
    pub fn ignores_contents(&self, root: &Path, folder: &Path) -> bool {
        let ignores = |is_folder| self.judge(root, &folder.join("any name"), is_folder) == Ignored::ByPerson;
        folder.parent().is_some() && ignores(false) && ignores(true)
    }

    /// The top of each repository that holds some of the source, by its absolute path.
    pub fn work_trees(&self) -> impl Iterator<Item = &Path> {
        self.repositories.keys().map(PathBuf::as_path)
    }

    /// The folders that are not ignored, each before those in it.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.keys().map(PathBuf::as_path)
    }

    /// Whether a cell's rule ignores `file`, or a folder above it, which is a source folder all the same.
    pub fn is_ignored_by_cell(&self, root: &Path, file: &Path) -> bool {
        file.ancestors().any(|it| self.judge(root, it, it != file) == Ignored::ByCell)
    }

    /// What the rules say of `path`, which need not exist, and of the folders on the way to it.
    pub fn judge(&self, root: &Path, path: &Path, is_folder: bool) -> Ignored {
        let Some((known, rules)) = path.ancestors().skip(1).find_map(|it| self.folders.get_key_value(it)) else {
            return Ignored::No;
        };
        let way = path.ancestors().take_while(|it| it != known);
        let verdicts: Vec<_> = way.map(|it| rules.judge(&root.join(it), is_folder || it != path)).collect();
        [Ignored::ByPerson, Ignored::ByCell].into_iter().find(|it| verdicts.contains(it)).unwrap_or(Ignored::No)
    }
}
