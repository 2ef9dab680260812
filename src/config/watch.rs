//! Noticing that the configuration on the disk is no longer the one in force.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The configuration file, which need not exist, as it was when it was read.
pub struct Watch {
    path: PathBuf,
    modified: Option<SystemTime>,
}

impl Watch {
    pub fn start(path: PathBuf) -> Self {
        Self { modified: modified(&path), path }
    }

    pub fn warning(&self) -> Option<String> {
        (modified(&self.path) != self.modified).then(|| {
            let name = self.path.file_name().unwrap_or_default().display();
            format!("{name} has changed since this process read it, so its old rules still apply; restart the server")
        })
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok().filter(|found| found.is_file())?.modified().ok()
}
