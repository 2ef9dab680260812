//! What happens once a cell's calls have ended: requirements, snapshot, revert and the record.

use super::{Driver, Stop};
use crate::base::blocking;
use crate::base::fail_point;
use crate::base::json_text;
use crate::cell::{CellResult, Effect, EffectOutcome, FailureKind, Mode, Verdict};
use crate::cell::{EffectKind, Ending, REVERT_ORDINAL};
use crate::history;
use crate::host::recorder::Checkpoint;
use crate::jobs;
use crate::journal::cells::Stage;
use crate::journal::{self};
use crate::project::OpenDraft;
use crate::writes::{self, WriteStatus};

impl Driver<'_> {
    pub async fn finish(mut self, stop: Option<Stop>) -> CellResult {
        let stage = if matches!(stop, Some(Stop::Held)) { Stage::Held } else { Stage::Ended };
        match stop {
            Some(Stop::Held) => self.ledger.account.ending = Ending::Held,
            Some(Stop::Failed(failure)) => self.ledger.account.fail(*failure),
            None => {}
        }
        self.describe_draft();
        if stage == Stage::Ended {
            self.collect_ended_jobs().await;
            self.check_requirements();
            self.describe_tree().await;
            self.revert_if_asked().await;
            self.rejudge().await;
        }
        self.close_draft().await;
        let checkpoint = self.state(stage);
        let mut result = checkpoint.account.result();
        if let Err(error) = self.record_end(checkpoint).await {
            let advice =
                if result.output.effects().is_empty() { "" } else { "; this receipt is true, so do not retry" };
            result.output.warn(format!("the cell's result could not be recorded ({error}){advice}"));
            self.recorder.keep_trying();
        }
        tracing::info!(verdict = %result.output.verdict, duration_ms = result.output.stats.duration_ms, "cell ended");
        result
    }

    async fn record_end(&mut self, checkpoint: Checkpoint) -> journal::Result<()> {
        fail_point!("cell.record_end")?;

        self.recorder.save(checkpoint).await
    }

    /// Stores what would be true of the cell if this process died now.
    pub async fn checkpoint(&mut self) -> journal::Result<()> {
        self.recorder.save(self.state(Stage::Running)).await
    }

    fn state(&self, stage: Stage) -> Checkpoint {
        let mut account = self.ledger.so_far();
        let output = &mut account.facts;
        self.guest.copy_into(output);
        output.stats.duration_ms = self.elapsed_ms();
        if self.header.request.source().is_none() {
            output.result = self.last_reply.as_ref().and_then(|reply| json_text::parse(reply.get()));
        }
        if stage == Stage::Running {
            account.ending = Ending::Running;
        }
        if let Some(draft) = &self.draft {
            output.draft = Some(draft.describe());
        }
        let mutations =
            || output.effects().iter().filter(|it| matches!(it.kind, EffectKind::Write | EffectKind::AddedMutation));
        Checkpoint {
            unresolved: mutations().any(|it| it.outcome == EffectOutcome::OutcomeUnknown),
            cut_short: mutations().next().is_some()
                && (stage == Stage::Running || output.failure_kind == Some(FailureKind::Cancelled)),
            account,
            stage,
            base_snapshot: self.header.base_snapshot.clone(),
        }
    }

    /// A job that was handed off may have ended while the script went on.
    async fn collect_ended_jobs(&mut self) {
        let is_handed_off = |effect: &Effect| matches!(effect.outcome, EffectOutcome::JobHandoff { .. });
        if !self.ledger.effects_mut().iter().any(is_handed_off) {
            return;
        }
        let (project, cell_id) = (self.host.project.clone(), self.header.cell_id.clone());
        let read = move || jobs::of_cell(&project, &cell_id).and_then(|it| Ok((jobs::warnings(&project, &it)?, it)));
        let (warnings, jobs) = blocking(read).await.unwrap_or_default();
        let mut effects = std::mem::take(self.ledger.effects_mut());
        for effect in effects.iter_mut().filter(|it| is_handed_off(it)) {
            if let Some(job) = jobs.iter().find(|job| job.ordinal == effect.ordinal) {
                effect.outcome = history::outcome_of(job, &warnings, &mut self.ledger.account.facts);
            }
        }
        *self.ledger.effects_mut() = effects;
    }

    fn check_requirements(&mut self) {
        self.ledger.account.facts.unmet_requirements = self.ledger.so_far().facts.unmet(&self.header.request);
    }

    /// A dry run gives its diff, and an isolated cell names its tree.
    async fn describe_tree(&mut self) {
        if let Some(scratch) = self.scratch.take() {
            let project = self.host.project.clone();
            match blocking(move || scratch.finish().map(|batch| (batch.diff(), project.patch_of(&batch)))).await {
                Ok((diff, patch)) => self.ledger.account.note_dry_change(diff, patch),
                Err(error) => self.ledger.account.facts.warn(format!("the dry run's diff could not be made: {error}")),
            }
        } else if self.header.request.options.isolate && self.header.request.mode != Mode::Draft {
            let checked =
                self.ledger.effects_mut().iter_mut().find_map(|it| it.outcome.source_state()?.source_digest.clone());
            let taken = match checked {
                Some(id) => Ok(id),
                None => self.take_snapshot().await.map(|id| id.to_string()),
            };
            match taken {
                Ok(id) => self.ledger.account.facts.snapshot_id = Some(id),
                Err(error) => self.ledger.account.facts.warn(format!("no snapshot could be taken: {error}")),
            }
        }
    }

    async fn revert_if_asked(&mut self) {
        let Some(mutation) = self.ledger.mutation() else { return };
        let changed_nothing = matches!(mutation.outcome, EffectOutcome::KnownResult { state_changed: Some(false), .. });
        if !self.header.request.options.revert_on_failure || self.ledger.account.facts.dry_run || changed_nothing {
            return;
        }
        let reverted = match self.ledger.so_far().result().output.verdict {
            Verdict::Unknown => Err("an effect's outcome is unknown; reconcile it first".into()),
            Verdict::Failed if mutation.kind == EffectKind::AddedMutation => {
                Err(format!("undo cannot cover {}", mutation.tool))
            }
            Verdict::Failed if self.caller.cancel.is_cancelled() => Err("the cell was cancelled".into()),
            Verdict::Failed => self.revert().await,
            Verdict::Pending => {
                Err("a validator was still running when the cell ended, and nothing acts on its result; \
                                     undo the cell if its job fails"
                    .into())
            }
            _ => return,
        };
        self.ledger.account.facts.reverted = Some(reverted.is_ok());
        if let Err(reason) = reverted {
            self.ledger.account.facts.warn(format!("the edit was not reverted: {reason}"));
        }
    }

    /// The revert is an effect too, and stays on the receipt if its outcome is in doubt.
    async fn revert(&mut self) -> Result<(), String> {
        let (project, cell_id) = (self.host.project.clone(), self.header.cell_id.clone());
        let jobs = blocking(move || jobs::of_cell(&project, &cell_id)).await.map_err(|error| error.to_string())?;
        if let Some(job) = jobs.iter().find(|job| !job.status.is_terminal()) {
            return Err(format!("job {} is still running; undo the cell once it has ended", job.id));
        }
        let (ordinal, outcome) = (REVERT_ORDINAL, EffectOutcome::OutcomeUnknown);
        self.ledger.effects_mut().push(Effect {
            ordinal,
            tool: "revert_on_failure".into(),
            kind: EffectKind::Write,
            in_draft: false,
            outcome,
        });
        let recorded = self.checkpoint().await.map_err(|error| error.to_string());
        self.closing.send_replace(crate::project::Closing::Open);
        let (call, draft) = (self.call_context(REVERT_ORDINAL), self.draft.clone().filter(|it| it.describe().landed));
        let (reverted, in_doubt) = blocking(move || {
            // The landing may hold the work of many cells, which must be in the draft before it leaves the workspace.
            let recorded =
                recorded.and_then(|()| draft.iter().try_for_each(|it| it.revive().map_err(|it| it.to_string())));
            let reason = match recorded.clone().and_then(|()| writes::revert(&call)) {
                Ok(warnings) => return (Ok(warnings), false),
                Err(reason) => reason,
            };
            let status = writes::status(&call.project.journal, &call.cell_id, REVERT_ORDINAL);
            let in_doubt = recorded.is_ok() && !matches!(status, Ok(None | Some(WriteStatus::RolledBack)));
            draft.filter(|_| !in_doubt).inspect(|it| it.end());
            (Err(reason), in_doubt)
        })
        .await;
        if let Some(draft) = self.draft.as_ref().filter(|_| reverted.is_ok()) {
            self.ledger.account.facts.warn(format!("the draft {:?} holds its changes again", draft.name()));
        }
        self.ledger.effects_mut().pop_if(|_| !in_doubt);
        reverted.map(|warnings| warnings.into_iter().for_each(|it| self.ledger.account.facts.warn(it)))
    }

    async fn rejudge(&mut self) {
        if self.ledger.effects_mut().iter_mut().any(|effect| effect.outcome.source_state().is_some()) {
            let (project, mut effects) = (self.host.project.clone(), std::mem::take(self.ledger.effects_mut()));
            let header = self.header.clone();
            *self.ledger.effects_mut() = blocking(move || {
                history::rejudge(&project, &header, &mut effects);
                effects
            })
            .await;
        }
    }
}
