//! A validator in a draft or a dry run sees what an earlier one built, and never the workspace's build of other source.

use serde_json::json;

use super::{FIX, HELPERS, in_draft};
use crate::harness::{Workspace, expect, has};

const TEST: &str = "await tools.project_validate({action: 'test'});";

/// Its `check` runs `first` and builds `output`. Its `test` passes if that was built from source without the fix.
fn project(level: &str, first: &str, output: &str) -> Workspace {
    let mut workspace = Workspace::new();
    workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
    workspace.write(".gitignore", "dist/\nnode_modules/\n*_gen.py\n");
    let build = format!("{first}\nmkdir -p $(dirname {output}); cp src/example.txt {output}");
    workspace.validator(&build, &format!("[validators.test]\ncommand = ['grep', 'before', '{output}']"));
    workspace
}

#[test]
fn a_test_runs_on_a_build_of_its_own_source_when_confined() {
    for level in ["full", "landlock"] {
        for (output, old) in [
            ("dist/out", Some("dist/out")),
            ("dist/out", None),
            ("src/a_gen.py", Some("src/a_gen.py")),
            ("node_modules/.client/out", Some("node_modules/other/index.js")),
        ] {
            let workspace = project(level, "", output);
            old.inspect(|it| workspace.write(it, "before\n"));
            let dry_run = workspace.run(&format!("{HELPERS}{FIX} await check(); {TEST}"), &["--dry-run"]);
            expect(&dry_run["output"], json!({"verdict": "failed", "warnings": has("ran again first")}));

            expect(&in_draft(&workspace, "d", &format!("{FIX} await check()")), json!({"verdict": "ok"}));
            let later = in_draft(&workspace, "d", &format!("await create('notes', ''); {TEST}"));
            expect(&later, json!({"verdict": "failed"}));
            let harmless = format!("await set(FILE, 'after', 'before too'); {TEST}");
            expect(&in_draft(&workspace, "d", &harmless), json!({"verdict": "ok"}));
        }
    }
}

#[test]
fn a_build_that_had_nothing_to_change_runs_again_after_an_edit_when_confined() {
    for level in ["full", "landlock"] {
        for output in ["dist/out", "src/a_gen.py"] {
            for first in [String::new(), format!("cmp src/example.txt {output} && exit")] {
                let workspace = project(level, &first, output);
                workspace.write(output, workspace.read("src/example.txt"));
                let cell = in_draft(&workspace, "d", &format!("await check(); {FIX} {TEST}"));
                expect(&cell, json!({"verdict": "failed", "warnings": has("ran again first")}));
            }
        }
    }
}

#[test]
fn a_build_that_no_longer_passes_fails_the_test_when_confined() {
    for level in ["full", "landlock"] {
        let workspace = project(level, "if grep broken src/example.txt; then exit 3; fi", "dist/out");
        workspace.write("dist/out", "before\n");
        expect(&in_draft(&workspace, "d", &format!("{FIX} await check()")), json!({"verdict": "ok"}));
        let source = format!("await set(FILE, 'after', 'broken'); return {TEST}");
        let failed =
            json!({"verdict": "failed", "result": {"success": false, "output": {"action": "check", "exit_code": 3}}});
        expect(&in_draft(&workspace, "d", &source), failed);
        let landing = in_draft(&workspace, "d", "await tools.land_draft({require: ['test']})").to_string();
        assert!(landing.contains("validation_required"), "{landing}");
    }
}

#[test]
fn a_build_that_has_never_passed_still_prepares_the_test_when_confined() {
    let workspace = project("full", "trap 'exit 3' EXIT", "dist/out");
    let source = format!("await set(FILE, 'before', 'before too'); await check(); return {TEST}");
    expect(&in_draft(&workspace, "d", &source), json!({"result": {"success": true}, "warnings": has("still fails")}));
}

#[test]
fn a_repeated_build_keeps_its_own_time_limit_when_confined() {
    let workspace = Workspace::new();
    workspace.write(".gitignore", "dist/\n");
    workspace.validator(
        "if grep after src/example.txt; then tail -f /dev/null; fi; mkdir -p dist; touch dist/out",
        "timeout_secs = 5\n[validators.test]\ncommand = ['true']",
    );
    let source = format!("await check(); {FIX} return tools.project_validate({{action: 'test', timeout_secs: 1}})");
    let cell = in_draft(&workspace, "d", &source).to_string();
    assert!(cell.contains("killed after 5 s"), "{cell}");
}

#[test]
fn what_built_only_a_cache_or_nothing_is_not_run_again_when_confined() {
    for level in ["full", "landlock"] {
        let workspace = project(level, "mkdir -p dist/cache; touch dist/cache/CACHEDIR.TAG", "dist/cache/out");
        workspace.write("dist/CACHEDIR.TAG", "");
        let cached = in_draft(&workspace, "cache", &format!("{FIX} await check(); {TEST}"));
        assert!(!cached.to_string().contains("ran again"), "{cached}");

        std::fs::remove_file(workspace.path("dist/CACHEDIR.TAG")).unwrap();
        workspace.validator(
            "touch dist/new",
            "[validators.lint]\ncommand = ['true']\n[validators.test]\ncommand = ['true']",
        );
        let source = format!("{FIX} await check(); await tools.project_validate({{action: 'lint'}}); {TEST}");
        let linted = in_draft(&workspace, "lint", &source)["warnings"].to_string();
        assert!(linted.contains("touch dist/new") && !linted.contains("`true`"), "{linted}");
    }
}

#[test]
fn a_test_waits_for_a_build_that_was_handed_off_when_confined() {
    let workspace = Workspace::new();
    let gate = workspace.file_outside("gate", "");
    workspace.write(".gitignore", "dist/\n");
    workspace.write("dist/out", "before\n");
    workspace.validator(
        &format!("until [ -s {gate} ]; do sleep 0.01; done; cp src/example.txt dist/out"),
        &format!("[validators.test]\ncommand = ['grep', 'before', 'dist/out']\n[sandbox]\nreadable = ['{gate}']"),
    );
    expect(&workspace.cli(&["trust"]), json!({"exit": 0}));
    let cell =
        workspace.run(&format!("{HELPERS}{FIX} await check(); {TEST}"), &["--draft", "d", "--handoff-after", "1"]);
    std::fs::write(gate, "open").unwrap();
    let job = cell["output"]["effect_receipt"]["children"][2]["job_id"].as_str().unwrap();
    expect(&workspace.job_at_its_end(job), json!({"validation": {"passed": false}}));
}

#[test]
fn builds_that_use_each_other_run_again_in_an_order_that_works_when_confined() {
    for calls in [["bundle", "check", "bundle"], ["check", "bundle", "check"]] {
        let workspace = Workspace::new();
        workspace.write(".gitignore", "dist/\n");
        ["dist/lib", "dist/app"].iter().for_each(|it| workspace.write(it, "before, and old\n"));
        workspace.validator(
            "cp src/example.txt dist/lib",
            "[validators.bundle]\ncommand = ['sh', '-c', 'cat dist/lib dist/lib > dist/app']\n\
             [validators.test]\ncommand = ['grep', 'after', 'dist/app']",
        );
        let calls = calls.map(|it| format!("await tools.project_validate({{action: '{it}'}});")).concat();
        expect(&in_draft(&workspace, "d", &format!("{FIX} {calls} {TEST}")), json!({"verdict": "ok"}));
    }
}

#[test]
fn the_build_of_a_package_that_has_moved_is_not_run_again_when_confined() {
    for level in ["full", "landlock"] {
        let mut workspace = Workspace::new();
        workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
        workspace.write(".gitignore", "dist/\n");
        workspace.write("old/Makefile", "all:\n\tmkdir -p dist; echo new > dist/out\n");
        workspace.write("old/dist/out", "");
        let source = "await tools.project_validate({action: 'check', cwd: 'old'});
            await tools.edit_project_files({changes: [{kind: 'rename', path: 'old', to_path: 'new'}]});
            await tools.project_validate({action: 'check', cwd: 'new'});";
        let cell = in_draft(&workspace, "d", source);
        expect(&cell, json!({"verdict": "ok"}));
        assert!(!cell.to_string().contains("ran again"), "{cell}");
    }
}

#[test]
fn a_command_says_that_it_saw_no_earlier_build_when_confined() {
    let workspace = project("full", "", "dist/out");
    let cell = in_draft(&workspace, "d", "await check(); await tools.run_command({shell: 'true'})");
    expect(&cell, json!({"warnings": has("this command saw nothing that")}));
}

#[test]
fn a_first_build_runs_again_without_a_sandbox() {
    let workspace = project("none", "", "dist/out");
    let cell = in_draft(&workspace, "d", &format!("await check(); {TEST}"));
    expect(&cell, json!({"verdict": "ok", "warnings": has("ran again first")}));
}

#[test]
fn a_build_into_a_folder_that_only_a_cell_ignores_runs_again_when_confined() {
    for level in ["full", "landlock"] {
        let workspace = project(level, "", "bundle/out");
        let ignoring = workspace.run(&format!("{HELPERS} await set('.gitignore', 'dist/', 'bundle/')"), &[]);
        expect(&ignoring["output"], json!({"verdict": "ok"}));
        workspace.write("bundle/out", "before\n");
        let cell = in_draft(&workspace, "d", &format!("{FIX} await check(); return {TEST}"));
        expect(&cell, json!({"result": {"success": false}}));
    }
}
