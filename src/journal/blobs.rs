//! File contents, named by their SHA-256.
//!
//! They live in the database, so that one commit and one sync cover an intent and all its content.

use std::collections::BTreeSet;

use rusqlite::{OptionalExtension, Transaction};

use super::{Journal, Survives, View};
use super::{JournalError, Result};
use crate::base::sha256_hex;
use crate::workspace::Batch;

/// Stores `bytes` under `hash`, which must be their SHA-256 in hex.
pub(super) fn put(transaction: &Transaction, hash: &str, bytes: &[u8]) -> Result<()> {
    transaction.prepare_cached("INSERT OR IGNORE INTO blobs (hash, bytes) VALUES (?, ?)")?.execute((hash, bytes))?;
    Ok(())
}

pub fn contains(View(connection): View, hash: &str) -> Result<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([hash])?)
}

/// The content named `hash`, verified against it.
pub fn get(View(connection): View, hash: &str) -> Result<Vec<u8>> {
    let mut select = connection.prepare_cached("SELECT bytes FROM blobs WHERE hash = ?")?;
    match select.query_one([hash], |row| row.get::<_, Vec<u8>>(0)).optional()? {
        Some(bytes) if sha256_hex(&bytes) == hash => Ok(bytes),
        Some(_) => Err(JournalError::Damaged(format!("blob {hash} does not match its hash"))),
        None => Err(JournalError::Damaged(format!("blob {hash} is missing"))),
    }
}

/// Gives `batch` the content of each side of its files.
pub fn fill(view: View, batch: &mut Batch) -> Result<()> {
    let hashes: BTreeSet<_> = batch.stamps().map(|it| it.hash.clone()).collect();
    hashes.into_iter().try_for_each(|hash| get(view, &hash).map(|bytes| drop(batch.contents.insert(hash, bytes))))
}

impl Journal {
    /// Nothing refers to them yet, so hold [`Journal::pin_blobs`]. Each comes with its SHA-256 in hex.
    pub fn store_blobs(&self, blobs: &[(String, Vec<u8>)]) -> Result<()> {
        self.write(Survives::Crash, |transaction| {
            blobs.iter().try_for_each(|(hash, bytes)| put(transaction, hash, bytes))
        })
    }
}
