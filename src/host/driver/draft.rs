//! What a cell in a draft has that others do not.

use std::sync::Arc;

use super::{Driver, Stop};
use crate::base::{SnapshotId, blocking};
use crate::cell::{FailureKind, Mode};
use crate::drafts::{Draft, Opening};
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
        let opened = blocking(move || Draft::open(&project, opening, &is_overdue)).await;
        let draft = opened.map_err(|error| match self.overdue() {
            Some(Stop::Failed(failure)) => Stop::failed(failure.kind, format!("{}: {error}", failure.message)),
            _ => Stop::failed(FailureKind::InvalidRequest, error.to_string()),
        })?;
        self.header.base_snapshot.get_or_insert(draft.snapshot().0);
        self.draft = Some(Arc::new(draft));
        Ok(())
    }

    pub fn describe_draft(&mut self) {
        if let Some(draft) = &self.draft {
            let facts = &mut self.ledger.account.facts;
            (facts.draft, facts.snapshot_id) = (Some(draft.describe()), Some(draft.snapshot().0.to_string()));
        }
    }

    /// Frees the draft for the next cell.
    pub async fn close_draft(&mut self) {
        let Some(draft) = self.draft.take() else { return };
        let (project, is_dry_run) = (self.host.project.clone(), self.ledger.account.facts.dry_run);
        let (change, warning) = blocking(move || {
            let change = is_dry_run.then(|| draft.changes()).map(|it| (it.diff(), project.patch_of(&it)));
            (change, draft.conflict_warning())
        })
        .await;
        change.into_iter().for_each(|(diff, patch)| self.ledger.account.note_dry_change(diff, patch));
        warning.into_iter().for_each(|it| self.ledger.account.facts.warn(it));
    }
}
