//! Planning a change to one path.

use super::{New, Old, Operation, PathChange, Place, Planner};
use crate::base::permitted_bits;
use crate::workspace::edit::{self, Edit};
use crate::workspace::{Content, Document, Form, PathKind, Reason, Resolved, Stamp, WriteRefusal, revision};

impl Planner<'_> {
    pub(super) fn add_change(&mut self, change: &PathChange) -> Result<(), WriteRefusal> {
        let (old, place, bytes) = match &change.operation {
            Operation::Create(text) => (None, self.claimed_vacancy(&change.path)?, Some(text.clone().into_bytes())),
            Operation::Edit(edits) => {
                let old = self.guarded_target(change)?;
                let (place, bytes) = (old.place.clone(), self.edited(&old, edits, change)?);
                (Some(old), place, bytes)
            }
            Operation::Write(text) => {
                let old = self.guarded_target(change)?;
                let (place, bytes) = (old.place.clone(), rewritten(&old.content.bytes, text)?);
                (Some(old), place, Some(bytes))
            }
            Operation::Delete { .. } | Operation::Rename { .. } => return self.add_removal(change),
        };
        let form = with_execution(old.as_ref().map_or(Form::NewFile, |it| it.content.stamp.form), change.executable);
        self.add_step(old, Some(New { place, form, bytes }))
    }

    /// Like `rm` and `mv`, it acts on a link itself.
    fn add_removal(&mut self, change: &PathChange) -> Result<(), WriteRefusal> {
        let entry = self.entry(&change.path)?;
        if entry.kind == PathKind::Folder {
            return self.defer_folder(entry, change);
        }
        self.claim(&entry.entry)?;
        let old = Old::at(&entry, self.workspace.read_entry(&entry)?);
        match self.workspace.resolve(&change.path) {
            Ok(target) if !target.is_link() => guard(&target, &old.content, change)?,
            Ok(target) if target.kind == PathKind::File => guard(&target, &self.workspace.read(&target)?, change)?,
            // No read gives a revision of such a link.
            _ => {}
        }
        let Operation::Rename { to, edits } = &change.operation else { return self.add_step(Some(old), None) };
        let (place, form) = (self.claimed_vacancy(to).map_err(|it| it.at_path(to))?, old.content.stamp.form);
        if form == Form::Link && (!edits.is_empty() || change.executable.is_some()) {
            let message = "it is a link; rename it alone, and change the file that it leads to in a change of its own";
            return Err(WriteRefusal::new(Reason::InvalidChange, message));
        }
        let new =
            New { place, form: with_execution(form, change.executable), bytes: self.edited(&old, edits, change)? };
        self.add_step(Some(old), Some(new))
    }

    pub(super) fn claimed_vacancy(&mut self, path: &str) -> Result<Place, WriteRefusal> {
        // Two changes to one path are a better thing to name than that it exists.
        if let Some(entry) = self.entry(path).ok().filter(|it| it.kind == PathKind::File) {
            self.claim(&entry.entry)?;
        }
        let place = self.vacancy(path)?;
        self.claim(&place.path).map(|()| place)
    }

    fn guarded_target(&mut self, change: &PathChange) -> Result<Old, WriteRefusal> {
        let target = self.target(&change.path)?;
        self.claim(&target.entry).and(self.claim(&target.real))?;
        let content = self.workspace.read(&target)?;
        guard(&target, &content, change).map(|()| Old::at(&target, content))
    }

    fn edited(&self, old: &Old, edits: &[Edit], change: &PathChange) -> Result<Option<Vec<u8>>, WriteRefusal> {
        let (is_guarded, room) = (change.expected_revision.is_some(), self.workspace.limits.file_bytes);
        (!edits.is_empty()).then(|| edit::apply(&old.content.bytes, edits, is_guarded, room)).transpose()
    }
}

impl Old {
    pub(super) fn at(path: &Resolved, content: Content) -> Self {
        Self { place: Place { given: path.given.clone(), path: path.real.clone() }, content }
    }
}

/// Refuses any other revision than `change` expects.
fn guard(path: &Resolved, content: &Content, change: &PathChange) -> Result<(), WriteRefusal> {
    match change.expected_revision {
        Some(expected) if expected != revision(&path.real, &content.stamp.hash) => {
            Err(WriteRefusal::stale(&change.path))
        }
        None if !matches!(change.operation, Operation::Edit(_)) => {
            let message = "pass the read_revision from read_files as expected_read_revision";
            Err(WriteRefusal::new(Reason::MissingReadRevision, message))
        }
        _ => Ok(()),
    }
}

/// Whoever may read an executable file may run it.
pub(super) fn with_execution(form: Form, executable: Option<bool>) -> Form {
    match (form, executable) {
        (Form::NewFile, Some(true)) => Form::File(permitted_bits() | 0o100),
        (Form::File(mode), Some(true)) if mode & 0o100 == 0 => Form::File(mode | 0o100 | (mode & 0o444) >> 2),
        (Form::File(mode), Some(false)) => Form::File(mode & !0o111),
        _ => form,
    }
}

/// A rename would replace a read-only file without complaint, against its owner's plain wish.
pub fn writable(file: &Stamp) -> Result<(), WriteRefusal> {
    match file.form {
        Form::File(mode) if mode & 0o222 == 0 => Err(WriteRefusal::new(
            Reason::PathPolicyRejected,
            "the file is read-only; a person can allow it with `chmod u+w`",
        )),
        _ => Ok(()),
    }
}

fn rewritten(old: &[u8], text: &str) -> Result<Vec<u8>, WriteRefusal> {
    let problem = match Document::decode(old) {
        Some(document) if !document.is_lossy() => return Ok(document.rewrite(text)),
        Some(_) => "the file holds bytes that are not UTF-8, which `write` would lose; use `edit`, which keeps them",
        None => "the file is binary, and only text can be written",
    };
    Err(WriteRefusal::new(Reason::InvalidChange, problem))
}
