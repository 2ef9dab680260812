//! `format: true`, with a script in the place of the project's prettier.

use std::fs;

use serde_json::{Value, json};

use super::{set_mode, tree};
use crate::harness::{Workspace, expect, finish, has, replacement, until};

fn project() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("package.json", r#"{"devDependencies": {"prettier": "3"}}"#);
    workspace.write("node_modules/.bin/prettier", "#!/bin/sh\ntr a-z A-Z | grep -v BROKEN\n");
    set_mode(&workspace, "node_modules/.bin/prettier", 0o755);
    workspace.write("edited.js", "\u{feff}old\r\nrest\r\n");
    workspace.write("other.js", "untouched\n");
    workspace
}

fn formatted(mut arguments: Value) -> Value {
    arguments["format"] = json!(true);
    arguments
}

#[test]
fn only_the_edited_files_are_formatted_and_one_undo_takes_it_all_back() {
    let workspace = project();
    let before = tree(&workspace);
    let mut arguments = formatted(replacement("edited.js", "old", "new"));
    let created =
        ["made/new.js", "notes.unknown"].map(|path| json!({"kind": "create", "path": path, "content": "x\n"}));
    arguments["changes"].as_array_mut().unwrap().extend(created);
    let done = workspace.call("edit_project_files", arguments);
    expect(&done["output"]["files"][0], json!({"read_revision": super::revision(&workspace, "edited.js")}));
    let contents = ["edited.js", "made/new.js", "notes.unknown", "other.js"].map(|name| workspace.read(name));
    assert_eq!(contents, ["\u{feff}NEW\r\nREST\r\n", "X\n", "x\n", "untouched\n"]);
    workspace.cli(&["undo", "last"]);
    assert_eq!(tree(&workspace), before);
}

#[test]
fn a_formatter_that_fails_refuses_the_whole_edit() {
    let workspace = project();
    let before = tree(&workspace);
    let refused = workspace.call("edit_project_files", formatted(replacement("other.js", "untouched", "broken")));
    let output = json!({"error_kind": "format_failed", "execution_state": "not_started", "change_index": 0});
    expect(&refused, json!({"error": has("other.js"), "output": output}));
    assert_eq!(tree(&workspace), before);
}

#[test]
fn a_file_that_changes_during_formatting_is_not_overwritten() {
    let workspace = project();
    let (arguments, pause) = (formatted(replacement("edited.js", "old", "new")), workspace.outside.join("pause"));
    let mut call = workspace.command(&["call", "edit_project_files", &arguments.to_string()]);
    let call = call.env("CELLGATE_FAIL_POINT", format!("edit.formatted=pause:{}", pause.display())).spawn().unwrap();
    until("the formatter", || pause.with_extension("reached").exists());
    expect(&workspace.call("edit_project_files", replacement("edited.js", "rest", "later")), json!({"success": true}));
    fs::write(pause.with_extension("go"), "").unwrap();
    expect(&finish(call)["output"], json!({"error_kind": "stale_file_revision"}));
    assert_eq!(workspace.read("edited.js"), "\u{feff}old\r\nlater\r\n");
}

#[test]
fn a_file_that_is_not_wholly_text_is_refused_and_not_passed_over() {
    let workspace = project();
    workspace.write("latin.js", b"// caf\xe9\nold\n");
    let refused = workspace.call("edit_project_files", formatted(replacement("latin.js", "old", "new")));
    expect(&refused, json!({"error": has("not UTF-8"), "output": {"error_kind": "format_failed"}}));
}
