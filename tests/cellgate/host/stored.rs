//! What released versions stored still opens whole. These fixtures never change.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::{ABSENT, CHECK, Workspace, expect, fixture, has};
use crate::mcp::web::WebServer;

/// Made by `fixtures/stored/make-in-use.sh`, which shows all that happened in it.
const IN_USE: &str = "version-1-in-use";

fn journal(w: &Workspace) -> Connection {
    Connection::open(w.state().join("journal.db")).unwrap()
}

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The name under which version 1 kept a folder's state. Were it to change, an upgrade would find none of that.
fn identity_of(folder: &Path) -> String {
    let metadata = fs::metadata(folder).unwrap();
    let birth = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let mark = match birth.filter(|birth| !birth.is_zero()) {
        Some(birth) => birth.as_nanos().to_string(),
        None => folder.display().to_string(),
    };
    sha256(&format!("{} {mark}", metadata.ino()))[..24].to_owned()
}

/// A copy of a stored workspace and its state folder. In `version-1`, the host was killed in its sixth cell.
fn as_left_by(version: &str) -> Workspace {
    let (w, stored) = (Workspace::bare(), fixture("stored").join(version));
    for (folder, copy) in [("workspace/.", &w.root), ("state", &w.state())] {
        assert!(w.program("cp").arg("-R").arg(stored.join(folder)).arg(copy).status().unwrap().success());
    }
    // A write is bound to its files' modes, which a checkout does not keep.
    assert!(w.program("chmod").args(["-R", "u=rwX,go=rX", "."]).status().unwrap().success());
    // A journal knows a folder by its inode, which no copy keeps.
    let identity = identity_of(&w.root);
    let in_workspace = ["cells", "jobs", "changed_paths", "snapshots", "writes"].map(|table| (table, "workspace"));
    for (table, column) in in_workspace.into_iter().chain([("writes", "repository"), ("fences", "repository")]) {
        journal(&w).execute(&format!("UPDATE {table} SET {column} = ?"), [&identity]).unwrap();
    }
    for area in ["tokens", "trusted"].map(|name| w.state().join(name)).iter().filter(|area| area.exists()) {
        let entry = area.read_dir().unwrap().next().unwrap().unwrap();
        fs::rename(entry.path(), area.join(&identity)).unwrap();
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
fn a_token_of_version_1_still_grants_its_scopes_and_no_more() {
    let w = as_left_by(IN_USE);
    expect(&w.cli(&["token", "list"]), json!({"tokens": [{"name": "reader", "scopes": ["project:read"]}]}));
    let secret = fs::read_to_string(fixture("stored").join(IN_USE).join("reader.token")).unwrap();
    let (server, bearer) = (WebServer::start(&w, &[]), format!("Bearer {}", secret.trim()));
    let run = |tool| server.call(&bearer, tool, json!({"source": "return 1"}));
    expect(&run("execute_code_mode").result(), json!({"success": true, "output": {"result": 1}}));
    expect(&run("execute_mutating_code_mode").result(), json!({"success": false, "error": has("project:write")}));
    expect(&w.cli(&["token", "revoke", "reader"]), json!({"exit": 0}));
    assert_eq!(run("execute_code_mode").status, 401);
}

/// The validator passes only if it gets `GREETING`, which takes a trusted configuration.
fn in_use_with_a_greeting() -> Workspace {
    let mut w = as_left_by(IN_USE);
    w.env.push(("GREETING".into(), "hello".into()));
    w
}

#[test]
fn trust_of_version_1_holds_until_the_configuration_changes() {
    let w = in_use_with_a_greeting();
    expect(&w.run(CHECK, &["--mode", "check"]), json!({"exit": 0, "output": {"warnings": ABSENT}}));
    w.write("cellgate.toml", w.read("cellgate.toml") + "# A remark.\n");
    expect(&w.run(CHECK, &["--mode", "check"]), json!({"exit": 1, "output": {"warnings": has("is not trusted")}}));
}

/// The cell's seal has the digest of the settings that version 1 knew, so this fails if a new key counts while unset.
#[test]
fn a_cell_that_version_1_held_is_approved_whatever_keys_the_configuration_has_gained() {
    let w = in_use_with_a_greeting();
    let held = by_key(&w, "held");
    expect(&held, json!({"verdict": "pending", "approval": {"diff": has("-old\n+new\n")}}));
    let approve = || w.cli(&["approve", held["cell_id"].as_str().unwrap()]);

    let settings = w.read("cellgate.toml");
    w.write("cellgate.toml", format!("{settings}[limits]\ntool_calls = 7\n"));
    expect(&approve(), json!({"exit": 1, "error": has("the configuration has changed")}));
    assert_eq!(w.read("migrations/1.sql"), "old\n");

    w.write("cellgate.toml", settings);
    let effects =
        json!([{"tool": "edit_project_files", "state_changed": true}, {"tool": "project_validate", "success": true}]);
    expect(&approve(), json!({"exit": 0, "output": {"result": "old\n", "effect_receipt": {"children": effects}}}));
    assert_eq!(w.read("migrations/1.sql"), "new\n");
    expect(&approve(), json!({"exit": 1, "error": has("already approved")}));
}

#[test]
fn a_store_that_version_1_pushed_to_is_pulled_replayed_and_restored() {
    let (w, store) = (Workspace::bare(), fixture("stored").join(IN_USE).join("store"));
    expect(&w.cli(&["pull", "--all", "--store", store.to_str().unwrap()]), json!({"exit": 0, "cells": [{}]}));
    expect(&w.cli(&["replay", "last"]), json!({"exit": 0, "matched": true}));
    let shown = w.cli(&["show", "last"]);
    let effects =
        json!([{"tool": "edit_project_files", "success": true}, {"tool": "project_validate", "success": false}]);
    expect(&shown["result"]["output"], json!({"verdict": "failed", "effect_receipt": {"children": effects}}));
    for (snapshot, content) in [(&shown["base_snapshot"], "one"), (&shown["result"]["output"]["snapshot_id"], "uno")] {
        expect(&w.cli(&["restore", snapshot.as_str().unwrap(), &format!("../{content}")]), json!({"exit": 0}));
        assert_eq!(w.read(&format!("../{content}/src/a.txt")), format!("{content}\n"));
    }
}

#[test]
fn migrating_a_journal_of_version_1_traces_ignore_files_back_to_what_a_person_wrote() {
    let w = as_left_by(IN_USE);
    let version = || journal(&w).pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap();
    assert_eq!(version(), 1);
    expect(&w.cli(&["log"]), json!({"exit": 0}));
    assert!(version() >= 2);

    let journal = journal(&w);
    let mut select =
        journal.prepare("SELECT path, made, CAST(original AS TEXT) FROM originals ORDER BY rowid").unwrap();
    let rows = select.query_map([], |row| row.try_into()).unwrap();
    let rows: Vec<(String, String, Option<String>)> = rows.map(Result::unwrap).collect();
    let row = |path: &str, made, original: Option<&str>| (path.to_owned(), sha256(made), original.map(str::to_owned));
    let expected = [
        row(".gitignore", "build/\nsrc/\n", Some("build/\n")),
        row(".gitignore", "build/\nsrc/\ndocs/\n", Some("build/\n")),
        // A cell made this one, a person rewrote it, and another cell edited that.
        row("web/.gitignore", "a\n", None),
        row("web/.gitignore", "c\n", Some("b\n")),
    ];
    assert_eq!(rows, expected);

    // So the rule that a cell added hides no source, and the person's own still counts.
    w.write("build/output", "");
    let done = w.run("return 1", &["--isolate"]);
    expect(&w.cli(&["restore", done["output"]["snapshot_id"].as_str().unwrap(), "../restored"]), json!({"exit": 0}));
    assert_eq!(w.read("../restored/src/a.txt"), "uno\n");
    assert!(!w.path("../restored/build").exists());
}

#[test]
fn a_recording_of_a_value_since_corrected_diverges_and_names_the_version_that_made_it() {
    let (w, file) = (Workspace::bare(), fixture("recordings/corrected/escaped-slash.json"));
    let arguments = ["replay", file.to_str().unwrap()];
    let divergence = json!({
        "at": "the ending", "expected": {"result": "a/b"}, "actual": {"result": "a-b"},
        "recorded_by": "cellgate 0.1.0, boa 0.22",
    });
    expect(&w.cli(&arguments), json!({"exit": 1, "matched": false, "divergence": divergence}));
    expect(&json!(w.plain(&arguments)), json!([1, has("cellgate 0.1.0, boa 0.22")]));
}

#[test]
fn recordings_of_format_1_still_replay() {
    let folder = fixture("recordings/format-1");
    let replayed = Workspace::bare().cli(&["replay", folder.to_str().unwrap()]);
    expect(&replayed, json!({"exit": 0, "matched": true}));
    assert_eq!(replayed["replays"].as_array().unwrap().len(), folder.read_dir().unwrap().count());
}
