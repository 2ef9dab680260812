//! A process that builds the engine once and forks a worker for each byte that the host sends.
//!
//! It never sees a script, so every worker starts from the same clean heap. It answers each order
//! with one byte: zero along with the worker's pipes, or the number of an error.

use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::io::Errno;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::stdio;

use super::{Pipes, checked, exit, platform};
use crate::worker::engine::Engine;

/// Asks the helper to be a fork server, with its socket as descriptor 0.
pub const ARGUMENT: &str = "fork-server";

/// In the host: orders `count` workers, and returns how many orders the socket took.
pub fn order(mut socket: &UnixStream, count: usize) -> usize {
    if count == 0 { 0 } else { socket.write(&vec![0; count]).unwrap_or(0) }
}

/// In the host: the pipes of the next worker, or `None` if the server has died.
pub fn collect(socket: &UnixStream) -> io::Result<Option<Pipes>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let (mut status, mut control) = ([0], RecvAncillaryBuffer::new(&mut space));
    match rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut status)], &mut control, platform::RECEIVE_FLAGS) {
        Ok(received) if received.bytes > 0 => {}
        Ok(_) | Err(Errno::CONNRESET) => return Ok(None),
        Err(error) => return Err(error.into()),
    }
    let failed = |code| io::Error::other(format!("cannot start a worker: {}", io::Error::from_raw_os_error(code)));
    if status != [0] {
        return Err(failed(status[0].into()));
    }
    let descriptors = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.map(platform::received).collect(),
        _ => Vec::new(),
    };
    // The kernel leaves out the descriptors that this process has no room for.
    let [to_worker, from_worker, lifeline] = descriptors.try_into().map_err(|_| failed(libc::EMFILE))?;
    Ok(Some(Pipes { to_worker, from_worker, lifeline }))
}

pub(super) fn serve(mut engine: Engine) -> ! {
    // SAFETY: ignoring a signal installs no code. For this one it has the kernel reap each worker.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    engine.prepare_for_forks();
    // SAFETY: it only merges free blocks. Otherwise every worker would, and would copy each page that holds one.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
    while rustix::io::retry_on_intr(|| rustix::io::read(stdio::stdin(), &mut [0])) == Ok(1) {
        match fork() {
            Ok(Side::Server(pipes)) => deliver(Ok(pipes)),
            Ok(Side::Worker(pipes)) => {
                if adopt(pipes).is_err() {
                    exit(1);
                }
                engine.rehearse();
                super::work(engine)
            }
            Err(error) => deliver(Err(error)),
        }
    }
    // Returns when the last worker has gone, so that none is left for init to reap.
    let _ = rustix::process::wait(rustix::process::WaitOptions::empty());
    exit(0)
}

enum Side {
    Server(Pipes),
    Worker(Pipes),
}

fn fork() -> io::Result<Side> {
    let (hosts, workers) = Pipes::pair()?;
    // SAFETY: no other thread of this process runs, so the child finds no lock held.
    let child = unsafe { libc::fork() };
    checked(child)?;
    Ok(if child == 0 { Side::Worker(workers) } else { Side::Server(hosts) })
}

/// Puts the pipes in place of the standard descriptors, and so closes the server's socket.
fn adopt(pipes: Pipes) -> rustix::io::Result<()> {
    stdio::dup2_stdin(pipes.to_worker)?;
    stdio::dup2_stdout(pipes.from_worker)?;
    stdio::dup2_stderr(pipes.lifeline)
}

fn deliver(forked: io::Result<Pipes>) {
    let send = |status: u8, control: &mut SendAncillaryBuffer| {
        rustix::net::sendmsg(stdio::stdin(), &[IoSlice::new(&[status])], control, SendFlags::empty())
    };
    let sent = forked.and_then(|pipes| {
        let descriptors = [pipes.to_worker.as_fd(), pipes.from_worker.as_fd(), pipes.lifeline.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        Ok(send(0, &mut control)?)
    });
    if let Err(error) = sent {
        // If this fails too, the host has gone, and the next read will say so.
        let _ = send(error.raw_os_error().unwrap_or(libc::EIO) as u8, &mut SendAncillaryBuffer::default());
    }
}
