//! What the validators that have run say about the source as it is now.

use schemars::JsonSchema;
use serde::Serialize;

use crate::cell::{Freshness, SourceState};
use crate::journal::{self, jobs};
use crate::project::Project;

/// Older runs of a validator on parts of the project are counted, but not listed past this many.
const LISTED: usize = 20;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Evidence {
    /// The worst status among the validators.
    pub status: EvidenceStatus,
    /// The latest run of each validator that passed or failed, worst first.
    pub validators: Vec<ValidatorEvidence>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceStatus {
    NotRun,
    Proven,
    Unproven,
    Stale,
    Failed,
}

crate::base::display_as_wire_name!(EvidenceStatus);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ValidatorEvidence {
    pub validator: String,
    pub job_id: String,
    pub status: EvidenceStatus,
    pub command_summary: String,
    pub source_state: SourceState,
}

/// The evidence of `session`, or of every session. Dry runs leave none.
pub fn evidence(project: &Project, session: Option<&str>) -> journal::Result<Evidence> {
    let workspace = &project.identity.workspace;
    let latest = project.journal.read(|connection| jobs::latest_results(connection, workspace, session))?;
    let (mut validators, mut covered) = (Vec::new(), Vec::new());
    let judge = crate::snapshot::judge(project);
    for (job, result) in latest {
        let source_state = judge(&job.source_state);
        let status = match source_state.freshness {
            Freshness::Stale => EvidenceStatus::Stale,
            _ if !result.passed => EvidenceStatus::Failed,
            Freshness::Proven => EvidenceStatus::Proven,
            Freshness::Unproven => EvidenceStatus::Unproven,
        };
        // A plain run replaces earlier runs over its parts, but not the reverse: one passing test must
        // not hide a failing suite. Nor does it hide a failure in code that it may never have built.
        let may_be_beyond = status == EvidenceStatus::Failed && result.may_widen;
        if covered.contains(&result.validator) && !may_be_beyond {
            continue;
        }
        if result.selection.is_empty() {
            covered.push(result.validator.clone());
        }
        let (job_id, command_summary) = (job.id.to_string(), job.command_summary);
        validators.push(ValidatorEvidence {
            validator: result.validator,
            job_id,
            status,
            command_summary,
            source_state,
        });
    }
    validators.sort_by_key(|validator| std::cmp::Reverse(validator.status));
    validators.truncate(LISTED);
    Ok(Evidence { status: validators.first().map_or(EvidenceStatus::NotRun, |worst| worst.status), validators })
}
