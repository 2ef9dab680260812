//! Mutations whose outcome is unknown, and the ways to settle them.

use schemars::JsonSchema;
use serde::Serialize;

use crate::cell::{Effect, EffectKind};
use crate::cell::{EffectOutcome, Ordinal, Receipt};
use crate::journal::cells::{CellRow, LookupError, Stage};
use crate::project::Project;
use crate::{confine, writes};

/// A mutation that may or may not have happened.
#[derive(Debug, Serialize, JsonSchema)]
pub struct UnresolvedEffect {
    pub cell_id: String,
    pub ordinal: Ordinal,
    /// The files in doubt. No write starts in the repository until they are settled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    pub reason: String,
    /// What a person runs once they have looked.
    pub settle_with: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reconciliation {
    /// Writes of dead hosts that are now wholly old or wholly new.
    pub recovered: Vec<writes::Recovered>,
    pub unresolved: Vec<UnresolvedEffect>,
    /// No write is under way or unresolved.
    pub quiescent: bool,
    /// What a lost validator changed, and could not be taken back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum SettleError {
    #[error("cell {0} has no outside call with an unknown outcome; `cellgate reconcile` lists what is unresolved")]
    NothingUnknown(crate::base::CellId),
    #[error("cannot recover: {0}")]
    Recovery(String),
    #[error(transparent)]
    Lookup(#[from] LookupError),
}

/// Changes nothing in the workspace.
pub fn unresolved(project: &Project) -> Result<Vec<UnresolvedEffect>, LookupError> {
    let writes = writes::unresolved(project)?.into_iter().map(|write| UnresolvedEffect {
        settle_with: format!("cellgate reconcile --settle {} --keep current|old|new", write.write_id),
        cell_id: write.cell_id,
        ordinal: write.ordinal,
        paths: write.paths,
        reason: write.reason,
    });
    let calls = super::open_cells(project)?.into_iter().filter_map(|row| {
        let effect = &row.account.facts.effects()[unknown_call(&row)?];
        Some(UnresolvedEffect {
            cell_id: row.id().to_string(),
            ordinal: effect.ordinal,
            paths: Vec::new(),
            reason: format!("{} was sent and no certain reply came; look at what it acts on", effect.tool),
            settle_with: format!("cellgate reconcile --settle {} --outcome happened|not-happened", row.id()),
        })
    });
    Ok(writes.chain(calls).collect())
}

pub fn reconcile(project: &Project) -> Result<Reconciliation, SettleError> {
    let recovered = writes::reconcile(project).map_err(|error| SettleError::Recovery(error.to_string()))?.recovered;
    let warnings = confine::tidy_after_lost_jobs(project).unwrap_or_else(|error| vec![error.to_string()]);
    let unresolved = unresolved(project)?;
    Ok(Reconciliation {
        recovered,
        unresolved,
        warnings,
        quiescent: project.fence().is_some_and(|fence| fence.quiescent),
    })
}

/// Takes a person's word for whether an added tool's mutation happened.
pub fn settle_call(project: &Project, name: &str, happened: bool, person: &str) -> Result<(), SettleError> {
    let stored = super::load(project, name)?;
    let nothing_unknown = || SettleError::NothingUnknown(stored.id().to_owned());
    let position = unknown_call(&stored).ok_or_else(nothing_unknown)?;
    let mut account = stored.account.clone();
    let mut effects = account.facts.take_effects();
    let effect = &mut effects[position];
    effect.outcome = EffectOutcome::settled_mutation(happened);
    account.forget_doubt(effect.ordinal);
    account.facts.warn(format!("the outcome of call {} is the word of {person}, who settled it", effect.ordinal));
    account.facts.effect_receipt = Receipt::of(effects);
    let row = CellRow { account, unresolved: false, ..stored.clone() };
    if project.journal.decide_cell(&project.identity.workspace, &stored, &row).map_err(LookupError::from)? {
        return Ok(());
    }
    Err(nothing_unknown())
}

/// Where on the receipt an ended cell has an added tool's mutation that is still in doubt.
fn unknown_call(row: &CellRow) -> Option<usize> {
    if !row.unresolved || row.stage != Stage::Ended {
        return None;
    }
    let is_in_doubt = |it: &Effect| it.kind == EffectKind::AddedMutation && it.outcome == EffectOutcome::OutcomeUnknown;
    row.account.facts.effects().iter().position(is_in_doubt)
}
