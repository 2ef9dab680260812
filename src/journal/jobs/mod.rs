//! Jobs and their results. A row says what was last recorded; only its lock says whether a job is alive.

mod audit;
mod job;

use rusqlite::{OptionalExtension, Row, Transaction};

pub use self::audit::{Audit, AuditStatus};
pub use self::job::{ActionResult, Job, JobEnding, JobStatus, Outcome, ToolchainVersion};
use super::{Journal, Survives, View};
use super::{Json, Result};
use crate::base::now_ms;
use crate::base::{CellId, JobId, SnapshotId, WorkspaceId};

const COLUMNS: &str = "id, session, cell_id, ordinal, status, command_summary, source_state, snapshot_id,
                       timeout_secs, sync_wait_ms, toolchain, created_ms, ended_ms";
const RESULT_COLUMNS: &str = "validator, selection, may_widen, whole_action, settings_digest, passed";

fn job(row: &Row) -> rusqlite::Result<Job> {
    Ok(Job {
        id: row.get(0)?,
        session: row.get(1)?,
        cell_id: row.get(2)?,
        ordinal: row.get(3)?,
        status: row.get(4)?,
        command_summary: row.get(5)?,
        source_state: row.get::<_, Json<_>>(6)?.0,
        snapshot_id: row.get(7)?,
        timeout_secs: row.get::<_, i64>(8)?.unsigned_abs(),
        sync_wait_ms: row.get::<_, Option<i64>>(9)?.map(i64::unsigned_abs),
        toolchain: row.get(10)?,
        created_ms: row.get(11)?,
        ended_ms: row.get(12)?,
    })
}

fn insert(transaction: &Transaction, workspace: &WorkspaceId, job: &Job) -> Result<()> {
    let stored = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
    let sql = format!("INSERT INTO jobs (workspace, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    transaction.prepare_cached(&sql)?.execute((
        workspace,
        &job.id,
        &job.session,
        &job.cell_id,
        job.ordinal,
        job.status,
        &job.command_summary,
        Json(&job.source_state),
        &job.snapshot_id,
        stored(job.timeout_secs),
        job.sync_wait_ms.map(stored),
        &job.toolchain,
        job.created_ms,
        job.ended_ms,
    ))?;
    Ok(())
}

impl Journal {
    /// Records the job as running if fewer than `room` are ahead of it, in any workspace. Gives those, oldest first.
    pub fn enqueue_job(
        &self,
        workspace: &WorkspaceId,
        job: &mut Job,
        room: usize,
        is_alive: impl Fn(&JobId) -> bool,
    ) -> Result<Vec<JobId>> {
        self.write(Survives::PowerLoss, |transaction| {
            let mut select =
                transaction.prepare_cached("SELECT id FROM jobs WHERE ended_ms IS NULL ORDER BY position")?;
            let unfinished = select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<JobId>>>()?;
            let (ahead, lost): (Vec<_>, Vec<_>) = unfinished.into_iter().partition(is_alive);
            lost.iter().try_for_each(|id| mark_lost(transaction, id))?;
            if ahead.len() < room {
                job.status = JobStatus::Running;
            }
            insert(transaction, workspace, job)?;
            Ok(ahead)
        })
    }

    pub fn mark_job_running(&self, id: &JobId) -> Result<()> {
        let sql = "UPDATE jobs SET status = 'running' WHERE id = ?1 AND ended_ms IS NULL";
        self.write(Survives::Crash, |transaction| Ok(transaction.execute(sql, [id]).map(drop)?))
    }

    /// Says that the job ran on `tree`, which differs from its snapshot only in what the job itself brought up to date.
    pub fn move_job_to(&self, id: &JobId, tree: &SnapshotId) -> Result<()> {
        let sql = "UPDATE jobs SET snapshot_id = ?2, source_state = json_replace(source_state, '$.source_digest', ?2)
            WHERE id = ?1";
        self.write(Survives::PowerLoss, |transaction| Ok(transaction.execute(sql, (id, tree)).map(drop)?))
    }

    /// Leaves a job alone if its end was recorded after all.
    pub fn mark_job_lost(&self, id: &JobId) -> Result<()> {
        self.write(Survives::Crash, |transaction| mark_lost(transaction, id))
    }

    /// Synced, so that a result which a caller has been given cannot turn into a lost job. A job on a private copy has
    /// changed nothing, and whatever write comes to rest on its result syncs that too.
    pub fn finish_job(
        &self,
        id: &JobId,
        is_private: bool,
        outcome: &Outcome,
        toolchain: Option<&ToolchainVersion>,
        results: &[ActionResult],
    ) -> Result<()> {
        self.write(if is_private { Survives::Crash } else { Survives::PowerLoss }, |transaction| {
            let sql = "UPDATE jobs SET status = ?2, outcome = ?3, toolchain = ?4, toolchain_stamp = ?5, ended_ms = ?6
                WHERE id = ?1 RETURNING position";
            let (version, stamp) = toolchain.map(|toolchain| (&toolchain.version, &toolchain.stamp)).unzip();
            let values = (id, outcome.ending.status(), Json(outcome), version, stamp, now_ms());
            let position: i64 = transaction.query_one(sql, values, |row| row.get(0))?;
            if outcome.altered_source {
                let sql =
                    "UPDATE jobs SET source_state = json_set(source_state, '$.altered', json('true')) WHERE id = ?";
                transaction.execute(sql, [id])?;
            }
            if let Some(old_build) = outcome.old_build {
                let sql =
                    "UPDATE jobs SET source_state = json_set(source_state, '$.old_build', json(?2)) WHERE id = ?1";
                transaction.execute(sql, (id, Json(old_build)))?;
            }
            let sql =
                &format!("INSERT OR REPLACE INTO job_verdicts (job, {RESULT_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)");
            for ActionResult { validator, selection, may_widen, whole_action, settings_digest, passed } in results {
                transaction.prepare_cached(sql)?.execute((
                    position,
                    validator,
                    selection,
                    may_widen,
                    whole_action,
                    settings_digest,
                    passed,
                ))?;
            }
            Ok(())
        })
    }
}

fn mark_lost(transaction: &Transaction, id: &JobId) -> Result<()> {
    let sql = "UPDATE jobs SET status = 'lost', ended_ms = ?2 WHERE id = ?1 AND ended_ms IS NULL";
    transaction.execute(sql, (id, now_ms()))?;
    Ok(())
}

/// The version that one of the last few jobs recorded under `stamp`.
pub fn recent_toolchain(View(connection): View, stamp: &str) -> Result<Option<String>> {
    let sql =
        "SELECT toolchain FROM jobs WHERE position > (SELECT max(position) FROM jobs) - 100 AND toolchain_stamp = ?1
               ORDER BY position DESC LIMIT 1";
    Ok(connection.query_one(sql, [stamp], |row| row.get(0)).optional()?)
}

pub fn find(View(connection): View, workspace: &WorkspaceId, id: &JobId) -> Result<Option<Job>> {
    let sql = format!("SELECT {COLUMNS} FROM jobs WHERE workspace = ?1 AND id = ?2");
    Ok(connection.prepare_cached(&sql)?.query_one((workspace, id), job).optional()?)
}

pub fn outcome(View(connection): View, id: &JobId) -> Result<Option<Outcome>> {
    let mut statement = connection.prepare_cached("SELECT outcome FROM jobs WHERE id = ?1")?;
    let stored: Option<Option<Json<Outcome>>> = statement.query_one([id], |row| row.get(0)).optional()?;
    Ok(stored.flatten().map(|outcome| outcome.0))
}

/// In ordinal order.
pub fn of_cell(View(connection): View, workspace: &WorkspaceId, cell_id: &CellId) -> Result<Vec<Job>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM jobs INDEXED BY jobs_by_cell WHERE cell_id = ?1 AND workspace = ?2 ORDER BY ordinal"
    );
    Ok(connection.prepare_cached(&sql)?.query_map((cell_id, workspace), job)?.collect::<rusqlite::Result<_>>()?)
}

/// The jobs with no recorded end, newest first.
pub fn unfinished_in(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<Job>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM jobs INDEXED BY unfinished_jobs WHERE ended_ms IS NULL AND workspace = ?1 ORDER BY position DESC"
    );
    Ok(connection.prepare_cached(&sql)?.query_map([workspace], job)?.collect::<rusqlite::Result<_>>()?)
}

/// Newest first.
pub fn list(
    View(connection): View,
    workspace: &WorkspaceId,
    session: Option<&str>,
    status: Option<JobStatus>,
    limit: u32,
) -> Result<Vec<Job>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM jobs WHERE workspace = ?1 AND session = ifnull(?2, session) AND status = ifnull(?3, status)
         ORDER BY position DESC LIMIT ?4"
    );
    let values = (workspace, session, status, limit);
    Ok(connection.prepare_cached(&sql)?.query_map(values, job)?.collect::<rusqlite::Result<_>>()?)
}

/// The latest result of each validator on each selection, newest first.
pub fn latest_results(
    View(connection): View,
    workspace: &WorkspaceId,
    session: Option<&str>,
) -> Result<Vec<(Job, ActionResult)>> {
    // Beside max(), SQLite takes the other columns from the row that has the maximum. A draft's jobs count from their
    // landing, so they come in their own order just after the job that was then the latest.
    let sql = format!(
        "SELECT {COLUMNS}, {RESULT_COLUMNS}, max(coalesce(landed_after + position / (landed_after + 1.0), position)) AS latest
         FROM jobs JOIN job_verdicts ON job = position
         WHERE workspace = ?1 AND session = ifnull(?2, session) AND source_state ->> '$.dry_run' ISNULL
         GROUP BY validator, selection ORDER BY latest DESC, validator"
    );
    Ok(connection
        .prepare_cached(&sql)?
        .query_map((workspace, session), with_result)?
        .collect::<rusqlite::Result<_>>()?)
}

/// The latest result of each validator on each selection, among the runs that saw exactly `tree`.
pub fn results_on(
    View(connection): View,
    workspace: &WorkspaceId,
    tree: &SnapshotId,
) -> Result<Vec<(Job, ActionResult)>> {
    // Where isolation had no effect, a job has a snapshot and did not run on it.
    let sql = format!(
        "SELECT {COLUMNS}, {RESULT_COLUMNS}, max(position) AS latest
         FROM jobs INDEXED BY jobs_by_snapshot JOIN job_verdicts ON job = position
         WHERE workspace = ?1 AND snapshot_id = ?2
           AND (source_state ->> '$.dry_run' OR source_state ->> '$.source_digest' NOTNULL)
         GROUP BY validator, selection ORDER BY latest DESC, validator"
    );
    Ok(connection.prepare_cached(&sql)?.query_map((workspace, tree), with_result)?.collect::<rusqlite::Result<_>>()?)
}

fn with_result(row: &Row) -> rusqlite::Result<(Job, ActionResult)> {
    let verdict = ActionResult {
        validator: row.get("validator")?,
        selection: row.get("selection")?,
        may_widen: row.get("may_widen")?,
        whole_action: row.get("whole_action")?,
        settings_digest: row.get("settings_digest")?,
        passed: row.get("passed")?,
    };
    Ok((job(row)?, verdict))
}
