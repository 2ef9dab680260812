//! The ways in which a cell, or one of its calls, can fail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Ordinal;

/// Why a script did not run to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The request was refused before any script ran.
    InvalidRequest,
    /// The script threw, or did not parse.
    RuntimeError,
    /// The script ran out of wall-clock or computing time.
    Timeout,
    /// The script ran out of memory.
    MemoryLimitExceeded,
    /// The script made too many calls.
    ToolCallBudgetExceeded,
    /// The script printed, returned or sent too much.
    OutputLimitExceeded,
    /// The caller cancelled the cell.
    Cancelled,
    /// The process that hosted the cell died.
    Interrupted,
    /// The host rejected a call and the script did not catch that.
    ChildCallFailed,
}

/// Why the host rejected a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChildFailureKind {
    /// The arguments do not fit the tool.
    InvalidArguments,
    /// The caller lacks the tool's scope.
    InsufficientScope,
    /// No such tool, or not in this mode.
    ToolNotAdmitted,
    /// What the cell's earlier effects did forbids this one.
    CompositionPolicyDenied,
    /// The cell had already attempted a mutation.
    MutationBudgetExceeded,
    /// The cell had closed before the call's turn came.
    FrontendClosed,
    /// The host could not carry the call out.
    HostFailure,
    /// The tool panicked.
    HostTaskFailure,
}

/// A call that the host rejected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ChildFailure {
    /// Which call.
    pub ordinal: Ordinal,
    /// The name that the script called.
    pub tool: String,
    /// Why it was rejected.
    pub failure_kind: ChildFailureKind,
    /// The cause and the next step.
    pub message: String,
}

/// A place in the submitted source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Location {
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

/// A limit that ended a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Limit {
    /// Which limit, and so the unit of the numbers.
    pub kind: LimitKind,
    /// The most that is allowed.
    pub allowed: u64,
    /// What had been used.
    pub current: u64,
    /// What the refused step would have brought it to.
    pub attempted: u64,
}

/// The quantities that are limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LimitKind {
    /// The size of the source.
    SourceBytes,
    /// The number of `tools.*` calls.
    NestedToolCalls,
    /// All that the script printed and returned.
    OutputBytes,
    /// The arguments of calls that wait for their turn.
    ArgumentBytes,
    /// All calls and replies, which the record must hold.
    RecordBytes,
    /// Timers that are set and have not fired.
    Timers,
}

/// How a script failed, before it is spread over a result's fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub location: Option<Location>,
    pub child: Option<ChildFailure>,
    pub limit: Option<Limit>,
    pub worker_lost: bool,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None, child: None, limit: None, worker_lost: false }
    }

    pub fn over(limit: Limit) -> Self {
        let allowed = limit.allowed;
        let (kind, message) = match limit.kind {
            LimitKind::SourceBytes => (
                FailureKind::InvalidRequest,
                format!("the source is over {allowed} bytes; pass long text as `input`, or raise limits.source_bytes"),
            ),
            LimitKind::NestedToolCalls => (
                FailureKind::ToolCallBudgetExceeded,
                format!("the script made more than {allowed} tool calls; put many items in one call"),
            ),
            LimitKind::OutputBytes => (
                FailureKind::OutputLimitExceeded,
                format!("the script put out more than {allowed} bytes; print and return only what is needed"),
            ),
            LimitKind::ArgumentBytes => (
                FailureKind::OutputLimitExceeded,
                format!("calls with more than {allowed} bytes of arguments were waiting; send less, or await each"),
            ),
            LimitKind::RecordBytes => (
                FailureKind::MemoryLimitExceeded,
                format!(
                    "the cell's calls and replies came to more than {allowed} bytes; search, and read only what matches"
                ),
            ),
            LimitKind::Timers => (
                FailureKind::MemoryLimitExceeded,
                format!("the script set more than {allowed} timers at once; await one before setting the next"),
            ),
        };
        Self { limit: Some(limit), ..Self::new(kind, message) }
    }
}

crate::base::display_as_wire_name!(FailureKind, ChildFailureKind, LimitKind);
