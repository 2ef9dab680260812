//! Installing again after a cell has changed a manifest, and dry runs of projects that are installed in place.
//! The packages are files that the tests make, so no registry is involved.

use std::iter::repeat;

use serde_json::{Value, json};

use super::{Level, each_level_from, set};
use crate::harness::{ABSENT, CHECK, FILE, Workspace, expect, has, replacement};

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
#[ignore = "needs uv and python3; see .ci/toolchains.sh"]
fn a_python_dependency_that_a_cell_adds_is_installed_by_uv_when_confined() {
    for workspace in each_level_at_home() {
        uv_project(&workspace);
        // Every start of this Python leaves a mark if it has the download's variables.
        let spy = "import os; 'UV_PROJECT_ENVIRONMENT' in os.environ and open('gate/ran', 'w')";
        sh(&workspace, &format!("echo \"{spy}\" > $(echo .venv/lib/*/site-packages)/spy.pth"));
        workspace.validator("uv run python -c 'import two'", "");
        let edit = replacement("pyproject.toml", "[]", "['two']");
        for flags in [&["--dry-run"][..], &[]] {
            assert!(!workspace.read("uv.lock").contains("two"));
            expect(&edit_and_check(&workspace, &edit, flags), json!({"verdict": "ok"}));
        }
        assert!(workspace.read("uv.lock").contains("two") && !workspace.path("gate/ran").exists());
    }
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
#[ignore = "needs python3; see .ci/toolchains.sh"]
fn a_python_from_the_path_gets_nothing_of_the_projects_environment_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write(".gitignore", ".venv/\n");
        workspace.write("lib/one.py", "");
        sh(
            &workspace,
            "python3 -m venv --without-pip .venv; echo \"$PWD/lib\" > $(echo .venv/lib/*/site-packages)/one.pth",
        );
        for (python, verdict) in [(".venv/bin/python", "ok"), ("python3", "failed")] {
            workspace.write("cellgate.toml", format!("validators.check.command = ['{python}', '-c', 'import one']"));
            expect(&workspace.run(CHECK, &["--mode=draft"])["output"], json!({"verdict": verdict}));
        }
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

fn land_checked(workspace: &Workspace, edit: &Value) -> Value {
    let cell =
        format!("await tools.edit_project_files({edit}); {CHECK} await tools.land_draft({{require: ['check']}})");
    workspace.run(&cell, &["--mode=draft"])["output"].take()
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

/// Gives the edit that adds the module's first dependency, which a proxy in a folder has.
fn go_project(workspace: &mut Workspace) -> Value {
    // A download may read the module cache.
    let cache = workspace.outside.join("modules").display().to_string();
    let (proxy, version) = (format!("file://{cache}/proxy"), format!("{cache}/proxy/example.com/two/@v/v1.0.0"));
    workspace.write(&format!("{version}.mod"), "module example.com/two\n");
    workspace.write(&format!("{version}.info"), r#"{"Version": "v1.0.0"}"#);
    let pack = format!(
        "with ZipFile('{version}.zip', 'w') as it: it.writestr('example.com/two@v1.0.0/two.go', 'package two')"
    );
    sh(workspace, &format!("python3 -c \"from zipfile import ZipFile\n{pack}\""));
    workspace.write("go.mod", "module demo\n\ngo 1.19\n");
    workspace.write("demo.go", "package demo\n\nimport _ \"example.com/two\"\n");
    for (name, value) in [("GOPROXY", &*proxy), ("GOMODCACHE", &cache), ("GOSUMDB", "off"), ("GOFLAGS", "-modcacherw")]
    {
        set(workspace, name, value);
    }
    replacement("go.mod", "go 1.19", "go 1.19\n\nrequire example.com/two v1.0.0")
}

#[test]
#[ignore = "needs Go and python3; see .ci/toolchains.sh"]
fn the_checksums_of_a_go_modules_first_dependency_land_with_its_draft_when_confined() {
    for mut workspace in each_level_at_home() {
        let edit = go_project(&mut workspace);
        expect(&edit_and_check(&workspace, &edit, &["--dry-run"]), json!({"verdict": "ok", "warnings": has("go.sum")}));
        let proven = json!([{}, {"source_state": {"freshness": "proven", "altered": ABSENT}}, {}]);
        expect(&land_checked(&workspace, &edit), json!({"verdict": "ok", "effect_receipt": {"children": proven}}));
        sh(&workspace, "go build ./...");
    }
}

#[test]
#[ignore = "needs Go and python3; see .ci/toolchains.sh"]
fn a_go_pass_on_checksums_that_were_thrown_away_is_not_proven_at_level_full() {
    for mut workspace in at_home(Level::Full) {
        let edit = go_project(&mut workspace);
        let unproven = json!([{}, {"success": true, "source_state": {"freshness": "unproven"}}]);
        let twice = "await tools.project_validate({actions: ['check', 'test'], test: {require_tests: false}})";
        let cell = format!("await tools.edit_project_files({edit}); {twice}");
        let isolated = workspace.run(&cell, &["--isolate"])["output"].take();
        expect(&isolated, json!({"warnings": has("go.sum"), "effect_receipt": {"children": unproven}}));
        expect(&workspace.call("project_validate", json!({"action": "check"})), json!({"success": true}));
        sh(&workspace, "go build ./...");
    }
}

/// With a program, and a plug-in that it loads. uv builds the project itself, so no build system is downloaded.
fn installed_uv_project(workspace: &Workspace) {
    uv_project(workspace);
    let entry_points = "scripts.demo = 'demo:main'\nentry-points.plugins.one = 'demo:plugin'\n\
                        [build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n[tool.uv]";
    workspace.write("pyproject.toml", workspace.read("pyproject.toml").replace("[tool.uv]", entry_points));
    let main = "def main():\n    from importlib.metadata import entry_points\n    \
                [one] = entry_points(group='plugins')\n    one.load()()\ndef plugin(): pass\n";
    workspace.write("src/demo/__init__.py", main);
    workspace.write(".gitignore", "__pycache__/\n");
    sh(workspace, "uv sync");
    workspace.validator(".venv/bin/demo", "");
}

#[test]
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn a_draft_that_adds_a_python_dependency_still_has_its_own_package_when_confined() {
    for workspace in each_level_at_home() {
        installed_uv_project(&workspace);
        workspace.write("src/demo/__init__.py", workspace.read("src/demo/__init__.py").replace("pass", "import two"));
        let landed = land_checked(&workspace, &replacement("pyproject.toml", "[]", "['two']"));
        let proven = json!([{}, {"source_state": {"freshness": "proven"}}, {}]);
        expect(&landed, json!({"verdict": "ok", "effect_receipt": {"children": proven}}));
        sh(&workspace, "uv run --locked demo");
    }
}

#[test]
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn a_pass_on_the_old_metadata_of_an_edited_package_is_not_proven_when_confined() {
    for (old, new) in [("demo:plugin", "demo:missing"), ("version = '1'", "version = '2'")] {
        for workspace in each_level_at_home() {
            installed_uv_project(&workspace);
            let landed = land_checked(&workspace, &replacement("pyproject.toml", old, new));
            let unproven = json!([{}, {"source_state": {"freshness": "unproven", "old_build": "suspected"}}, {}]);
            expect(&landed, json!({"warnings": has("installed package"), "effect_receipt": {"children": unproven}}));
        }
    }
}

#[test]
#[ignore = "needs Go and python3; see .ci/toolchains.sh"]
fn go_fetches_on_a_machine_that_has_no_module_cache_yet_when_confined() {
    for mut workspace in each_level_at_home() {
        let (edit, proxy) = (go_project(&mut workspace), workspace.outside.join("modules/proxy"));
        let cache = workspace.outside.join("home/none/yet");
        set(&mut workspace, "GOMODCACHE", cache);
        workspace.write("cellgate.toml", format!("[sandbox]\nreadable = [{proxy:?}]"));
        expect(&edit_and_check(&workspace, &edit, &["--config=cellgate.toml"]), json!({"verdict": "ok"}));
        assert!(workspace.path("../home/none/yet/example.com/two@v1.0.0/two.go").exists());
    }
}
