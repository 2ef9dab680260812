//! A snapshot's files by their paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Result;
use super::checkout::chunks;
use super::tree::{self, Hash, Node, NodeKind};
use crate::base::SnapshotId;
use crate::journal::Journal;
use crate::workspace::Form;

pub struct Files<'a> {
    journal: &'a Journal,
    nodes: BTreeMap<PathBuf, Node>,
}

impl<'a> Files<'a> {
    pub fn of(journal: &'a Journal, snapshot: &SnapshotId) -> Result<Self> {
        let root = Hash::parse(snapshot.as_bytes())?;
        let all = journal.read(|view| tree::compare(None, root, &|hash| hash.load(view)))?;
        let nodes = all.into_iter().filter_map(|it| Some((it.path, it.new.filter(|it| it.kind != NodeKind::Folder)?)));
        Ok(Self { journal, nodes: nodes.collect() })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.nodes.contains_key(path)
    }

    /// The file at `path`, or those in the folder there.
    pub fn at_or_in(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        self.nodes.range(path.to_owned()..).map(|(it, _)| it).take_while(move |it| it.starts_with(path))
    }

    /// A file's bytes, or a link's target.
    pub fn read(&self, path: &Path) -> Result<Option<(Form, Vec<u8>)>> {
        let Some(&node) = self.nodes.get(path) else { return Ok(None) };
        let parts: Vec<_> = self.journal.read(|view| chunks(view, node)?.iter().map(|it| it.load(view)).collect())?;
        Ok(Some((if node.kind == NodeKind::Link { Form::Link } else { Form::File(node.mode) }, parts.concat())))
    }
}
