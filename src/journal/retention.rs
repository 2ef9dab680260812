//! Measuring and deleting history. What may go is for `crate::retention` to say.

use std::fs::{File, TryLockError};

use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row};

use super::View;
use super::{Journal, JournalError, Result, Survives};
use crate::base::lock_file;
use crate::base::{CellId, JobId, OwnerId, SnapshotId, WorkspaceId};

/// All that decides whether a cell is kept.
pub struct StoredCell {
    pub number: i64,
    pub id: CellId,
    pub updated_ms: i64,
    /// The owner of a cell that has not ended.
    pub host: Option<OwnerId>,
    pub held_until_ms: Option<i64>,
    /// An outside call or a write of its is in doubt.
    pub is_unresolved: bool,
    /// It has a key, or was cut short: a repeat of its request gets its result.
    pub answers_repeats: bool,
    pub key: Option<String>,
    pub started_ms: i64,
    /// Its row and its steps.
    pub bytes: u64,
    pub snapshots: Vec<SnapshotId>,
}

pub struct StoredJob {
    pub id: JobId,
    pub cell_id: CellId,
    pub ended_ms: Option<i64>,
    pub snapshot: Option<SnapshotId>,
    pub bytes: u64,
}

pub struct StoredSnapshot {
    pub id: SnapshotId,
    pub taken_ms: i64,
}

impl Journal {
    /// While this is held no blob is deleted. Hold it from first relying on a stored blob until
    /// the row that refers to it is committed, unless both happen in one transaction.
    pub fn pin_blobs(&self) -> Result<File> {
        let pin = lock_file::open(&self.path.with_extension("pins"))?;
        pin.lock_shared()?;
        Ok(pin)
    }

    /// Keeps pins out for as long as the file is held. `None` while there is one.
    pub fn exclude_pins(&self) -> Result<Option<File>> {
        let pins = lock_file::open(&self.path.with_extension("pins"))?;
        match pins.try_lock() {
            Ok(()) => Ok(Some(pins)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// One transaction of a retention pass. What a crash brings back, the next pass deletes again.
    pub fn prune(&self, work: impl FnOnce(Pruner) -> Result<()>) -> Result<()> {
        self.write(Survives::Crash, |transaction| work(Pruner(transaction)))
    }

    pub fn bytes(&self) -> Result<u64> {
        self.read(|View(connection)| Ok(pragma(connection, "page_count")? * pragma(connection, "page_size")?))
    }

    /// A cheap [`Self::bytes`], which lags by what has not been checkpointed.
    pub fn file_bytes(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    /// Gives some free pages back to the file system, and says whether any were left over.
    pub fn shrink(&self) -> Result<bool> {
        // Each page that moves goes through the log, which takes room too.
        let pages = (self.free_bytes()? >> 16).clamp(16, 1024);
        let has_more = self.write(Survives::Crash, |transaction| {
            let before = pragma(transaction, "freelist_count")?;
            all(transaction, &format!("PRAGMA incremental_vacuum({pages})"), [], |_| Ok(()))?;
            Ok((1..before).contains(&pragma(transaction, "freelist_count")?))
        })?;
        // The file itself shrinks at a checkpoint. A passive one never makes a writer wait.
        match self.checkpoint("PASSIVE") {
            // The log may hold more pages than there is room for, until the last of the free ones is gone.
            Err(JournalError::Full) if has_more => Ok(true),
            done => done.map(|()| has_more),
        }
    }

    /// Gives the log's room back too. Writers wait meanwhile.
    pub fn empty_log(&self) -> Result<()> {
        self.checkpoint("TRUNCATE")
    }

    fn checkpoint(&self, mode: &str) -> Result<()> {
        let sql = format!("PRAGMA wal_checkpoint({mode})");
        self.read(|View(connection)| all(connection, &sql, [], |_| Ok(())).map(drop))
    }
}

pub fn workspaces(View(connection): View) -> Result<Vec<WorkspaceId>> {
    column(connection, "SELECT DISTINCT workspace FROM cells UNION SELECT workspace FROM snapshots", [])
}

/// Newest first.
pub fn cells(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<StoredCell>> {
    let sql = "SELECT number, id, updated_ms, iif(stage = 'running', owner),
                      iif(stage = 'held', result ->> '$.output.approval.expires_at_ms'),
                      unresolved OR id IN (SELECT cell_id FROM writes WHERE NOT settled),
                      key IS NOT NULL OR cut_short, started_ms,
                      octet_length(header) + octet_length(result) + coalesce(octet_length(annex), 0)
                          + coalesce((SELECT sum(octet_length(steps)) FROM steps WHERE cell = number), 0),
                      result ->> '$.output.snapshot_id', header ->> '$.base_snapshot', key
               FROM cells WHERE workspace = ? ORDER BY number DESC";
    all(connection, sql, [workspace], |row| {
        Ok(StoredCell {
            number: row.get(0)?,
            id: row.get(1)?,
            updated_ms: row.get(2)?,
            host: row.get(3)?,
            held_until_ms: row.get(4)?,
            is_unresolved: row.get(5)?,
            answers_repeats: row.get(6)?,
            key: row.get(11)?,
            started_ms: row.get(7)?,
            bytes: unsigned(row, 8)?,
            snapshots: [row.get::<_, Option<SnapshotId>>(9)?, row.get(10)?].into_iter().flatten().collect(),
        })
    })
}

pub fn jobs(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<StoredJob>> {
    let sql = "SELECT id, cell_id, ended_ms, snapshot_id, coalesce(octet_length(outcome), 0)
               FROM jobs WHERE workspace = ?";
    all(connection, sql, [workspace], |row| {
        let (id, cell_id, ended_ms, snapshot) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
        Ok(StoredJob { id, cell_id, ended_ms, snapshot, bytes: unsigned(row, 4)? })
    })
}

/// The cells that hold the latest run of a validator in their session, where that run failed.
pub fn failing_cells(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<CellId>> {
    // Beside max(), SQLite takes the other columns from the row that has the maximum.
    let sql = "SELECT cell_id FROM (SELECT cell_id, passed, max(position) FROM jobs JOIN job_verdicts ON job = position
                                    WHERE workspace = ? AND source_state ->> '$.dry_run' ISNULL
                                    GROUP BY session, validator, selection) WHERE NOT passed";
    column(connection, sql, [workspace])
}

pub fn snapshots(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<StoredSnapshot>> {
    let sql = "SELECT id, created_ms FROM snapshots WHERE workspace = ?";
    all(connection, sql, [workspace], |row| Ok(StoredSnapshot { id: row.get(0)?, taken_ms: row.get(1)? }))
}

pub fn job_ids(View(connection): View) -> Result<Vec<JobId>> {
    column(connection, "SELECT id FROM jobs", [])
}

pub fn snapshot_ids(View(connection): View) -> Result<Vec<SnapshotId>> {
    column(connection, "SELECT DISTINCT id FROM snapshots", [])
}

pub fn blobs_written_by(View(connection): View, cell_id: &CellId) -> Result<Vec<String>> {
    blobs_of_writes(connection, "cell_id = ?1", [cell_id])
}

/// The blobs of every draft and of every write after the one numbered `after`, and the number of the last.
pub fn blobs_written_since(View(connection): View, after: i64) -> Result<(Vec<String>, i64)> {
    let last = connection.query_one("SELECT coalesce(max(rowid), 0) FROM writes", [], |row| row.get(0))?;
    let mut hashes = blobs_of_writes(connection, "writes.rowid > ?1", [after])?;
    // These join a write long after it began.
    hashes.extend(column(connection, "SELECT hash FROM write_displaced", [])?);
    let sql = "SELECT hash FROM (SELECT old_hash AS hash FROM draft_files UNION SELECT new_hash FROM draft_files) WHERE hash NOTNULL";
    hashes.extend(column(connection, sql, [])?);
    Ok((hashes, last))
}

fn blobs_of_writes(connection: &Connection, condition: &str, values: impl Params) -> Result<Vec<String>> {
    let sql =
        format!("SELECT old_hash, new_hash FROM writes CROSS JOIN write_files ON write_id = id WHERE {condition}");
    let sides = all(connection, &sql, values, |row| Ok([row.get::<_, Option<String>>(0)?, row.get(1)?]))?;
    Ok(sides.into_iter().flatten().flatten().collect())
}

pub fn blob_hashes(View(connection): View) -> Result<Vec<String>> {
    column(connection, "SELECT hash FROM blobs", [])
}

pub fn blob_bytes(View(connection): View, hash: &str) -> Result<u64> {
    let sql = "SELECT octet_length(bytes) FROM blobs WHERE hash = ?";
    Ok(all(connection, sql, [hash], |row| unsigned(row, 0))?.into_iter().sum())
}

#[derive(Clone, Copy)]
pub struct Pruner<'a>(&'a Connection);

impl<'a> Pruner<'a> {
    pub fn view(self) -> View<'a> {
        View(self.0)
    }

    /// Deletes the cell with its writes and jobs, unless it has changed since it was read.
    pub fn delete_cell(self, cell: &StoredCell) -> Result<bool> {
        let sql = "DELETE FROM cells WHERE number = ?1 AND id = ?2 AND updated_ms = ?3
               AND NOT EXISTS (SELECT 1 FROM writes WHERE cell_id = ?2 AND NOT settled)";
        if self.0.prepare_cached(sql)?.execute((cell.number, &cell.id, cell.updated_ms))? == 0 {
            return Ok(false);
        }
        for table in ["writes", "jobs", "draft_edits"] {
            self.0.prepare_cached(&format!("DELETE FROM {table} WHERE cell_id = ?"))?.execute([&cell.id])?;
        }
        Ok(true)
    }

    /// Deletes the snapshot's row, unless the same tree has been taken again since it was read.
    pub fn delete_snapshot(self, workspace: &WorkspaceId, snapshot: &StoredSnapshot) -> Result<bool> {
        let sql = "DELETE FROM snapshots WHERE workspace = ? AND id = ? AND created_ms = ?";
        Ok(self.0.prepare_cached(sql)?.execute((workspace, &snapshot.id, snapshot.taken_ms))? > 0)
    }

    pub fn delete_blob(self, hash: &str) -> Result<()> {
        self.0.prepare_cached("DELETE FROM blobs WHERE hash = ?")?.execute([hash])?;
        Ok(())
    }
}

pub fn owners(View(connection): View) -> Result<Vec<OwnerId>> {
    column(connection, "SELECT DISTINCT owner FROM cells", [])
}

fn pragma(connection: &Connection, name: &str) -> Result<u64> {
    Ok(connection.pragma_query_value(None, name, |row| unsigned(row, 0))?)
}

fn unsigned(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::unsigned_abs)
}

fn column<T: FromSql>(connection: &Connection, sql: &str, values: impl Params) -> Result<Vec<T>> {
    all(connection, sql, values, |row| row.get(0))
}

fn all<T>(
    connection: &Connection,
    sql: &str,
    values: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    Ok(connection.prepare_cached(sql)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
}
