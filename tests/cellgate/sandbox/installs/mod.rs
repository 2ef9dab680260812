//! Installing again after a cell has changed a manifest, and dry runs of projects that are installed in place.
//! The packages are files that the tests make, so no registry is involved.

mod go;
mod node;
mod python;

use std::iter::repeat;

use serde_json::{Value, json};

use super::{Level, each_level_from, set};
use crate::files::revision;
use crate::harness::{CHECK, Workspace, expect, has, replacement};

#[track_caller]
fn sh(workspace: &Workspace, script: &str) {
    let done = workspace.program("sh").args(["-ec", script]).output().unwrap();
    assert!(done.status.success(), "{done:?}");
}

fn edit_and_check(workspace: &Workspace, edit: &Value, flags: &[&str]) -> Value {
    workspace.run(&format!("await tools.edit_project_files({edit}); {CHECK} return check"), flags)["output"].take()
}

fn each_level_at_home() -> impl Iterator<Item = Workspace> {
    at_home(Level::Landlock)
}

/// With a home folder of its own, for the package managers' caches.
fn at_home(least: Level) -> impl Iterator<Item = Workspace> {
    each_level_from(least).into_iter().map(|(_, mut workspace)| {
        let home = workspace.outside.join("home");
        std::fs::create_dir(&home).unwrap();
        set(&mut workspace, "HOME", home);
        workspace
    })
}

fn node_project(workspace: &Workspace, manager: &str) {
    let scripts = json!({"preinstall": "touch \"$INIT_CWD/gate/ran\"", "prepare": "touch gate/ran"});
    workspace
        .write("../package/package.json", json!({"name": "two", "version": "1.0.0", "scripts": scripts}).to_string());
    workspace.write("../package/index.js", "module.exports = 2");
    workspace.write(".gitignore", "gate/\nnode_modules/\n");
    workspace.write("package.json", json!({"name": "demo", "private": true, "dependencies": {}}).to_string());
    sh(workspace, &format!("tar -C .. -czf two.tgz package; {manager} install"));
    workspace.write(
        "package.json",
        json!({"name": "demo", "private": true, "dependencies": {}, "scripts": scripts}).to_string(),
    );
    workspace.write(".pnpmfile.cjs", "require('fs').writeFileSync('gate/ran', '')");
    workspace.validator("node -e 'require(\"two\")'", "");
}

/// It can depend on `two`.
fn uv_project(workspace: &Workspace) {
    workspace.write("../wheel/two.py", "");
    workspace.write("../wheel/two-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: two\nVersion: 1\n");
    workspace.write("../wheel/two-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    workspace.write("../wheel/two-1.dist-info/RECORD", "");
    let manifest = "[project]\nname = 'demo'\nversion = '1'\ndependencies = []\n[tool.uv]\nno-index = true\nfind-links = ['src']\n";
    workspace.write("pyproject.toml", manifest);
    sh(workspace, "python3 -m zipfile -c src/two-1-py3-none-any.whl ../wheel/*; uv sync");
}

fn land_checked(workspace: &Workspace, edit: &Value) -> Value {
    let cell =
        format!("await tools.edit_project_files({edit}); {CHECK} await tools.land_draft({{require: ['check']}})");
    workspace.run(&cell, &["--mode=draft"])["output"].take()
}

#[test]
#[ignore = "needs node and python3; see .ci/toolchains.sh"]
fn a_dry_run_checks_its_own_edit_through_an_editable_install_or_a_linked_package_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", ".venv/\nnode_modules/\n");
        workspace.write("lib/one.py", "V = 1\n");
        workspace.write("packages/one/index.js", "exports.V = 1\n");
        sh(
            &workspace,
            "python3 -m venv --without-pip .venv; echo \"$PWD/lib\" > $(echo .venv/lib/*/site-packages)/one.pth; \
            mkdir -p node_modules/@our; ln -s ../../packages/one node_modules/@our/one",
        );
        workspace.validator(
            ".venv/bin/python -c 'import one; assert one.V == 1' && node -e 'assert(require(\"@our/one\").V == 1)'",
            "",
        );
        for path in ["lib/one.py", "packages/one/index.js"] {
            for (new, verdict) in [("V = 2", "failed"), ("V = +1", "ok")] {
                expect(
                    &edit_and_check(&workspace, &replacement(path, "V = 1", new), &["--dry-run"]),
                    json!({"verdict": verdict}),
                );
            }
        }
    }
}

#[test]
#[ignore = "needs npm and uv; see .ci/toolchains.sh"]
fn a_dependency_that_is_taken_back_and_added_again_is_locked_again_when_confined() {
    let for_npm = replacement("package.json", r#""dependencies":{}"#, r#""dependencies":{"two":"file:two.tgz"}"#);
    let for_uv = replacement("pyproject.toml", "[]", "['two']");
    for (edit, lock_file) in [(for_npm, "package-lock.json"), (for_uv, "uv.lock")] {
        for (is_drafted, workspace) in [true, false].into_iter().flat_map(|it| repeat(it).zip(each_level_at_home())) {
            if lock_file == "uv.lock" {
                uv_project(&workspace);
                workspace.validator(".venv/bin/python -B -c 'import two'", "");
            } else {
                node_project(&workspace, "npm");
            }
            workspace.git(&["add", "."]);
            expect(&edit_and_check(&workspace, &edit, &[]), json!({"verdict": "ok"}));
            let locked = workspace.read(lock_file);
            sh(&workspace, "git checkout -q .");
            assert_ne!(workspace.read(lock_file), locked);

            let again =
                if is_drafted { land_checked(&workspace, &edit) } else { edit_and_check(&workspace, &edit, &[]) };
            expect(&again, json!({"verdict": "ok"}));
            assert_eq!(workspace.read(lock_file), locked);

            // What is installed and locked needs no further download.
            if !is_drafted {
                workspace.write("cellgate.toml", workspace.read("cellgate.toml") + "\n[sandbox]\nfetch = false");
                expect(&workspace.call("project_validate", json!({"action": "check"})), json!({"success": true}));
            }
        }
    }
}

#[test]
#[ignore = "needs npm and python3; see .ci/toolchains.sh"]
fn a_command_finds_the_program_that_a_draft_has_installed_and_keeps_its_other_packages_when_confined() {
    for was_installed in [true, false] {
        for workspace in each_level_at_home() {
            for version in ["1.0.0", "2.0.0"] {
                let manifest = json!({"name": "tool", "version": version, "bin": "tool.sh"});
                workspace.write("../package/package.json", manifest.to_string());
                workspace.write("../package/tool.sh", format!("#!/bin/sh\necho {version}"));
                sh(&workspace, &format!("tar -C .. -czf {version}.tgz package"));
            }
            let old = if was_installed { r#"{"tool":"file:1.0.0.tgz"}"# } else { "{}" };
            workspace.write(".gitignore", "node_modules/\n.venv/\n");
            workspace.write("package.json", format!(r#"{{"dependencies":{old}}}"#));
            sh(&workspace, "npm install --offline; python3 -m venv --without-pip .venv");
            let edit = replacement("package.json", old, r#"{"tool":"file:2.0.0.tgz"}"#);
            let command = json!({"shell": "tool && .venv/bin/python -c ''"});
            let cell = format!("await tools.edit_project_files({edit}); return tools.run_command({command})");
            let ran = json!({"success": true, "output": {"stdout": "2.0.0\n"}});
            expect(&workspace.run(&cell, &["--mode=draft"])["output"]["result"], ran);
        }
    }
}

#[test]
#[ignore = "needs npm and uv; see .ci/toolchains.sh"]
fn a_member_that_a_cell_adds_removes_or_gives_another_version_is_locked_when_confined() {
    let for_npm: fn(&str) -> String = |name| json!({"name": name, "version": "1.0.0"}).to_string();
    let for_uv: fn(&str) -> String = |name| format!("[project]\nname = '{name}'\nversion = '1.0.0'\n");
    for (manifest, text, members, lock) in [
        ("package.json", for_npm, r#"{"name": "all", "workspaces": ["in/*"]}"#, "npm install --offline"),
        ("pyproject.toml", for_uv, "[tool.uv.workspace]\nmembers = ['in/*']", "uv sync --offline"),
    ] {
        let (old, new) = (format!("in/old/{manifest}"), format!("in/new/{manifest}"));
        let change = |it: Value| json!({"changes": [it]});
        for edit in [
            change(json!({"kind": "create", "path": new, "content": text("new")})),
            change(json!({"kind": "delete", "path": old})),
            replacement(&old, "1.0.0", "2.0.0"),
        ] {
            for (is_drafted, workspace) in [true, false].into_iter().flat_map(|it| repeat(it).zip(each_level_at_home()))
            {
                workspace.write(".gitignore", "gate/\nnode_modules/\n.venv/\n");
                workspace.write(manifest, members);
                workspace.write(&old, text("old"));
                workspace.write(&format!("in/kept/{manifest}"), text("kept"));
                sh(&workspace, lock);
                workspace.validator("true", "");
                let lock_file = if manifest == "package.json" { "package-lock.json" } else { "uv.lock" };
                let (before, mut edit) = (workspace.read(lock_file), edit.clone());
                if edit["changes"][0]["kind"] == "delete" {
                    edit["changes"][0]["expected_read_revision"] = revision(&workspace, &old);
                }
                let cell =
                    if is_drafted { land_checked(&workspace, &edit) } else { edit_and_check(&workspace, &edit, &[]) };
                expect(&cell, json!({"verdict": "ok"}));
                let after = workspace.read(lock_file);
                sh(&workspace, lock);
                assert!(after != before && after == workspace.read(lock_file), "{edit} {cell}");
            }
        }
    }
}

#[test]
#[ignore = "needs npm and uv; see .ci/toolchains.sh"]
fn a_pass_on_the_packages_of_a_deleted_lock_file_is_not_proven_when_confined() {
    for lock_file in ["package-lock.json", "uv.lock"] {
        for workspace in each_level_at_home() {
            if lock_file == "uv.lock" {
                uv_project(&workspace);
            } else {
                node_project(&workspace, "npm");
                sh(&workspace, "npm install --offline --ignore-scripts ./two.tgz");
            }
            workspace.validator("true", "");
            let deletion =
                json!({"kind": "delete", "path": lock_file, "expected_read_revision": revision(&workspace, lock_file)});
            let children = json!([{}, {"source_state": {"freshness": "unproven"}}, {}]);
            let doubted =
                json!({"warnings": has("which packages are installed"), "effect_receipt": {"children": children}});
            expect(&land_checked(&workspace, &json!({"changes": [deletion]})), doubted);
        }
    }
}
