//! Answers requests, whichever transport they came by.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, CustomRequest, CustomResult, ErrorCode, GetTaskParams,
    GetTaskResult, Implementation, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion,
    ServerCapabilities, ServerConfig, Tool, UpdateTaskParams,
};
use rmcp::task_manager::TaskManager;
use rmcp::{ErrorData, ServerHandler};
use serde_json::Value;
use tokio::sync::watch;

use super::approval::Approvals;
use super::brief::Brevity;
use super::client::{Client, Exchange};
use super::listing;
use super::presenting::present;
use super::tasks::LongCall;
use crate::base::{nearest, shorten};
use crate::cell::{Handoff, Request, Scope};
use crate::host::Caller;
use crate::project::{Progress, ProgressSink};
use crate::runtime::Runtime;
use crate::runtime::entry::{self, Served};

const INSTRUCTIONS: &str = "Runs a short JavaScript cell against this project. Use it to read and search many files \
    in one call, and to edit and then check in one call. Trust a result's `verdict` and `effect_receipt`, not what \
    the script printed. describe_tools gives the types of everything that a cell can call.";

#[derive(Clone)]
pub struct Server {
    runtime: Runtime,
    tools: Arc<OnceLock<Vec<Tool>>>,
    approvals: Approvals,
    tasks: TaskManager,
    is_brief: bool,
}

impl Server {
    /// Where it `is_brief`, so is each result for which the caller does not say otherwise.
    pub fn new(runtime: Runtime, is_brief: bool) -> Self {
        runtime.host().pool.warm();
        Self {
            approvals: Approvals::new(runtime.clone()),
            runtime,
            tools: Arc::default(),
            tasks: TaskManager::new(),
            is_brief,
        }
    }

    fn tools(&self) -> &[Tool] {
        self.tools.get_or_init(|| listing::tools(&self.runtime.host().catalogue, self.runtime.project()))
    }

    /// The tools of a cell can be called too, though the list leaves them out.
    fn check_name(&self, name: &str) -> Result<(), ErrorData> {
        if entry::mode_of(name).is_some() || self.runtime.host().catalogue.find(name).is_some() {
            return Ok(());
        }
        let meant = nearest(name, self.tools().iter().map(|tool| &*tool.name)).unwrap_or_default();
        Err(ErrorData::invalid_params(format!("unknown tool `{}`; did you mean `{meant}`?", shorten(name, 200)), None))
    }

    async fn call(
        &self,
        mut request: CallToolRequestParams,
        client: &Client,
        mut caller: Caller,
        context: &Exchange,
    ) -> Result<CallToolResponse, ErrorData> {
        let (tool, arguments) = (request.name.to_string(), Value::Object(request.arguments.take().unwrap_or_default()));
        let (brevity, approvals) = (Brevity::of(&tool, &arguments, self.is_brief), self.approvals.through(context));
        let present = |served: Served| CallToolResponse::from(present(&served, brevity));
        if request.request_state.is_some() {
            return self.approvals.take_answer(&request, client, caller).await.map(present);
        }
        let may_be_task =
            entry::mode_of(&tool).is_some() && context.client_capabilities().is_some_and(|it| it.supports_tasks());
        if may_be_task {
            caller.handoff = Handoff::RaisedToMs(Request::MAX_TIMEOUT_MS);
        }
        let (runtime, name, its_caller) = (self.runtime.clone(), tool.clone(), caller.clone());
        let mut serving = Box::pin(async move { runtime.serve(&name, arguments, its_caller).await });
        let patience = Duration::from_secs(self.runtime.project().config.limits.handoff_secs);
        let served = tokio::select! {
            biased;
            served = &mut serving => served,
            () = tokio::time::sleep(patience), if may_be_task => {
                let call = LongCall { tool, serving, client: client.clone(), caller, brevity, approvals };
                return Ok(CallToolResponse::Task(call.into_task(&self.tasks)));
            }
        };
        let Some(approvals) = approvals else { return Ok(present(served)) };
        let Some(question) = approvals.question(&tool, &served).await else { return Ok(present(served)) };
        if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
            return Ok(approvals.ask_by_result(question).into());
        }
        Ok(present(approvals.ask_by_request(question, client, caller, context).await.unwrap_or(served)))
    }

    /// A task's id cannot be guessed, and yet it grants no more than its holder's scopes do.
    fn tasks(&self, context: &Exchange, scope: Scope) -> Result<&TaskManager, ErrorData> {
        let scopes = client_of(context).map(|it| it.scopes.clone()).unwrap_or_default();
        let allowed = Caller::with_scopes(scopes).require(&[scope]);
        allowed.map(|()| &self.tasks).map_err(|problem| ErrorData::invalid_params(problem, None))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tasks().build())
            .with_server_info(Implementation::new("cellgate", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(ProtocolVersion::known_up_to(&ProtocolVersion::V_2026_07_28))
    }

    async fn list_tools(&self, _: Option<PaginatedRequestParams>, _: Exchange) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools().to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Exchange,
    ) -> Result<CallToolResponse, ErrorData> {
        self.check_name(&request.name)?;
        let client = client_of(&context).ok_or_else(|| ErrorData::internal_error("the request has no sender", None))?;
        let (latest, lines) = watch::channel(String::new());
        let sink: ProgressSink = Arc::new(move |progress: Progress| {
            latest.send_replace(format!("{}: {}", progress.command_summary, progress.line));
        });
        let caller = Caller {
            progress: context.meta.get_progress_token().map(|_| sink),
            may_resend: true,
            ..Caller::with_scopes(client.scopes.clone())
        };
        // Neither companion ends, so a call that is cancelled is still drained and answered.
        tokio::select! {
            biased;
            never = client.pass_on_cancellation(context.ct.cancelled(), &caller) => never,
            never = report_progress(&context, lines) => never,
            response = self.call(request, client, caller.clone(), &context) => response,
        }
    }

    async fn get_task(&self, request: GetTaskParams, context: Exchange) -> Result<GetTaskResult, ErrorData> {
        self.tasks(&context, Scope::ProjectRead)?.get_task(&request.task_id).map(GetTaskResult::new)
    }

    async fn update_task(&self, request: UpdateTaskParams, context: Exchange) -> Result<(), ErrorData> {
        self.tasks(&context, Scope::ProjectWrite)?.update_task(&request.task_id, request.input_responses)
    }

    async fn cancel_task(&self, request: CancelTaskParams, context: Exchange) -> Result<(), ErrorData> {
        self.tasks(&context, Scope::ProjectRead)?.cancel_task(&request.task_id)
    }

    /// The library sends here whatever it could not read as a request that it knows.
    async fn on_custom_request(&self, request: CustomRequest, _: Exchange) -> Result<CustomResult, ErrorData> {
        Err(match request.method.as_str() {
            method @ ("initialize" | "ping" | "server/discover" | "tools/list") => {
                ErrorData::invalid_params(format!("invalid parameters for {method}"), None)
            }
            method => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("no method {}", shorten(method, 200)), None),
        })
    }
}

fn client_of(context: &Exchange) -> Option<&Client> {
    context.extensions.get().or_else(|| context.extensions.get::<http::request::Parts>()?.extensions.get())
}

/// Only the latest line is kept, so a slow client never holds a validator up.
async fn report_progress<T>(context: &Exchange, mut lines: watch::Receiver<String>) -> T {
    let mut count = 0.0;
    while let (Some(token), Ok(())) = (context.meta.get_progress_token(), lines.changed().await) {
        count += 1.0;
        let line = shorten(lines.borrow_and_update().trim_end_matches([':', ' ']), 500);
        let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, count).with_message(line)).await;
    }
    std::future::pending().await
}
