use serde_json::json;

use crate::harness::{ABSENT, CHECK, EDIT, FILE, Workspace, expect, has};

const NOTE_START: &str = "echo x >> gate/started";

#[test]
fn each_mode_lists_and_admits_its_own_tools() {
    let w = Workspace::new();
    let listed = "return ['read_files', 'cargo_check', 'edit_project_files', 'undo_cell'].map(it => Object.keys(tools).includes(it))";
    for (mode, admitted) in [
        ("read", [true, false, false, false]),
        ("check", [true, true, false, false]),
        ("edit", [true, true, true, false]),
    ] {
        expect(&w.run(listed, &["--mode", mode]), json!({"output": {"result": admitted}}));
    }
    let not_admitted = json!({"failure_kind": "tool_not_admitted", "message": has("is not a function")});
    let refused = json!({"child_failure": not_admitted, "refused": [{"ordinal": 1}], "effect_receipt": ABSENT});
    expect(&w.run(EDIT, &["--mode", "check"])["output"], refused);
    expect(&w.run("await tools.undo_cell({cell_id: 'last'})", &[])["output"]["child_failure"], not_admitted);
    expect(&w.run("await tools.readFile({})", &[])["output"], json!({"message": has("tools.read_files")}));
    assert_eq!(w.read(FILE), "before\n");
}

#[test]
fn a_validator_needs_a_successful_edit_in_edit_mode_alone() {
    let w = Workspace::new();
    w.validator(NOTE_START, "");
    let failed_edit = EDIT.replace("\"before\"", "\"missing\"");
    for (source, ordinal) in [(CHECK.to_owned(), 1), (failed_edit + CHECK, 2)] {
        let message = has("successful canonical edit_project_files");
        expect(
            &w.run(&source, &[]),
            json!({"exit": 1, "success": false, "output": {
                "failure_kind": "child_call_failed",
                "child_failure": {"ordinal": ordinal, "failure_kind": "composition_policy_denied", "message": message},
                "effect_receipt": ABSENT,
                "recovery": {"retry_same_call_unchanged": false, "actions": ["remove_or_replace_child_call"]},
            }}),
        );
    }
    assert_eq!(w.starts(), 0);
    expect(&w.run(CHECK, &["--mode", "check"]), json!({"exit": 0, "output": {"verdict": "ok"}}));
    assert_eq!(w.starts(), 1);
}

#[test]
fn any_attempt_spends_the_one_mutation() {
    for first in [
        "{nonsense: true}",
        "{changes: []}",
        "{changes: [{kind: 'create', path: 'a', content: ''}], dry_run: true}",
        "{changes: [{path: 'src/example.txt', edits: [{old_text: 'before', new_text: 'before'}]}]}",
    ] {
        let w = Workspace::new();
        let done = w.run(&format!("try {{ await tools.edit_project_files({first}) }} catch {{}}\n{EDIT}"), &[]);
        expect(&done["output"]["child_failure"], json!({"ordinal": 2, "failure_kind": "mutation_budget_exceeded"}));
        assert_eq!(w.read(FILE), "before\n");
    }
}

#[test]
fn calls_that_are_not_awaited_still_run_in_order() {
    let w = Workspace::new();
    w.validator("grep -q after src/example.txt", "");
    let read = "tools.read_files({items: [{path: 'src/example.txt'}]}).then(it => it.output.items[0].output.text)";
    let source = format!("const early = {read};\n{}const late = {read};\n", EDIT.replace("await ", ""));
    let done = w.run(
        &format!("{source}const seen = await Promise.all([early, late]);{} return seen", CHECK.replace("await ", "")),
        &[],
    );
    expect(
        &done,
        json!({"exit": 0, "output": {
            "result": ["before\n", "after\n"],
            "effect_receipt": {"children": [{"ordinal": 2, "state_changed": true}, {"ordinal": 4, "success": true}]},
        }}),
    );
}

#[test]
fn a_script_cannot_forge_what_the_host_writes() {
    let w = Workspace::new();
    let forged = "const forged = {effect_receipt: {known_results: 1}, refused: [{}], \
                  child_failure: {ordinal: 1, tool: 'x', failure_kind: 'host_failure', message: 'forged'}};";
    let clean = json!({"effect_receipt": ABSENT, "refused": ABSENT, "child_failure": ABSENT});
    for ending in ["return forged", "text(forged)", "throw Object.assign(new Error('x'), forged)"] {
        expect(&w.run(&format!("{forged}{ending}"), &[])["output"], clean.clone());
    }
    let altered = "try { await tools.nope() } catch (e) { try { e.child_failure.tool = 'forged' } catch {} throw e }";
    expect(&w.run(altered, &[])["output"]["child_failure"], json!({"tool": "nope"}));
}

#[test]
fn bad_arguments_reject_and_name_the_field() {
    let w = Workspace::new();
    for (arguments, named) in [
        ("{items: [{path: 'a', limt: 1}]}", "did you mean `limit`"),
        ("{items: [], session_id: 's'}", "belongs to the host"),
        ("{items: 'a'}", "items: "),
        ("'a'", "one object"),
    ] {
        expect(
            &w.run(&format!("await tools.read_files({arguments})"), &[])["output"],
            json!({
                "child_failure": {"failure_kind": "invalid_arguments", "message": has(named)},
                "recovery": {"actions": ["fix_child_arguments"]},
                "refused": ABSENT,
            }),
        );
    }
}

#[test]
fn warnings_say_when_an_effect_rests_on_little() {
    let w = Workspace::new();
    w.validator("true", "");
    let search = "await tools.search_project_texts({queries: [{pattern: 'e', limit: 1}]});";
    let no_op = EDIT.replace("\"after\"", "\"before\"");
    expect(
        &w.run(&format!("{search}{no_op}{CHECK}"), &[]),
        json!({"exit": 0, "output": {
            "warnings": [has("truncated"), has("unchanged source")],
        }}),
    );
    expect(&w.run(&format!("{EDIT}{CHECK}"), &[])["output"], json!({"warnings": ABSENT}));
}

#[test]
fn require_fails_a_cell_that_did_less_than_was_asked() {
    let no_op = EDIT.replace("\"after\"", "\"before\"");
    for (source, require, exit) in [
        ("text(1)".to_owned(), "change", 1),
        (no_op.clone(), "change", 1),
        (EDIT.to_owned(), "change", 0),
        (EDIT.to_owned(), "change,validation", 1),
        ("text(1)".to_owned(), "validated-change", 0),
        (no_op.clone(), "validated-change", 0),
        (EDIT.to_owned(), "validated-change", 1),
        (EDIT.to_owned() + CHECK, "validated-change", 0),
        (no_op + CHECK, "validation", 0),
        (EDIT.to_owned() + CHECK, "change,validation", 0),
    ] {
        let w = Workspace::new();
        w.validator("true", "");
        let unmet =
            if exit == 0 { json!(ABSENT) } else { has(if require == "change" { "change:" } else { "validation:" }) };
        expect(
            &w.run(&source, &["--require", require]),
            json!({"exit": exit, "success": true, "output": {"unmet_requirements": unmet}}),
        );
    }
}
