//! The intents and outcomes of writes.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use rusqlite::{Connection, Row, Transaction};
use serde::{Deserialize, Serialize};

use super::{Journal, Survives, View};
use super::{JournalError, Json, Result, blobs, fence};
use crate::base::now_ms;
use crate::base::{CellId, RepositoryId, WorkspaceId, WriteId, fail_point, random_id};
use crate::cell::Ordinal;
use crate::workspace::{Batch, FileChange, Form, Stamp};

const LINK_MODE: u32 = 0o120_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum WriteStatus {
    /// Its owner is at work, or died, or could not roll it back.
    #[strum(serialize = "intended")]
    UnderWay,
    Committed,
    RolledBack,
    /// A person kept the files as they were, so the outcome stays unknown.
    Accepted,
}

impl WriteStatus {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A name that cannot be read proves no outcome.
    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or(Self::UnderWay)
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
    pub id: WriteId,
    pub repository: RepositoryId,
    pub workspace: WorkspaceId,
    /// The workspace's path, relative to the repository's root.
    pub location: PathBuf,
    pub cell_id: CellId,
    pub ordinal: Ordinal,
    pub digest: String,
    pub status: WriteStatus,
    pub obstacle: Option<Obstacle>,
    /// The cell whose write this takes back.
    pub undoes: Option<CellId>,
    /// The journal has lost records since it began, and its commit may have been one of them.
    pub predates_loss: bool,
}

impl Journal {
    /// Records all that is needed to finish or take back `batch`, and moves the fence.
    pub fn intend_write(&self, write: &Write, batch: &Batch) -> Result<()> {
        self.write(Survives::PowerLoss, |transaction| intend(transaction, write, batch))
    }

    /// From here on, recovery completes the write instead of taking it back. `made_modes` are the permission bits
    /// that the system gave to new files, each with the file's place in the batch.
    pub fn commit_write(&self, write: &Write, made_modes: &[(usize, u32)]) -> Result<()> {
        self.write(Survives::PowerLoss, |transaction| {
            fail_point!("write.commit")?;
            transaction.prepare_cached("UPDATE writes SET state = 'committed' WHERE id = ?")?.execute([&write.id])?;
            for &(position, mode) in made_modes {
                let sql = "UPDATE write_files SET made_mode = ? WHERE write_id = ? AND position = ?";
                transaction.prepare_cached(sql)?.execute((mode, &write.id, position as i64))?;
            }
            super::drafts::end_if_landed_by(transaction, &write.cell_id)
        })
    }

    /// For the write's own process, once no temporary file is left.
    pub fn end_write(&self, write: &Write, status: WriteStatus) -> Result<()> {
        // A commit is on the disk already, and recovery can redo the rest.
        let survives = if status == WriteStatus::Committed { Survives::Crash } else { Survives::PowerLoss };
        self.write(survives, |transaction| {
            fail_point!("write.settle")?;
            settle(transaction, write, status)
        })
    }

    /// Records what a validator did to lock files in the wake of `write`. It is done already.
    pub fn note_sequel(&self, write: &Write, batch: &Batch) -> Result<()> {
        let sequel = Write { id: random_id().into(), digest: batch.digest(), undoes: None, ..write.clone() };
        self.write(Survives::PowerLoss, |transaction| {
            insert(transaction, &sequel, batch)?;
            transaction.execute("UPDATE writes SET state = 'sequel', settled = TRUE WHERE id = ?", [&sequel.id])?;
            Ok(())
        })
    }

    /// For recovery, and for a person's decision.
    pub fn settle_write(&self, write: &Write, status: WriteStatus) -> Result<()> {
        self.write(Survives::PowerLoss, |transaction| settle(transaction, write, status))
    }

    /// If this is lost, recovery finds the obstacle again.
    pub fn note_obstacle(&self, write: &Write, obstacle: &Obstacle) -> Result<()> {
        self.write(Survives::Crash, |transaction| {
            transaction.execute("UPDATE writes SET obstacle = ? WHERE id = ?", (Json(obstacle), &write.id))?;
            Ok(())
        })
    }

    /// Keeps what other programs put at the write's paths, before a person's decision overwrites it.
    pub fn keep_displaced(&self, write: &Write, files: &[(String, Vec<u8>)]) -> Result<()> {
        self.write(Survives::PowerLoss, |transaction| {
            let mut insert = transaction.prepare("INSERT OR IGNORE INTO write_displaced VALUES (?, ?, ?)")?;
            for (path, bytes) in files {
                let hash = crate::base::sha256_hex(bytes);
                insert.execute((&write.id, path, &hash))?;
                blobs::put(transaction, &hash, bytes)?;
            }
            Ok(())
        })
    }
}

fn intend(transaction: &Transaction, write: &Write, batch: &Batch) -> Result<()> {
    insert(transaction, write, batch)?;
    super::originals::note(transaction, &write.workspace, batch)?;
    fence::cross(transaction, &write.repository)
}

fn insert(transaction: &Transaction, write: &Write, batch: &Batch) -> Result<()> {
    let sql = "INSERT INTO writes
                   (id, repository, workspace, location, cell_id, ordinal, digest, started_ms, state, undoes,
                    generation, settled)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, FALSE)";
    let Write { id, repository, workspace, cell_id, ordinal, digest, undoes, .. } = write;
    let (location, state) = (write.location.as_os_str().as_bytes(), write.status.name());
    let generation = fence::next_generation(transaction, repository)?;
    let values = (id, repository, workspace, location, cell_id, ordinal, digest, now_ms(), state, undoes, generation);
    transaction.prepare_cached(sql)?.execute(values)?;

    let mut insert = transaction.prepare_cached("INSERT INTO write_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)")?;
    for (position, file) in (0..).zip(&batch.files) {
        let ((old_hash, old_mode), (new_hash, new_mode)) = (columns(&file.old), columns(&file.new));
        let (path, belongings) = (&file.path, batch.belongings.get(&file.path).map(Json));
        insert.execute((id, position, path, old_hash, old_mode, new_hash, new_mode, &file.counterpart, belongings))?;
    }
    let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO write_folders VALUES (?, ?, ?, ?)")?;
    for (folders, made) in [(&batch.made_folders, true), (&batch.removed_folders, false)] {
        folders.iter().try_for_each(|path| insert.execute((id, path, made, batch.folder_modes.get(path))).map(drop))?;
    }
    batch.contents.iter().try_for_each(|(hash, bytes)| blobs::put(transaction, hash, bytes))
}

/// Ends the write, and moves the fence.
fn settle(transaction: &Transaction, write: &Write, status: WriteStatus) -> Result<()> {
    let sql = "UPDATE writes SET state = ?, settled = TRUE, obstacle = NULL WHERE id = ?";
    transaction.prepare_cached(sql)?.execute((status.name(), &write.id))?;
    if status == WriteStatus::Committed {
        super::drafts::end_if_landed_by(transaction, &write.cell_id)?;
    }
    fence::cross(transaction, &write.repository)
}

pub fn unsettled(View(connection): View, repository: &RepositoryId) -> Result<Vec<Write>> {
    select(connection, "repository = ? AND NOT settled", repository)
}

/// The cell's own write comes before the host's revert of it.
pub fn of_cell(View(connection): View, cell_id: &CellId) -> Result<Vec<Write>> {
    select(connection, "cell_id = ? AND state != 'sequel' ORDER BY ordinal DESC, rowid DESC", cell_id)
}

/// The cell's own write, if that was committed.
pub fn committed(view: View, cell_id: &CellId) -> Result<Option<Write>> {
    Ok(of_cell(view, cell_id)?.into_iter().find(|write| write.status == WriteStatus::Committed))
}

/// What the cell's validators did to lock files, oldest first.
pub fn sequels(View(connection): View, cell_id: &CellId) -> Result<Vec<Write>> {
    select(connection, "cell_id = ? AND state = 'sequel' ORDER BY rowid", cell_id)
}

/// The latest write that took back the cell's own.
pub fn undoing(View(connection): View, cell_id: &CellId) -> Result<Option<Write>> {
    Ok(select(connection, "undoes = ? AND state = 'committed' ORDER BY rowid", cell_id)?.pop())
}

/// The paths that writes have changed, or may have, since the fence stood at `generation`.
pub fn paths_since(View(connection): View, workspace: &WorkspaceId, generation: u64) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT path FROM writes CROSS JOIN write_files ON write_id = id
               WHERE workspace = ? AND generation > ? AND state NOT IN ('rolled_back', 'sequel')";
    let mut select = connection.prepare_cached(sql)?;
    let paths = select.query_map((workspace, generation.cast_signed()), |row| row.get(0))?;
    Ok(paths.collect::<rusqlite::Result<_>>()?)
}

/// Whether a write in the repository is under way, or its latest in the workspace began at `since_ms` or later.
pub fn any_since(view: View, repository: &RepositoryId, workspace: &WorkspaceId, since_ms: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM (SELECT started_ms FROM writes WHERE workspace = ? ORDER BY generation DESC LIMIT 1)
               WHERE started_ms >= ?";
    Ok(view.0.prepare_cached(sql)?.exists((workspace, since_ms))? || !unsettled(view, repository)?.is_empty())
}

fn select(connection: &Connection, condition: &str, value: &str) -> Result<Vec<Write>> {
    let columns = "id, repository, workspace, location, cell_id, ordinal, digest, state, obstacle, undoes,
                   started_ms <= (SELECT lost_ms FROM continuity)";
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
            predates_loss: row.get(10)?,
        })
    };
    let mut select = connection.prepare_cached(&format!("SELECT {columns} FROM writes WHERE {condition}"))?;
    Ok(select.query_map([value], write)?.collect::<rusqlite::Result<_>>()?)
}

/// The write's files and folders as they are recorded, unverified and without their contents.
pub fn outline(View(connection): View, write: &Write) -> Result<Batch> {
    let sql = "SELECT path, old_hash, old_mode, new_hash, new_mode, counterpart FROM write_files
               WHERE write_id = ? ORDER BY position";
    let file = |row: &Row| {
        Ok(FileChange { path: row.get(0)?, old: side(row, 1)?, new: side(row, 3)?, counterpart: row.get(5)? })
    };
    let files = connection.prepare_cached(sql)?.query_map([&write.id], file)?.collect::<rusqlite::Result<_>>()?;
    let mut batch = Batch { files, ..Batch::default() };
    let sql = "SELECT path, made, mode FROM write_folders WHERE write_id = ? ORDER BY path";
    for row in connection.prepare_cached(sql)?.query_map([&write.id], |row| row.try_into())? {
        let (path, made, mode): (String, bool, Option<u32>) = row?;
        batch.folder_modes.extend(mode.map(|mode| (path.clone(), mode)));
        if made { &mut batch.made_folders } else { &mut batch.removed_folders }.push(path);
    }
    Ok(batch)
}

/// The whole batch, with its rows and every content verified.
pub fn batch(view: View, write: &Write) -> Result<Batch> {
    let mut batch = outline(view, write)?;
    if batch.digest() != write.digest {
        return Err(JournalError::Damaged(format!("the files of write {} do not match its digest", write.id)));
    }
    blobs::fill(view, &mut batch)?;
    let sql = "SELECT path, belongings FROM write_files WHERE write_id = ? AND belongings IS NOT NULL";
    let mut select = view.0.prepare_cached(sql)?;
    let belongings = select.query_map([&write.id], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))?;
    Ok(Batch { belongings: belongings.collect::<rusqlite::Result<_>>()?, ..batch })
}

/// [`batch`], in which each new file has the permission bits that it got.
pub fn batch_as_made(view: View, write: &Write) -> Result<Batch> {
    let mut batch = batch(view, write)?;
    let mut select = view.0.prepare_cached("SELECT made_mode FROM write_files WHERE write_id = ? ORDER BY position")?;
    for (file, mode) in batch.files.iter_mut().zip(select.query_map([&write.id], |row| row.get(0))?) {
        if let (Some(new), Some(mode)) = (&mut file.new, mode?) {
            new.form = Form::File(mode);
        }
    }
    Ok(batch)
}

pub(super) fn columns(side: &Option<Stamp>) -> (Option<&str>, Option<u32>) {
    match side {
        None => (None, None),
        Some(Stamp { hash, form: Form::File(mode) }) => (Some(hash), Some(*mode)),
        Some(Stamp { hash, form: Form::NewFile }) => (Some(hash), None),
        Some(Stamp { hash, form: Form::Link }) => (Some(hash), Some(LINK_MODE)),
    }
}

pub(super) fn side(row: &Row, hash_column: usize) -> rusqlite::Result<Option<Stamp>> {
    let form = match row.get(hash_column + 1)? {
        None => Form::NewFile,
        Some(LINK_MODE) => Form::Link,
        Some(mode) => Form::File(mode),
    };
    Ok(row.get::<_, Option<String>>(hash_column)?.map(|hash| Stamp { hash, form }))
}
