//! Confinement elsewhere: no system call filter and no memory limit.
//!
//! The engine still offers a script no way to reach a file, the network or a process.

use std::os::fd::OwnedFd;
use std::{io, thread};

use rustix::io::FdFlags;
use rustix::net::RecvFlags;

use super::{STACK_BYTES, exit};

pub const LIMITS_MEMORY: bool = false;
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::empty();

pub fn filters_system_calls() -> bool {
    false
}

/// Keeps a received descriptor out of the programs that the host starts.
pub fn received(descriptor: OwnedFd) -> OwnedFd {
    // This fails only for a descriptor that is not open.
    let _ = rustix::io::fcntl_setfd(&descriptor, FdFlags::CLOEXEC);
    descriptor
}

/// The main thread only waits, holding no lock, so the other may fork.
pub fn on_large_stack(work: impl FnOnce() -> i32 + Send + 'static) -> i32 {
    let thread = thread::Builder::new().stack_size(STACK_BYTES as usize).spawn(work);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(1)
}

pub fn isolate() -> io::Result<()> {
    super::close_listed_descriptors()
}

/// Ends the process when the other end of the lifeline closes.
pub fn confine() -> io::Result<()> {
    let watch = || {
        let _ = rustix::io::retry_on_intr(|| rustix::io::read(rustix::stdio::stderr(), &mut [0]));
        exit(0)
    };
    thread::Builder::new().spawn(watch).map(drop)
}
