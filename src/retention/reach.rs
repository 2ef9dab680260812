//! The blobs that a growing set of snapshots needs.

use std::collections::HashSet;

use rusqlite::Connection;

use crate::{journal, snapshot};

#[derive(Default)]
pub struct Reach {
    snapshots: HashSet<String>,
    blobs: HashSet<String>,
}

impl Reach {
    /// Gives the snapshot's blobs that were not reached before.
    pub fn add(&mut self, connection: &Connection, id: &str) -> journal::Result<Vec<String>> {
        if !self.snapshots.insert(id.to_owned()) {
            return Ok(Vec::new());
        }
        Ok(snapshot::blobs_of(connection, id)?.into_iter().filter(|hash| self.blobs.insert(hash.clone())).collect())
    }

    pub fn has(&self, hash: &str) -> bool {
        self.blobs.contains(hash)
    }
}
