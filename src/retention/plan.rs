//! What may go from one workspace's history. Nothing here changes anything.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;

use crate::base::now_ms;
use crate::base::{Area, SnapshotId, StateFolder, WorkspaceId};
use crate::config::Retention;
use crate::jobs::Folder;
use crate::journal;
use crate::journal::View;
use crate::journal::retention::{self as rows, StoredCell, StoredJob, StoredSnapshot};
use crate::project::Project;
use crate::snapshot::BlobSet;

const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// For this long after its cell ended, a key is honoured and a failure counts, whatever the limits are.
const GRACE_MS: i64 = 7 * DAY_MS;
/// A snapshot is taken before the row that names it is written.
const UNNAMED_SNAPSHOT_MS: i64 = DAY_MS / 24;

#[derive(Default)]
pub struct Cull {
    /// Newest first.
    pub cells: Vec<Cell>,
    pub snapshots: Vec<StoredSnapshot>,
    pub spared: Spared,
}

/// How many cells stay for each reason.
#[derive(Default, Serialize)]
pub struct Spared {
    /// It is running or held, or one of its jobs is.
    pub active: usize,
    pub unresolved: usize,
    pub keyed: usize,
    /// Without it, the evidence would be better than it is.
    pub failing: usize,
}

pub struct Cell {
    pub stored: StoredCell,
    pub jobs: Vec<StoredJob>,
    /// With its jobs' logs and, if they were weighed, the blobs that no newer cell uses.
    pub bytes: u64,
}

/// When to weigh blobs, which means reading every snapshot.
#[derive(Clone, Copy)]
pub enum Scales {
    Always,
    /// Not if the history would fit even with all of the journal counted as its own.
    IfNeeded {
        journal_bytes: u64,
    },
}

impl Cull {
    /// Keeps the newest history that fits the limits, and whatever else must stay.
    pub fn make(
        project: &Project,
        view: View,
        workspace: &WorkspaceId,
        limits: Retention,
        scales: Scales,
    ) -> journal::Result<Self> {
        let (now, max_bytes) = (now_ms(), limits.max_size_mib.saturating_mul(1 << 20));
        let max_age_ms = i64::try_from(limits.max_age_days).unwrap_or(i64::MAX).saturating_mul(DAY_MS);
        let mut cells = Cell::all(&project.state, view, workspace)?;
        let without_blobs: u64 = cells.iter().map(|cell| cell.bytes).sum();
        if !matches!(scales, Scales::IfNeeded { journal_bytes } if journal_bytes + without_blobs <= max_bytes) {
            weigh_blobs(view, &mut cells)?;
        }

        let failing: HashSet<_> = rows::failing_cells(view, workspace)?.into_iter().collect();
        let (mut plan, mut kept, mut total) = (Self::default(), Vec::new(), 0);
        for (position, cell) in cells.into_iter().enumerate() {
            total += cell.bytes;
            let age_ms = now.saturating_sub(cell.last_active_ms());
            // The latest cell can be shown and undone, however large it is.
            let fits = total <= max_bytes || position == 0 && max_bytes > 0;
            if fits && age_ms < max_age_ms {
                // It is within both limits.
            } else if cell.is_active(project, now) {
                plan.spared.active += 1;
            } else if cell.stored.is_unresolved {
                plan.spared.unresolved += 1;
            } else if cell.stored.answers_repeats && age_ms < GRACE_MS {
                plan.spared.keyed += 1;
            } else if failing.contains(&cell.stored.id) && age_ms < GRACE_MS {
                plan.spared.failing += 1;
            } else {
                plan.cells.push(cell);
                continue;
            }
            kept.push(cell);
        }
        plan.snapshots = unneeded_snapshots(rows::snapshots(view, workspace)?, &kept, &plan.cells, now);
        Ok(plan)
    }
}

impl Cell {
    fn all(state: &StateFolder, view: View, workspace: &WorkspaceId) -> journal::Result<Vec<Self>> {
        let mut jobs_by_cell = HashMap::<_, Vec<_>>::new();
        for job in rows::jobs(view, workspace)? {
            jobs_by_cell.entry(job.cell_id.clone()).or_default().push(job);
        }
        let cells = rows::cells(view, workspace)?.into_iter().map(|stored| {
            let jobs = jobs_by_cell.remove(&stored.id).unwrap_or_default();
            let job_bytes: u64 = jobs.iter().map(|job| job.bytes + file_bytes(&state.entry(Area::Jobs, &job.id))).sum();
            Self { bytes: stored.bytes + job_bytes, stored, jobs }
        });
        Ok(cells.collect())
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &SnapshotId> {
        self.stored.snapshots.iter().chain(self.jobs.iter().filter_map(|job| job.snapshot.as_ref()))
    }

    fn last_active_ms(&self) -> i64 {
        self.jobs.iter().filter_map(|job| job.ended_ms).fold(self.stored.updated_ms, i64::max)
    }

    /// By the locks, since no one may ever again look at a cell whose workspace is gone.
    fn is_active(&self, project: &Project, now: i64) -> bool {
        let is_alive = |job: &StoredJob| job.ended_ms.is_none() && Folder::of(&project.state, &job.id).is_alive();
        self.stored.host.as_ref().is_some_and(|host| !project.owner.has_died(host))
            || self.stored.held_until_ms.is_some_and(|until| until > now)
            || self.jobs.iter().any(is_alive)
    }
}

/// Charges each blob to the newest cell that uses it: it goes when that cell does.
fn weigh_blobs(view: View, cells: &mut [Cell]) -> journal::Result<()> {
    let (mut reach, mut seen) = (BlobSet::default(), HashSet::new());
    for cell in cells {
        let mut hashes = rows::blobs_written_by(view, &cell.stored.id)?;
        for id in cell.snapshots() {
            // A damaged snapshot must not stop the pass that would drop it.
            hashes.extend(reach.add(view, id).unwrap_or_default());
        }
        for hash in hashes.into_iter().filter(|hash| seen.insert(hash.clone())) {
            cell.bytes += rows::blob_bytes(view, &hash)?;
        }
    }
    Ok(())
}

fn unneeded_snapshots(mut all: Vec<StoredSnapshot>, kept: &[Cell], dropped: &[Cell], now: i64) -> Vec<StoredSnapshot> {
    let named: HashSet<_> = kept.iter().flat_map(Cell::snapshots).collect();
    let running_since = kept.iter().filter(|cell| cell.stored.host.is_some()).map(|cell| cell.stored.started_ms).min();
    let mut last_used_ms = HashMap::new();
    for cell in dropped.iter().rev() {
        last_used_ms.extend(cell.snapshots().map(|id| (id, cell.stored.updated_ms)));
    }
    all.retain(|StoredSnapshot { id, taken_ms }| {
        let is_accounted_for = last_used_ms.get(id).is_some_and(|used_ms| taken_ms <= used_ms);
        let may_yet_be_named = running_since.is_some_and(|since| *taken_ms >= since)
            || !is_accounted_for && now.saturating_sub(*taken_ms) < UNNAMED_SNAPSHOT_MS;
        !named.contains(id) && !may_yet_be_named
    });
    all
}

fn file_bytes(folder: &Path) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum()
}
