//! Recorded cells, read back as they stand today. All calls block.

mod refine;
mod unresolved;

pub use unresolved::{Reconciliation, UnresolvedEffect, reconcile, settle_call, unresolved};

use crate::cell::{CellOutput, CellResult, Effect, EffectOutcome, Header, Ordinal, Verdict};
use crate::jobs;
use crate::journal::cells::{self, CellRow, LookupError, Stage};
use crate::journal::{self, Survives};
use crate::project::Project;
use crate::writes;

/// Scripts count from 1, so this is free for the host's own revert.
pub const REVERT_ORDINAL: Ordinal = 0;

/// The cell that `name` stands for: an id, a unique prefix, or `last`.
pub fn load(project: &Project, name: &str) -> Result<CellRow, LookupError> {
    let id = project.journal.resolve_cell(&project.identity.workspace, name)?;
    loop {
        let stored = project.journal.read(|connection| cells::by_id(connection, &id))?;
        let stored = stored.ok_or_else(|| LookupError::NotFound(id.clone()))?;
        // `None` means that its host wrote again while we looked, so what we concluded is void.
        if let Some(row) = bring_up_to_date(project, stored)? {
            return Ok(row);
        }
    }
}

/// Brings every running, held or unresolved cell up to date, and gives those that still are so.
pub fn open_cells(project: &Project) -> Result<Vec<CellRow>, LookupError> {
    let stored = project.journal.read(|connection| cells::open(connection, &project.identity.workspace))?;
    let mut rows = stored.iter().map(|row| load(project, row.id())).collect::<Result<Vec<_>, _>>()?;
    rows.retain(|row| row.unresolved || row.stage != Stage::Ended);
    Ok(rows)
}

fn bring_up_to_date(project: &Project, stored: CellRow) -> journal::Result<Option<CellRow>> {
    let row = refine::refine(project, &stored)?;
    let is_news = (&row.result, row.unresolved) != (&stored.result, stored.unresolved);
    if !is_news || row.stage == Stage::Running {
        return Ok(Some(row));
    }
    let workspace = &project.identity.workspace;
    let kept =
        project.journal.write(Survives::Crash, |transaction| cells::replace(transaction, workspace, &stored, &row));
    // A journal that cannot be written can still be read: the same is concluded next time.
    let unchanged = kept.or_else(|_| project.journal.read(|connection| cells::is_unchanged(connection, &stored)))?;
    Ok(unchanged.then_some(row))
}

/// The cell's result with today's freshness. One that ran elsewhere says nothing about this folder.
pub fn present(project: &Project, row: &CellRow) -> CellResult {
    if row.stage == Stage::Imported {
        return row.result.clone();
    }
    let mut output = row.result.output.clone();
    if let Some(receipt) = &mut output.effect_receipt {
        rejudge(project, &mut receipt.children);
    }
    let handed_off = |effect: &Effect| matches!(effect.outcome, EffectOutcome::JobHandoff { .. });
    let ordinals: Vec<_> = output.effects().iter().filter(|it| handed_off(it)).map(|it| it.ordinal).collect();
    if !ordinals.is_empty() {
        for job in jobs::of_cell(project, row.id()).unwrap_or_default() {
            if job.status.is_terminal() && ordinals.contains(&job.ordinal) {
                output.warn(format!(
                    "job {} has since ended as {}; its continuation gives the result",
                    job.id, job.status
                ));
            }
        }
    }
    CellResult::of(output)
}

/// The answer to a request that repeats the cell `first`.
pub fn repeat(project: &Project, first: &CellRow) -> CellResult {
    let mut result = present(project, first);
    let output = &mut result.output;
    output.replayed = true;
    if output.reverted != Some(true) {
        match writes::changed_since(project, first.id()) {
            Ok(paths) if paths.is_empty() => {}
            Ok(paths) => {
                let paths = crate::util::shorten(&paths.join(", "), 500);
                output
                    .warn(format!("the first run's edit is no longer on disk in {paths}; a new key would edit again"));
                output.verdict = if output.verdict == Verdict::Ok { Verdict::Stale } else { output.verdict };
            }
            Err(error) => output.warn(format!("cannot tell whether the first run's edit is still on disk: {error}")),
        }
    }
    result
}

pub fn rejudge(project: &Project, effects: &mut [Effect]) {
    let judge = project.judge();
    for state in effects.iter_mut().filter_map(|effect| effect.outcome.source_state()) {
        *state = judge(state);
    }
}

pub fn just_started(header: &Header) -> CellResult {
    let mut output = CellOutput { cell_id: Some(header.cell_id.clone()), ..CellOutput::default() };
    mark_running(&mut output);
    CellResult::of(output)
}

pub fn mark_running(output: &mut CellOutput) {
    output.running = true;
    output.message = Some("the cell is still running; read it again later".into());
}
