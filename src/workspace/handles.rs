//! Opening files from a folder's handle, with no link followed on the way.

use std::fs::File;
use std::io;
use std::path::{Component, Path};

use rustix::fs::{Mode, OFlags, openat};

const READ: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC).union(OFlags::NOFOLLOW);

pub fn open_root(root: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(root, READ | OFlags::DIRECTORY, Mode::empty())?.into())
}

pub fn open_beneath(folder: &File, relative: &Path, flags: OFlags) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{ResolveFlags, openat2};
        use rustix::io::Errno;

        let beneath = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        match openat2(folder, relative, READ | flags, Mode::empty(), beneath) {
            // An old kernel, a container's system call filter, or a rename elsewhere at this instant.
            Err(Errno::NOSYS | Errno::PERM | Errno::AGAIN) => {}
            opened => return Ok(opened?.into()),
        }
    }
    open_step_by_step(folder, relative, flags)
}

fn open_step_by_step(folder: &File, relative: &Path, flags: OFlags) -> io::Result<File> {
    let mut opened: Option<File> = None;
    let mut steps = relative.components().peekable();
    while let Some(step) = steps.next() {
        if !matches!(step, Component::Normal(_) | Component::CurDir) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let flags = if steps.peek().is_some() { OFlags::DIRECTORY } else { flags };
        opened = Some(openat(opened.as_ref().unwrap_or(folder), step.as_os_str(), READ | flags, Mode::empty())?.into());
    }
    opened.ok_or_else(|| io::ErrorKind::NotFound.into())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn neither_way_follows_a_link_or_climbs_out() {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("root");
        std::fs::create_dir_all(root.join("real")).unwrap();
        std::fs::write(root.join("real/file"), "").unwrap();
        symlink("real", root.join("swapped")).unwrap();
        symlink("file", root.join("real/link")).unwrap();
        let root = open_root(&root).unwrap();
        for open in [open_beneath, open_step_by_step] {
            assert!(open(&root, Path::new("real/file"), OFlags::empty()).is_ok());
            for path in ["swapped/file", "real/link", "../root/real/file", "/"] {
                assert!(open(&root, Path::new(path), OFlags::empty()).is_err(), "{path}");
            }
        }
    }
}
