//! Answers requests, whichever transport they came by.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest, CustomResult, ErrorCode, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProtocolVersion, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::{ErrorData, ServerHandler};
use serde_json::Value;
use tokio::sync::watch;

use super::approval::Approvals;
use super::client::{Client, Exchange};
use super::{fit, listing};
use crate::base::{nearest, shorten};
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
}

impl Server {
    pub fn new(runtime: Runtime) -> Self {
        runtime.host().pool.warm();
        Self { approvals: Approvals::new(runtime.clone()), runtime, tools: Arc::default() }
    }

    fn tools(&self) -> &[Tool] {
        self.tools.get_or_init(|| listing::tools(&self.runtime.host().catalogue, &self.runtime.project().config))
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
        request: CallToolRequestParams,
        client: &Client,
        caller: Caller,
        context: &Exchange,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.request_state.is_some() {
            return self.approvals.take_answer(&request, client, caller).await.map(present);
        }
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let served = self.runtime.serve(&request.name, arguments, caller.clone()).await;
        let Some(question) = self.approvals.question(&request.name, &served, context).await else {
            return Ok(present(served));
        };
        if context.protocol_version().is_some_and(|version| !version.has_initialize()) {
            return Ok(self.approvals.ask_by_result(question).into());
        }
        Ok(present(self.approvals.ask_by_request(question, client, caller, context).await.unwrap_or(served)))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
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
            never = pass_on_cancellation(&context, client, &caller) => never,
            never = report_progress(&context, lines) => never,
            response = self.call(request, client, caller.clone(), &context) => response,
        }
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

/// A client that cancels wants its validator stopped. One that only leaves may come back for it.
async fn pass_on_cancellation<T>(context: &Exchange, client: &Client, caller: &Caller) -> T {
    tokio::select! {
        biased;
        () = context.ct.cancelled() => {}
        () = client.gone.cancelled() => caller.gone.cancel(),
    }
    caller.cancel.cancel();
    std::future::pending().await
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

/// Some clients show a model only the structured form and some only the text, so both hold it all.
fn present(served: Served) -> CallToolResponse {
    let result = serde_json::to_value(&served).expect("a result has string keys and no failing serializer");
    match served {
        _ if served.success() => CallToolResult::structured(result),
        Served::Cell(_) => CallToolResult::structured_error(fit::cell_error(result)),
        Served::Call(_) => CallToolResult::structured_error(fit::call_error(result)),
    }
    .into()
}
