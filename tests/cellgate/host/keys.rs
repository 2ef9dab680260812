use std::process::Child;

use serde_json::json;

use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, finish, has, replacement, until};

const KEY: &[&str] = &["--key", "k"];

fn served(w: &Workspace, source: &str) -> Child {
    w.command(&["call", "execute_mutating_code_mode", &json!({"source": source}).to_string()]).spawn().unwrap()
}

#[test]
fn many_callers_with_one_key_cause_one_run() {
    let w = Workspace::new();
    w.validator(GATED, "");
    let callers: Vec<_> = (0..6).map(|_| w.start(&format!("{EDIT}{CHECK} return Math.random()"), KEY)).collect();
    until("the validator", || w.starts() > 0);
    w.release(0);
    let results: Vec<_> = callers.into_iter().map(finish).collect();
    let first = &results[0]["output"];
    for result in &results {
        expect(result, json!({"exit": 0, "output": {"cell_id": first["cell_id"], "result": first["result"]}}));
    }
    assert_eq!(results.iter().filter(|result| result["output"]["replayed"] == true).count(), 5);
    assert_eq!(w.starts(), 1);
}

#[test]
fn a_key_with_another_request_is_invalid() {
    let w = Workspace::new();
    w.run("return 1", KEY);
    let input = w.file_outside("input.json", "1");
    for (source, flags) in [
        ("return 2", vec![]),
        ("return 1", vec!["--mode", "read"]),
        ("return 1", vec!["--dry-run"]),
        ("return 1", vec!["--input", &input]),
    ] {
        expect(
            &w.run(source, &[KEY, &flags].concat()),
            json!({"exit": 2, "output": {"failure_kind": "invalid_request"}}),
        );
    }
    let with_more_time = w.run("return 1", &["--key", "k", "--timeout-ms", "60000", "--session", "other"]);
    expect(&with_more_time, json!({"exit": 0, "output": {"replayed": true}}));
}

#[test]
fn a_repeat_is_stale_once_its_edit_is_gone() {
    let w = Workspace::new();
    expect(&w.run(EDIT, KEY), json!({"exit": 0}));
    w.write(FILE, "before\n");
    expect(
        &w.run(EDIT, KEY),
        json!({"exit": 1, "output": {"verdict": "stale", "replayed": true, "warnings": has(FILE)}}),
    );
    assert_eq!(w.read(FILE), "before\n");
}

#[test]
fn a_repeat_does_not_say_that_its_edit_is_gone_when_a_later_save_has_kept_it() {
    let w = Workspace::new();
    expect(&w.run(EDIT, KEY), json!({"exit": 0}));
    w.write(FILE, "after\nand a person's line\n");
    expect(&w.run(EDIT, KEY)["output"], json!({"verdict": "stale", "warnings": has("may be gone; read that first")}));
}

#[test]
fn a_repeat_shows_todays_freshness() {
    let w = Workspace::new();
    w.validator("true", "");
    let source = format!("{EDIT}{CHECK}");
    expect(&w.run(&source, KEY), json!({"exit": 0}));
    w.call("edit_project_files", replacement(".gitignore", "target/", "target/\nmore/"));
    let stale =
        json!({"verdict": "stale", "effect_receipt": {"children": [{}, {"source_state": {"freshness": "stale"}}]}});
    expect(&w.run(&source, KEY)["output"], stale.clone());
    expect(&w.call("read_cell", json!({"idempotency_key": "k"}))["output"], stale);
}

#[test]
fn keys_belong_to_the_folder_and_not_to_its_name() {
    let w = Workspace::bare();
    w.run("return 1", KEY);
    std::fs::create_dir(w.path("inner")).unwrap();
    expect(&w.run("return 2", &["--key", "k", "-C", "inner"]), json!({"exit": 0, "output": {"replayed": ABSENT}}));
    std::fs::remove_dir_all(&w.root).unwrap();
    std::fs::create_dir(&w.root).unwrap();
    expect(&w.run("return 3", KEY), json!({"exit": 0, "output": {"replayed": ABSENT}}));
}

#[test]
fn a_running_cell_can_be_read_as_far_as_it_has_got() {
    let w = Workspace::new();
    let cell = w.start_paused_at("cell.intent_recorded", &format!("text('so far'); {EDIT}"), KEY);
    expect(
        &w.call("read_cell", json!({"idempotency_key": "k"})),
        json!({"success": true, "output": {
            "running": true, "content": ["so far"], "failure_kind": ABSENT, "effect_receipt": {"outcome_unknown": 1},
        }}),
    );
    w.unpause();
    expect(&finish(cell), json!({"exit": 0, "output": {"running": ABSENT}}));
    expect(
        &w.call("read_cell", json!({"idempotency_key": "other"})),
        json!({"exit": 1, "error": has("no such request")}),
    );
}

#[test]
fn a_served_request_with_no_key_does_not_repeat_an_interrupted_twin() {
    let w = Workspace::new();
    w.validator(GATED, "");
    let source = format!("{EDIT}{CHECK}");
    let mut first = served(&w, &source);
    until("the validator", || w.starts() > 0);
    first.kill().unwrap();
    first.wait().unwrap();
    expect(&finish(served(&w, &source))["output"], json!({"replayed": true, "failure_kind": "interrupted"}));
    assert_eq!(w.starts(), 1);
    w.release(0);
}

#[test]
fn a_served_request_runs_again_once_its_twin_has_ended() {
    let w = Workspace::new();
    let [first, second] = [(); 2].map(|()| finish(served(&w, "return 1"))["output"]["cell_id"].clone());
    assert_ne!(first, second);
}
