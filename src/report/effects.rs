//! One line for each effect, in words.

use super::{Report, count, duration};
use crate::cell::{Effect, EffectOutcome, Freshness, Ordinal, SourceState, Verdict};
use crate::history::Recording;
use crate::jobs::Validation;
use crate::toolchains::Findings;
use crate::tools::Reply;

pub struct EffectLine {
    pub ordinal: Ordinal,
    pub tool: String,
    /// The verdict that the cell would have if this were its only effect.
    pub standing: Verdict,
    pub word: &'static str,
    pub detail: String,
}

impl EffectLine {
    /// The word, and the detail if there is one.
    pub fn outcome(&self) -> String {
        if self.detail.is_empty() { self.word.into() } else { format!("{}: {}", self.word, self.detail) }
    }
}

/// What each validator that ended reported.
pub fn validations(recording: &Recording) -> Vec<(Ordinal, Validation)> {
    let exchanges = recording.exchanges();
    let ended = recording.result.output.effects().iter().filter_map(|effect| {
        let EffectOutcome::KnownResult { source_state: Some(_), job_id: None, .. } = effect.outcome else {
            return None;
        };
        let reply = exchanges.iter().find(|it| it.ordinal == effect.ordinal)?.answer?.ok()?;
        Some((effect.ordinal, serde_json::from_str::<Reply<Validation>>(reply.get()).ok()?.output))
    });
    let (output, late) =
        (&recording.result.output, recording.annex.ended_jobs.iter().map(|job| (job.ordinal, job.validation.clone())));
    let mut validations: Vec<_> = ended.chain(late).collect();
    // What a draft has mended since is no finding.
    for (ordinal, validation) in &mut validations {
        if output.effects().iter().any(|it| it.ordinal == *ordinal && output.is_superseded(it)) {
            let test_summary = validation.diagnostics.take().and_then(|it| it.test_summary);
            validation.diagnostics = test_summary.map(|it| Findings { test_summary: Some(it), ..Findings::default() });
            (validation.passed, validation.hint) = (None, None);
        }
    }
    validations
}

/// Started, refused and held effects together, in ordinal order.
pub fn lines(report: &Report) -> Vec<EffectLine> {
    let output = report.output;
    let changed_files = report.recording.map_or(0, |it| it.annex.changes.len());
    let line = |ordinal, tool: &String, (standing, word, detail)| EffectLine {
        ordinal,
        tool: tool.clone(),
        standing,
        word,
        detail,
    };
    let started = output.effects().iter().map(|effect| {
        let changed_files = if effect.in_draft { 0 } else { changed_files };
        let (mut standing, word, mut detail) = describe(effect, report.validation(effect.ordinal), changed_files);
        if let EffectOutcome::KnownResult { success: false, source_state: None, .. } = effect.outcome
            && let Some(cause) = report.recording.and_then(|recording| error_of(recording, effect.ordinal))
        {
            detail = if detail.is_empty() { cause } else { format!("{detail}: {cause}") };
        }
        if effect.in_draft {
            let is_past = standing == Verdict::Failed && output.is_superseded(effect);
            let place = if is_past { "in the draft, before its last change" } else { "in the draft" };
            detail = if detail.is_empty() { place.into() } else { format!("{detail} ({place})") };
            standing = if is_past { Verdict::Ok } else { standing };
        }
        line(effect.ordinal, &effect.tool, (standing, word, detail))
    });
    let refused = output.refused.iter().map(|refusal| {
        // The failure's own line says it in full.
        let is_the_failure = output.child_failure.as_ref().is_some_and(|it| it.ordinal == refusal.ordinal);
        let detail =
            if is_the_failure { refusal.reason.clone() } else { format!("{}: {}", refusal.reason, refusal.message) };
        line(refusal.ordinal, &refusal.tool, (Verdict::Failed, "refused", detail))
    });
    let held = (output.approval.iter())
        .map(|held| line(held.ordinal, &held.tool, (Verdict::Pending, "held", "it waits for an approval".into())));
    let mut lines: Vec<_> = started.chain(refused).chain(held).collect();
    lines.sort_by_key(|line| line.ordinal);
    lines
}

fn error_of(recording: &Recording, ordinal: Ordinal) -> Option<String> {
    let reply = recording.exchanges().iter().find(|it| it.ordinal == ordinal)?.answer?.ok()?;
    serde_json::from_str::<Reply>(reply.get()).ok()?.error
}

fn describe(effect: &Effect, validation: Option<&Validation>, changed_files: usize) -> (Verdict, &'static str, String) {
    match &effect.outcome {
        EffectOutcome::KnownResult { success, source_state: Some(state), .. } => {
            let standing = match state.freshness {
                _ if effect.has_failed() => Verdict::Failed,
                Freshness::Stale => Verdict::Stale,
                _ => Verdict::Ok,
            };
            let word = if *success {
                "passed"
            } else if effect.has_failed() {
                "failed"
            } else {
                "no worse"
            };
            (standing, word, validator_detail(validation, state))
        }
        EffectOutcome::KnownResult { success, state_changed, .. } => {
            let detail = match (state_changed, changed_files) {
                (Some(false), _) => "nothing changed".into(),
                (None, _) | (_, 0) => String::new(),
                (_, files) => format!("{} changed", count(files, "file")),
            };
            if *success { (Verdict::Ok, "done", detail) } else { (Verdict::Failed, "failed", detail) }
        }
        // Only a recording from version 0.1 has a result for a job that is still handed off.
        EffectOutcome::JobHandoff { job_id, source_state, .. } => {
            let since = validation.and_then(|it| it.passed).map(|passed| {
                let word = if passed { "passed" } else { "failed" };
                format!(", which has since {word} ({})", validator_detail(validation, source_state))
            });
            (Verdict::Pending, "handed off", format!("job {job_id}{}", since.unwrap_or_default()))
        }
        EffectOutcome::OutcomeUnknown => (Verdict::Unknown, "unknown", "it may or may not have happened".into()),
    }
}

fn validator_detail(validation: Option<&Validation>, state: &SourceState) -> String {
    let parts = validation.into_iter().flat_map(|validation| {
        let summary = validation.diagnostics.as_ref().and_then(|found| found.test_summary.as_ref());
        [
            validation.failure_kind.clone().filter(|kind| kind != "validation_failed"),
            validation.exit_code.filter(|&code| code != 0).map(|code| format!("exit code {code}")),
            match summary {
                Some(tests) if tests.failed > 0 => Some(format!(
                    "{} of {} failed",
                    tests.failed,
                    count(tests.passed.saturating_add(tests.failed), "test")
                )),
                _ => validation.tests_run_count.map(|tests| count(tests, "test")),
            },
            validation.baseline.as_ref().map(|it| {
                if it.doubt.is_some() {
                    return "the baseline is in doubt".into();
                }
                format!(
                    "{}, {} from before the edit",
                    count(it.new_failures.len(), "new failure"),
                    it.old_failures.len()
                )
            }),
            validation.warnings_count.filter(|&warnings| warnings > 0).map(|warnings| count(warnings, "warning")),
            validation.duration_ms.map(duration),
            validation.sandbox.map(|level| format!("sandbox {level}")),
        ]
    });
    parts.flatten().chain([format!("source {}", state.freshness)]).collect::<Vec<_>>().join(", ")
}
