use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::harness::{ABSENT, CHECK, EDIT, FILE, Workspace, expect, finish, has, replacement};

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts
        .iter()
        .fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in order in:\n{text}")).1);
}

#[test]
fn a_person_sees_the_text_the_diff_the_diagnostics_the_effects_and_what_to_do() {
    let w = Workspace::from_fixture("inventory");
    let edit = replacement("src/price.rs", ".sum()", ".count()");
    let source =
        format!("text('hello'); await tools.edit_project_files({edit}); await tools.cargo_check({{}}); return");
    let (exit, said) = w.plain(&["run", "-e", &source]);
    assert_eq!(exit, 1);
    assert_in_order(
        &said,
        &[
            "hello\n",
            "+++ b/src/price.rs",
            ".count()\n",
            "src/price.rs:4:5: error[E0308]: mismatched types",
            "1 edit_project_files  done: 1 file changed",
            "2 cargo_check         failed: exit code 101",
            "verdict: failed",
            "cellgate undo",
        ],
    );
    assert!(!said.contains('\u{1b}'));
}

#[test]
fn what_a_cell_prints_cannot_steer_the_terminal() {
    let mut w = Workspace::new();
    w.env.push(("CLICOLOR_FORCE".into(), "1".into()));
    let (_, said) = w.plain(&["run", "-e", r"text('\x1b[2J\r\x9b\u202e'); throw new Error('\x1b]0;title\x07')"]);
    assert!(said.contains(r"\u{1b}[2J\r\u{9b}\u{202e}") && !said.contains("\u{1b}]"), "{said:?}");
}

#[test]
fn the_script_and_its_input_come_from_files_or_standard_input() {
    let w = Workspace::new();
    let input = w.file_outside("input.json", "\u{feff}{\"n\": 2}\r\n");
    let mut child = w.command(&["run", "-", "--input", &input, "--json"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"return input.n * 2").unwrap();
    expect(&finish(child), json!({"exit": 0, "output": {"result": 4}}));
}

#[test]
fn bad_usage_exits_2_names_the_cause_and_runs_nothing() {
    let w = Workspace::new();
    let (bad_json, bad_config) = (w.file_outside("bad.json", "{a"), w.file_outside("bad.toml", "\n[limit]"));
    let unwritable = format!("{bad_json}/cell.json");
    for (flags, cause) in [
        (["--mode", "write"], "read, check, edit"),
        (["--timeout-ms", "soon"], "whole number of milliseconds"),
        (["--require", "luck"], "change, validation"),
        (["--key", ""], "idempotency_key takes"),
        (["--input", "missing.json"], "missing.json"),
        (["--input", &bad_json], "line 1 column 2"),
        (["--config", &bad_config], "line 2"),
        (["--record", &unwritable], "--record cannot write"),
        (["-C", "nowhere"], "nowhere"),
    ] {
        expect(
            &w.run(EDIT, &flags),
            json!({"exit": 2, "error": has(cause), "output": {"failure_kind": "invalid_request"}}),
        );
        let (exit, said) = w.plain(&[&["run", "-e", EDIT], &flags[..]].concat());
        assert!(exit == 2 && said.contains(cause), "{said}");
    }
    assert_eq!(w.read(FILE), "before\n");
}

#[test]
fn call_takes_the_hosts_arguments_and_records_an_effect_as_a_cell() {
    let w = Workspace::new();
    let mut arguments = replacement(FILE, "before", "after");
    arguments["project"] = json!("elsewhere");
    expect(&w.call("edit_project_files", arguments.clone()), json!({"exit": 1, "error": has("not this workspace")}));
    (arguments["project"], arguments["session_id"]) = (json!(w.root), json!("mine"));
    let called = w.call("edit_project_files", arguments);
    expect(&called, json!({"exit": 0, "output": {"changed_paths": [FILE]}, "error": ABSENT}));
    expect(
        &w.call("read_session_handoff", json!({"session_id": "mine"}))["output"],
        json!({
            "recent_cells": [{"cell_id": called["cell_id"], "verdict": "ok"}],
        }),
    );
    expect(&w.call("read_file", json!({})), json!({"exit": 1, "error": has("did you mean `read_files`")}));
}

#[test]
fn tracing_goes_to_stderr_and_leaves_the_json_whole() {
    let w = Workspace::new();
    let output = w.cell(EDIT, &["-v"]).output().unwrap();
    assert_in_order(&String::from_utf8_lossy(&output.stderr), &["cell{id=", "call{ordinal=1", "edit_project_files"]);
    assert!(serde_json::from_slice::<serde_json::Value>(&output.stdout).is_ok());
}

#[test]
fn keys_that_widen_authority_count_only_for_the_text_that_was_trusted() {
    let mut w = Workspace::new();
    w.env.push(("SHARED_WITH_CHECKS".into(), "yes".into()));
    let grant = "[sandbox]\nenv = ['SHARED_WITH_CHECKS']\n";
    w.validator("test \"$SHARED_WITH_CHECKS\" = yes", grant);
    let check = |flags: &[&str]| w.run(CHECK, &[&["--mode", "check"], flags].concat());
    let untrusted = json!({"exit": 1, "output": {"warnings": has("cellgate trust")}});
    expect(&check(&[]), untrusted.clone());
    expect(&check(&["--config", "cellgate.toml"]), json!({"exit": 0}));
    expect(&w.cli(&["trust"]), json!({"exit": 0, "sections": ["[sandbox]"]}));
    expect(&check(&[]), json!({"exit": 0}));
    w.write("cellgate.toml", w.read("cellgate.toml") + "network = true\n");
    expect(&check(&[]), untrusted);
}

#[test]
fn the_record_names_the_commit_in_every_kind_of_checkout() {
    let w = Workspace::new();
    let commit_in = |folder: &str| {
        w.cli(&["call", "read_session_handoff", "-C", folder])["output"]["workspace"]["git_commit"].clone()
    };
    assert_eq!(commit_in("."), json!(null));
    w.git(&["add", "."]);
    w.git(&["commit", "-qm", "First"]);
    w.git(&["worktree", "add", "-q", "../linked"]);
    let commit = json!(w.git(&["rev-parse", "HEAD"]).trim());
    assert_eq!([commit_in("."), commit_in("src"), commit_in("../linked")], [(); 3].map(|()| commit.clone()));
    w.git(&["pack-refs", "--all"]);
    assert_eq!([commit_in("."), commit_in("../linked")], [commit.clone(), commit]);
}

#[test]
fn completions_know_the_commands() {
    let (exit, script) = Workspace::bare().plain(&["completions", "bash"]);
    assert!(exit == 0 && script.contains("--revert-on-failure"));
}
