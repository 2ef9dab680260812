//! Each repository's fence: a counter that moves when a write starts, and again when it ends.

use rusqlite::{Connection, OptionalExtension, Transaction};

use super::View;
use super::{Journal, Result, Survives};
use crate::base::RepositoryId;
use crate::base::random_id;
use crate::cell::Fence;

impl Journal {
    pub fn fence(&self, repository: &RepositoryId) -> Result<Fence> {
        match self.read(|View(connection)| Ok(select(connection, repository).optional()?))? {
            Some(fence) => Ok(fence),
            None => self.write(Survives::Crash, |transaction| {
                advance(transaction, repository, 0)?;
                Ok(select(transaction, repository)?)
            }),
        }
    }
}

/// The number that the fence will have once it has moved again.
pub(super) fn next_generation(connection: &Connection, repository: &RepositoryId) -> Result<i64> {
    let now = select(connection, repository).optional()?.map_or(0, |fence| fence.generation);
    Ok(now.cast_signed() + 1)
}

/// Moves the fence, in the transaction that records the start or the end of a write.
pub(super) fn cross(transaction: &Transaction, repository: &RepositoryId) -> Result<()> {
    advance(transaction, repository, 1)
}

fn advance(transaction: &Transaction, repository: &RepositoryId, by: u32) -> Result<()> {
    let sql = "INSERT INTO fences (repository, epoch, generation) VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET generation = generation + ?3";
    transaction.prepare_cached(sql)?.execute((repository, random_id(), by))?;
    Ok(())
}

fn select(connection: &Connection, repository: &RepositoryId) -> rusqlite::Result<Fence> {
    let sql = "SELECT epoch, generation, NOT EXISTS (SELECT 1 FROM writes WHERE repository = ?1 AND NOT settled)
               FROM fences WHERE repository = ?1";
    connection.prepare_cached(sql)?.query_one([repository], |row| {
        Ok(Fence { epoch: row.get(0)?, generation: row.get::<_, i64>(1)?.unsigned_abs(), quiescent: row.get(2)? })
    })
}
