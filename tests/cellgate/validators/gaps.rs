//! A failure around a validator never rewrites what the validator did.

use serde_json::{Value, json};

use crate::harness::{ABSENT, CHECK, Workspace, expect, has};

/// Runs a validator that exits 7, with a fail point set.
fn run_with(fail_point: &str) -> (Workspace, Value) {
    let mut workspace = Workspace::new();
    workspace.validator("echo x >> gate/started; exit 7", "");
    workspace.env.push(("CELLGATE_FAIL_POINT".into(), fail_point.into()));
    let done = workspace.run(&format!("{CHECK} return check.output"), &["--mode", "check"]);
    workspace.env.clear();
    (workspace, done)
}

#[test]
fn a_failed_audit_or_record_keeps_the_exit_code_and_names_the_gap() {
    for (fail_point, audit, warning, status) in [
        ("job.audit#1=error", "gap", "audit has a gap", "failed"),
        ("job.audit#2=error", "gap", "no need to retry", "failed"),
        ("job.finish=error", "clean", "do not retry", "lost"),
    ] {
        let (workspace, done) = run_with(fail_point);
        expect(
            &done["output"],
            json!({"verdict": "failed", "warnings": has(warning),
                   "result": {"exit_code": 7, "workspace_audit": {"status": audit}},
                   "effect_receipt": {"children": [{"outcome": "known_result", "success": false}]}}),
        );
        expect(&workspace.listed_jobs(json!({})), json!([{"status": status}]));
    }
}

#[test]
fn a_job_that_cannot_be_recorded_does_not_start() {
    let (workspace, done) = run_with("job.intent=error");
    expect(&done["output"], json!({"effect_receipt": ABSENT, "refused": [{"reason": "journal_unavailable"}]}));
    assert_eq!((workspace.starts(), workspace.listed_jobs(json!({}))), (0, json!([])));
}

#[test]
fn a_supervisor_that_never_reports_leaves_the_outcome_unknown() {
    for (fail_point, starts) in [("job.order=error", 0), ("job.finish=kill", 1)] {
        let (workspace, done) = run_with(fail_point);
        expect(
            &done,
            json!({"exit": 3, "output": {"result": {"execution_state": "outcome_unknown", "exit_code": ABSENT}}}),
        );
        let id = done["output"]["result"]["job_id"].as_str().unwrap();
        expect(&workspace.job_at_its_end(id), json!({"status": "lost"}));
        assert_eq!(workspace.starts(), starts);
    }
}
