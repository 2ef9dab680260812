//! Which snapshots are stored whole.

use rusqlite::OptionalExtension;

use super::Result;
use super::{Journal, Survives, View, blobs};
use crate::base::now_ms;
use crate::base::{SnapshotId, WorkspaceId};

impl Journal {
    /// Stores the last `blobs` of a snapshot, and records it if it `is_whole` then. Says whether it was.
    pub fn record_snapshot(
        &self,
        workspace: &WorkspaceId,
        id: &SnapshotId,
        blobs: &[(String, Vec<u8>)],
        is_whole: impl FnOnce(View) -> Result<bool>,
    ) -> Result<bool> {
        self.write(Survives::Crash, |transaction| {
            blobs.iter().try_for_each(|(hash, bytes)| blobs::put(transaction, hash, bytes))?;
            if !is_whole(View(transaction))? {
                return Ok(false);
            }
            let sql = "INSERT OR REPLACE INTO snapshots (id, workspace, created_ms) VALUES (?, ?, ?)";
            transaction.prepare_cached(sql)?.execute((id, workspace, now_ms()))?;
            Ok(true)
        })
    }
}

pub fn exists(View(connection): View, workspace: &WorkspaceId, id: &SnapshotId) -> Result<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM snapshots WHERE workspace = ? AND id = ?")?.exists((workspace, id))?)
}

pub fn latest(View(connection): View, workspace: &WorkspaceId) -> Result<Option<SnapshotId>> {
    let sql = "SELECT id FROM snapshots WHERE workspace = ? ORDER BY created_ms DESC LIMIT 1";
    Ok(connection.prepare_cached(sql)?.query_one([workspace], |row| row.get(0)).optional()?)
}

/// Up to two ids that begin with `prefix`, from any workspace.
pub fn beginning_with(View(connection): View, prefix: &str) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT id FROM snapshots WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2";
    Ok(connection.prepare_cached(sql)?.query_map([prefix], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}
