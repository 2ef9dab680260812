//! The kernel's side of a broker: a seccomp filter that asks, and the descriptor on which it does.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use libc::{c_long, sock_filter};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};

/// Lets the command and the broker take turns on one processor, which halves the cost of a question.
const SYNCHRONOUS_WAKE_UP: u64 = 1;

/// What the command's process needs in order to put itself under a broker.
pub struct Invitation {
    filter: Vec<sock_filter>,
    socket: UnixStream,
}

impl Invitation {
    /// Also gives the socket on which the listener will arrive. The other filters check the architecture.
    pub fn new(calls: &[c_long]) -> io::Result<(UnixStream, Self)> {
        let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
        let mut filter = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
        for call in calls {
            filter.push(step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, *call as u32, 1));
            filter.push(step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0));
        }
        filter.push(step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0));
        let (ours, socket) = UnixStream::pair()?;
        Ok((ours, Self { filter, socket }))
    }

    /// Says whether this process now has a broker.
    pub fn accept(&self) -> io::Result<bool> {
        let program = libc::sock_fprog { len: self.filter.len() as u16, filter: self.filter.as_ptr().cast_mut() };
        // With the second flag, no signal restarts a call that the broker has begun to act on.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: the program outlives the call, and the kernel only reads it.
        let listener = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        if listener < 0 {
            return Ok(false);
        }
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        let listener = unsafe { OwnedFd::from_raw_fd(listener as i32) };
        let (mut space, descriptors) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener.as_fd()]);
        let mut message = SendAncillaryBuffer::new(&mut space);
        message.push(SendAncillaryMessage::ScmRights(&descriptors));
        sendmsg(&self.socket, &[IoSlice::new(b".")], &mut message, SendFlags::empty())?;
        Ok(true)
    }
}

#[derive(Clone)]
pub struct Listener(Arc<OwnedFd>);

impl Listener {
    /// Waits until the command's process has sent it, or cannot any more.
    pub fn receive(socket: &UnixStream) -> Option<Self> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut messages = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC;
        recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut messages, flags).ok()?;
        let RecvAncillaryMessage::ScmRights(mut descriptors) = messages.drain().next()? else { return None };
        let listener = descriptors.next()?;
        // SAFETY: this request takes a plain number. A kernel before 6.6 refuses it, which is harmless.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNCHRONOUS_WAKE_UP) };
        Some(Self(Arc::new(listener)))
    }

    /// Waits for a question. There is none once the command has gone.
    pub fn next(&self) -> Option<Request> {
        use rustix::event::{PollFd, PollFlags, poll};
        loop {
            let mut polled = [PollFd::new(&self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut polled, None)).ok()?;
            if !polled[0].revents().contains(PollFlags::IN) {
                return None;
            }
            // SAFETY: it is plain numbers, and the kernel wants them all to be zero.
            let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // This fails if the caller was interrupted in the meantime.
            if self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice).is_ok() {
                return Some(Request { listener: self.clone(), notice });
            }
        }
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<()> {
        // SAFETY: each caller pairs a request with the type that the kernel reads or writes for it.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) } {
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

pub enum Reply {
    /// The kernel goes on with the call, and judges it as it would have.
    Pass,
    Done,
    Failed(i32),
    Opened {
        file: OwnedFd,
        close_on_exec: bool,
    },
    /// The answer comes from work that may block, and so gets a thread.
    Later(Box<dyn FnOnce() -> Reply + Send>),
}

impl Reply {
    pub fn of(result: io::Result<()>) -> Self {
        result.map_or_else(|error| Self::Failed(error.raw_os_error().unwrap_or(libc::EIO)), |()| Self::Done)
    }

    pub fn opened(file: io::Result<OwnedFd>, close_on_exec: bool) -> Self {
        file.map_or_else(|error| Self::of(Err(error)), |file| Self::Opened { file, close_on_exec })
    }
}

/// One paused system call.
pub struct Request {
    listener: Listener,
    notice: libc::seccomp_notif,
}

impl Request {
    pub fn number(&self) -> c_long {
        self.notice.data.nr.into()
    }

    pub fn arguments(&self) -> [u64; 6] {
        self.notice.data.args
    }

    /// The path of one of the calling thread's entries in `/proc`.
    pub fn about_caller(&self, entry: &str) -> String {
        format!("/proc/{}/{entry}", self.notice.pid)
    }

    /// Up to `length` bytes of the caller's memory. There are fewer where its pages end.
    pub fn memory(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let read = File::open(self.about_caller("mem"))?.read_at(&mut bytes, address)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    pub fn write_memory(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        let memory = File::options().write(true).open(self.about_caller("mem"))?;
        self.confirm().and_then(|()| memory.write_all_at(bytes, address))
    }

    /// Fails if the caller has gone, since what was read may then be of another process that got its id.
    pub fn confirm(&self) -> io::Result<()> {
        self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { self.notice.id })
    }

    pub fn answer(self, reply: Reply) {
        let id = self.notice.id;
        let (error, flags) = match reply {
            Reply::Pass => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Reply::Done => (0, 0),
            Reply::Failed(errno) => (-errno, 0),
            Reply::Later(work) => {
                let (listener, notice) = (self.listener.clone(), self.notice);
                if crate::base::detach(move || self.answer(work())).is_err() {
                    Self { listener, notice }.answer(Reply::Failed(libc::EAGAIN));
                }
                return;
            }
            Reply::Opened { file, close_on_exec } => {
                let mut gift = libc::seccomp_notif_addfd {
                    id,
                    flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
                    srcfd: file.as_raw_fd().unsigned_abs(),
                    newfd: 0,
                    newfd_flags: if close_on_exec { libc::O_CLOEXEC.unsigned_abs() } else { 0 },
                };
                match self.listener.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut gift) {
                    Ok(()) => return,
                    Err(error) => (-error.raw_os_error().unwrap_or(libc::EIO), 0),
                }
            }
        };
        let mut response = libc::seccomp_notif_resp { id, val: 0, error, flags };
        let _ = self.listener.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }
}
