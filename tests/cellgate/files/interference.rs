//! Other programs and other cells act in the middle of a write.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use serde_json::json;

use super::{Batch, link, tree};
use crate::harness::{ABSENT, FILE, Workspace, expect, finish, has, replacement, until};

#[test]
fn a_save_just_before_the_swap_wins_and_the_edit_is_refused() {
    let saves = [("", "run.sh"), ("", "old/gone.txt"), ("", "old/moved.txt"), ("write.exchange=error,", "run.sh")];
    for (system, path) in saves {
        let batch = Batch::new();
        let done =
            batch.run_pausing_at(&format!("{system}write.swap#1"), || batch.workspace.write(path, "by an editor"));
        let result =
            json!({"output": {"error_kind": "stale_file_revision", "execution_state": "not_started", "path": path}});
        expect(&done, json!({"exit": 1, "output": {"result": result, "effect_receipt": ABSENT}}));
        assert_eq!(batch.workspace.read(path), "by an editor");
        batch.workspace.write(path, format!("old {path}\n"));
        assert_eq!(tree(&batch.workspace), batch.before, "{path}");
    }
}

#[test]
fn a_file_that_appears_where_one_is_being_created_is_kept() {
    let batch = Batch::new();
    let done = batch.run_pausing_at("write.swap#1", || batch.workspace.write("made/deep/new.txt", "mine"));
    expect(&done["output"]["result"]["output"], json!({"error_kind": "stale_file_revision"}));
    assert_eq!([batch.workspace.read("made/deep/new.txt"), batch.workspace.read("a.txt")], ["mine", "old a.txt\n"]);
}

#[test]
fn a_write_to_the_displaced_file_is_kept_beside_it() {
    let batch = Batch::new();
    let mut held_open = OpenOptions::new().append(true).open(batch.workspace.path("a.txt")).unwrap();
    let done = batch.run_pausing_at("write.commit", || held_open.write_all(b"late").unwrap());
    expect(&done, json!({"exit": 0, "output": {"warnings": has("a.txt.saved-during-")}}));
    assert!(tree(&batch.workspace).values().any(|file| file.ends_with("old a.txt\\nlate")));
}

#[test]
fn saves_on_both_sides_of_the_swap_leave_the_outcome_unknown_and_both_saves_in_place() {
    let batch = Batch::new();
    let done = batch.run_pausing_at("write.swap#2", || {
        batch.workspace.write("a.txt", "on top of the new");
        batch.workspace.write("run.sh", "on top of the old");
    });
    expect(&done, json!({"exit": 3}));
    expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 3}));
    assert_eq!(
        [batch.workspace.read("a.txt"), batch.workspace.read("run.sh")],
        ["on top of the new", "on top of the old"]
    );
}

#[test]
fn a_folder_that_becomes_a_link_mid_write_leads_nowhere() {
    let batch = Batch::new();
    let elsewhere = batch.workspace.outside.join("elsewhere");
    let done = batch.run_pausing_at("write.intent", || {
        fs::rename(batch.workspace.path("old"), &elsewhere).unwrap();
        link(&batch.workspace, "old", &elsewhere);
    });
    expect(&done, json!({"exit": 1}));
    assert_eq!(fs::read_dir(&elsewhere).unwrap().count(), 2);
    assert_eq!(tree(&batch.workspace)[Path::new("a.txt")], batch.before[Path::new("a.txt")]);
}

#[test]
fn a_live_write_is_neither_touched_nor_called_unresolved() {
    let batch = Batch::new();
    let (waiting, mut recovery) = (batch.workspace.outside.join("waiting"), None);
    let done = batch.run_pausing_at("write.swap#4", || {
        let handoff = batch.workspace.call("read_session_handoff", json!({}));
        expect(&handoff["output"], json!({"unresolved_effects": []}));
        let mut reconcile = batch.workspace.command(&["reconcile", "--json"]);
        recovery = reconcile.env("CELLGATE_FAIL_POINT", format!("write.wait=pause:{}", waiting.display())).spawn().ok();
        until("recovery to wait", || waiting.with_extension("reached").exists());
        fs::write(waiting.with_extension("go"), "").unwrap();
    });
    expect(&done, json!({"exit": 0}));
    assert!(finish(recovery.unwrap()).to_string().contains(r#""recovered":[]"#));
    assert_eq!(tree(&batch.workspace), Batch::after());
}

#[test]
fn a_cell_that_ends_while_waiting_for_the_turn_writes_nothing() {
    let batch = Batch::new();
    batch.run_pausing_at("write.swap#1", || {
        let late =
            "tools.edit_project_files({changes: [{kind: 'create', path: 'late', content: ''}]}); await sleep(1e6)";
        let done = batch.workspace.run(late, &["--timeout-ms", "300"]);
        expect(&done, json!({"exit": 1, "output": {"failure_kind": "timeout", "effect_receipt": ABSENT}}));
    });
    assert_eq!(tree(&batch.workspace), Batch::after());
}

#[test]
fn writers_at_once_lose_no_update() {
    let workspace = Workspace::new();
    let start = |number| {
        let arguments = replacement(FILE, "before", &format!("{number}\nbefore")).to_string();
        workspace.command(&["call", "edit_project_files", &arguments]).spawn().unwrap()
    };
    let writers: Vec<_> = (0..8).map(start).collect();
    writers.into_iter().for_each(|writer| expect(&finish(writer), json!({"success": true})));
    let mut lines: Vec<_> = workspace.read(FILE).lines().map(String::from).collect();
    lines.sort();
    assert_eq!(lines.concat(), "01234567before");
}

#[test]
fn a_write_to_the_new_file_during_a_rollback_is_kept_beside_it() {
    let batch = Batch::new();
    let (placed, returned) = (batch.workspace.outside.join("placed"), batch.workspace.outside.join("returned"));
    let points =
        format!("write.swap#2=pause:{},write.sync=error,write.discard=pause:{}", placed.display(), returned.display());
    let cell = batch.start(&points);
    until("the first swap", || placed.with_extension("reached").exists());
    let mut held_open = OpenOptions::new().append(true).open(batch.workspace.path("a.txt")).unwrap();
    fs::write(placed.with_extension("go"), "").unwrap();
    until("the rollback", || returned.with_extension("reached").exists());
    held_open.write_all(b"late").unwrap();
    fs::write(returned.with_extension("go"), "").unwrap();
    expect(&finish(cell)["output"]["result"], json!({"success": false, "error": has("a.txt.saved-during-")}));
    assert_eq!(batch.workspace.read("a.txt"), "old a.txt\n");
    assert!(tree(&batch.workspace).values().any(|file| file.ends_with("new a.txt\\nlate")));
}

#[test]
fn a_file_is_newer_than_whatever_read_it_before_the_swap_or_before_the_rollback() {
    for (points, content) in [("write.swap#1", "new a.txt\n"), ("write.sync=error,write.swap#2", "old a.txt\n")] {
        let (batch, mut read_at) = (Batch::new(), None);
        batch.run_pausing_at(points, || read_at = Some(std::time::SystemTime::now()));
        assert_eq!(batch.workspace.read("a.txt"), content);
        assert!(batch.workspace.path("a.txt").metadata().unwrap().modified().ok() > read_at, "{points}");
    }
}

#[test]
fn recovery_keeps_what_a_person_did_in_the_place_of_a_write_that_never_came_to_it() {
    for point in ["write.folder", "write.stage", "write.swap#1", "write.swap#2"] {
        let batch = Batch::new();
        assert!(batch.crash_at(point));
        batch.workspace.write("made/deep/new.txt", "new\n");
        batch.workspace.write("run.sh", "new run.sh\n");
        fs::remove_file(batch.workspace.path("old/gone.txt")).unwrap();
        expect(&batch.workspace.cli(&["reconcile"]), json!({"exit": 0}));
        let kept = ["a.txt", "made/deep/new.txt", "run.sh"].map(|it| batch.workspace.read(it));
        assert_eq!(kept, ["old a.txt\n", "new\n", "new run.sh\n"], "{point}");
        assert!(!batch.workspace.path("old/gone.txt").exists(), "{point}");
    }
}
