//! The tools through which a served caller submits a cell.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Runtime;
use crate::cell::{CallResult, CellResult, Mode, Request, Verdict};
use crate::host::Caller;
use crate::tools::parse_arguments;

pub const ENTRY_TOOLS: [(&str, Mode); 4] = [
    ("execute_code_mode", Mode::Read),
    ("execute_effectful_code_mode", Mode::Check),
    ("execute_mutating_code_mode", Mode::Edit),
    ("execute_draft_code_mode", Mode::Draft),
];

pub fn mode_of(tool: &str) -> Option<Mode> {
    ENTRY_TOOLS.iter().find_map(|&(name, mode)| (name == tool).then_some(mode))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntryArguments {
    /// The body of an async function, in JavaScript or TypeScript.
    source: String,
    /// Data for the `input` global. Long text needs no escaping here.
    input: Option<Value>,
    project: Option<String>,
    session_id: Option<String>,
    /// Default 30000, at most 300000.
    timeout_ms: Option<u64>,
    /// A repeat with the same key returns the first result and runs nothing.
    idempotency_key: Option<String>,
    /// Undo the edit if the verdict is failed.
    revert_on_failure: Option<bool>,
    /// Validate a frozen snapshot, so that a pass is proven.
    isolate: Option<bool>,
    /// Edit and validate a private copy.
    dry_run: Option<bool>,
    draft: Option<String>,
}

/// The answer to a served call: `{success, output, error?}` in either case.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Served {
    Cell(Box<CellResult>),
    Call(CallResult),
}

impl Served {
    pub fn success(&self) -> bool {
        match self {
            Self::Cell(result) => result.success,
            Self::Call(result) => result.success,
        }
    }

    /// It succeeded so far, and a validator that it started is still running.
    pub fn has_handed_off(&self) -> bool {
        match self {
            Self::Cell(result) => result.success && result.output.verdict == Verdict::Pending,
            Self::Call(result) => result.success && result.output["execution_state"] == "pending",
        }
    }
}

impl Runtime {
    /// Calls any tool by name, as a server does.
    pub(crate) async fn serve(&self, tool: &str, arguments: Value, caller: Caller) -> Served {
        let Some(mode) = mode_of(tool) else { return Served::Call(self.call_as(tool, arguments, caller).await) };
        Served::Cell(Box::new(match self.request_from(mode, &arguments) {
            Ok(request) => {
                self.run_as(Request { handoff: caller.handoff, ..request }, Caller { may_resend: true, ..caller }).await
            }
            Err(problem) => CellResult::invalid_request(format!("bad arguments for {tool}: {problem}")),
        }))
    }

    fn request_from(&self, mode: Mode, arguments: &Value) -> Result<Request, String> {
        let arguments: EntryArguments = parse_arguments(&arguments.to_string())?;
        self.check_project(arguments.project.as_deref())?;
        let mut request = Request::new(mode, arguments.source)
            .revert_on_failure(arguments.revert_on_failure.unwrap_or_default())
            .isolate(arguments.isolate.unwrap_or_default())
            .dry_run(arguments.dry_run.unwrap_or_default());
        if let Some(input) = arguments.input {
            request = request.input(input);
        }
        if let Some(session) = arguments.session_id {
            request = request.session(session);
        }
        if arguments.draft.is_some() && mode != Mode::Draft {
            return Err("`draft` belongs to execute_draft_code_mode; call that tool to work in a draft".into());
        }
        request.draft = arguments.draft;
        request.key = arguments.idempotency_key;
        request.timeout_ms = arguments.timeout_ms.or(request.timeout_ms);
        if request.timeout_ms > Some(Request::MAX_TIMEOUT_MS) {
            return Err(format!("timeout_ms takes 1 to {}; slow validators go on as jobs", Request::MAX_TIMEOUT_MS));
        }
        Ok(request)
    }
}
