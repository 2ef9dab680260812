//! Drafts through crashes, retention, reports and the shared store.

use serde_json::json;

use super::{FIX, HELPERS, LAND, LAND_CHECKED, in_draft, listed, project};
use crate::harness::{FILE, Workspace, expect, has};

#[track_caller]
fn crash(workspace: &Workspace, point: &str, source: &str) {
    let mut cell = workspace.cell(&format!("{HELPERS}{source}"), &["--draft=d"]);
    let ended = cell.env("CELLGATE_FAIL_POINT", format!("{point}=kill")).output().unwrap();
    assert_eq!(ended.status.code(), None, "it never came to {point}");
    expect(&workspace.cli(&["reconcile"]), json!({"exit": 0}));
}

#[test]
fn a_killed_host_loses_no_finished_edit_and_its_receipt_says_which() {
    for (point, paths) in [("draft.save#2", json!(["a"])), ("draft.saved#2", json!(["a", "b"]))] {
        let w = project();
        crash(&w, point, "for (const name of 'abc') await create(name, name)");
        assert_eq!(listed(&w), json!([{"name": "d", "changed_paths": paths}]));
        let finished = vec![json!({"outcome": "known_result", "state_changed": true}); paths.as_array().unwrap().len()];
        expect(
            &w.call("read_cell", json!({"cell_id": "last"}))["output"]["effect_receipt"],
            json!({"children": finished}),
        );
        expect(&in_draft(&w, "d", LAND), json!({"result": {"output": {"changed_paths": paths}}}));
    }
}

#[test]
fn after_a_crash_in_a_landing_the_work_is_in_the_draft_or_in_the_workspace() {
    let before_commit = ["draft.landing", "write.intent", "write.swap#2", "write.commit"].map(|it| (it, false));
    let after_commit = ["write.tidy", "write.settle"].map(|it| (it, true));
    for (point, has_landed) in before_commit.into_iter().chain(after_commit) {
        let w = project();
        in_draft(&w, "d", &format!("{FIX} await create('new', 'x')"));
        crash(&w, point, LAND);
        assert_eq!((w.path("new").exists(), listed(&w) == json!([])), (has_landed, has_landed), "{point}");
        assert_eq!(w.cli(&["draft", "land", "d"])["exit"] == 0, !has_landed, "{point}");
        assert_eq!([FILE, "new"].map(|it| w.read(it)), ["after\n", "x"]);
    }
}

#[test]
fn an_edit_that_cannot_be_stored_is_not_in_the_draft() {
    let w = project();
    let source = format!(
        "{HELPERS}{FIX} return (await tools.read_files({{items: [{{path: FILE}}]}})).output.items[0].output.text"
    );
    let done = w.cell(&source, &["--draft=d"]).env("CELLGATE_FAIL_POINT", "draft.save=error").spawn().unwrap();
    let output =
        json!({"result": "before\n", "refused": [{"reason": "journal_unavailable"}], "draft": {"changed_paths": []}});
    expect(&crate::harness::finish(done)["output"], output);
}

#[test]
fn retention_keeps_a_named_draft_and_drops_an_unnamed_one_once_it_is_old() {
    let w = project();
    in_draft(&w, "named", FIX);
    w.run(&format!("{HELPERS} await create('x', 'unnamed')"), &["--mode=draft"]);
    w.run("1", &["--mode=draft"]);
    let collect = || expect(&w.cli(&["gc", "--max-age-days=0", "--max-size-mib=0"]), json!({"exit": 0}));
    collect();
    expect(&listed(&w), json!([{"name": has("draft-")}, {"name": "named"}]));
    let journal = rusqlite::Connection::open(w.state().join("journal.db")).unwrap();
    assert_eq!(journal.execute("UPDATE drafts SET used_ms = 1", []), Ok(2));
    collect();
    expect(&listed(&w), json!([{"name": "named"}]));
    expect(&in_draft(&w, "named", &format!("await check(); {LAND_CHECKED}")), json!({"verdict": "ok"}));
    assert_eq!(w.read(FILE), "after\n");
}

#[test]
fn a_dropped_draft_is_gone() {
    let w = project();
    in_draft(&w, "d", FIX);
    assert!(w.plain(&["draft", "show", "d"]).1.contains("-before\n+after\n"));
    expect(&w.cli(&["draft", "drop", "d"]), json!({"exit": 0, "output": {"changed_paths": [FILE]}}));
    expect(&w.cli(&["draft", "drop", "d"]), json!({"exit": 1, "error": has("there is no draft")}));
    expect(&in_draft(&w, "d", "1"), json!({"draft": {"changed_paths": []}}));
}

#[test]
fn a_failure_that_the_draft_then_mended_does_not_turn_a_report_red() {
    let w = project();
    let report = w.outside.join("report.xml");
    let source = format!("{HELPERS} await check(); {FIX} await check(); {LAND_CHECKED}");
    expect(&w.run(&source, &["--mode=draft", "--junit", report.to_str().unwrap()]), json!({"exit": 0}));
    let report = std::fs::read_to_string(report).unwrap();
    assert!(report.contains("land_draft") && !report.contains("<failure") && !report.contains("<error"), "{report}");
}

#[test]
fn a_cell_in_a_draft_is_shown_and_replayed_on_another_machine() {
    let (runner, laptop) = (project(), project());
    let store = runner.outside.join("store");
    let store = ["--store", store.to_str().unwrap()];
    in_draft(&runner, "d", FIX);
    let done = in_draft(&runner, "d", &format!("await set(FILE, 'after', 'after all'); await check(); {LAND_CHECKED}"));
    let cell = done["cell_id"].as_str().unwrap();
    expect(&runner.cli(&[&["push", cell], &store[..]].concat()), json!({"exit": 0}));
    expect(&laptop.cli(&[&["pull", cell], &store[..]].concat()), json!({"exit": 0}));
    assert!(laptop.plain(&["show", cell]).1.contains("+after all\n"));
    expect(&laptop.cli(&["replay", cell]), json!({"matched": true}));
    expect(&laptop.cli(&["replay", cell, "--live"]), json!({"matched": true}));
    assert_eq!((laptop.read(FILE), listed(&laptop)), ("before\n".into(), json!([])));
}

#[test]
fn a_cell_that_only_lands_replays_live() {
    let workspace = project();
    in_draft(&workspace, "d", FIX);
    expect(&in_draft(&workspace, "d", LAND), json!({"draft": {"landed": true}}));
    expect(&workspace.cli(&["replay", "last", "--live"]), json!({"matched": true}));
}
