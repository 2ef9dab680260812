//! Holding a mutation for a person, and letting it go on once. All calls block.
//!
//! An approval is bound to three digests: of the change, of the cell's record and of the
//! configuration. If any of them differs, nothing is written.

use std::path::Path;

use crate::cell::{Approval, CellResult, Refusal, Step};
use crate::journal::cells::{self, CellRow, LookupError, Seal, Stage};
use crate::journal::{JournalError, Survives};
use crate::project::Project;
use crate::tools::{Call, Proposal};
use crate::util::{now_ms, sha256_hex};
use crate::workspace::Globs;
use crate::{history, json_text};

#[derive(Debug, thiserror::Error)]
pub enum ApprovalError {
    #[error("cell {cell_id} is not waiting for an approval: {state}")]
    NotHeld { cell_id: String, state: String },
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

/// The gate itself. A dry run's copy needs nobody's say.
pub fn clear(call: &Call, proposal: Proposal<'_>) -> Result<(), Box<Approval>> {
    let rules = &call.project.config.approval;
    let guards_a_path = || {
        // The globs were checked when the configuration was read. If they fail here, fail closed.
        let Ok(globs) = Globs::new(&rules.paths) else { return true };
        proposal.paths.iter().any(|path| globs.matches(Path::new(path)))
    };
    let names_the_tool = rules.tools.iter().any(|rule| {
        rule == proposal.tool || rule.strip_suffix('*').is_some_and(|start| proposal.tool.starts_with(start))
    });
    let passes = match &call.approved_digest {
        Some(approved) => **approved == proposal.digest,
        None => call.scratch.is_some() || !(names_the_tool || !rules.paths.is_empty() && guards_a_path()),
    };
    if passes {
        return Ok(());
    }
    Err(Box::new(Approval {
        ordinal: call.ordinal,
        tool: proposal.tool.to_owned(),
        digest: proposal.digest,
        paths: proposal.paths,
        diff: proposal.diff.map(|render| render()),
        arguments: proposal.arguments.cloned(),
        expires_at_ms: now_ms().saturating_add_unsigned(rules.expires_secs * 1000),
    }))
}

/// The gate for a mutation that is known only by its arguments.
pub fn clear_call(call: &Call, tool: &str, arguments: &str) -> Result<(), Box<Approval>> {
    let digest = sha256_hex(json_text::of(&(tool, arguments)).get().as_bytes());
    let arguments = json_text::parse(arguments).unwrap_or_else(|| arguments.into());
    clear(call, Proposal { tool, digest, paths: Vec::new(), diff: None, arguments: Some(&arguments) })
}

pub fn waiting_message(cell_id: &str) -> String {
    format!(
        "the mutation has not started: it waits for a person to run `cellgate approve {cell_id}` or \
         `cellgate reject {cell_id}`; read the cell afterwards, and do not send it again"
    )
}

pub fn seal(project: &Project, row: &CellRow, steps: &[Step]) -> Seal {
    let record = json_text::of(&(&row.header, steps, &row.result.output.approval));
    Seal {
        record: sha256_hex(record.get().as_bytes()),
        config: sha256_hex(json_text::of(&project.config).get().as_bytes()),
    }
}

/// The held cell called `name` and its transcript, if nothing that it is bound to has changed.
pub fn inspect(project: &Project, name: &str) -> Result<(CellRow, Vec<Step>), ApprovalError> {
    let held = load_held(project, name)?;
    let steps = project.journal.read(|connection| cells::steps(connection, held.id()))?;
    let now = seal(project, &held, &steps);
    match &held.seal {
        Some(then) if then.config != now.config => Err(ApprovalError::ConfigChanged),
        Some(then) if then.record == now.record => Ok((held, steps)),
        _ => Err(ApprovalError::RecordChanged),
    }
}

/// Makes this process the cell's host, which only one process ever can. Gives the approved digest.
pub fn take_over(project: &Project, held: &CellRow, approver: String) -> Result<(CellRow, String), ApprovalError> {
    let mut output = held.result.output.clone();
    let digest = output.approval.take().map(|approval| approval.digest).unwrap_or_default();
    output.approved_by = Some(approver);
    history::mark_running(&mut output);
    project.owner.announce().map_err(JournalError::Io)?;
    let owner = project.owner.id().to_owned();
    let row = CellRow { result: CellResult::of(output), stage: Stage::Running, owner, seal: None, ..held.clone() };
    decide(project, held, &row).map(|()| (row, digest))
}

pub fn reject(project: &Project, name: &str, person: &str) -> Result<CellResult, ApprovalError> {
    let held = load_held(project, name)?;
    let row = closed(held.clone(), "approval_rejected", &format!("{person} rejected it"));
    decide(project, &held, &row).map(|()| row.result)
}

/// The held cell `row`, ended with its mutation refused.
pub fn closed(row: CellRow, reason: &str, why: &str) -> CellRow {
    let mut output = row.result.output;
    if let Some(Approval { ordinal, tool, .. }) = output.approval.take() {
        output.refused.push(Refusal { ordinal, tool, reason: reason.into(), message: why.into() });
    }
    output.message = Some(format!("the mutation never started: {why}"));
    CellRow { result: CellResult::of(output), stage: Stage::Ended, seal: None, ..row }
}

fn load_held(project: &Project, name: &str) -> Result<CellRow, ApprovalError> {
    let row = history::load(project, name)?;
    if row.stage == Stage::Held {
        return Ok(row);
    }
    let output = &row.result.output;
    let state = match (&output.approved_by, &output.message) {
        (Some(person), _) => format!("{person} has already approved it"),
        (None, Some(message)) => message.lines().next().unwrap_or_default().to_owned(),
        (None, None) => format!("it has ended as {}", output.verdict),
    };
    Err(ApprovalError::NotHeld { cell_id: row.id().to_owned(), state })
}

fn decide(project: &Project, held: &CellRow, row: &CellRow) -> Result<(), ApprovalError> {
    let workspace = &project.identity.workspace;
    if project.journal.write(Survives::PowerLoss, |transaction| cells::replace(transaction, workspace, held, row))? {
        return Ok(());
    }
    Err(ApprovalError::NotHeld { cell_id: held.id().to_owned(), state: "someone else has just decided".into() })
}
