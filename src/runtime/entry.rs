//! The tools through which a served caller submits a cell.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Runtime;
use crate::cell::{CallResult, CellResult, Handoff, Mode, Request, Verdict};
use crate::host::Caller;
use crate::tools::parse_arguments;

pub const ENTRY_TOOLS: [(&str, Mode); 4] = [
    ("execute_code_mode", Mode::Read),
    ("execute_effectful_code_mode", Mode::Check),
    ("execute_mutating_code_mode", Mode::Edit),
    ("execute_draft_code_mode", Mode::Draft),
];

/// The arguments for which "" or 0 says something.
const MAY_BE_EMPTY: [&str; 3] = ["source", "input", "tail_lines"];

pub fn mode_of(tool: &str) -> Option<Mode> {
    ENTRY_TOOLS.iter().find_map(|&(name, mode)| (name == tool).then_some(mode))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntryArguments {
    source: String,
    input: Option<Value>,
    project: Option<String>,
    session_id: Option<String>,
    /// Default 30000, at most 300000.
    timeout_ms: Option<u64>,
    /// Wait this long for a validator, within timeout_ms.
    wait_secs: Option<u64>,
    idempotency_key: Option<String>,
    /// Undo the edit if the verdict is failed.
    revert_on_failure: Option<bool>,
    /// Validate a frozen snapshot, so that a pass is proven.
    isolate: Option<bool>,
    /// Edit and validate a private copy.
    dry_run: Option<bool>,
    draft: Option<String>,
    /// Leave out logs and detail, which read_cell keeps.
    #[serde(rename = "brief")]
    _brief_is_for_the_edge: Option<bool>,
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
    pub(crate) async fn serve(&self, tool: &str, mut arguments: Value, caller: Caller) -> Served {
        self.drop_fillers(tool, &mut arguments);
        let Some(mode) = mode_of(tool) else { return Served::Call(self.call_as(tool, arguments, caller).await) };
        Served::Cell(Box::new(match self.request_from(mode, &arguments, caller.handoff) {
            Ok(request) => self.run_as(request, Caller { may_resend: true, ..caller }).await,
            Err(problem) => CellResult::invalid_request(format!("bad arguments for {tool}: {problem}")),
        }))
    }

    /// Gemini CLI adds an argument to every call, and some models fill each option that they do not need with "" or 0.
    fn drop_fillers(&self, tool: &str, arguments: &mut Value) {
        let is_listed = self.host().catalogue.find(tool).map_or(mode_of(tool).is_some(), |it| it.spec().is_listed());
        let Some(arguments) = arguments.as_object_mut() else { return };
        arguments.shift_remove("wait_for_previous");
        let is_filler = |name: &str, value: &Value| !MAY_BE_EMPTY.contains(&name) && (value == "" || value == 0);
        arguments.retain(|name, value| !(is_listed && is_filler(name, value)));
    }

    fn request_from(&self, mode: Mode, arguments: &Value, handoff: Handoff) -> Result<Request, String> {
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
        request.handoff = match arguments.wait_secs {
            Some(secs) if handoff != Handoff::Never => Handoff::RaisedToMs(secs.saturating_mul(1000)),
            _ => handoff,
        };
        // A caller that is prepared to wait of its own accord has no use for a short wall clock.
        let longest = matches!(handoff, Handoff::RaisedToMs(_)).then_some(Request::MAX_TIMEOUT_MS);
        request.timeout_ms = arguments.timeout_ms.or(longest).or(request.timeout_ms);
        if request.timeout_ms > Some(Request::MAX_TIMEOUT_MS) {
            return Err(format!("timeout_ms takes 1 to {}; slow validators go on as jobs", Request::MAX_TIMEOUT_MS));
        }
        Ok(request)
    }
}
