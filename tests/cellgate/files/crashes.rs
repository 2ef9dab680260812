//! The host is killed, or something fails, at each step of a write.

use std::path::Path;

use serde_json::{Value, json};

use super::{Batch, edit, tree};
use crate::harness::{ABSENT, expect, has};

/// Each fail point before the commit is recorded, and how often the batch comes to it.
const BEFORE_COMMIT: [(&str, usize); 7] = [
    ("write.intent", 1),
    ("write.folder", 2),
    ("write.stage", 4),
    ("write.swap", Batch::FILES),
    ("write.swapped", 4),
    ("write.sync", 1),
    ("write.commit", 1),
];
const AFTER_COMMIT: [(&str, usize); 4] =
    [("write.tidy", Batch::FILES), ("write.settle", 1), ("cell.record_outcome", 1), ("cell.record_end", 1)];

fn visits(points: &[(&str, usize)]) -> Vec<String> {
    points.iter().flat_map(|(name, count)| (1..=*count).map(move |visit| format!("{name}#{visit}"))).collect()
}

fn create_other(batch: &Batch) -> Value {
    edit(&batch.workspace, json!([{"kind": "create", "path": "other", "content": ""}]))
}

fn damage(batch: &Batch, sql: &str) {
    rusqlite::Connection::open(batch.workspace.state().join("journal.db")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_crash_before_the_commit_recovers_to_wholly_old() {
    for point in visits(&BEFORE_COMMIT) {
        let batch = Batch::new();
        assert!(batch.crash_at(&point), "{point}");
        if !point.starts_with("write.intent") {
            expect(&batch.receipt(), json!({"outcome": "outcome_unknown"}));
        }
        expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 0}));
        assert_eq!(tree(&batch.workspace), batch.before, "{point}");
        let entry = batch.receipt();
        assert!(entry.is_null() || (entry["success"] == false && entry["state_changed"] == false), "{point}: {entry}");
    }
}

#[test]
fn a_crash_after_the_commit_recovers_to_wholly_new() {
    let after = Batch::after();
    for point in visits(&AFTER_COMMIT) {
        let batch = Batch::new();
        assert!(batch.crash_at(&point), "{point}");
        expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 0}));
        assert_eq!(tree(&batch.workspace), after, "{point}");
        expect(&batch.receipt(), json!({"outcome": "known_result", "success": true, "state_changed": true}));
    }
}

#[test]
fn a_crash_during_recovery_is_recovered_from() {
    // With no exchange the old content is not kept beside the file, so it must come from the journal.
    let staged_again = ("write.exchange=error,", "write.stage#1".to_owned());
    for (system, point) in
        visits(&[("write.roll_back", Batch::FILES)]).into_iter().map(|it| ("", it)).chain([staged_again])
    {
        let batch = Batch::new();
        assert!(batch.crash_at(&format!("{system}write.commit")));
        let mut recovery = batch.workspace.command(&["reconcile"]);
        assert_eq!(recovery.env("CELLGATE_FAIL_POINT", format!("{point}=kill")).output().unwrap().status.code(), None);
        expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 0}));
        assert_eq!(tree(&batch.workspace), batch.before, "{point}");
    }
}

#[test]
fn any_write_in_the_repository_recovers_first() {
    let batch = Batch::new();
    batch.workspace.git(&["init", "-q"]);
    assert!(batch.crash_at("write.swap#4"));
    let arguments = json!({"changes": [{"kind": "create", "path": "other", "content": ""}]}).to_string();
    expect(&batch.workspace.cli(&["call", "-C", "old", "edit_project_files", &arguments]), json!({"exit": 0}));
    let mut left = tree(&batch.workspace);
    assert!(left.remove(Path::new("old/other")).is_some());
    assert_eq!(left, batch.before);
}

#[test]
fn a_failure_before_the_commit_is_rolled_back_and_known() {
    let points = visits(&BEFORE_COMMIT[1..6]).into_iter().chain(["write.exchange=error,write.sync".to_owned()]);
    for point in points {
        let batch = Batch::new();
        let entry = json!({"outcome": "known_result", "success": false, "state_changed": false});
        let output =
            json!({"result": {"output": {"error_kind": "write_failed"}}, "effect_receipt": {"children": [entry]}});
        expect(&batch.run(&format!("{point}=error")), json!({"exit": 1, "output": output}));
        assert_eq!(tree(&batch.workspace), batch.before, "{point}");
    }
}

#[test]
fn a_write_whose_intent_cannot_be_recorded_does_not_start() {
    let batch = Batch::new();
    let output = json!({"effect_receipt": ABSENT, "refused": [{"reason": "journal_unavailable"}]});
    expect(&batch.run("write.intent=error"), json!({"exit": 1, "output": output}));
    assert_eq!(tree(&batch.workspace), batch.before);
}

#[test]
fn a_failure_to_record_the_outcome_warns_and_is_never_rolled_back() {
    let after = Batch::after();
    for points in ["write.commit=error,write.settle=error", "write.commit=error,write.tidy=error", "write.settle=error"]
    {
        let batch = Batch::new();
        let output =
            json!({"warnings": has("do not retry"), "effect_receipt": {"children": [{"state_changed": true}]}});
        expect(&batch.run(points), json!({"exit": 0, "output": output}));
        expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 0}));
        assert_eq!(tree(&batch.workspace), after, "{points}");
    }
}

#[test]
fn a_write_that_can_be_neither_finished_nor_taken_back_is_unknown_until_reconciled() {
    for points in ["write.swap#3=error,write.roll_back=error", "write.commit=error,write.note=error"] {
        let batch = Batch::new();
        let entry = json!({"outcome": "outcome_unknown", "success": ABSENT, "state_changed": ABSENT});
        expect(&batch.run(points), json!({"exit": 3, "output": {"effect_receipt": {"children": [entry]}}}));
        expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 0}));
        assert_eq!(tree(&batch.workspace), batch.before, "{points}");
        expect(&batch.receipt(), json!({"outcome": "known_result", "state_changed": false}));
    }
}

/// Asserts that nothing is overwritten and no write starts, and gives the id to settle.
#[track_caller]
fn expect_unresolved(batch: &Batch) -> String {
    let torn = tree(&batch.workspace);
    expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 3}));
    expect(&batch.receipt(), json!({"outcome": "outcome_unknown"}));
    let refused = create_other(batch);
    expect(&refused, json!({"error": has("a.txt"), "output": {"error_kind": "unresolved_write"}}));
    assert_eq!(tree(&batch.workspace), torn);
    let (_, command) = refused["error"].as_str().unwrap().split_once("cellgate reconcile --settle ").unwrap();
    command[..16].to_owned()
}

#[test]
fn a_file_on_neither_side_waits_for_a_person_who_loses_nothing() {
    for (keep, expected) in [("old", Some(Batch::new().before)), ("new", Some(Batch::after())), ("current", None)] {
        let batch = Batch::new();
        assert!(batch.crash_at("write.swap#4"));
        batch.workspace.write("a.txt", "by hand");
        let mut current = tree(&batch.workspace);
        current.retain(|path, _| !path.to_str().unwrap().contains(".cellgate-tmp-"));
        let id = expect_unresolved(&batch);
        expect(&batch.workspace.cli(&["reconcile", "--settle", &id, "--keep", keep]), json!({"exit": 0}));
        assert_eq!(tree(&batch.workspace), expected.unwrap_or(current), "{keep}");
        let journal = rusqlite::Connection::open(batch.workspace.state().join("journal.db")).unwrap();
        let saved =
            journal.query_one("SELECT bytes FROM write_displaced JOIN blobs USING (hash)", [], |row| row.get(0));
        assert_eq!(saved, Ok(b"by hand".to_vec()));
        expect(&create_other(&batch), json!({"success": true}));
    }
}

#[test]
fn a_damaged_intent_overwrites_nothing() {
    for sql in ["UPDATE blobs SET bytes = x'00'", "DELETE FROM blobs", "DELETE FROM write_files WHERE position = 2"] {
        let batch = Batch::new();
        assert!(batch.crash_at("write.swap#4"));
        damage(&batch, sql);
        let id = expect_unresolved(&batch);
        assert_ne!(batch.workspace.plain(&["reconcile", "--settle", &id, "--keep", "old"]).0, 0);
        expect(&batch.workspace.cli(&["reconcile", "--settle", &id, "--keep", "current"]), json!({"exit": 0}));
        expect(&create_other(&batch), json!({"success": true}));
    }
}
