//! The process that runs one job and records its result, whether or not its host is still there.

mod baseline;
mod command;
mod dropped_locks;
mod notices;
mod preparations;
mod pump;
mod run;
mod test_report;
mod toolchain;
mod turns;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::run::Run;
use super::{Folder, RUNNING_AT_ONCE};
use crate::base::fail_point;
use crate::base::poll::is_readable;
use crate::base::{CellId, JobId, StateFolder};
use crate::confine::Terms;
use crate::journal::Journal;

pub(super) use self::baseline::OldTree;
pub(super) use self::preparations::announce;
use crate::toolchains::Plan;

/// How often a queued job looks whether there is room for it.
const QUEUE_TICK: Duration = Duration::from_millis(15);

/// All that a supervisor is told. Paths are `OsString`s, which serialize even if they are not UTF-8.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Order {
    pub id: JobId,
    pub cell_id: CellId,
    pub state: StateFolder,
    pub root: OsString,
    pub dry_run: bool,
    /// The jobs that were queued or running when this one was recorded, oldest first.
    pub ahead: Vec<JobId>,
    pub plan: Plan,
    pub terms: Terms,
    /// Set if a failure is to be compared with the tree from before the edit: that tree, or why there is none.
    pub old_tree: Option<Result<OldTree, String>>,
}

pub fn main() -> i32 {
    supervise().map_or(1, |()| 0)
}

fn supervise() -> io::Result<()> {
    let (lock, mut host) = take_descriptors()?;
    let mut text = String::new();
    BufReader::new(&host).read_line(&mut text)?;
    let mut order: Order = serde_json::from_str(&text)?;
    let state = &order.state;
    let (journal, folder) = (Journal::new(state), Folder::of(state, &order.id));
    let stop = folder.stop_line()?;
    if order.ahead.len() >= RUNNING_AT_ONCE && await_room(&order, &stop) {
        // If this fails, the job merely shows as queued for too long.
        let _ = journal.mark_job_running(&order.id);
    }
    let note = order.terms.preparations_note();
    let first_steps = note.as_ref().map(|it| preparations::recall(it, &order, &stop)).unwrap_or_default();
    order.plan.steps.splice(..0, first_steps.iter().map(|it| it.step.clone()));
    let turn = turns::await_turns(&order, &stop);
    let must_pass = first_steps.iter().map(|it| it.has_passed).collect();
    let mut finished = Run::new(&order, &journal, folder, &stop).prepared_by(must_pass).finish();
    finished.outcome.warnings.extend(preparations::warning(&finished.repeated_steps));
    let unheeded_note = order.terms.note_of_builds().filter(|_| note.is_none());
    finished.outcome.warnings.extend(unheeded_note.and_then(|it| preparations::warning_for_command(&it)));
    if let Some(Err(error)) =
        note.map(|it| preparations::remember(&it, &order.plan.steps[first_steps.len()..], &finished))
    {
        finished.outcome.warnings.push(format!("a later call will not see what this one built: {error}"));
    }
    let recorded = fail_point!("job.finish").map_err(Into::into).and_then(|()| {
        journal.finish_job(&order.id, order.dry_run, &finished.outcome, finished.toolchain.as_ref(), &finished.results)
    });
    if let Err(error) = recorded {
        finished.outcome.warnings.push(format!(
            "the validator's result is certain, but it could not be recorded ({error}), \
             so job {} will show as lost; do not retry it on that account",
            order.id
        ));
    }
    drop((turn, lock));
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
fn await_room(order: &Order, stop: &File) -> bool {
    let mut further = order.ahead.iter().rev().map(|id| Folder::of(&order.state, id));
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
