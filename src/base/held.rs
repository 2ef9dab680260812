//! Moving and copying files in folders that a confined command may be changing.
//!
//! Such a command could swap a link in for any folder on a path. So each folder is held open, and only one name is
//! ever looked up in it.

use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown, symlink};
use std::path::{Component, Path, PathBuf};

use super::{random_id, remove};

/// Begins the name of each file that is kept beside its target while a change is under way.
pub const TEMPORARY_PREFIX: &str = ".cellgate-tmp-";

pub struct HeldFolder {
    handle: File,
    /// Leads to the folder for as long as it is held, wherever it has gone.
    path: PathBuf,
}

impl HeldFolder {
    /// Fails if the last name in `path` is a link.
    pub fn open(path: &Path) -> io::Result<Self> {
        let handle = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_DIRECTORY).open(path)?;
        Ok(if cfg!(target_os = "linux") { Self::of(handle.into()) } else { Self { handle, path: path.into() } })
    }

    /// For Linux alone.
    pub fn of(handle: OwnedFd) -> Self {
        Self { path: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(), handle: handle.into() }
    }

    /// The folder at `relative` in `top`, reached through no link. Missing folders are made if `make` is set.
    pub fn beneath(top: &Path, relative: &Path, make: bool) -> io::Result<Self> {
        relative.components().try_fold(Self::open(top)?, |folder, step| {
            let Component::Normal(name) = step else { return Err(io::ErrorKind::InvalidInput.into()) };
            if make {
                let _ = fs::create_dir(folder.entry(name));
            }
            Self::open(&folder.entry(name))
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn entry(&self, name: impl AsRef<OsStr>) -> PathBuf {
        self.path.join(name.as_ref())
    }
}

impl AsFd for HeldFolder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }
}

/// `rename`, also between two mounts.
pub fn carry(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => copy_over(from, to).and_then(|()| remove(from)),
        renamed => renamed,
    }
}

/// Puts a copy of `from` in the place of `to` in one step, where a rename could.
pub fn copy_over(from: &Path, to: &Path) -> io::Result<()> {
    let staged = to.with_file_name(format!("{TEMPORARY_PREFIX}{}", random_id()));
    copy(from, &staged).and_then(|()| fs::rename(&staged, to)).inspect_err(|_| drop(remove(&staged)))
}

/// Copies a file, a link or a whole folder to a new path, with its mode, its time and, for root, its owner.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if let Ok(target) = from.read_link() {
        return symlink(target, to);
    }
    let mut original = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(from)?;
    let metadata = original.metadata()?;
    if metadata.is_dir() {
        fs::create_dir(to)?;
        let (from, to) = (HeldFolder::open(from)?, HeldFolder::open(to)?);
        for entry in from.path().read_dir()? {
            let name = entry?.file_name();
            copy(&from.entry(&name), &to.entry(&name))?;
        }
        return make_like(&to.handle, &metadata);
    }
    if !metadata.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut copy = File::create_new(to)?;
    io::copy(&mut original, &mut copy)?;
    make_like(&copy, &metadata)
}

pub fn make_like(copy: &File, original: &Metadata) -> io::Result<()> {
    // Only root may give a file away.
    let _ = fchown(copy, Some(original.uid()), Some(original.gid()));
    copy.set_permissions(original.permissions())?;
    copy.set_times(FileTimes::new().set_modified(original.modified()?))
}
