//! What a listing needs to know of one repository.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::ignoring::IgnoreRules;
use crate::workspace::git::{Git, GitError, GitFolders};

/// The rules that hold in the whole of `work_tree`: the user's own, and those in git's folder.
pub fn shared_rules(work_tree: &Path, folders: &GitFolders) -> IgnoreRules {
    let wanted = r"^core\.(excludesfile|ignorecase)$";
    // It fails if neither is set.
    let settings = Git::in_work_tree(work_tree, work_tree).run(&["config", "-z", "--path", "--get-regexp", wanted]);
    let settings = settings.unwrap_or_default();
    let setting = |name: &str| {
        let mut entries = settings.split(|byte| *byte == 0).rev();
        entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"\n"))
    };
    let excludes = match setting("core.excludesfile") {
        Some(path) => Some(work_tree.join(OsStr::from_bytes(path))),
        None => usual_excludes_file(),
    };
    let mut rules = IgnoreRules::ignoring_case(setting("core.ignorecase") == Some(b"true"));
    for file in excludes.into_iter().chain([folders.shared.join("info/exclude")]) {
        let text = fs::read(file).unwrap_or_default();
        rules.add(work_tree, &text, &text);
    }
    rules
}

/// The user's own rules, for a `folder` that is in no repository.
pub fn users_rules(folder: &Path) -> IgnoreRules {
    let text = ignore::gitignore::gitconfig_excludes_path().and_then(|file| fs::read(file).ok()).unwrap_or_default();
    let mut rules = IgnoreRules::default();
    rules.add(folder, &text, &text);
    rules
}

fn usual_excludes_file() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git/ignore"))
}

/// The paths that the index has in `folder`, in byte order. A submodule is one path.
pub struct Tracked {
    folder: PathBuf,
    names: Vec<u8>,
}

impl Tracked {
    pub fn ask(work_tree: &Path, folder: &Path) -> Result<Self, GitError> {
        let names = match Git::in_work_tree(work_tree, folder).run(&["ls-files", "-z", "--cached"]) {
            Err(GitError::NotInstalled) => Vec::new(),
            listed => listed?,
        };
        Ok(Self { folder: folder.to_owned(), names })
    }

    /// Those that are one of `tops`, or lie in one.
    pub fn within<'a>(&self, tops: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
        let names: Vec<&[u8]> = self.names.split(|byte| *byte == 0).filter(|name| !name.is_empty()).collect();
        let mut found = Vec::new();
        for top in tops.filter_map(|top| top.strip_prefix(&self.folder).ok()) {
            let start = top.as_os_str().as_bytes();
            let alike = names[names.partition_point(|name| *name < start)..].iter();
            let alike = alike.take_while(|name| name.starts_with(start)).map(|name| Path::new(OsStr::from_bytes(name)));
            found.extend(alike.filter(|path| path.starts_with(top)).map(|path| self.folder.join(path)));
        }
        found
    }
}
