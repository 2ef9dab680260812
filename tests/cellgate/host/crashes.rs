use rustix::process::Signal;
use serde_json::json;

use super::signal;
use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, finish, has, until};

const KEY: &[&str] = &["--key", "k"];

#[test]
fn ctrl_c_stops_the_validator_and_still_prints_the_receipt() {
    let w = Workspace::new();
    w.validator(GATED, "");
    let cell = w.start(&format!("{EDIT}{CHECK} text('late'); await tools.project_validate({{action: 'check'}})"), &[]);
    until("the validator", || w.starts() > 0);
    signal(&cell, Signal::INT);
    expect(
        &finish(cell),
        json!({"exit": 130, "success": false, "output": {
            "failure_kind": "cancelled",
            "content": [],
            "effect_receipt": {"children": [{"state_changed": true}, {"outcome": "known_result", "success": false}]},
            "recovery": {"actions": ["inspect_cell_record"]},
        }}),
    );
    expect(&w.call("list_jobs", json!({}))["output"], json!({"jobs": [{"status": "stopped"}]}));
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_that_dies_hands_off_its_running_validator_and_drops_what_is_queued() {
    let w = Workspace::new();
    w.validator(GATED, "");
    let check = "tools.project_validate({action: 'check'});";
    let cell = w.start(&format!("{}{check}{check} await sleep(1e9)", EDIT.replace("await ", "")), &[]);
    until("the validator", || w.starts() > 0);
    let proc = |path: String| std::fs::read_to_string(format!("/proc/{path}")).unwrap();
    let children = proc(format!("{0}/task/{0}/children", cell.id()));
    let worker = children.split_whitespace().find(|child| proc(format!("{child}/cmdline")).contains("\0worker"));
    let worker = rustix::process::Pid::from_raw(worker.unwrap().parse().unwrap()).unwrap();
    rustix::process::kill_process(worker, Signal::KILL).unwrap();
    expect(
        &finish(cell),
        json!({"exit": 1, "success": false, "output": {
            "message": has("would repeat its effects"),
            "effect_receipt": {"children": [{"state_changed": true}, {"outcome": "job_handoff", "success": ABSENT}]},
            "refused": [{"ordinal": 3, "reason": "frontend_closed"}],
            "recovery": {"actions": has("observe_existing_job_continuations")},
        }}),
    );
    w.release(0);
}

#[test]
fn a_killed_host_leaves_an_interrupted_cell_and_its_job() {
    let w = Workspace::new();
    w.validator(GATED, "");
    let source = format!("text('said'); {EDIT}{CHECK}");
    let mut cell = w.start(&source, KEY);
    until("the validator", || w.starts() > 0);
    cell.kill().unwrap();
    cell.wait().unwrap();
    let again = w.run(&source, KEY);
    expect(
        &again,
        json!({"exit": 1, "output": {
            "replayed": true, "failure_kind": "interrupted", "content": ["said"],
            "effect_receipt": {"children": [{"state_changed": true}, {"outcome": "job_handoff"}]},
        }}),
    );
    w.release(0);
    let job = again["output"]["effect_receipt"]["children"][1]["job_id"].as_str().unwrap();
    expect(&w.cli(&["jobs", "follow", job]), json!({"exit": 0, "output": {"status": "completed"}}));
    expect(&w.cli(&["replay", "last"]), json!({"matched": true}));
    assert_eq!(w.starts(), 1);
}

#[test]
fn a_host_that_dies_before_its_write_begins_has_provably_done_nothing() {
    let w = Workspace::new();
    w.cell(EDIT, KEY).env("CELLGATE_FAIL_POINT", "cell.intent_recorded=kill").output().unwrap();
    expect(
        &w.run(EDIT, KEY),
        json!({"exit": 1, "output": {
            "failure_kind": "interrupted", "effect_receipt": ABSENT, "refused": [{"ordinal": 1}],
        }}),
    );
    assert_eq!(w.read(FILE), "before\n");
}

#[test]
fn a_live_hosts_cell_is_left_alone() {
    let w = Workspace::new();
    let cell = w.start_paused_at("cell.intent_recorded", EDIT, &[]);
    expect(&w.cli(&["reconcile"]), json!({"exit": 0, "recovered": [], "unresolved": []}));
    w.unpause();
    expect(&finish(cell), json!({"exit": 0}));
}

#[test]
fn an_effect_whose_intent_cannot_be_recorded_never_starts() {
    let mut w = Workspace::new();
    w.env.push(("CELLGATE_STATE_DIR".into(), w.file_outside("a file", "") + "/state"));
    expect(
        &w.run(EDIT, &[]),
        json!({"exit": 1, "output": {
            "effect_receipt": ABSENT, "refused": [{"reason": "host_failure", "message": has("CELLGATE_STATE_DIR")}],
        }}),
    );
    expect(&w.run(EDIT, KEY), json!({"exit": 2, "error": has("was not run")}));
    expect(&w.run("return 1", &[]), json!({"exit": 0, "output": {"warnings": has("could not be recorded")}}));
    assert_eq!(w.read(FILE), "before\n");
}

#[test]
fn a_failure_to_record_does_not_rewrite_what_happened() {
    let w = Workspace::new();
    let mut cell = w.cell(EDIT, KEY);
    let done =
        finish(cell.env("CELLGATE_FAIL_POINT", "cell.record_outcome=error,cell.record_end=error").spawn().unwrap());
    let happened = json!({"children": [{"success": true, "state_changed": true}]});
    expect(&done, json!({"exit": 0, "output": {"effect_receipt": happened, "warnings": has("do not retry")}}));
    expect(&w.run(EDIT, KEY)["output"], json!({"replayed": true, "effect_receipt": happened}));
}

#[test]
fn a_newer_journal_is_refused_by_name_and_left_alone() {
    let w = Workspace::new();
    w.run("return 1", &[]);
    let journal = rusqlite::Connection::open(w.state().join("journal.db")).unwrap();
    journal.pragma_update(None, "user_version", 99).unwrap();
    expect(&w.run(EDIT, &[]), json!({"exit": 2, "error": has("format version 99")}));
    assert_eq!(w.read(FILE), "before\n");
}
