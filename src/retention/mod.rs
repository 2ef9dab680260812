//! Dropping old history, beside any number of live hosts. All calls block.
//!
//! A pass covers every workspace in the journal, each under its own settings. It plans on one
//! consistent view and then deletes in short transactions, each of which checks again what could
//! have changed. Rows go before the blobs and folders that they refer to, so a pass that is cut
//! off leaves only garbage, for the next one.

mod blobs;
mod leftovers;
mod plan;
mod schedule;
mod settings;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde::Serialize;

pub use self::plan::Spared;
use self::plan::{Cull, Scales};
pub use self::schedule::Upkeep;
use crate::base::{Area, WorkspaceId, now_ms};
use crate::config::Retention;
use crate::history;
use crate::journal::{self, Journal, retention as rows};
use crate::project::Project;

/// How long one transaction may keep other writers waiting, and then how long they get.
const SLICE: Duration = Duration::from_millis(10);
const UNUSED_DRAFT_MS: i64 = 30 * 24 * 60 * 60 * 1000;
/// With less than this free on the state folder's disk, caches go too, however lately they were used.
pub const LITTLE_ROOM_BYTES: u64 = 64 << 20;

/// What a pass dropped, or would drop.
#[derive(Default, Serialize)]
pub struct Collected {
    pub cells: usize,
    pub jobs: usize,
    pub snapshots: usize,
    /// About how much history that was, logs and file contents included.
    pub history_bytes: u64,
    /// Cells past the limits that must stay.
    pub spared: Spared,
    pub journal_bytes_before: u64,
    pub journal_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    DryRun,
    Full,
    /// Skips the costly steps where they are unlikely to find anything.
    Automatic,
}

/// One pass, after any that is under way. `limits` stand in for this workspace's settings alone.
pub fn collect(project: &Project, limits: Retention, pass: Pass) -> journal::Result<Collected> {
    if pass == Pass::DryRun {
        return run(project, limits, pass);
    }
    let whole_pass = || {
        let pass_lock = schedule::PassLock::wait(project)?;
        settings::note(project)?;
        let collected = run(project, limits, pass)?;
        pass_lock.finish(collected.journal_bytes)?;
        Ok(collected)
    };
    if !project.journal.free_bytes().is_ok_and(|free| free < LITTLE_ROOM_BYTES) {
        return whole_pass();
    }
    leftovers::remove_caches(&project.state, Duration::ZERO);
    project.journal.with_reserve(|| whole_pass().and_then(|it| project.journal.empty_log().map(|()| it)))
}

fn run(project: &Project, own_limits: Retention, pass: Pass) -> journal::Result<Collected> {
    let journal = &project.journal;
    // A cell that cannot be brought up to date stays as it is stored, which errs towards keeping it.
    let _ = history::open_cells(project);
    let mut collected = Collected { journal_bytes_before: journal.bytes()?, ..Collected::default() };
    let workspaces = journal.read(rows::workspaces)?;
    if pass != Pass::DryRun {
        leftovers::remove(project)?;
        settings::forget_all_but(project, &workspaces);
        if journal.drop_drafts_unused_since(now_ms() - UNUSED_DRAFT_MS)? > 0 {
            schedule::note_garbage(project, true)?;
        }
    }
    for workspace in &workspaces {
        let is_own = *workspace == project.identity.workspace;
        let limits = if is_own { own_limits } else { settings::of(&project.state, workspace) };
        let scales = match pass {
            Pass::Automatic => Scales::IfNeeded { journal_bytes: collected.journal_bytes_before },
            Pass::DryRun | Pass::Full => Scales::Always,
        };
        let mut plan = journal.read(|view| Cull::make(project, view, workspace, limits, scales))?;
        if pass != Pass::DryRun {
            carry_out(project, workspace, &mut plan)?;
            let days = limits.max_age_days.max(Retention::default().max_age_days);
            journal.release_keys_older_than(workspace, Duration::from_secs(days.saturating_mul(24 * 60 * 60)));
        }
        collected.add(&plan);
    }
    if pass == Pass::Full || pass == Pass::Automatic && schedule::has_garbage(project) {
        if blobs::sweep(journal)? {
            schedule::note_garbage(project, false)?;
        }
        while journal.shrink()? {
            std::thread::sleep(SLICE);
        }
    }
    Ok(Collected { journal_bytes: journal.bytes()?, ..collected })
}

/// Leaves in `plan` only what was really dropped.
fn carry_out(project: &Project, workspace: &WorkspaceId, plan: &mut Cull) -> journal::Result<()> {
    if plan.cells.is_empty() && plan.snapshots.is_empty() {
        return Ok(());
    }
    schedule::note_garbage(project, true)?;
    let mut still_named = HashSet::new();
    plan.cells = in_slices(&project.journal, std::mem::take(&mut plan.cells), |pruner, cell| {
        cell.stored.key.iter().try_for_each(|key| project.journal.release_key(workspace, key))?;
        let is_gone = pruner.delete_cell(&cell.stored)?;
        if !is_gone {
            still_named.extend(cell.snapshots().cloned());
        }
        Ok(is_gone)
    })?;
    plan.snapshots = in_slices(&project.journal, std::mem::take(&mut plan.snapshots), |pruner, snapshot| {
        Ok(!still_named.contains(&snapshot.id) && pruner.delete_snapshot(workspace, snapshot)?)
    })?;
    for job in plan.cells.iter().flat_map(|cell| &cell.jobs) {
        let _ = std::fs::remove_dir_all(project.state.entry(Area::Jobs, &job.id));
    }
    Ok(())
}

/// Tries to delete each of `items`, in short transactions, and gives those that went.
fn in_slices<T>(
    journal: &Journal,
    mut items: Vec<T>,
    mut delete: impl FnMut(rows::Pruner, &T) -> journal::Result<bool>,
) -> journal::Result<Vec<T>> {
    let mut deleted = Vec::new();
    while !items.is_empty() {
        journal.prune(|pruner| {
            for_one_slice(&mut items, |item| {
                if delete(pruner, &item)? {
                    deleted.push(item);
                }
                Ok(())
            })
        })?;
        give_way(&items);
    }
    Ok(deleted)
}

/// Takes items off the end for as long as a slice lasts.
fn for_one_slice<T>(items: &mut Vec<T>, mut work: impl FnMut(T) -> journal::Result<()>) -> journal::Result<()> {
    let started = Instant::now();
    while let Some(item) = items.pop() {
        work(item)?;
        if started.elapsed() > SLICE {
            break;
        }
    }
    Ok(())
}

/// SQLite's waiting writers poll, so they get in only if the lock stays free for a while.
fn give_way<T>(remaining: &[T]) {
    if !remaining.is_empty() {
        std::thread::sleep(SLICE);
    }
}

impl Collected {
    fn add(&mut self, plan: &Cull) {
        self.cells += plan.cells.len();
        self.jobs += plan.cells.iter().map(|cell| cell.jobs.len()).sum::<usize>();
        self.snapshots += plan.snapshots.len();
        self.history_bytes += plan.cells.iter().map(|cell| cell.bytes).sum::<u64>();
        self.spared.active += plan.spared.active;
        self.spared.unresolved += plan.spared.unresolved;
        self.spared.keyed += plan.spared.keyed;
        self.spared.failing += plan.spared.failing;
    }
}
