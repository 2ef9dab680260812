//! The three validators with real Cargo.

use serde_json::{Value, json};

use crate::harness::{ABSENT, Workspace, expect, has, replacement};

const PRICE: &str = "src/price.rs";
const PRODUCT: &str = "item.unit_cents * item.quantity";

#[derive(Clone, Copy, Debug)]
enum Fault {
    Types,
    Arithmetic,
}

impl Fault {
    fn source(self) -> &'static str {
        match self {
            Self::Types => "item.unit_cents * \"two\"",
            Self::Arithmetic => "item.unit_cents + item.quantity",
        }
    }

    fn diagnostics(self) -> Value {
        match self {
            Self::Types => json!({"diagnostics": [{"severity": "error", "code": "E0277", "file": PRICE, "line": 4}]}),
            Self::Arithmetic => json!({
                "test_summary": {"passed": 0, "failed": 2, "ignored": 0},
                "failed_test_details": [
                    {"name": "price::adds_up_every_item", "message": has("left: 44\n right: 150"), "file": PRICE, "line": 11},
                    {"name": "report::shows_the_count_and_the_total", "file": "src/report.rs"}],
            }),
        }
    }
}

/// Runs `call` after a real and after a no-op edit, on source that passes and on source that fails.
fn check(tool: &str, arguments: Value, fault: Fault) {
    let workspace = Workspace::from_fixture("inventory");
    let original = workspace.read(PRICE);
    for (real, passes) in [(true, true), (false, true), (true, false), (false, false)] {
        let new = if passes { "item.quantity * item.unit_cents" } else { fault.source() };
        let old = if real { PRODUCT } else { new };
        workspace.write(PRICE, original.replace(PRODUCT, old));
        let edit = replacement(PRICE, old, new);
        let done = workspace
            .run(&format!("return [await tools.edit_project_files({edit}), await tools.{tool}({arguments})]"), &[]);
        let state = json!({"freshness": "unproven", "observed_mutation_fence": "uncrossed", "start_fence": {"quiescent": true}});
        let seen = match passes {
            true => {
                json!({"passed": ABSENT, "warnings_count": 0, "source_state": state, "workspace_audit": {"status": "clean"}})
            }
            false => json!({
                "passed": false, "failure_kind": "validation_failed", "exit_code": 101, "program": "cargo",
                "killed_by_host": false, "source_state": state, "diagnostics": fault.diagnostics(),
            }),
        };
        expect(
            &done,
            json!({"exit": i32::from(!passes), "success": true, "output": {
                "verdict": if passes { "ok" } else { "failed" },
                "result": [{"success": true, "output": {"changed": real}}, {"success": passes, "output": seen}],
                "effect_receipt": {"consequential_calls": 2, "known_results": 2, "children": [
                    {"outcome": "known_result", "success": true, "state_changed": real},
                    {"tool": tool, "outcome": "known_result", "success": passes, "source_state": state, "job_id": ABSENT}]},
            }}),
        );
        assert_eq!(workspace.read(PRICE), original.replace(PRODUCT, new));
    }
}

#[test]
fn cargo_check_by_real_or_no_op_edit_by_pass_or_fail() {
    check("cargo_check", json!({}), Fault::Types);
}

#[test]
fn cargo_test_by_real_or_no_op_edit_by_pass_or_fail() {
    check("cargo_test", json!({"lib": true}), Fault::Arithmetic);
}

#[test]
fn project_validate_by_real_or_no_op_edit_by_pass_or_fail() {
    check("project_validate", json!({"action": "check"}), Fault::Types);
}

#[test]
fn a_run_that_executes_too_few_tests_fails() {
    let workspace = Workspace::from_fixture("inventory");
    let too_few = |why| json!({"success": false, "error": has(why), "output": {"passed": false, "exit_code": 0}});
    for (arguments, expected) in [
        (json!({"lib": true, "filter": "price"}), json!({"success": true, "output": {"tests_run_count": 1}})),
        (json!({"lib": true, "filter": "nothing"}), too_few("executed no test")),
        (json!({"lib": true, "min_tests": 3}), too_few("2 of the 3")),
        (json!({"lib": true, "filter": "nothing", "require_tests": false}), json!({"success": true})),
        (json!({"lib": true, "no_run": true}), json!({"success": true, "output": {"tests_run_count": ABSENT}})),
    ] {
        expect(&workspace.awaited("cargo_test", arguments), expected);
    }
    let id = workspace.listed_jobs(json!({}))[0]["job_id"].take();
    expect(
        &workspace.job_at_its_end(id.as_str().unwrap()),
        json!({"status": "completed", "validation": {"passed": true}}),
    );
}

#[test]
fn a_member_s_diagnostics_have_paths_from_the_workspace_and_tails_for_people() {
    let workspace = Workspace::new();
    workspace.write("rust/Cargo.toml", "[workspace]\nmembers = ['core']\nresolver = '2'");
    workspace.write("rust/core/Cargo.toml", "[package]\nname = 'member'\nedition = '2021'\n[features]\nbroken = []");
    workspace.write("rust/core/src/lib.rs", "fn unused() {}\n#[cfg(feature = \"broken\")]\npub const N: u8 = \"\";\n");
    workspace.write(".gitignore", "target/\n");
    let place =
        |severity, line| json!({"diagnostics": [{"severity": severity, "file": "rust/core/src/lib.rs", "line": line}]});
    expect(
        &workspace.awaited("cargo_check", json!({"cwd": "rust/core/src"})),
        json!({"success": true, "output": {"warnings_count": 1, "diagnostics": place("warning", 1)}}),
    );
    expect(
        &workspace.awaited("cargo_check", json!({"cwd": "rust", "package": "member", "features": "broken"})),
        json!({"success": false, "error": has("rust/core/src/lib.rs:3"), "output": {
            "diagnostics": place("error", 3), "stdout_tail": "", "stderr_tail": has("error[E0308]: mismatched types\n")}}),
    );
    let id = workspace.listed_jobs(json!({}))[0]["job_id"].take();
    expect(&workspace.job_now(id.as_str().unwrap()), json!({"validation": {"toolchain": has("rustc 1.")}}));
}

#[test]
fn a_bad_request_starts_no_job() {
    let workspace = Workspace::new();
    for (call, field) in [
        ("cargo_check({package: '--config=build.rustc=\"x\"'})", "package: "),
        ("cargo_check({features: ['a', '-Zx']})", "features: "),
        ("cargo_test({filter: '--list'})", "filter: "),
        ("cargo_test({timeout_secs: 0})", "timeout_secs: "),
        ("cargo_test({args: []})", "`args`"),
        ("project_validate({action: 'test', scope: {packages: ['-x']}})", "scope.packages[0]: "),
        ("project_validate({action: 'lint'})", "no action \"lint\""),
        ("project_validate({})", "`action`"),
    ] {
        expect(
            &workspace.run(&format!("await tools.{call}"), &["--mode", "check"])["output"],
            json!({"effect_receipt": ABSENT, "child_failure": {"failure_kind": "invalid_arguments", "message": has(field)}}),
        );
    }
    workspace.write("both/Cargo.toml", "");
    workspace.write("both/go.mod", "");
    for (cwd, kind) in
        [(".", "project_not_found"), ("both", "ambiguous_project"), ("..", "invalid_path"), ("none", "not_found")]
    {
        let source = format!("return await tools.project_validate({{action: 'check', cwd: '{cwd}'}})");
        expect(
            &workspace.run(&source, &["--mode", "check"])["output"],
            json!({"verdict": "failed", "effect_receipt": ABSENT, "refused": [{"reason": kind}],
                   "result": {"success": false, "output": {"execution_state": "not_started", "failure_kind": kind}}}),
        );
    }
    assert_eq!(workspace.listed_jobs(json!({})), json!([]));
}
