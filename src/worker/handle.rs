//! The host's end of one worker.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Weak;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use rustix::io::Errno;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::unix::pipe;
use tokio::process::Child;
use tokio::runtime::{Handle, RuntimeFlavor};

use super::frames;
use super::pool::ForkServer;
use super::process::Pipes;
use super::protocol::{Death, FromWorker, ToWorker};

/// About the time in which a host records a small cell and answers its caller.
const LINGER: Duration = Duration::from_micros(500);

/// How a worker was started.
pub(super) enum Origin {
    /// Killed and reaped when dropped.
    Spawned { _process: Child },
    /// The server reaps it.
    Forked(Weak<ForkServer>),
}

/// A confined process that runs one script. Dropping it kills the process.
pub struct Worker {
    incoming: pipe::Receiver,
    received: BytesMut,
    outgoing: Outgoing,
    /// Never written to. The worker dies when this closes, which the host's death also does.
    _lifeline: OwnedFd,
    origin: Origin,
}

impl Worker {
    /// Waits until the process says that it is confined. `None` if it is dead or is no worker.
    pub(super) async fn greet(pipes: Pipes, origin: Origin) -> io::Result<Option<Self>> {
        let Pipes { to_worker, from_worker, lifeline } = pipes;
        // A worker that was ready has spoken already, and then the reactor need not be asked.
        let mut first = [0; 64];
        let length = rustix::io::read(&from_worker, &mut first).unwrap_or(0);
        let hung_up = length > 0 && rustix::io::read(&from_worker, &mut [0]) == Ok(0);
        let mut worker = Self {
            incoming: pipe::Receiver::from_owned_fd_unchecked(from_worker)?,
            received: BytesMut::from(&first[..length]),
            outgoing: Outgoing { watch: None, pipe: to_worker, queued: Vec::new(), written: 0 },
            _lifeline: lifeline,
            origin,
        };
        while worker.received.len() < frames::GREETING.len()
            && worker.incoming.read_buf(&mut worker.received).await? > 0
        {}
        if let Some(reason) = worker.received.strip_prefix(frames::REFUSAL) {
            let mut reason = reason.to_vec();
            (&mut worker.incoming).take(1000).read_to_end(&mut reason).await?;
            return Err(io::Error::other(format!("a worker could not start: {}", String::from_utf8_lossy(&reason))));
        }
        let greeted = worker.received == frames::GREETING && !hung_up;
        worker.received.clear();
        Ok(greeted.then_some(worker))
    }

    /// Never blocks. What the pipe will not take now is written during [`Self::receive`].
    pub fn send(&mut self, message: ToWorker) {
        frames::encode_to_worker(&message, &mut self.outgoing.queued);
        self.outgoing.write();
    }

    /// How many bytes [`Self::send`] has queued that the pipe has not yet taken.
    pub fn backlog(&self) -> usize {
        self.outgoing.queued.len() - self.outgoing.written
    }

    /// The next message. Cancel-safe.
    pub async fn receive(&mut self) -> Result<FromWorker, Death> {
        // A flood of messages must not keep the caller from its deadline.
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some((message, length)) = frames::decode_from_worker(&self.received)? {
                self.received.advance(length);
                return Ok(message);
            }
            self.received.reserve(4096);
            let alive = tokio::select! {
                biased;
                flushed = self.outgoing.flush(), if !self.outgoing.queued.is_empty() => flushed.is_ok(),
                read = self.incoming.read_buf(&mut self.received) => matches!(read, Ok(1..)),
            };
            if !alive {
                return Err(Death::Vanished);
            }
        }
    }

    /// Drops a worker that has said its last. A forked one lingers, because its exit and its
    /// successor's start would each take a core just when the host needs one.
    pub fn retire(self) {
        // A runtime of one thread may stand still between cells, and its timers with it.
        if matches!(self.origin, Origin::Forked(_)) && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread
        {
            tokio::spawn(async move {
                tokio::time::sleep(LINGER).await;
                drop(self);
            });
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Forking now, and not when this worker was taken, keeps it out of the cell's way.
        if let Origin::Forked(server) = &self.origin
            && let Some(server) = server.upgrade()
        {
            server.refill();
        }
    }
}

struct Outgoing {
    /// Made when the pipe first fills, which for most cells is never.
    watch: Option<AsyncFd<OwnedFd>>,
    pipe: OwnedFd,
    queued: Vec<u8>,
    written: usize,
}

impl Outgoing {
    /// Writes what the pipe will take.
    fn write(&mut self) {
        while self.written < self.queued.len() {
            match rustix::io::write(&self.pipe, &self.queued[self.written..]) {
                Ok(length) => self.written += length,
                Err(Errno::INTR) => {}
                // A queue that never quite empties must not keep all that has passed through it.
                Err(Errno::AGAIN) if self.written > self.queued.len() / 2 => {
                    self.queued.drain(..std::mem::take(&mut self.written));
                    return;
                }
                Err(Errno::AGAIN) => return,
                // The worker is dead, and its other pipe will say why.
                Err(_) => break,
            }
        }
        self.queued.clear();
        self.written = 0;
    }

    async fn flush(&mut self) -> io::Result<()> {
        while !self.queued.is_empty() {
            let watch = match &self.watch {
                Some(watch) => watch,
                None => self.watch.insert(watch_copy(&self.pipe, Interest::WRITABLE)?),
            };
            watch.writable().await?.clear_ready();
            self.write();
        }
        Ok(())
    }
}

/// Registers a copy of `descriptor` with the current async runtime.
pub(super) fn watch_copy(descriptor: impl AsFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    let copy = descriptor.as_fd().try_clone_to_owned()?;
    // SAFETY: an `OwnedFd` keeps its one descriptor open for as long as the `AsyncFd` holds it.
    Ok(unsafe { AsyncFd::register_with_interest(copy, interest) }?)
}
