//! Files that decide what a validator may reach or has installed, as they stood before cells changed them.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, Transaction};

use super::{Result, View};
use crate::base::{WorkspaceId, sha256_hex};
use crate::toolchains;
use crate::workspace::{Batch, IGNORE_FILE, Stamp};

/// Stands for the hash of a file that is not there.
const NO_FILE: &str = "";

pub(super) fn note(transaction: &Transaction, workspace: &WorkspaceId, batch: &Batch) -> Result<()> {
    let lock_files = || toolchains::installers().flat_map(|it| it.lock_files).copied();
    let is_kept = |path: &Path| {
        toolchains::files_that_grant().chain(lock_files()).chain([IGNORE_FILE]).any(|name| path.ends_with(name))
    };
    let content = |side: &Option<Stamp>| side.as_ref().map(|it| batch.content(it)).transpose();
    for file in batch.files.iter().filter(|file| is_kept(file.path.as_ref())) {
        let original = before_cells(View(transaction as &Connection), workspace, &file.path, content(&file.old)?)?;
        if original.as_deref() != content(&file.new)? {
            let made = file.new.as_ref().map_or(NO_FILE, |it| &it.hash);
            let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO originals VALUES (?, ?, ?, ?)")?;
            insert.execute((workspace, &file.path, made, original))?;
        }
    }
    Ok(())
}

/// The file at `path`, which now holds `current`, as a person left it. `None` is no file.
pub fn before_cells(
    View(connection): View,
    workspace: &WorkspaceId,
    path: &str,
    current: Option<&[u8]>,
) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT original FROM originals WHERE workspace = ? AND path = ? AND made = ?";
    let made = current.map_or(NO_FILE.to_owned(), sha256_hex);
    let noted = connection.prepare_cached(sql)?.query_one((workspace, path, made), |row| row.get(0)).optional()?;
    Ok(noted.unwrap_or_else(|| current.map(<[u8]>::to_vec)))
}

/// The file at `path` as a person had left it when cells first changed it after `since_ms`, whatever it holds now.
pub fn before_writes_since(
    View(connection): View,
    workspace: &WorkspaceId,
    path: &str,
    since_ms: i64,
) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT original FROM writes CROSS JOIN write_files ON write_id = id CROSS JOIN originals
               ON originals.workspace = ?1 AND originals.path = ?2 AND made = new_hash
               WHERE writes.workspace = ?1 AND write_files.path = ?2 AND started_ms > ?3 AND state = 'committed'
               ORDER BY generation LIMIT 1";
    // Most files have no original, and then the writes need not be searched.
    let mut any = connection.prepare_cached("SELECT 1 FROM originals WHERE workspace = ? AND path = ?")?;
    if !any.exists((workspace, path))? {
        return Ok(None);
    }
    Ok(connection.prepare_cached(sql)?.query_one((workspace, path, since_ms), |row| row.get(0)).optional()?.flatten())
}

/// The paths from which a cell has ever removed such a file.
pub fn removed(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<PathBuf>> {
    let mut select = connection.prepare_cached("SELECT path FROM originals WHERE workspace = ? AND made = ?")?;
    let paths = select.query_map((workspace, NO_FILE), |row| row.get::<_, String>(0).map(PathBuf::from))?;
    Ok(paths.collect::<rusqlite::Result<_>>()?)
}
