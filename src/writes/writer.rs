//! The one path by which files change: lock, recovery, approval, intent, write, outcome.

use std::fmt::Display;

use super::lock::WriteLock;
use super::{WriteStatus, recovery};
use crate::base::fail_point;
use crate::base::random_id;
use crate::base::{CellId, WriteId};
use crate::cell::Approval;
use crate::journal::writes::{Obstacle, Write};
use crate::project::Project;
use crate::project::{Context, Proposal};
use crate::workspace::transaction::{Abort, Setback, Transaction};
use crate::workspace::{Batch, Reason, WriteRefusal};

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Refused(#[from] WriteRefusal),
    #[error("the change waits for a person's approval")]
    Held(Box<Approval>),
    #[error("{message}")]
    RolledBack { path: String, message: String },
    #[error("{0}, so some files may be new and some old; do not retry, but run `cellgate reconcile`")]
    Unknown(String),
}

/// What the approval rules need to know, besides the batch.
pub struct Gate<'a> {
    pub tool: &'a str,
    /// Tools whose work it can do.
    pub stands_for: &'a [&'a str],
    /// Other names for the batch's paths, by way of links.
    pub aliases: Vec<String>,
}

/// The right to make one write. Plan it while holding this, and no other cell can come between.
pub struct Writer<'a> {
    context: &'a Context,
    /// `None` in a private tree, which nobody shares and nobody recovers.
    lock: Option<WriteLock>,
    warnings: Vec<String>,
    undoes: Option<CellId>,
}

impl<'a> Writer<'a> {
    /// Waits for the lock, and finishes whatever a dead writer left.
    pub fn begin(context: &'a Context) -> Result<Self, WriteRefusal> {
        if context.tree.is_private() {
            return Ok(Self { context, lock: None, warnings: Vec::new(), undoes: None });
        }
        let lock =
            WriteLock::wait(&context.project, &|| context.is_closed()).map_err(unavailable)?.ok_or_else(closed)?;
        let reconciled = recovery::recover(&context.project, &lock).map_err(unavailable)?;
        if let Some(unresolved) = reconciled.unresolved.first() {
            let refusal = WriteRefusal::new(Reason::UnresolvedWrite, format!("no write can start: {unresolved}"));
            return Err(unresolved.paths.iter().fold(refusal, |refusal, path| refusal.at_path(path)));
        }
        let warnings = reconciled.recovered.iter().map(|recovered| format!("before this write, {recovered}")).collect();
        Ok(Self { context, lock: Some(lock), warnings, undoes: None })
    }

    /// `None` in a private tree.
    pub fn lock(&self) -> Option<&WriteLock> {
        self.lock.as_ref()
    }

    pub fn undoing(self, cell_id: &CellId) -> Self {
        Self { undoes: Some(cell_id.to_owned()), ..self }
    }

    /// Writes all of `batch` or none of it, and gives the warnings for the caller. With no `gate`
    /// it asks for no approval.
    pub fn commit(mut self, batch: &Batch, gate: Option<Gate<'_>>) -> Result<Vec<String>, WriteError> {
        if batch.files.is_empty() {
            return Ok(self.warnings);
        }
        let project = &self.context.project;
        if gate.is_some() && !project.config.protect.is_empty() {
            let names = project.with_other_names(&batch.paths()).map_err(unavailable)?;
            let mut guarded = names.iter().filter(|it| project.workspace.is_protected_place(it));
            guarded.try_for_each(|it| project.workspace.unprotected(&it.to_string_lossy()))?;
        }
        if let Some(draft) = self.context.tree.draft() {
            return Ok(draft.write(batch, self.context).map(|()| self.warnings)?);
        }
        let id = random_id();
        let transaction = Transaction::new(self.context.workspace(), &id, batch);
        if let Some(lock) = self.lock.take() {
            let write = self.intend(&lock, &transaction, gate)?;
            let record = Record { project: &self.context.project, lock, write };
            match transaction.apply(|files| record.lock.note_reached(&record.write.id, files)) {
                Ok(()) => self.warnings.extend(record.committed(&transaction)?),
                Err(failure) => return Err(record.failed(&transaction, failure)),
            }
        } else if let Some(copy) = self.context.tree.dry_copy() {
            copy.edit(batch, || {
                let applied = transaction.apply(|_| Ok(()));
                let _ = if applied.is_ok() { transaction.tidy() } else { transaction.discard(|_| true) };
                applied.map_err(|failure| WriteError::of(failure, &[]))
            })?;
        }
        self.context.changed_paths.get_or_init(|| batch.paths());
        Ok(self.warnings)
    }

    fn intend(&self, lock: &WriteLock, transaction: &Transaction, gate: Option<Gate<'_>>) -> Result<Write, WriteError> {
        let (batch, Project { identity, journal, workspace, .. }) = (transaction.batch, &*self.context.project);
        let digest = batch.digest();
        if let Some(Gate { tool, stands_for, aliases }) = gate {
            let mut paths = [batch.paths(), aliases].concat();
            paths.sort_unstable();
            paths.dedup();
            let digest = digest.clone();
            let proposal = Proposal {
                tool,
                stands_for,
                digest,
                paths,
                batch: Some(batch),
                arguments: None,
                has_stray_rule: false,
            };
            self.context.clear(proposal).map_err(WriteError::Held)?;
        }
        let write = Write {
            id: WriteId::from(transaction.id),
            repository: identity.repository.clone(),
            workspace: identity.workspace.clone(),
            location: workspace.root().strip_prefix(&identity.repository_root).map(Into::into).unwrap_or_default(),
            cell_id: self.context.cell_id.clone(),
            ordinal: self.context.ordinal,
            digest,
            status: WriteStatus::UnderWay,
            obstacle: None,
            undoes: self.undoes.clone(),
            predates_loss: false,
        };
        lock.note_reached(&write.id, 0).and_then(|()| fail_point!("write.intent")).map_err(unavailable)?;
        journal.intend_write(&write, batch).map_err(unavailable)?;
        Ok(write)
    }
}

/// A write whose intent is on the disk. From here on, no failure to record may hide what happened.
struct Record<'a> {
    project: &'a Project,
    lock: WriteLock,
    write: Write,
}

impl Record<'_> {
    fn committed(&self, transaction: &Transaction) -> Result<Vec<String>, WriteError> {
        let gap = |what: &dyn Display| {
            format!("the files were changed, but {what}; do not retry the edit, and run `cellgate reconcile`")
        };
        let mut warnings = Vec::new();
        if let Err(error) = self.project.journal.commit_write(&self.write, &transaction.made_modes()) {
            let unrecorded = |_| WriteError::Unknown(format!("the outcome could not be recorded ({error})"));
            self.lock.note_outcome(&self.write.id, WriteStatus::Committed).map_err(unrecorded)?;
            warnings.push(gap(&format_args!("the commit could not be recorded ({error})")));
        }
        match transaction.tidy() {
            Ok(kept) => warnings.extend(kept.iter().map(|path| kept_version(path))),
            Err(setback) => {
                warnings.push(gap(&format_args!("temporary files are left ({setback})")));
                return Ok(warnings);
            }
        }
        if let Err(error) = self.project.journal.end_write(&self.write, WriteStatus::Committed) {
            warnings.push(gap(&format_args!("the end of the write could not be recorded ({error})")));
        }
        Ok(warnings)
    }

    fn failed(&self, transaction: &Transaction, failure: Abort) -> WriteError {
        let (journal, mut kept) = (&self.project.journal, Vec::new());
        match &failure {
            Abort::RolledBack(_) => {
                let discarded = transaction.discard(|_| false).map(|paths| kept = paths);
                if discarded.is_err() || journal.end_write(&self.write, WriteStatus::RolledBack).is_err() {
                    // Without the note, recovery still finds the files old, or else asks a person.
                    let _ = self.lock.note_outcome(&self.write.id, WriteStatus::RolledBack);
                }
            }
            Abort::Stuck(setback) => {
                let _ = journal.note_obstacle(&self.write, &Obstacle::from(setback));
            }
        }
        WriteError::of(failure, &kept)
    }
}

impl WriteError {
    /// `kept` is what the rollback had to keep.
    fn of(failure: Abort, kept: &[String]) -> Self {
        let besides: String = kept.iter().map(|path| format!("; {}", kept_version(path))).collect();
        match failure {
            Abort::RolledBack(Setback::Conflict(path)) => {
                let mut refusal = WriteRefusal::stale(&path);
                refusal.message += &besides;
                refusal.into()
            }
            Abort::RolledBack(setback) => Self::RolledBack {
                path: setback.path().into(),
                message: format!("{setback}; the write was rolled back, and every file is as it was{besides}"),
            },
            Abort::Stuck(setback) => {
                Self::Unknown(format!("the write failed and could not be rolled back ({setback})"))
            }
        }
    }
}

pub(super) fn kept_version(path: &str) -> String {
    format!("another program wrote to a file that it had open during the edit; its version is at {path:?}")
}

pub fn unavailable(cause: impl Display) -> WriteRefusal {
    WriteRefusal::new(
        Reason::JournalUnavailable,
        format!("no file was changed, as the state folder cannot be used: {cause}"),
    )
}

fn closed() -> WriteRefusal {
    WriteRefusal::new(
        Reason::FrontendClosed,
        "the cell ended while this write was waiting for another; no file was changed",
    )
}
