//! Adds to a stored cell what has become known since: its host's death, a recovered write, a lost job.

use super::REVERT_ORDINAL;
use crate::cell::{CellOutput, CellResult, Class, Effect, EffectOutcome, Failure, FailureKind, Receipt, Refusal};
use crate::jobs::{self, Job, JobStatus};
use crate::journal::cells::{CellRow, Stage};
use crate::journal::{self};
use crate::project::Project;
use crate::tools::Catalogue;
use crate::util::now_ms;
use crate::writes::{self, WriteStatus};

pub fn refine(project: &Project, stored: &CellRow) -> journal::Result<CellRow> {
    let mut row = stored.clone();
    let output = &stored.result.output;
    if row.stage == Stage::Held && output.approval.as_ref().is_some_and(|it| it.expires_at_ms <= now_ms()) {
        return Ok(crate::approval::closed(row, "approval_expired", "nobody approved it in time; run the cell again"));
    }
    let is_open = |effect: &Effect| !matches!(effect.outcome, EffectOutcome::KnownResult { .. });
    if row.stage == Stage::Imported || row.stage != Stage::Running && !output.effects().iter().any(is_open) {
        return Ok(row);
    }
    // Asked before the tables are read: only a dead host's silence proves that nothing started.
    let host_has_died = project.owner.has_died(&row.owner);
    let jobs = jobs::of_cell(project, stored.id())?;
    let mut inquiry = Inquiry { project, row: &mut row, output: output.clone(), jobs, host_has_died };
    let mut effects = Vec::new();
    for effect in inquiry.output.take_effects() {
        effects.extend(inquiry.look_into(effect)?);
    }
    let mut output = CellOutput { effect_receipt: Receipt::of(effects), ..inquiry.output };
    if row.stage == Stage::Running && host_has_died {
        row.stage = Stage::Ended;
        output.running = false;
        output
            .fail(Failure::new(FailureKind::Interrupted, "the process that ran this cell died before the cell ended"));
    }
    row.result = CellResult::of(output);
    Ok(row)
}

struct Inquiry<'a> {
    project: &'a Project,
    row: &'a mut CellRow,
    output: CellOutput,
    jobs: Vec<Job>,
    host_has_died: bool,
}

impl Inquiry<'_> {
    /// `None` takes the effect off the receipt.
    fn look_into(&mut self, effect: Effect) -> journal::Result<Option<Effect>> {
        if matches!(effect.outcome, EffectOutcome::KnownResult { .. }) {
            return Ok(Some(effect));
        }
        if effect.ordinal == REVERT_ORDINAL {
            return self.look_into_write(effect);
        }
        match Catalogue::built_in().find(&effect.tool).map(|tool| tool.spec().class) {
            Some(Class::Validator) => Ok(self.look_into_job(effect)),
            Some(_) => self.look_into_write(effect),
            None => Ok(Some(effect)),
        }
    }

    fn look_into_job(&mut self, effect: Effect) -> Option<Effect> {
        let outcome = match self.jobs.iter().find(|job| job.ordinal == effect.ordinal) {
            Some(job) if job.status == JobStatus::Lost => EffectOutcome::OutcomeUnknown,
            Some(job) => EffectOutcome::handed_off(job.id.clone(), job.source_state.clone()),
            None if self.host_has_died && effect.outcome == EffectOutcome::OutcomeUnknown => {
                return self.never_started(effect);
            }
            None => return Some(effect),
        };
        Some(Effect { outcome, ..effect })
    }

    fn look_into_write(&mut self, effect: Effect) -> journal::Result<Option<Effect>> {
        let status = writes::status(&self.project.journal, self.row.id(), effect.ordinal)?;
        if status == Some(WriteStatus::UnderWay) || status.is_none() && !self.host_has_died {
            return Ok(Some(effect));
        }
        self.row.unresolved = false;
        let happened = status == Some(WriteStatus::Committed);
        Ok(match status {
            Some(WriteStatus::Accepted) => Some(effect),
            _ if effect.ordinal == REVERT_ORDINAL => {
                self.output.reverted = Some(happened);
                None
            }
            None => {
                self.row.cut_short = false;
                self.never_started(effect)
            }
            Some(_) => {
                self.output.forget_doubt(effect.ordinal);
                Some(Effect { outcome: EffectOutcome::settled_mutation(happened), ..effect })
            }
        })
    }

    fn never_started(&mut self, Effect { ordinal, tool, .. }: Effect) -> Option<Effect> {
        self.output.forget_doubt(ordinal);
        let message = "its host ended before it began".to_owned();
        self.output.refused.push(Refusal { ordinal, tool, reason: FailureKind::Interrupted.to_string(), message });
        None
    }
}
