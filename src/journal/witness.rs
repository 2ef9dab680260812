//! Files beside the journal that show when it has lost records.
//!
//! SQLite takes a log that was cut for a shorter one, and an empty database for a new one.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, Transaction};

use super::{Journal, JournalError, Result, View};
use crate::base::{Area, WorkspaceId, lock_file, now_ms, random_id, sha256_hex};

/// When the journal was last found to have lost records, or 0. Of a cell or a write that began before, silence proves
/// nothing.
pub fn last_loss_ms(View(connection): View) -> Result<i64> {
    Ok(connection.prepare_cached("SELECT lost_ms FROM continuity")?.query_one([], |row| row.get(0))?)
}

pub(super) fn next_mark(transaction: &Transaction) -> Result<i64> {
    let sql = "UPDATE continuity SET mark = mark + 1 RETURNING mark";
    Ok(transaction.prepare_cached(sql)?.query_one([], |row| row.get(0))?)
}

impl Journal {
    /// Call it once the mark is on the disk. A copy that lags only lets a loss go unseen.
    pub(super) fn witness_mark(&self, mark: i64) {
        let _ = lock_file::open(&self.mark_file()).and_then(|file| file.write_all_at(&mark.to_le_bytes(), 0));
    }

    /// Records a loss if the journal is behind its witness.
    pub(super) fn notice_loss(&self, connection: &mut Connection) -> Result<()> {
        let mut bytes = [0; 8];
        let _ = File::open(self.mark_file()).and_then(|file| file.read_exact_at(&mut bytes, 0));
        let witnessed = i64::from_le_bytes(bytes);
        if !connection.prepare("SELECT 1 FROM continuity WHERE mark < ?")?.exists([witnessed])? {
            return Ok(());
        }
        super::commit(connection, |transaction| {
            let sql = "UPDATE continuity SET mark = ?1, lost_ms = ?2 WHERE mark < ?1";
            if transaction.execute(sql, (witnessed, now_ms()))? > 0 {
                // The numbers that the lost writes took will come again.
                transaction.execute("UPDATE fences SET epoch = ?", [random_id()])?;
            }
            Ok(())
        })
    }

    pub(super) fn witness_key(&self, workspace: &WorkspaceId, key: &str) {
        let _ = lock_file::open(&self.key_file(workspace, key));
    }

    /// For a key that no cell in the journal has.
    pub(super) fn expect_unused(&self, workspace: &WorkspaceId, key: &str) -> Result<()> {
        if self.key_file(workspace, key).exists() { Err(JournalError::KeyLost(key.into())) } else { Ok(()) }
    }

    /// Call it before the key's cell is deleted.
    pub fn release_key(&self, workspace: &WorkspaceId, key: &str) -> io::Result<()> {
        crate::base::remove(&self.key_file(workspace, key))
    }

    /// The keys of lost cells have no row to go with, so they go by their age.
    pub fn release_keys_older_than(&self, workspace: &WorkspaceId, age: Duration) {
        for file in self.state.entry(Area::Keys, workspace).read_dir().into_iter().flatten().flatten() {
            if file.metadata().and_then(|it| it.modified()).is_ok_and(|it| it.elapsed().is_ok_and(|it| it > age)) {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    fn mark_file(&self) -> PathBuf {
        self.path.with_extension("mark")
    }

    fn key_file(&self, workspace: &WorkspaceId, key: &str) -> PathBuf {
        self.state.entry(Area::Keys, workspace).join(sha256_hex(key.as_bytes()))
    }
}
