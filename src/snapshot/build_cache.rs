//! Starting a frozen copy's build cache from the workspace's, so that dependencies are not built twice.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Above this, building what is needed is likely to beat copying all that was ever built.
const MOST_BYTES: u64 = 4 << 30;

/// Makes the folder `copy`, from Cargo's build folder `original` if that is there and not too large.
///
/// Files are copied and never linked, because Cargo and rustc rewrite some of them in place.
pub fn seed(original: &Path, copy: &Path) -> io::Result<()> {
    let (mut files, mut bytes) = (Vec::new(), 0);
    let is_worth_it =
        !original.is_symlink() && list(&original.join("debug"), &mut files, &mut bytes).is_ok() && bytes <= MOST_BYTES;
    let copy_one = |file: &PathBuf| {
        let target = copy.join(file.strip_prefix(original).map_err(io::Error::other)?);
        target.parent().map(fs::create_dir_all).transpose()?;
        match file.read_link() {
            Ok(link) => std::os::unix::fs::symlink(link, target),
            Err(_) => copy_file(file, &target),
        }
    };
    // Fingerprints come first in this order, so a build that is under way leaves none without its output.
    files.sort();
    if is_worth_it && files.iter().try_for_each(copy_one).is_err() {
        super::remove(copy)?;
    }
    fs::create_dir_all(copy)
}

fn list(folder: &Path, files: &mut Vec<PathBuf>, bytes: &mut u64) -> io::Result<()> {
    if folder.is_symlink() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    for entry in fs::read_dir(folder)? {
        let (path, metadata) = entry.and_then(|it| Ok((it.path(), it.metadata()?)))?;
        if metadata.is_dir() && !path.ends_with("debug/incremental") && *bytes <= MOST_BYTES {
            list(&path, files, bytes)?;
        } else if metadata.is_file() || metadata.is_symlink() {
            *bytes += metadata.len();
            files.push(path);
        }
    }
    Ok(())
}

/// Keeps the mode and the modification time. A validator may be writing beside `from`, so it is
/// read only if no link leads to it.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
    let mut original = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(from)?;
    let metadata = original.metadata()?;
    if !metadata.is_file() || from.canonicalize()? != from || from.symlink_metadata()?.ino() != metadata.ino() {
        return Err(io::Error::other(format!("{} changed while it was being copied", from.display())));
    }
    let mut copy = File::create_new(to)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(metadata.permissions())?;
    // A build with a later time than the clock's would look newer than any source.
    copy.set_modified(metadata.modified()?.min(SystemTime::now()))
}
