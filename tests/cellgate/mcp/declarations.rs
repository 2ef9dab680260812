//! `describe_tools` and `cellgate types`.

use serde_json::json;

use crate::harness::{Workspace, expect, has};

#[test]
fn the_declarations_in_the_docs_are_current() {
    let stored = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cellgate.d.ts")).unwrap();
    let is_current = Workspace::bare().plain(&["types"]) == (0, stored);
    assert!(is_current, "run `cargo run -q -- types > docs/cellgate.d.ts`");
}

#[test]
fn tools_are_described_by_name_or_by_words() {
    let workspace = Workspace::bare();
    let named = workspace.call("describe_tools", json!({"names": ["tools.read_files"]}));
    let wanted =
        json!({"tools": [{"name": "read_files", "class": "read"}], "declarations": has("start_line?: number")});
    expect(&named["output"], wanted);

    let found = workspace.call("describe_tools", json!({"query": "Edit files"}));
    expect(&found["output"]["tools"][0], json!({"name": "edit_project_files", "class": "mutation"}));

    let slip = workspace.call("describe_tools", json!({"names": ["read_file", "cargo_test"]}));
    expect(&slip, json!({"exit": 1, "error": has("`read_files`"), "output": {"tools": [{"name": "cargo_test"}]}}));
}

#[test]
fn all_that_is_declared_for_a_cell_is_there() {
    let workspace = Workspace::bare();
    let listed = workspace.call("describe_tools", json!({}))["output"].take();
    let in_cell = listed["tools"].as_array().unwrap().iter().filter(|tool| tool.get("class").is_some());
    let in_draft = workspace.run("Object.keys(tools)", &["--mode=draft"])["output"]["result"].take();
    assert_eq!(in_draft, json!(in_cell.map(|it| &it["name"]).collect::<Vec<_>>()));

    let lines = listed["declarations"].as_str().unwrap().lines().filter(|line| line.starts_with("declare "));
    let globals: Vec<_> = lines.filter_map(|line| line.split([' ', '(', ':', '<']).nth(2)).collect();
    assert!(globals.contains(&"text"), "{globals:?}");
    assert_eq!(workspace.value(&format!("return {}.filter(name => !(name in globalThis))", json!(globals))), json!([]));
}
