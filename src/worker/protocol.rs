//! What the host and a worker say to each other.
//!
//! A script is a pure function of [`Start`] and the messages that follow it. Replies and timers
//! are *events*: the worker takes them one at a time, in the order sent, and only when it has no
//! microtask left. That is what makes a recording enough to replay a cell.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::cell::{ChildFailure, Image, Location, Ordinal};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    /// As submitted: it may have a fence, types, a BOM or a shebang.
    pub source: Arc<str>,
    /// The `input` global, as JSON.
    pub input: Option<Arc<RawValue>>,
    /// What listing `tools` shows. Any other name is still sent as a call.
    pub tools: Vec<String>,
    /// Names under which `tools.NAME.tool()` calls `NAME.tool`.
    pub namespaces: Vec<String>,
    /// Seeds `Math.random`.
    pub seed: u64,
    pub memory_mib: u64,
    pub script_seconds: u64,
    /// Send [`FromWorker::Idle`] before each wait. Only a replay needs to know.
    pub report_idle: bool,
}

#[derive(Clone, Debug)]
pub enum ToWorker {
    Start(Start),
    /// An event: the call's promise resolves to `reply`.
    Resolve {
        ordinal: Ordinal,
        reply: Arc<RawValue>,
    },
    /// An event: the call's promise rejects with an `Error` that has `child_failure`.
    Reject(ChildFailure),
    /// An event: a timer is due. It may have been cleared meanwhile.
    Timer {
        id: u32,
    },
    /// The answer to [`FromWorker::ReadClock`]. Events that arrive before it wait their turn.
    Clock {
        unix_ms: i64,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum FromWorker {
    /// Sent at once, even while the script spins. Both sides count calls to get the ordinal.
    /// `arguments` is meant to be JSON, and is `{}` when the script gave none.
    Call {
        tool: String,
        arguments: String,
    },
    /// One item of `content`.
    Text(String),
    Image(Image),
    /// Advice for the script's author, such as a forgotten `await`.
    Warning(String),
    /// Fires once. An interval sets a new timer each time.
    SetTimer {
        id: u32,
        delay_ms: u64,
    },
    ClearTimer {
        id: u32,
    },
    /// The worker blocks until [`ToWorker::Clock`] comes.
    ReadClock,
    /// Nothing can run until another event comes. `events` is how many it has taken.
    Idle {
        events: u64,
    },
    /// The last message. The value is meant to be JSON; `None` is `undefined`.
    Returned(Option<String>),
    /// The last message. `rejected_call` is set when what was thrown is the very error that a
    /// [`ToWorker::Reject`] made; the host checks it against its own record.
    Threw {
        message: String,
        location: Option<Location>,
        rejected_call: Option<Ordinal>,
    },
}

/// Why a worker will say no more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Death {
    OutOfMemory,
    /// It used up `script_seconds`.
    OutOfTime,
    /// It announced a message larger than the host will read.
    Oversized {
        bytes: u64,
        allowed: u64,
    },
    /// It was killed from outside, at a moment that its script does not decide.
    Vanished,
    /// Anything else, as a sentence for the script's author.
    Crashed(String),
}
