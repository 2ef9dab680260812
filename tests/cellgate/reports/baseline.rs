//! `run --baseline`: only what the edit broke fails the cell.

use std::fs;

use serde_json::{Value, json};

use super::assert_holds;
use crate::harness::{ABSENT, CHECK, EDIT, FILE, Workspace, expect, has, replacement};

const TESTS: &str = "#[test]\nfn broken() { assert_eq!(1, 2) }\n#[test]\nfn sound() { assert_eq!(3, 3) }\n// end\n";
/// Reports each line of the file that `$1` names which holds `bad`.
const LINT: &str = r#"lint() { ! grep -n bad "$1" | sed "s|^\([0-9]*\):|$1:\1:1: error: |" | grep .; }"#;

fn edit(path: &str, old: &str, new: &str) -> String {
    format!("await tools.edit_project_files({});\n", replacement(path, old, new))
}

fn compared(verdict: &str, baseline: Value) -> Value {
    let receipt = json!({"children": [{"success": true}, {"success": false, "baseline": baseline}]});
    json!({"exit": i32::from(verdict != "ok"), "output": {"verdict": verdict, "effect_receipt": receipt}})
}

#[test]
fn a_test_that_failed_before_is_excused_and_one_that_the_edit_broke_is_not_when_confined() {
    let mut workspace = Workspace::new();
    workspace
        .write("Cargo.toml", "[package]\nname = 'sum'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n");
    workspace.write("src/lib.rs", TESTS);
    let (old, junit) = (json!(["src/lib.rs: test broken"]), workspace.file_outside("junit.xml", ""));
    let flags = ["--baseline", "--require=validated-change", "--revert-on-failure", "--junit", &junit];
    let cell = |old, new| edit("src/lib.rs", old, new) + "await tools.cargo_test({})";

    let harmless = workspace.run(&cell("#[test]\nfn broken", "\n\n#[test]\nfn broken"), &flags);
    expect(&harmless, compared("ok", json!({"tolerated": true, "new_failures": [], "old_failures": old})));
    assert!(!fs::read_to_string(&junit).unwrap().contains("<failure"));
    expect(
        &workspace.call("read_session_handoff", json!({})),
        json!({"output": {"validation": {"current_evidence": {"status": "failed"}}}}),
    );
    assert_eq!(workspace.plain(&["replay", "last"]).0, 0);

    workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), "landlock".into()));
    let harmful = workspace.run(&cell("(3, 3)", "(3, 4)"), &flags);
    expect(&harmful, compared("failed", json!({"new_failures": ["src/lib.rs: test sound"], "old_failures": old})));
    assert_holds(
        &workspace.plain(&["show", "last"]).1,
        &["test sound failed", "old failure: src/lib.rs: test broken", "1 new failure"],
    );
    assert_eq!(workspace.read("src/lib.rs"), format!("\n\n{TESTS}"));

    workspace.env.clear();
    let crash = "#[test]\nfn crashes() { std::process::abort() }";
    expect(&workspace.run(&cell("// end", crash), &flags), compared("failed", json!({"tolerated": false})));
}

#[test]
fn a_test_is_not_excused_by_a_mended_one_of_the_same_name_when_confined() {
    let workspace = Workspace::new();
    workspace.write("Cargo.toml", "[package]\nname = 'sum'\nedition = '2021'\n[lib]\ndoctest = false\n");
    workspace.write("src/lib.rs", "pub fn expect(rate: u8) { assert_eq!(rate, 1) }\n");
    for rate in [1, 2] {
        workspace.write(&format!("tests/t{rate}.rs"), format!("{TESTS}#[test]\nfn rate() {{ sum::expect({rate}) }}\n"));
    }
    let swapped =
        workspace.run(&(edit("src/lib.rs", "rate, 1", "rate, 2") + "await tools.cargo_test({})"), &["--baseline"]);
    expect(&swapped, compared("failed", json!({"new_failures": [], "doubt": has("named")})));
}

#[test]
fn an_excused_failure_does_not_keep_later_actions_from_running_when_confined() {
    let workspace = Workspace::new();
    workspace.write("old.c", "bad\n");
    let second = json!(["sh", "-c", format!("{LINT}; lint {FILE}")]);
    workspace.validator(&format!("{LINT}; lint old.c"), &format!("[validators.second]\ncommand = {second}"));
    let cell = |new| edit(FILE, "before", new) + "await tools.project_validate({actions: ['check', 'second']})";
    expect(&workspace.run(&cell("fine"), &["--baseline", "--dry-run"]), compared("ok", json!({})));
    let harmful = workspace.file_outside("harmful.js", cell("bad"));
    assert_eq!(workspace.plain(&["replay", "last", "--live", "--source", &harmful]).0, 1);
    expect(&workspace.run(&cell("bad"), &["--baseline"]), compared("failed", json!({"tolerated": false})));
}

#[test]
fn nothing_is_excused_where_the_old_tree_could_show_the_edit() {
    let mut workspace = Workspace::new();
    workspace.write("gate/input", "fine\n");
    workspace.write("old.c", "bad\n");
    workspace.validator(&format!("{LINT}; lint gate/input"), "");
    let ignored = workspace.run(&(edit("gate/input", "fine", "bad") + CHECK), &["--baseline"]);
    expect(&ignored, compared("failed", json!({"old_failures": []})));

    workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), "none".into()));
    let unconfined = workspace.run(&format!("{EDIT}{CHECK}"), &["--baseline"]);
    expect(&unconfined, compared("failed", json!({"doubt": has("no sandbox")})));
}

#[test]
fn a_pass_needs_no_baseline_and_the_script_still_cannot_validate_first() {
    let workspace = Workspace::new();
    workspace.validator("true", "");
    let early = json!({"exit": 1, "output": {"refused": [{"reason": "composition_policy_denied"}]}});
    expect(&workspace.run(CHECK, &["--baseline"]), early);
    let receipt = json!({"children": [{}, {"success": true, "baseline": ABSENT}]});
    expect(
        &workspace.run(&format!("{EDIT}{CHECK}"), &["--baseline"]),
        json!({"exit": 0, "output": {"effect_receipt": receipt}}),
    );
    expect(&workspace.run(CHECK, &["--baseline", "--mode=check"]), json!({"exit": 2, "error": has("needs edit mode")}));
}

#[test]
fn the_old_tree_has_its_own_build_output_and_the_empty_folders_when_confined() {
    for level in ["full", "landlock"] {
        let mut workspace = Workspace::new();
        workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
        workspace.write(".gitignore", "dist/\n");
        workspace.write("old.c", "bad\n");
        fs::create_dir_all(workspace.root.join("out/empty")).unwrap();
        let build = json!(["sh", "-c", format!("mkdir -p dist && cp {FILE} dist/built && cp old.c dist")]);
        let without_folder = "test -d out/empty || echo bad >dist/new.c";
        let lint = format!("{LINT}; cp dist/built dist/new.c; {without_folder}; lint dist/new.c; lint dist/old.c");
        workspace.validator(&lint, &format!("[validators.build]\ncommand = {build}"));
        let run = |old, new| {
            let cell = edit(FILE, old, new) + "await tools.project_validate({action: 'build'});" + CHECK;
            workspace.run(&cell, &["--baseline"])["output"]["effect_receipt"]["children"][2]["baseline"].clone()
        };
        expect(&run("before", "fine"), json!({"tolerated": true, "old_failures": [has("old.c")]}));
        expect(&run("fine", "bad"), json!({"tolerated": false, "new_failures": [has("new.c")]}));

        // This build leaves the output of a source file that the old tree lacks.
        workspace.validator(
            &format!("{LINT}; mkdir -p dist; cp *.c dist; for it in dist/*.c; do lint $it; done; false"),
            "",
        );
        for (name, is_fresh) in [("warm.c", false), ("fresh.c", true)] {
            is_fresh.then(|| fs::remove_dir_all(workspace.root.join("dist")).unwrap());
            let create = json!({"changes": [{"kind": "create", "path": name, "content": "bad\n"}]});
            let added = workspace
                .run(&format!("await tools.edit_project_files({create}); {{ {CHECK} }} {CHECK}"), &["--baseline"]);
            let last = &added["output"]["effect_receipt"]["children"].as_array().unwrap().last().unwrap()["baseline"];
            expect(last, json!({"tolerated": false, "new_failures": [has(name)]}));
        }
    }
}

#[test]
fn a_test_that_fails_on_the_old_tree_for_how_it_was_run_is_not_excused_when_confined() {
    let mut workspace = Workspace::new();
    workspace.write(".gitignore", "*.db\n.env\n");
    workspace.write("input.db", "");
    workspace.write(".env", "");
    let fail = |why: &str| {
        format!(
            "printf 'running 2 tests\\ntest a ... FAILED\\n\\nfailures:\\n\\n---- a stdout ----\\n%s\\n\\nfailures:\\n\\n' \"{why}\"; \
             echo 'test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured'; false"
        )
    };
    let run = |workspace: &Workspace, edit: &str| {
        workspace.run(&format!("{edit}{CHECK}"), &["--baseline", "--revert-on-failure"])
    };
    workspace.validator(&fail("$(cat .env 2>&1)"), "");
    expect(&run(&workspace, EDIT), compared("failed", json!({"doubt": has("It sees no secrets")})));
    workspace.validator(&fail("wrong"), "");
    let unignored = run(&workspace, &edit(".gitignore", "*.db\n", ""));
    expect(&unignored, compared("failed", json!({"doubt": has("no longer ignored")})));

    workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), "landlock".into()));
    workspace.validator(&fail(&format!("wrong $(cat {FILE})")), "");
    expect(&run(&workspace, EDIT), compared("failed", json!({"doubt": has("in another way")})));
    workspace.validator(&fail("wrong in $PWD after $$ ms"), "");
    expect(&run(&workspace, EDIT), compared("ok", json!({"tolerated": true})));
}
