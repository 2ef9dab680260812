//! The helper process that confines one command and outlives all that it starts.
//!
//! It runs as a guard and, beneath that, an attendant. The attendant starts the command and watches
//! it; with namespaces it is their process 1. Each ends the whole tree if the other one dies.

mod attendant;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "portable.rs"]
mod platform;
mod watched;

use std::ffi::OsString;
use std::io;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::placeholders::InUse;
use super::protocol::{MAX_LEVEL_VARIABLE, Offered, send};
use crate::base::naming_process_limit;
use crate::config::SandboxLevel;

/// Ignored, so that the keeper stays to clean up. It leaves when its socket closes.
const PARTING_SIGNALS: [libc::c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// What the processes of a tree use together.
#[derive(Default)]
struct Usage {
    memory_mib: u64,
    threads: u64,
}

/// The arguments are the socket's descriptor and, unless this is a probe, the placeholders' folder.
pub fn main(arguments: &[OsString]) -> i32 {
    let descriptor = arguments.first().and_then(|it| it.to_str()?.parse::<RawFd>().ok());
    let Some(descriptor) = descriptor.filter(|it| *it > 2) else { return 2 };
    // SAFETY: the caller left this descriptor open for us, and nothing else here owns it.
    let socket = unsafe { UnixStream::from_raw_fd(descriptor) };
    close_on_exec();
    set_signals(libc::SIG_IGN);
    let _placeholders = arguments.get(1).map(|folder| InUse::mark(Path::new(folder)));
    let cap = match std::env::var(MAX_LEVEL_VARIABLE).as_deref() {
        Ok("none") => SandboxLevel::None,
        Ok("landlock") => SandboxLevel::Landlock,
        _ => SandboxLevel::Full,
    };
    platform::adopt_orphans();
    let attended = platform::at_best_level(cap, |confinement| attendant::attend(&socket, confinement));
    let attended = attended.map_err(|error| send(&socket, &Offered::Err(naming_process_limit(error).to_string())));
    while rustix::process::wait(WaitOptions::NOHANG).err() != Some(Errno::CHILD) {
        platform::signal_descendants(Signal::KILL);
        std::thread::sleep(Duration::from_millis(1));
    }
    i32::from(attended.is_err())
}

/// Runs `work` in a forked child and waits for it. Call it only while there is one thread.
fn in_child(work: impl FnOnce()) -> io::Result<()> {
    wait_for(fork(work)?)
}

fn fork(work: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: with a single thread, the child inherits no lock that is held and may do anything.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(Pid::from_raw(child).unwrap_or_else(|| {
        let finished = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        // SAFETY: it ends the child at once, so that the parent's destructors run only in the parent.
        unsafe { libc::_exit(i32::from(finished.is_err())) }
    }))
}

fn wait_for(child: Pid) -> io::Result<()> {
    rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty()))?;
    Ok(())
}

/// Keeps every inherited descriptor but the standard three from the command.
fn close_on_exec() {
    let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let open: Vec<RawFd> = match std::fs::read_dir(folder) {
        Ok(entries) => entries.flatten().filter_map(|it| it.file_name().to_str()?.parse().ok()).collect(),
        Err(_) => (0..4096).collect(),
    };
    for descriptor in open.into_iter().filter(|it| *it > 2) {
        // SAFETY: it sets a flag, and fails harmlessly on a number that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

fn set_signals(disposition: libc::sighandler_t) {
    // SAFETY: no handler is installed, and the set is initialised before it is read.
    unsafe {
        for signal in PARTING_SIGNALS {
            libc::signal(signal, disposition);
        }
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&raw mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
    }
}
