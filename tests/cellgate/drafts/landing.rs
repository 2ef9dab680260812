//! The one mutation that a draft comes to.

use serde_json::json;

use super::{FIX, HELPERS, LAND, LAND_CHECKED, edit_live, in_draft, listed, project};
use crate::harness::{ABSENT, FILE, GATED, Workspace, expect, has};

#[test]
fn landing_is_one_ordinary_edit_that_ends_the_draft() {
    let w = project();
    let before = w.git_tree();
    let source = format!("{HELPERS} await check(); {FIX} await create('made/new', 'x'); await check(); {LAND_CHECKED}");
    let done = w.run(&source, &["--mode=draft", "--require=change,validation", "--key=k"]);
    let result = json!({"output": {"state_changed": true, "changed_paths": ["made/new", FILE]}});
    expect(&done, json!({"exit": 0, "output": {"result": result, "draft": {"landed": true}}}));
    expect(&done["output"]["effect_receipt"]["children"][4], json!({"tool": "land_draft", "in_draft": ABSENT}));
    assert_eq!((w.read(FILE), listed(&w)), ("after\n".into(), json!([])));
    expect(
        &w.run(&source, &["--mode=draft", "--require=change,validation", "--key=k"])["output"],
        json!({"replayed": true}),
    );
    expect(&w.cli(&["log", "--path", "made"]), json!({"cells": [{"mode": "draft"}]}));
    expect(&w.cli(&["replay", "last"]), json!({"matched": true}));
    expect(&w.cli(&["undo", "last"]), json!({"exit": 0}));
    assert_eq!(w.git_tree(), before);
}

#[test]
fn a_pass_on_what_landed_is_proven_with_no_second_run_at_level_full() {
    let w = project();
    in_draft(&w, "d", &format!("{FIX} await check()"));
    expect(&w.cli(&["draft", "land", "d", "--require", "check"]), json!({"exit": 0}));
    let evidence = || w.call("read_session_handoff", json!({}))["output"]["validation"]["current_evidence"].take();
    expect(&evidence(), json!({"validators": [{"status": "proven"}]}));
    w.write(FILE, "saved\n");
    expect(&evidence(), json!({"validators": [{"status": "stale"}]}));
}

#[test]
fn a_pass_stays_good_when_a_folder_lands_as_a_link_at_level_full() {
    let moved = "await tools.run_command({shell: 'mv src lib && ln -s lib src', apply: true});";
    let landed = in_draft(&project(), "d", &format!("{FIX} {moved} await check(); {LAND_CHECKED}"));
    expect(&landed, json!({"verdict": "ok", "draft": {"landed": true}}));
}

#[test]
fn nothing_follows_a_landing_or_an_attempt_at_one() {
    for (landing, content) in [("{}", "after\n"), ("{require: ['check']}", "before\n")] {
        let w = project();
        let source = format!(
            "{FIX} await tools.land_draft({landing});
             const later = [create('more', ''), check(), tools.land_draft({{}})];
             return (await Promise.allSettled(later)).map(it => it.status)"
        );
        expect(&in_draft(&w, "d", &source), json!({"result": ["rejected", "rejected", "rejected"]}));
        assert!(w.read(FILE) == content && !w.path("more").exists());
    }
}

#[test]
fn a_required_action_must_have_passed_on_exactly_what_would_land() {
    let w = project();
    w.write("other.txt", "one");
    let refusal = |why: &str| json!({"refused": [{"reason": "validation_required", "message": has(why)}]});
    expect(&in_draft(&w, "d", &format!("await create('x', ''); await check(); {LAND_CHECKED}")), refusal("failed"));
    let changed_since = format!("{FIX} await check(); await create('y', ''); {LAND_CHECKED}");
    expect(&in_draft(&w, "d", &changed_since), refusal("has not passed"));
    in_draft(&w, "d", "await check()");
    w.write("other.txt", "two");
    expect(&in_draft(&w, "d", LAND_CHECKED), refusal("has not passed"));
    assert_eq!(w.read(FILE), "before\n");
    expect(&in_draft(&w, "d", &format!("await check(); {LAND_CHECKED}")), json!({"verdict": "ok"}));
}

#[test]
fn a_filtered_run_does_not_meet_a_requirement() {
    let w = Workspace::from_fixture("inventory");
    let land = "return tools.land_draft({require: ['test']})";
    let done = in_draft(&w, "d", &format!("{FIX} await tools.cargo_test({{filter: 'adds_up'}}); {land}"));
    expect(&done, json!({"refused": [{"reason": "validation_required"}]}));
    expect(&in_draft(&w, "d", &format!("await tools.cargo_test({{}}); {land}")), json!({"verdict": "ok"}));
}

#[test]
fn landing_what_failed_or_was_never_checked_warns() {
    let unchecked = in_draft(&project(), "d", &format!("{FIX}{LAND}"));
    expect(&unchecked, json!({"verdict": "ok", "warnings": has("no validator had passed")}));
    let failed = in_draft(&project(), "d", &format!("await create('x', ''); await check(); {LAND}"));
    expect(&failed, json!({"verdict": "failed", "warnings": has("landed although")}));
}

#[test]
fn a_format_check_alone_is_no_validation_unless_it_is_all_that_was_required() {
    for (require, warnings) in [("", has("but a format check")), ("'format_check'", json!(ABSENT))] {
        let w = Workspace::new();
        w.validator("false", "[validators.format_check]\ncommand = ['true']");
        let tidy = "await tools.project_validate({action: 'format_check'});";
        let done = in_draft(&w, "d", &format!("{FIX} {tidy} await tools.land_draft({{require: [{require}]}})"));
        expect(&done, json!({"verdict": "ok", "warnings": warnings}));
    }
}

#[test]
fn a_cells_pass_becomes_proven_when_a_later_cell_lands_its_tree_when_confined() {
    let w = project();
    let cell = in_draft(&w, "d", &format!("{FIX} await check()"));
    let shown = || w.call("read_cell", json!({"cell_id": cell["cell_id"]}))["output"].take();
    let with = |freshness| json!({"children": [{}, {"source_state": {"freshness": freshness}}]});
    expect(&shown(), json!({"verdict": "ok", "effect_receipt": with("unproven")}));
    expect(&w.cli(&["draft", "land", "d", "--require=check"]), json!({"exit": 0}));
    expect(&shown(), json!({"verdict": "ok", "effect_receipt": with("proven")}));
    w.write(FILE, "later\n");
    expect(&shown(), json!({"verdict": "stale", "effect_receipt": with("stale")}));
}

#[test]
fn a_landing_and_a_command_say_that_they_break_a_hard_link_when_confined() {
    let apply = "await tools.run_command({shell: `echo after > ${FILE}`, apply: true});";
    for (source, flags) in [(format!("{FIX}{LAND}"), &["--draft=d"][..]), (apply.into(), &[])] {
        let w = project();
        std::fs::hard_link(w.path(FILE), w.outside.join("other-name")).unwrap();
        let cell = w.run(&format!("{HELPERS}{source}"), flags);
        expect(&cell["output"], json!({"verdict": "ok", "warnings": has("breaks the hard link")}));
    }
}

#[test]
fn a_landing_that_is_reverted_goes_back_into_its_draft() {
    let w = project();
    in_draft(&w, "d", FIX);
    let failed = w.run("await tools.land_draft({}); throw 1", &["--draft=d", "--revert-on-failure"]);
    expect(&failed["output"], json!({"reverted": true, "warnings": has("holds its changes again")}));
    assert_eq!((w.read(FILE), listed(&w)), ("before\n".into(), json!([{"name": "d", "changed_paths": [FILE]}])));
    expect(&in_draft(&w, "d", &format!("await check(); {LAND_CHECKED}")), json!({"verdict": "ok"}));
    assert_eq!((w.read(FILE), listed(&w)), ("after\n".into(), json!([])));
}

#[test]
fn a_pass_does_not_cover_a_later_change_to_what_the_draft_stops_ignoring() {
    let changes: [fn(&Workspace); 2] =
        [|w| w.write("wip/a", "changed"), |w| std::fs::remove_file(w.path("wip/a")).unwrap()];
    for change in changes {
        let w = project();
        w.write(".gitignore", "wip/\n*.log\n");
        ["wip/a", "wip/b", "wip/c.log"].iter().for_each(|it| w.write(it, ""));
        in_draft(&w, "d", &format!("{FIX} await set('.gitignore', 'wip/', ''); await check()"));
        change(&w);
        expect(&in_draft(&w, "d", LAND_CHECKED), json!({"refused": [{"reason": "validation_required"}]}));
        in_draft(&w, "d", "await check()");
        w.write("wip/c.log", "still ignored");
        expect(&in_draft(&w, "d", LAND_CHECKED), json!({"verdict": "ok", "draft": {"landed": true}}));
    }
}

#[test]
fn a_repeated_pass_in_a_draft_is_stale_once_its_tree_has_changed() {
    for (later, verdict) in [("", "ok"), (LAND, "ok"), ("await create('other', '')", "stale")] {
        let w = project();
        let keyed = || w.run(&format!("{HELPERS}{FIX} await check()"), &["--draft=d", "--key=k"])["output"].take();
        keyed();
        in_draft(&w, "d", &format!("1; {later}"));
        expect(&keyed(), json!({"verdict": verdict, "replayed": true}));
    }
}

#[test]
fn a_repeated_key_is_stale_once_neither_the_draft_nor_the_workspace_has_its_edit() {
    let source = format!("{HELPERS}{FIX}");
    for (later, verdict) in [
        ("await create('other', '')", "ok"),
        (LAND, "ok"),
        ("await set(FILE, 'after', 'again')", "stale"),
        ("await tools.reset_draft({})", "stale"),
    ] {
        let w = project();
        let keyed = || w.run(&source, &["--draft=d", "--key=k"])["output"].take();
        expect(&keyed(), json!({"verdict": "ok"}));
        in_draft(&w, "d", later);
        expect(&keyed(), json!({"verdict": verdict, "replayed": true}));
        w.cli(&["draft", "drop", "d"]);
        expect(&keyed(), json!({"verdict": if later == LAND { "ok" } else { "stale" }}));
    }
}

#[test]
fn a_file_that_changed_in_the_workspace_stops_the_landing_until_it_is_reset() {
    let w = project();
    in_draft(&w, "d", &format!("{FIX} await create('new', 'ours'); await create('free', '')"));
    edit_live(&w, FILE, "before", "theirs");
    w.write("new", "theirs");
    let refused = json!({"output": {"error_kind": "stale_file_revision", "paths": ["new", FILE]}});
    expect(&in_draft(&w, "d", LAND), json!({"result": refused, "draft": {"landed": false}}));
    expect(&w.cli(&["draft", "show", "d"]), json!({"output": {"stale_paths": ["new", FILE]}}));
    assert!(!w.path("free").exists());
    let again = format!("await tools.reset_draft({{paths: [FILE, 'new']}}); await set(FILE, 'theirs', 'both'); {LAND}");
    expect(&in_draft(&w, "d", &again), json!({"verdict": "ok"}));
    assert_eq!([FILE, "new", "free"].map(|it| w.read(it)), ["both\n", "theirs", ""]);
}

#[test]
fn only_the_landing_is_held_for_approval() {
    for rule in ["paths = ['src/**']", "tools = ['edit_project_files']", "tools = ['land_draft']"] {
        let w = Workspace::new();
        w.write("cellgate.toml", format!("[approval]\n{rule}"));
        let held = in_draft(&w, "d", &format!("{FIX} await create('new', 'x'); {LAND}"));
        expect(&held, json!({"verdict": "pending", "approval": {"paths": ["new", FILE], "diff": has("+after")}}));
        assert_eq!(w.read(FILE), "before\n");
        expect(&w.cli(&["approve", "last"]), json!({"exit": 0, "output": {"draft": {"landed": true}}}));
        assert_eq!((w.read(FILE), listed(&w)), ("after\n".into(), json!([])));
    }
}

#[test]
fn an_approval_does_not_cover_what_was_added_to_the_draft_since() {
    let w = Workspace::new();
    w.write("cellgate.toml", "[approval]\npaths = ['src/**']");
    let held = in_draft(&w, "d", &format!("{FIX}{LAND}"));
    in_draft(&w, "d", "await create('smuggled', '')");
    let approved = w.cli(&["approve", held["cell_id"].as_str().unwrap()]);
    expect(&approved, json!({"exit": 1, "output": {"refused": [{"reason": "approval_mismatch"}]}}));
    assert!(w.read(FILE) == "before\n" && !w.path("smuggled").exists());
}

#[test]
fn a_person_lands_on_the_result_of_a_job_that_outlasted_its_cell() {
    let w = project();
    let pause = format!("job.finish=pause:{}", w.outside.join("pause").display());
    let mut cell = w.cell(&format!("{HELPERS}{FIX} return check()"), &["--draft=d", "--timeout-ms=3000"]);
    let done = crate::harness::finish(cell.env("CELLGATE_FAIL_POINT", pause).spawn().unwrap());
    expect(&done, json!({"exit": 4}));
    let land = || w.cli(&["draft", "land", "d", "--require", "check"]);
    expect(&land(), json!({"exit": 1}));
    w.unpause();
    let job = done["output"]["result"]["output"]["job_id"].as_str().unwrap();
    assert_eq!(w.plain(&["jobs", "follow", job]).0, 0);
    expect(&land(), json!({"exit": 0}));
    assert_eq!(w.read(FILE), "after\n");
}

#[test]
fn require_takes_no_pass_from_before_a_change_that_no_snapshot_shows() {
    let changes: [fn(&Workspace); 2] =
        [|w| w.write("fixture.pem", "changed"), |w| edit_live(w, "target/input", "first", "changed")];
    for change in changes {
        let w = project();
        ["fixture.pem", "target/input"].iter().for_each(|it| w.write(it, "first"));
        w.git(&["add", "-A"]);
        expect(&in_draft(&w, "d", &format!("{FIX} await check()")), json!({"verdict": "ok"}));
        change(&w);
        w.git(&["add", "-A"]);
        expect(&in_draft(&w, "d", LAND_CHECKED), json!({"refused": [{"reason": "validation_required"}]}));
    }
}

#[test]
fn require_takes_no_pass_of_a_validator_that_was_configured_otherwise() {
    let w = project();
    let lenient = w.file_outside("lenient.toml", "[validators.check]\ncommand = ['true']");
    let source = format!("{HELPERS} await create('new', ''); await check()");
    expect(&w.run(&source, &["--draft=d", "--config", &lenient]), json!({"exit": 0}));
    expect(&in_draft(&w, "d", LAND_CHECKED), json!({"refused": [{"reason": "validation_required"}]}));
}

#[test]
fn the_summary_does_not_say_that_an_empty_draft_landed() {
    let w = project();
    let (_, summary) = w.plain(&["run", &w.file_outside("cell.js", LAND), "--draft=d"]);
    assert!(summary.contains("draft d had no change to land"), "{summary}");
}

#[test]
fn a_validators_change_to_a_lock_file_lands_with_the_draft() {
    let w = Workspace::new();
    w.validator("echo resolved > Cargo.lock", "");
    w.write("Cargo.lock", "outdated\n");
    expect(&in_draft(&w, "d", &format!("{FIX} await check(); {LAND_CHECKED}")), json!({"verdict": "ok"}));
    assert_eq!(w.read("Cargo.lock"), "resolved\n");
}

#[test]
fn a_job_whose_checksums_did_not_land_proves_nothing_when_confined() {
    for lands_first in [true, false] {
        let w = Workspace::new();
        let gate = w.outside.join("gate");
        w.write("../gate/started", "");
        w.write("go.mod", "module demo\n");
        let script = format!("echo sums > go.sum; cd {gate:?}/..; {GATED}");
        w.validator(&script, &format!("[sandbox]\nwritable = [{gate:?}]"));
        let flags = ["--draft=d", "--config=cellgate.toml", "--handoff-after=0"];
        let cell = w.run(&format!("{HELPERS}{FIX} return check()"), &flags);
        let job = cell["output"]["result"]["output"]["job_id"].as_str().unwrap();
        let land = || expect(&in_draft(&w, "d", LAND), json!({"draft": {"landed": true}}));
        lands_first.then(land);
        w.write("../gate/next", "0");
        std::fs::rename(gate.join("next"), gate.join("go")).unwrap();
        expect(&w.job_at_its_end(job), json!({"status": "completed"}));
        if !lands_first {
            let advice = has("validate it again, so that the lock file joins it");
            expect(&in_draft(&w, "d", LAND_CHECKED), json!({"result": {"error": advice}}));
            land();
        }
        expect(&w.job_at_its_end(job)["validation"]["source_state"], json!({"freshness": "unproven"}));
    }
}

#[test]
fn an_edit_that_cancels_out_in_the_draft_cannot_hide_a_change_to_the_workspace() {
    let w = project();
    in_draft(&w, "d", FIX);
    w.write(FILE, "saved by a person\n");
    let back = in_draft(&w, "d", "return set(FILE, 'after', 'before')");
    expect(&back, json!({"result": {"output": {"error_kind": "stale_file_revision"}}}));
}

#[test]
fn a_landing_says_what_a_folder_holds_that_the_draft_could_not_see() {
    let w = project();
    ["moving/a", "moving/target/built", "flat/a"].iter().for_each(|it| w.write(it, it));
    std::fs::create_dir(w.path("flat/empty")).unwrap();
    let changes = json!([
        {"kind": "rename", "path": "moving", "to_path": "moved"},
        {"kind": "delete", "path": "flat", "recursive": true},
        {"kind": "create", "path": "flat", "content": "a file"},
    ]);
    let done = in_draft(&w, "d", &format!("await tools.edit_project_files({{changes: {changes}}}); {LAND}"));
    expect(&done, json!({"verdict": "ok", "warnings": has("\"moving\" has no source now")}));
    assert_eq!([w.read("flat"), w.read("moved/a")], ["a file", "moving/a"]);
}

#[test]
fn a_landing_names_a_file_whose_ignore_rule_it_moved_away() {
    let w = project();
    w.write("data/.gitignore", "local.db\n");
    w.write("data/local.db", "rows");
    let change = json!({"kind": "rename", "path": "data", "to_path": "assets"});
    let done = in_draft(&w, "d", &format!("await tools.edit_project_files({{changes: [{change}]}}); {LAND}"));
    expect(&done, json!({"warnings": has("data/local.db")}));
    assert_eq!(w.read("data/local.db"), "rows");
}

#[test]
fn an_unconfined_pass_that_changed_its_source_meets_no_requirement() {
    for (script, lands) in [("echo more >> src/example.txt", false), ("touch src/example.txt new", true)] {
        let mut w = project();
        w.env.push(("CELLGATE_SANDBOX_MAX".into(), "none".into()));
        w.validator(script, "");
        let done = in_draft(&w, "d", &format!("{FIX} await check(); await tools.land_draft({{require: ['check']}})"));
        expect(&done, json!({"draft": {"landed": lands}}));
    }
}

#[test]
fn a_landing_names_the_new_files_that_git_ignores() {
    for (rules, edit) in [("*.log\n", ""), ("*.tmp\n", "await set('.gitignore', 'tmp', 'log');")] {
        let workspace = project();
        workspace.write(".gitignore", rules);
        let source = format!("await create('seen.log', ''); await create('plain', ''); {edit} {LAND}");
        expect(&in_draft(&workspace, "d", &source), json!({"warnings": has("git ignores seen.log, so")}));
    }
}

#[test]
fn a_folder_that_keeps_some_source_is_not_said_to_be_left_behind_when_confined() {
    let workspace = project();
    workspace.write("src/other.txt", "");
    let source = format!("await tools.run_command({{shell: 'rm src/other.txt', apply: true}}); {LAND}");
    let cell = in_draft(&workspace, "d", &source);
    expect(&cell, json!({"verdict": "ok"}));
    assert!(!cell.to_string().contains("stays"), "{cell}");
}

#[test]
#[ignore = "needs npm and pytest; see .ci/toolchains.sh"]
fn require_asks_for_each_kind_of_project_that_the_draft_changes() {
    let workspace = Workspace::new();
    workspace.write("package.json", r#"{"scripts": {"test": "true"}}"#);
    workspace.write("pytest.ini", "");
    let test = |adapter: &str| format!("await tools.project_validate({{action: 'test', adapter: '{adapter}'}});");
    let land = "return await tools.land_draft({require: ['test']});";
    let edit = "await create('test_a.py', 'def test_a(): pass');";
    let refused = in_draft(&workspace, "d", &format!("{edit} {} {land}", test("node")));
    expect(&refused["result"], json!({"error": has("has not passed with the adapter \"python\"")}));
    expect(&in_draft(&workspace, "d", &format!("{} {land}", test("python"))), json!({"draft": {"landed": true}}));
    let data = in_draft(&workspace, "data", &format!("await create('page.html', ''); {} {land}", test("node")));
    expect(&data, json!({"draft": {"landed": true}, "warnings": has("a Python project of its own")}));
}

#[test]
fn a_landing_warns_of_a_crate_that_is_no_member_until_it_has_passed_whole() {
    let partly = "await tools.cargo_check({cwd: 'sub', all_targets: false});";
    let wholly = "await tools.cargo_check({cwd: 'sub'});";
    for (members, first, is_warned) in
        [("", "", true), ("", partly, true), ("", wholly, false), ("[workspace]\nmembers = ['sub']", "", false)]
    {
        let workspace = Workspace::new();
        workspace.write(".gitignore", "target/\nCargo.lock\n");
        workspace.write("Cargo.toml", format!("[package]\nname = 'a'\nedition = '2021'\n{members}"));
        workspace.write("sub/Cargo.toml", "[package]\nname = 'b'\nedition = '2021'");
        ["src/lib.rs", "sub/src/lib.rs"].iter().for_each(|it| workspace.write(it, "// one"));
        let source =
            format!("await set('sub/src/lib.rs', 'one', 'two'); {first} await tools.cargo_check({{}}); {LAND_CHECKED}");
        let cell = in_draft(&workspace, "d", &source);
        expect(&cell, json!({"draft": {"landed": true}}));
        assert_eq!(cell["warnings"].to_string().contains("project of its own"), is_warned, "{cell}");
    }
}

#[test]
fn a_landing_says_that_cargos_own_check_stood_in_for_the_configured_one() {
    let workspace = project();
    workspace.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'");
    workspace.write("src/lib.rs", "");
    let cell =
        in_draft(&workspace, "d", &format!("await create('notes', ''); await tools.cargo_check({{}}); {LAND_CHECKED}"));
    expect(&cell, json!({"draft": {"landed": true}, "warnings": has("its configured command has not run")}));
}

#[test]
fn a_landing_names_the_untracked_source_that_its_rules_hide() {
    let workspace = project();
    workspace.write("lib/m.py", "");
    let cell = in_draft(&workspace, "d", &format!("await create('lib/.gitignore', '*.py'); {LAND}"));
    expect(&cell, json!({"warnings": has("git ignores lib/m.py, so")}));
}

#[test]
#[ignore = "needs npm and pytest; see .ci/toolchains.sh"]
fn require_heeds_a_nested_project_that_the_draft_changes() {
    let workspace = Workspace::new();
    workspace.write("pytest.ini", "");
    workspace.write("test_a.py", "def test_a(): pass");
    workspace.write("web/package.json", r#"{"scripts": {"test": "false"}}"#);
    let land = "await tools.project_validate({action: 'test'}); return await tools.land_draft({require: ['test']});";
    let tried =
        format!("await create('web/a.js', ''); await tools.project_validate({{action: 'test', cwd: 'web'}}); {land}");
    expect(&in_draft(&workspace, "tried", &tried)["result"], json!({"error": has("failed in \"web\"")}));
    let untried = in_draft(&workspace, "untried", &format!("await create('web/b.js', ''); {land}"));
    expect(&untried, json!({"draft": {"landed": true}, "warnings": has("project of its own")}));
}
