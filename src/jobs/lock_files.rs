//! A lock file that a validator moves after a cell's edit joins that edit, in its diff and in its undo.

use std::collections::BTreeMap;

use crate::base::CellId;
use crate::confine::Sandbox;
use crate::journal::Journal;
use crate::journal::writes::{self, Write};
use crate::toolchains::is_lock_file;
use crate::workspace::{Batch, Content, FileChange, Source, Workspace};

/// Each lock file by its path. One that cannot be read has no content, and is left out of the edit.
type Contents = BTreeMap<String, Option<Content>>;

pub(super) struct LockFiles<'a> {
    journal: &'a Journal,
    workspace: &'a Workspace,
    edit: Write,
    before: Contents,
}

impl<'a> LockFiles<'a> {
    /// The lock files as they are now, if the cell has made an edit.
    pub fn after_edit(journal: &'a Journal, cell_id: &CellId, sandbox: &'a Sandbox) -> Option<Self> {
        let edit = journal.read(|view| writes::committed(view, cell_id)).ok()??;
        let workspace = sandbox.workspace();
        Some(Self { journal, workspace, edit, before: contents(workspace, sandbox.source().ok()?) })
    }

    /// Records how they differ in `source`. An error is a warning for the caller.
    pub fn join_edit(mut self, source: &Source) -> Result<(), String> {
        let mut after = contents(self.workspace, source);
        let paths: std::collections::BTreeSet<_> = self.before.keys().chain(after.keys()).cloned().collect();
        let mut batch = Batch::default();
        for path in paths {
            let sides = [self.before.remove(&path), after.remove(&path)];
            if sides.iter().any(|it| matches!(it, Some(None))) {
                continue;
            }
            let [old, new] = sides.map(Option::flatten);
            if old.as_ref().map(|it| &it.bytes) != new.as_ref().map(|it| &it.bytes) {
                let [old, new] = [old, new].map(|side| {
                    let Content { bytes, stamp, .. } = side?;
                    batch.contents.insert(stamp.hash.clone(), bytes);
                    Some(stamp)
                });
                batch.files.push(FileChange { path, old, new, counterpart: None });
            }
        }
        if batch.files.is_empty() {
            return Ok(());
        }
        self.journal.note_sequel(&self.edit, &batch).map_err(|error| {
            format!(
                "the change to {} could not be recorded ({error}), so an undo will leave it",
                batch.paths().join(", ")
            )
        })
    }
}

fn contents(workspace: &Workspace, Source { files, around }: &Source) -> Contents {
    let listed = files.entries.iter().map(|it| (&it.path, it.metadata.is_file()));
    let ignored = around.ignored.iter().map(|it| (&it.path, it.kind.is_file()));
    let lock_files = listed.chain(ignored).filter(|(path, is_file)| *is_file && is_lock_file(path));
    let read = |path: &str| workspace.resolve(path).and_then(|file| workspace.read(&file)).ok();
    lock_files.filter_map(|(path, _)| path.to_str()).map(|path| (path.to_owned(), read(path))).collect()
}
