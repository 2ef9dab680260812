//! JUnit reports, and what GitHub Actions is told.

use std::fs;

use quick_junit::{Report, TestCaseStatus};
use serde_json::{Value, json};

use super::{assert_holds, create};
use crate::harness::{CHECK, EDIT, FILE, GATED, Workspace};

const COMMANDS: &str = "::error::forged\n \t\u{a0}::add-mask::forged\r::stop-commands::forged\nso ##[error]forged";
const FAILING_TEST: &str = "#[test]\nfn adds_up() {\n    assert_eq!(1 + 1, 3, \"100% <wrong>\");\n}\n";

/// Each case's name, and `pass` or the type of its failure.
#[track_caller]
fn junit(workspace: &Workspace, source: &str, flags: &[&str]) -> Value {
    let file = workspace.file_outside("junit.xml", "");
    workspace.run(source, &[&["--junit", &file], flags].concat());
    let xml = fs::read_to_string(file).unwrap();
    let is_forbidden = |it: char| it < ' ' && !"\t\n".contains(it) || matches!(it, '\u{fffe}' | '\u{ffff}');
    assert!(!xml.contains(is_forbidden), "{xml:?}");
    let report = Report::deserialize_from_str(&xml).unwrap();
    let cases = report.test_suites[0].test_cases.iter().map(|case| match &case.status {
        TestCaseStatus::NonSuccess { ty, .. } => json!([case.name.as_str(), ty.as_deref()]),
        _ => json!([case.name.as_str(), "pass"]),
    });
    cases.collect()
}

fn on_github(mut workspace: Workspace) -> Workspace {
    let summary = workspace.file_outside("summary.md", "earlier\n");
    workspace.env = vec![("GITHUB_ACTIONS".into(), "true".into()), ("GITHUB_STEP_SUMMARY".into(), summary)];
    workspace
}

/// The lines that a runner would obey.
fn commands(printed: &str) -> Vec<&str> {
    printed.split(['\n', '\r']).filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect()
}

#[test]
fn junit_is_green_only_when_the_verdict_is_ok() {
    let workspace = Workspace::new();
    let (passed, edit) = (json!(["script", "pass"]), "call 1: edit_project_files");
    assert_eq!(junit(&workspace, EDIT, &["--key", "k"]), json!([passed, [edit, "pass"]]));
    assert_eq!(junit(&workspace, EDIT, &[]), json!([passed, [edit, "failed"]]));
    workspace.write(FILE, "moved on\n");
    assert_eq!(junit(&workspace, EDIT, &["--key", "k"]), json!([passed, [edit, "pass"], ["verdict", "stale"]]));
    assert_eq!(junit(&workspace, "1", &["--require", "change"]), json!([passed, ["--require", "failed"]]));
    assert_eq!(junit(&workspace, " ", &[]), json!([["script", "failed"]]));
    workspace.validator(GATED, "");
    let handed_off = junit(&workspace, CHECK, &["--mode", "check", "--handoff-after", "0"]);
    workspace.release(0);
    assert_eq!(handed_off, json!([passed, ["call 1: project_validate", "pending"]]));
}

#[test]
fn junit_stays_valid_whatever_the_cell_prints() {
    let source = r"const bad = '\0\x1b[31m\uffff\ud800]]></testsuite>&\x22'; text(bad); throw new Error(bad)";
    assert_eq!(junit(&Workspace::new(), source, &[]), json!([["script", "failed"]]));
}

#[test]
fn a_report_that_cannot_be_written_stops_the_cell_before_it_starts() {
    let workspace = Workspace::new();
    assert_eq!(workspace.run(EDIT, &["--junit", "src"])["exit"], 2);
    assert_eq!(workspace.read(FILE), "before\n");
}

#[test]
fn a_failed_test_is_a_case_and_an_annotation_relative_to_the_repository() {
    let workspace = on_github(Workspace::new());
    workspace.write("sum/Cargo.toml", "[package]\nname = 'sum'\nversion = '0.1.0'\nedition = '2021'\n");
    workspace.write("sum/src/lib.rs", FAILING_TEST);
    let (source, flags) = ("await tools.cargo_test({lib: true})", ["-C", "sum", "--mode", "check"]);
    let expected = json!([["script", "pass"], ["call 1: cargo_test", "failed"], ["adds_up", "failed"]]);
    assert_eq!(junit(&workspace, source, &flags), expected);
    let printed = workspace.plain(&[&["run", "-e", source], &flags[..]].concat()).1;
    assert_holds(&commands(&printed).join("\n"), &["::error file=sum/src/lib.rs,line=3,title=test adds_up", "100%25"]);
    assert_holds(
        &workspace.plain(&["show", "last", "-C", "sum"]).1,
        &["src/lib.rs:3: test adds_up failed", "toolchain"],
    );
}

#[test]
fn a_script_error_is_annotated_and_json_keeps_stdout_to_itself() {
    let workspace = on_github(Workspace::new());
    workspace.write("ci/a,b.js", create("notes.md", "```\n# heading\n") + "throw new Error('one\\ntwo')");
    let output = workspace.command(&["run", "ci/a,b.js", "--json"]).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["output"]["verdict"], "failed");
    assert_holds(&String::from_utf8_lossy(&output.stderr), &["::error file=ci/a%2Cb.js,line=2,col=", "one%0Atwo"]);
    let summary = fs::read_to_string(workspace.outside.join("summary.md")).unwrap();
    assert_holds(&summary, &["earlier\n\n### cellgate: failed\n", "````diff\n", "+# heading\n````\n"]);
}

#[test]
fn no_text_from_a_script_a_file_or_a_validator_is_a_workflow_command() {
    let workspace = on_github(Workspace::new());
    workspace.write("commands.txt", COMMANDS);
    workspace.validator("cat commands.txt; cat commands.txt >&2; exit 1", "");
    let text = json!(COMMANDS);
    let source = format!(
        "/*\n{COMMANDS}\n*/ {}{CHECK} text({text}); await tools[{text}]().catch(() => {{}}); throw {text}",
        create("##[error]forged", COMMANDS)
    );
    let run = ["run", "-e", &source, "--key", "k", "--session", "##[error]forged"];
    let mut printed = workspace.plain(&[&run[..], &["--verbose"]].concat()).1;
    let job = workspace.cli(&["jobs"])["jobs"][0]["job_id"].as_str().unwrap().to_owned();
    let read = ["call", "read_files", r#"{"items": [{"path": "commands.txt"}]}"#];
    for command in
        [&run[..], &["log"], &["show", "last", "--full"], &["replay", "last"], &["jobs", "follow", &job], &read]
    {
        for flags in [&[][..], &["--json"]] {
            let output = workspace.plain(&[command, flags].concat()).1;
            assert_holds(&output, &["forged"]);
            printed += &output;
        }
    }
    printed += &workspace.plain(&["undo", "last"]).1;
    let is_ours = |line: &&str| line.starts_with("::error title=") || line.starts_with("::warning title=");
    assert!(commands(&printed).iter().all(|line| is_ours(line) && !line.contains("##[")), "{:#?}", commands(&printed));
    assert_eq!(workspace.cli(&read)["output"]["items"][0]["output"]["text"], COMMANDS);
}

#[test]
fn away_from_github_output_is_left_as_it_is() {
    let printed = Workspace::new().plain(&["run", "-e", "text('::a ##[b]');\nthrow 1"]).1;
    assert_eq!(commands(&printed), ["::a ##[b]"]);
}

#[test]
fn validate_checks_the_workspace_and_reports_as_run_does() {
    let workspace = on_github(Workspace::new());
    workspace.validator("grep after src/example.txt", "");
    let junit = workspace.file_outside("junit.xml", "");
    let (code, printed) = workspace.plain(&["validate", "check", "--junit", &junit]);
    assert_eq!((code, commands(&printed).iter().any(|it| it.starts_with("::error"))), (1, true), "{printed}");
    assert_holds(&fs::read_to_string(junit).unwrap(), &["call 1: project_validate", "<failure"]);
    workspace.write(FILE, "after\n");
    assert_eq!([workspace.plain(&["validate", "check"]).0, workspace.plain(&["validate", "chekc"]).0], [0, 1]);
}

#[test]
fn a_runs_patch_holds_its_edit_and_never_an_earlier_one() {
    let workspace = Workspace::new();
    let patch = workspace.file_outside("cell.patch", "from an earlier run");
    assert_eq!(workspace.run("return 1", &["--patch", &patch])["exit"], 0);
    assert_eq!(fs::read_to_string(&patch).unwrap(), "");
    assert_eq!(workspace.run(EDIT, &["--dry-run", "--patch", &patch])["exit"], 0);
    workspace.git(&["apply", &patch]);
    assert_eq!(workspace.read(FILE), "after\n");
    let unlanded = workspace.run(&EDIT.replace("before", "ft"), &["--draft=d", "--patch", &patch]);
    assert_eq!((&unlanded["exit"], &unlanded["output"]["verdict"]), (&json!(1), &json!("ok")));
}

#[test]
fn a_live_replay_can_gate_a_fix() {
    let workspace = Workspace::new();
    let failed = workspace.run("throw new Error('broken')", &[]);
    let (cell, fix) = (failed["output"]["cell_id"].as_str().unwrap(), workspace.file_outside("fix.js", EDIT));
    let replay = |flags: &[&str]| workspace.plain(&[&["replay", cell, "--live"], flags].concat()).0;
    assert_eq!([replay(&[]), replay(&["--source", &fix])], [0, 1]);
    assert_eq!([replay(&["--exit-by-verdict"]), replay(&["--exit-by-verdict", "--source", &fix])], [1, 0]);
}

#[test]
fn of_many_annotations_each_file_and_each_level_keeps_some() {
    let workspace = on_github(Workspace::new());
    let many = "for n in $(seq 30); do echo \"a.c:$n:1: error: bad\"; echo \"a.c:$n:2: warning: odd\"; done";
    workspace.validator(&format!("{many}; echo 'z.c:1:1: error: last'; exit 1"), "");
    ["a.c", "z.c"].iter().for_each(|it| workspace.write(it, ""));
    let (_, printed) = workspace.plain(&["validate", "check"]);
    let count = |start: &str| commands(&printed).iter().filter(|it| it.starts_with(start)).count();
    assert_eq!([count("::error"), count("::warning"), count("::error file=z.c")], [10, 10, 1], "{printed}");
}
