//! The life of one cell, from its first message to the end of its drain.

mod calls;
mod draft;
mod finish;
mod patience;

use std::collections::{HashMap, VecDeque};
use std::future::pending;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::task::{self, JoinSet};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use self::calls::Queued;
use crate::base::now_ms;
use crate::base::{JobId, SnapshotId, blocking};
use crate::cell::{CellOutput, CellResult, Event, Failure, FailureKind, Header, Step};
use crate::drafts::Draft;
use crate::host::guest::{Guest, Heard};
use crate::host::ledger::{Ledger, Ticket};
use crate::host::past::Past;
use crate::host::recorder::Recorder;
use crate::host::timers::Timers;
use crate::host::{Caller, Host};
use crate::policy::{Policy, Schedule};
use crate::project::Closing;
use crate::snapshot::Scratch;
use crate::snapshot::{self, SnapshotError};
use crate::toolchains::Plan;
use crate::tools::Settled;

/// How long a started effect has to finish once its cell has closed.
const DRAIN: Duration = Duration::from_secs(5);
/// A cell that lasts this long is stored even with no effect, so that others can see it.
const VISIBLE_AFTER: Duration = Duration::from_millis(50);
/// A script that works off a backlog of replies says nothing when it has caught up.
const CATCH_UP_POLL: Duration = Duration::from_millis(2);

/// Why a cell stops before its script and all its calls have ended.
pub enum Stop {
    Failed(Box<Failure>),
    /// Its mutation waits for an approval.
    Held,
}

impl From<Box<Failure>> for Stop {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}

impl Stop {
    pub fn failed(kind: FailureKind, message: impl Into<String>) -> Self {
        Self::Failed(Box::new(Failure::new(kind, message)))
    }
}

pub struct Driver<'host> {
    host: &'host Host,
    header: Header,
    caller: Caller,
    guest: Guest,
    recorder: Recorder,
    scratch: Option<Scratch>,
    draft: Option<Arc<Draft>>,
    changed_paths: Arc<OnceLock<Vec<String>>>,
    old_tree: Option<Result<SnapshotId, String>>,
    started_jobs: Arc<Mutex<Vec<(JobId, Plan)>>>,
    started: Instant,

    schedule: Schedule<Queued>,
    queued_bytes: u64,
    policy: Policy,
    ledger: Ledger,
    tasks: JoinSet<Settled>,
    tickets: HashMap<task::Id, Ticket>,
    closing: watch::Sender<Closing>,
    /// The latest effect's reply, which is a direct call's result.
    last_reply: Option<Arc<RawValue>>,

    /// For a resumed cell: its record, the change that was approved, and live events that must
    /// wait until the recorded ones are through.
    past: Past,
    approved_digest: Option<Arc<str>>,
    deferred: VecDeque<Event>,

    timers: Timers,
}

impl<'host> Driver<'host> {
    pub fn new(
        host: &'host Host,
        header: Header,
        caller: Caller,
        guest: Guest,
        recorder: Recorder,
        scratch: Option<Scratch>,
    ) -> Self {
        let mut ledger = Ledger::default();
        ledger.account.facts.cell_id = Some(header.cell_id.to_string());
        ledger.account.facts.dry_run = header.request.options.dry_run;
        ledger.account.facts.warnings.clone_from(&host.notices);
        ledger.account.facts.warnings.extend(host.config_watch.warning());
        Self {
            policy: Policy::new(header.request.mode),
            host,
            header,
            caller,
            guest,
            recorder,
            scratch,
            draft: None,
            changed_paths: Arc::default(),
            old_tree: None,
            started_jobs: Arc::default(),
            started: Instant::now(),
            schedule: Schedule::default(),
            queued_bytes: 0,
            ledger,
            tasks: JoinSet::new(),
            tickets: HashMap::new(),
            closing: watch::Sender::new(Closing::Open),
            last_reply: None,
            past: Past::default(),
            approved_digest: None,
            deferred: VecDeque::new(),
            timers: Timers::default(),
        }
    }

    /// Only a draft's effects can precede a held mutation, and they leave the policy as it began.
    pub fn resume(&mut self, mut earlier: CellOutput, past: Past, approved_digest: String) {
        *self.ledger.effects_mut() = earlier.take_effects();
        let facts = &mut self.ledger.account.facts;
        (facts.refused, facts.warnings, facts.approved_by) = (earlier.refused, earlier.warnings, earlier.approved_by);
        (self.past, self.approved_digest) = (past, Some(approved_digest.into()));
    }

    /// `replayed_from` is the tree on which a draft's cell first ran.
    pub async fn drive(mut self, replayed_from: Option<SnapshotId>) -> CellResult {
        let stop = match self.open_draft(replayed_from).await {
            Ok(()) => self.run().await.err(),
            Err(stop) => Some(stop),
        };
        self.guest.dismiss();
        if let Some(Stop::Failed(failure)) = &stop {
            self.drain(failure.kind).await;
        }
        self.finish(stop).await
    }

    async fn run(&mut self) -> Result<(), Stop> {
        let cancel = self.caller.cancel.clone();
        let mut unseen = true;
        tokio::pin! {
            let cancelled = cancel.cancelled();
            let deadline = wait_until(self.deadline());
            let visible = sleep_until(self.started + VISIBLE_AFTER);
        }
        loop {
            self.start_calls().await?;
            // Asked on every round, so that neither a flood nor a finished script can outrun it.
            if let Some(stop) = self.overdue() {
                return Err(stop);
            }
            if self.guest.has_ended() && self.schedule.is_idle() {
                return Ok(());
            }
            let is_behind = self.guest.is_behind();
            tokio::select! {
                biased;
                Some(joined) = self.tasks.join_next_with_id() => self.call_ended(joined).await?,
                id = self.timers.next(), if !self.guest.has_ended() => self.deliver(Event::Timer { id }),
                () = &mut visible, if unseen => {
                    unseen = false;
                    // Nothing depends on it: an effect's own intent is checked when its turn comes.
                    let _ = self.checkpoint().await;
                }
                heard = self.guest.listen() => self.hear(heard)?,
                () = async { sleep(CATCH_UP_POLL).await }, if is_behind => {}
                () = &mut cancelled => {}
                () = &mut deadline => {}
            }
            if self.recorder.is_full()?
                && let Err(error) = self.checkpoint().await
            {
                self.recorder.bar(error.to_string());
            }
        }
    }

    fn hear(&mut self, heard: Heard) -> Result<(), Stop> {
        match heard {
            Heard::Call { ordinal, tool, arguments } => self.call_made(ordinal, tool, arguments)?,
            Heard::SetTimer { id, .. } if self.past.take_timer(id) => {}
            Heard::SetTimer { id, delay_ms } => self.timers.set(id, delay_ms)?,
            Heard::ClearTimer { id } => self.timers.clear(id),
            Heard::ReadClock => {
                let unix_ms = self.past.read_clock().unwrap_or_else(now_ms);
                self.guest.tell_time(unix_ms);
                self.recorder.note(Step::Clock { unix_ms, times: 1 });
            }
            Heard::Ended(ending) => ending?,
            Heard::Stalled | Heard::Nothing => {}
        }
        self.deliver_what_is_due();
        Ok(())
    }

    pub fn deliver(&mut self, event: Event) {
        self.deferred.push_back(event);
        self.deliver_what_is_due();
    }

    fn deliver_what_is_due(&mut self) {
        while let Some(event) =
            if self.past.has_events() { self.past.next_event(self.guest.calls()) } else { self.deferred.pop_front() }
        {
            self.guest.deliver(event.clone());
            self.recorder.note(Step::Event { event, at_ms: self.elapsed_ms() });
        }
    }

    /// Drops what is queued, abandons reads, and gives a started effect its time to finish.
    async fn drain(&mut self, cause: FailureKind) {
        self.policy.close();
        self.closing.send_replace(if cause == FailureKind::Cancelled && !self.caller.gone.is_cancelled() {
            Closing::Cancelled
        } else {
            Closing::Abandoned
        });
        if self.schedule.effect_in_flight() {
            if let Ok(Some(joined)) = timeout_at(Instant::now() + DRAIN, self.tasks.join_next_with_id()).await {
                // A closed cell holds nothing, so this cannot stop it again.
                let _ = self.call_ended(joined).await;
            }
            // Dropping an effect halfway would make things worse than waiting has.
            self.tasks.detach_all();
        }
        self.tasks.abort_all();
        for (_, ticket) in std::mem::take(&mut self.tickets) {
            self.schedule.finish();
            if ticket.class.is_effect() {
                let late = format!("it had not ended {} s after the cell closed", DRAIN.as_secs());
                self.ledger.settle(&ticket, Settled::unknown(late));
            }
        }
        let _ = self.start_calls().await;
    }

    /// The reason to stop now, if the caller has cancelled or the wall clock has run out.
    pub fn overdue(&self) -> Option<Stop> {
        if self.caller.cancel.is_cancelled() {
            return Some(Stop::failed(FailureKind::Cancelled, "the cell was cancelled"));
        }
        let timeout_ms = self.header.request.timeout_ms?;
        (Instant::now() >= self.deadline()?).then(|| {
            let message = format!("the cell ran for its whole {timeout_ms} ms; do less in it, or give it more time");
            Stop::failed(FailureKind::Timeout, message)
        })
    }

    /// Stores the workspace, unless the cell runs out of time while another process is writing.
    fn take_snapshot(&self) -> impl Future<Output = Result<SnapshotId, SnapshotError>> + use<> {
        let project = self.host.project.clone();
        let is_overdue = self.caller.overdue_after(self.started.into_std(), self.header.request.timeout_ms);
        blocking(move || snapshot::take(&project, &is_overdue))
    }

    fn deadline(&self) -> Option<Instant> {
        self.started.checked_add(Duration::from_millis(self.header.request.timeout_ms?))
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }
}

async fn wait_until(moment: Option<Instant>) {
    match moment {
        Some(moment) => sleep_until(moment).await,
        None => pending().await,
    }
}
