//! Whether a result still speaks for the source: the counter, the audit and current evidence.

use serde_json::json;

use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, finish, has, replacement, until};

#[test]
fn a_job_s_source_state_is_the_same_wherever_it_is_shown() {
    let workspace = Workspace::new();
    workspace.validator(GATED, "");
    let done = workspace.run(&format!("{EDIT}{CHECK} return check.output.source_state"), &["--handoff-after", "0"]);
    let entry = &done["output"]["effect_receipt"]["children"][1];
    assert_eq!(done["output"]["result"], entry["source_state"]);
    let everywhere = |freshness, observed| {
        let mut state = json!({"freshness": freshness, "observed_mutation_fence": observed,
                               "start_fence": entry["source_state"]["start_fence"]});
        assert_eq!(workspace.job_now(entry["job_id"].as_str().unwrap())["validation"]["source_state"], state);
        let cell = workspace.cli(&["show", done["output"]["cell_id"].as_str().unwrap()]);
        assert_eq!(cell["result"]["output"]["effect_receipt"]["children"][1]["source_state"], state);
        state.as_object_mut().unwrap().remove("start_fence");
        assert_eq!(workspace.listed_jobs(json!({}))[0]["validation"]["source_state"], state);
        let handoff = workspace.call("read_session_handoff", json!({}));
        assert_eq!(handoff["output"]["active_jobs"][0]["validation"]["source_state"], state);
    };
    everywhere("unproven", "uncrossed");
    expect(&workspace.call("edit_project_files", replacement(FILE, "after", "later")), json!({"success": true}));
    everywhere("stale", "crossed");
    workspace.release(0);
    expect(&workspace.job_at_its_end(entry["job_id"].as_str().unwrap()), json!({"validation": {"passed": true}}));
}

#[test]
fn the_audit_names_what_other_programs_changed() {
    let workspace = Workspace::new();
    workspace.validator(GATED, "");
    workspace.write("doomed.txt", "");
    let cell = workspace.start(&format!("{EDIT}{CHECK} return check.output"), &[]);
    until("the validator", || workspace.starts() == 1);
    workspace.write(FILE, "other\n");
    workspace.write("new.txt", "");
    workspace.write("target/ignored.txt", "");
    std::fs::remove_file(workspace.path("doomed.txt")).unwrap();
    workspace.release(0);
    expect(
        &finish(cell)["output"],
        json!({"verdict": "ok", "warnings": has("doomed.txt"), "result": {
            "source_state": {"freshness": "unproven", "observed_mutation_fence": "uncrossed"},
            "workspace_audit": {"status": "changed", "changed_paths": ["doomed.txt", "new.txt", FILE]}}}),
    );
}

#[test]
fn the_latest_run_of_each_validator_counts_and_the_worst_wins() {
    let workspace = Workspace::new();
    workspace.validator("true", "[validators.test]\ncommand = ['test', '-e', 'gate/good']");
    let after = |action| {
        workspace.validate(json!({"action": action}));
        workspace.evidence_status()
    };
    assert_eq!(workspace.evidence_status(), "not_run");
    assert_eq!([after("test"), after("check")], ["failed", "failed"]);
    workspace.call("edit_project_files", replacement(FILE, "before", "after"));
    assert_eq!([workspace.evidence_status(), after("check")], ["stale", "stale"]);
    workspace.write("gate/good", "");
    assert_eq!(after("test"), "unproven");
    let elsewhere = workspace.call("read_session_handoff", json!({"session_id": "other"}));
    expect(&elsewhere["output"]["validation"]["current_evidence"], json!({"status": "not_run"}));
}

#[test]
fn one_passing_test_does_not_hide_a_failing_suite() {
    let workspace = Workspace::from_fixture("inventory");
    let after = |arguments| {
        workspace.awaited("cargo_test", arguments);
        workspace.evidence_status()
    };
    assert_eq!([after(json!({"filter": "typo"})), after(json!({}))], ["failed", "unproven"]);
    assert_eq!([after(json!({"min_tests": 9})), after(json!({"filter": "price"}))], ["failed", "failed"]);
}

#[test]
fn a_dry_run_is_no_evidence_and_its_job_outlives_its_copy() {
    let workspace = Workspace::new();
    workspace.validator(&format!("grep after {FILE}"), "");
    let done = workspace.run(&format!("{EDIT}{CHECK}"), &["--dry-run", "--handoff-after", "0"]);
    let id = workspace.listed_jobs(json!({}))[0]["job_id"].take();
    expect(&done, json!({"success": true}));
    expect(
        &workspace.job_at_its_end(id.as_str().unwrap()),
        json!({"stdout_tail": "after\n", "validation": {"passed": true, "source_state": {"dry_run": true}, "workspace_audit": ABSENT}}),
    );
    assert_eq!((workspace.read(FILE), workspace.evidence_status()), ("before\n".into(), json!("not_run")));
}

#[test]
fn a_validator_after_an_unresolved_write_starts_at_an_unquiet_fence() {
    let mut workspace = Workspace::new();
    workspace.validator("true", "");
    workspace.env.push(("CELLGATE_FAIL_POINT".into(), "write.commit=kill".into()));
    assert_eq!(workspace.plain(&["run", "-e", EDIT]).0, -1);
    workspace.env.clear();
    expect(
        &workspace.validate(json!({"action": "check"}))["output"]["source_state"],
        json!({"freshness": "unproven", "observed_mutation_fence": "unknown", "start_fence": {"quiescent": false}}),
    );
}

fn root_package_with_member(member: &str) -> Workspace {
    let workspace = Workspace::new();
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n[features]\nmore = []\n");
    workspace.write("Cargo.toml", package("top") + "[workspace]\nmembers = ['member']");
    workspace.write("member/Cargo.toml", package("member"));
    workspace.write("src/lib.rs", "");
    workspace.write("member/src/lib.rs", member);
    workspace
}

#[test]
fn a_plain_run_checks_every_member() {
    let workspace = root_package_with_member("broken");
    expect(&workspace.call("cargo_check", json!({"package": "top"})), json!({"success": true}));
    for tool in ["cargo_check", "cargo_test"] {
        expect(&workspace.call(tool, json!({})), json!({"exit": 1, "error": has("member/src/lib.rs:1")}));
    }
}

#[test]
fn a_plain_run_does_not_hide_the_failure_of_a_feature_that_it_left_out() {
    let workspace = root_package_with_member("#[cfg(feature = \"more\")] fn broken() -> u8 {}");
    expect(&workspace.call("cargo_check", json!({"all_features": true})), json!({"success": false}));
    expect(&workspace.call("cargo_check", json!({})), json!({"success": true}));
    assert_eq!(workspace.evidence_status(), "failed");
}
