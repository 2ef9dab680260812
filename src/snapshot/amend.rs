//! Making one snapshot from another and a few changes, without looking at any folder.

use std::collections::{BTreeMap, HashMap};

use super::Result;
use super::tree::{self, CHUNK_BYTES, Hash, Node, NodeKind};
use crate::base::SnapshotId;
use crate::journal::{self, Journal, View, blobs};
use crate::project::Project;
use crate::workspace::{Batch, Form, Stamp};

/// Stores `base` with the new side of each of `changes`.
pub fn amend(project: &Project, base: &SnapshotId, changes: &Batch) -> Result<SnapshotId> {
    if changes.files.is_empty() {
        return Ok(base.clone());
    }
    let (root, blobs) = new_blobs(&project.journal, Hash::parse(base.as_bytes())?, changes)?;
    let (id, blobs) =
        (root.to_string().into(), Vec::from_iter(blobs.into_iter().map(|(hash, it)| (hash.to_string(), it))));
    match project
        .journal
        .record_snapshot(&project.identity.workspace, &id, &blobs, |view| blobs::contains(view, base))?
    {
        true => Ok(id),
        false => Err(super::SnapshotError::Unknown(base.to_string())),
    }
}

/// The root that `changes` give to `base`, and the blobs that it needs beyond those of `base`. It stores nothing.
pub(super) fn new_blobs(journal: &Journal, base: Hash, changes: &Batch) -> Result<(Hash, HashMap<Hash, Vec<u8>>)> {
    let (mut new, mut files) = (NewBlobs::default(), Vec::new());
    for file in &changes.files {
        let node = |stamp| changes.content(stamp).map(|bytes| new.file(stamp, bytes));
        files.push((&*file.path, file.new.as_ref().map(node).transpose().map_err(super::at(file.path.as_ref()))?));
    }
    let root = journal.read(|view| new.folder(view, Some(base), files))?;
    Ok((root.unwrap_or_else(|| new.add(tree::encode(&mut []))), new.0))
}

#[derive(Default)]
struct NewBlobs(HashMap<Hash, Vec<u8>>);

impl NewBlobs {
    fn add(&mut self, bytes: Vec<u8>) -> Hash {
        let hash = Hash::of(&bytes);
        self.0.insert(hash, bytes);
        hash
    }

    fn file(&mut self, stamp: &Stamp, bytes: &[u8]) -> Node {
        match stamp.form.as_made() {
            Form::File(mode) if bytes.len() as u64 > CHUNK_BYTES => {
                let chunks: Vec<_> = bytes.chunks(CHUNK_BYTES as usize).map(|it| self.add(it.to_vec())).collect();
                Node { kind: NodeKind::Chunked, mode, hash: self.add(tree::encode_chunks(&chunks)) }
            }
            Form::File(mode) => Node { kind: NodeKind::File, mode, hash: self.add(bytes.to_vec()) },
            Form::Link | Form::NewFile => Node { kind: NodeKind::Link, mode: 0, hash: self.add(bytes.to_vec()) },
        }
    }

    /// The listing `old` with `files` put in or taken out. `None` if nothing is left, since no snapshot has an empty folder.
    fn folder(
        &mut self,
        view: View,
        old: Option<Hash>,
        files: Vec<(&str, Option<Node>)>,
    ) -> journal::Result<Option<Hash>> {
        let listing = old.map(|hash| hash.load(view)).transpose()?;
        let mut entries = BTreeMap::from_iter(listing.as_deref().map(tree::decode).transpose()?.unwrap_or_default());
        let mut deeper = BTreeMap::<_, Vec<_>>::new();
        let is_folder = |node: &&Node| node.kind == NodeKind::Folder;
        for (path, node) in files {
            match (path.split_once('/'), node) {
                (Some((name, rest)), _) => deeper.entry(name.as_bytes()).or_default().push((rest, node)),
                (None, Some(node)) => _ = entries.insert(path.as_bytes(), node),
                (None, None) if entries.get(path.as_bytes()).filter(is_folder).is_some() => {}
                (None, None) => _ = entries.remove(path.as_bytes()),
            }
        }
        for (name, files) in deeper {
            let old = entries.get(name).filter(is_folder).map(|it| it.hash);
            match self.folder(view, old, files)? {
                Some(hash) => _ = entries.insert(name, Node { kind: NodeKind::Folder, mode: 0, hash }),
                None if old.is_some() => _ = entries.remove(name),
                None => {}
            }
        }
        Ok((!entries.is_empty()).then(|| self.add(tree::encode(&mut Vec::from_iter(entries)))))
    }
}
