//! The lock that lets one cell at a time work in a draft. The kernel releases it when its holder dies.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use super::DraftError;
use crate::base::{Area, fail_point, lock_file, sha256_hex};
use crate::project::Project;
use crate::writes::GiveUp;

const TRIED_EVERY: Duration = Duration::from_millis(10);

pub struct DraftLock {
    path: PathBuf,
    _file: File,
}

impl DraftLock {
    pub fn wait(project: &Project, name: &str, give_up: GiveUp) -> Result<Self, DraftError> {
        // Some disks take two spellings for one name.
        let path = project.state.entry(Area::Drafts, &project.identity.workspace).join(sha256_hex(name.as_bytes()));
        loop {
            let file = lock_file::open(&path)?;
            match file.try_lock() {
                Ok(()) if file.metadata()?.nlink() > 0 => return Ok(Self { path, _file: file }),
                // Its last holder removed it just after we had opened it.
                Ok(()) => {}
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if give_up() => return Err(DraftError::Busy(name.into())),
                Err(TryLockError::WouldBlock) => fail_point!("draft.wait").map(|()| std::thread::sleep(TRIED_EVERY))?,
            }
        }
    }
}

impl Drop for DraftLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
