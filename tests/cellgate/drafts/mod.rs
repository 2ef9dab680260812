//! Working in a draft, and landing it.

mod builds;
mod landing;
mod lifetime;
mod old_builds;
mod working;

use serde_json::{Value, json};

use crate::harness::{Workspace, replacement};

/// Names `set(path, old, new)`, `create(path, content)` and `check()` for a cell.
const HELPERS: &str = "
    const set = (path, old_text, new_text) => tools.edit_project_files({changes: [{path, edits: [{old_text, new_text}]}]});
    const create = (path, content) => tools.edit_project_files({changes: [{kind: 'create', path, content}]});
    const check = () => tools.project_validate({action: 'check'});
    const FILE = 'src/example.txt';
";
const FIX: &str = "await set(FILE, 'before', 'after');";
const LAND: &str = "return await tools.land_draft({});";
const LAND_CHECKED: &str = "return await tools.land_draft({require: ['check']});";

/// Its `check` passes once [`FIX`] has been made.
fn project() -> Workspace {
    let workspace = Workspace::new();
    workspace.validator("grep after src/example.txt", "");
    workspace
}

#[track_caller]
fn in_draft(workspace: &Workspace, name: &str, source: &str) -> Value {
    workspace.run(&format!("{HELPERS}{source}"), &["--draft", name])["output"].take()
}

fn listed(workspace: &Workspace) -> Value {
    workspace.call("list_drafts", json!({}))["output"]["drafts"].take()
}

fn edit_live(workspace: &Workspace, path: &str, old: &str, new: &str) {
    assert_eq!(workspace.call("edit_project_files", replacement(path, old, new))["success"], true);
}
