//! A job's folder in the state folder: its lock, its stop line and its logs.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::base::lock_file;
use crate::base::{Area, JobId, StateFolder};

const LOCK: &str = "alive";
/// A named pipe. Unlike a process id, it cannot come to mean another process.
const STOP_LINE: &str = "stop";

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn of(state: &StateFolder, job_id: &JobId) -> Self {
        Self(state.entry(Area::Jobs, job_id))
    }

    pub(super) fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Makes the folder. The job is alive while any process has the file that this gives.
    pub(super) fn create(&self) -> io::Result<File> {
        let lock = lock_file::open(&self.join(LOCK))?;
        lock.lock()?;
        let stop_line = CString::new(self.join(STOP_LINE).as_os_str().as_bytes())?;
        // SAFETY: `stop_line` is a C string that outlives the call.
        match unsafe { libc::mkfifo(stop_line.as_ptr(), 0o600) } {
            0 => Ok(lock),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// For the logs of its run on the old tree. Should this fail, only those are lost.
    pub(super) fn for_baseline(&self) -> Self {
        let _ = std::fs::create_dir(self.join("baseline"));
        Self(self.join("baseline"))
    }

    pub(super) fn remove(&self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }

    /// A lock that cannot be looked at counts as held, since a job is never called lost on a guess.
    pub fn is_alive(&self) -> bool {
        lock_file::is_held(&self.join(LOCK)).unwrap_or(true)
    }

    /// Readable once someone has asked the job to stop.
    pub(super) fn stop_line(&self) -> io::Result<File> {
        File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(self.join(STOP_LINE))
    }

    /// A supervisor that is only just starting does not hear this, so ask until the job has ended.
    pub fn ask_to_stop(&self) {
        let _ = self.stop_line().and_then(|mut line| line.write(b"."));
    }
}
