//! Making one snapshot from another and a few changes, without looking at any folder.

use std::collections::BTreeMap;

use super::Result;
use super::tree::{self, CHUNK_BYTES, Hash, Node, NodeKind};
use crate::base::SnapshotId;
use crate::journal::{self, View, blobs};
use crate::project::Project;
use crate::workspace::{Batch, Form, Stamp};

/// Stores `base` with the new side of each of `changes`, whose modes must all be known.
pub fn amend(project: &Project, base: &SnapshotId, changes: &Batch) -> Result<SnapshotId> {
    if changes.files.is_empty() {
        return Ok(base.clone());
    }
    let (mut new, mut files) = (NewBlobs::default(), Vec::new());
    for file in &changes.files {
        let node = |stamp| changes.content(stamp).map(|bytes| new.file(stamp, bytes));
        files.push((&*file.path, file.new.as_ref().map(node).transpose().map_err(super::at(file.path.as_ref()))?));
    }
    let (journal, root) = (&project.journal, Hash::parse(base.as_bytes())?);
    let root = journal.read(|view| new.folder(view, Some(root), files))?;
    let id = SnapshotId::from(root.unwrap_or_else(|| new.add(tree::encode(&mut []))).to_string());
    match journal.record_snapshot(&project.identity.workspace, &id, &new.0, |view| blobs::contains(view, base))? {
        true => Ok(id),
        false => Err(super::SnapshotError::Unknown(base.to_string())),
    }
}

#[derive(Default)]
struct NewBlobs(Vec<(String, Vec<u8>)>);

impl NewBlobs {
    fn add(&mut self, bytes: Vec<u8>) -> Hash {
        let hash = Hash::of(&bytes);
        self.0.push((hash.to_string(), bytes));
        hash
    }

    fn file(&mut self, stamp: &Stamp, bytes: &[u8]) -> Node {
        match stamp.form {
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
