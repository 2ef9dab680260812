//! What a tool says back: a reply for the script, and a typed fact for the receipt.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::cell::{Approval, Baseline, ChildFailureKind, SourceState};

/// What a tool call resolves to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reply<T = Value> {
    /// Whether the tool did what was asked.
    pub success: bool,
    /// The tool's own result.
    pub output: T,
    /// The cause and the next step, when it did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What the host may write on the receipt. It never reads that from the reply's JSON.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// A read or a validator ran to its end. From a mutation this is too little, and so unknown.
    Done {
        truncated: bool,
    },
    /// A mutation ended. `state_changed` is `None` only where an outside server reported failure.
    Mutated {
        state_changed: Option<bool>,
    },
    Validated(Box<SourceState>, Option<Box<Baseline>>),
    HandedOff {
        job_id: crate::base::JobId,
        source_state: Box<SourceState>,
    },
    /// The tool refused for a reason of its own, and provably did nothing.
    NotStarted {
        reason: String,
    },
    /// The call itself was wrong, and provably did nothing. The script's promise rejects.
    Rejected(ChildFailureKind),
    Held(Box<Approval>),
    Unknown,
}

/// A tool's answer to one call.
#[must_use]
pub struct Answer<T> {
    output: Option<T>,
    error: Option<String>,
    fact: Fact,
    warnings: Vec<String>,
}

impl<T> Answer<T> {
    /// A read or a validator ran to its end. A mutation answers with [`Answer::mutated`].
    pub fn done(output: T) -> Self {
        Self::new(output, Fact::Done { truncated: false })
    }

    /// A mutation ran to its end, and `state_changed` says whether it changed anything.
    pub fn mutated(output: T, state_changed: bool) -> Self {
        Self::new(output, Fact::Mutated { state_changed: Some(state_changed) })
    }

    /// The tool refused and provably did nothing. `reason` is a short code such as `out_of_stock`.
    pub fn not_started(reason: impl Into<String>, error: impl Into<String>) -> Self {
        Self::bare(Fact::NotStarted { reason: reason.into() }, error.into())
    }

    /// The effect may or may not have happened.
    pub fn unknown(error: impl Into<String>) -> Self {
        Self::bare(Fact::Unknown, error.into())
    }

    /// Makes this a known failure: the script sees `success: false` and `error`.
    pub fn failed(mut self, error: impl Into<String>) -> Self {
        self.error = Some(error.into());
        self
    }

    /// Adds to the cell's `warnings`.
    pub fn warning(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    pub(crate) fn new(output: T, fact: Fact) -> Self {
        Self { output: Some(output), error: None, fact, warnings: Vec::new() }
    }

    pub(crate) fn output_mut(&mut self) -> Option<&mut T> {
        self.output.as_mut()
    }

    pub(crate) fn rejected(kind: ChildFailureKind, message: impl Into<String>) -> Self {
        Self::bare(Fact::Rejected(kind), message.into())
    }

    pub(crate) fn held(approval: Box<Approval>) -> Self {
        Self::bare(Fact::Held(approval), "this change waits for a person's approval".into())
    }

    fn bare(fact: Fact, error: String) -> Self {
        Self { output: None, error: Some(error), fact, warnings: Vec::new() }
    }
}

impl<T: Serialize> Answer<T> {
    /// Turns the output into JSON. If that fails, the reply is garbled and the outcome unknown.
    pub(crate) fn settle(self) -> Settled {
        let Self { output, error, fact, warnings } = self;
        let (success, shown) = (error.is_none(), error.clone());
        let reply = match (output, &fact) {
            (Some(output), _) => to_raw_value(&Reply { success, output, error: shown }),
            (None, fact) => to_raw_value(&Reply { success, output: bare_output(fact), error: shown }),
        };
        match reply {
            Ok(reply) => Settled { reply: reply.into(), error, fact, warnings },
            Err(error) => Settled::unknown(format!("the tool's reply was garbled: {error}")),
        }
    }
}

fn bare_output(fact: &Fact) -> Value {
    match fact {
        Fact::NotStarted { reason } => {
            json!({"execution_state": "not_started", "state_changed": false, "failure_kind": reason})
        }
        Fact::Rejected(kind) => json!({"execution_state": "not_started", "failure_kind": kind}),
        Fact::Held(approval) => json!({"execution_state": "pending", "approval": approval}),
        _ => json!({"execution_state": "outcome_unknown"}),
    }
}

/// An [`Answer`] of any tool, with its reply as the JSON that the script will see.
#[derive(Clone, Debug)]
pub struct Settled {
    pub reply: Arc<RawValue>,
    /// `None` is success.
    pub error: Option<String>,
    pub fact: Fact,
    pub warnings: Vec<String>,
}

impl Settled {
    pub fn unknown(error: impl Into<String>) -> Self {
        Answer::<()>::unknown(error).settle()
    }

    pub fn not_started(reason: impl Into<String>, error: impl Into<String>) -> Self {
        Answer::<()>::not_started(reason, error).settle()
    }

    pub fn rejected(kind: ChildFailureKind, message: impl Into<String>) -> Self {
        Answer::<()>::rejected(kind, message).settle()
    }
}
