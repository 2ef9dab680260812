use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{blocking, shorten};
use crate::cell::{CellResult, ChildFailureKind, Class, Mode};
use crate::history;
use crate::journal::cells::{self, LookupError};
use crate::project::Project;
use crate::tools::{Answer, Call, Tool};

pub struct ReadCell;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadCellArguments {
    /// An id, a unique prefix, or "last".
    cell_id: Option<String>,
    idempotency_key: Option<String>,
}

/// The cell's `output`, as it stands now.
#[derive(Serialize, JsonSchema)]
pub struct ReadCellOutput {
    /// The script ran to its end.
    success: bool,
    mode: Mode,
    session_id: String,
    #[serde(flatten)]
    output: crate::cell::CellOutput,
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
                let CellResult { success, output, .. } = history::present(project, &row);
                Answer::done(ReadCellOutput {
                    success,
                    mode: row.header.request.mode,
                    session_id: row.header.request.session,
                    output,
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
