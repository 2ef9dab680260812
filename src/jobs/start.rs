//! The host's side of a job: record it, give it to a supervisor, and listen for its end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::supervisor::{OldTree, Order, announce};
use super::{Folder, Job, JobStatus, Outcome, RUNNING_AT_ONCE};
use crate::base::JobId;
use crate::base::fail_point;
use crate::base::helper::Role;
use crate::cell::SourceState;
use crate::confine::SandboxError;
use crate::confine::Terms;
use crate::journal::{self, JournalError};
use crate::project::Project;

use crate::base::{detach, lock, naming_process_limit, now_ms, random_id};
use crate::project::Context;
use crate::toolchains::Plan;

/// Each means that no validator started.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("cannot record the job, so it was not started: {0}")]
    Journal(#[from] JournalError),
    #[error("cannot start the job's supervisor: {0}")]
    Supervisor(io::Error),
    #[error("the cell ended before this validator started")]
    Closed,
}

impl StartError {
    pub fn failure_kind(&self) -> &'static str {
        match self {
            Self::Sandbox(error) => error.failure_kind(),
            Self::Journal(_) => "journal_unavailable",
            Self::Supervisor(_) => "supervisor_unavailable",
            Self::Closed => "frontend_closed",
        }
    }
}

/// A job that has a supervisor. It goes on when this is dropped.
pub struct Started {
    pub job: Job,
    pub folder: Folder,
    pub warnings: Vec<String>,
    /// Closes with no value if the supervisor vanishes.
    pub outcome: oneshot::Receiver<Outcome>,
    _line: Line,
}

/// The host's end of the socket to a supervisor. Dropping it says that nobody is waiting.
struct Line(Arc<UnixStream>);

impl Drop for Line {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

pub fn start(call: &Context, plan: Plan) -> Result<Started, StartError> {
    let id = JobId::from(random_id());
    let folder = Folder::of(&call.project.state, &id);
    start_in(&folder, id, call, plan).inspect_err(|_| folder.remove())
}

fn start_in(folder: &Folder, id: JobId, call: &Context, plan: Plan) -> Result<Started, StartError> {
    let project = &*call.project;
    let lock = folder.create().map_err(JournalError::from)?;
    // The supervisor loads while the row goes to disk. It does nothing until it has its order.
    let (line, outcome) = spawn_supervisor(call, lock).map_err(StartError::Supervisor)?;
    let mut source_state = SourceState::starting_at(project.fence());
    let terms = Terms::for_call(call, plan.command.is_some())?;
    source_state.source_digest = terms.source_digest().map(str::to_owned);
    source_state.fixtures_digest = terms.fixtures_digest().map(str::to_owned);
    source_state.dry_run = terms.is_dry_run();
    if call.is_closed() {
        return Err(StartError::Closed);
    }
    let mut job = Job {
        id,
        session: call.session.clone().unwrap_or_else(|| "default".into()),
        cell_id: call.cell_id.clone(),
        ordinal: call.ordinal,
        status: JobStatus::Queued,
        command_summary: plan.summary(),
        source_state,
        snapshot_id: terms.snapshot_id().cloned(),
        timeout_secs: plan.timeout_secs,
        sync_wait_ms: call.handoff_after.map(|wait| u64::try_from(wait.as_millis()).unwrap_or(u64::MAX)),
        toolchain: None,
        created_ms: now_ms(),
        ended_ms: None,
    };
    terms.preparations_note().map_or(Ok(()), |it| announce(folder, &it, &plan.steps)).map_err(JournalError::from)?;
    let ahead = enqueue(project, &mut job)?;
    let warnings = terms.warnings().to_vec();
    let order = Order {
        id: job.id.clone(),
        cell_id: job.cell_id.clone(),
        state: project.state.clone(),
        root: project.workspace.root().into(),
        dry_run: job.source_state.dry_run,
        ahead,
        old_tree: old_tree(call, &job.id, &plan),
        plan,
        terms,
    };
    // A supervisor that gets no whole order exits, and the job then shows as lost.
    if send(&order, &line.0).is_err() {
        let _ = line.0.shutdown(Shutdown::Both);
    }
    Ok(Started { job, folder: folder.clone(), warnings, outcome, _line: line })
}

fn old_tree(call: &Context, id: &JobId, plan: &Plan) -> Option<Result<OldTree, String>> {
    let snapshot = call.old_tree.clone().filter(|_| plan.command.is_none())?;
    let mut started = lock(&call.started_jobs);
    let first_job = started.first().map_or(id, |(id, _)| id);
    let outputs = Folder::of(&call.project.state, first_job).join("old-outputs");
    let earlier_steps = started.iter().flat_map(|(_, plan)| plan.steps.clone()).collect();
    started.push((id.clone(), plan.clone()));
    Some(snapshot.and_then(|it| Terms::for_old_tree(call, it, outputs)).map(|terms| OldTree { terms, earlier_steps }))
}

/// Records the job, and gives the live jobs that came before it.
fn enqueue(project: &Project, job: &mut Job) -> journal::Result<Vec<JobId>> {
    fail_point!("job.intent")?;
    let is_alive = |id: &JobId| Folder::of(&project.state, id).is_alive();
    project.journal.enqueue_job(&project.identity.workspace, job, RUNNING_AT_ONCE, is_alive)
}

fn send(order: &Order, mut line: &UnixStream) -> io::Result<()> {
    fail_point!("job.order")?;
    line.write_all(format!("{}\n", serde_json::to_string(order)?).as_bytes())
}

/// Its stdin is the job's lock and its stdout a socket to us, so it has none of the caller's stdio.
fn spawn_supervisor(call: &Context, lock: File) -> io::Result<(Line, oneshot::Receiver<Outcome>)> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Role::Supervisor.command(&call.project.executable);
    command.stdin(lock).stdout(OwnedFd::from(theirs)).stderr(Stdio::null());
    // SAFETY: `setsid` is one system call, which allocates nothing and takes no lock.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut supervisor = command.spawn().map_err(naming_process_limit)?;
    let (line, (sender, receiver)) = (Line(Arc::new(ours)), oneshot::channel());
    let socket = Arc::clone(&line.0);
    detach(move || {
        let mut reply = String::new();
        let _ = BufReader::new(&*socket).read_line(&mut reply);
        match serde_json::from_str(&reply) {
            Ok(outcome) => drop(sender.send(outcome)),
            Err(_) => drop(sender),
        }
        drop(socket);
        // A host that lives on must leave no zombie.
        let _ = supervisor.wait();
    })?;
    Ok((line, receiver))
}
