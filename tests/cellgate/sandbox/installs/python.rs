//! uv, and the environments that it does not fill.

use serde_json::json;

use super::{Level, each_level_at_home, each_level_from, edit_and_check, land_checked, set, sh, uv_project};
use crate::harness::{CHECK, Workspace, expect, has, replacement};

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
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn an_active_environment_leads_to_the_packages_that_a_draft_has_installed_when_confined() {
    for mut workspace in each_level_at_home() {
        uv_project(&workspace);
        let environment = workspace.path(".venv");
        let path = format!("{}/bin:{}", environment.display(), std::env::var("PATH").unwrap());
        set(&mut workspace, "PATH", path);
        set(&mut workspace, "VIRTUAL_ENV", environment.clone());
        let edit = replacement("pyproject.toml", "[]", "['two']");
        // Under its own path, the workspace's environment is the draft's or is hidden.
        let lacks_it = "import importlib.util as it; assert not it.find_spec('two')";
        let not_the_old = format!("! {environment:?}/bin/python -c {lacks_it:?}");
        workspace.validator(
            &format!("python -c 'import two' && \"$VIRTUAL_ENV\"/bin/python -c 'import two' && {not_the_old}"),
            "",
        );
        expect(&land_checked(&workspace, &edit), json!({"verdict": "ok"}));
    }
}

#[test]
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn a_pass_on_a_python_dependency_that_nothing_installs_is_not_proven_when_confined() {
    for setup in ["rm uv.lock", "mv .venv venv"] {
        for (old, new, freshness) in [("[]", "['two']", "unproven"), ("[project]", "# demo\n[project]", "proven")] {
            for workspace in each_level_at_home() {
                uv_project(&workspace);
                sh(&workspace, setup);
                workspace.validator("true", "");
                let landed = land_checked(&workspace, &replacement("pyproject.toml", old, new));
                let children = json!([{}, {"source_state": {"freshness": freshness}}, {}]);
                expect(&landed, json!({"verdict": "ok", "effect_receipt": {"children": children}}));
            }
        }
    }
}

#[test]
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn only_a_sync_by_hand_takes_the_place_of_a_cells_install_when_confined() {
    let other_work = "cd .venv/lib/*/site-packages; mkdir -p __pycache__ other-1.dist-info; \
                      printf 'Name: other\\nVersion: 1\\n' > other-1.dist-info/METADATA";
    for workspace in each_level_at_home() {
        installed_uv_project(&workspace);
        workspace.write("cellgate.toml", workspace.read("cellgate.toml") + "\n[sandbox]\nfetch = false");
        let edited = workspace.call("edit_project_files", replacement("pyproject.toml", "[]", "['two']"));
        expect(&edited, json!({"success": true}));
        for (by_hand, verdict) in [(other_work, "failed"), ("uv lock", "failed"), ("uv sync", "ok")] {
            sh(&workspace, by_hand);
            for flag in ["--mode=draft", "--mode=check"] {
                expect(&workspace.run(CHECK, &[flag])["output"], json!({"verdict": verdict}));
            }
        }
    }
}

#[test]
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn a_projects_own_version_and_the_pythons_that_it_supports_are_locked_when_confined() {
    for new in ["version = '2'", "version = '1'\nrequires-python = '>=3.8'"] {
        for workspace in each_level_at_home() {
            uv_project(&workspace);
            workspace.validator("true", "");
            expect(
                &land_checked(&workspace, &replacement("pyproject.toml", "version = '1'", new)),
                json!({"verdict": "ok"}),
            );
            sh(&workspace, "uv lock --check --offline");
        }
    }
}

#[test]
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn a_pass_is_not_proven_where_the_environment_keeps_what_an_edit_has_taken_away_when_confined() {
    let namesake =
        json!({"kind": "create", "path": "two/pyproject.toml", "content": "[project]\nname = 'two'\nversion = '1'"});
    let setting = |it: &str| replacement("pyproject.toml", "[tool.uv]", &format!("[tool.uv]\n{it}"));
    for (edit, freshness) in [
        (replacement("pyproject.toml", "['two']", "[]"), "unproven"),
        (replacement("pyproject.toml", "['two']", r#"["two; os_name == 'nt'"]"#), "unproven"),
        (setting("exclude-dependencies = ['two']"), "unproven"),
        (setting("package = false"), "unproven"),
        (setting("workspace.members = ['in/*']"), "unproven"),
        (setting("default-groups = []"), "unproven"),
        (json!({"changes": [namesake]}), "unproven"),
        (replacement("pyproject.toml", "['two']", "['Two>=1']"), "proven"),
    ] {
        for workspace in each_level_at_home() {
            installed_uv_project(&workspace);
            sh(&workspace, "sed -i \"s/dependencies = ../dependencies = ['two']/\" pyproject.toml; uv sync");
            workspace.validator("true", "");
            let children = json!([{}, {"source_state": {"freshness": freshness}}, {}]);
            expect(
                &land_checked(&workspace, &edit),
                json!({"verdict": "ok", "effect_receipt": {"children": children}}),
            );
        }
    }
}

#[test]
#[ignore = "needs uv; see .ci/toolchains.sh"]
fn a_package_goes_with_the_edit_that_added_it_unless_a_person_had_installed_it_when_confined() {
    for (by_hand, verdict) in [("true", "failed"), ("uv pip install --offline src/*.whl", "ok")] {
        for workspace in each_level_at_home() {
            installed_uv_project(&workspace);
            sh(&workspace, by_hand);
            workspace.validator(".venv/bin/python -B -c 'import two'", "");
            let added = edit_and_check(&workspace, &replacement("pyproject.toml", "[]", "['two']"), &[]);
            expect(&added, json!({"verdict": "ok"}));
            expect(&workspace.cli(&["undo", "last"]), json!({"exit": 0}));
            for flag in ["--mode=draft", "--mode=check"] {
                let ran = json!({"verdict": verdict, "effect_receipt": {"known_results": 1}});
                expect(&workspace.run(CHECK, &[flag])["output"], ran);
            }
            sh(&workspace, ".venv/bin/demo");
        }
    }
}
