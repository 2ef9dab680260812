use serde_json::json;

use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, finish, has, until};

const REVERT: &[&str] = &["--revert-on-failure"];

#[test]
fn the_edit_goes_back_only_when_the_verdict_is_failed() {
    for (validator, ending, exit, reverted, left) in [
        ("exit 3", "", 1, json!(true), "before\n"),
        ("true", "throw new Error('late')", 1, json!(true), "before\n"),
        ("true", "", 0, json!(ABSENT), "after\n"),
    ] {
        let w = Workspace::new();
        w.validator(validator, "");
        expect(
            &w.run(&format!("{EDIT}{CHECK}{ending}"), REVERT),
            json!({"exit": exit, "output": {
                "reverted": reverted, "effect_receipt": {"children": [{"success": true, "state_changed": true}, {}]},
            }}),
        );
        assert_eq!(w.read(FILE), left);
    }
}

#[test]
fn not_while_one_of_its_jobs_runs() {
    let w = Workspace::new();
    w.validator(GATED, "");
    let done =
        w.run(&format!("{EDIT}{CHECK} throw new Error('late')"), &["--revert-on-failure", "--handoff-after", "0"]);
    expect(&done["output"], json!({"verdict": "failed", "reverted": false, "warnings": has("still running")}));
    assert_eq!(w.read(FILE), "after\n");
    w.release(0);
}

#[test]
fn not_over_someone_elses_work() {
    let w = Workspace::new();
    w.validator(GATED, "");
    let cell = w.start(&format!("{EDIT}{CHECK}"), REVERT);
    until("the validator", || w.starts() > 0);
    w.write(FILE, "typed by hand\n");
    w.release(1);
    expect(&finish(cell)["output"], json!({"verdict": "failed", "reverted": false, "warnings": has("not reverted")}));
    assert_eq!(w.read(FILE), "typed by hand\n");
}

#[test]
fn a_host_that_dies_after_reverting_reads_back_as_reverted() {
    let w = Workspace::new();
    let mut cell = w.cell(&format!("{EDIT} throw new Error('late')"), REVERT);
    cell.env("CELLGATE_FAIL_POINT", "cell.record_end=kill").output().unwrap();
    expect(
        &w.call("read_cell", json!({"cell_id": "last"}))["output"],
        json!({
            "failure_kind": "interrupted", "reverted": true, "effect_receipt": {"children": [{"state_changed": true}]},
        }),
    );
    assert_eq!(w.read(FILE), "before\n");
}
