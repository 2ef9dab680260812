//! Where git keeps a work tree's data.

use std::fs;
use std::path::{Path, PathBuf};

pub struct GitFolders {
    pub own: PathBuf,
    /// The one that all work trees of the repository share.
    pub shared: PathBuf,
}

impl GitFolders {
    /// `None` unless `work_tree` is the top of a repository.
    pub fn of(work_tree: &Path) -> Option<Self> {
        let pointed = |file: PathBuf, prefix| {
            let text = fs::read_to_string(&file).ok()?;
            file.parent()?.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
        };
        let own = pointed(work_tree.join(".git"), "gitdir:").or_else(|| work_tree.join(".git").canonicalize().ok())?;
        let shared = pointed(own.join("commondir"), "").unwrap_or_else(|| own.clone());
        (own.join("HEAD").is_file() && shared.join("objects").is_dir()).then_some(Self { own, shared })
    }
}
