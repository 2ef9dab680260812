//! `land_draft`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::blocking;
use crate::cell::{ChildFailureKind, Class};
use crate::drafts::{self, Landed};
use crate::project::Context;
use crate::toolchains::expect_action;
use crate::tools::files::{EditProjectFiles, Written};
use crate::tools::run_command::RunCommand;
use crate::tools::{Answer, Call, Tool};
use crate::writes::Gate;

pub struct LandDraft;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LandArguments {
    draft: Option<String>,
    /// Actions that must have passed on exactly what would land.
    require: Option<Vec<String>>,
}

/// What landing or resetting a draft did.
#[derive(Serialize, JsonSchema)]
pub struct DraftChange {
    state_changed: bool,
    changed_paths: Vec<String>,
}

impl DraftChange {
    pub fn answer(changed_paths: Vec<String>, warnings: Vec<String>) -> Answer<Written<Self>> {
        let state_changed = !changed_paths.is_empty();
        Written::answer(Self { state_changed, changed_paths }, state_changed, warnings)
    }
}

impl Tool for LandDraft {
    type Arguments = LandArguments;
    type Output = Written<DraftChange>;

    const NAME: &str = "land_draft";
    const DESCRIPTION: &str = "Makes a draft's changes in the project, all or none, and ends it.";
    const CLASS: Class = Class::Landing;

    async fn call(&self, arguments: LandArguments, Call { context: call }: Call) -> Answer<Self::Output> {
        blocking(move || land(arguments, &call).unwrap_or_else(|refusal| *refusal)).await
    }
}

type Reply = Answer<Written<DraftChange>>;

fn land(LandArguments { draft, require }: LandArguments, call: &Context) -> Result<Reply, Box<Reply>> {
    let (draft, required) = (super::own_draft(call, draft.as_deref())?, require.unwrap_or_default());
    let known = required.iter().try_for_each(|action| expect_action(&call.project.config.validators, action));
    known.map_err(|error| {
        Answer::rejected(ChildFailureKind::InvalidArguments, format!("bad arguments for land_draft: {error}"))
    })?;
    let gate =
        Gate { tool: LandDraft::NAME, stands_for: &[EditProjectFiles::NAME, RunCommand::NAME], aliases: Vec::new() };
    let Landed { changed_paths, warnings } = drafts::land(draft, &required, call, gate).map_err(Written::failure)?;
    Ok(DraftChange::answer(changed_paths, warnings))
}
