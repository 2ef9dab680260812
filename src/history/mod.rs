//! Recorded cells, read back as they stand today. All calls block.

pub mod approval;
mod recording;
mod refine;
mod unresolved;

pub use recording::{Annex, Recording, RecordingError};
pub use refine::outcome_of;
pub use unresolved::{Reconciliation, UnresolvedEffect, reconcile, settle_call, unresolved};

use self::refine::Since;
use crate::base::{SnapshotId, now_ms, shorten};
use crate::cell::{CellResult, Effect, Header, Mode, Verdict};
use crate::drafts::{self, DraftError};
use crate::jobs;
use crate::journal::cells::{self, CellRow, LookupError, Stage};
use crate::journal::{self, witness};
use crate::project::Project;
use crate::snapshot;
use crate::writes;

/// The cell that `name` stands for: an id, a unique prefix, or `last`.
pub fn load(project: &Project, name: &str) -> Result<CellRow, LookupError> {
    let id = project.journal.resolve_cell(&project.identity.workspace, name)?;
    loop {
        let stored = project.journal.read(|connection| cells::by_id(connection, &id))?;
        let stored = stored.ok_or_else(|| LookupError::NotFound(id.to_string()))?;
        // `None` means that its host wrote again while we looked, so what we concluded is void.
        if let Some(row) = bring_up_to_date(project, stored)? {
            return Ok(row);
        }
    }
}

/// Brings every cell up to date that may have moved on. Gives those that are still running, held or unresolved.
pub fn open_cells(project: &Project) -> Result<Vec<CellRow>, LookupError> {
    let workspace = &project.identity.workspace;
    for row in project.journal.read(|view| cells::awaiting_jobs(view, workspace))? {
        bring_up_to_date(project, row)?;
    }
    let stored = project.journal.read(|view| cells::open(view, workspace))?;
    let mut rows = stored.iter().map(|row| load(project, row.id())).collect::<Result<Vec<_>, _>>()?;
    rows.retain(|row| row.unresolved || row.stage != Stage::Ended);
    Ok(rows)
}

fn bring_up_to_date(project: &Project, stored: CellRow) -> journal::Result<Option<CellRow>> {
    let row = refine::refine(stored.clone(), &learn_about(project, &stored)?);
    let is_news = row.account != stored.account || row.unresolved != stored.unresolved;
    if !is_news || row.stage == Stage::Running {
        return Ok(Some(row));
    }
    let kept = project.journal.revise_cell(&project.identity.workspace, &stored, &row);
    // A journal that cannot be written can still be read: the same is concluded next time.
    let unchanged = kept.or_else(|_| project.journal.read(|connection| cells::is_unchanged(connection, &stored)))?;
    Ok(unchanged.then_some(row))
}

fn learn_about(project: &Project, row: &CellRow) -> journal::Result<Since> {
    let mut since = Since { now_ms: now_ms(), ..Since::default() };
    if refine::is_open(row) || row.stage == Stage::Held {
        since.predates_loss = row.header.started_at_ms <= project.journal.read(witness::last_loss_ms)?;
        since.host_has_died = project.owner.has_died(&row.owner);
        since.jobs = jobs::of_cell(project, row.id())?;
        since.job_warnings = jobs::warnings(project, &since.jobs)?;
        let writes = project.journal.read(|view| journal::writes::of_cell(view, row.id()))?;
        since.writes = writes.iter().map(|write| (write.ordinal, write.status)).collect();
        let edits = project.journal.read(|view| journal::drafts::edits_of(view, row.id()))?;
        since.writes.extend(edits.iter().map(|edit| (edit.ordinal, writes::WriteStatus::Committed)));
    }
    Ok(since)
}

/// The cell's result with today's freshness. One that ran elsewhere says nothing about this folder.
pub fn present(project: &Project, row: &CellRow) -> CellResult {
    if row.stage == Stage::Imported {
        return row.account.result();
    }
    let mut account = row.account.clone();
    if let Some(receipt) = &mut account.facts.effect_receipt {
        rejudge(project, &row.header, &mut receipt.children);
    }
    account.result()
}

/// The answer to a request that repeats the cell `first`.
pub fn repeat(project: &Project, first: &CellRow) -> CellResult {
    let mut result = present(project, first);
    let output = &mut result.output;
    output.replayed = true;
    if output.reverted != Some(true) {
        match why_outdated(project, first) {
            Ok(None) => {}
            Ok(Some(reason)) => {
                output.warn(reason);
                output.verdict = if output.verdict == Verdict::Ok { Verdict::Stale } else { output.verdict };
            }
            Err(error) => output.warn(format!("cannot tell whether the first run's edit is still on disk: {error}")),
        }
    }
    result
}

/// What has changed since the cell `row`, and shows in no effect's freshness.
fn why_outdated(project: &Project, row: &CellRow) -> Result<Option<String>, DraftError> {
    let facts = &row.account.facts;
    let draft = facts.draft.as_ref().filter(|it| !it.landed && !facts.dry_run);
    let draft = draft.zip(facts.snapshot_id.clone()).map(|(draft, tree)| (&*draft.name, SnapshotId::from(tree)));
    let paths = match &draft {
        Some((name, tree)) => drafts::changed_since(project, name, row.id(), tree)?,
        None => writes::changed_since(project, row.id())?,
    };
    if !paths.is_empty() {
        let paths = shorten(&paths.join(", "), 500);
        return Ok(Some(format!(
            "what the first run wrote has changed since in {paths}, so its edit may be gone; \
             read that first, since a new key would edit again"
        )));
    }
    match draft.filter(|_| facts.effects().iter().any(|it| it.is_validator() && it.pass().is_some())) {
        Some((name, tree)) if drafts::present_tree(project, name)? != tree => Ok(Some(
            "the draft or the workspace has changed since the first run's pass; a new key would validate again".into(),
        )),
        _ => Ok(None),
    }
}

/// Gives the `effects` of one cell today's freshness.
pub fn rejudge(project: &Project, header: &Header, effects: &mut [Effect]) {
    // A landing, by this cell or a later one, ends the privacy of the jobs that checked its tree.
    let may_have_landed = header.request.mode == Mode::Draft && !header.request.options.dry_run;
    let jobs = may_have_landed.then(|| jobs::of_cell(project, &header.cell_id).ok()).flatten().unwrap_or_default();
    let judge = snapshot::judge(project);
    for effect in effects {
        let Some(state) = effect.outcome.source_state() else { continue };
        state.dry_run &= jobs.iter().all(|it| it.ordinal != effect.ordinal || it.source_state.dry_run);
        *state = judge(state);
    }
}
