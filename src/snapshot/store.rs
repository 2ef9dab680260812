//! Putting snapshots into the journal, and telling which blobs they consist of.

use std::collections::HashSet;
use std::io;

use rusqlite::{Connection, Transaction};

use super::scan::{self, Scan};
use super::tree::{self, Hash, Kind};
use super::{Result, SnapshotError};
use crate::journal::{self, Journal, Survives, blobs, snapshots};
use crate::project::Project;
use crate::workspace::Workspace;

/// Other writers get their turn after this much.
const TRANSACTION_BYTES: usize = 4 << 20;

/// Stores what `scan` has and the workspace's last snapshot lacks.
pub fn store(project: &Project, workspace: &Workspace, scan: &Scan) -> Result<String> {
    let (journal, workspace_id) = (&project.journal, &project.identity.workspace);
    let _pin = journal.pin_blobs()?;
    let (base, changes) = journal.read(|connection| {
        let load = |hash: &Hash| scan.listings.get(hash).cloned().map_or_else(|| hash.load(connection), Ok);
        let base = snapshots::latest(connection, workspace_id)?;
        match base.as_ref().map(|id| tree::compare(Some(Hash::parse(id.as_bytes())?), scan.root, &load)) {
            Some(Ok(changes)) => Ok((base, changes)),
            // A damaged snapshot must not spoil those after it.
            _ => Ok((None, tree::compare(None, scan.root, &load)?)),
        }
    })?;
    let mut batch = Batch { journal, blobs: Vec::new(), bytes: 0, needed: Vec::new() };
    let mut folders = vec![scan.root];
    for (path, node) in changes.iter().filter_map(|it| Some((&it.path, it.new?))) {
        if node.kind == Kind::Folder {
            folders.push(node.hash);
            continue;
        }
        match scan::read(workspace, path, node.kind, &mut |hash, bytes| batch.add(hash, bytes)) {
            Ok(hash) if hash == node.hash => {}
            Err(SnapshotError::File { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
                return Err(SnapshotError::Unsettled(path.clone()));
            }
            read => return read.and(Err(SnapshotError::Unsettled(path.clone()))),
        }
    }
    folders.iter().try_for_each(|hash| batch.add(*hash, scan.listings[hash].clone()))?;
    let id = scan.root.to_string();
    let is_whole = journal.write(Survives::Crash, |transaction| {
        batch.put(transaction)?;
        // Until the row is there, a collection may take what earlier transactions stored.
        let mut is_whole = base.as_ref().map_or(Ok(true), |base| snapshots::exists(transaction, workspace_id, base))?;
        for hash in &batch.needed {
            is_whole &= blobs::contains(transaction, &hash.to_string())?;
        }
        if is_whole {
            snapshots::record(transaction, workspace_id, &id)?;
        }
        Ok(is_whole)
    })?;
    if is_whole { Ok(id) } else { Err(SnapshotError::Unsettled("the journal".into())) }
}

struct Batch<'a> {
    journal: &'a Journal,
    blobs: Vec<(Hash, Vec<u8>)>,
    bytes: usize,
    /// What was stored by transactions before the last.
    needed: Vec<Hash>,
}

impl Batch<'_> {
    fn add(&mut self, hash: Hash, bytes: Vec<u8>) -> Result<()> {
        self.bytes += bytes.capacity().min(bytes.len() + 1024);
        self.blobs.push((hash, bytes));
        if self.bytes >= TRANSACTION_BYTES {
            self.journal.write(Survives::Crash, |transaction| self.put(transaction))?;
            self.needed.extend(self.blobs.drain(..).map(|(hash, _)| hash));
            self.bytes = 0;
        }
        Ok(())
    }

    fn put(&self, transaction: &Transaction) -> journal::Result<()> {
        self.blobs.iter().try_for_each(|(hash, bytes)| blobs::put(transaction, &hash.to_string(), bytes))
    }
}

/// The blobs that some snapshots consist of. What they share is read once.
#[derive(Default)]
pub struct Reach {
    /// By kind too, since a file may hold the very bytes of a listing.
    visited: HashSet<(Kind, Hash)>,
    blobs: HashSet<Hash>,
}

impl Reach {
    /// Adds a snapshot, and gives those of its blobs that were not reached before, its own first.
    pub fn add(&mut self, connection: &Connection, id: &str) -> journal::Result<Vec<String>> {
        self.walk(connection, id, |_| Ok(true))
    }

    pub fn has(&self, hash: &str) -> bool {
        Hash::parse(hash.as_bytes()).is_ok_and(|hash| self.blobs.contains(&hash))
    }

    /// A walk that fails leaves no trace, so that what it did not finish is not taken for done.
    fn walk(
        &mut self,
        connection: &Connection,
        id: &str,
        mut may_open: impl FnMut(&str) -> journal::Result<bool>,
    ) -> journal::Result<Vec<String>> {
        let mut unvisited = vec![(Kind::Folder, Hash::parse(id.as_bytes())?)];
        let (mut visited, mut in_order) = (HashSet::new(), Vec::new());
        while let Some((kind, hash)) = unvisited.pop() {
            if self.visited.contains(&(kind, hash)) || !visited.insert((kind, hash)) {
                continue;
            }
            in_order.push(hash);
            match (may_open(&hash.to_string())?, kind) {
                (true, Kind::Folder) => {
                    unvisited.extend(tree::decode(&hash.load(connection)?)?.iter().map(|(_, it)| (it.kind, it.hash)));
                }
                (true, Kind::Chunked) => {
                    let chunks = tree::decode_chunks(&hash.load(connection)?)?;
                    unvisited.extend(chunks.into_iter().map(|it| (Kind::File, it)));
                }
                _ => {}
            }
        }
        self.visited.extend(visited);
        Ok(in_order.into_iter().filter(|hash| self.blobs.insert(*hash)).map(|hash| hash.to_string()).collect())
    }
}

/// The blobs that the snapshot is so far known to lack. Storing them may bring more to light.
pub fn missing_blobs(connection: &Connection, id: &str) -> journal::Result<Vec<String>> {
    let mut missing = Vec::new();
    Reach::default().walk(connection, id, |hash| {
        let is_stored = blobs::contains(connection, hash)?;
        missing.extend((!is_stored).then(|| hash.to_owned()));
        Ok(is_stored)
    })?;
    Ok(missing)
}

/// Registers a snapshot whose blobs have been brought in from elsewhere.
pub fn adopt(journal: &Journal, workspace_id: &str, id: &str) -> Result<()> {
    Ok(journal.write(Survives::Crash, |transaction| match missing_blobs(transaction, id)?.first() {
        Some(hash) => Err(tree::damaged(&format!("it lacks the blob {hash}"))),
        None => snapshots::record(transaction, workspace_id, id),
    })?)
}
