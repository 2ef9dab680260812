//! History, CI reports, retention, set-up and the shared store.

mod baseline;
mod ci;
mod history;
mod retention;
mod setup;
mod store;
mod whole_output;

use serde_json::Value;

use crate::harness::Workspace;

fn id_of(done: &Value) -> String {
    done["output"]["cell_id"].as_str().unwrap_or_else(|| panic!("no cell began: {done:#}")).to_owned()
}

/// The ids that `log` lists.
#[track_caller]
fn logged(workspace: &Workspace, flags: &[&str]) -> Vec<String> {
    let log = workspace.cli(&[&["log"], flags].concat());
    let cells = log["cells"].as_array().unwrap_or_else(|| panic!("{log:#}"));
    cells.iter().map(|cell| cell["cell_id"].as_str().unwrap().to_owned()).collect()
}

/// A cell that makes the file at `path`.
fn create(path: &str, content: &str) -> String {
    let changes = serde_json::json!([{"kind": "create", "path": path, "content": content}]);
    format!("await tools.edit_project_files({{changes: {changes}}});\n")
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
