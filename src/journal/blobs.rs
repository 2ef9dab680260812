//! File contents, named by their SHA-256.
//!
//! They live in the database, so that one commit and one sync cover an intent and all its content.

use rusqlite::{Connection, OptionalExtension, Transaction};

use super::{JournalError, Result};
use crate::util::sha256_hex;

/// Stores `bytes` under `hash`, which must be their SHA-256 in hex.
pub fn put(transaction: &Transaction, hash: &str, bytes: &[u8]) -> Result<()> {
    transaction.prepare_cached("INSERT OR IGNORE INTO blobs (hash, bytes) VALUES (?, ?)")?.execute((hash, bytes))?;
    Ok(())
}

pub fn contains(connection: &Connection, hash: &str) -> Result<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([hash])?)
}

/// The content named `hash`, verified against it.
pub fn get(connection: &Connection, hash: &str) -> Result<Vec<u8>> {
    let mut select = connection.prepare_cached("SELECT bytes FROM blobs WHERE hash = ?")?;
    match select.query_one([hash], |row| row.get::<_, Vec<u8>>(0)).optional()? {
        Some(bytes) if sha256_hex(&bytes) == hash => Ok(bytes),
        Some(_) => Err(JournalError::Damaged(format!("blob {hash} does not match its hash"))),
        None => Err(JournalError::Damaged(format!("blob {hash} is missing"))),
    }
}
