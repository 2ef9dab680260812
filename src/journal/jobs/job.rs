//! A job and its result, as the journal stores them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Audit;
use crate::base::{CellId, JobId, SnapshotId};
use crate::cell::{Baseline, OldBuild, Ordinal, SourceState};
use crate::config::SandboxLevel;
use crate::toolchains::Tally;

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub session: String,
    pub cell_id: CellId,
    pub ordinal: Ordinal,
    pub status: JobStatus,
    pub command_summary: String,
    /// As at the start. Show it through `snapshot::rejudge`.
    pub source_state: SourceState,
    pub snapshot_id: Option<SnapshotId>,
    pub timeout_secs: u64,
    /// How long its caller would wait before handing it off. `None` waits to the end.
    pub sync_wait_ms: Option<u64>,
    /// Known once the job has ended.
    pub toolchain: Option<String>,
    pub created_ms: i64,
    pub ended_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JobStatus {
    Queued,
    Running,
    Completed,
    Failed,
    TimedOut,
    Stopped,
    Lost,
}

crate::base::display_as_wire_name!(JobStatus);

impl JobStatus {
    pub fn is_terminal(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// What a supervisor saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub ending: JobEnding,
    /// The last command that the job came to, and its action.
    pub command: String,
    pub program: String,
    pub action: String,
    pub report: Tally,
    pub stdout_tail: String,
    pub stderr_tail: String,
    pub duration_ms: u64,
    /// `None` if no command started.
    pub sandbox: Option<SandboxLevel>,
    /// What that level lacks and how to raise it.
    pub sandbox_note: Option<String>,
    pub hint: Option<String>,
    pub audit: Option<Audit>,
    /// The first of the source files whose changes were not kept.
    #[serde(default)]
    pub discarded_writes: Vec<String>,
    /// One of those was there before.
    #[serde(default)]
    pub altered_source: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_build: Option<OldBuild>,
    /// For a command, to which more than one code may mean success.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum JobEnding {
    Passed,
    /// `reason` completes a sentence that starts with the command.
    Failed {
        exit_code: i32,
        reason: String,
    },
    /// `limit` is set if the sandbox sent the signal.
    Killed {
        signal: i32,
        limit: Option<String>,
    },
    TimedOut {
        after_secs: u64,
    },
    Stopped,
    /// The command could not start. Earlier commands of the job may have run.
    NotStarted {
        failure_kind: String,
        message: String,
    },
    Unknown {
        message: String,
    },
}

impl JobEnding {
    pub fn status(&self) -> JobStatus {
        match self {
            Self::Passed => JobStatus::Completed,
            Self::Failed { .. } | Self::Killed { .. } | Self::NotStarted { .. } => JobStatus::Failed,
            Self::TimedOut { .. } => JobStatus::TimedOut,
            Self::Stopped => JobStatus::Stopped,
            Self::Unknown { .. } => JobStatus::Lost,
        }
    }

    /// Whether the source passed, for an ending that says anything about the source.
    pub fn passed(&self) -> Option<bool> {
        match self {
            Self::Passed => Some(true),
            Self::Failed { .. } | Self::Killed { .. } | Self::TimedOut { .. } => Some(false),
            Self::Stopped | Self::NotStarted { .. } | Self::Unknown { .. } => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ToolchainVersion {
    pub version: String,
    /// A later job with this stamp has the same version.
    pub stamp: String,
}

/// What one action of a job showed: the stuff of evidence.
#[derive(Clone, Debug)]
pub struct ActionResult {
    pub validator: String,
    /// Empty for a run over the whole project.
    pub selection: String,
    /// The selection may reach code that a run with none leaves out.
    pub may_widen: bool,
    /// The action, if the run covered the whole project.
    pub whole_action: Option<String>,
    /// Of a configured validator's settings.
    pub settings_digest: Option<String>,
    pub passed: bool,
}
