//! A pass on an ignored build of older source is never `proven`, and meets no requirement if it never saw the edit.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{HELPERS, edit_live, in_draft};
use crate::harness::{ABSENT, GATED, Workspace, expect, finish, has, until};

const BREAK: &str = "await set('src/sum.ts', 'right', 'wrong');";
const TEST: &str = "await tools.project_validate({action: 'test'});";
const LAND_TESTED: &str = "return await tools.land_draft({require: ['test']});";

/// Its `test` is `script`, and its `check` copies the source to `output`. That was last done an hour ago.
fn project(level: &str, output: &str, script: &str) -> Workspace {
    let mut workspace = Workspace::new();
    workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), level.into()));
    workspace.write(".gitignore", "dist/\n/src/*.js\n/local.*\n*.tsbuildinfo\n");
    let test = format!("[validators.test]\ncommand = ['sh', '-c', '{script}']");
    workspace.validator(&format!("cp src/sum.ts {output}"), &test);
    ["src/sum.ts", output].iter().for_each(|it| workspace.write(it, "right\n"));
    for (path, minutes) in [("src", 120), ("src/sum.ts", 120), (output, 60)] {
        let file = File::open(workspace.path(path)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60 * minutes)).unwrap();
    }
    workspace
}

fn reading(level: &str, output: &str) -> Workspace {
    project(level, output, &format!("grep right {output}"))
}

fn first_source_state(cell: &Value) -> &Value {
    let effects = cell["effect_receipt"]["children"].as_array().unwrap();
    effects.iter().find_map(|it| it.get("source_state")).unwrap()
}

fn evidence(workspace: &Workspace) -> Value {
    workspace.call("read_session_handoff", json!({}))["output"]["validation"]["current_evidence"]["status"].take()
}

#[test]
fn a_draft_does_not_land_on_a_test_that_read_an_old_build_when_confined() {
    for level in ["full", "landlock"] {
        for output in ["dist/sum.js", "dist/bundle.js", "dist/lib/sum.ts", "src/sum.js"] {
            let workspace = reading(level, output);
            in_draft(&workspace, "d", &format!("await create('notes', ''); {BREAK}"));
            let cell = in_draft(&workspace, "d", &format!("{TEST} {LAND_TESTED}"));
            expect(&cell, json!({"verdict": "failed", "warnings": has(output)}));
            expect(first_source_state(&cell), json!({"old_build": "used"}));
            assert!(cell["result"].to_string().contains("ran on an old build"), "{cell}");
            assert_eq!(workspace.read("src/sum.ts"), "right\n");
        }
    }
}

#[test]
fn a_build_whose_time_has_not_come_is_old_when_confined() {
    let workspace = reading("full", "dist/sum.js");
    File::open(workspace.path("dist/sum.js"))
        .unwrap()
        .set_modified(SystemTime::now() + Duration::from_secs(3600))
        .unwrap();
    expect(first_source_state(&in_draft(&workspace, "d", &format!("{BREAK} {TEST}"))), json!({"old_build": "used"}));
}

#[test]
fn source_that_came_with_an_old_time_is_newer_than_the_build_when_confined() {
    for (moved, old_build) in [("src/sum.ts", "suspected"), ("src", "suspected"), ("unrelated", ABSENT)] {
        let workspace = reading("full", "dist/sum.js");
        workspace.write("unrelated", "");
        let (path, aside) = (workspace.path(moved), workspace.outside.join("aside"));
        std::fs::rename(&path, &aside).unwrap();
        workspace.write("dist/sum.js", "right\n");
        let built_at = workspace.path("dist/sum.js").metadata().unwrap().modified().unwrap();
        until("the next tick", || SystemTime::now() > built_at + Duration::from_millis(20));
        std::fs::rename(aside, path).unwrap();
        expect(first_source_state(&in_draft(&workspace, "d", TEST)), json!({"old_build": old_build}));
    }
}

#[test]
fn a_build_that_an_edit_overtook_is_old_and_one_that_followed_an_edit_is_not_at_level_full() {
    for (flag, is_overtaken) in [("--isolate", true), ("--mode=edit", true), ("--isolate", false)] {
        let workspace = reading("full", "dist/sum.js");
        workspace.write(".gitignore", "dist/\ngate/\n");
        let build = format!("old=$(cat src/sum.ts); ({GATED}); echo $old > dist/sum.js");
        workspace.validator(&build, "[validators.test]\ncommand = ['grep', 'right', 'dist/sum.js']");
        let cell =
            workspace.start(&format!("{HELPERS} await set('src/sum.ts', 'right', 'right!'); await check()"), &[flag]);
        until("the build", || workspace.starts() == 1);
        if is_overtaken {
            edit_live(&workspace, "src/sum.ts", "right", "wrong");
        }
        workspace.release(0);
        finish(cell);
        let old_build = if is_overtaken { "suspected" } else { ABSENT };
        expect(first_source_state(&in_draft(&workspace, "d", TEST)), json!({"old_build": old_build}));
    }
}

#[test]
fn a_pass_is_not_proven_where_the_edit_may_decide_packages_that_were_not_installed_when_confined() {
    for (path, old_build) in [
        ("requirements-dev.txt", "suspected"),
        ("patches/ms.patch", "suspected"),
        ("pnpm-workspace.yaml", "suspected"),
        ("notes.txt", ABSENT),
    ] {
        let workspace = project("full", "dist/sum.js", "true");
        workspace.write(".gitignore", "node_modules/\n");
        workspace.write("node_modules/ms/index.js", "");
        let cell = in_draft(&workspace, "d", &format!("await create('{path}', ''); {TEST}"));
        expect(first_source_state(&cell), json!({"old_build": old_build}));
    }
}

#[test]
fn a_build_in_the_same_call_lets_the_draft_land_as_proven_when_confined() {
    for level in ["full", "landlock"] {
        for output in ["dist/sum.js", "dist/bundle.js", "src/sum.js"] {
            let workspace = reading(level, output);
            let source = format!(
                "await set('src/sum.ts', 'right', 'right too'); {TEST}
                await tools.project_validate({{actions: ['check', 'test']}}); {LAND_TESTED}"
            );
            expect(&in_draft(&workspace, "d", &source), json!({"verdict": "ok", "draft": {"landed": true}}));
            assert_eq!(evidence(&workspace), "proven");
        }
    }
}

#[test]
fn the_output_of_a_source_that_has_moved_is_old_even_after_a_build_when_confined() {
    for level in ["full", "landlock"] {
        let workspace = project(level, "dist/sum.js", "cp src/add.ts dist/add.js && grep right dist/sum.js");
        let rename = "await tools.run_command({shell: 'mv src/sum.ts src/add.ts', apply: true});";
        let cell = in_draft(&workspace, "d", &format!("{rename} {TEST}"));
        expect(first_source_state(&cell), json!({"old_build": "suspected"}));
    }
}

#[test]
fn new_declarations_do_not_vouch_for_old_code_when_confined() {
    let workspace = project("full", "dist/sum.js", "echo types > dist/sum.d.ts && grep right dist/sum.js");
    workspace.write("dist/sum.d.ts", "");
    let cell = in_draft(&workspace, "d", &format!("{BREAK} {TEST}"));
    expect(first_source_state(&cell), json!({"old_build": "used"}));
}

#[test]
fn a_test_that_read_the_edit_too_lands_unproven_when_confined() {
    let workspace = project("full", "dist/sum.js", "cat src/sum.ts dist/sum.js");
    let cell = in_draft(&workspace, "d", &format!("{BREAK} {TEST} {LAND_TESTED}"));
    expect(&cell, json!({"verdict": "ok", "warnings": has("may have run on an old build")}));
    expect(&cell, json!({"warnings": has("was landed although")}));
    assert_eq!(evidence(&workspace), "unproven");
}

#[cfg(target_os = "linux")]
#[test]
fn a_live_pass_on_an_old_build_meets_no_requirement() {
    for level in ["full", "landlock", "none"] {
        let cell = format!("{HELPERS}{BREAK}");
        let untested = reading(level, "dist/sum.js").run(&format!("{cell}{TEST}"), &["--require", "validation"]);
        expect(&untested["output"], json!({"verdict": "failed", "unmet_requirements": has("old build")}));

        let source = format!("{HELPERS} await set('src/sum.ts', 'right', 'right too'); await check(); {TEST}");
        let built = reading(level, "dist/sum.js").run(&source, &["--require", "validation"]);
        expect(&built["output"], json!({"verdict": "ok"}));
        assert!(!built.to_string().contains("old build"), "{built}");
    }
}

#[test]
fn a_build_from_before_an_earlier_edit_is_not_proven_when_confined() {
    let workspace = reading("full", "dist/bundle.js");
    let isolated = || workspace.run(TEST, &["--mode", "check", "--isolate"])["output"].take();
    expect(first_source_state(&isolated()), json!({"freshness": "proven"}));
    edit_live(&workspace, "src/sum.ts", "right", "wrong");
    expect(first_source_state(&isolated()), json!({"freshness": "unproven", "old_build": "suspected"}));
}

#[test]
fn a_build_that_only_a_cell_ignores_can_be_old_too_when_confined() {
    let workspace = reading("full", "bundle/sum.js");
    edit_live(&workspace, ".gitignore", "dist/", "bundle/");
    let cell = workspace.run(&format!("{HELPERS}{BREAK} await check(); {TEST}"), &["--require", "validation"]);
    expect(&cell["output"], json!({"verdict": "failed", "warnings": has("a rule that a cell wrote does not count")}));
}

#[test]
fn a_command_says_that_it_read_an_old_build_when_confined() {
    let source = format!("{BREAK} await tools.run_command({{shell: 'cp dist/sum.js copy', apply: true}})");
    expect(&in_draft(&reading("full", "dist/sum.js"), "d", &source), json!({"warnings": has("ran on an old build")}));
}

#[test]
fn what_is_unread_or_not_built_from_the_edit_costs_no_proof_when_confined() {
    let add_test = "await create('test/sum.test.ts', '');";
    for (output, script, edit, is_prebuilt) in [
        ("dist/sum.js", "cat src/sum.ts", BREAK, false),
        ("dist/sum.js", "cat dist/sum.js", add_test, false),
        ("dist/users.csv", "cat dist/users.csv", BREAK, false),
        ("dist/cache/1f.js", "cat dist/cache/1f.js", BREAK, false),
        ("local.js", "cat local.js", BREAK, false),
        ("local.json", "cat local.json", "await create('examples/local.json', '');", false),
        ("local.d.ts", "cat local.d.ts", BREAK, false),
        ("dist/tool.js", "cat dist/tool.js", BREAK, true),
    ] {
        let workspace = project("full", output, script);
        let prebuilt = if is_prebuilt { "prebuilt = ['dist/tool.*']" } else { "" };
        workspace.write("cellgate.toml", format!("{prebuilt}\n{}", workspace.read("cellgate.toml")));
        let cell = in_draft(&workspace, "d", &format!("{edit} {TEST} {LAND_TESTED}"));
        assert!(!cell.to_string().contains("old build"), "{cell}");
        assert_eq!(evidence(&workspace), "proven", "{output}");
    }
}

#[test]
fn the_build_of_another_package_is_not_old_when_confined() {
    let workspace = project("full", "lib/dist/sum.js", "cat lib/dist/sum.js");
    workspace.write("lib/package.json", "{}");
    let cell = in_draft(&workspace, "d", &format!("{BREAK} {TEST} {LAND_TESTED}"));
    expect(&cell, json!({"verdict": "ok"}));
    assert_eq!(evidence(&workspace), "proven");
}

#[test]
fn an_incremental_build_may_leave_out_what_was_edited_when_confined() {
    let workspace = project("full", "dist/sum.js", "cat a.tsbuildinfo dist/sum.js");
    workspace.write("a.tsbuildinfo", "");
    let cell = in_draft(&workspace, "unbuilt", &format!("await create('tools/release.js', ''); {TEST}"));
    expect(first_source_state(&cell), json!({"old_build": "suspected"}));
    expect(
        first_source_state(&in_draft(&workspace, "built", &format!("{BREAK} {TEST}"))),
        json!({"old_build": "used"}),
    );

    workspace.write("src/sum.ts", "right\n");
    let checked_out = workspace.run(TEST, &["--mode", "check", "--isolate"]);
    expect(first_source_state(&checked_out["output"]), json!({"freshness": "proven"}));
}

#[test]
fn each_of_many_files_of_one_name_is_tied_to_its_own_source_when_confined() {
    let workspace = project("full", "dist/sum.js", "cp src/a/index.ts dist/a/index.js; cat dist/*/index.js");
    for path in ["src/a/index.ts", "src/b/index.ts", "dist/a/index.js", "dist/b/index.js"] {
        workspace.write(path, "right\n");
    }
    let test_after =
        |part: &str| in_draft(&workspace, part, &format!("await set('src/{part}/index.ts', 'right', 'wrong'); {TEST}"));
    assert!(!test_after("a").to_string().contains("old build"));
    expect(&test_after("b"), json!({"warnings": has("ran on an old build")}));
}

#[test]
fn an_output_whose_source_went_earlier_is_suspected_even_after_a_build_when_confined() {
    let workspace = project("full", "dist/sum.js", "cp src/add.ts dist/add.js && cat dist/sum.js");
    std::fs::rename(workspace.path("src/sum.ts"), workspace.path("src/add.ts")).unwrap();
    let cell = workspace.run(TEST, &["--mode", "check", "--isolate"]);
    expect(first_source_state(&cell["output"]), json!({"freshness": "unproven", "old_build": "suspected"}));
}

#[test]
fn an_object_or_a_library_is_old_although_the_program_is_linked_again_when_confined() {
    for output in ["dist/objects/sum.o", "dist/libshop.a"] {
        let workspace = project("full", output, &format!("cat {output} > dist/runner.out"));
        ["src/sum.c", "dist/runner.out"].iter().for_each(|it| workspace.write(it, "right\n"));
        std::fs::set_permissions(workspace.path("dist/runner.out"), PermissionsExt::from_mode(0o755)).unwrap();
        let cell = in_draft(&workspace, "d", &format!("await set('src/sum.c', 'right', 'wrong'); {TEST}"));
        expect(first_source_state(&cell), json!({"old_build": "used"}));
    }
}

#[test]
fn a_copy_that_pip_installed_from_the_project_is_an_old_build_when_confined() {
    const PACKAGES: &str = "dist/lib/python3/site-packages";
    for level in ["full", "landlock"] {
        let workspace = reading(level, &format!("{PACKAGES}/shop/__pycache__/sum.cpython-312.pyc"));
        let origin = json!({"url": format!("file://{}", workspace.path("").display()), "dir_info": {}});
        workspace.write(&format!("{PACKAGES}/shop-1.dist-info/direct_url.json"), origin.to_string());
        workspace.write(&format!("{PACKAGES}/shop-1.dist-info/RECORD"), "shop/sum.py,sha256=x,6\n");
        for path in ["dist/pyvenv.cfg", "pyproject.toml", "src/shop/sum.py", &format!("{PACKAGES}/shop/sum.py")] {
            workspace.write(path, "# right\n");
        }
        let cell = in_draft(&workspace, "d", &format!("await set('src/shop/sum.py', 'right', 'wrong'); {TEST}"));
        expect(first_source_state(&cell), json!({"old_build": "used"}));
    }
}

#[test]
fn a_copy_of_a_file_that_a_person_removed_is_suspected_at_level_full() {
    const PACKAGES: &str = "dist/lib/python3/site-packages";
    let cases = [
        ("dist/tests", "tests", ["inputs/a.json", "inputs/a.out", "inputs/b.out"], "inputs/a.out"),
        ("dist/tests", "tests", ["inputs/a.json", "inputs/b.json", "inputs/more/c"], "inputs/more"),
        (PACKAGES, "src", ["shop/__init__.py", "shop/sum.py", "shop/tax.py"], "shop/sum.py"),
        (PACKAGES, "src", ["shop/__init__.py", "shop/sum.py", "shop/tax.py"], "shop"),
    ];
    for (copies, originals, files, removed) in cases {
        let workspace = project("full", "dist/notes", &format!("find {copies} -type f -exec cat {{}} +"));
        if copies == PACKAGES {
            let origin = json!({"url": format!("file://{}", workspace.path("").display())});
            workspace.write(&format!("{PACKAGES}/shop-1.dist-info/direct_url.json"), origin.to_string());
            workspace.write(&format!("{PACKAGES}/shop-1.dist-info/RECORD"), files.join(",,\n"));
            ["dist/pyvenv.cfg", "pyproject.toml"].iter().for_each(|it| workspace.write(it, ""));
        }
        for folder in [originals, copies] {
            files.iter().for_each(|it| workspace.write(&format!("{folder}/{it}"), ""));
        }
        let check = || workspace.run(TEST, &["--mode", "check", "--isolate"]);
        expect(first_source_state(&check()["output"]), json!({"freshness": "proven"}));
        assert!(workspace.program("rm").args(["-r", &format!("{originals}/{removed}")]).status().unwrap().success());
        expect(first_source_state(&check()["output"]), json!({"freshness": "unproven", "old_build": "suspected"}));
    }
}

#[test]
fn an_installed_program_that_the_manifest_no_longer_declares_is_an_old_build_when_confined() {
    const NOTES: &str = "dist/lib/python3/site-packages/shop-1.dist-info";
    for level in ["full", "landlock"] {
        let workspace = project(level, "dist/bin/shop", "cat pyproject.toml dist/bin/shop");
        let origin = json!({"url": format!("file://{}", workspace.path("").display())});
        workspace.write(&format!("{NOTES}/direct_url.json"), origin.to_string());
        workspace.write(&format!("{NOTES}/entry_points.txt"), "[console_scripts]\nshop = shop:main\n");
        workspace.write("dist/pyvenv.cfg", "");
        workspace.write("pyproject.toml", "[project]\nversion = '1'\nscripts.shop = 'shop:main'");
        for (old, new, old_build) in [("1", "2", ABSENT), ("main", "gone", "used")] {
            let cell = in_draft(&workspace, "d", &format!("await set('pyproject.toml', '{old}', '{new}'); {TEST}"));
            expect(first_source_state(&cell), json!({"old_build": old_build}));
        }
    }
}

#[test]
fn a_pass_says_that_the_edit_is_ignored_or_has_hidden_source() {
    for (edit, ignored) in
        [("create('dist/new.py', '')", "dist/new.py"), ("set('.gitignore', 'dist/', 'lib/')", "lib/m.py")]
    {
        let workspace = project("full", "dist/sum.js", "true");
        workspace.write("lib/m.py", "");
        let cell = workspace.run(&format!("{HELPERS} await {edit}; {TEST}"), &[]);
        expect(&cell["output"], json!({"verdict": "ok", "warnings": has(&format!("git ignores {ignored}, so"))}));
    }
}

#[test]
fn a_library_that_is_added_to_may_keep_the_code_of_a_removed_file_when_confined() {
    for level in ["full", "landlock"] {
        for (first, is_suspected) in [("true", true), ("rm dist/libshop.a", false)] {
            let workspace = project(level, "dist/libshop.a", &format!("{first}; echo member >> dist/libshop.a"));
            workspace.write("src/gone.c", "");
            let source = format!("await tools.run_command({{shell: 'rm src/gone.c', apply: true}}); {TEST}");
            let cell = in_draft(&workspace, "d", &source);
            assert_eq!(first_source_state(&cell)["old_build"] == "suspected", is_suspected, "{cell}");
        }
    }
}

#[test]
fn an_output_is_old_whose_source_or_template_is_gone_although_a_header_stays_when_confined() {
    for (output, source) in [("dist/sum.o", "src/sum.c"), ("dist/config.h", "src/config.h.in")] {
        let workspace = reading("full", output);
        [source, "src/sum.h"].iter().for_each(|it| workspace.write(it, ""));
        let cell = in_draft(
            &workspace,
            "d",
            &format!("await tools.run_command({{shell: 'rm {source}', apply: true}}); {TEST}"),
        );
        expect(first_source_state(&cell), json!({"old_build": "suspected"}));
    }
}

#[test]
fn a_live_pass_says_that_a_removed_package_is_still_a_folder_when_confined() {
    let workspace = project("full", "dist/sum.js", "test -d legacy");
    ["legacy/__init__.py", "legacy/local.pyc"].iter().for_each(|it| workspace.write(it, ""));
    workspace.write(".gitignore", "dist/\n*.pyc\n");
    let cell = workspace.run(&format!("await tools.run_command({{shell: 'rm -r legacy', apply: true}}); {TEST}"), &[]);
    expect(&cell["output"], json!({"verdict": "ok", "warnings": has("is still there with no source")}));
}

#[test]
fn a_check_against_old_declarations_is_on_an_old_build_when_confined() {
    for (declarations, source) in [("dist/sum.d.ts", "src/sum.ts"), ("dist/generated/types.d.ts", "schema.graphql")] {
        let workspace = project("full", "dist/sum.js", &format!("cat {declarations}"));
        // A compiler writes them after the code.
        [source, declarations].iter().for_each(|it| workspace.write(it, "right\n"));
        let cell = in_draft(&workspace, "d", &format!("await set('{source}', 'right', 'wrong'); {TEST}"));
        expect(first_source_state(&cell), json!({"old_build": "used"}));
    }
}

#[test]
fn the_output_of_a_removed_test_or_of_c_source_that_went_earlier_is_suspected_when_confined() {
    let workspace = reading("full", "dist/sum.test.js");
    workspace.write("src/sum.test.ts", "");
    File::open(workspace.path("src")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let source = format!("await tools.run_command({{shell: 'rm src/sum.test.ts', apply: true}}); {TEST}");
    expect(first_source_state(&in_draft(&workspace, "d", &source)), json!({"old_build": "suspected"}));

    let workspace = reading("full", "dist/gone.o");
    workspace.write("main.c", "");
    File::open(workspace.path("main.c")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let cell = workspace.run(TEST, &["--mode", "check", "--isolate"]);
    expect(first_source_state(&cell["output"]), json!({"old_build": "suspected"}));
}
