//! Validators named in cellgate.toml, and every way that a command can end.

use serde_json::json;

use crate::harness::{ABSENT, CHECK, Workspace, expect, has};

#[test]
fn each_ending_is_a_known_result() {
    let workspace = Workspace::new();
    let timed_out = json!({"passed": false, "failure_kind": "timeout", "execution_state": "timed_out",
                           "exit_code": ABSENT, "killed_by_host": true, "stdout_tail": "so far\n"});
    for (script, more, passes, output) in [
        ("cat; echo fine", "", true, json!({"passed": ABSENT, "stdout_tail": ABSENT})),
        ("sleep 600 & exit 0", "", true, json!({"failure_kind": ABSENT})),
        (
            "echo out; printf 'caf\\351' >&2; exit 7",
            "",
            false,
            json!({"exit_code": 7, "stdout_tail": "out\n", "stderr_tail": "caf\u{fffd}\n", "program": "sh", "killed_by_host": false}),
        ),
        ("kill -KILL $$", "", false, json!({"exit_code": ABSENT, "signal": 9, "killed_by_host": false})),
        ("echo so far; sleep 600", "timeout_secs = 1", false, timed_out.clone()),
        ("trap '' TERM; echo so far; sleep 600", "timeout_secs = 1", false, timed_out),
    ] {
        workspace.validator(script, more);
        expect(
            &workspace.run(&format!("{CHECK} return check"), &["--mode", "check"])["output"],
            json!({"result": {"success": passes, "output": output},
                   "effect_receipt": {"children": [{"outcome": "known_result", "success": passes}]}}),
        );
    }
}

#[test]
fn several_actions_are_one_job_that_stops_at_a_failure() {
    let workspace = Workspace::new();
    let action = |name: &str, end: &str| {
        format!("[validators.{name}]\ncommand = ['sh', '-c', 'echo {name} >> gate/started; {end}']\n")
    };
    workspace.write("cellgate.toml", action("one", "true") + &action("two", "exit 3") + &action("three", "true"));
    let done = workspace.validate(json!({"actions": ["one", "two", "three"]}));
    expect(&done, json!({"success": false, "output": {"action": "two", "exit_code": 3}}));
    assert_eq!(workspace.read("gate/started"), "one\ntwo\n");
    expect(&workspace.listed_jobs(json!({})), json!([{"status": "failed"}]));
}

#[test]
fn a_missing_program_is_not_started_and_says_what_to_do() {
    let workspace = Workspace::new();
    for program in ["no-such-program", "./no/such/script"] {
        workspace.write("cellgate.toml", format!("[validators.check]\ncommand = ['{program}']"));
        expect(
            &workspace.validate(json!({"action": "check"})),
            json!({"error": has("[validators.check]"), "output": {"execution_state": "not_started", "failure_kind": "program_not_found"}}),
        );
    }
}

#[test]
fn a_diagnostic_survives_more_output_than_the_log_keeps() {
    let workspace = Workspace::new();
    let flood = "yes $(printf %04000d 0) | head -n 2200";
    workspace
        .validator(&format!("{flood}; echo 'src/a.c:3:9: error: lost in the middle'; {flood}; echo last; exit 1"), "");
    let done = workspace.validate(json!({"action": "check"}));
    expect(&done["output"]["diagnostics"], json!({"diagnostics": [{"file": "src/a.c", "line": 3, "column": 9}]}));
    let tail = done["output"]["stdout_tail"].as_str().unwrap();
    assert!(tail.ends_with("0\nlast\n") && tail.len() <= 8192);
    let item = json!({"job_id": done["output"]["job_id"], "log_offset": 0});
    let log = workspace.call("observe_jobs", json!({"items": [item]}))["output"]["items"][0]["output"]["log"].take();
    assert!(log["has_more"] == true && log["total_bytes"].as_u64() < Some(9 << 20), "{}", log["total_bytes"]);
}
