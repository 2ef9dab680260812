//! Asking the person at the client about a held cell. No tool leads here, so no model can answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use rmcp::task_manager::TaskContext;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use super::client::{Client, Exchange};
use crate::base::{blocking, random_id, sha256_hex};
use crate::cell::{Approval, CellResult, Scope};
use crate::history;
use crate::history::approval::{self, ApprovalError};
use crate::host::Caller;
use crate::report::inert;
use crate::runtime::Runtime;
use crate::runtime::entry::{self, Served};

const QUESTION_KEY: &str = "approval";
const FIELD: &str = "approve";
const MAX_SHOWN_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct Approvals {
    runtime: Runtime,
    /// Seals `requestState`, so that only a question that this process asked can be answered.
    secret: Arc<str>,
}

pub struct Question {
    /// The tool that the client called, which decides the shape of the result.
    tool: String,
    cell_id: String,
    form: ElicitRequestParams,
}

impl Approvals {
    pub fn new(runtime: Runtime) -> Self {
        Self { runtime, secret: [random_id(), random_id()].concat().into() }
    }

    /// `None` if the client cannot show a form.
    pub fn through(&self, context: &Exchange) -> Option<Self> {
        let modes = context.client_capabilities()?.elicitation?;
        (modes.form.is_some() || modes.url.is_none()).then(|| self.clone())
    }

    /// What to ask, if `served` is held.
    pub async fn question(&self, tool: &str, served: &Served) -> Option<Question> {
        let cell_id = match served {
            Served::Cell(cell) => cell.output.approval.as_ref().and(cell.output.cell_id.clone()),
            Served::Call(call) => call.output.get("approval").and(call.cell_id.clone()),
        }?;
        // The record says what is held. A tool's reply could say anything.
        let held = self.read(&cell_id).await.ok()?.output.approval?;
        let schema = ElicitationSchema::builder().required_bool_with(FIELD, |field| field.title("Make this change"));
        let (message, requested_schema) = (describe(&cell_id, &held), schema.build().ok()?);
        let form = ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };
        Some(Question { tool: tool.to_owned(), cell_id, form })
    }

    /// Before 2026-07-28, a server asks while the call waits. With no answer the cell stays held.
    pub async fn ask_by_request(
        &self,
        question: Question,
        client: &Client,
        caller: Caller,
        context: &Exchange,
    ) -> Option<Served> {
        let request = ServerRequest::ElicitRequest(ElicitRequest::new(question.form));
        let mut asked = context.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;
        let Some(reply) = caller.cancel.run_until_cancelled(&mut asked.rx).await else {
            // Take the form down, or the person would answer it and nothing would happen.
            let _ = asked.cancel(Some("the call has ended, and the cell stays held".into())).await;
            return None;
        };
        let Ok(Ok(ClientResult::ElicitResult(answer))) = reply else { return None };
        self.decide(&question.tool, &question.cell_id, Some(decision(&answer)?), client, caller).await.ok()
    }

    /// A task waits for the answer among its inputs.
    pub async fn ask_in_task(
        &self,
        question: Question,
        client: &Client,
        caller: Caller,
        task: &TaskContext,
    ) -> Option<Served> {
        let asked = task.request_input(QUESTION_KEY, InputRequest::Elicitation(ElicitRequest::new(question.form)));
        let answer = ElicitResult::deserialize(caller.cancel.run_until_cancelled(asked).await?.ok()?).ok()?;
        self.decide(&question.tool, &question.cell_id, Some(decision(&answer)?), client, caller).await.ok()
    }

    /// Since 2026-07-28, the question is the call's result, and the client calls again with the answer.
    pub fn ask_by_result(&self, Question { tool, cell_id, form }: Question) -> InputRequiredResult {
        let requests = BTreeMap::from([(QUESTION_KEY.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))]);
        InputRequiredResult::new(Some(requests), Some(self.seal(&tool, &cell_id)))
    }

    /// That second call. It goes on with the held cell, and never runs a new one.
    pub async fn take_answer(
        &self,
        request: &CallToolRequestParams,
        client: &Client,
        caller: Caller,
    ) -> Result<Served, ErrorData> {
        let refuse = |problem: String| ErrorData::invalid_params(problem, None);
        let state = request.request_state.as_deref().unwrap_or_default();
        let cell_id = state.split('.').next().unwrap_or_default();
        if !bool::from(self.seal(&request.name, cell_id).as_bytes().ct_eq(state.as_bytes())) {
            let problem = "this server did not give out that requestState; a held cell waits for `cellgate approve`";
            return Err(refuse(problem.into()));
        }
        caller.require(&[Scope::ProjectWrite]).map_err(refuse)?;
        let answer = request.input_responses.as_ref().and_then(|answers| answers.get(QUESTION_KEY));
        let approved = answer.and_then(|answer| decision(&ElicitResult::deserialize(answer).ok()?));
        let decided = self.decide(&request.name, cell_id, approved, client, caller).await;
        decided.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn decide(
        &self,
        tool: &str,
        cell_id: &str,
        approved: Option<bool>,
        client: &Client,
        caller: Caller,
    ) -> Result<Served, ApprovalError> {
        let person = format!("the person at {}", client.name);
        let decided = match approved {
            Some(true) => self.runtime.approve_as(cell_id, &person, caller).await,
            Some(false) => {
                let (project, cell_id) = (self.runtime.project().clone(), cell_id.to_owned());
                blocking(move || approval::reject(&project, &cell_id, &person)).await
            }
            None => self.read(cell_id).await,
        };
        let mut result = match decided {
            Ok(result) => result,
            Err(error) => {
                let mut result = self.read(cell_id).await?;
                result.output.warn(format!("the person's answer had no effect: {error}"));
                result
            }
        };
        if entry::mode_of(tool).is_some() {
            return Ok(Served::Cell(Box::new(result)));
        }
        if result.output.approval.is_none() && result.output.approved_by.is_none() {
            // The recorded reply says that the call is waiting, which it no longer is.
            result.output.result = None;
        }
        Ok(Served::Call(result.into()))
    }

    async fn read(&self, cell_id: &str) -> Result<CellResult, ApprovalError> {
        let (project, cell_id) = (self.runtime.project().clone(), cell_id.to_owned());
        blocking(move || Ok(history::present(&project, &history::load(&project, &cell_id)?))).await
    }

    fn seal(&self, tool: &str, cell_id: &str) -> String {
        let subject = sha256_hex(format!("{cell_id}.{tool}").as_bytes());
        format!("{cell_id}.{}", sha256_hex(format!("{}{subject}", self.secret).as_bytes()))
    }
}

/// Only the form's own field decides. A client with nobody to ask declines by itself.
fn decision(answer: &ElicitResult) -> Option<bool> {
    match answer.action {
        ElicitationAction::Accept => answer.content.as_ref()?.get(FIELD)?.as_bool(),
        _ => None,
    }
}

fn describe(cell_id: &str, held: &Approval) -> String {
    let change = held.diff.clone().or_else(|| Some(format!("{:#}", held.arguments.as_ref()?))).unwrap_or_default();
    let shown = &change[..change.floor_char_boundary(MAX_SHOWN_BYTES)];
    let caution = match change.len() - shown.len() {
        0 => String::new(),
        more => format!(" It goes on for {more} bytes after what is shown; `cellgate show {cell_id}` has it all."),
    };
    inert(&format!("Cell {cell_id} asks to make this change with {}.{caution}\n\n{shown}", held.tool))
}
