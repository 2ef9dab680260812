//! What a cell in a draft has that others do not.

use std::sync::Arc;

use super::{Driver, Stop};
use crate::base::{SnapshotId, blocking};
use crate::cell::{FailureKind, Mode};
use crate::drafts::{Draft, Opening};
use crate::jobs;
use crate::project::OpenDraft;

impl Driver<'_> {
    /// It comes after the claim of a key, so that a repeat neither waits for the draft nor makes it again.
    pub async fn open_draft(&mut self, replayed_from: Option<SnapshotId>) -> Result<(), Stop> {
        let request = &self.header.request;
        if request.mode != Mode::Draft {
            return Ok(());
        }
        let opening = Opening {
            name: request.draft.clone().unwrap_or_else(|| format!("draft-{:.12}", &*self.header.cell_id)),
            is_named: request.draft.is_some(),
            may_create: request.source().is_some() && self.approved_digest.is_none(),
            is_dry_run: request.options.dry_run,
            replayed_from,
        };
        let (project, is_overdue) =
            (self.host.project.clone(), self.caller.overdue_after(self.started.into_std(), request.timeout_ms));
        let opened =
            blocking(move || Draft::open(&project, opening, &is_overdue).map(|it| (it.conflict_warning(), it))).await;
        let (warning, draft) = opened.map_err(|error| match self.overdue() {
            Some(Stop::Failed(failure)) => Stop::failed(failure.kind, format!("{}: {error}", failure.message)),
            _ => Stop::failed(FailureKind::InvalidRequest, error.to_string()),
        })?;
        warning.into_iter().for_each(|it| self.ledger.account.facts.warn(it));
        self.header.base_snapshot.get_or_insert(draft.snapshot().0);
        self.draft = Some(Arc::new(draft));
        Ok(())
    }

    /// Frees the draft for the next cell. The passes that its landing made evidence of stop being private.
    pub async fn close_draft(&mut self) {
        let Some(draft) = self.draft.take() else { return };
        let (state, facts) = (draft.describe(), &mut self.ledger.account.facts);
        let (project, cell_id, has_landed) = (self.host.project.clone(), self.header.cell_id.clone(), state.landed);
        (facts.draft, facts.snapshot_id) = (Some(state), Some(draft.snapshot().0.to_string()));
        let is_dry_run = facts.dry_run;
        let (change, jobs) = blocking(move || {
            let jobs = has_landed.then(|| jobs::of_cell(&project, &cell_id).ok()).flatten();
            let changes = is_dry_run.then(|| draft.changes());
            (changes.map(|it| (it.diff(), project.patch_of(&it))), jobs.unwrap_or_default())
        })
        .await;
        change.into_iter().for_each(|(diff, patch)| self.ledger.account.note_dry_change(diff, patch));
        for effect in self.ledger.effects_mut() {
            let job = jobs.iter().find(|job| job.ordinal == effect.ordinal);
            if let Some((state, job)) = effect.outcome.source_state().zip(job) {
                state.dry_run = job.source_state.dry_run;
            }
        }
    }
}
