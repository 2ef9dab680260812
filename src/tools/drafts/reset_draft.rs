//! `reset_draft`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::land_draft::DraftChange;
use crate::base::blocking;
use crate::cell::Class;
use crate::drafts;
use crate::tools::files::Written;
use crate::tools::{Answer, Call, Tool};

pub struct ResetDraft;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResetArguments {
    draft: Option<String>,
    /// Files or folders. Default: all.
    paths: Option<Vec<String>>,
}

impl Tool for ResetDraft {
    type Arguments = ResetArguments;
    type Output = Written<DraftChange>;

    const NAME: &str = "reset_draft";
    const DESCRIPTION: &str = "Drops a draft's changes, so that those files are as the project has them.";
    const CLASS: Class = Class::Mutation;

    async fn call(
        &self,
        ResetArguments { draft, paths }: ResetArguments,
        Call { context: call }: Call,
    ) -> Answer<Self::Output> {
        blocking(move || {
            match super::own_draft(&call, draft.as_deref()).map(|it| drafts::reset(it, paths.as_deref(), &call)) {
                Ok(Ok(reset)) => DraftChange::answer(reset.paths, Vec::from_iter(reset.warning)),
                Ok(Err(refusal)) => Written::failure(refusal.into()),
                Err(rejection) => *rejection,
            }
        })
        .await
    }
}
