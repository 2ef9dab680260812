//! `list_drafts`, `read_draft` and `drop_draft`, for direct calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::blocking;
use crate::cell::Class;
use crate::drafts::{self, Check, DraftError};
use crate::tools::{Answer, Call, Tool};

pub struct ListDrafts;
pub struct ReadDraft;
pub struct DropDraft;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDraftsArguments {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedDraft {
    draft: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DraftSummary {
    pub name: String,
    pub changed_paths: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DraftList {
    /// The one that was used last comes first.
    pub drafts: Vec<DraftSummary>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DraftDetail {
    pub name: String,
    pub changed_paths: Vec<String>,
    pub diff: String,
    /// These have changed in the project too, so the draft cannot land until they are reset.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_paths: Vec<String>,
    /// The runs on exactly the tree that landing would give now.
    pub validation: Vec<Check>,
}

fn answer<T>(outcome: Result<T, DraftError>) -> Answer<T> {
    outcome.map_or_else(|error| Answer::not_started(error.kind(), error.to_string()), Answer::done)
}

impl Tool for ListDrafts {
    type Arguments = ListDraftsArguments;
    type Output = DraftList;

    const NAME: &str = "list_drafts";
    const DESCRIPTION: &str = "The drafts that have not landed.";
    const CLASS: Class = Class::Read;

    async fn call(&self, _: ListDraftsArguments, Call { context: call }: Call) -> Answer<DraftList> {
        let summary = |(name, changed_paths)| DraftSummary { name, changed_paths };
        answer(
            blocking(move || drafts::list(&call.project))
                .await
                .map(|all| DraftList { drafts: all.into_iter().map(summary).collect() }),
        )
    }
}

impl Tool for ReadDraft {
    type Arguments = NamedDraft;
    type Output = DraftDetail;

    const NAME: &str = "read_draft";
    const DESCRIPTION: &str = "A draft's diff and validation.";
    const CLASS: Class = Class::Read;

    async fn call(&self, NamedDraft { draft: name }: NamedDraft, Call { context: call }: Call) -> Answer<DraftDetail> {
        let read = move || {
            let (changes, validation) = drafts::read(&call.project, &name, &|| call.is_closed())?;
            let stale_paths = call.workspace().conflicts_with(&changes);
            Ok(DraftDetail { name, changed_paths: changes.paths(), diff: changes.diff(), stale_paths, validation })
        };
        answer(blocking(read).await)
    }
}

impl Tool for DropDraft {
    type Arguments = NamedDraft;
    type Output = DraftSummary;

    const NAME: &str = "drop_draft";
    const DESCRIPTION: &str = "Throws a draft away.";
    const CLASS: Class = Class::Control;

    async fn call(&self, NamedDraft { draft: name }: NamedDraft, Call { context: call }: Call) -> Answer<DraftSummary> {
        let discard = move || {
            drafts::discard(&call.project, &name, &|| call.is_closed())
                .map(|changed_paths| DraftSummary { name, changed_paths })
        };
        answer(blocking(discard).await)
    }
}
