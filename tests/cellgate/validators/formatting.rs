//! `format: true` and `format_check`, with real rustfmt.

use serde_json::{Value, json};

use crate::harness::{Workspace, expect, has};

/// Creates `files` in one formatted edit.
pub fn create_formatted(workspace: &Workspace, files: &[(&str, &str)]) -> Value {
    let changes: Vec<_> =
        files.iter().map(|(path, content)| json!({"kind": "create", "path": path, "content": content})).collect();
    workspace.call("edit_project_files", json!({"changes": changes, "format": true}))
}

#[test]
fn only_the_edited_files_are_formatted_by_the_project_s_settings_and_edition() {
    let workspace = Workspace::from_fixture("inventory");
    workspace.write("rustfmt.toml", "tab_spaces = 2\n");
    workspace.write("src/new/child.rs", "fn  untouched( ){}\n");
    let files =
        [("src/new.rs", "mod child;\nasync fn f(){1;}"), ("src/deep/er.rs", "fn  g( ){}"), ("notes.md", "*  a")];
    expect(&create_formatted(&workspace, &files), json!({"success": true}));
    assert_eq!(
        ["src/new.rs", "src/deep/er.rs", "notes.md", "src/new/child.rs"].map(|path| workspace.read(path)),
        ["mod child;\nasync fn f() {\n  1;\n}\n", "fn g() {}\n", "*  a", "fn  untouched( ){}\n"]
    );
}

#[test]
fn text_that_cannot_be_formatted_refuses_the_whole_edit() {
    let workspace = Workspace::from_fixture("inventory");
    expect(
        &create_formatted(&workspace, &[("src/good.rs", "fn f() {}"), ("src/bad.rs", "fn f( {")]),
        json!({"success": false, "error": has("unclosed delimiter"), "output": {
            "error_kind": "format_failed", "execution_state": "not_started", "path": "src/bad.rs"}}),
    );
    assert!(!workspace.path("src/good.rs").exists());
}

#[test]
fn format_check_names_the_place_and_changes_nothing() {
    let workspace = Workspace::from_fixture("inventory");
    expect(&workspace.validate(json!({"action": "format_check"})), json!({"success": true}));
    workspace.write("src/report.rs", "fn  f( ){}\n");
    expect(
        &workspace.validate(json!({"action": "format_check"})),
        json!({"success": false, "output": {"diagnostics": {"diagnostics": [{"file": "src/report.rs", "line": 1}]}}}),
    );
    assert_eq!(workspace.read("src/report.rs"), "fn  f( ){}\n");
}
