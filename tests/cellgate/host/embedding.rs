//! `cellgate embed`, driven with bare lines of JSON.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{ABSENT, Workspace, expect, has};

struct Program {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Program {
    fn start(workspace: &Workspace) -> Self {
        let mut child = workspace.command(&["embed"]).stdin(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn with_tool(workspace: &Workspace, kind: &str) -> Self {
        let (mut program, tools) = (Self::start(workspace), json!([{"name": "act", "kind": kind}]));
        expect(&program.ask("open", json!({"protocol": 1, "project": ".", "tools": tools})), json!({"type": "result"}));
        program
    }

    fn ask(&mut self, kind: &str, body: Value) -> Value {
        self.say(&json!({"id": 1, "type": kind, "body": body}).to_string())
    }

    fn say(&mut self, line: &str) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

#[test]
fn the_host_decides_what_each_ending_of_a_tool_proves() {
    let (unknown, failed) = (json!({"outcome": "outcome_unknown"}), json!({"success": false, "state_changed": ABSENT}));
    let effect = |verdict: &str, it: &Value| json!({"verdict": verdict, "effect_receipt": {"children": [it]}});
    let never_started = json!({"verdict": "failed", "effect_receipt": ABSENT});
    for (kind, ending, expected) in [
        ("mutation", r#""returned""#, effect("ok", &json!({"state_changed": true}))),
        ("mutation", r#""returned", "unchanged": true"#, effect("ok", &json!({"state_changed": false}))),
        ("mutation", r#""failed", "message": "no""#, effect("failed", &failed)),
        ("mutation", r#""nothing_happened", "message": "no""#, never_started.clone()),
        ("mutation", r#""bad_arguments", "message": "no""#, never_started),
        ("mutation", r#""raised", "message": "no""#, effect("unknown", &unknown)),
        ("mutation", r#""returned", "output": "\ud800""#, effect("unknown", &unknown)),
        ("mutation", r#""shrugged""#, effect("unknown", &unknown)),
        ("validator", r#""returned", "output": false"#, effect("failed", &failed)),
        ("validator", r#""raised", "message": "no""#, effect("unknown", &unknown)),
        ("read", r#""raised", "message": "no""#, json!({"verdict": "ok", "result": {"success": false}})),
    ] {
        let workspace = Workspace::new();
        let mut program = Program::with_tool(&workspace, kind);
        let mode = if kind == "validator" { "check" } else { "edit" };
        let call = program.ask("run", json!({"source": "return tools.act({a: 1})", "mode": mode}));
        expect(&call, json!({"type": "tool", "body": {"tool": "act", "arguments": {"a": 1}, "ordinal": 1}}));
        let done =
            program.say(&format!(r#"{{"id": {}, "type": "answer", "body": {{"ending": {ending}}}}}"#, call["id"]));
        expect(&done["body"]["output"], expected);
        expect(&workspace.cli(&["replay", "last"]), json!({"exit": 0}));
    }
}

#[test]
fn a_mutation_whose_program_leaves_is_unknown_and_is_not_called_again() {
    let (workspace, run) = (Workspace::new(), json!({"source": "await tools.act({})", "key": "k"}));
    expect(&Program::with_tool(&workspace, "outside_mutation").ask("run", run.clone()), json!({"type": "tool"}));
    let again = Program::with_tool(&workspace, "outside_mutation").ask("run", run);
    expect(&again, json!({"type": "result", "body": {"output": {"verdict": "unknown", "replayed": true}}}));
}

#[test]
fn a_bad_message_gets_an_error_that_names_its_fault() {
    let workspace = Workspace::new();
    let error = |part: &str| json!({"type": "error", "body": {"message": has(part)}});
    let tool = |schema| json!({"protocol": 1, "tools": [{"name": "a", "kind": "read", "input_schema": schema}]});
    for (opening, problem) in [
        (json!({"protocol": 2, "novelty": 1}), "speaks protocol 1"),
        (json!({"protocol": 1, "project": "missing"}), "missing"),
        (tool(json!({"type": "sandwich"})), "unusable schema"),
    ] {
        expect(&Program::start(&workspace).ask("open", opening), error(problem));
    }
    let mut program = Program::with_tool(&workspace, "read");
    expect(&program.ask("run", json!({"source": "1", "dryRun": true})), error("`dry_run`"));
    expect(&program.ask("dance", json!({})), error("no request of that type"));
    expect(&program.say("{"), error("no message"));
}
