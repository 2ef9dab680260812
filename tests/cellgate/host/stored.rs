//! What released versions stored still opens whole. These fixtures never change.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::harness::{Workspace, expect, fixture, has};

/// The workspace and the state folder as a host left them when it was killed in its sixth cell.
fn as_left_by(version: &str) -> Workspace {
    let (w, stored) = (Workspace::bare(), fixture("stored").join(version));
    let journal = || Connection::open(w.state().join("journal.db")).unwrap();
    w.value("return 1");
    let identity: String = journal().query_one("SELECT workspace FROM cells", [], |row| row.get(0)).unwrap();
    fs::remove_dir_all(w.state()).unwrap();
    for (folder, copy) in [("workspace/.", &w.root), ("state", &w.state())] {
        assert!(w.program("cp").arg("-R").arg(stored.join(folder)).arg(copy).status().unwrap().success());
    }
    for file in fs::read_dir(w.path("src")).unwrap() {
        fs::set_permissions(file.unwrap().path(), Permissions::from_mode(0o644)).unwrap();
    }
    // A journal knows a folder by its inode, which no copy keeps.
    let in_workspace = ["cells", "jobs", "changed_paths", "snapshots", "writes"].map(|table| (table, "workspace"));
    for (table, column) in in_workspace.into_iter().chain([("writes", "repository"), ("fences", "repository")]) {
        journal().execute(&format!("UPDATE {table} SET {column} = ?"), [&identity]).unwrap();
    }
    w
}

fn by_key(w: &Workspace, key: &str) -> Value {
    w.call("read_cell", json!({"idempotency_key": key}))["output"].clone()
}

#[test]
fn a_journal_of_version_1_gives_back_its_cells_jobs_and_snapshots() {
    let w = as_left_by("version-1");
    let cells = w.cli(&["log"])["cells"].as_array().unwrap().clone();
    assert_eq!(cells.len(), 6);
    for cell in &cells[1..] {
        expect(&w.cli(&["replay", cell["cell_id"].as_str().unwrap()]), json!({"exit": 0, "matched": true}));
    }
    expect(&w.cli(&["log", "--path", "src/a.txt"]), json!({"cells": [{"verdict": "failed"}]}));

    let job = &w.call("list_jobs", json!({}))["output"]["jobs"][0]["job_id"];
    expect(
        &w.call("observe_jobs", json!({"items": [{"job_id": job}]}))["output"]["items"][0]["output"],
        json!({"status": "failed", "exit_code": 1, "stdout_tail": has("not good enough")}),
    );

    let (edit, restored) = (by_key(&w, "edit-a"), w.outside.join("restored"));
    let snapshot = edit["snapshot_id"].as_str().unwrap();
    expect(&w.cli(&["restore", snapshot, restored.to_str().unwrap()]), json!({"exit": 0}));
    assert_eq!(fs::read_to_string(restored.join("src/a.txt")).unwrap(), "uno\n");
}

#[test]
fn a_journal_of_version_1_recovers_its_torn_write_and_undoes_its_edit() {
    let w = as_left_by("version-1");
    let files = || ["src/a.txt", "src/b.txt", "src/c.txt"].map(|name| w.read(name));
    assert_eq!(files(), ["uno\n", "dos\n", "three\n"]);
    expect(&w.cli(&["reconcile"]), json!({"exit": 0}));
    expect(
        &by_key(&w, "crashed"),
        json!({"failure_kind": "interrupted", "effect_receipt": {"children": [{"state_changed": false}]}}),
    );
    expect(&w.cli(&["undo", by_key(&w, "edit-a")["cell_id"].as_str().unwrap()]), json!({"exit": 0}));
    assert_eq!(files(), ["one\n", "two\n", "three\n"]);
    assert_eq!(fs::read_dir(w.path("src")).unwrap().count(), 3);
}

#[test]
fn a_key_in_a_journal_of_version_1_still_runs_nothing_twice() {
    let w = as_left_by("version-1");
    let source = r#"text("before the loop"); for (;;) {}"#;
    expect(
        &w.run(source, &["--mode", "read", "--key", "timeout", "--timeout-ms", "300"]),
        json!({"output": {"replayed": true, "failure_kind": "timeout", "content": ["before the loop"]}}),
    );
}

#[test]
fn recordings_of_format_1_still_replay() {
    let folder = fixture("recordings/format-1");
    let replayed = Workspace::bare().cli(&["replay", folder.to_str().unwrap()]);
    expect(&replayed, json!({"exit": 0, "matched": true}));
    assert_eq!(replayed["replays"].as_array().unwrap().len(), folder.read_dir().unwrap().count());
}
