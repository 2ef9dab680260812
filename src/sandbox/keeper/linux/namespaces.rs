//! Entering the namespaces of the level `full`.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Pid, Signal, getegid, geteuid, set_parent_process_death_signal};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::mounts::Root;
use crate::sandbox::keeper::{fork, in_child, wait_for};
use crate::sandbox::protocol::Blueprint;

/// Runs `work` as process 1 of new user and PID namespaces, and waits for it. The user and group
/// stay the same. What goes wrong before `work` starts is handed to `refused`, in whichever process.
pub fn as_init(work: impl FnOnce(), refused: &dyn Fn(io::Error)) -> io::Result<()> {
    // Whether a network namespace is wanted is not known yet, and the setting does not show from inside.
    if fs::read("/proc/sys/user/max_net_namespaces").is_ok_and(|most| most == b"0\n") {
        refused(io::Error::other("user.max_net_namespaces is 0"));
        return Ok(());
    }
    let (mut ours, mut theirs) = UnixStream::pair()?;
    let our_end = ours.as_raw_fd();
    // There is no way back out of a user namespace, so the attempt gets a process of its own.
    let child = fork(move || {
        // SAFETY: this copy's owner is never dropped in the child, which ends without returning.
        unsafe { libc::close(our_end) };
        let enter = || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWPID).map_err(during("making a user namespace"))?;
            theirs.write_all(b"?")?;
            if theirs.read(&mut [0])? == 1 { in_child(work) } else { Ok(()) }
        };
        enter().unwrap_or_else(refused);
    })?;
    if ours.read_exact(&mut [0]).is_ok() {
        map_ids(child).and_then(|()| ours.write_all(b"!")).map_err(during("mapping the user")).unwrap_or_else(refused);
    }
    drop(ours);
    wait_for(child)
}

/// Only a process outside the namespace can map more than itself, as root must to act for another user.
fn map_ids(child: Pid) -> io::Result<()> {
    let write = |name: &str, text: &str| fs::write(format!("/proc/{}/{name}", child.as_raw_pid()), text);
    write("setgroups", "deny")?;
    for (name, own) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let map_all = || {
            let known = fs::read_to_string(format!("/proc/self/{name}"))?;
            let ranges =
                known.lines().filter_map(|line| line.split_whitespace().next().zip(line.split_whitespace().last()));
            write(name, &ranges.map(|(first, count)| format!("{first} {first} {count}\n")).collect::<String>())
        };
        if !geteuid().is_root() || map_all().is_err() {
            write(name, &format!("{own} {own} 1"))?;
        }
    }
    Ok(())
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

    pub fn furnish(self, plan: &Blueprint) -> io::Result<()> {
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
