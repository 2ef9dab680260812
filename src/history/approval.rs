//! A person's decision about a held cell, which lets it go on once or not at all. All calls block.
//!
//! An approval is bound to three digests: of the change, of the cell's record and of the
//! configuration. If any of them differs, nothing is written.

use crate::cell::Ending;
use crate::cell::{CellResult, Step};
use crate::journal::JournalError;
use crate::journal::cells::{self, CellRow, LookupError, Stage};
use crate::project::Project;

#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    #[error("cell {cell_id} is not waiting for an approval: {state}")]
    NotHeld { cell_id: crate::base::CellId, state: String },
    #[error(
        "the configuration has changed since the cell's host read it; put it back, \
         or restart any server, reject the cell and run it again"
    )]
    ConfigChanged,
    #[error("the cell's record has changed since the approval was asked for; reject the cell and run it again")]
    RecordChanged,
    #[error("cannot go on with the cell: {0}")]
    CannotResume(String),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error(transparent)]
    Journal(#[from] JournalError),
}

/// The held cell called `name` and its transcript, if nothing that it is bound to has changed.
pub fn inspect(project: &Project, name: &str) -> Result<(CellRow, Vec<Step>), ApprovalError> {
    let held = load_held(project, name)?;
    let (steps, record) =
        project.journal.read(|view| Ok((cells::steps(view, held.id())?, cells::record_digest(view, &held)?)))?;
    match &held.seal {
        Some(then) if then.config != project.config.digest() => Err(ApprovalError::ConfigChanged),
        Some(then) if then.record == record => Ok((held, steps)),
        _ => Err(ApprovalError::RecordChanged),
    }
}

/// Makes this process the cell's host, which only one process ever can. Gives the approved digest.
pub fn take_over(project: &Project, held: &CellRow, approver: String) -> Result<(CellRow, String), ApprovalError> {
    let mut account = held.account.clone();
    let digest = account.facts.approval.take().map(|approval| approval.digest).unwrap_or_default();
    account.facts.approved_by = Some(approver);
    account.ending = Ending::Running;
    project.owner.announce().map_err(JournalError::Io)?;
    let owner = project.owner.id().clone();
    let row = CellRow { account, stage: Stage::Running, owner, seal: None, ..held.clone() };
    decide(project, held, &row).map(|()| (row, digest))
}

pub fn reject(project: &Project, name: &str, person: &str) -> Result<CellResult, ApprovalError> {
    let held = load_held(project, name)?;
    let row = super::refine::declined(held.clone(), "approval_rejected", &format!("{person} rejected it"));
    decide(project, &held, &row).map(|()| row.account.result())
}

fn load_held(project: &Project, name: &str) -> Result<CellRow, ApprovalError> {
    let row = super::load(project, name)?;
    if row.stage == Stage::Held {
        return Ok(row);
    }
    let output = row.account.result().output;
    let state = match (&output.approved_by, &output.message) {
        (Some(person), _) => format!("{person} has already approved it"),
        (None, Some(message)) => message.lines().next().unwrap_or_default().to_owned(),
        (None, None) => format!("it has ended as {}", output.verdict),
    };
    Err(ApprovalError::NotHeld { cell_id: row.id().to_owned(), state })
}

fn decide(project: &Project, held: &CellRow, row: &CellRow) -> Result<(), ApprovalError> {
    if project.journal.decide_cell(&project.identity.workspace, held, row)? {
        return Ok(());
    }
    Err(ApprovalError::NotHeld { cell_id: held.id().to_owned(), state: "someone else has just decided".into() })
}
