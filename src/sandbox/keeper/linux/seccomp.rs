//! The system calls that a command may not make.
//!
//! Builds and tests use too much of the kernel for a list of what is allowed, so this one names
//! what leads around the other layers.

use std::collections::BTreeMap;
use std::io;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

use crate::config::SandboxLevel;
use crate::sandbox::protocol::Offer;

const NEVER: &[c_long] = &[
    // The user's keyrings belong to no namespace.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Large parts of the kernel that no build needs.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    // Ways to name a file without its path, or to leave the namespaces.
    libc::SYS_open_by_handle_at,
    libc::SYS_setns,
    libc::SYS_syslog,
];
/// Reported as missing, so that callers fall back on calls whose arguments a filter can see.
const ABSENT: &[c_long] = &[libc::SYS_clone3, libc::SYS_io_uring_setup];
/// Without a namespace, these reach the objects of the user's other programs.
const SHARED_IPC: &[c_long] = &[
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];
/// On x86-64 each call has a second number, for the x32 ABI, which has this bit set.
const X32_BIT: i64 = 0x4000_0000;

/// For each call, the cases in which it is refused. With none, it always is.
type Refusals = BTreeMap<i64, Vec<SeccompRule>>;

pub fn is_available() -> bool {
    // SAFETY: it only asks for this thread's mode, and fails where the kernel has none.
    architecture().is_ok() && unsafe { libc::prctl(libc::PR_GET_SECCOMP) } >= 0
}

/// Which sockets a command gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sockets {
    /// Those of a network, be it the host's or its own.
    Any,
    /// Those that a broker makes for it.
    Brokered,
    LocalOnly,
}

pub fn filters(offer: &Offer, sockets: Sockets) -> io::Result<Vec<BpfProgram>> {
    let build = || Ok(vec![compile(refusals(offer, sockets)?, libc::EPERM)?, compile(always(ABSENT), libc::ENOSYS)?]);
    build().map_err(|error: BackendError| io::Error::other(error))
}

fn refusals(offer: &Offer, sockets: Sockets) -> Result<Refusals, BackendError> {
    let in_namespaces = offer.level == SandboxLevel::Full;
    let mut refused = always(NEVER);
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        refused.insert(call, vec![masked(0, libc::CLONE_NEWUSER, libc::CLONE_NEWUSER)?]);
    }
    let mut families = vec![libc::AF_NETLINK];
    if sockets != Sockets::LocalOnly {
        families.extend([libc::AF_INET, libc::AF_INET6]);
    }
    if sockets == Sockets::Brokered {
        // These would connect with no `connect`, and so unseen by Landlock.
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            refused.insert(call, vec![masked(flags, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)?]);
        }
    }
    if in_namespaces || offer.landlock >= 9 {
        families.push(libc::AF_UNIX);
    } else {
        // One end of a datagram pair can be aimed at any socket's path.
        let aimable = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| masked(1, 0xf, kind));
        refused.insert(libc::SYS_socketpair, aimable.into_iter().collect::<Result<_, _>>()?);
    }
    let is_other = families.iter().map(|family| condition(0, SeccompCmpOp::Ne, *family));
    let mut refused_sockets = vec![SeccompRule::new(is_other.collect::<Result<_, _>>()?)?];
    if sockets != Sockets::Any {
        // With no capability, this kind only lists interfaces and routes.
        let is_netlink = condition(0, SeccompCmpOp::Eq, libc::AF_NETLINK)?;
        refused_sockets.push(SeccompRule::new(vec![is_netlink, condition(2, SeccompCmpOp::Ne, libc::NETLINK_ROUTE)?])?);
    }
    refused.insert(libc::SYS_socket, refused_sockets);
    if !in_namespaces {
        refused.extend(always(SHARED_IPC));
        if offer.landlock < 3 {
            // Landlock does not yet see a file being emptied without being opened for writing.
            let emptying = |argument| masked(argument, libc::O_TRUNC | libc::O_ACCMODE, libc::O_TRUNC);
            refused.extend(always(&[libc::SYS_truncate, libc::SYS_openat2]));
            refused.insert(libc::SYS_openat, vec![emptying(2)?]);
            #[cfg(target_arch = "x86_64")]
            refused.insert(libc::SYS_open, vec![emptying(1)?]);
        }
    }
    Ok(refused)
}

fn always(calls: &[c_long]) -> Refusals {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

fn masked(argument: u8, mask: c_int, value: c_int) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![condition(argument, SeccompCmpOp::MaskedEq(mask.unsigned_abs().into()), value)?])
}

fn condition(argument: u8, comparison: SeccompCmpOp, value: c_int) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value.unsigned_abs().into())
}

fn compile(mut refused: Refusals, errno: c_int) -> Result<BpfProgram, BackendError> {
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_keys().map(|call| (call | X32_BIT, Vec::new())));
    }
    let refuse = SeccompAction::Errno(errno.unsigned_abs());
    SeccompFilter::new(refused, SeccompAction::Allow, refuse, architecture()?)?.try_into()
}

fn architecture() -> Result<TargetArch, BackendError> {
    std::env::consts::ARCH.try_into()
}
