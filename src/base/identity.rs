//! How a workspace is known in the state folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{RepositoryId, WorkspaceId, sha256_hex};

/// Which workspace this is, and which repository's write lock and fence it shares.
#[derive(Clone, Debug)]
pub struct Identity {
    pub workspace: WorkspaceId,
    pub repository: RepositoryId,
    /// The nearest folder at or above the workspace that has `.git`, or else the workspace.
    pub repository_root: PathBuf,
}

impl Identity {
    /// Identifies the canonical folder `root`.
    pub fn of(root: &Path) -> io::Result<Self> {
        let repository_root = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        Ok(Self {
            workspace: folder_identity(root)?.into(),
            repository: folder_identity(repository_root)?.into(),
            repository_root: repository_root.to_owned(),
        })
    }
}

/// Inode numbers are reused, so the birth time tells a folder from one made in its place.
/// The device number is left out because it can change when the machine restarts.
fn folder_identity(folder: &Path) -> io::Result<String> {
    settle_on_overlay(folder);
    let metadata = fs::metadata(folder)?;
    let birth = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let facts = match birth.filter(|birth| !birth.is_zero()) {
        Some(birth) => format!("{} {}", metadata.ino(), birth.as_nanos()),
        None => format!("{} {}", metadata.ino(), folder.display()),
    };
    Ok(sha256_hex(facts.as_bytes())[..24].to_owned())
}

/// A container's overlay gives a folder a new birth time at the first write beneath it. A change
/// of owner that changes nothing brings that moment forward, so the identity holds across an edit.
fn settle_on_overlay(folder: &Path) {
    const OVERLAYFS_MAGIC: i128 = 0x794c_7630;
    if rustix::fs::statfs(folder).is_ok_and(|system| i128::from(system.f_type) == OVERLAYFS_MAGIC) {
        let _ = std::os::unix::fs::chown(folder, None, None);
    }
}
