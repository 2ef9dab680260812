//! The intents and outcomes of writes.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use rusqlite::{Connection, Row, Transaction};
use serde::{Deserialize, Serialize};

use super::{JournalError, Json, Result, blobs, fence};
use crate::cell::Ordinal;
use crate::util::now_ms;
use crate::workspace::{Batch, FileChange, Form, Stamp};

const LINK_MODE: u32 = 0o120_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteStatus {
    /// Its owner is at work, or died, or could not roll it back.
    UnderWay,
    Committed,
    RolledBack,
    /// A person kept the files as they were, so the outcome stays unknown.
    Accepted,
}

impl WriteStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::UnderWay => "intended",
            Self::Committed => "committed",
            Self::RolledBack => "rolled_back",
            Self::Accepted => "accepted",
        }
    }

    /// A name that cannot be read proves no outcome.
    pub fn named(name: &str) -> Self {
        let outcomes = [Self::Committed, Self::RolledBack, Self::Accepted];
        outcomes.into_iter().find(|status| status.name() == name).unwrap_or(Self::UnderWay)
    }
}

/// Why a write could not be rolled back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Obstacle {
    pub paths: Vec<String>,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub id: String,
    pub repository: String,
    pub workspace: String,
    /// The workspace's path, relative to the repository's root.
    pub location: PathBuf,
    pub cell_id: String,
    pub ordinal: Ordinal,
    pub digest: String,
    pub status: WriteStatus,
    pub obstacle: Option<Obstacle>,
    /// The cell whose write this takes back.
    pub undoes: Option<String>,
}

/// Records all that is needed to finish or take back `batch`, and moves the counter.
pub fn intend(transaction: &Transaction, write: &Write, batch: &Batch) -> Result<()> {
    let sql = "INSERT INTO writes
                   (id, repository, workspace, location, cell_id, ordinal, digest, started_ms, state, undoes, settled)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, FALSE)";
    let Write { id, repository, workspace, cell_id, ordinal, digest, undoes, .. } = write;
    let (location, state) = (write.location.as_os_str().as_bytes(), write.status.name());
    let values = (id, repository, workspace, location, cell_id, ordinal, digest, now_ms(), state, undoes);
    transaction.prepare_cached(sql)?.execute(values)?;

    let mut insert = transaction.prepare_cached("INSERT INTO write_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (position, file) in (0..).zip(&batch.files) {
        let ((old_hash, old_mode), (new_hash, new_mode)) = (columns(&file.old), columns(&file.new));
        insert.execute((id, position, &file.path, old_hash, old_mode, new_hash, new_mode, &file.counterpart))?;
    }
    let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO write_folders VALUES (?, ?, ?)")?;
    for (folders, made) in [(&batch.made_folders, true), (&batch.removed_folders, false)] {
        folders.iter().try_for_each(|path| insert.execute((id, path, made)).map(drop))?;
    }
    batch.contents.iter().try_for_each(|(hash, bytes)| blobs::put(transaction, hash, bytes))?;
    fence::cross(transaction, repository)
}

pub fn set_status(transaction: &Transaction, write: &Write, status: WriteStatus) -> Result<()> {
    transaction.prepare_cached("UPDATE writes SET state = ? WHERE id = ?")?.execute((status.name(), &write.id))?;
    Ok(())
}

pub fn set_obstacle(transaction: &Transaction, write: &Write, obstacle: &Obstacle) -> Result<()> {
    transaction.prepare_cached("UPDATE writes SET obstacle = ? WHERE id = ?")?.execute((Json(obstacle), &write.id))?;
    Ok(())
}

/// Ends the write, and moves the counter.
pub fn settle(transaction: &Transaction, write: &Write, status: WriteStatus) -> Result<()> {
    let sql = "UPDATE writes SET state = ?, settled = TRUE, obstacle = NULL WHERE id = ?";
    transaction.prepare_cached(sql)?.execute((status.name(), &write.id))?;
    fence::cross(transaction, &write.repository)
}

pub fn keep_displaced(transaction: &Transaction, write: &Write, path: &str, hash: &str, bytes: &[u8]) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO write_displaced VALUES (?, ?, ?)";
    transaction.prepare_cached(sql)?.execute((&write.id, path, hash))?;
    blobs::put(transaction, hash, bytes)
}

pub fn unsettled(connection: &Connection, repository: &str) -> Result<Vec<Write>> {
    select(connection, "repository = ? AND NOT settled", repository)
}

/// The cell's own write comes before the host's revert of it.
pub fn of_cell(connection: &Connection, cell_id: &str) -> Result<Vec<Write>> {
    select(connection, "cell_id = ? ORDER BY ordinal DESC, rowid DESC", cell_id)
}

/// The latest write that took back the cell's own.
pub fn undoing(connection: &Connection, cell_id: &str) -> Result<Option<Write>> {
    Ok(select(connection, "undoes = ? AND state = 'committed' ORDER BY rowid", cell_id)?.pop())
}

fn select(connection: &Connection, condition: &str, value: &str) -> Result<Vec<Write>> {
    let columns = "id, repository, workspace, location, cell_id, ordinal, digest, state, obstacle, undoes";
    let write = |row: &Row| {
        Ok(Write {
            id: row.get(0)?,
            repository: row.get(1)?,
            workspace: row.get(2)?,
            location: OsString::from_vec(row.get(3)?).into(),
            cell_id: row.get(4)?,
            ordinal: row.get(5)?,
            digest: row.get(6)?,
            status: WriteStatus::named(&row.get::<_, String>(7)?),
            obstacle: row.get(8).ok().map(|Json(obstacle)| obstacle),
            undoes: row.get(9)?,
        })
    };
    let mut select = connection.prepare_cached(&format!("SELECT {columns} FROM writes WHERE {condition}"))?;
    Ok(select.query_map([value], write)?.collect::<rusqlite::Result<_>>()?)
}

/// The write's files and folders as they are recorded, unverified and without their contents.
pub fn outline(connection: &Connection, write: &Write) -> Result<Batch> {
    let sql = "SELECT path, old_hash, old_mode, new_hash, new_mode, counterpart FROM write_files
               WHERE write_id = ? ORDER BY position";
    let file = |row: &Row| {
        Ok(FileChange { path: row.get(0)?, old: side(row, 1)?, new: side(row, 3)?, counterpart: row.get(5)? })
    };
    let files = connection.prepare_cached(sql)?.query_map([&write.id], file)?.collect::<rusqlite::Result<_>>()?;
    let mut select =
        connection.prepare_cached("SELECT path FROM write_folders WHERE write_id = ? AND made = ? ORDER BY path")?;
    let mut folders =
        |made: bool| select.query_map((&write.id, made), |row| row.get(0))?.collect::<rusqlite::Result<_>>();
    Ok(Batch { files, made_folders: folders(true)?, removed_folders: folders(false)?, ..Batch::default() })
}

/// The whole batch, with its rows and every content verified.
pub fn batch(connection: &Connection, write: &Write) -> Result<Batch> {
    let mut batch = outline(connection, write)?;
    if batch.digest() != write.digest {
        return Err(JournalError::Damaged(format!("the files of write {} do not match its digest", write.id)));
    }
    for Stamp { hash, .. } in batch.files.iter().flat_map(|file| [&file.old, &file.new]).flatten() {
        if !batch.contents.contains_key(hash) {
            batch.contents.insert(hash.clone(), blobs::get(connection, hash)?);
        }
    }
    Ok(batch)
}

fn columns(side: &Option<Stamp>) -> (Option<&str>, Option<u32>) {
    match side {
        None => (None, None),
        Some(Stamp { hash, form: Form::File(mode) }) => (Some(hash), Some(*mode)),
        Some(Stamp { hash, form: Form::NewFile }) => (Some(hash), None),
        Some(Stamp { hash, form: Form::Link }) => (Some(hash), Some(LINK_MODE)),
    }
}

fn side(row: &Row, hash_column: usize) -> rusqlite::Result<Option<Stamp>> {
    let form = match row.get(hash_column + 1)? {
        None => Form::NewFile,
        Some(LINK_MODE) => Form::Link,
        Some(mode) => Form::File(mode),
    };
    Ok(row.get::<_, Option<String>>(hash_column)?.map(|hash| Stamp { hash, form }))
}
