//! Entering the namespaces of the level `full`.

use std::fs;
use std::io;
use std::os::fd::AsRawFd;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Signal, getegid, geteuid, set_parent_process_death_signal};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::mounts::Root;
use crate::sandbox::protocol::Plan;

/// The next child of this process is process 1 of a new namespace. The user and group stay the same.
pub fn enter_user_and_pid() -> io::Result<()> {
    // Whether a network namespace is wanted is not known yet, and the setting does not show from inside.
    if fs::read("/proc/sys/user/max_net_namespaces").is_ok_and(|most| most == b"0\n") {
        return Err(io::Error::other("user.max_net_namespaces is 0"));
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    set_parent_process_death_signal(Some(Signal::KILL))?;
    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWPID).map_err(during("making a user namespace"))?;
    let maps = [
        ("setgroups", "deny".into()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ];
    let written = maps.iter().try_for_each(|(name, text)| fs::write(format!("/proc/self/{name}"), text));
    written.map_err(during("mapping the user"))
}

pub struct Namespaces {
    root: Root,
}

impl Namespaces {
    /// Does all that a machine may forbid and that needs no plan.
    pub fn enter() -> io::Result<Self> {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC).map_err(during("making a mount namespace"))?;
        Ok(Self { root: Root::stage().map_err(during("mounting a new root and /proc"))? })
    }

    pub fn furnish(self, plan: &Plan) -> io::Result<()> {
        if !plan.network {
            unshare(UnshareFlags::NEWNET)
                .and_then(|()| raise_loopback())
                .map_err(during("making a private network"))?;
        }
        self.root.enter(&plan.rules)
    }
}

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: the table of descriptors is not among what is unshared.
    Ok(unsafe { unshare_unsafe(flags) }?)
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    // SAFETY: all zeroes is a valid `ifreq`, and the kernel reads no more than one of them.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn during(step: &'static str) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{step}: {error}"))
}
