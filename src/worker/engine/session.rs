//! The state of one script's conversation with the host.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use boa_engine::builtins::promise::{OperationType, Promise, PromiseState, ResolvingFunctions};
use boa_engine::context::HostHooks;
use boa_engine::context::time::{Clock, JsInstant};
use boa_engine::job::{Job, JobExecutor};
use boa_engine::object::builtins::JsPromise;
use boa_engine::{Context, JsObject, JsResult, JsValue};

use crate::cell::Ordinal;
use crate::worker::protocol::{FromWorker, Start, ToWorker};
use crate::worker::source::{Explanation, Program};

/// The way to the host. If the host has gone, neither method returns.
pub trait Link {
    fn send(&mut self, message: FromWorker);
    fn receive(&mut self) -> ToWorker;
}

/// A call that the host has not answered.
pub struct PendingCall {
    pub tool: String,
    pub settle: ResolvingFunctions,
    /// Made at the call, so that a rejection points there.
    pub error: JsObject,
    /// How many events had been taken when it was made.
    pub made_after: u64,
}

pub struct Timer {
    pub callback: JsObject,
    /// How many events had been taken when it was set.
    pub set_after: u64,
}

/// All that a script changes outside the engine's heap.
#[derive(Default)]
pub struct State {
    pub calls: BTreeMap<Ordinal, PendingCall>,
    pub last_ordinal: Ordinal,
    /// The errors that calls were rejected with.
    pub rejections: Vec<(JsObject, Ordinal)>,
    pub timers: BTreeMap<u32, Timer>,
    pub last_timer: u32,
    /// Promises that were rejected and have no handler yet.
    pub unhandled: Vec<JsObject>,
    /// Events that came while the script waited for the clock.
    pub early_events: VecDeque<ToWorker>,
    pub events_taken: u64,
    pub warnings: Vec<String>,
    pub input: Option<JsValue>,
    /// See [`Session::note_hidden_bytes`].
    hidden_bytes: u64,
    pub program: Option<Rc<Program>>,
    /// Why the value that the `check` marker saw last is about to cause an error.
    pub suspect: Option<Explanation>,
    /// The last value that a `throw` threw, and where.
    pub thrown: Option<(JsValue, usize)>,
    /// The last promise that an `await` waited for, and where. Calls of tools are not noted.
    pub awaited: Option<(JsPromise, usize)>,
    /// The last error whose message was improved, and its place.
    pub improved: Option<(JsObject, Option<usize>)>,
}

/// Also the engine's clock, hooks and job queue, which is what makes a script repeatable.
#[derive(Default)]
pub struct Session {
    pub state: RefCell<State>,
    pub start: RefCell<Option<Start>>,
    link: RefCell<Option<Box<dyn Link>>>,
    microtasks: RefCell<VecDeque<Job>>,
    random: Cell<u64>,
}

impl Session {
    pub fn of(context: &Context) -> Rc<Self> {
        context.downcast_job_executor().expect("every context is built with a session")
    }

    pub fn begin(&self, start: &Start, link: Box<dyn Link>) {
        self.state.take();
        self.start.replace(Some(start.clone()));
        self.link.replace(Some(link));
        self.random.set(start.seed);
    }

    fn with_link<T>(&self, act: impl FnOnce(&mut dyn Link) -> T) -> T {
        act(self.link.borrow_mut().as_deref_mut().expect("only a running script talks to the host"))
    }

    pub fn send(&self, message: FromWorker) {
        self.with_link(|link| link.send(message));
    }

    /// Gives each piece of advice once.
    pub fn warn(&self, advice: &str) {
        let warnings = &mut self.state.borrow_mut().warnings;
        if !warnings.iter().any(|given| given == advice) {
            warnings.push(advice.to_owned());
            self.send(FromWorker::Warning(advice.to_owned()));
        }
    }

    pub fn program(&self) -> Option<Rc<Program>> {
        self.state.borrow().program.clone()
    }

    /// The place of the last `await`, if its promise is in `state`.
    pub fn awaited_at(&self, state: &PromiseState) -> Option<usize> {
        self.state.borrow().awaited.as_ref().filter(|(promise, _)| promise.state() == *state).map(|&(_, offset)| offset)
    }

    pub fn expects_an_event(&self) -> bool {
        let state = self.state.borrow();
        !state.calls.is_empty() || !state.timers.is_empty()
    }

    pub fn next_event(&self, report_idle: bool) -> ToWorker {
        let mut state = self.state.borrow_mut();
        let event = state.early_events.pop_front().unwrap_or_else(|| {
            if report_idle {
                self.send(FromWorker::Idle { events: state.events_taken });
            }
            self.with_link(|link| link.receive())
        });
        state.events_taken += 1;
        event
    }

    /// Boa's collector counts objects but not the strings that they hold, so a loop that splits or
    /// parses a large text would use up its memory on garbage before a collection was due.
    pub fn note_hidden_bytes(&self, bytes: usize) {
        let limit = self.start.borrow().as_ref().map_or(u64::MAX, |start| start.memory_mib.saturating_mul(1 << 20));
        let hidden_bytes = &mut self.state.borrow_mut().hidden_bytes;
        *hidden_bytes += bytes as u64;
        if *hidden_bytes > limit / 8 {
            *hidden_bytes = 0;
            boa_gc::force_collect();
        }
    }

    /// The next of the seed's numbers in `[0, 1)`, by SplitMix64. Recordings depend on this sequence.
    pub fn random(&self) -> f64 {
        let mut bits = self.random.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.random.set(bits);
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }
}

impl Clock for Session {
    /// Only Boa's own job queue reads this, and it is not used.
    fn now(&self) -> JsInstant {
        JsInstant::new(0, 0)
    }

    fn system_time_millis(&self) -> i64 {
        self.send(FromWorker::ReadClock);
        loop {
            match self.with_link(|link| link.receive()) {
                ToWorker::Clock { unix_ms } => return unix_ms,
                event => self.state.borrow_mut().early_events.push_back(event),
            }
        }
    }
}

impl HostHooks for Session {
    fn promise_rejection_tracker(&self, promise: &JsObject<Promise>, operation: OperationType, _: &mut Context) {
        let (unhandled, promise) = (&mut self.state.borrow_mut().unhandled, promise.clone().upcast());
        match operation {
            OperationType::Reject => unhandled.push(promise),
            OperationType::Handle => {
                if let Some(index) = unhandled.iter().rposition(|rejected| *rejected == promise) {
                    unhandled.remove(index);
                }
            }
        }
    }

    fn local_timezone_offset_seconds(&self, _: i64) -> i32 {
        0
    }
}

impl JobExecutor for Session {
    fn enqueue_job(self: Rc<Self>, job: Job, _: &mut Context) {
        self.microtasks.borrow_mut().push_back(job);
    }

    fn run_jobs(self: Rc<Self>, context: &mut Context) -> JsResult<()> {
        loop {
            let Some(job) = self.microtasks.borrow_mut().pop_front() else { return Ok(()) };
            match job {
                Job::PromiseJob(job) => job.call(context)?,
                Job::GenericJob(job) => job.call(context)?,
                // The rest come from `Atomics`, `FinalizationRegistry` and Boa's modules, which a script does not have.
                _ => continue,
            };
        }
    }
}
