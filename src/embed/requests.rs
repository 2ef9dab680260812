//! What the program can ask of an open runtime.

use serde::Deserialize;
use serde_json::{Value, json};

use super::guide;
use super::link::{Incoming, Kind};
use crate::base::blocking;
use crate::cell::{Handoff, Mode, Request};
use crate::history::approval;
use crate::host::Caller;
use crate::mcp::brief::Brevity;
use crate::runtime::Runtime;
use crate::runtime::entry::Served;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    source: String,
    mode: Option<Mode>,
    draft: Option<String>,
    input: Option<Value>,
    key: Option<String>,
    session: Option<String>,
    timeout_ms: Option<u64>,
    handoff_after_ms: Option<u64>,
    #[serde(default)]
    revert_on_failure: bool,
    #[serde(default)]
    isolate: bool,
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    brief: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallTool {
    tool: String,
    arguments: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    cell_id: String,
    person: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Describe {
    mode: Mode,
}

/// An error means that nothing ran.
pub async fn answer(runtime: &Runtime, message: &Incoming, caller: Caller) -> Result<Value, String> {
    match message.kind {
        Kind::Run => {
            let run: Run = message.body()?;
            let brevity = Brevity::of_cell(run.brief);
            let served = Served::Cell(Box::new(runtime.run_as(run.into_request()?, caller).await));
            Ok(brevity.apply(&served, json!(served)))
        }
        Kind::Call => {
            let CallTool { tool, arguments } = message.body()?;
            Ok(json!(runtime.call_as(&tool, arguments, Caller { handoff: Handoff::Never, ..caller }).await))
        }
        Kind::Approve => {
            let Decision { cell_id, person } = message.body()?;
            runtime.approve_as(&cell_id, &person, caller).await.map(|it| json!(it)).map_err(|it| it.to_string())
        }
        Kind::Reject => {
            let (Decision { cell_id, person }, project) = (message.body()?, runtime.project().clone());
            let rejected = blocking(move || approval::reject(&project, &cell_id, &person)).await;
            rejected.map(|it| json!(it)).map_err(|it| it.to_string())
        }
        Kind::Describe => Ok(json!(guide::of(runtime, message.body::<Describe>()?.mode).await)),
        Kind::Open => Err("the runtime is open already".into()),
        Kind::Cancel | Kind::Answer | Kind::Unknown => Err("this cellgate knows no request of that type".into()),
    }
}

impl Run {
    /// As on the command line, a cell has no wall clock and waits for its validators unless it is told otherwise.
    pub fn into_request(self) -> Result<Request, String> {
        let mode = match (self.mode, &self.draft) {
            (None | Some(Mode::Draft), Some(_)) => Mode::Draft,
            (_, Some(_)) => return Err("a draft has a mode of its own; leave out `mode`".into()),
            (mode, None) => mode.unwrap_or(Mode::Edit),
        };
        let request = Request::new(mode, self.source)
            .revert_on_failure(self.revert_on_failure)
            .isolate(self.isolate)
            .dry_run(self.dry_run);
        let request = self.session.into_iter().fold(request, Request::session);
        let request = self.input.into_iter().fold(request, Request::input);
        let handoff = self.handoff_after_ms.map_or(Handoff::Never, Handoff::AfterMs);
        Ok(Request { key: self.key, draft: self.draft, timeout_ms: self.timeout_ms, handoff, ..request })
    }
}
