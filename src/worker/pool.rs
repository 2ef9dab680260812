//! Where workers come from: spawned one at a time, or forked ahead by a server.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::Interest;

use tokio::process::{Child, Command};

use super::handle::{Origin, Worker, watch_copy};
use super::process::{Pipes, fork_server};
use crate::base::helper::Role;
use crate::base::{lock, naming_process_limit};

/// A program that says nothing for this long is taken not to be a helper.
const START_TIMEOUT: Duration = Duration::from_secs(20);

/// Hands out workers, each of them once.
pub struct Pool {
    executable: PathBuf,
    ready: usize,
    /// With `ready == 0`: the worker that [`Pool::warm`] started.
    spare: Mutex<Option<(Pipes, Origin)>>,
    server: Mutex<Option<Arc<ForkServer>>>,
}

impl Pool {
    /// Starts nothing yet. With `ready == 0` each worker is spawned when it is wanted.
    pub fn new(executable: PathBuf, ready: usize) -> Self {
        Self { executable, ready, spare: Mutex::default(), server: Mutex::default() }
    }

    /// Begins to get workers ready. If that fails, [`Self::take`] will say why.
    pub fn warm(&self) {
        if self.ready == 0 {
            let mut spare = lock(&self.spare);
            *spare = spare.take().or_else(|| self.spawn().ok());
        } else if let Ok(server) = self.server() {
            server.refill();
        }
    }

    /// A worker that has run nothing.
    pub async fn take(&self) -> io::Result<Worker> {
        let first_alive = async {
            // All that were ready may have died while they waited, and their server too.
            for _ in 0..self.ready + 2 {
                if let Some((pipes, origin)) = self.next().await?
                    && let Some(worker) = Worker::greet(pipes, origin).await?
                {
                    return Ok(worker);
                }
            }
            Err(self.not_a_helper())
        };
        tokio::time::timeout(START_TIMEOUT, first_alive).await.unwrap_or_else(|_| Err(self.not_a_helper()))
    }

    /// `None` if the server has died. The next call starts another.
    async fn next(&self) -> io::Result<Option<(Pipes, Origin)>> {
        if self.ready == 0 {
            let spare = lock(&self.spare).take();
            return spare.map_or_else(|| self.spawn(), Ok).map(Some);
        }
        let server = self.server()?;
        let pipes = server.next().await?;
        if pipes.is_none() {
            lock(&self.server).take_if(|current| Arc::ptr_eq(current, &server));
        }
        Ok(pipes.map(|pipes| (pipes, Origin::Forked(Arc::downgrade(&server)))))
    }

    fn spawn(&self) -> io::Result<(Pipes, Origin)> {
        let (ours, theirs) = Pipes::pair()?;
        let process = self.start(|command| {
            command.stdin(theirs.to_worker).stdout(theirs.from_worker).stderr(theirs.lifeline).kill_on_drop(true);
        })?;
        Ok((ours, Origin::Spawned { _process: process }))
    }

    fn server(&self) -> io::Result<Arc<ForkServer>> {
        let mut server = lock(&self.server);
        if let Some(server) = &*server {
            return Ok(Arc::clone(server));
        }
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let process = self.start(|command| {
            command.arg(fork_server::ARGUMENT).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        })?;
        let started = ForkServer { socket, ready: self.ready, orders: Mutex::default(), _process: process };
        Ok(Arc::clone(server.insert(Arc::new(started))))
    }

    fn start(&self, connect: impl FnOnce(&mut Command)) -> io::Result<Child> {
        let command = Role::Worker.command(&self.executable);
        // A program that was started as a helper and runs cells instead would start itself without end.
        if std::env::args_os().nth(1).as_deref() == command.get_args().next() {
            return Err(self.not_a_helper());
        }
        let mut command = Command::from(command);
        // In a group of its own, the terminal's Ctrl-C does not reach it: the host decides.
        connect(command.env_clear().process_group(0));
        command.spawn().map_err(naming_process_limit).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot start the worker {}: {error}", self.executable.display()))
        })
    }

    fn not_a_helper(&self) -> io::Error {
        io::Error::other(format!(
            "{} did not answer as a worker. It must be this version of cellgate, or a program that calls \
             cellgate::run_helper_if_asked() first in main",
            self.executable.display()
        ))
    }
}

/// The host's end of the fork server. Ready workers wait in its socket, as descriptors in flight.
pub(super) struct ForkServer {
    socket: UnixStream,
    ready: usize,
    orders: Mutex<Orders>,
    /// It leaves when the socket closes, once it has reaped its workers.
    _process: Child,
}

#[derive(Default)]
struct Orders {
    /// Workers that were ordered and have not been collected.
    open: usize,
    /// Callers that wait to collect one.
    waiting: usize,
}

impl ForkServer {
    pub(super) fn refill(&self) {
        self.order(self.ready);
    }

    /// Orders a worker for each caller that waits, and `spare` more.
    fn order(&self, spare: usize) {
        let mut orders = lock(&self.orders);
        let missing = (orders.waiting + spare).saturating_sub(orders.open);
        orders.open += fork_server::order(&self.socket, missing);
    }

    /// `None` if the server has died.
    async fn next(&self) -> io::Result<Option<Pipes>> {
        let _waiting = Waiting::join(&self.orders);
        let mut watch = None;
        loop {
            self.order(0);
            match fork_server::collect(&self.socket) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                collected => {
                    let mut orders = lock(&self.orders);
                    orders.open = orders.open.saturating_sub(1);
                    return collected;
                }
            }
            // Each caller watches a copy of its own, so that the pool is tied to no one async runtime.
            let watch = match &watch {
                Some(watch) => watch,
                None => watch.insert(watch_copy(&self.socket, Interest::READABLE)?),
            };
            watch.readable().await?.clear_ready();
        }
    }
}

/// Counts a caller as waiting until it is served or cancelled.
struct Waiting<'a>(&'a Mutex<Orders>);

impl<'a> Waiting<'a> {
    fn join(orders: &'a Mutex<Orders>) -> Self {
        lock(orders).waiting += 1;
        Self(orders)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        lock(self.0).waiting -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_wrong_executable_is_named_with_the_remedy() {
        let folder = tempfile::tempdir().unwrap();
        let missing = folder.path().join("missing");
        for ready in [0, 2] {
            for (executable, said) in [(missing.clone(), "missing"), ("/usr/bin/true".into(), "run_helper_if_asked")] {
                let pool = Pool::new(executable, ready);
                pool.warm();
                let error = pool.take().await.err().unwrap().to_string();
                assert!(error.contains(said), "{error}");
            }
        }
    }
}
