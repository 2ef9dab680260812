//! `read_cell`.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::{blocking, shorten};
use crate::cell::{CellOutput, CellResult, ChildFailureKind, Class, Mode};
use crate::history;
use crate::journal::cells::{self, LookupError};
use crate::project::Project;
use crate::tools::{Answer, Call, Tool};

/// Escaped once more, a page still fits where clients cut a result.
const PAGE_BYTES: usize = 16_000;

pub struct ReadCell;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadCellArguments {
    /// An id, a unique prefix, or "last".
    cell_id: Option<String>,
    idempotency_key: Option<String>,
    /// From 1: gives long output in parts.
    page: Option<NonZeroUsize>,
}

/// The cell's `output`, as it stands now.
#[derive(Serialize, JsonSchema)]
pub struct ReadCellOutput {
    /// The script ran to its end.
    success: bool,
    mode: Mode,
    session_id: String,
    #[serde(flatten)]
    output: CellOutput,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<Page>,
}

/// Joined in order, the pages' texts are the JSON of `{content, result, diff}`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CellPage")]
struct Page {
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page: Option<usize>,
}

impl Page {
    /// Takes all that can be long out of `output`.
    fn of(output: &mut CellOutput, number: NonZeroUsize) -> Self {
        let diff = output.diff.take().or_else(|| output.approval.as_mut()?.diff.take());
        output.images.clear();
        let whole =
            json!({"content": std::mem::take(&mut output.content), "result": output.result.take(), "diff": diff});
        let whole = whole.to_string();
        let [start, end] =
            [number.get() - 1, number.get()].map(|it| whole.floor_char_boundary(it.saturating_mul(PAGE_BYTES)));
        Self { text: whole[start..end].into(), next_page: (end < whole.len()).then(|| number.get() + 1) }
    }
}

impl Tool for ReadCell {
    type Arguments = ReadCellArguments;
    type Output = ReadCellOutput;

    const NAME: &str = "read_cell";
    const DESCRIPTION: &str =
        "What a cell did, by cell_id or idempotency_key: use it after a lost reply instead of running the cell again.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: ReadCellArguments, Call { context: call }: Call) -> Answer<ReadCellOutput> {
        blocking(move || {
            let project = &call.project;
            let name = match (arguments.cell_id, arguments.idempotency_key) {
                (Some(name), None) => Ok(name),
                (None, Some(key)) => id_for_key(project, &key),
                _ => {
                    let problem = "bad arguments for read_cell: give either cell_id or idempotency_key";
                    return Answer::rejected(ChildFailureKind::InvalidArguments, problem);
                }
            };
            name.and_then(|name| history::load(project, &name)).map_or_else(super::failed_lookup, |row| {
                let CellResult { success, mut output, .. } = history::present(project, &row);
                let page = arguments.page.map(|number| Page::of(&mut output, number));
                if page.as_ref().is_some_and(|it| it.text.is_empty()) {
                    return Answer::not_started(
                        "not_found",
                        "that page is past the end; follow `next_page` from page 1",
                    );
                }
                Answer::done(ReadCellOutput {
                    success,
                    mode: row.header.request.mode,
                    session_id: row.header.request.session,
                    output,
                    page,
                })
            })
        })
        .await
    }
}

fn id_for_key(project: &Project, key: &str) -> Result<String, LookupError> {
    let row = project.journal.read(|connection| cells::by_key(connection, &project.identity.workspace, key))?;
    row.map(|row| row.header.cell_id.to_string()).ok_or_else(|| LookupError::NoSuchKey(shorten(key, 80)))
}
