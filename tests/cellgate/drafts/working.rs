//! What a cell may do in a draft, and what it sees there.

use serde_json::json;

use super::{FIX, HELPERS, LAND, LAND_CHECKED, edit_live, in_draft, listed, project};
use crate::harness::{ABSENT, FILE, Workspace, expect, finish, has, until};

#[test]
fn edits_and_validators_come_in_any_order_and_leave_the_workspace_alone() {
    let w = project();
    let before = w.git_tree();
    let source = "const seen = [(await check()).success];
        await set(FILE, 'before', 'wrong'); seen.push((await check()).success);
        await tools.reset_draft({}); await set(FILE, 'before', 'after'); await create('new.txt', 'after');
        seen.push((await check()).success);
        const found = await tools.search_project_texts({queries: [{pattern: '^after', result_mode: 'files_with_matches'}]});
        return [seen, found.output.items[0].output.files.map(it => it.path)]";
    let done = in_draft(&w, "fix", source);
    let draft = json!({"name": "fix", "changed_paths": ["new.txt", FILE], "landed": false});
    expect(&done, json!({"verdict": "ok", "result": [[false, false, true], ["new.txt", FILE]], "draft": draft}));
    expect(&done["effect_receipt"], json!({"children": vec![json!({"in_draft": true}); 7]}));
    assert_eq!(w.git_tree(), before);
    let handoff = w.call("read_session_handoff", json!({}));
    expect(&handoff["output"]["validation"]["current_evidence"], json!({"validators": []}));
}

#[test]
fn only_a_failure_that_a_later_change_answered_is_left_out_of_the_verdict() {
    for (source, verdict) in [
        (format!("await check(); {FIX}"), "ok"),
        ("await set(FILE, 'before', 'wrong'); await check()".into(), "failed"),
        (format!("await set(FILE, 'missing', 'x'); {FIX} await check()"), "failed"),
        (format!("{FIX} await check(); await set(FILE, 'after', 'wrong')"), "stale"),
    ] {
        assert_eq!(in_draft(&project(), "d", &source)["verdict"], verdict, "{source}");
    }
}

#[test]
fn a_draft_lies_over_the_workspace_as_it_is_now() {
    let w = project();
    w.write("other.txt", "one");
    in_draft(&w, "a", FIX);
    in_draft(&w, "b", "await set(FILE, 'before', 'another')");
    edit_live(&w, "other.txt", "one", "two");
    let read = "return (await tools.read_files({items: [{path: FILE}, {path: 'other.txt'}]})).output.items.map(it => it.output.text)";
    expect(&in_draft(&w, "a", read), json!({"result": ["after\n", "two"]}));
    expect(&in_draft(&w, "b", read), json!({"result": ["another\n", "two"]}));
}

#[test]
fn a_reset_of_some_paths_keeps_the_rest() {
    let w = project();
    let source = format!(
        "{FIX} await create('made/a', ''); await create('made/b', ''); return tools.reset_draft({{paths: ['made']}})"
    );
    let result = json!({"output": {"changed_paths": ["made/a", "made/b"]}});
    expect(&in_draft(&w, "d", &source), json!({"result": result, "draft": {"changed_paths": [FILE]}}));
}

#[test]
fn a_name_is_a_label_and_never_a_path() {
    let w = project();
    for name in ["../up", "a/b", ".", "", "two words", &"x".repeat(200)] {
        expect(&w.run("1", &["--draft", name]), json!({"exit": 2}));
    }
    assert_eq!(listed(&w), json!([]));
    in_draft(&w, "feature", FIX);
    expect(&w.cli(&["draft", "land", "featur"]), json!({"error": has("the nearest is \"feature\"")}));
}

#[test]
fn the_other_modes_have_no_draft_tools() {
    let w = project();
    for mode in ["--mode=read", "--mode=check", "--mode=edit"] {
        expect(
            &w.run(LAND, &[mode])["output"],
            json!({"child_failure": {"failure_kind": "tool_not_admitted"}, "draft": ABSENT}),
        );
    }
}

#[test]
fn a_draft_holds_no_more_than_one_batch_can() {
    let w = Workspace::new();
    w.write("cellgate.toml", "[limits]\nfiles_per_call = 2");
    let done = in_draft(&w, "d", "for (const name of 'abc') await create(name, '')");
    expect(&done, json!({"refused": [{"reason": "batch_too_large"}], "draft": {"changed_paths": ["a", "b"]}}));
}

#[test]
fn a_second_cell_waits_for_the_first_and_sees_its_work() {
    let w = project();
    let first = w.start_paused_at("draft.save", &format!("{HELPERS}{FIX}"), &["--draft=d"]);
    let waiting = w.outside.join("waiting");
    let mut second = w.cell(&format!("{HELPERS} await set(FILE, 'after', 'after all'); {LAND}"), &["--draft=d"]);
    let second =
        second.env("CELLGATE_FAIL_POINT", format!("draft.wait#1=pause:{}", waiting.display())).spawn().unwrap();
    until("the second cell to wait", || waiting.with_extension("reached").exists());
    w.file_outside("waiting.go", "");
    w.unpause();
    assert_eq!([first, second].map(|it| finish(it)["exit"].take()), [0, 0]);
    assert_eq!(w.read(FILE), "after all\n");
}

#[test]
fn a_dry_run_in_a_draft_changes_neither_it_nor_the_workspace() {
    let w = project();
    in_draft(&w, "d", FIX);
    let done = w.run(
        &format!("{HELPERS} await create('new', 'x'); await check(); {LAND_CHECKED}"),
        &["--draft=d", "--dry-run"],
    );
    expect(&done["output"], json!({"verdict": "ok", "dry_run": true, "diff": has("+after")}));
    assert_eq!((listed(&w), w.read(FILE)), (json!([{"name": "d", "changed_paths": [FILE]}]), "before\n".into()));
}

#[test]
fn a_commands_changes_go_into_the_draft_when_confined() {
    let w = project();
    let source = "await tools.run_command({shell: 'sed -i s/before/after/ src/example.txt; echo : > run; chmod +x run', apply: true});
        await tools.run_command({shell: 'echo lost > src/example.txt'});
        return (await tools.run_command({shell: './run && cat src/example.txt'})).output.stdout";
    expect(
        &in_draft(&w, "d", source),
        json!({"verdict": "ok", "result": "after\n", "draft": {"changed_paths": ["run", FILE]}}),
    );
    assert_eq!(w.read(FILE), "before\n");
    expect(&w.cli(&["draft", "land", "d"]), json!({"exit": 0}));
    assert!(w.program("sh").args(["-c", "test -x run"]).status().unwrap().success());
}

#[test]
fn a_command_may_put_a_file_or_a_link_in_a_folders_place_when_confined() {
    for level in ["full", "landlock"] {
        for script in ["rm -r src; echo new > src", "rm -r src; mkdir other; ln -s other src"] {
            let mut workspace = project();
            workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
            let source = format!(
                "await tools.run_command({{shell: '{script}'}});
                return tools.run_command({{shell: 'grep before src/example.txt'}})"
            );
            let cell = in_draft(&workspace, "d", &source);
            expect(&cell, json!({"verdict": "ok"}));
            assert!(!cell.to_string().contains("taken back"), "{cell}");
        }
    }
}

#[test]
fn source_that_a_command_moves_into_an_ignored_folder_and_changes_there_stays_when_confined() {
    for then in ["echo more >> old/example.txt", "gzip old/example.txt"] {
        let workspace = project();
        workspace.write(".gitignore", "old/\n");
        let command = json!({"shell": format!("mkdir old; mv src/example.txt old; {then}"), "apply": true});
        let cell = in_draft(&workspace, "d", &format!("return tools.run_command({command})"));
        expect(&cell, json!({"result": {"error": has("which is ignored")}, "draft": {"changed_paths": []}}));
    }
}

#[test]
fn a_folder_that_loses_its_last_source_does_not_stay_for_an_ignored_file() {
    for level in ["full", "landlock", "none"] {
        let mut workspace = Workspace::new();
        workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
        workspace.write(".gitignore", "*.log\n");
        ["old/code", "old/a.log", "kept/code", "kept/more", "kept/b.log"].iter().for_each(|it| workspace.write(it, ""));
        workspace.validator("! test -e old && test -e kept/b.log", "");
        let remove = "for (const path of ['old/code', 'kept/more']) {
            const {read_revision} = (await tools.read_files({items: [{path}]})).output.items[0].output;
            await tools.edit_project_files({changes: [{kind: 'delete', path, expected_read_revision: read_revision}]});
        }";
        expect(&in_draft(&workspace, "a", &format!("{remove} await check()")), json!({"verdict": "ok"}));
    }
}

#[test]
fn a_rename_is_shown_as_it_will_land() {
    let workspace = project();
    let rename = "const {read_revision} = (await tools.read_files({items: [{path: FILE}]})).output.items[0].output;
        await tools.edit_project_files({changes: [{kind: 'rename', path: FILE, to_path: 'b', expected_read_revision: read_revision}]})";
    expect(&in_draft(&workspace, "a", rename), json!({"verdict": "ok"}));
    expect(&workspace.cli(&["draft", "show", "a"])["output"], json!({"diff": has("rename to b")}));
}

#[test]
fn a_reset_of_half_a_rename_says_what_is_still_deleted() {
    let rename = "const {read_revision} = (await tools.read_files({items: [{path: FILE}]})).output.items[0].output;
        await tools.edit_project_files({changes: [{kind: 'rename', path: FILE, to_path: 'new.txt', expected_read_revision: read_revision}]});";
    let reset = |paths| in_draft(&project(), "d", &format!("{rename} await tools.reset_draft({{paths: {paths}}})"));
    expect(&reset("['new.txt']"), json!({"warnings": has("still deletes")}));
    expect(&reset("['new.txt', FILE]"), json!({"verdict": "ok", "warnings": ABSENT}));
}
