//! The one path by which files change: turn, recovery, approval, intent, write, outcome.

use std::fmt::Display;

use super::turn::{Turn, take_turn_unless};
use super::{WriteStatus, recovery};
use crate::cell::Approval;
use crate::fail_point::fail_point;
use crate::journal::writes::{self as rows, Obstacle, Write};
use crate::journal::{self, Survives};
use crate::project::Project;
use crate::tools::{Call, Proposal};
use crate::util::random_id;
use crate::workspace::transaction::{Failure, Setback, Transaction};
use crate::workspace::{Batch, Reason, Refusal};

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the change waits for a person's approval")]
    Held(Box<Approval>),
    #[error("{0}; the write was rolled back, and every file is as it was")]
    RolledBack(Setback),
    #[error("{0}, so some files may be new and some old; do not retry, but run `cellgate reconcile`")]
    Unknown(String),
}

/// What the approval rules need to know, besides the batch.
pub struct Gate<'a> {
    pub tool: &'a str,
    /// Other names for the batch's paths, by way of links.
    pub aliases: Vec<String>,
}

/// The right to make one write. Plan it while holding this, and no other cell can come between.
pub struct Writer<'a> {
    call: &'a Call,
    /// `None` in a dry run's private copy, which nobody shares and nobody recovers.
    turn: Option<Turn>,
    warnings: Vec<String>,
    undoes: Option<String>,
}

impl<'a> Writer<'a> {
    /// Waits for the turn, and finishes whatever a dead writer left.
    pub fn begin(call: &'a Call) -> Result<Self, Refusal> {
        if call.scratch.is_some() {
            return Ok(Self { call, turn: None, warnings: Vec::new(), undoes: None });
        }
        let turn = take_turn_unless(&call.project, || call.is_closed()).map_err(unavailable)?.ok_or_else(closed)?;
        let reconciled = recovery::recover(&call.project, &turn).map_err(unavailable)?;
        if let Some(unresolved) = reconciled.unresolved.first() {
            let refusal = Refusal::new(Reason::UnresolvedWrite, format!("no write can start: {unresolved}"));
            return Err(unresolved.paths.iter().fold(refusal, |refusal, path| refusal.at_path(path)));
        }
        let warnings = reconciled.recovered.iter().map(|recovered| format!("before this write, {recovered}")).collect();
        Ok(Self { call, turn: Some(turn), warnings, undoes: None })
    }

    pub fn undoing(self, cell_id: &str) -> Self {
        Self { undoes: Some(cell_id.to_owned()), ..self }
    }

    /// Writes all of `batch` or none of it, and gives the warnings for the caller. With no `gate`
    /// it asks for no approval.
    pub fn commit(mut self, batch: &Batch, gate: Option<Gate<'_>>) -> Result<Vec<String>, WriteError> {
        if batch.files.is_empty() {
            return Ok(self.warnings);
        }
        let id = random_id();
        let transaction = Transaction { workspace: self.call.workspace(), id: &id, batch };
        match self.turn.take() {
            Some(turn) => {
                let write = self.intend(&turn, &transaction, gate)?;
                let record = Record { project: &self.call.project, turn, write };
                match transaction.apply() {
                    Ok(()) => self.warnings.extend(record.committed(&transaction)?),
                    Err(failure) => return Err(record.failed(&transaction, failure)),
                }
            }
            None => {
                let applied = transaction.apply();
                let _ = if applied.is_ok() { transaction.tidy().map(drop) } else { transaction.discard() };
                applied?;
            }
        }
        Ok(self.warnings)
    }

    fn intend(&self, turn: &Turn, transaction: &Transaction, gate: Option<Gate<'_>>) -> Result<Write, WriteError> {
        let (batch, Project { identity, journal, workspace, .. }) = (transaction.batch, &*self.call.project);
        let digest = batch.digest();
        if let Some(Gate { tool, aliases }) = gate {
            let mut paths = [batch.paths(), aliases].concat();
            paths.sort_unstable();
            paths.dedup();
            let diff = || batch.diff();
            let proposal = Proposal { tool, digest: digest.clone(), paths, diff: Some(&diff), arguments: None };
            self.call.clearance(proposal).map_err(WriteError::Held)?;
        }
        let write = Write {
            id: transaction.id.to_owned(),
            repository: identity.repository.clone(),
            workspace: identity.workspace.clone(),
            location: workspace.root().strip_prefix(&identity.repository_root).map(Into::into).unwrap_or_default(),
            cell_id: self.call.cell_id.clone(),
            ordinal: self.call.ordinal,
            digest,
            status: WriteStatus::UnderWay,
            obstacle: None,
            undoes: self.undoes.clone(),
        };
        turn.reserve_note().and_then(|()| fail_point!("write.intent")).map_err(unavailable)?;
        journal.write(Survives::PowerLoss, |journal| rows::intend(journal, &write, batch)).map_err(unavailable)?;
        Ok(write)
    }
}

/// A write whose intent is on the disk. From here on, no failure to record may hide what happened.
struct Record<'a> {
    project: &'a Project,
    turn: Turn,
    write: Write,
}

impl Record<'_> {
    fn committed(&self, transaction: &Transaction) -> Result<Vec<String>, WriteError> {
        let gap = |what: &dyn Display| {
            format!("the files were changed, but {what}; do not retry the edit, and run `cellgate reconcile`")
        };
        let mut warnings = Vec::new();
        let recorded = self.project.journal.write(Survives::PowerLoss, |journal| {
            fail_point!("write.commit")?;
            rows::set_status(journal, &self.write, WriteStatus::Committed)
        });
        if let Err(error) = recorded {
            let unrecorded = |_| WriteError::Unknown(format!("the outcome could not be recorded ({error})"));
            self.turn.leave_note(&self.write.id, WriteStatus::Committed).map_err(unrecorded)?;
            warnings.push(gap(&format_args!("the commit could not be recorded ({error})")));
        }
        match transaction.tidy() {
            Ok(kept) => warnings.extend(kept.iter().map(|path| {
                format!("another program wrote to a file that it had open during the edit; its version is at {path:?}")
            })),
            Err(setback) => {
                warnings.push(gap(&format_args!("temporary files are left ({setback})")));
                return Ok(warnings);
            }
        }
        if let Err(error) = self.settle(WriteStatus::Committed) {
            warnings.push(gap(&format_args!("the end of the write could not be recorded ({error})")));
        }
        Ok(warnings)
    }

    fn failed(&self, transaction: &Transaction, failure: Failure) -> WriteError {
        match &failure {
            Failure::RolledBack(_) => {
                if transaction.discard().is_err() || self.settle(WriteStatus::RolledBack).is_err() {
                    // Without the note, recovery still finds the files old, or else asks a person.
                    let _ = self.turn.leave_note(&self.write.id, WriteStatus::RolledBack);
                }
            }
            Failure::Stuck(setback) => {
                // Recovery will find the obstacle again.
                let obstacle = Obstacle::from(setback);
                let _ =
                    self.project.journal.write(Survives::Crash, |it| rows::set_obstacle(it, &self.write, &obstacle));
            }
        }
        failure.into()
    }

    fn settle(&self, status: WriteStatus) -> journal::Result<()> {
        // A commit is on the disk already, and recovery can redo the rest.
        let survives = if status == WriteStatus::Committed { Survives::Crash } else { Survives::PowerLoss };
        self.project.journal.write(survives, |journal| {
            fail_point!("write.settle")?;
            rows::settle(journal, &self.write, status)
        })
    }
}

impl From<Failure> for WriteError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::RolledBack(Setback::Conflict(path)) => Refusal::stale(&path).into(),
            Failure::RolledBack(setback) => Self::RolledBack(setback),
            Failure::Stuck(setback) => {
                Self::Unknown(format!("the write failed and could not be rolled back ({setback})"))
            }
        }
    }
}

pub(super) fn unavailable(cause: impl Display) -> Refusal {
    Refusal::new(
        Reason::JournalUnavailable,
        format!("no file was changed, as the state folder cannot be used: {cause}"),
    )
}

fn closed() -> Refusal {
    Refusal::new(Reason::FrontendClosed, "the cell ended while this write was waiting for another; no file was changed")
}
