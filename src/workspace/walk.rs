//! Finding the workspace's files, in parallel and as its ignore files direct, with or without git.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};

use super::git::GitError;
use super::{Workspace, rules};

/// A regular file or a symbolic link.
#[derive(Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// Of the link itself, where it is one.
    pub metadata: Metadata,
}

#[derive(Debug)]
pub struct Listing<T = Entry> {
    /// In the byte order of their paths.
    pub entries: Vec<T>,
    /// What could not be read. Unless this is empty, files may be missing from `entries`.
    pub gaps: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Honouring {
    GitRules,
    /// Also `.ignore` files, which hide things from searches but not from the project.
    SearchRules,
}

impl Workspace {
    /// The source: every file that git tracks or does not ignore, but for secrets.
    pub fn files(&self) -> Listing {
        self.files_in("")
    }

    /// The part of [`Workspace::files`] that lies in `folder`, which holds no link.
    pub fn files_in(&self, folder: &str) -> Listing {
        let (mut listing, tracked) = std::thread::scope(|scope| {
            let tracked = scope.spawn(|| self.tracked_though_ignored());
            let describe = |path, found: &DirEntry| Some(Entry { path, metadata: found.metadata().ok()? });
            (self.walk(folder, Honouring::GitRules, describe), tracked.join())
        });
        match tracked.unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Ok(paths) => {
                let shown = paths.into_iter().filter(|path| path.starts_with(folder) && !rules::is_hidden(path));
                listing.entries.extend(shown.filter_map(|path| self.describe(path)));
            }
            Err(GitError::NoRepository | GitError::NotInstalled) => {}
            Err(error) => listing.gaps.push(error.to_string()),
        }
        listing.entries.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        listing.entries.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        listing
    }

    /// The regular files that a search of `folder` looks in.
    pub fn searchable_in(&self, folder: &str) -> Listing<PathBuf> {
        let regular = |path, found: &DirEntry| (!found.path_is_symlink()).then_some(path);
        let mut listing = self.walk(folder, Honouring::SearchRules, regular);
        listing.entries.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        listing
    }

    fn walk<T: Send>(
        &self,
        folder: &str,
        honouring: Honouring,
        describe: impl Fn(PathBuf, &DirEntry) -> Option<T> + Sync,
    ) -> Listing<T> {
        let in_repository = self.repository_root().is_some();
        let mut builder = WalkBuilder::new(self.root.join(folder));
        builder.hidden(false).ignore(honouring == Honouring::SearchRules).current_dir(&self.root);
        builder.require_git(in_repository).parents(in_repository || !folder.is_empty());
        builder.filter_entry(|found| !rules::is_hidden_name(found.file_name()));
        let root_bytes = self.root.join("").as_os_str().len();
        let (sender, results) = mpsc::channel();
        builder.build_parallel().run(|| {
            Box::new(|found| {
                let result = match found {
                    Ok(found) if found.file_type().is_some_and(|it| it.is_file() || it.is_symlink()) => {
                        let relative = OsStr::from_bytes(&found.path().as_os_str().as_bytes()[root_bytes..]);
                        describe(relative.into(), &found).map(Ok)
                    }
                    Err(error) if error.io_error().is_some_and(|it| it.kind() != io::ErrorKind::NotFound) => {
                        Some(Err(error.to_string()))
                    }
                    _ => None,
                };
                if let Some(result) = result {
                    let _ = sender.send(result);
                }
                WalkState::Continue
            })
        });
        let mut listing = Listing { entries: Vec::new(), gaps: Vec::new() };
        for result in results.try_iter() {
            match result {
                Ok(entry) => listing.entries.push(entry),
                Err(gap) => listing.gaps.push(gap),
            }
        }
        listing
    }

    fn tracked_though_ignored(&self) -> Result<Vec<PathBuf>, GitError> {
        let names = self.git()?.run(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])?;
        let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// The index may name a file that is gone, or one whose folder has since become a link.
    fn describe(&self, path: PathBuf) -> Option<Entry> {
        self.open_folder(path.parent().and_then(Path::to_str)?).ok()?;
        let metadata = fs::symlink_metadata(self.root.join(&path)).ok()?;
        (metadata.is_file() || metadata.is_symlink()).then_some(Entry { path, metadata })
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::config::Config;

    #[test]
    fn the_walk_honours_ignore_files_with_and_without_git() {
        let root = tempfile::tempdir().unwrap();
        let files = [".env", ".hidden", "a.txt", "a/b", "a/c.log", "kept.log", "target/x", "unsearched"];
        let rules = [(".gitignore", "target/\n*.log\n"), (".ignore", "unsearched\n")];
        for (path, content) in files.map(|path| (path, "")).into_iter().chain(rules) {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), content).unwrap();
        }
        std::os::unix::fs::symlink("a", root.path().join("link")).unwrap();
        let workspace = Workspace::open(root.path(), &Config::default(), None).unwrap();
        let names = |listing: Listing| {
            assert_eq!(listing.gaps, [""; 0]);
            listing.entries.iter().map(|it| it.path.to_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(names(workspace.files()), ".gitignore .hidden .ignore a.txt a/b link unsearched");
        assert_eq!(names(workspace.files_in("a")), "a/b");
        let searched = [".gitignore", ".hidden", ".ignore", "a.txt", "a/b"].map(PathBuf::from);
        assert_eq!(workspace.searchable_in("").entries, searched);

        for arguments in [&["init", "-q"][..], &["add", "--force", "kept.log", ".env"]] {
            let mut git = Command::new("git");
            git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            assert!(git.args(arguments).current_dir(root.path()).status().unwrap().success());
        }
        assert_eq!(names(workspace.files()), ".gitignore .hidden .ignore a.txt a/b kept.log link unsearched");
    }
}
