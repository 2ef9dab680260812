//! Loopback ports of the command's own, on a machine whose network it shares.
//!
//! The broker makes each TCP socket, tied to the loopback so that nothing outside can reach it. Landlock lets the
//! command connect nowhere, and the broker connects it only to a port on which nobody else listens.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use super::call::{Kind, SocketCall};
use super::listener::{Reply, Request};

/// The broker is not told when an unused socket is closed, so it lets go of the oldest.
const MOST_UNUSED: usize = 512;
const LISTENING: &str = "0A";

/// A socket is known by its inode.
#[derive(Default)]
pub struct Ports {
    made: HashSet<u64>,
    connected: HashSet<u64>,
    /// To hold a socket past its first use would keep it open after the command has closed it.
    unused: VecDeque<(u64, OwnedFd)>,
}

impl Ports {
    pub const SERVES: [Kind; 3] = [Kind::Socket, Kind::Claim, Kind::Connect];

    pub fn serve(&mut self, request: &Request, call: SocketCall) -> io::Result<Reply> {
        let inode = |descriptor| fs::metadata(request.about_caller(&format!("fd/{descriptor}"))).map(|it| it.ino());
        match call {
            SocketCall::Make { family: family @ (libc::AF_INET | libc::AF_INET6), kind, protocol } => {
                self.make(family, kind, protocol)
            }
            SocketCall::Make { .. } => Ok(Reply::Pass),
            SocketCall::Claim { descriptor } => {
                self.take(inode(descriptor)?);
                Ok(Reply::Pass)
            }
            SocketCall::Connect { descriptor, address } => match parse(&address) {
                Some(address) => self.connect(inode(descriptor)?, address),
                None => Ok(Reply::Pass),
            },
        }
    }

    fn make(&mut self, family: i32, kind: i32, protocol: i32) -> io::Result<Reply> {
        let options = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
        if kind & !options != libc::SOCK_STREAM {
            return Ok(Reply::Failed(libc::EPERM));
        }
        if !matches!(protocol, 0 | libc::IPPROTO_TCP) {
            return Ok(Reply::Failed(libc::EPROTONOSUPPORT));
        }
        let flags = SocketFlags::from_bits_retain((kind & options).unsigned_abs()) | SocketFlags::CLOEXEC;
        let socket = socket_with(AddressFamily::from_raw(family as u16), SocketType::STREAM, flags, None)?;
        // Once this is set, it takes a capability to change it.
        // SAFETY: the name outlives the call, and the length given is its own.
        if unsafe {
            libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_BINDTODEVICE, c"lo".as_ptr().cast(), 3)
        } != 0
        {
            return Err(io::Error::last_os_error());
        }
        let inode = rustix::fs::fstat(&socket)?.st_ino;
        self.made.insert(inode);
        if self.unused.len() == MOST_UNUSED {
            self.unused.pop_front();
        }
        self.unused.push_back((inode, socket.try_clone()?));
        Ok(Reply::Opened { file: socket, close_on_exec: kind & libc::SOCK_CLOEXEC != 0 })
    }

    fn connect(&mut self, inode: u64, address: SocketAddr) -> io::Result<Reply> {
        if self.connected.contains(&inode) {
            return Ok(Reply::Failed(libc::EISCONN));
        }
        let host = address.ip().to_canonical();
        if !host.is_loopback() && !host.is_unspecified() {
            return Ok(Reply::Failed(libc::ENETUNREACH));
        }
        let listeners = listeners_on(address.port())?;
        if listeners.is_empty() || !listeners.iter().all(|it| self.made.contains(it)) {
            return Ok(Reply::Failed(libc::ECONNREFUSED));
        }
        let Some(socket) = self.take(inode) else { return Ok(Reply::Pass) };
        self.connected.insert(inode);
        Ok(Reply::Later(Box::new(move || Reply::of(rustix::net::connect(socket, &address).map_err(Into::into)))))
    }

    fn take(&mut self, inode: u64) -> Option<OwnedFd> {
        let index = self.unused.iter().rposition(|(it, _)| *it == inode)?;
        self.unused.remove(index).map(|(_, socket)| socket)
    }
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn parse(address: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = address.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let port = u16::from_be_bytes(*port);
    match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => Some(SocketAddr::new(IpAddr::from(*rest.first_chunk::<4>()?), port)),
        libc::AF_INET6 => Some(SocketAddrV6::new((*rest.get(4..)?.first_chunk::<16>()?).into(), port, 0, 0).into()),
        _ => None,
    }
}

/// The sockets of this machine that listen on `port`, at any address.
fn listeners_on(port: u16) -> io::Result<Vec<u64>> {
    let (mut found, port) = (Vec::new(), format!(":{port:04X}"));
    // The second table is missing where IPv6 is off.
    for table in [File::open("/proc/net/tcp")?].into_iter().chain(File::open("/proc/net/tcp6")) {
        for line in BufReader::new(table).lines().skip(1) {
            let line = line?;
            let fields: Vec<_> = line.split_whitespace().collect();
            // Listeners come first, and the rest of the table can be long.
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { break };
            if local.ends_with(&port) {
                found.push(inode.parse().map_err(io::Error::other)?);
            }
        }
    }
    Ok(found)
}
