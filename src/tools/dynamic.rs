//! A tool that is described at run time, by JSON Schemas in place of Rust types.

use std::pin::Pin;
use std::sync::Arc;

use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::{Answer, Call, Callable, Place, Reply, Settled, Spec, Started, integers, parse_arguments};
use crate::base::shorten;
use crate::cell::{ChildFailureKind, Class};

type Answering = Pin<Box<dyn Future<Output = Answer<Value>> + Send>>;

/// A [`Tool`](super::Tool) whose name and schemas are not known until the program runs.
///
/// An integer that a script's numbers cannot hold reaches the script as a string of digits. Such a string reaches the
/// handler as a number wherever the schema asks for one.
#[must_use]
pub struct DynamicTool {
    spec: Spec,
    arguments_schema: Value,
    output_schema: Value,
    handler: Box<dyn Fn(Value, Call) -> Answering + Send + Sync>,
}

impl DynamicTool {
    /// `handler` is as [`Tool::call`](super::Tool::call), and gets only arguments that fit the schema.
    pub fn new<F: Future<Output = Answer<Value>> + Send + 'static>(
        name: impl Into<String>,
        class: Class,
        handler: impl Fn(Value, Call) -> F + Send + Sync + 'static,
    ) -> Self {
        let place = if class == Class::Control { Place::Direct } else { Place::Added };
        let (name, scope) = (name.into().into(), class.scope());
        Self {
            spec: Spec { name, description: "".into(), class, scope, place, mutates_if: None },
            arguments_schema: json!({"type": "object"}),
            output_schema: json!({}),
            handler: Box::new(move |arguments, call| Box::pin(handler(arguments, call))),
        }
    }

    /// What it does, for the model or person who writes the cell.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.spec.description = description.into().into();
        self
    }

    /// The JSON Schema of the one object that a script passes. By default any object fits.
    pub fn arguments_schema(self, arguments_schema: Value) -> Self {
        Self { arguments_schema, ..self }
    }

    /// The JSON Schema of `output`. It only serves the declarations, and is not checked.
    pub fn output_schema(self, output_schema: Value) -> Self {
        Self { output_schema, ..self }
    }

    /// The error says what is wrong with the schema.
    pub(crate) fn into_callable(self) -> Result<Arc<dyn Callable>, String> {
        match jsonschema::validator_for(&self.arguments_schema) {
            Ok(validator) => Ok(Arc::new(Checked { tool: self, validator })),
            Err(error) => Err(format!("the arguments of `{}` have an unusable schema: {error}", self.spec.name)),
        }
    }
}

struct Checked {
    tool: DynamicTool,
    validator: jsonschema::Validator,
}

impl Checked {
    async fn call(&self, written: &str, call: Call) -> Result<Settled, String> {
        let mut arguments = Value::Object(parse_arguments::<Map<_, _>>(written)?);
        let doubt = integers::doubt_about(&arguments).filter(|_| call.context.is_scripted);
        if let Some(problem) = doubt.clone().filter(|_| self.tool.spec.class.is_effect()) {
            return Err(problem);
        }
        integers::to_numbers(&mut arguments, &self.tool.arguments_schema);
        self.validator.validate(&arguments).map_err(|error| {
            let place = error.instance_path().to_string();
            let problem = shorten(&error.to_string(), 600);
            place.strip_prefix('/').map_or(problem.clone(), |field| format!("{}: {problem}", shorten(field, 200)))
        })?;
        let mut answer = (self.tool.handler)(arguments, call).await;
        answer.output_mut().into_iter().for_each(integers::to_strings);
        Ok(doubt.into_iter().fold(answer, Answer::warning).settle())
    }
}

impl Callable for Checked {
    fn spec(&self) -> &Spec {
        &self.tool.spec
    }

    fn arguments_schema(&self, _: &mut SchemaGenerator) -> Schema {
        self.tool.arguments_schema.clone().try_into().unwrap_or_default()
    }

    fn reply_schema(&self, generator: &mut SchemaGenerator) -> Schema {
        let (mut reply, output) = (generator.root_schema_for::<Reply>().to_value(), &self.tool.output_schema);
        reply["properties"]["output"] = output.clone();
        // Its references start from its own root, so its definitions move to the new one.
        for keyword in ["$defs", "definitions"].into_iter().filter(|it| output.get(it).is_some()) {
            reply[keyword] = output[keyword].clone();
        }
        reply.try_into().unwrap_or_default()
    }

    fn start(self: Arc<Self>, arguments: Arc<str>, call: Call) -> Started {
        Box::pin(async move {
            self.call(&arguments, call).await.unwrap_or_else(|problem| {
                let message = format!("bad arguments for {}: {problem}", self.tool.spec.name);
                Settled::rejected(ChildFailureKind::InvalidArguments, message)
            })
        })
    }
}
