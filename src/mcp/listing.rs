//! What `tools/list` shows. A model reads it in every conversation, so each character counts.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::{brief, descriptions};
use crate::cell::{CallResult, CellResult, Class, Mode};
use crate::project::Project;
use crate::runtime::entry::{ENTRY_TOOLS, EntryArguments};
use crate::tools::{Callable, Catalogue, Place};

/// The tools whose answer depends on `session_id`, which the host takes out of their arguments.
const BY_SESSION: [&str; 2] = ["list_jobs", "read_session_handoff"];

pub fn tools(catalogue: &Catalogue, project: &Project) -> Vec<Tool> {
    let reaches_outside = catalogue.namespaces().next().is_some();
    let entries = ENTRY_TOOLS
        .into_iter()
        .map(|(name, mode)| entry_tool(name, mode, descriptions::of(mode, project), reaches_outside));
    let controls = catalogue.iter().filter(|tool| tool.spec().is_listed());
    entries.chain(controls.map(|tool| control_tool(&**tool))).collect()
}

fn entry_tool(name: &'static str, mode: Mode, description: String, reaches_outside: bool) -> Tool {
    let title = match mode {
        Mode::Read => "Read the project",
        Mode::Check => "Check the project",
        Mode::Edit => "Edit and check the project",
        Mode::Draft => "Work in a draft, then land it",
    };
    let mut arguments = for_arguments().root_schema_for::<EntryArguments>();
    compact(&mut arguments);
    // Some clients send an untyped argument as a string of JSON.
    set_property(&mut arguments, "input", |input| input["type"] = "object".into());
    if let Some(Value::Object(properties)) = arguments.get_mut("properties").filter(|_| mode != Mode::Draft) {
        properties.shift_remove("draft");
    }
    if mode != Mode::Edit {
        // They all take the same arguments, and explaining them once is enough.
        remove_everywhere(&mut arguments, &["description"]);
    }
    // A validator runs the project's own code, but can write only to what git ignores.
    let hints = ToolAnnotations::new()
        .read_only(mode == Mode::Read)
        .destructive(matches!(mode, Mode::Edit | Mode::Draft))
        .idempotent(mode == Mode::Read)
        .open_world(reaches_outside);
    Tool::new(name, description, into_object(arguments))
        .with_title(title)
        .with_raw_output_schema(output_schema(for_results().root_schema_for::<CellResult>()))
        .with_annotations(hints)
}

fn control_tool(tool: &dyn Callable) -> Tool {
    let spec = tool.spec();
    let mut arguments = tool.arguments_schema(&mut for_arguments());
    compact(&mut arguments);
    // Each also takes `project` and `session_id`. The tool itself refuses any other field.
    remove_everywhere(&mut arguments, &["additionalProperties"]);
    if spec.place == Place::Draft {
        arguments.insert("required".into(), json!(["draft"]));
    }
    if BY_SESSION.contains(&&*spec.name) {
        set_property(&mut arguments, "session_id", |session| *session = json!({"type": "string"}));
    }
    let own = tool.reply_schema(&mut for_results()).pointer("/properties/output").cloned();
    let never_ran = json!({"type": "object", "required": ["execution_state"]});
    let cell_failed = json!({"type": "object", "required": ["verdict"]});
    let mut result = for_results().root_schema_for::<CallResult>();
    set_property(&mut result, "output", |output| *output = json!({"anyOf": [own, never_ran, cell_failed]}));
    let only_looks = spec.class == Class::Read;
    let hints = ToolAnnotations::new()
        .read_only(only_looks)
        .destructive(!only_looks)
        .idempotent(!spec.class.is_effect())
        .open_world(false);
    Tool::new(spec.name.clone(), spec.description.clone(), into_object(arguments))
        .with_raw_output_schema(output_schema(result))
        .with_annotations(hints)
}

/// With no `$ref` and no `$schema`, a schema means the same to every client's validator.
fn self_contained() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
}

fn for_arguments() -> SchemaGenerator {
    self_contained().for_deserialize().into_generator()
}

fn for_results() -> SchemaGenerator {
    self_contained().for_serialize().into_generator()
}

/// Strict validators refuse formats such as `uint32`, and `describe_tools` has the prose.
fn output_schema(mut schema: Schema) -> Arc<JsonObject> {
    remove_everywhere(&mut schema, &["title", "description", "format", "default"]);
    RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| !brief::OPTIONAL.split(' ').any(|it| name == it));
        }
    })
    .transform(&mut schema);
    Arc::new(into_object(schema))
}

/// Leaves out what tells a model nothing, such as that an optional field may also be null.
fn compact(schema: &mut Schema) {
    schema.remove("description");
    schema.ensure_object().entry("properties").or_insert_with(|| json!({}));
    remove_everywhere(schema, &["title", "format", "default", "minimum"]);
    RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
        if let Some([kind, null]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice)
            && null == "null"
        {
            let kind = kind.clone();
            schema.insert("type".into(), kind);
        }
    })
    .transform(schema);
}

fn remove_everywhere(schema: &mut Schema, keywords: &[&str]) {
    RecursiveTransform(|schema: &mut Schema| {
        // Some clients take only an object for a schema, and `{}` says what `true` does.
        if schema.as_bool() != Some(false) {
            schema.ensure_object().retain(|keyword, _| !keywords.contains(&keyword.as_str()));
        }
    })
    .transform(schema);
}

fn set_property(schema: &mut Schema, name: &str, set: impl FnOnce(&mut Value)) {
    set(&mut schema.ensure_object().entry("properties").or_insert_with(|| json!({}))[name]);
}

fn into_object(mut schema: Schema) -> JsonObject {
    std::mem::take(schema.ensure_object())
}
