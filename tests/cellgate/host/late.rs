//! Validators that end after their caller has stopped waiting.

use serde_json::json;

use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, finish, has, until};

#[test]
fn a_cell_has_its_jobs_verdict_once_that_has_ended() {
    for (code, verdict) in [(0, "ok"), (1, "failed")] {
        let workspace = Workspace::new();
        workspace.validator(GATED, "");
        let run = || workspace.run(&format!("{EDIT}{CHECK}"), &["--key=k", "--handoff-after=0", "--revert-on-failure"]);
        let first = run();
        expect(
            &first,
            json!({"exit": 4, "output": {"reverted": false, "warnings": has("undo the cell if its job fails")}}),
        );
        let job_id = first["output"]["effect_receipt"]["children"][1]["job_id"].as_str().unwrap();
        workspace.release(code);
        workspace.cli(&["jobs", "follow", job_id]);

        expect(&workspace.cli(&["log", "--verdict", verdict]), json!({"cells": [{"verdict": verdict}]}));
        let ended = json!({"outcome": "known_result", "success": code == 0, "job_id": job_id});
        let receipt = json!({"job_handoffs": 0, "children": [{}, ended]});
        expect(
            &run(),
            json!({"exit": code, "output": {"replayed": true, "effect_receipt": receipt, "recovery": ABSENT}}),
        );
        assert_eq!(workspace.read(FILE), "after\n");
    }
}

#[test]
fn a_job_that_fails_while_its_cell_goes_on_is_reverted() {
    let workspace = Workspace::new();
    workspace.validator(GATED, "");
    let wait =
        "while (!(await tools.read_files({items: [{path: 'gate/seen'}]})).output.items[0].success) await sleep(100)";
    let cell = workspace.start(&format!("{EDIT}{CHECK}{wait}"), &["--handoff-after=0", "--revert-on-failure"]);
    until("the start", || workspace.starts() == 1);
    workspace.release(1);
    until("the end", || workspace.call("list_jobs", json!({}))["output"]["jobs"][0]["status"] == "failed");
    workspace.write("gate/seen", "");
    expect(&finish(cell)["output"], json!({"verdict": "failed", "reverted": true}));
    assert_eq!(workspace.read(FILE), "before\n");
}

#[test]
fn call_waits_for_a_validator_unless_it_is_told_not_to() {
    let workspace = Workspace::new();
    workspace.validator(GATED, "[limits]\nhandoff_secs = 0");
    let call = ["call", "project_validate", r#"{"action": "check"}"#];
    expect(&workspace.cli(&[&call[..], &["--handoff-after=0"]].concat()), json!({"exit": 4, "success": true}));
    let waiting = workspace.command(&call).spawn().unwrap();
    until("both starts", || workspace.starts() == 2);
    workspace.release(1);
    expect(&finish(waiting), json!({"exit": 1, "success": false}));
}

#[test]
fn a_cell_has_its_jobs_warnings_once_that_has_ended() {
    let workspace = Workspace::new();
    workspace.validator(GATED, "");
    let first = workspace.run(CHECK, &["--mode=check", "--handoff-after=0"]);
    until("the start", || workspace.starts() == 1);
    workspace.write(FILE, "by an editor\n");
    workspace.release(0);
    workspace.cli(&["jobs", "follow", first["output"]["effect_receipt"]["children"][0]["job_id"].as_str().unwrap()]);
    let shown = workspace.cli(&["show", first["output"]["cell_id"].as_str().unwrap()]);
    expect(&shown["result"]["output"], json!({"verdict": "ok", "warnings": has("changed while the validator ran")}));
}
