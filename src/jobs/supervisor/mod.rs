//! The process that runs one job and records its result, whether or not its host is still there.

mod pump;
mod run;
mod toolchain;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::run::Run;
use super::audit::Census;
use super::{Folder, RUNNING_AT_ONCE};
use crate::fail_point::fail_point;
use crate::journal::{Journal, Survives, jobs};
use crate::poll::is_readable;
use crate::sandbox::Policy;
use crate::validation::Plan;

/// How often a queued job looks whether its turn has come.
const QUEUE_TICK: Duration = Duration::from_millis(15);

/// All that a supervisor is told. Paths are `OsString`s, which serialize even if they are not UTF-8.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub id: String,
    pub state: OsString,
    pub root: OsString,
    pub dry_run: bool,
    /// The jobs that were queued or running when this one was recorded, oldest first.
    pub ahead: Vec<String>,
    pub plan: Plan,
    pub policy: Policy,
}

/// The one argument, if there is any, is the folder to audit.
pub fn main(arguments: &[OsString]) -> i32 {
    supervise(arguments.first().map(Path::new)).map_or(1, |()| 0)
}

fn supervise(audited: Option<&Path>) -> io::Result<()> {
    let (lock, mut host) = take_descriptors()?;
    // Taken while the host is still recording the job.
    let mut census = audited.map(Census::take);
    let mut text = String::new();
    BufReader::new(&host).read_line(&mut text)?;
    let order: Order = serde_json::from_str(&text)?;
    let state = Path::new(&order.state);
    let (journal, folder) = (Journal::new(state), Folder::of(state, &order.id));
    let stop = folder.stop_line()?;
    if order.ahead.len() >= RUNNING_AT_ONCE && await_turn(&order, &stop) {
        // If this fails, the job merely shows as queued for too long.
        let _ = journal.write(Survives::Crash, |transaction| jobs::mark_running(transaction, &order.id));
        census = audited.map(Census::take);
    }
    let mut finished = Run::new(&order, &journal, folder, &stop).finish(census);
    // A host that is still waiting will sync the journal for its own record, and so for ours.
    let survives = if is_readable(&host, Duration::ZERO) { Survives::PowerLoss } else { Survives::Crash };
    let recorded = fail_point!("job.finish").map_err(Into::into).and_then(|()| {
        journal.write(survives, |transaction| {
            jobs::finish(transaction, &order.id, &finished.outcome, finished.toolchain.as_ref(), &finished.verdicts)
        })
    });
    if let Err(error) = recorded {
        finished.outcome.warnings.push(format!(
            "the validator's result is certain, but it could not be recorded ({error}), \
             so job {} will show as lost; do not retry it on that account",
            order.id
        ));
    }
    drop(lock);
    // The sandbox is cleared away only after this, when nobody is waiting.
    host.write_all(format!("{}\n", serde_json::to_string(&finished.outcome)?).as_bytes())
}

/// Moves the lock and the host's socket off stdin and stdout, where a child would inherit them,
/// and closes whatever the host's own caller left open.
fn take_descriptors() -> io::Result<(OwnedFd, UnixStream)> {
    let listing = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let inherited: Vec<i32> = listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in inherited.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: this process has one thread, and nothing in it owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
    let (lock, host) = (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok((lock, host.into()))
}

/// Waits until few enough of the earlier jobs are left, or says `false` if asked to stop first.
/// Every job counts only those before it, which keeps both the order and the limit.
fn await_turn(order: &Order, stop: &File) -> bool {
    let mut further = order.ahead.iter().rev().map(|id| Folder::of(Path::new(&order.state), id));
    let mut watched: Vec<Folder> = Vec::new();
    loop {
        watched.retain(Folder::is_alive);
        watched.extend(further.by_ref().filter(Folder::is_alive).take(RUNNING_AT_ONCE - watched.len()));
        if watched.len() < RUNNING_AT_ONCE {
            return true;
        }
        if is_readable(stop, QUEUE_TICK) {
            return false;
        }
    }
}
