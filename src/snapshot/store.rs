//! Putting snapshots into the journal, and telling which blobs they consist of.

use std::collections::HashSet;
use std::io;

use super::scan::{self, Scan};
use super::tree::{self, Hash, NodeKind};
use super::{Result, SnapshotError};
use crate::base::{SnapshotId, WorkspaceId};
use crate::journal::View;
use crate::journal::{self, Journal, blobs, snapshots};
use crate::project::Project;
use crate::workspace::Workspace;

/// Other writers get their turn after this much.
const TRANSACTION_BYTES: usize = 4 << 20;

/// Stores what `scan` has and the workspace's last snapshot lacks.
pub fn store(project: &Project, workspace: &Workspace, scan: &Scan) -> Result<SnapshotId> {
    let (journal, workspace_id) = (&project.journal, &project.identity.workspace);
    let _pin = journal.pin_blobs()?;
    let (base, changes) = journal.read(|view| {
        let load = |hash: &Hash| scan.listings.get(hash).cloned().map_or_else(|| hash.load(view), Ok);
        let base = snapshots::latest(view, workspace_id)?;
        match base.as_ref().map(|id| tree::compare(Some(Hash::parse(id.as_bytes())?), scan.root, &load)) {
            Some(Ok(changes)) => Ok((base, changes)),
            // A damaged snapshot must not spoil those after it.
            _ => Ok((None, tree::compare(None, scan.root, &load)?)),
        }
    })?;
    let mut batch = Batch { journal, blobs: Vec::new(), bytes: 0, needed: Vec::new() };
    let mut folders = vec![scan.root];
    for (path, node) in changes.iter().filter_map(|it| Some((&it.path, it.new?))) {
        if node.kind == NodeKind::Folder {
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
    let id = SnapshotId::from(scan.root.to_string());
    // Until the row is there, a collection may take what earlier transactions stored.
    let is_whole = journal.record_snapshot(workspace_id, &id, &batch.blobs, |view| {
        let mut is_whole = base.as_ref().map_or(Ok(true), |base| snapshots::exists(view, workspace_id, base))?;
        for hash in &batch.needed {
            is_whole &= blobs::contains(view, hash)?;
        }
        Ok(is_whole)
    })?;
    if is_whole { Ok(id) } else { Err(SnapshotError::Unsettled("the journal".into())) }
}

struct Batch<'a> {
    journal: &'a Journal,
    blobs: Vec<(String, Vec<u8>)>,
    bytes: usize,
    /// What was stored by transactions before the last.
    needed: Vec<String>,
}

impl Batch<'_> {
    fn add(&mut self, hash: Hash, bytes: Vec<u8>) -> Result<()> {
        self.bytes += bytes.capacity().min(bytes.len() + 1024);
        self.blobs.push((hash.to_string(), bytes));
        if self.bytes >= TRANSACTION_BYTES {
            self.journal.store_blobs(&self.blobs)?;
            self.needed.extend(self.blobs.drain(..).map(|(hash, _)| hash));
            self.bytes = 0;
        }
        Ok(())
    }
}

/// The blobs that some snapshots consist of. What they share is read once.
#[derive(Default)]
pub struct BlobSet {
    /// By kind too, since a file may hold the very bytes of a listing.
    visited: HashSet<(NodeKind, Hash)>,
    blobs: HashSet<Hash>,
}

impl BlobSet {
    /// Adds a snapshot, and gives those of its blobs that were not reached before, its own first.
    pub fn add(&mut self, view: View, id: &SnapshotId) -> journal::Result<Vec<String>> {
        self.walk(view, id, |_| Ok(true))
    }

    pub fn has(&self, hash: &str) -> bool {
        Hash::parse(hash.as_bytes()).is_ok_and(|hash| self.blobs.contains(&hash))
    }

    /// A walk that fails leaves no trace, so that what it did not finish is not taken for done.
    fn walk(
        &mut self,
        view: View,
        id: &SnapshotId,
        mut may_open: impl FnMut(&str) -> journal::Result<bool>,
    ) -> journal::Result<Vec<String>> {
        let mut unvisited = vec![(NodeKind::Folder, Hash::parse(id.as_bytes())?)];
        let (mut visited, mut in_order) = (HashSet::new(), Vec::new());
        while let Some((kind, hash)) = unvisited.pop() {
            if self.visited.contains(&(kind, hash)) || !visited.insert((kind, hash)) {
                continue;
            }
            in_order.push(hash);
            match (may_open(&hash.to_string())?, kind) {
                (true, NodeKind::Folder) => {
                    unvisited.extend(tree::decode(&hash.load(view)?)?.iter().map(|(_, it)| (it.kind, it.hash)));
                }
                (true, NodeKind::Chunked) => {
                    let chunks = tree::decode_chunks(&hash.load(view)?)?;
                    unvisited.extend(chunks.into_iter().map(|it| (NodeKind::File, it)));
                }
                _ => {}
            }
        }
        self.visited.extend(visited);
        Ok(in_order.into_iter().filter(|hash| self.blobs.insert(*hash)).map(|hash| hash.to_string()).collect())
    }
}

/// The blobs that the snapshot is so far known to lack. Storing them may bring more to light.
pub fn missing_blobs(view: View, id: &SnapshotId) -> journal::Result<Vec<String>> {
    let mut missing = Vec::new();
    BlobSet::default().walk(view, id, |hash| {
        let is_stored = blobs::contains(view, hash)?;
        missing.extend((!is_stored).then(|| hash.to_owned()));
        Ok(is_stored)
    })?;
    Ok(missing)
}

/// Registers a snapshot whose blobs have been brought in from elsewhere.
pub fn adopt(journal: &Journal, workspace: &WorkspaceId, id: &SnapshotId) -> Result<()> {
    journal.record_snapshot(workspace, id, &[], |view| match missing_blobs(view, id)?.first() {
        Some(hash) => Err(tree::damaged(&format!("it lacks the blob {hash}"))),
        None => Ok(true),
    })?;
    Ok(())
}
