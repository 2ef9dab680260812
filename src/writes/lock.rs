//! The repository's write lock. The kernel releases it when its holder dies.

use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::WriteStatus;
use crate::base::fail_point;
use crate::base::lock_file;
use crate::base::{Area, WriteId, boot_id, detach};
use crate::project::Project;

const NOTE_BYTES: usize = 64;
const PATIENCE_CHECKED_EVERY: Duration = Duration::from_millis(10);

/// While this lives, no other write through cellgate runs in the repository.
pub struct WriteLock(File);

/// Asked every few milliseconds while another process holds the lock.
pub type GiveUp<'a> = &'a (dyn Fn() -> bool + Sync);

pub(super) fn is_taken(project: &Project) -> io::Result<bool> {
    lock_file::is_held(&path(project))
}

fn path(project: &Project) -> PathBuf {
    project.state.entry(Area::WriteLocks, &project.identity.repository)
}

impl WriteLock {
    /// The one way to get the lock. `None` if `give_up` said so first, since its holder may have been stopped.
    pub fn wait(project: &Project, give_up: GiveUp) -> io::Result<Option<Self>> {
        let file = lock_file::open(&path(project))?;
        match file.try_lock() {
            Ok(()) => return Ok(Some(Self(file))),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => fail_point!("write.wait")?,
        }
        // A wait in the kernel cannot be called off, so a thread does it, and drops a lock that comes too late.
        let (sender, receiver) = mpsc::channel();
        detach(move || drop(sender.send(file.lock().map(|()| Self(file)))))?;
        loop {
            match receiver.recv_timeout(PATIENCE_CHECKED_EVERY) {
                _ if give_up() => return Ok(None),
                Ok(lock) => return lock.map(Some),
                Err(RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }

    /// Leaves the next holder the number of the write's files that have come to their turn.
    ///
    /// The first call also claims the room for an outcome, since a full disk is the likeliest reason to need it.
    pub(super) fn note_reached(&self, write_id: &WriteId, files: usize) -> io::Result<()> {
        self.note(write_id, &format!("{files} {}", boot_id()))
    }

    /// The note is not synced, so that of an earlier boot is not believed.
    pub(super) fn noted_reach(&self, write_id: &WriteId) -> Option<usize> {
        let note = self.noted(write_id).ok()??;
        note.split_once(' ').filter(|(_, boot)| *boot == boot_id())?.0.parse().ok()
    }

    /// Leaves the next holder an outcome that the journal would not take, so that recovery
    /// cannot contradict what the caller was told.
    pub(super) fn note_outcome(&self, write_id: &WriteId, status: WriteStatus) -> io::Result<()> {
        fail_point!("write.note")?;
        self.note(write_id, status.name())?;
        self.0.sync_all()
    }

    pub(super) fn noted_outcome(&self, write_id: &WriteId) -> io::Result<Option<WriteStatus>> {
        Ok(self.noted(write_id)?.and_then(|name| name.parse().ok()))
    }

    fn note(&self, write_id: &WriteId, text: &str) -> io::Result<()> {
        self.0.write_all_at(format!("{:NOTE_BYTES$}", format!("{write_id} {text}")).as_bytes(), 0)
    }

    fn noted(&self, write_id: &WriteId) -> io::Result<Option<String>> {
        let mut note = [0; NOTE_BYTES];
        let length = self.0.read_at(&mut note, 0)?;
        Ok(String::from_utf8_lossy(&note[..length]).strip_prefix(&**write_id).map(|text| text.trim().to_owned()))
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        // A child that another thread is starting shares the descriptor until it has called exec.
        let _ = self.0.unlock();
    }
}
