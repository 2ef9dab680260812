//! What is known to have happened, what is unknown, and what never started.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Ordinal, SourceState};

/// Every effect that a cell started. Only the host writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Receipt {
    /// How many effects started: the sum of the next three.
    pub consequential_calls: usize,
    /// How many ended with a certain result.
    pub known_results: usize,
    /// How many were left running as jobs.
    pub job_handoffs: usize,
    /// How many may or may not have happened.
    pub outcome_unknown: usize,
    /// The effects, in ordinal order.
    pub children: Vec<Effect>,
}

impl Receipt {
    /// Counts `children`. There is no receipt when no effect started.
    pub(crate) fn of(children: Vec<Effect>) -> Option<Self> {
        let count = |wanted: fn(&EffectOutcome) -> bool| children.iter().filter(|it| wanted(&it.outcome)).count();
        (!children.is_empty()).then_some(Self {
            consequential_calls: children.len(),
            known_results: count(|it| matches!(it, EffectOutcome::KnownResult { .. })),
            job_handoffs: count(|it| matches!(it, EffectOutcome::JobHandoff { .. })),
            outcome_unknown: count(|it| matches!(it, EffectOutcome::OutcomeUnknown)),
            children,
        })
    }
}

/// One effect that started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Effect {
    /// Which call.
    pub ordinal: Ordinal,
    /// The tool's name.
    pub tool: String,
    /// What is known of it.
    #[serde(flatten)]
    pub outcome: EffectOutcome,
}

/// What is known of an effect. Only a known result can claim success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EffectOutcome {
    /// It ended and its result is certain, a failed test included.
    #[non_exhaustive]
    KnownResult {
        /// Whether it reported success.
        success: bool,
        /// For a mutation, whether anything changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        state_changed: Option<bool>,
        /// For a validator, whether its result still speaks for the source.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source_state: Option<SourceState>,
    },
    /// A validator was still running when the cell stopped waiting for it.
    #[non_exhaustive]
    JobHandoff {
        /// The job that goes on.
        job_id: String,
        /// The call that waits for it.
        continuation: Continuation,
        /// Whether its result will speak for the source.
        source_state: SourceState,
    },
    /// It started, and the reply was lost, garbled or too late.
    OutcomeUnknown,
}

impl EffectOutcome {
    pub(crate) fn handed_off(job_id: String, source_state: SourceState) -> Self {
        Self::JobHandoff { continuation: Continuation::observe(&job_id), job_id, source_state }
    }

    /// A mutation that was in doubt, and has turned out to have happened wholly or not at all.
    pub(crate) fn settled_mutation(happened: bool) -> Self {
        Self::KnownResult { success: happened, state_changed: Some(happened), source_state: None }
    }

    pub(crate) fn source_state(&mut self) -> Option<&mut SourceState> {
        match self {
            Self::KnownResult { source_state, .. } => source_state.as_mut(),
            Self::JobHandoff { source_state, .. } => Some(source_state),
            Self::OutcomeUnknown => None,
        }
    }
}

/// The exact call that picks up a handed-off job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Continuation {
    /// The tool to call, outside any cell.
    pub tool: String,
    /// Its arguments, to be passed as they are.
    pub arguments: Value,
}

impl Continuation {
    pub(crate) fn observe(job_id: &str) -> Self {
        let arguments = json!({"items": [{"job_id": job_id}], "wait_secs": 30, "wake_on": "terminal"});
        Self { tool: "observe_jobs".into(), arguments }
    }
}

/// An effect that provably never started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Refusal {
    /// Which call.
    pub ordinal: Ordinal,
    /// The tool's name.
    pub tool: String,
    /// The kind of refusal, such as `stale_file_revision` or `composition_policy_denied`.
    pub reason: String,
    /// The cause and the next step.
    pub message: String,
}
