//! What is known to have happened, what is unknown, and what never started.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Baseline, Ordinal, SourceState};
use crate::base::JobId;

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

/// Scripts count from 1, so this is free for the host's own revert.
pub const REVERT_ORDINAL: Ordinal = 0;

/// One effect that started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "WireEffect")]
#[schemars(!from)]
#[non_exhaustive]
pub struct Effect {
    /// Which call.
    pub ordinal: Ordinal,
    /// The tool's name.
    pub tool: String,
    /// What can show how it ended. The journal stores it, and a receipt's JSON does not have it.
    #[serde(skip)]
    pub kind: EffectKind,
    /// It happened in a draft, and did not touch the workspace.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_draft: bool,
    /// What is known of it.
    #[serde(flatten)]
    pub outcome: EffectOutcome,
}

impl Effect {
    pub(crate) fn has_changed_state(&self) -> bool {
        matches!(self.outcome, EffectOutcome::KnownResult { state_changed: Some(true), .. })
    }

    /// It ended and failed, and no baseline excuses that.
    pub(crate) fn has_failed(&self) -> bool {
        matches!(&self.outcome, EffectOutcome::KnownResult { success: false, baseline, .. }
            if !baseline.as_ref().is_some_and(|it| it.tolerated))
    }

    /// What a validator's pass rests on, or a failure that its baseline excuses. A command's success is no pass.
    pub(crate) fn pass(&self) -> Option<&SourceState> {
        match &self.outcome {
            EffectOutcome::KnownResult { source_state, .. } if self.is_validator() && !self.has_failed() => {
                source_state.as_ref()
            }
            _ => None,
        }
    }

    pub(crate) fn is_validator(&self) -> bool {
        matches!(self.kind, EffectKind::Job | EffectKind::AddedValidator)
    }
}

/// What an effect is, which decides what can show how it ended once its reply is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EffectKind {
    /// A change to the files of the workspace or of a draft. The journal has it, so it can be recovered.
    Write,
    /// A validator that runs as a job, whose result the journal gets.
    Job,
    /// A mutation by an added tool or another server. Only a person can settle it.
    AddedMutation,
    /// An added validator. If its reply is lost, so is its result.
    AddedValidator,
    /// A command that changes nothing. It runs as a job, and is no evidence.
    Command,
}

#[derive(Deserialize)]
struct WireEffect {
    ordinal: Ordinal,
    tool: String,
    #[serde(default)]
    in_draft: bool,
    #[serde(flatten)]
    outcome: EffectOutcome,
}

impl From<WireEffect> for Effect {
    fn from(WireEffect { ordinal, tool, in_draft, outcome }: WireEffect) -> Self {
        // A recording has no kinds, and neither has a cell that version 0.1 stored.
        let kind = match (&*tool, &outcome) {
            _ if ordinal == REVERT_ORDINAL => EffectKind::Write,
            ("edit_project_files" | "undo_cell" | "land_draft" | "reset_draft", _) => EffectKind::Write,
            ("run_command", EffectOutcome::KnownResult { state_changed: Some(_), .. }) => EffectKind::Write,
            ("run_command", _) => EffectKind::Command,
            ("project_validate" | "cargo_check" | "cargo_test", _) => EffectKind::Job,
            (_, EffectOutcome::KnownResult { source_state: Some(_), .. }) => EffectKind::AddedValidator,
            _ => EffectKind::AddedMutation,
        };
        Self { ordinal, tool, kind, in_draft, outcome }
    }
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
        /// For a validator that ended after it was handed off, the job that has its whole result.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        job_id: Option<String>,
        /// For a validator that failed in a cell with a baseline, which of its failures are new.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        baseline: Option<Box<Baseline>>,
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
    pub(crate) fn handed_off(job_id: &JobId, source_state: SourceState) -> Self {
        Self::JobHandoff { continuation: Continuation::observe(job_id), job_id: job_id.to_string(), source_state }
    }

    /// A mutation that was in doubt, and has turned out to have happened wholly or not at all.
    pub(crate) fn settled_mutation(happened: bool) -> Self {
        Self::KnownResult {
            success: happened,
            state_changed: Some(happened),
            source_state: None,
            job_id: None,
            baseline: None,
        }
    }

    pub(crate) fn ended_job(job_id: &JobId, passed: bool, source_state: SourceState) -> Self {
        let (source_state, job_id) = (Some(source_state), Some(job_id.to_string()));
        Self::KnownResult { success: passed, state_changed: None, source_state, job_id, baseline: None }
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
    pub(crate) fn observe(job_id: &JobId) -> Self {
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
