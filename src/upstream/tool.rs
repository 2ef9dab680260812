//! One call to another server's tool, and what can be known of its outcome.

use std::sync::Arc;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ErrorCode, JsonObject, Tool};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use super::connection::{Connection, explain};
use super::http;
use super::server::Server;
use crate::base::{json_text, nearest, shorten};
use crate::cell::{ChildFailureKind, Class};
use crate::project::stray_rule;
use crate::tools::{Answer, Call, Callable, Fact, Place, Reply, Spec, Started, integers, parse_arguments};

/// A crash, or a gateway's lost connection or timeout: errors that do not say how the call ended.
const INCONCLUSIVE: [ErrorCode; 3] = [ErrorCode::INTERNAL_ERROR, ErrorCode(-32000), ErrorCode(-32001)];
/// Errors that say that the request was not acted on.
const TURNED_AWAY: [ErrorCode; 4] =
    [ErrorCode::PARSE_ERROR, ErrorCode::INVALID_REQUEST, ErrorCode::METHOD_NOT_FOUND, ErrorCode::INVALID_PARAMS];

pub struct RemoteTool {
    server: Arc<Server>,
    /// Exactly as the server spells it.
    name: String,
    spec: Spec,
    arguments_schema: Value,
    structure_schema: Option<Value>,
}

/// Another server's result.
#[derive(Default, Serialize, JsonSchema)]
struct ServerOutput {
    /// MCP content blocks.
    #[schemars(with = "Vec<ContentBlock>")]
    content: Vec<Value>,
    #[serde(rename = "structuredContent", skip_serializing_if = "Option::is_none")]
    structured: Option<Value>,
    /// `structuredContent`, or else the one text parsed as JSON. A very large integer is a string of digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Value>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes the blocks, which are passed on as they came")]
struct ContentBlock {
    r#type: String,
    #[schemars(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[schemars(default, skip_serializing_if = "Option::is_none")]
    data: Option<String>,
    #[serde(rename = "mimeType")]
    #[schemars(default, skip_serializing_if = "Option::is_none")]
    mime_type: Option<String>,
}

impl RemoteTool {
    /// The class comes from the configuration alone. What a server says of its own tools is not trusted.
    pub fn named(server: Arc<Server>, name: &str) -> Self {
        let is_read = server.config.read_only.iter().any(|listed| listed == name);
        let class = if is_read { Class::Read } else { Class::OutsideMutation };
        let full_name = format!("{}.{name}", server.name).into();
        let spec = Spec {
            name: full_name,
            description: "".into(),
            class,
            scope: class.scope(),
            place: Place::Added,
            mutates_if: None,
        };
        Self { server, name: name.into(), spec, arguments_schema: json!({"type": "object"}), structure_schema: None }
    }

    pub fn listed(server: Arc<Server>, listed: &Tool) -> Self {
        let secrets = &server.secrets;
        let schema = |schema: &JsonObject| secrets.redact_json(schema.clone().into());
        let mut tool = Self::named(server.clone(), &secrets.redact(&listed.name));
        tool.spec.description = secrets.redact(listed.description.as_deref().unwrap_or_default()).into();
        tool.arguments_schema = schema(&listed.input_schema);
        tool.structure_schema = listed.output_schema.as_deref().map(schema);
        tool
    }

    async fn call(&self, written: &str, call: &Call) -> Answer<ServerOutput> {
        let invalid = |problem| {
            let message = format!("bad arguments for {}: {problem}", shorten(&self.spec.name, 200));
            Answer::rejected(ChildFailureKind::InvalidArguments, message)
        };
        let arguments = match parse_arguments::<JsonObject>(written) {
            Ok(arguments) => Value::Object(arguments),
            Err(problem) => return invalid(problem),
        };
        let doubt = integers::doubt_about(&arguments).filter(|_| call.context.is_scripted);
        if let Some(problem) = doubt.clone().filter(|_| self.spec.class.is_effect()) {
            return invalid(problem);
        }
        // A session over HTTP can expire unseen. Finding that out with a mutation would leave it unknown.
        let is_risky = self.server.url.is_some() && self.spec.class.is_effect();
        let connected = tokio::select! {
            biased;
            _ = call.context.closed() => {
                return Answer::rejected(ChildFailureKind::FrontendClosed, "the cell closed before the call was sent");
            }
            connected = self.server.connect(|connection| is_risky || !self.is_on(connection)) => connected,
        };
        let connection = match connected {
            Ok(connection) if self.is_on(&connection) => connection,
            Ok(connection) => return Answer::rejected(ChildFailureKind::ToolNotAdmitted, self.why_not_on(&connection)),
            Err(reason) => return Answer::not_started("server_unavailable", reason),
        };
        if let Some(warning) = self.stray_rule(&connection, call).filter(|_| self.spec.class.is_effect())
            && let Err(held) = call.context.clear_call(&self.spec.name, written, true)
        {
            return Answer::held(held).warning(warning);
        }
        let answer = self.send(&connection, self.with_exact_integers(arguments, &connection)).await;
        doubt.into_iter().fold(answer, Answer::warning)
    }

    /// A warning, if an approval rule for this server names none of its mutations.
    fn stray_rule(&self, connection: &Connection, call: &Call) -> Option<String> {
        let (server, tools) = (&self.server, connection.tools());
        let mutations = tools.iter().filter(|tool| !server.config.read_only.iter().any(|it| *it == tool.name));
        let mutations: Vec<_> = mutations.map(|tool| format!("{}.{}", server.name, tool.name)).collect();
        let rules = call.context.project.config.approval.tools.iter();
        let rules = rules.filter(|rule| rule.split_once('.').is_some_and(|(name, _)| name == server.name));
        stray_rule(rules, &mutations.iter().map(String::as_str).collect::<Vec<_>>()).map(|it| server.quote(&it))
    }

    fn with_exact_integers(&self, mut arguments: Value, connection: &Connection) -> JsonObject {
        if let Some(listed) = connection.tools().iter().find(|tool| tool.name == self.name) {
            integers::to_numbers(&mut arguments, &JsonObject::clone(&listed.input_schema).into());
        }
        arguments.as_object_mut().map(std::mem::take).unwrap_or_default()
    }

    async fn send(&self, connection: &Connection, arguments: JsonObject) -> Answer<ServerOutput> {
        let (request, patience) = (CallToolRequestParams::new(self.name.clone()), self.server.timeout());
        // The library's other ways to call a tool may send it again.
        let reply = tokio::time::timeout(patience, connection.peer().call_tool_once(request.with_arguments(arguments)));
        let doubt = match reply.await {
            Ok(Ok(CallToolResponse::Complete(result))) => return self.completed(result),
            Ok(Ok(CallToolResponse::InputRequired(_))) => {
                return self.failed("it asked for input, which a cell cannot give");
            }
            Ok(Ok(_)) => "it went on in the background".into(),
            Ok(Err(error)) if http::was_never_sent(&error) => {
                connection.doubt();
                let reason = format!("cannot reach the server `{}`: {}", self.server.name, explain(&error));
                return Answer::not_started("server_unavailable", self.server.quote(&reason));
            }
            Ok(Err(error)) if self.is_a_refusal(&error) => return self.failed(&explain(&error)),
            Ok(Err(error)) => explain(&error),
            Err(_) => format!("no reply came within {} s", patience.as_secs()),
        };
        connection.doubt();
        if !self.spec.class.is_effect() {
            return self.failed(&doubt);
        }
        Answer::unknown(format!(
            "{} was sent, and will not be sent again: {}",
            self.spec.name,
            self.server.quote(&doubt)
        ))
    }

    fn is_a_refusal(&self, error: &ServiceError) -> bool {
        match error {
            // Over HTTP the error may be a gateway's, with a code of its own and a status that the library drops.
            ServiceError::McpError(error) if self.server.url.is_some() => TURNED_AWAY.contains(&error.code),
            ServiceError::McpError(error) => !INCONCLUSIVE.contains(&error.code),
            error => error.auth_challenge().is_some(),
        }
    }

    fn completed(&self, result: CallToolResult) -> Answer<ServerOutput> {
        let secrets = &self.server.secrets;
        let content: Vec<_> = result.content.iter().map(|block| secrets.redact_json(json!(block))).collect();
        let mut structured = result.structured_content.map(|structured| secrets.redact_json(structured));
        let mut parsed = match &content[..] {
            [only] if structured.is_none() => only["text"].as_str().and_then(json_text::parse),
            _ => None,
        };
        structured.iter_mut().chain(&mut parsed).for_each(integers::to_strings);
        let output = ServerOutput { content, data: structured.clone().or(parsed), structured };
        if result.is_error != Some(true) {
            return Answer::new(output, self.fact(Some(true)));
        }
        let said: Vec<_> = output.content.iter().filter_map(|block| block["text"].as_str()).collect();
        let error = self.failure(&said.join("\n"));
        Answer::new(output, self.fact(None)).failed(error)
    }

    fn failed(&self, reason: &str) -> Answer<ServerOutput> {
        Answer::new(ServerOutput::default(), self.fact(None)).failed(self.failure(reason))
    }

    fn failure(&self, reason: &str) -> String {
        format!("{} failed: {}", self.spec.name, self.server.quote(reason))
    }

    /// A server that reports failure may still have changed something, and does not say.
    fn fact(&self, state_changed: Option<bool>) -> Fact {
        if self.spec.class.is_effect() { Fact::Mutated { state_changed } } else { Fact::Done { truncated: false } }
    }

    fn is_on(&self, connection: &Connection) -> bool {
        connection.tools().iter().any(|tool| tool.name == self.name)
    }

    fn why_not_on(&self, connection: &Connection) -> String {
        let (server, tools) = (&self.server.name, connection.tools());
        let hint = match nearest(&self.name, tools.iter().map(|tool| &*tool.name)) {
            Some(meant) => format!("the nearest is tools.{server}[{:?}]", self.server.quote(meant)),
            None => "it lists none".into(),
        };
        format!("tools.{} is not a function: the server has no such tool; {hint}", shorten(&self.spec.name, 200))
    }
}

impl Callable for RemoteTool {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn arguments_schema(&self, _: &mut SchemaGenerator) -> Schema {
        self.arguments_schema.clone().try_into().unwrap_or_default()
    }

    fn reply_schema(&self, generator: &mut SchemaGenerator) -> Schema {
        let mut reply = generator.root_schema_for::<Reply<ServerOutput>>().to_value();
        if let Some(structure) = &self.structure_schema {
            // Its references start from its own root, so its definitions move to the new one.
            let mut output = reply["$defs"]["ServerOutput"].take();
            output["properties"]["structuredContent"] = structure.clone();
            output["properties"]["data"] = structure.clone();
            reply["properties"]["output"] = output;
            for keyword in ["$defs", "definitions"] {
                for (name, definition) in structure[keyword].as_object().into_iter().flatten() {
                    reply[keyword][name] = definition.clone();
                }
            }
        }
        reply.try_into().unwrap_or_default()
    }

    fn start(self: Arc<Self>, arguments: Arc<str>, call: Call) -> Started {
        Box::pin(async move { self.call(&arguments, &call).await.settle() })
    }
}
