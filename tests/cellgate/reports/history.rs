//! `log` and `show`.

use std::fs;

use serde_json::json;

use super::{assert_holds, create, id_of, logged};
use crate::harness::{CHECK, EDIT, FILE, GATED, Workspace, expect, has, until};

#[test]
fn log_lists_the_newest_first_and_its_filters_combine() {
    let workspace = Workspace::new();
    let cells = [
        workspace.run(EDIT, &["--session", "night"]),
        workspace.run(&(create("src/deep/er/new.txt", "") + "throw 1"), &[]),
        workspace.run("throw 2", &["--session", "night"]),
        workspace.run(&create("srcs.txt", ""), &[]),
    ]
    .map(|done| id_of(&done));
    let absolute = workspace.path(FILE);
    for (flags, expected) in [
        (&[][..], &[3, 2, 1, 0][..]),
        (&["--limit", "2"], &[3, 2]),
        (&["--verdict", "failed"], &[2, 1]),
        (&["--session", "night"], &[2, 0]),
        (&["--session", "night", "--verdict", "ok"], &[0]),
        (&["--path", FILE], &[0]),
        (&["--path", absolute.to_str().unwrap()], &[0]),
        (&["--path", "./src/"], &[1, 0]),
        (&["--path", "src/deep/er"], &[1]),
        (&["--path", "src", "--verdict", "failed", "--session", "night"], &[]),
        (&["--path", "%"], &[]),
    ] {
        assert_eq!(logged(&workspace, flags), Vec::from_iter(expected.iter().map(|&it| &*cells[it])), "{flags:?}");
    }
    expect(
        &workspace.cli(&["log", "--limit", "1"]),
        json!({"truncated": true, "cells": [{"changed_paths": ["srcs.txt"]}]}),
    );
    assert_holds(&workspace.plain(&["log"]).1, &[&cells[2], "[session night, runtime_error] throw 2", FILE]);
    for bad in [["--verdict", "green"], ["--path", "../elsewhere"], ["--limit", "many"]] {
        assert_eq!(workspace.plain(&["log", bad[0], bad[1]]).0, 2, "{bad:?}");
    }
}

#[test]
fn a_workspace_lists_only_its_own_cells() {
    let workspace = Workspace::new();
    workspace.run("1", &[]);
    expect(&workspace.cli(&["log", "-C", "src"]), json!({"exit": 0, "cells": []}));
}

#[test]
fn the_cell_of_a_dead_host_is_logged_as_interrupted() {
    let workspace = Workspace::new();
    let mut host = workspace.start("await sleep(600000)", &["--key", "k"]);
    until("the cell to start", || !logged(&workspace, &["--verdict", "pending"]).is_empty());
    host.kill().unwrap();
    host.wait().unwrap();
    expect(&workspace.cli(&["log", "--verdict", "failed"]), json!({"cells": [{"failure_kind": "interrupted"}]}));
}

#[test]
fn show_marks_the_failing_line_and_gives_the_calls_the_diff_and_the_receipt() {
    let workspace = Workspace::new();
    workspace.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    let done = workspace.run(&format!("{EDIT}text('\\x1b[2Jhello');\nthrow new Error('no luck');"), &[]);
    let (code, shown) = workspace.plain(&["show", &id_of(&done)[..6]]);
    assert_eq!(code, 0);
    let commit = workspace.git(&["rev-parse", "HEAD"]);
    let parts = [">   4 | throw new Error", "-before\n+after\n", "\\u{1b}[2Jhello", "done: 1 file changed", &commit];
    assert_holds(&shown, &parts);
    assert_holds(&workspace.plain(&["show", "last", "--full"]).1, &["\"state_changed\": true"]);

    let shown = workspace.cli(&["show", "last"]);
    assert_eq!(shown["result"]["output"], done["output"]);
    let call = json!({"ordinal": 1, "tool": "edit_project_files", "reply": {"success": true}});
    expect(&shown, json!({"exit": 0, "calls": [call], "changes": [{"path": FILE}], "git_commit": commit.trim()}));
    expect(&workspace.cli(&["show", "nothing"]), json!({"exit": 2, "error": has("`cellgate log` lists")}));
}

#[test]
fn show_gives_what_became_of_a_handed_off_job_and_todays_freshness() {
    let workspace = Workspace::new();
    workspace.validator(&format!("echo the linter objects; {GATED}"), "");
    let done = workspace.run(CHECK, &["--mode", "check", "--handoff-after", "0"]);
    workspace.release(1);
    workspace.cli(&["jobs", "follow", done["output"]["effect_receipt"]["children"][0]["job_id"].as_str().unwrap()]);
    assert_holds(
        &workspace.plain(&["show", "last"]).1,
        &["has since ended as failed", "verdict: failed", "| the linter objects", "source unproven"],
    );
    workspace.run(EDIT, &[]);
    assert_holds(&workspace.plain(&["show", &id_of(&done)]).1, &["source stale"]);
}

#[test]
fn a_recording_from_show_is_shown_and_replayed_with_no_state() {
    let (workspace, elsewhere) = (Workspace::new(), Workspace::bare());
    workspace.run(EDIT, &[]);
    let file = workspace.file_outside("cell.json", "to be replaced");
    assert_eq!(workspace.plain(&["show", "last", "--record", &file]).0, 0);
    assert_holds(&elsewhere.plain(&["show", &file]).1, &["-before\n+after\n", "verdict: ok"]);
    expect(&elsewhere.cli(&["replay", &file]), json!({"exit": 0, "matched": true}));
}

#[test]
fn nothing_from_a_cell_is_markup_on_its_page() {
    let workspace = Workspace::new();
    let markup = "\"'><blink id=x>&amp;";
    let input = workspace.file_outside("input.json", json!(markup).to_string());
    let source = create(markup, markup) + "text(input); await tools[input]().catch(() => {}); throw new Error(input)";
    workspace.run(&source, &["--input", &input, "--session", markup, "--key", markup]);
    let page = workspace.outside.join("reports/cell.html");
    assert_eq!(workspace.plain(&["show", "last", "--html", page.to_str().unwrap()]).0, 0);
    let page = fs::read_to_string(page).unwrap();
    assert_holds(&page, &["default-src 'none'", "<h2>Diff</h2>", "&quot;&#39;&gt;&lt;blink id=x&gt;&amp;amp;"]);
    assert!(!page.contains("<blink") && !page.contains("<script"), "{page}");
}
