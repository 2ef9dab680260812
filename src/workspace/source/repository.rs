//! What a listing needs to know of one repository.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use super::ignoring::IgnoreRules;
use crate::base::{changed_at, lock};
use crate::workspace::git::{Git, GitError, GitFolders};

/// What git has said of one repository. A later listing may take it over.
#[derive(Debug, Default)]
pub struct Answers {
    settings: OnceLock<Vec<u8>>,
    tracked: Mutex<Option<(IndexStamp, Arc<Tracked>)>>,
}

/// Git replaces its index whole, so each version is another file.
type IndexStamp = (u64, u64, SystemTime);

impl Answers {
    /// The rules that hold in the whole of `work_tree`: the user's own, and those in git's folder.
    pub fn shared_rules(&self, work_tree: &Path, folders: &GitFolders) -> IgnoreRules {
        let settings = self.settings.get_or_init(|| {
            let question = ["config", "-z", "--path", "--get-regexp", r"^core\.(excludesfile|ignorecase)$"];
            // It fails if neither is set.
            Git::in_work_tree(work_tree, work_tree).run(&question).unwrap_or_default()
        });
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

    /// What the index has in `folder`. Git is asked again only if the `index` has changed.
    pub fn tracked(&self, work_tree: &Path, folder: &Path, index: &Path) -> Result<Arc<Tracked>, GitError> {
        let stamp = index.metadata().ok().map(|it| (it.ino(), it.len(), changed_at(&it)));
        let mut known = lock(&self.tracked);
        if let Some((_, tracked)) = known.as_ref().filter(|(then, _)| Some(*then) == stamp) {
            return Ok(tracked.clone());
        }
        let tracked = Arc::new(Tracked::ask(work_tree, folder)?);
        *known = stamp.map(|it| (it, tracked.clone()));
        Ok(tracked)
    }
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
#[derive(Debug)]
pub struct Tracked {
    folder: PathBuf,
    names: Vec<u8>,
}

impl Tracked {
    fn ask(work_tree: &Path, folder: &Path) -> Result<Self, GitError> {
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
