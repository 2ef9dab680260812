//! Working out a whole batch of changes, and every reason to refuse it, before anything is written.

use std::collections::HashMap;
use std::path::Path;

use super::batch::expect_room;
use super::content::{Content, revision};
use super::edit::{self, Edit};
use super::paths::split;
use super::{Batch, Document, FileChange, Form, PathKind, Reason, Resolved, Stamp, Workspace, WriteRefusal};

#[derive(Debug)]
pub struct Change {
    pub path: String,
    pub expected_revision: Option<u64>,
    pub operation: Operation,
}

#[derive(Debug)]
pub enum Operation {
    Edit(Vec<Edit>),
    Create(String),
    Write(String),
    Delete,
    Rename(String),
}

/// What one [`Change`] comes to.
pub enum Planned {
    Put { path: Resolved, old: Option<Content>, new: Vec<u8> },
    Remove { path: Resolved, old: Content },
    Move { path: Resolved, old: Content, to: Resolved },
}

/// What became, or would become, of one [`Change`].
pub struct Outcome {
    pub path: String,
    pub to_path: Option<String>,
    pub changed: bool,
    pub old_revision: Option<u64>,
    pub new_revision: Option<u64>,
    /// The file had other names, and they still lead to the old content.
    pub breaks_hard_link: bool,
}

impl Workspace {
    /// One step for each of `changes`.
    pub fn plan(&self, changes: &[Change]) -> Result<Vec<Planned>, WriteRefusal> {
        if changes.is_empty() {
            return Err(WriteRefusal::new(Reason::EmptyBatch, "`changes` is empty; give at least one change"));
        }
        expect_room(&self.limits, changes.len(), 0)?;
        let (mut claims, mut bytes) = (Claims::default(), 0);
        let mut step = |index, change| {
            let step = self.step(change, &mut |path| claims.claim(path, index))?;
            bytes += step.bytes() as u64;
            expect_room(&self.limits, 0, bytes).map(|()| step)
        };
        let steps = changes.iter().enumerate();
        steps.map(|(index, it)| step(index, it).map_err(|refusal| refusal.at_change(index).at_path(&it.path))).collect()
    }

    fn step(
        &self,
        change: &Change,
        claim: &mut dyn FnMut(&str) -> Result<(), WriteRefusal>,
    ) -> Result<Planned, WriteRefusal> {
        let path = self.changeable(&change.path)?;
        claim(&path.entry)?;
        if matches!(change.operation, Operation::Edit(_) | Operation::Write(_)) {
            self.unprotected(&path.real)?;
            claim(&path.real)?;
        }
        let (old, new) = match &change.operation {
            Operation::Create(text) => {
                vacant(&path)?;
                (None, text.clone().into_bytes())
            }
            Operation::Edit(edits) => {
                let old = self.guarded(&path, change)?;
                let new = edit::apply(&old.bytes, edits, change.expected_revision.is_some(), self.limits.file_bytes)?;
                (Some(old), new)
            }
            Operation::Write(text) => {
                let old = self.guarded(&path, change)?;
                let new = rewritten(&old.bytes, text)?;
                (Some(old), new)
            }
            Operation::Delete => {
                let old = self.guarded_entry(&path, change)?;
                writable(&old.stamp)?;
                return Ok(Planned::Remove { path, old });
            }
            Operation::Rename(to) => {
                let old = self.guarded_entry(&path, change)?;
                let to = self
                    .changeable(to)
                    .and_then(|it| claim(&it.entry).and(vacant(&it)).map(|()| it))
                    .map_err(|it| it.at_path(to))?;
                return Ok(Planned::Move { path, old, to });
            }
        };
        if new.len() as u64 > self.limits.file_bytes {
            return Err(super::PathError::TooLarge(path.given, self.limits.file_bytes).into());
        }
        old.iter().try_for_each(|it| writable(&it.stamp))?;
        Ok(Planned::Put { path, old, new })
    }

    fn changeable(&self, path: &str) -> Result<Resolved, WriteRefusal> {
        let resolved = self.resolve(path)?;
        if resolved.entry.is_empty() || path.ends_with('/') {
            return Err(WriteRefusal::new(Reason::InvalidPath, format!("{path:?} names a folder; give a file's path")));
        }
        self.unprotected(&resolved.given).and(self.unprotected(&resolved.entry))?;
        Ok(resolved)
    }

    pub fn unprotected(&self, path: &str) -> Result<(), WriteRefusal> {
        if !self.is_protected(Path::new(path)) {
            return Ok(());
        }
        let message = format!("{path:?} is protected, so no cell may change it; ask a person to");
        Err(WriteRefusal::new(Reason::PathPolicyRejected, message))
    }

    /// The file at `path`, if it is the revision that `change` expects.
    fn guarded(&self, path: &Resolved, change: &Change) -> Result<Content, WriteRefusal> {
        let content = self.read(path)?;
        match change.expected_revision {
            Some(expected) if expected != revision(&path.real, &content.stamp.hash) => {
                Err(WriteRefusal::stale(&change.path))
            }
            None if !matches!(change.operation, Operation::Edit(_)) => {
                let message = "pass the read_revision from read_files as expected_read_revision";
                Err(WriteRefusal::new(Reason::MissingReadRevision, message))
            }
            _ => Ok(content),
        }
    }

    /// As [`Workspace::guarded`], but a link gives itself instead of the file that it leads to.
    fn guarded_entry(&self, path: &Resolved, change: &Change) -> Result<Content, WriteRefusal> {
        let content = self.guarded(path, change)?;
        Ok(if path.is_link() { self.read_link(path)? } else { content })
    }

    /// The exact change that `steps` make, and an outcome for each of them.
    pub fn batch(&self, steps: Vec<Planned>) -> (Batch, Vec<Outcome>) {
        let mut batch = Batch::default();
        let outcomes = steps.into_iter().map(|step| step.add_to(&mut batch)).collect();
        batch.made_folders = self.missing_folders(&batch.files);
        (batch.with_belongings(self), outcomes)
    }
}

impl Planned {
    fn bytes(&self) -> usize {
        match self {
            Self::Put { old, new, .. } => old.as_ref().map_or(0, |old| old.bytes.len()) + new.len(),
            Self::Remove { old, .. } | Self::Move { old, .. } => old.bytes.len(),
        }
    }

    fn add_to(self, batch: &mut Batch) -> Outcome {
        let mut keep = |Content { bytes, stamp, .. }| {
            batch.contents.insert(stamp.hash.clone(), bytes);
            Some(stamp)
        };
        let changed = |path: &Resolved, old: Option<&Content>| Outcome {
            path: path.given.clone(),
            to_path: None,
            changed: true,
            old_revision: old
                .filter(|old| old.stamp.form != Form::Link)
                .map(|old| revision(&path.real, &old.stamp.hash)),
            new_revision: None,
            breaks_hard_link: false,
        };
        match self {
            Self::Put { path, old, new } => {
                let stamp = Stamp::of(&new, old.as_ref().map_or(Form::NewFile, |old| old.stamp.form));
                let outcome =
                    Outcome { new_revision: Some(revision(&path.real, &stamp.hash)), ..changed(&path, old.as_ref()) };
                if old.as_ref().is_some_and(|old| old.stamp == stamp) {
                    return Outcome { changed: false, ..outcome };
                }
                let breaks_hard_link = old.as_ref().is_some_and(|old| old.shared);
                let (old, new) = (old.and_then(&mut keep), keep(Content { bytes: new, stamp, shared: false }));
                batch.files.push(FileChange { path: path.real, old, new, counterpart: None });
                Outcome { breaks_hard_link, ..outcome }
            }
            Self::Remove { path, old } => {
                let outcome = changed(&path, Some(&old));
                batch.files.push(FileChange { path: path.entry, old: keep(old), new: None, counterpart: None });
                outcome
            }
            Self::Move { path, old, to } => {
                let outcome = changed(&path, Some(&old));
                let new_revision = (!path.is_link()).then(|| revision(&to.entry, &old.stamp.hash));
                let (breaks_hard_link, stamp) = (old.shared, keep(old));
                let (from, onto) = (path.entry, to.entry);
                // The new name comes first, so that the content has a name at every moment.
                batch.files.extend([
                    FileChange { path: onto.clone(), old: None, new: stamp.clone(), counterpart: Some(from.clone()) },
                    FileChange { path: from, old: stamp, new: None, counterpart: Some(onto) },
                ]);
                Outcome { to_path: Some(to.given), new_revision, breaks_hard_link, ..outcome }
            }
        }
    }
}

fn vacant(path: &Resolved) -> Result<(), WriteRefusal> {
    let (reason, problem) = match path.kind {
        PathKind::Missing if !path.is_link() => return Ok(()),
        PathKind::BeneathFile if !path.is_link() => (Reason::InvalidPath, "lies beneath a file; choose another path"),
        _ => (Reason::PathExists, "already exists; read it, then `edit` or `write` it"),
    };
    Err(WriteRefusal::new(reason, format!("{:?} {problem}", path.given)))
}

/// A rename would replace a read-only file without complaint, against its owner's plain wish.
pub(super) fn writable(file: &Stamp) -> Result<(), WriteRefusal> {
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

/// Which change has each path, and which needs each path to be a folder.
#[derive(Default)]
struct Claims {
    files: HashMap<String, usize>,
    folders: HashMap<String, usize>,
}

impl Claims {
    fn claim(&mut self, path: &str, change: usize) -> Result<(), WriteRefusal> {
        let folders = std::iter::successors(Some(split(path).0), |folder| Some(split(folder).0));
        let folders: Vec<_> = folders.take_while(|folder| !folder.is_empty()).collect();
        let rivals = folders.iter().chain([&path]).filter_map(|it| self.files.get(*it)).chain(self.folders.get(path));
        if let Some(rival) = rivals.into_iter().find(|rival| **rival != change) {
            let message =
                format!("change {rival} also touches {path:?}; give each file one change, with all its edits");
            return Err(WriteRefusal::new(Reason::PathOverlap, message));
        }
        self.files.insert(path.to_owned(), change);
        self.folders.extend(folders.into_iter().map(|folder| (folder.to_owned(), change)));
        Ok(())
    }
}
