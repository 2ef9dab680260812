//! Running a recorded cell for real, in a scratch copy, and comparing the outcomes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Divergence;
use crate::base::SnapshotId;
use crate::base::blocking;
use crate::cell::{CellOutput, CellResult, EffectOutcome, Handoff, Program, Verdict};
use crate::history::Recording;
use crate::host::Caller;
use crate::runtime::Runtime;
use crate::snapshot;
use crate::tools::Reply;

#[derive(Debug, Serialize)]
pub struct LiveReplay {
    /// The same effects had the same outcomes, and the script ended the same way.
    pub matched: bool,
    pub content: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub divergence: Option<Divergence>,
    pub recorded_verdict: Verdict,
    /// The snapshot that it started from. Absent when it started from the local checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_from: Option<SnapshotId>,
    /// Files of the checkout that are not as the cell read them.
    pub differing_files: Vec<String>,
    pub result: CellResult,
}

pub async fn replay(runtime: &Runtime, recording: &Recording, source: Option<Arc<str>>, caller: Caller) -> LiveReplay {
    let mut request = recording.header.request.clone().dry_run(true);
    (request.key, request.handoff) = (None, Handoff::Never);
    // The recorded clock did not have to cover a cold build; it only matters where it ran out.
    request.timeout_ms =
        request.timeout_ms.filter(|_| recording.result.output.failure_kind == Some(crate::cell::FailureKind::Timeout));
    if let (Program::Script { source: recorded, .. }, Some(source)) = (&mut request.program, source) {
        *recorded = source;
    }
    let started_from = usable_snapshot(runtime, recording).await;
    let differing_files = if started_from.is_none() { differing_files(runtime, recording).await } else { Vec::new() };
    let result = runtime.run_from(started_from.clone(), request, caller).await;
    let divergence =
        compare(&recording.result.output, &result.output).map(|it| it.naming_the_recorder(&recording.header));
    LiveReplay {
        matched: divergence.is_none(),
        content: result.output.content.clone(),
        divergence,
        recorded_verdict: recording.result.output.verdict,
        started_from,
        differing_files,
        result,
    }
}

/// The tree before the cell's edit, if this journal holds all of it.
async fn usable_snapshot(runtime: &Runtime, recording: &Recording) -> Option<SnapshotId> {
    let unedited = recording
        .result
        .output
        .snapshot_id
        .as_ref()
        .map(SnapshotId::from)
        .filter(|_| recording.annex.changes.is_empty());
    let (id, project) = (recording.header.base_snapshot.clone().or(unedited)?, runtime.project().clone());
    blocking(move || project.journal.read(|it| snapshot::missing_blobs(it, &id)).ok()?.is_empty().then_some(id)).await
}

#[derive(Deserialize)]
struct ReadItems {
    items: Vec<ReadItem>,
}

#[derive(Deserialize)]
struct ReadItem {
    path: String,
    output: Revision,
}

/// `None` for a file that could not be read.
#[derive(Deserialize, PartialEq)]
struct Revision {
    read_revision: Option<u64>,
}

async fn differing_files(runtime: &Runtime, recording: &Recording) -> Vec<String> {
    let mut first_seen = BTreeMap::new();
    let exchanges = recording.exchanges();
    let before_the_edit =
        exchanges.iter().take_while(|it| !matches!(it.tool, "edit_project_files" | "run_command" | "reset_draft"));
    for reply in before_the_edit.filter(|it| it.tool == "read_files").filter_map(|exchange| exchange.answer?.ok()) {
        for item in serde_json::from_str::<Reply<ReadItems>>(reply.get()).map(|it| it.output.items).unwrap_or_default()
        {
            first_seen.entry(item.path).or_insert(item.output);
        }
    }
    let mut differing = Vec::new();
    for (path, then) in first_seen {
        let read = runtime.call("read_files", json!({"items": [{"path": path, "limit": 1}]})).await;
        let now = ReadItems::deserialize(&read.output).ok().and_then(|mut read| read.items.pop());
        if now.is_none_or(|now| now.output != then) {
            differing.push(path);
        }
    }
    differing
}

/// Output is left out of the comparison: durations, clocks and job ids differ in every real run.
fn compare(recorded: &CellOutput, live: &CellOutput) -> Option<Divergence> {
    let (expected, actual) = (outcomes(recorded), outcomes(live));
    let in_effects = (0..expected.len().max(actual.len())).find_map(|index| {
        let (expected, actual) = (expected.get(index), actual.get(index));
        let ordinal = expected.or(actual).map(|(ordinal, _)| *ordinal);
        let side = |side: Option<&(_, Value)>| side.map(|(_, outcome)| outcome.clone()).unwrap_or_default();
        Divergence::between(format!("effect {}", index + 1), ordinal, side(expected), side(actual))
    });
    let ending = |output: &CellOutput| super::divergence::ending(output.failure_kind, output.message.as_deref(), &None);
    in_effects.or_else(|| Divergence::between("the ending".into(), None, ending(recorded), ending(live)))
}

fn outcomes(output: &CellOutput) -> Vec<(crate::cell::Ordinal, Value)> {
    let started = output.effects().iter().map(|effect| {
        let outcome = match effect.outcome {
            EffectOutcome::KnownResult { success: false, .. } if !effect.has_failed() => {
                json!({"success": false, "baseline": {"tolerated": true}})
            }
            // A replayed draft starts with the work of earlier cells made, so its landing may have nothing left to change.
            EffectOutcome::KnownResult { success, state_changed, .. }
                if state_changed.is_none() || effect.tool == "land_draft" =>
            {
                json!({"success": success})
            }
            EffectOutcome::KnownResult { success, state_changed, .. } => {
                json!({"success": success, "state_changed": state_changed})
            }
            EffectOutcome::JobHandoff { .. } => json!("job_handoff"),
            EffectOutcome::OutcomeUnknown => json!("outcome_unknown"),
        };
        (effect.ordinal, json!({"tool": effect.tool, "outcome": outcome}))
    });
    let refused = output.refused.iter().map(|it| (it.ordinal, json!({"tool": it.tool, "refused": it.reason})));
    let mut outcomes: Vec<_> = started.chain(refused).collect();
    outcomes.sort_by_key(|(ordinal, _)| *ordinal);
    outcomes
}
