//! npm, pnpm and Yarn.

use serde_json::json;

use super::{each_level_at_home, edit_and_check, land_checked, node_project, sh};
use crate::harness::{CHECK, FILE, expect, has, replacement};

#[test]
#[ignore = "needs npm, pnpm and yarn; see .ci/toolchains.sh"]
fn a_node_dependency_that_a_cell_adds_is_installed_without_its_scripts_when_confined() {
    let edit = replacement("package.json", r#""dependencies":{}"#, r#""dependencies":{"two":"file:two.tgz"}"#);
    for (manager, lock_file) in [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")] {
        for workspace in each_level_at_home() {
            node_project(&workspace, manager);
            let locked = workspace.read(lock_file);
            expect(&edit_and_check(&workspace, &edit, &["--dry-run"]), json!({"verdict": "ok"}));
            assert!(!workspace.path("node_modules/two").exists() && workspace.read(lock_file) == locked, "{manager}");

            expect(&edit_and_check(&workspace, &edit, &[]), json!({"verdict": "ok"}));
            assert!(workspace.read(lock_file).contains("two.tgz") && !workspace.path("gate/ran").exists(), "{manager}");

            expect(&workspace.cli(&["undo", "last"]), json!({"exit": 0}));
            assert_eq!(workspace.read(lock_file), locked);
            // Yarn, run by hand too, leaves the files of a project's last dependency.
            expect(
                &workspace.call("project_validate", json!({"action": "check"})),
                json!({"success": manager == "yarn"}),
            );
        }
    }
}

#[test]
#[ignore = "needs npm, pnpm and yarn; see .ci/toolchains.sh"]
fn a_copy_that_was_installed_from_a_folder_of_the_project_is_an_old_build_when_confined() {
    for (manager, is_copied) in [("npm", false), ("pnpm", true), ("yarn", true)] {
        for workspace in each_level_at_home() {
            workspace.write(".gitignore", "gate/\nnode_modules/\n");
            workspace
                .write("package.json", json!({"private": true, "dependencies": {"lib": "file:./lib"}}).to_string());
            workspace.write("lib/package.json", json!({"name": "lib", "version": "1.0.0"}).to_string());
            workspace.write("lib/index.js", "// one");
            sh(&workspace, &format!("{manager} install --offline"));
            workspace.validator("node -e 'require(\"lib\")'", "");
            for flag in ["--mode=draft", "--mode=edit"] {
                let edit = replacement("lib/index.js", "one", "two");
                let cell = edit_and_check(&workspace, &edit, &[flag, "--require=validation"]);
                expect(&cell, json!({"verdict": if is_copied { "failed" } else { "ok" }, "result": {"success": true}}));
            }
        }
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn a_change_to_the_lock_file_alone_is_installed_and_so_is_its_undo_when_confined() {
    for workspace in each_level_at_home() {
        let pack = |version: &str| {
            workspace.write("../package/package.json", json!({"name": "two", "version": version}).to_string());
            workspace.write("../package/index.js", format!("// {version}"));
            sh(&workspace, &format!("tar -C .. -czf two-{version}.tgz package"));
        };
        ["1.0.0", "1.0.1"].into_iter().for_each(pack);
        workspace.write(".gitignore", "gate/\nnode_modules/\n");
        let lock_for = |version: &str| {
            sh(&workspace, &format!("echo {{}} > package.json; npm install --offline ./two-{version}.tgz"));
            workspace.read("package-lock.json")
        };
        let (new, old) = (lock_for("1.0.1"), lock_for("1.0.0"));
        workspace.write("package.json", json!({"dependencies": {"two": "^1"}}).to_string());
        workspace.validator("grep 1.0.0 node_modules/two/index.js", "");
        let edit = replacement("package-lock.json", &old, &new);
        for flag in ["--dry-run", "--mode=edit"] {
            let cell = edit_and_check(&workspace, &edit, &[flag]);
            expect(&cell, json!({"result": {"output": {"failure_kind": "validation_failed"}}}));
        }
        expect(&workspace.cli(&["undo", "last"]), json!({"exit": 0}));
        expect(&workspace.call("project_validate", json!({"action": "check"})), json!({"success": true}));
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn a_member_that_a_cell_renames_is_not_found_by_its_old_name_when_confined() {
    for workspace in each_level_at_home() {
        workspace.write(".gitignore", "gate/\nnode_modules/\n");
        workspace.write("package.json", json!({"private": true, "workspaces": ["member"]}).to_string());
        workspace.write("member/package.json", json!({"name": "old", "version": "1.0.0"}).to_string());
        workspace.write("member/index.js", "");
        sh(&workspace, "npm install --offline");
        let rename = replacement("member/package.json", "old", "new");
        for (name, verdict) in [("old", "failed"), ("new", "ok")] {
            workspace.validator(&format!("node -e 'require(\"{name}\")'"), "");
            expect(&edit_and_check(&workspace, &rename, &["--mode=draft"]), json!({"verdict": verdict}));
        }
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn a_later_save_of_the_manifest_does_not_cancel_a_cells_install_when_confined() {
    for workspace in each_level_at_home() {
        node_project(&workspace, "npm");
        let edit = replacement("package.json", r#""dependencies":{}"#, r#""dependencies":{"two":"file:two.tgz"}"#);
        expect(&workspace.call("edit_project_files", edit), json!({"success": true}));
        workspace.write("package.json", workspace.read("package.json") + "\n");
        for flags in [["--mode=draft"], ["--mode=check"]] {
            expect(&workspace.run(CHECK, &flags)["output"], json!({"verdict": "ok"}));
        }
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn a_cell_that_changes_where_packages_come_from_gets_no_download_when_confined() {
    for workspace in each_level_at_home() {
        node_project(&workspace, "npm");
        let mut edit = replacement("package.json", r#""dependencies":{}"#, r#""dependencies":{"two":"file:two.tgz"}"#);
        edit["changes"]
            .as_array_mut()
            .unwrap()
            .push(json!({"kind": "create", "path": ".npmrc", "content": "fund=false\n"}));
        for (flags, advice) in [(&["--dry-run"][..], "make that change in the workspace"), (&[], "run `npm install")] {
            let cause = format!(".npmrc, which could redirect the download; {advice}");
            let refused = json!({"error": has(&cause), "output": {"failure_kind": "dependencies_missing"}});
            expect(&edit_and_check(&workspace, &edit, flags)["result"], refused);
        }
        sh(&workspace, "npm install --ignore-scripts");
        expect(&workspace.call("project_validate", json!({"action": "check"})), json!({"success": true}));
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn a_live_run_locks_what_an_isolated_one_installed_and_installs_what_a_person_removed_when_confined() {
    let edit = replacement("package.json", r#""dependencies":{}"#, r#""dependencies":{"two":"file:two.tgz"}"#);
    for workspace in each_level_at_home() {
        node_project(&workspace, "npm");
        workspace.git(&["add", "."]);
        expect(&edit_and_check(&workspace, &edit, &["--isolate"]), json!({"verdict": "ok"}));
        expect(&workspace.call("project_validate", json!({"action": "check"})), json!({"success": true}));
        assert!(workspace.read("package-lock.json").contains("two.tgz"));
        sh(&workspace, "git checkout -q . && npm install --ignore-scripts");
        expect(&edit_and_check(&workspace, &edit, &[]), json!({"verdict": "ok"}));
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn a_draft_locks_what_an_isolated_run_installed_when_confined() {
    let edit = replacement("package.json", r#""dependencies":{}"#, r#""dependencies":{"two":"file:two.tgz"}"#);
    for workspace in each_level_at_home() {
        node_project(&workspace, "npm");
        expect(&edit_and_check(&workspace, &edit, &["--isolate"]), json!({"verdict": "ok"}));
        expect(&land_checked(&workspace, &replacement(FILE, "before", "after")), json!({"verdict": "ok"}));
        sh(&workspace, "npm ci --ignore-scripts");
    }
}

#[test]
#[ignore = "needs pnpm; see .ci/toolchains.sh"]
fn a_lock_file_that_rests_on_pnpms_hooks_is_not_made_again_without_them_when_confined() {
    let edit = replacement("package.json", r#""dependencies":{}"#, r#""dependencies":{"two":"file:two.tgz"}"#);
    for workspace in each_level_at_home() {
        node_project(&workspace, "pnpm");
        workspace.write(".pnpmfile.cjs", "exports.hooks = {readPackage: (it) => it}");
        sh(&workspace, "pnpm install --ignore-scripts --no-frozen-lockfile");
        let locked = workspace.read("pnpm-lock.yaml");
        let refused = json!({"error": has("pnpmfile"), "output": {"failure_kind": "dependencies_missing"}});
        expect(&edit_and_check(&workspace, &edit, &[])["result"], refused);
        assert_eq!(workspace.read("pnpm-lock.yaml"), locked);
    }
}

#[test]
#[ignore = "needs npm and pnpm; see .ci/toolchains.sh"]
fn a_run_of_the_manager_that_installs_less_does_not_cancel_a_cells_install_when_confined() {
    let removal = (r#""gone":"file:../gone-1.0.0.tgz","#, "");
    for (manager, partly, (old, new), check) in [
        ("npm", "--package-lock-only", ("two-1", "two-2"), "grep 2.0.0 node_modules/two/package.json"),
        ("npm", "--package-lock-only", removal, "! test -e node_modules/gone"),
        ("npm", "--workspace=other", ("two-1", "two-2"), "grep 2.0.0 node_modules/two/package.json"),
        ("pnpm", "--filter=other", ("two-1", "two-2"), "grep 2.0.0 member/node_modules/two/package.json"),
    ] {
        for flag in ["--mode=draft", "--mode=check"] {
            for workspace in each_level_at_home() {
                for (name, version) in [("two", "1.0.0"), ("two", "2.0.0"), ("gone", "1.0.0")] {
                    workspace.write("../package/package.json", json!({"name": name, "version": version}).to_string());
                    sh(&workspace, &format!("tar -C .. -czf {name}-{version}.tgz package"));
                }
                workspace.write(".gitignore", "gate/\nnode_modules/\n");
                workspace.write("package.json", json!({"workspaces": ["member", "other"]}).to_string());
                workspace.write("pnpm-workspace.yaml", "packages: [member, other]");
                workspace.write("other/package.json", json!({"name": "other"}).to_string());
                let dependencies = json!({"gone": "file:../gone-1.0.0.tgz", "two": "file:../two-1.0.0.tgz"});
                workspace.write("member/package.json", json!({"dependencies": dependencies}).to_string());
                sh(&workspace, &format!("{manager} install --offline"));
                workspace.validator(check, "");
                let edited = workspace.call("edit_project_files", replacement("member/package.json", old, new));
                expect(&edited, json!({"success": true}));
                sh(&workspace, &format!("CI= {manager} install --offline {partly}; ! sh -c '{check}'"));
                expect(&workspace.run(CHECK, &[flag])["output"], json!({"verdict": "ok"}));
            }
        }
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn npms_false_list_does_not_hide_a_cells_change_to_a_manifest_that_was_saved_since_when_confined() {
    const ADVICE: &str = "rm -f node_modules/.package-lock.json && npm install";
    let edit = replacement("package.json", r#""one""#, r#""two""#);
    for workspace in each_level_at_home() {
        node_project(&workspace, "npm");
        sh(&workspace, "npm install --offline --ignore-scripts one@file:two.tgz");
        workspace.write("cellgate.toml", workspace.read("cellgate.toml") + "\n[sandbox]\nfetch = false");
        expect(&workspace.call("edit_project_files", edit.clone()), json!({"success": true}));
        sh(&workspace, "echo >> package.json; npm install --offline --ignore-scripts --package-lock-only");
        let refused = json!({"error": has(ADVICE), "output": {"failure_kind": "dependencies_missing"}});
        expect(&workspace.call("project_validate", json!({"action": "check"})), refused);
        sh(&workspace, &format!("{ADVICE} --offline --ignore-scripts"));
        expect(&workspace.call("project_validate", json!({"action": "check"})), json!({"success": true}));
    }
}

#[test]
#[ignore = "needs npm; see .ci/toolchains.sh"]
fn a_removed_package_goes_although_the_project_has_no_lock_file_and_gets_none_when_confined() {
    let removal = replacement("package.json", r#""two":"file:two.tgz""#, "");
    for flag in ["--mode=draft", "--isolate", "--mode=edit"] {
        for workspace in each_level_at_home() {
            node_project(&workspace, "npm");
            sh(&workspace, "npm install --offline --ignore-scripts ./two.tgz; rm package-lock.json");
            expect(&workspace.run(CHECK, &["--mode=check"])["output"], json!({"verdict": "ok"}));
            let failed = json!({"result": {"output": {"failure_kind": "validation_failed"}}});
            expect(&edit_and_check(&workspace, &removal, &[flag]), failed);
            assert!(!workspace.path("package-lock.json").exists());
        }
    }
}
