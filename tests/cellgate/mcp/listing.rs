//! What a model is shown, and that it is true.

use serde_json::{Value, json};

use super::client::{Client, REVISIONS};
use super::{DRAFT, MUTATE, READ, VALIDATE};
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
        assert!(length <= 12_000, "the list takes {length} characters");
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
    let reads = ["list_drafts", "list_jobs", "observe_jobs", "read_cell", "read_draft", "read_session_handoff"];
    assert_eq!(named(true), [&["describe_tools", READ][..], &reads].concat());
    let others = ["drop_draft", DRAFT, VALIDATE, MUTATE, "land_draft", "reconcile_effects", "stop_job", "undo_cell"];
    assert_eq!(named(false), others);
}

#[test]
fn the_example_in_each_description_runs() {
    let mut workspace = Workspace::from_fixture("inventory");
    workspace.write("cellgate.toml", "[limits]\nhandoff_secs = 300\n");
    workspace.env.push(("CARGO_NET_OFFLINE".into(), "true".into()));
    let mut client = Client::start(&workspace, &[]);
    let mut ran = Vec::new();
    for tool in client.tools.clone().into_iter().filter(|it| it["name"] != DRAFT) {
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

#[test]
#[ignore = "needs pytest and ruff; see .ci/toolchains.sh"]
fn the_example_of_a_draft_runs_when_confined() {
    let workspace = Workspace::new();
    workspace.write("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n");
    workspace.write("a.py", "import os\n\n\ndef add(a, b):\n    return a - b\n");
    let mut client = Client::start(&workspace, &[]);
    let description = client.tools.iter().find(|it| it["name"] == DRAFT).unwrap()["description"].clone();
    let source = description.as_str().unwrap().split("```").nth(1).unwrap().strip_prefix("js").unwrap();
    let input = json!({"test": "from a import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"});
    let done = client.call(DRAFT, json!({"source": source, "input": input, "timeout_ms": 300_000}));
    expect(&done["output"], json!({"verdict": "ok", "draft": {"landed": true}}));
    assert_eq!(workspace.read("a.py").trim(), "def add(a, b):\n    return a + b");
}

#[test]
fn the_descriptions_are_true_of_this_server() {
    let workspace = Workspace::new();
    workspace.write(
        "cellgate.toml",
        "limits.handoff_secs = 17\nsandbox.commands = false\nvalidators.audit.command = ['true']",
    );
    let client = Client::start(&workspace, &[]);
    let description = |name| client.tools.iter().find(|it| it["name"] == name).unwrap()["description"].to_string();
    assert!(description(MUTATE).contains("17 s") && description(DRAFT).contains("audit"));
    assert!(!description(DRAFT).contains("run_command"));
}
