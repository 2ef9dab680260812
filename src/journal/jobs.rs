//! Jobs and their results. A row says what was last recorded; `crate::jobs` knows who is alive.

use rusqlite::{Connection, OptionalExtension, Row, Transaction};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{Json, Result};
use crate::jobs::{Job, JobStatus, Outcome, Toolchain, Verdict};
use crate::util::now_ms;

const COLUMNS: &str = "id, session, cell_id, ordinal, status, command_summary, source_state, snapshot_id,
                       timeout_secs, sync_wait_ms, toolchain, created_ms, ended_ms";

fn job(row: &Row) -> rusqlite::Result<Job> {
    let status = JobStatus::deserialize(StrDeserializer::<Error>::new(&row.get::<_, String>(4)?));
    Ok(Job {
        id: row.get(0)?,
        session: row.get(1)?,
        cell_id: row.get(2)?,
        ordinal: row.get(3)?,
        status: status
            .map_err(|error| rusqlite::Error::FromSqlConversionFailure(4, rusqlite::types::Type::Text, error.into()))?,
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

pub fn insert(transaction: &Transaction, workspace: &str, job: &Job) -> Result<()> {
    let stored = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
    let sql = format!("INSERT INTO jobs (workspace, {COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
    transaction.prepare_cached(&sql)?.execute((
        workspace,
        &job.id,
        &job.session,
        &job.cell_id,
        job.ordinal,
        job.status.to_string(),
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

/// The ids of the jobs with no recorded end, in any workspace, oldest first.
pub fn unfinished(connection: &Connection) -> Result<Vec<String>> {
    let mut statement = connection.prepare_cached("SELECT id FROM jobs WHERE ended_ms IS NULL ORDER BY position")?;
    Ok(statement.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

pub fn mark_running(transaction: &Transaction, id: &str) -> Result<()> {
    transaction.execute("UPDATE jobs SET status = 'running' WHERE id = ?1 AND ended_ms IS NULL", [id])?;
    Ok(())
}

/// Leaves a job alone if its end was recorded after all.
pub fn mark_lost(transaction: &Transaction, id: &str) -> Result<()> {
    transaction
        .execute("UPDATE jobs SET status = 'lost', ended_ms = ?2 WHERE id = ?1 AND ended_ms IS NULL", (id, now_ms()))?;
    Ok(())
}

pub fn finish(
    transaction: &Transaction,
    id: &str,
    outcome: &Outcome,
    toolchain: Option<&Toolchain>,
    verdicts: &[Verdict],
) -> Result<()> {
    let sql = "UPDATE jobs SET status = ?2, outcome = ?3, toolchain = ?4, toolchain_stamp = ?5, ended_ms = ?6
               WHERE id = ?1 RETURNING position";
    let (version, stamp) = toolchain.map(|toolchain| (&toolchain.version, &toolchain.stamp)).unzip();
    let values = (id, outcome.ending.status().to_string(), Json(outcome), version, stamp, now_ms());
    let position: i64 = transaction.query_one(sql, values, |row| row.get(0))?;
    for Verdict { validator, selection, passed } in verdicts {
        let sql = "INSERT OR REPLACE INTO job_verdicts (job, validator, selection, passed) VALUES (?, ?, ?, ?)";
        transaction.prepare_cached(sql)?.execute((position, validator, selection, passed))?;
    }
    Ok(())
}

/// The version that one of the last few jobs recorded under `stamp`.
pub fn recent_toolchain(connection: &Connection, stamp: &str) -> Result<Option<String>> {
    let sql =
        "SELECT toolchain FROM jobs WHERE position > (SELECT max(position) FROM jobs) - 100 AND toolchain_stamp = ?1
               ORDER BY position DESC LIMIT 1";
    Ok(connection.query_one(sql, [stamp], |row| row.get(0)).optional()?)
}

pub fn find(connection: &Connection, workspace: &str, id: &str) -> Result<Option<Job>> {
    let sql = format!("SELECT {COLUMNS} FROM jobs WHERE workspace = ?1 AND id = ?2");
    Ok(connection.prepare_cached(&sql)?.query_one([workspace, id], job).optional()?)
}

pub fn outcome(connection: &Connection, id: &str) -> Result<Option<Outcome>> {
    let mut statement = connection.prepare_cached("SELECT outcome FROM jobs WHERE id = ?1")?;
    let stored: Option<Option<Json<Outcome>>> = statement.query_one([id], |row| row.get(0)).optional()?;
    Ok(stored.flatten().map(|outcome| outcome.0))
}

/// In ordinal order.
pub fn of_cell(connection: &Connection, workspace: &str, cell_id: &str) -> Result<Vec<Job>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM jobs INDEXED BY jobs_by_cell WHERE cell_id = ?1 AND workspace = ?2 ORDER BY ordinal"
    );
    Ok(connection.prepare_cached(&sql)?.query_map([cell_id, workspace], job)?.collect::<rusqlite::Result<_>>()?)
}

/// The jobs with no recorded end, newest first.
pub fn unfinished_in(connection: &Connection, workspace: &str) -> Result<Vec<Job>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM jobs INDEXED BY unfinished_jobs WHERE ended_ms IS NULL AND workspace = ?1 ORDER BY position DESC"
    );
    Ok(connection.prepare_cached(&sql)?.query_map([workspace], job)?.collect::<rusqlite::Result<_>>()?)
}

/// Newest first.
pub fn list(
    connection: &Connection,
    workspace: &str,
    session: Option<&str>,
    status: Option<JobStatus>,
    limit: u32,
) -> Result<Vec<Job>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM jobs WHERE workspace = ?1 AND session = ifnull(?2, session) AND status = ifnull(?3, status)
         ORDER BY position DESC LIMIT ?4"
    );
    let values = (workspace, session, status.map(|status| status.to_string()), limit);
    Ok(connection.prepare_cached(&sql)?.query_map(values, job)?.collect::<rusqlite::Result<_>>()?)
}

/// The latest verdict of each validator on each selection, newest first.
pub fn latest_verdicts(connection: &Connection, workspace: &str, session: Option<&str>) -> Result<Vec<(Job, Verdict)>> {
    // Beside max(), SQLite takes the other columns from the row that has the maximum.
    let sql = format!(
        "SELECT {COLUMNS}, validator, selection, passed, max(position) AS latest FROM jobs JOIN job_verdicts ON job = position
         WHERE workspace = ?1 AND session = ifnull(?2, session) GROUP BY validator, selection ORDER BY latest DESC, validator"
    );
    let pair = |row: &Row| {
        let verdict =
            Verdict { validator: row.get("validator")?, selection: row.get("selection")?, passed: row.get("passed")? };
        Ok((job(row)?, verdict))
    };
    Ok(connection.prepare_cached(&sql)?.query_map((workspace, session), pair)?.collect::<rusqlite::Result<_>>()?)
}
