//! Which snapshots are stored whole.

use rusqlite::{Connection, OptionalExtension, Transaction};

use super::Result;
use crate::util::now_ms;

pub fn record(transaction: &Transaction, workspace: &str, id: &str) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO snapshots (id, workspace, created_ms) VALUES (?, ?, ?)";
    transaction.prepare_cached(sql)?.execute((id, workspace, now_ms()))?;
    Ok(())
}

pub fn exists(connection: &Connection, workspace: &str, id: &str) -> Result<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM snapshots WHERE workspace = ? AND id = ?")?.exists((workspace, id))?)
}

pub fn latest(connection: &Connection, workspace: &str) -> Result<Option<String>> {
    let sql = "SELECT id FROM snapshots WHERE workspace = ? ORDER BY created_ms DESC LIMIT 1";
    Ok(connection.prepare_cached(sql)?.query_one([workspace], |row| row.get(0)).optional()?)
}

/// Up to two ids that begin with `prefix`, from any workspace.
pub fn beginning_with(connection: &Connection, prefix: &str) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT id FROM snapshots WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2";
    Ok(connection.prepare_cached(sql)?.query_map([prefix], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}
