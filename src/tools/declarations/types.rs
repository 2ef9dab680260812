//! From a JSON Schema to a TypeScript type. Another server's schema may be anything at all.

use serde_json::{Map, Value, json};

const MAX_DEPTH: usize = 24;
/// References can make a small schema stand for a vast type. Past this, the rest is `unknown`.
const MAX_NODES: usize = 10_000;
const MAX_INLINE_BYTES: usize = 72;
/// Names that mean nothing without their tool's, or that the declarations themselves use.
const TOO_PLAIN: [&str; 9] =
    ["Arguments", "Output", "Item", "Reply", "Tools", "DirectTools", "Promise", "Record", "Array"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Arguments,
    Reply,
}

/// The named types so far. Tools that share a type share its name.
#[derive(Default)]
pub struct Types(Vec<Alias>);

struct Alias {
    name: String,
    documentation: String,
    body: String,
}

impl Types {
    /// The type of `schema`, whose references point into `root`.
    pub fn render(&mut self, tool: &str, side: Side, root: &Value, schema: &Value) -> String {
        Walk { types: self, tool, side, root, open: Vec::new(), depth: 0, nodes: 0 }.any(schema)
    }

    pub fn aliases(&self) -> String {
        self.0.iter().map(|it| format!("\n{}type {} = {};\n", it.documentation, it.name, it.body)).collect()
    }

    fn name(&mut self, tool: &str, wanted: &str, documentation: String, body: String) -> String {
        let wanted = pascal_case(wanted);
        let own = format!("{}{wanted}", pascal_case(tool));
        let mut name = if TOO_PLAIN.contains(&&*wanted) { own.clone() } else { wanted };
        for attempt in 1.. {
            match self.0.iter().find(|alias| alias.name == name) {
                Some(alias) if alias.body == body => return name,
                Some(_) if attempt == 1 => name.clone_from(&own),
                Some(_) => name = format!("{own}{attempt}"),
                None => break,
            }
        }
        self.0.push(Alias { name: name.clone(), documentation, body });
        name
    }
}

struct Walk<'a> {
    types: &'a mut Types,
    tool: &'a str,
    side: Side,
    root: &'a Value,
    /// The references that are being followed.
    open: Vec<String>,
    depth: usize,
    nodes: usize,
}

impl<'a> Walk<'a> {
    fn any(&mut self, schema: &Value) -> String {
        self.choices(schema).join(" | ")
    }

    /// The members of the union that `schema` stands for: never none, and often one.
    fn choices(&mut self, schema: &Value) -> Vec<String> {
        self.nodes += 1;
        if self.depth >= MAX_DEPTH || self.nodes > MAX_NODES {
            return vec!["unknown".into()];
        }
        self.depth += 1;
        let mut parts = Vec::from_iter(self.own_choices(schema));
        if schema["$ref"].is_string() && schema["properties"].is_object() {
            parts.push(vec![self.object(schema)]);
        }
        for alternatives in [&schema["anyOf"], &schema["oneOf"]].into_iter().filter_map(Value::as_array) {
            parts.push(self.alternatives(alternatives));
        }
        parts.extend(list(&schema["allOf"]).iter().map(|part| self.choices(part)));
        self.depth -= 1;
        parts.retain(|part| !part.is_empty() && part.iter().all(|choice| choice != "unknown"));
        match parts.len() {
            0 => vec![if schema == false { "never" } else { "unknown" }.into()],
            1 => without_repeats(parts.remove(0)),
            _ => vec![format!("({})", parts.iter().map(|part| grouped(part)).collect::<Vec<_>>().join(" & "))],
        }
    }

    fn own_choices(&mut self, schema: &Value) -> Option<Vec<String>> {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.follow(reference);
        }
        if let Some(values) = schema.get("const").map(std::slice::from_ref).or(schema.get("enum").map(list)) {
            return Some(values.iter().map(Value::to_string).collect());
        }
        let kinds = match &schema["type"] {
            Value::Null if schema.get("properties").is_some() => vec!["object"],
            Value::String(kind) => vec![kind.as_str()],
            kinds => kinds.as_array()?.iter().filter_map(Value::as_str).collect(),
        };
        let of_kind = |kind| match kind {
            "object" => self.object(schema),
            "array" => format!("{}[]", grouped(&self.choices(&schema["items"]))),
            "integer" | "number" => "number".into(),
            "string" | "boolean" | "null" => kind.to_owned(),
            _ => "unknown".into(),
        };
        Some(kinds.into_iter().map(of_kind).collect())
    }

    /// Objects get a name, and anything smaller is written in place.
    fn follow(&mut self, reference: &str) -> Option<Vec<String>> {
        let target = self.target(reference).filter(|_| self.open.iter().all(|open| open != reference))?;
        self.open.push(reference.to_owned());
        let choices = self.choices(target);
        self.open.pop();
        let (body, name) = (choices.join(" | "), reference.rsplit('/').next().unwrap_or_default());
        let is_small = !body.contains('\n');
        Some(if is_small { choices } else { vec![self.types.name(self.tool, name, documentation(target), body)] })
    }

    fn target(&self, reference: &str) -> Option<&'a Value> {
        self.root.pointer(reference.strip_prefix('#')?)
    }

    /// A reply that is one of several objects becomes one object with optional fields. A script
    /// tells them apart by a `success` elsewhere, which TypeScript could not follow.
    fn alternatives(&mut self, alternatives: &[Value]) -> Vec<String> {
        let resolved = alternatives.iter().map(|it| it["$ref"].as_str().and_then(|to| self.target(to)).unwrap_or(it));
        let objects: Option<Vec<_>> = resolved.map(|it| it["properties"].is_object().then_some(it)).collect();
        match objects.filter(|objects| self.side == Side::Reply && objects.len() > 1) {
            Some(objects) => vec![self.object(&merged(&objects))],
            None => alternatives.iter().flat_map(|it| self.choices(it)).collect(),
        }
    }

    fn object(&mut self, schema: &Value) -> String {
        let Some(properties) = schema["properties"].as_object().filter(|it| !it.is_empty()) else {
            return format!("Record<string, {}>", self.any(&schema["additionalProperties"]));
        };
        let field = |(name, property): (&String, &Value)| {
            let (mut choices, is_optional) = (self.choices(property), !requires(schema, name));
            if is_optional && choices.len() > 1 {
                choices.retain(|choice| choice != "null");
            }
            let mark = if is_optional { "?" } else { "" };
            format!("{}{}{mark}: {}", documentation(property), property_name(name), choices.join(" | "))
        };
        let fields: Vec<_> = properties.iter().map(field).collect();
        match format!("{{ {} }}", fields.join("; ")) {
            line if line.len() <= MAX_INLINE_BYTES && !line.contains('\n') => line,
            _ => format!("{{\n{};\n}}", indent(&fields.join(";\n"))),
        }
    }
}

fn merged(objects: &[&Value]) -> Value {
    let mut properties = Map::new();
    for (name, property) in objects.iter().filter_map(|it| it["properties"].as_object()).flatten() {
        let known = properties.entry(name).or_insert_with(|| property.clone());
        if known != property {
            *known = json!({"description": known["description"], "anyOf": [known, property]});
        }
    }
    let required: Vec<_> = properties.keys().filter(|name| objects.iter().all(|it| requires(it, name))).collect();
    json!({"required": required, "properties": properties})
}

fn requires(object: &Value, name: &str) -> bool {
    list(&object["required"]).iter().any(|required| required == name)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn without_repeats(mut choices: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    choices.retain(|choice| seen.insert(choice.clone()));
    choices
}

fn grouped(choices: &[String]) -> String {
    if let [only] = choices { only.clone() } else { format!("({})", choices.join(" | ")) }
}

fn documentation(schema: &Value) -> String {
    comment(schema["description"].as_str().unwrap_or_default())
}

/// A doc comment and its newline, or nothing. No text can end the comment early.
pub fn comment(text: &str) -> String {
    let text = text.replace("*/", "*\\/");
    match text.trim().lines().collect::<Vec<_>>().as_slice() {
        [] => String::new(),
        [line] => format!("/** {line} */\n"),
        lines => {
            let lines: String = lines.iter().map(|line| format!("{}\n", format!(" * {line}").trim_end())).collect();
            format!("/**\n{lines} */\n")
        }
    }
}

pub fn property_name(name: &str) -> String {
    let is_word = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    // A method that is called `new` would declare a constructor.
    let is_bare = is_word && name.starts_with(|it: char| !it.is_ascii_digit()) && name != "new";
    if is_bare { name.to_owned() } else { Value::from(name).to_string() }
}

pub fn indent(text: &str) -> String {
    let lines = text.lines().map(|line| if line.is_empty() { String::new() } else { format!("  {line}") });
    lines.collect::<Vec<_>>().join("\n")
}

fn pascal_case(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    if name.starts_with(|it: char| it.is_ascii_alphabetic()) { name } else { format!("Type{name}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemas_become_types() {
        let either = json!({"anyOf": [
            {"properties": {"a": {"const": 1}, "b": {"type": "string"}}, "required": ["a", "b"]},
            {"properties": {"a": {"const": 2}}, "required": ["a"]},
        ]});
        for (side, schema, expected) in [
            (Side::Arguments, json!({"type": "array", "items": {"enum": ["a", 1]}}), r#"("a" | 1)[]"#),
            (Side::Arguments, json!({"properties": {"a-b": {"type": ["integer", "null"]}}}), r#"{ "a-b"?: number }"#),
            (Side::Arguments, json!({"type": "object", "additionalProperties": false}), "Record<string, never>"),
            (Side::Arguments, json!({"type": "array", "items": {"$ref": "#"}}), "unknown[][]"),
            (Side::Arguments, json!({"$ref": "https://example.invalid/schema", "type": 7}), "unknown"),
            (Side::Arguments, json!({"enum": []}), "unknown"),
            (Side::Arguments, either.clone(), "{ a: 1; b: string } | { a: 2 }"),
            (Side::Reply, either, "{ a: 1 | 2; b?: string }"),
        ] {
            assert_eq!(Types::default().render("tool", side, &schema, &schema), expected);
        }
    }

    #[test]
    fn a_description_stays_inside_its_comment() {
        assert_eq!(comment("a */ declare const b"), "/** a *\\/ declare const b */\n");
    }
}
