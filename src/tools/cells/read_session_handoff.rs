use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{blocking, shorten};
use crate::cell::{Class, FailureKind, Fence, Mode, Receipt, Request, Verdict};
use crate::history::{self, UnresolvedEffect};
use crate::jobs::{self, Evidence, EvidenceStatus};
use crate::journal::cells::{self, CellRow, LookupError};
use crate::project::Project;
use crate::tools::validators::{JobSummary, summarize};
use crate::tools::{Answer, Call, Tool};

const RECENT_CELLS: u32 = 10;

pub struct ReadSessionHandoff;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadSessionHandoffArguments {
    include_workspace: Option<bool>,
    include_validation: Option<bool>,
    /// Adds each cell's receipt and message.
    diagnostic: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct ReadSessionHandoffOutput {
    session_id: String,
    /// Newest first, each with the verdict that it ended with.
    recent_cells: Vec<RecentCell>,
    /// Of every session, since they all share the workspace.
    active_jobs: Vec<JobSummary>,
    unresolved_effects: Vec<UnresolvedEffect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workspace: Option<WorkspaceState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    validation: Option<Validation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    continuation_feedback: Option<Feedback>,
}

#[derive(Serialize, JsonSchema)]
struct RecentCell {
    cell_id: String,
    verdict: Verdict,
    mode: Mode,
    started_at_ms: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_kind: Option<FailureKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effect_receipt: Option<Receipt>,
}

#[derive(Serialize, JsonSchema)]
struct WorkspaceState {
    root: String,
    git_commit: Option<String>,
    fence: Option<Fence>,
}

#[derive(Serialize, JsonSchema)]
struct Validation {
    current_evidence: Evidence,
}

#[derive(Serialize, JsonSchema)]
struct Feedback {
    attempt: Attempt,
}

#[derive(Serialize, JsonSchema)]
struct Attempt {
    validation: AttemptValidation,
}

#[derive(Serialize, JsonSchema)]
struct AttemptValidation {
    status: EvidenceStatus,
}

impl Tool for ReadSessionHandoff {
    type Arguments = ReadSessionHandoffArguments;
    type Output = ReadSessionHandoffOutput;

    const NAME: &str = "read_session_handoff";
    const DESCRIPTION: &str = "Where a session stands: recent cells, active jobs, unresolved effects, and whether \
                               its validation is failed, proven, unproven, stale or not_run.";
    const CLASS: Class = Class::Read;

    async fn call(
        &self,
        arguments: ReadSessionHandoffArguments,
        Call { context: call }: Call,
    ) -> Answer<ReadSessionHandoffOutput> {
        let session = call.session.unwrap_or_else(|| Request::DEFAULT_SESSION.into());
        blocking(move || gather(&call.project, session, &arguments))
            .await
            .map_or_else(super::failed_lookup, Answer::done)
    }
}

fn gather(
    project: &Project,
    session: String,
    arguments: &ReadSessionHandoffArguments,
) -> Result<ReadSessionHandoffOutput, LookupError> {
    // First, because it also brings the cells of dead hosts up to date.
    let unresolved_effects = history::unresolved(project)?;
    let recent =
        project.journal.read(|view| cells::of_session(view, &project.identity.workspace, &session, RECENT_CELLS))?;
    let evidence = (arguments.include_validation != Some(false)).then(|| jobs::evidence(project, Some(&session)));
    let evidence = evidence.transpose()?;
    Ok(ReadSessionHandoffOutput {
        session_id: session,
        recent_cells: recent
            .into_iter()
            .map(|row| describe(project, row, arguments.diagnostic == Some(true)))
            .collect(),
        active_jobs: summarize(project, &jobs::active(project)?),
        unresolved_effects,
        workspace: (arguments.include_workspace != Some(false)).then(|| WorkspaceState {
            root: project.workspace.root().display().to_string(),
            git_commit: crate::workspace::git::head_commit(&project.identity.repository_root),
            fence: project.fence(),
        }),
        continuation_feedback: (evidence.as_ref())
            .map(|it| Feedback { attempt: Attempt { validation: AttemptValidation { status: it.status } } }),
        validation: evidence.map(|current_evidence| Validation { current_evidence }),
    })
}

fn describe(project: &Project, row: CellRow, in_detail: bool) -> RecentCell {
    let detail = if in_detail { history::present(project, &row).output } else { Default::default() };
    RecentCell {
        cell_id: row.header.cell_id.to_string(),
        verdict: row.account.result().output.verdict,
        mode: row.header.request.mode,
        started_at_ms: row.header.started_at_ms,
        idempotency_key: row.header.request.key,
        failure_kind: row.account.facts.failure_kind,
        message: detail.message.map(|message| shorten(&message, 400)),
        effect_receipt: detail.effect_receipt,
    }
}
