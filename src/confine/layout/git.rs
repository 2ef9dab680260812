//! Making git in a copy that has a path of its own look at that copy.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::base::{remove, sha256_hex};
use crate::snapshot::Frozen;
use crate::workspace::git::GitFolders;

/// Git follows no link to these.
const RULE_FILES: [&str; 2] = [".gitignore", ".gitattributes"];

/// Makes `place`, in or around the copy, stand for the live `entry`.
pub fn link(frozen: &Frozen, entry: &Path, place: &Path) -> io::Result<()> {
    if RULE_FILES.iter().any(|it| entry.ends_with(it)) && entry.symlink_metadata()?.is_file() {
        return remove(place).and_then(|()| fs::copy(entry, place)).map(drop);
    }
    symlink(stand_in(frozen, entry)?.as_deref().unwrap_or(entry), place)
}

/// A submodule's git folder names the live work tree. Git disregards that in a linked work tree, so the copy becomes one.
fn stand_in(frozen: &Frozen, entry: &Path) -> io::Result<Option<PathBuf>> {
    let work_tree = entry.parent().filter(|_| entry.ends_with(".git") && entry.is_file());
    let Some(GitFolders { own, .. }) = work_tree.and_then(GitFolders::of).filter(|it| it.own == it.shared) else {
        return Ok(None);
    };
    let folder = frozen.top().join(format!(".git-{:.16}", sha256_hex(own.as_os_str().as_bytes())));
    if !folder.join("index").is_symlink() {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("commondir"), own.as_os_str().as_bytes())?;
        symlink(own.join("index"), folder.join("index"))?;
    }
    // An earlier command of the job may be reading it.
    let head = fs::read(own.join("HEAD"))?;
    if fs::read(folder.join("HEAD")).ok().as_ref() != Some(&head) {
        fs::write(folder.join("HEAD"), head)?;
    }
    Ok(Some(folder))
}
