//! A lock file that a validator moves after a cell's edit joins that edit, in its diff and in its undo. In a draft
//! it joins the draft, which would otherwise land a manifest without the lock file that goes with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Folder, Job};
use crate::base::CellId;
use crate::confine::Sandbox;
use crate::journal::Journal;
use crate::journal::writes::{self, Write};
use crate::project::Context;
use crate::toolchains::{is_lock_file, is_manifest};
use crate::workspace::{Batch, Content, FileChange, Form, Source, Stamp, Workspace};

/// In a job's folder: the lock files that it brought up to date, and that its draft does not have yet.
const UNJOINED: &str = "lock-files.json";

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

    /// Records how those that are the job's `own` doing differ in `source`. An undo must not take back the change
    /// that a person's own install has made meanwhile. An error is a warning for the caller.
    pub fn join_edit(mut self, source: &Source, own: impl Fn(&Path) -> bool) -> Result<(), String> {
        let mut after = contents(self.workspace, source);
        let paths: std::collections::BTreeSet<_> = self.before.keys().chain(after.keys()).cloned().collect();
        let mut batch = Batch::default();
        for path in paths {
            let sides = [self.before.remove(&path), after.remove(&path)];
            if !own(path.as_ref()) || sides.iter().any(|it| matches!(it, Some(None))) {
                continue;
            }
            let [old, new] = sides.map(Option::flatten);
            if old.as_ref().map(|it| &it.bytes) != new.as_ref().map(|it| &it.bytes) {
                let [old, new] = [old, new].map(|side| Some(add_content(&mut batch, side?)));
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

fn add_content(batch: &mut Batch, Content { bytes, stamp, .. }: Content) -> Stamp {
    batch.contents.insert(stamp.hash.clone(), bytes);
    stamp
}

/// Whether `edited` has a manifest that `lock_file` goes with. With no sandbox, nothing else tells who changed that.
pub(super) fn follows_from(lock_file: &Path, edited: &[String]) -> bool {
    let is_beneath = |path: &Path| lock_file.parent().is_some_and(|folder| path.starts_with(folder));
    edited.iter().map(Path::new).any(|it| is_manifest(it) && is_beneath(it))
}

fn contents(workspace: &Workspace, Source { files, around }: &Source) -> Contents {
    let listed = files.entries.iter().map(|it| (&it.path, it.metadata.is_file()));
    let ignored = around.ignored.iter().map(|it| (&it.path, it.kind.is_file()));
    let lock_files = listed.chain(ignored).filter(|(path, is_file)| *is_file && is_lock_file(path));
    let read = |path: &str| workspace.resolve(path).and_then(|file| workspace.read(&file)).ok();
    lock_files.filter_map(|(path, _)| path.to_str()).map(|path| (path.to_owned(), read(path))).collect()
}

impl Folder {
    pub(super) fn store_lock_files(&self, locks: &[&(PathBuf, Vec<u8>)]) -> io::Result<()> {
        let locks: Vec<_> = locks.iter().filter_map(|(path, bytes)| Some((path.to_str()?, bytes))).collect();
        fs::write(self.join(UNJOINED), serde_json::to_vec(&locks)?)
    }

    /// Whether the job ran with other lock files than its snapshot has.
    pub fn has_unjoined_lock_files(&self) -> bool {
        self.join(UNJOINED).exists()
    }
}

/// Gives the call's draft the lock files that `job` ran with, so that its result speaks of the draft as it is then.
/// Says what it did.
pub fn join_draft(call: &Context, job: &mut Job) -> Option<String> {
    let (draft, file) = (call.tree.draft()?, Folder::of(&call.project.state, &job.id).join(UNJOINED));
    let (locks, mut batch): (Vec<(String, Vec<u8>)>, _) =
        (serde_json::from_slice(&fs::read(&file).ok()?).ok()?, Batch::default());
    for (path, bytes) in locks {
        let old = call.workspace().resolve(&path).and_then(|it| call.workspace().read(&it)).ok();
        let new = Stamp::of(&bytes, old.as_ref().map_or(Form::NewFile, |it| it.stamp.form));
        batch.contents.insert(new.hash.clone(), bytes);
        let old = old.map(|it| add_content(&mut batch, it));
        batch.files.push(FileChange { path, old, new: Some(new), counterpart: None });
    }
    let paths = batch.paths().join(", ");
    if let Err(refusal) = draft.write(&batch, call) {
        return Some(format!("the validator brought {paths} up to date, and the draft could not take that: {refusal}"));
    }
    let tree = draft.snapshot().0;
    if call.project.journal.move_job_to(&job.id, &tree).is_ok() && fs::remove_file(file).is_ok() {
        job.source_state.source_digest = job.source_state.source_digest.take().map(|_| tree.to_string());
    }
    Some(format!("the validator brought {paths} up to date, and that has joined the draft"))
}
