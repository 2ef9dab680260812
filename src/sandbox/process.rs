//! The caller's side of a keeper.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Stdio;
use std::process::{Child, ExitStatus};

use rustix::io::{FdFlags, fcntl_setfd};

use super::protocol::{Blueprint, End, MAX_LEVEL_VARIABLE, Offer, Offered, Start, Use, receive, send};
use super::{Protection, at};
use crate::base::helper::Role;
use crate::base::naming_process_limit;

pub struct Streams {
    pub stdin: Stdio,
    pub stdout: Stdio,
    pub stderr: Stdio,
}

/// Why a keeper did not start its command.
pub enum NotStarted {
    ProgramNotFound(String),
    Failed(String),
}

/// A keeper process. Dropping it kills whatever it runs, and waits until all of that is gone.
pub struct Keeper {
    socket: UnixStream,
    process: Child,
}

impl Keeper {
    /// `folder` is where the workspace's placeholders are noted.
    pub fn start(executable: &Path, folder: Option<&Path>, streams: Streams) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Role::Sandbox.command(executable);
        command.arg(theirs.as_raw_fd().to_string()).args(folder).env_clear();
        let inherited = [MAX_LEVEL_VARIABLE, "LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];
        command.envs(inherited.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.stdin(streams.stdin).stdout(streams.stdout).stderr(streams.stderr);
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                // In a session of its own it has no terminal, and survives a signal to our group.
                rustix::process::setsid()?;
                Ok(fcntl_setfd(&theirs, FdFlags::empty())?)
            });
        }
        Ok(Self { socket, process: command.spawn().map_err(naming_process_limit).map_err(at(executable))? })
    }

    pub fn offer(&self) -> io::Result<Offer> {
        receive::<Offered>(&self.socket).map_err(vanished)?.map_err(io::Error::other)
    }

    pub fn run(self, plan: &Blueprint, report: Protection) -> Result<Confined, NotStarted> {
        send(&self.socket, plan).map_err(|error| NotStarted::Failed(vanished(error).to_string()))?;
        match receive(&self.socket) {
            Ok(Start::NotFound) => Err(NotStarted::ProgramNotFound(plan.command.first().cloned().unwrap_or_default())),
            Ok(Start::Failed(cause)) => Err(NotStarted::Failed(cause)),
            // A keeper that died here may have started the command, which is for `wait` to say.
            Ok(Start::Running) | Err(_) => Ok(Confined { keeper: self, report }),
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.process.wait();
    }
}

fn vanished(error: io::Error) -> io::Error {
    io::Error::other(format!("the process that keeps the sandbox vanished ({error})"))
}

/// A running command. Its descriptor becomes readable once it and all that it started have ended.
pub struct Confined {
    keeper: Keeper,
    report: Protection,
}

#[derive(Debug)]
pub struct Ended {
    /// Of the main process.
    pub status: ExitStatus,
    /// Which limit it was killed for, if any.
    pub limit: Option<String>,
    /// One for each file that the blueprint had watched.
    pub uses: Vec<Use>,
}

impl Confined {
    pub fn report(&self) -> &Protection {
        &self.report
    }

    /// Sends SIGTERM to every process. From then on, the main one's end no longer kills the rest.
    pub fn terminate(&self) {
        let _ = (&self.keeper.socket).write_all(b"t");
    }

    pub fn kill(&self) {
        let _ = self.keeper.socket.shutdown(Shutdown::Write);
    }

    /// After an error, nothing is left running but the outcome is unknown.
    pub fn wait(self) -> io::Result<Ended> {
        let End { status, limit, uses } = receive(&self.keeper.socket).map_err(vanished)?;
        Ok(Ended { status: ExitStatus::from_raw(status), limit, uses })
    }
}

impl AsFd for Confined {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.keeper.socket.as_fd()
    }
}
