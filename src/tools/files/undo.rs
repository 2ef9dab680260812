//! `undo_cell`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::written::{WriteState, Written};
use crate::base::blocking;
use crate::cell::EffectKind;
use crate::cell::{Class, Effect};
use crate::history;
use crate::journal::cells::Stage;
use crate::project::Context;
use crate::tools::{Answer, Call, Tool};
use crate::workspace::{Reason, WriteRefusal};
use crate::writes::{self, Gate, WriteError};

pub struct UndoCell;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UndoArguments {
    /// The cell's id, or a unique prefix of it.
    cell_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct UndoOutput {
    undone_cell_id: String,
    changed: bool,
    state_changed: bool,
    execution_state: WriteState,
    changed_paths: Vec<String>,
}

impl Tool for UndoCell {
    type Arguments = UndoArguments;
    type Output = Written<UndoOutput>;

    const NAME: &'static str = "undo_cell";
    const DESCRIPTION: &'static str = "Takes back a cell's edit: bytes, modes, renames and the folders that it made. \
        If a file has changed since, it changes nothing. The undo is a cell too, and can be undone.";
    const CLASS: Class = Class::Mutation;

    async fn call(&self, arguments: UndoArguments, Call { context: call }: Call) -> Answer<Self::Output> {
        blocking(move || undo(&arguments.cell_id, &call).unwrap_or_else(Written::failure)).await
    }
}

fn undo(name: &str, call: &Context) -> Result<Answer<Written<UndoOutput>>, WriteError> {
    let cell =
        history::load(&call.project, name).map_err(|error| WriteRefusal::new(Reason::NotFound, error.to_string()))?;
    let cell_id = cell.id().to_owned();
    if cell_id == call.cell_id {
        return Err(
            WriteRefusal::new(Reason::NotFound, format!("{name:?} is this very call; give the cell's id")).into()
        );
    }
    if cell.stage == Stage::Imported {
        let message = format!("cell {cell_id} was pulled from a store; undo it in the workspace where it ran");
        return Err(WriteRefusal::new(Reason::NothingToUndo, message).into());
    }
    let is_added_mutation = |effect: &&Effect| effect.kind == EffectKind::AddedMutation;
    if let Some(Effect { tool, .. }) = cell.account.facts.effects().iter().find(is_added_mutation) {
        let message =
            format!("undo cannot cover {tool}, as only file edits are journalled; take it back where it acted");
        return Err(WriteRefusal::new(Reason::NothingToUndo, message).into());
    }
    let (batch, warnings) =
        writes::undo(call, &cell_id, Some(Gate { tool: UndoCell::NAME, stands_for: &[], aliases: Vec::new() }))?;
    let output = UndoOutput {
        undone_cell_id: cell_id.to_string(),
        changed: true,
        state_changed: true,
        execution_state: WriteState::Completed,
        changed_paths: batch.paths(),
    };
    Ok(Written::answer(output, true, warnings))
}
