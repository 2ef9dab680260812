//! A validator's result, as a script and `observe_jobs` see it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cell::{Baseline, Continuation, SourceState};
use crate::config::SandboxLevel;
use crate::jobs::{self, Audit, Job, JobEnding, Outcome};
use crate::journal;
use crate::project::Project;
use crate::toolchains::Findings;

pub const LOST: &str =
    "the job's supervisor vanished, so nobody knows how the validator ended; it is not started again";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline, rename = "ValidatorState")]
pub enum ExecutionState {
    Completed,
    Pending,
    TimedOut,
    Stopped,
    NotStarted,
    OutcomeUnknown,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Validation {
    /// A pass in a cell leaves this out: test `success`, and that it is not "pending".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_state: Option<ExecutionState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub killed_by_host: Option<bool>,
    /// The action that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command_summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests_run_count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings_count: Option<u64>,
    /// Set when the failure looks like the sandbox's doing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<String>,
    /// For a pending job: the call to make once the cell has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continuation: Option<Continuation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_state: Option<SourceState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace_audit: Option<Audit>,
    /// Source that the validator wrote to, and that is as it was before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub discarded_writes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxLevel>,
    /// What a lower sandbox level lacks, and how to raise it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox_note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Findings>,
    /// Set on a failure under `cellgate run --baseline`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout_tail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr_tail: Option<String>,
}

impl Validation {
    fn of(job: &Job, state: ExecutionState, source_state: SourceState) -> Self {
        Self {
            execution_state: Some(state),
            job_id: Some(job.id.to_string()),
            command_summary: Some(job.command_summary.clone()),
            source_state: Some(source_state),
            ..Self::default()
        }
    }

    pub fn pending(job: &Job, source_state: SourceState) -> Self {
        Self {
            continuation: Some(Continuation::observe(&job.id)),
            ..Self::of(job, ExecutionState::Pending, source_state)
        }
    }

    pub fn lost(job: &Job, source_state: SourceState) -> Self {
        Self { failure_kind: Some("job_lost".into()), ..Self::of(job, ExecutionState::OutcomeUnknown, source_state) }
    }

    pub fn ended(job: &Job, outcome: Outcome, source_state: SourceState) -> Self {
        use ExecutionState::{Completed, NotStarted, Stopped, TimedOut};
        let failed = |state, kind: &str, killed_by_host| Self {
            passed: Some(false),
            failure_kind: Some(kind.to_owned()),
            killed_by_host: Some(killed_by_host),
            action: Some(outcome.action.clone()),
            program: Some(outcome.program.clone()),
            ..Self::of(job, state, source_state.clone())
        };
        let verdict = match &outcome.ending {
            JobEnding::Passed => Self {
                passed: Some(true),
                exit_code: outcome.exit_code.or(Some(0)),
                ..Self::of(job, Completed, source_state)
            },
            JobEnding::Failed { exit_code, .. } => {
                Self { exit_code: Some(*exit_code), ..failed(Completed, "validation_failed", false) }
            }
            JobEnding::Killed { signal, limit } => {
                Self { signal: Some(*signal), ..failed(Completed, "validation_failed", limit.is_some()) }
            }
            JobEnding::TimedOut { .. } => failed(TimedOut, "timeout", true),
            JobEnding::Stopped => failed(Stopped, "stopped", true),
            JobEnding::NotStarted { failure_kind, .. } if outcome.sandbox.is_some() => {
                failed(Completed, failure_kind, false)
            }
            JobEnding::NotStarted { failure_kind, .. } => {
                return Self { failure_kind: Some(failure_kind.clone()), ..Self::of(job, NotStarted, source_state) };
            }
            JobEnding::Unknown { .. } => Self::lost(job, source_state),
        };
        Self {
            tests_run_count: outcome.report.findings.test_summary.map(|tests| tests.executed()),
            warnings_count: Some(outcome.report.warnings),
            diagnostics: Some(outcome.report.findings),
            stdout_tail: Some(outcome.stdout_tail),
            stderr_tail: Some(outcome.stderr_tail),
            hint: outcome.hint,
            baseline: outcome.baseline,
            workspace_audit: outcome.audit,
            discarded_writes: outcome.discarded_writes,
            duration_ms: Some(outcome.duration_ms),
            sandbox: outcome.sandbox,
            sandbox_note: outcome.sandbox_note,
            ..verdict
        }
    }

    /// A pass gives its caller only what there may be to act on.
    pub fn trimmed_if_passed(self) -> Self {
        if self.passed != Some(true) {
            return self;
        }
        Self {
            diagnostics: self.diagnostics.filter(|_| self.warnings_count > Some(0)),
            passed: None,
            execution_state: None,
            exit_code: None,
            stdout_tail: None,
            stderr_tail: None,
            ..self
        }
    }
}

/// The whole result of `job` as it stands now, once it has one.
pub fn ended(project: &Project, job: &Job) -> journal::Result<Option<Validation>> {
    let outcome = jobs::outcome(project, &job.id)?;
    Ok(outcome.map(|outcome| {
        let source_state = outcome.source_state(project, job);
        Validation::ended(job, outcome, source_state)
    }))
}

impl Outcome {
    /// As it stands now. `job` may have been read before it ended.
    pub fn source_state(&self, project: &Project, job: &Job) -> SourceState {
        let (altered, old_build) = (self.altered_source, self.old_build);
        crate::snapshot::rejudge(project, &SourceState { altered, old_build, ..job.source_state.clone() })
    }

    /// Why the job did not pass.
    pub fn error(&self) -> Option<String> {
        let command = crate::base::shorten(&self.command, 200);
        let cause = match &self.ending {
            JobEnding::Passed => return None,
            JobEnding::Failed { reason, .. } => format!("`{command}` {reason}"),
            JobEnding::Killed { limit: Some(limit), .. } => format!("`{command}` was killed: {limit}"),
            JobEnding::Killed { signal, limit: None } => format!("`{command}` died of signal {signal}"),
            JobEnding::TimedOut { after_secs } => {
                format!("`{command}` was killed after {after_secs} s; raise timeout_secs, or check less at once")
            }
            JobEnding::Stopped => format!("`{command}` was stopped before it ended"),
            JobEnding::NotStarted { message, .. } | JobEnding::Unknown { message } => message.clone(),
        };
        Some(self.hint.as_ref().map_or_else(|| cause.clone(), |hint| format!("{cause}\n{hint}")))
    }

    pub fn all_warnings(&self) -> Vec<String> {
        let audit = self.audit.iter().filter_map(Audit::warning);
        audit.chain(self.baseline.iter().filter_map(Baseline::warning)).chain(self.warnings.iter().cloned()).collect()
    }
}
