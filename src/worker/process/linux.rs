//! Confinement on Linux, for x86_64 and aarch64.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;

use rustix::net::RecvFlags;
use rustix::process::{Resource, Rlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::{STACK_BYTES, checked};

/// `RLIMIT_DATA` counts the heap and every private writable mapping, but not the main stack.
pub const LIMITS_MEMORY: bool = true;
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::CMSG_CLOEXEC;
/// Chooses the signal that `O_ASYNC` sends. The libc crate does not have it for glibc.
const F_SETSIG: libc::c_int = 10;

pub fn filters_system_calls() -> bool {
    // SAFETY: this request takes no argument and changes nothing.
    unsafe { libc::prctl(libc::PR_GET_SECCOMP) >= 0 }
}

/// [`RECEIVE_FLAGS`] has done all that a received descriptor needs.
pub fn received(descriptor: OwnedFd) -> OwnedFd {
    descriptor
}

/// The main stack grows on demand up to its limit, so no second thread is needed.
pub fn on_large_stack(work: impl FnOnce() -> i32) -> i32 {
    let bytes = Some(rustix::process::getrlimit(Resource::Stack).maximum.unwrap_or(u64::MAX).min(STACK_BYTES));
    // With a smaller stack, deep nesting is only refused sooner.
    let _ = rustix::process::setrlimit(Resource::Stack, Rlimit { current: bytes, maximum: bytes });
    work()
}

pub fn isolate() -> io::Result<()> {
    // SAFETY: the process has just started, so no object owns these descriptors.
    if checked(unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0) }).is_err() {
        super::close_listed_descriptors()?;
    }
    // Even root cannot raise its limits again without capabilities.
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // SAFETY: these only tune the allocator. They keep it from giving each large string back to
    // the kernel and then faulting the same memory in again.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
    }
    Ok(())
}

pub fn confine() -> io::Result<()> {
    let pid = rustix::process::getpid().as_raw_nonzero().get();
    // The kernel sends SIGKILL when the other end of the lifeline closes. `PR_SET_PDEATHSIG` would
    // not do: it follows the thread that spawned the process, and async runtimes retire threads.
    for (command, argument) in [(libc::F_SETOWN, pid), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)] {
        // SAFETY: each of these commands takes an integer.
        checked(unsafe { libc::fcntl(2, command, argument) })?;
    }
    let failed = |error: &dyn std::error::Error| io::Error::other(format!("no seccomp filter could be set: {error}"));
    seccompiler::apply_filter(&filter(pid).map_err(|error| failed(&error))?).map_err(|error| failed(&error))
}

/// Every system call that is not listed here fails with `EPERM`.
fn filter(pid: i32) -> Result<BpfProgram, BackendError> {
    let argument = |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let only = |conditions| SeccompRule::new(conditions).map(|rule| vec![rule]);
    let not_executable = || argument(2, MaskedEq(libc::PROT_EXEC as u64), 0);
    let kind_of_mapping = libc::MAP_ANONYMOUS | libc::MAP_PRIVATE | libc::MAP_SHARED | libc::MAP_GROWSDOWN;
    let counted_by_the_limit = argument(3, MaskedEq(kind_of_mapping as u64), libc::MAP_ANONYMOUS | libc::MAP_PRIVATE)?;
    let allowed = BTreeMap::from([
        // The two pipes to the host.
        (libc::SYS_read, only(vec![argument(0, Eq, 0)?])?),
        (libc::SYS_write, only(vec![argument(0, Eq, 1)?])?),
        // Memory, which never becomes code.
        (libc::SYS_brk, vec![]),
        (libc::SYS_mmap, only(vec![not_executable()?, counted_by_the_limit])?),
        (libc::SYS_mprotect, only(vec![not_executable()?])?),
        (libc::SYS_mremap, vec![]),
        (libc::SYS_munmap, vec![]),
        (libc::SYS_madvise, vec![]),
        // Lowering its own limits, once the host has said what they are.
        (libc::SYS_prlimit64, only(vec![argument(0, Eq, 0)?])?),
        // Seeds for hash tables, and the clock that some allocators read. A script sees neither.
        (libc::SYS_getrandom, vec![]),
        (libc::SYS_clock_gettime, vec![]),
        // `abort`, which signals this process and no other, and returning from a signal handler.
        (libc::SYS_getpid, vec![]),
        (libc::SYS_gettid, vec![]),
        (libc::SYS_tgkill, only(vec![argument(0, Eq, pid)?])?),
        (libc::SYS_tkill, only(vec![argument(0, Eq, pid)?])?),
        (libc::SYS_rt_sigprocmask, vec![]),
        (libc::SYS_rt_sigreturn, vec![]),
        (libc::SYS_exit_group, vec![]),
    ]);
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(allowed, refuse, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?.try_into()
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{Mode, OFlags};
    use rustix::io::Errno;
    use rustix::net::{AddressFamily, SocketType};
    use rustix::process::{Pid, WaitOptions};

    type Attempt<'a> = &'a dyn Fn() -> Result<(), Errno>;

    /// The error number that `attempt` gets in a child process, or 0.
    fn outcome(confined: bool, attempt: Attempt) -> Option<i32> {
        let (lifeline, _held) = std::io::pipe().unwrap();
        // SAFETY: the child makes system calls and allocates, which the C library allows after a fork.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let ready = rustix::stdio::dup2_stderr(&lifeline).is_ok() && (!confined || super::confine().is_ok());
            super::super::exit(if ready { attempt().err().map_or(0, Errno::raw_os_error) } else { 255 });
        }
        rustix::process::waitpid(Pid::from_raw(child), WaitOptions::empty()).unwrap().unwrap().1.exit_status()
    }

    #[test]
    fn a_confined_process_can_open_no_file_and_no_socket() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = CString::new(file.path().as_os_str().as_bytes()).unwrap();
        let attempts: [(&str, Attempt); 5] = [
            ("read a file", &|| rustix::fs::open(&path, OFlags::RDONLY, Mode::empty()).map(drop)),
            ("write a file", &|| rustix::fs::open(&path, OFlags::WRONLY, Mode::empty()).map(drop)),
            ("write to an open file", &|| rustix::io::write(file.as_file(), b"x").map(drop)),
            ("make a network socket", &|| rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).map(drop)),
            ("make a local socket", &|| rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None).map(drop)),
        ];
        for (what, attempt) in attempts {
            assert_eq!([outcome(false, attempt), outcome(true, attempt)], [Some(0), Some(libc::EPERM)], "{what}");
        }
    }
}
