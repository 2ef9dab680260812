//! Adds to a stored cell what has become known since: its host's death, a recovered write, a job's end. Pure.

use crate::cell::{
    CellOutput, Effect, EffectKind, EffectOutcome, Failure, FailureKind, Ordinal, REVERT_ORDINAL, Receipt, Refusal,
};
use crate::journal::cells::{CellRow, Stage};
use crate::journal::jobs::{Job, JobStatus};
use crate::journal::writes::WriteStatus;

/// What the locks and the other tables say of one cell.
#[derive(Default)]
pub struct Since {
    pub now_ms: i64,
    /// Asked before the tables are read: only a dead host's silence proves that nothing started.
    pub host_has_died: bool,
    /// The journal has lost records since the cell began, so no silence proves anything.
    pub predates_loss: bool,
    pub jobs: Vec<Job>,
    pub job_warnings: Vec<(Ordinal, String)>,
    /// Edits of a draft among them.
    pub writes: Vec<(Ordinal, WriteStatus)>,
}

/// Whether anything but the time can still add to what is stored.
pub fn is_open(row: &CellRow) -> bool {
    let is_known = |effect: &Effect| matches!(effect.outcome, EffectOutcome::KnownResult { .. });
    match row.stage {
        Stage::Imported => false,
        Stage::Running => true,
        Stage::Held | Stage::Ended => !row.account.facts.effects().iter().all(is_known),
    }
}

pub fn refine(mut row: CellRow, since: &Since) -> CellRow {
    let has_no_host = row.stage == Stage::Held || (row.stage == Stage::Running && since.host_has_died);
    if has_no_host && since.predates_loss {
        let message = "the journal has lost the end of this cell's record; see for yourself what it changed";
        row.account.fail(Failure::new(FailureKind::Interrupted, message));
        (row.account.facts.record_lost, row.account.facts.approval) = (true, None);
        (row.stage, row.seal) = (Stage::Ended, None);
    }
    let has_expired = row.account.facts.approval.as_ref().is_some_and(|held| held.expires_at_ms <= since.now_ms);
    if row.stage == Stage::Held && has_expired {
        return declined(row, "approval_expired", "nobody approved it in time; run the cell again");
    }
    if !is_open(&row) {
        return row;
    }
    let effects = row.account.facts.take_effects();
    let effects = effects.into_iter().filter_map(|effect| look_into(effect, &mut row, since)).collect();
    row.account.facts.effect_receipt = Receipt::of(effects);
    if row.stage == Stage::Ended {
        row.account.facts.unmet_requirements = row.account.facts.unmet(&row.header.request);
    }
    if row.stage == Stage::Running && since.host_has_died {
        row.stage = Stage::Ended;
        let message = "the process that ran this cell died before the cell ended";
        row.account.fail(Failure::new(FailureKind::Interrupted, message));
        let facts = &mut row.account.facts;
        let has_edit = facts
            .effects()
            .iter()
            .any(|it| it.kind == EffectKind::Write && !it.in_draft && it.ordinal != REVERT_ORDINAL);
        let is_reverting = facts.effects().iter().any(|it| it.ordinal == REVERT_ORDINAL) || facts.reverted.is_some();
        if row.header.request.options.revert_on_failure && has_edit && !is_reverting && !facts.dry_run {
            facts.reverted = Some(false);
            facts.warn("the edit was not reverted, since its host died first");
        }
    }
    row
}

/// What is known of a validator whose caller is no longer waiting for its `job`. The cell gets those of `warnings`
/// that are this job's, as it would have had it waited.
pub fn outcome_of(job: &Job, warnings: &[(Ordinal, String)], facts: &mut CellOutput) -> EffectOutcome {
    let (id, source_state) = (&job.id, job.source_state.clone());
    match job.status {
        JobStatus::Lost => EffectOutcome::OutcomeUnknown,
        JobStatus::Queued | JobStatus::Running => EffectOutcome::handed_off(id, source_state),
        status => {
            facts.warn(format!("job {id} has since ended as {status}; observe_jobs gives its result"));
            warnings.iter().filter(|(ordinal, _)| *ordinal == job.ordinal).for_each(|(_, it)| facts.warn(it));
            EffectOutcome::ended_job(id, status == JobStatus::Completed, source_state)
        }
    }
}

/// The held cell `row`, ended with its mutation refused.
pub fn declined(mut row: CellRow, reason: &str, why: &str) -> CellRow {
    row.account.decline(reason, why);
    CellRow { stage: Stage::Ended, seal: None, ..row }
}

/// `None` takes the effect off the receipt.
fn look_into(effect: Effect, row: &mut CellRow, since: &Since) -> Option<Effect> {
    match effect.kind {
        _ if matches!(effect.outcome, EffectOutcome::KnownResult { .. }) => Some(effect),
        EffectKind::Write => look_into_write(effect, row, since),
        EffectKind::Job | EffectKind::Command => look_into_job(effect, row, since),
        EffectKind::AddedMutation | EffectKind::AddedValidator => Some(effect),
    }
}

fn look_into_job(effect: Effect, row: &mut CellRow, since: &Since) -> Option<Effect> {
    let outcome = match since.jobs.iter().find(|job| job.ordinal == effect.ordinal) {
        // A host that is still at work will record the result itself.
        Some(job) if job.status.is_terminal() && row.stage == Stage::Running && !since.host_has_died => {
            outcome_of(job, &[], &mut CellOutput::default())
        }
        Some(job) => outcome_of(job, &since.job_warnings, &mut row.account.facts),
        None if since.host_has_died && !since.predates_loss && effect.outcome == EffectOutcome::OutcomeUnknown => {
            return never_started(effect, row);
        }
        None => return Some(effect),
    };
    Some(Effect { outcome, ..effect })
}

fn look_into_write(effect: Effect, row: &mut CellRow, since: &Since) -> Option<Effect> {
    let status = since.writes.iter().find(|(ordinal, _)| *ordinal == effect.ordinal).map(|(_, status)| *status);
    let may_still_go_on = match status {
        Some(status) => status == WriteStatus::UnderWay,
        None => !since.host_has_died,
    };
    if may_still_go_on {
        return Some(effect);
    }
    row.unresolved = false;
    let happened = status == Some(WriteStatus::Committed);
    match status {
        Some(WriteStatus::Accepted) => Some(effect),
        None if since.predates_loss => Some(effect),
        _ if effect.ordinal == REVERT_ORDINAL => {
            row.account.facts.reverted = Some(happened);
            None
        }
        // The command ran, and its changes were never written.
        None if since.jobs.iter().any(|job| job.ordinal == effect.ordinal) => {
            row.account.forget_doubt(effect.ordinal);
            Some(Effect { outcome: EffectOutcome::settled_mutation(false), ..effect })
        }
        None => {
            row.cut_short &= !since.writes.is_empty();
            never_started(effect, row)
        }
        Some(_) => {
            row.account.forget_doubt(effect.ordinal);
            if let Some(draft) = &mut row.account.facts.draft {
                draft.landed |= happened && !effect.in_draft;
            }
            Some(Effect { outcome: EffectOutcome::settled_mutation(happened), ..effect })
        }
    }
}

fn never_started(Effect { ordinal, tool, .. }: Effect, row: &mut CellRow) -> Option<Effect> {
    let (reason, message) = (FailureKind::Interrupted.to_string(), "its host ended before it began".into());
    row.account.forget_doubt(ordinal);
    row.account.facts.refused.push(Refusal { ordinal, tool, reason, message });
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cell::{Account, Ending, Limits, Mode, Request, SourceState};

    /// A running cell whose one effect has been dispatched, and whose reply has not come.
    fn dispatched(ordinal: Ordinal, kind: EffectKind) -> CellRow {
        let header = json!({
            "cell_id": "cell", "started_at_ms": 0, "request": Request::new(Mode::Edit, "1"), "limits": Limits::default(),
            "tools": [], "namespaces": [], "seed": 0, "runtime": "",
        });
        let mut account = Account::of(Default::default(), Ending::Running);
        let effect =
            Effect { ordinal, tool: "any".into(), kind, in_draft: false, outcome: EffectOutcome::OutcomeUnknown };
        account.facts.effect_receipt = Receipt::of(vec![effect]);
        CellRow {
            header: serde_json::from_value(header).unwrap(),
            account,
            stage: Stage::Running,
            owner: Default::default(),
            unresolved: matches!(kind, EffectKind::Write | EffectKind::AddedMutation),
            cut_short: false,
            seal: None,
            fingerprint: String::new(),
        }
    }

    fn job(status: JobStatus) -> Job {
        Job {
            id: "job".into(),
            session: String::new(),
            cell_id: "cell".into(),
            ordinal: 1,
            status,
            command_summary: String::new(),
            source_state: SourceState::starting_at(None),
            snapshot_id: None,
            timeout_secs: 1,
            sync_wait_ms: None,
            toolchain: None,
            created_ms: 0,
            ended_ms: None,
        }
    }

    fn describe(row: &CellRow) -> String {
        let output = row.account.result().output;
        let effect = match (output.effects().first().map(|effect| &effect.outcome), output.reverted) {
            (Some(EffectOutcome::KnownResult { success: true, .. }), _) => "happened",
            (Some(EffectOutcome::KnownResult { .. }), _) => "did not happen",
            (Some(EffectOutcome::JobHandoff { .. }), _) => "handed off",
            (Some(EffectOutcome::OutcomeUnknown), _) => "unknown",
            (None, Some(true)) => "reverted",
            (None, Some(false)) => "not reverted",
            (None, None) => &output.refused[0].reason,
        };
        format!("{}, {effect}{}", row.stage, if row.unresolved { ", unresolved" } else { "" })
    }

    #[test]
    fn only_what_the_tables_and_the_locks_prove_is_added() {
        use EffectKind::{AddedMutation, AddedValidator, Job, Write};
        use WriteStatus::{Accepted, Committed, RolledBack, UnderWay};

        for (ordinal, kind, host_has_died, write, job_status, expected) in [
            (1, Write, false, None, None, "running, unknown, unresolved"),
            (1, Write, true, None, None, "ended, interrupted"),
            (1, Write, true, Some(UnderWay), None, "ended, unknown, unresolved"),
            (1, Write, true, Some(Committed), None, "ended, happened"),
            (1, Write, false, Some(Committed), None, "running, happened"),
            (1, Write, true, Some(RolledBack), None, "ended, did not happen"),
            (1, Write, true, Some(Accepted), None, "ended, unknown"),
            (REVERT_ORDINAL, Write, true, Some(Committed), None, "ended, reverted"),
            (REVERT_ORDINAL, Write, true, None, None, "ended, not reverted"),
            (1, Job, false, None, None, "running, unknown"),
            (1, Job, true, None, None, "ended, interrupted"),
            (1, Job, true, None, Some(JobStatus::Running), "ended, handed off"),
            (1, Job, true, None, Some(JobStatus::Completed), "ended, happened"),
            (1, Job, true, None, Some(JobStatus::TimedOut), "ended, did not happen"),
            (1, Job, true, None, Some(JobStatus::Lost), "ended, unknown"),
            (1, AddedMutation, true, Some(Committed), None, "ended, unknown, unresolved"),
            (1, AddedValidator, true, None, None, "ended, unknown"),
        ] {
            let writes = Vec::from_iter(write.map(|status| (ordinal, status)));
            let since = Since { host_has_died, jobs: Vec::from_iter(job_status.map(job)), writes, ..Since::default() };
            let refined = refine(dispatched(ordinal, kind), &since);
            assert_eq!(describe(&refined), expected, "{kind:?}, {host_has_died}, {write:?}, {job_status:?}");
            assert_eq!(refine(refined.clone(), &since).account, refined.account);
        }
    }

    #[test]
    fn a_held_cell_ends_when_its_approval_expires() {
        let mut held = CellRow { stage: Stage::Held, unresolved: false, ..dispatched(1, EffectKind::Write) };
        let approval = json!({"ordinal": 1, "tool": "any", "digest": "", "expires_at_ms": 10});
        held.account = Account::of(Default::default(), Ending::Held);
        held.account.facts.approval = serde_json::from_value(approval).unwrap();
        let at = |now_ms| refine(held.clone(), &Since { now_ms, ..Since::default() });
        assert_eq!(at(9).stage, Stage::Held);
        assert_eq!(describe(&at(10)), "ended, approval_expired");
    }
}
