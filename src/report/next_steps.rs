//! What a person can do about a cell, as commands.

use crate::cell::EffectKind;
use crate::cell::{CellOutput, DraftState, EffectOutcome, FailureKind, Verdict};

pub fn next_steps(output: &CellOutput) -> Vec<String> {
    let cell = output.cell_id.as_deref().unwrap_or_default();
    let mut steps = Vec::new();
    if output.approval.is_some() {
        steps.push(format!("`cellgate approve {cell}` makes this change, and `cellgate reject {cell}` drops it"));
    }
    let mut left_an_edit = false;
    for effect in output.effects() {
        match &effect.outcome {
            EffectOutcome::JobHandoff { job_id, .. } => {
                steps.push(format!("`cellgate jobs follow {job_id}` waits for the validator"));
            }
            EffectOutcome::KnownResult { state_changed: Some(true), .. } => {
                left_an_edit = effect.kind == EffectKind::Write
                    && !effect.in_draft
                    && !output.dry_run
                    && output.reverted != Some(true);
            }
            EffectOutcome::OutcomeUnknown => steps.push(way_out_of_doubt(effect.kind).into()),
            EffectOutcome::KnownResult { .. } => {}
        }
    }
    steps.dedup();
    let open_draft = output.draft.as_ref().filter(|it| !it.landed && !it.changed_paths.is_empty() && !output.dry_run);
    if let Some(DraftState { name, .. }) = open_draft.filter(|_| output.approval.is_none()) {
        let landing = (output.verdict == Verdict::Ok).then(|| format!(", or `cellgate draft land {name}`"));
        steps.push(format!("the workspace is unchanged: go on with `--draft {name}`{}", landing.unwrap_or_default()));
    }
    match output.verdict {
        Verdict::Stale if open_draft.is_some() => {
            steps.push("the draft has changed since its last pass; validate it again".into())
        }
        Verdict::Stale => steps.push("the source has changed since; validate it again with `--mode check`".into()),
        Verdict::Failed if left_an_edit => {
            steps.push(format!(
                "a failure does not take the edit back: mend it in a new cell, or `cellgate undo {cell}`"
            ));
        }
        Verdict::Failed if output.effect_receipt.is_none() && output.failure_kind != Some(FailureKind::Cancelled) => {
            steps.push("nothing was changed; mend the cause and run it again".into());
        }
        Verdict::Failed => steps.push(format!("`cellgate show --full {cell}` has every call and reply")),
        _ => {}
    }
    steps
}

fn way_out_of_doubt(kind: EffectKind) -> &'static str {
    if kind == EffectKind::Command {
        return "the command's result is lost; it changed nothing, so it can be run again";
    }
    if matches!(kind, EffectKind::Job | EffectKind::AddedValidator) {
        return "the validator's result is lost; run it again in a cell of its own, with `--mode check`";
    }
    "`cellgate reconcile` finds out what happened, unless a person has settled it; do not run the cell again before that"
}
