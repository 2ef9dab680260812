//! What a model is shown, and that it is true.

use serde_json::{Value, json};

use super::client::{Client, REVISIONS};
use super::{MUTATE, READ, VALIDATE};
use crate::harness::{ABSENT, Workspace, expect};

/// As Python's `json.dumps` counts: a space after each separator, and six for a character beyond ASCII.
fn dumped_length(value: &Value) -> usize {
    let joined = |lengths: Vec<usize>| 2 + lengths.iter().sum::<usize>() + 2 * lengths.len().saturating_sub(1);
    match value {
        Value::Array(items) => joined(items.iter().map(dumped_length).collect()),
        Value::Object(fields) => joined(fields.iter().map(|(key, it)| key.len() + 4 + dumped_length(it)).collect()),
        other => other.to_string().encode_utf16().map(|unit| if unit < 128 { 1 } else { 6 }).sum(),
    }
}

#[test]
fn every_revision_gets_a_short_list_that_strict_clients_accept() {
    let workspace = Workspace::new();
    for revision in REVISIONS {
        let mut client = Client::spawn(&workspace, &[]).greet(revision, json!({}));
        let seen = client.tools.iter().map(|tool| json!([tool["name"], tool["description"], tool["inputSchema"]]));
        let length = dumped_length(&seen.collect());
        assert!(length <= 10_000, "the list takes {length} characters");
        for tool in &client.tools {
            assert!(tool["description"].as_str().unwrap().chars().count() <= 2048, "{}", tool["name"]);
            for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
                expect(schema, json!({"type": "object", "properties": {}, "oneOf": ABSENT, "anyOf": ABSENT}));
                assert!(jsonschema::meta::is_valid(schema) && !schema.to_string().contains("$ref"), "{schema}");
            }
        }
        expect(&client.call(READ, json!({"source": "return 6 * 7"})), json!({"output": {"result": 42}}));
    }
}

#[test]
fn only_tools_that_change_nothing_say_so() {
    let workspace = Workspace::new();
    let client = Client::start(&workspace, &[]);
    let named = |read_only: bool| {
        let tools = client.tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == read_only);
        let mut names: Vec<_> = tools.map(|tool| tool["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        names
    };
    assert_eq!(named(true), ["describe_tools", READ, "list_jobs", "observe_jobs", "read_cell", "read_session_handoff"]);
    assert_eq!(named(false), [VALIDATE, MUTATE, "reconcile_effects", "stop_job", "undo_cell"]);
}

#[test]
fn the_example_in_each_description_runs() {
    let mut workspace = Workspace::from_fixture("inventory");
    workspace.write("cellgate.toml", "[limits]\nhandoff_secs = 300\n");
    workspace.env.push(("CARGO_NET_OFFLINE".into(), "true".into()));
    let mut client = Client::start(&workspace, &[]);
    let mut ran = Vec::new();
    for tool in client.tools.clone() {
        let name = tool["name"].as_str().unwrap();
        for block in tool["description"].as_str().unwrap().split("```js\n").skip(1) {
            let source = block.split("```").next().unwrap();
            let done = client.call(name, json!({"source": source, "timeout_ms": 300_000}));
            expect(&done, json!({"success": true, "output": {"verdict": "ok"}}));
            ran.push(name.to_owned());
        }
    }
    assert_eq!(ran, [READ, VALIDATE, MUTATE]);
    assert!(workspace.read("src/price.rs").contains("#[must_use]\npub fn total_cents"));
}
