//! What the survey needs to know of the repository.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::workspace::Workspace;
use crate::workspace::git::GitError;

/// In order.
pub fn tracked_though_ignored(workspace: &Workspace) -> io::Result<Vec<PathBuf>> {
    let names = match workspace.git().and_then(|git| git.run(&["ls-files", "-z", "-ci", "--exclude-standard"])) {
        Err(GitError::NoRepository | GitError::NotInstalled) => Vec::new(),
        Err(GitError::Failed { stderr, .. }) if stderr.contains("not a git repository") => Vec::new(),
        listed => listed.map_err(|error| io::Error::other(format!("cannot tell which files are tracked: {error}")))?,
    };
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    let mut paths: Vec<_> = names.map(|name| workspace.root().join(OsStr::from_bytes(name))).collect();
    paths.sort();
    Ok(paths)
}

/// Git's folder for this work tree, and the one that it shares with the others.
pub fn git_folders(repository: &Path) -> Option<[PathBuf; 2]> {
    let pointed = |file: PathBuf, prefix| {
        let text = fs::read_to_string(&file).ok()?;
        file.parent()?.join(text.strip_prefix(prefix)?.trim()).canonicalize().ok()
    };
    let own = pointed(repository.join(".git"), "gitdir:").or_else(|| repository.join(".git").canonicalize().ok())?;
    let shared = pointed(own.join("commondir"), "").unwrap_or_else(|| own.clone());
    (own.join("HEAD").is_file() && shared.join("objects").is_dir()).then_some([own, shared])
}
