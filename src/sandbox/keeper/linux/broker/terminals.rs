//! Terminals of the command's own. Those of the user's other programs lie in the same folder, and stay closed.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, openpt, ptsname};

use super::call::handle_path;

/// Each terminal that the command made, by a handle that never comes to mean a later terminal of that name.
#[derive(Default)]
pub struct Terminals(HashMap<PathBuf, OwnedFd>);

impl Terminals {
    pub fn is_maker(path: &Path) -> bool {
        path == Path::new("/dev/ptmx") || path == Path::new("/dev/pts/ptmx")
    }

    /// Gives the controlling side of a new terminal, and the path of its other side.
    pub fn make(&mut self, flags: OFlags) -> io::Result<(OwnedFd, PathBuf)> {
        let controller = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        rustix::fs::fcntl_setfl(&controller, flags & OFlags::NONBLOCK)?;
        let path = PathBuf::from(ptsname(&controller, Vec::new())?.to_string_lossy().into_owned());
        self.0.insert(path.clone(), rustix::fs::open(&path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?);
        Ok((controller, path))
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub fn open(&self, path: &Path, flags: OFlags) -> Option<io::Result<OwnedFd>> {
        let flags = flags & (OFlags::RWMODE | OFlags::NONBLOCK) | OFlags::NOCTTY | OFlags::CLOEXEC;
        Some(rustix::fs::open(handle_path(self.0.get(path)?), flags, Mode::empty()).map_err(Into::into))
    }
}
