//! Isolated validators and dry runs.

use serde_json::{Value, json};

use super::{Level, each_level, each_level_from};
use crate::harness::{ABSENT, CHECK, EDIT, FILE, GATED, Workspace, expect, finish, has, until};

fn check_of(done: &Value) -> &Value {
    done["output"]["effect_receipt"]["children"]
        .as_array()
        .and_then(|it| it.last())
        .unwrap_or_else(|| panic!("{done:#}"))
}

fn evidence(workspace: &Workspace) -> Value {
    workspace.call("read_session_handoff", json!({}))["output"]["validation"]["current_evidence"]["status"].clone()
}

#[test]
fn a_pass_is_proven_only_where_the_copy_was_mounted_and_while_the_digest_holds() {
    for (level, workspace) in each_level() {
        workspace.validator("grep after src/example.txt", "");
        let done = workspace.run(&format!("{EDIT}{CHECK}"), &["--isolate"]);
        let id = done["output"]["snapshot_id"].as_str().unwrap();
        if level != Level::Full {
            expect(
                check_of(&done),
                json!({"success": true, "source_state": {"freshness": "unproven", "source_digest": ABSENT}}),
            );
            expect(&done["output"]["warnings"], has("not proven"));
            continue;
        }
        expect(check_of(&done), json!({"success": true, "source_state": {"freshness": "proven", "source_digest": id}}));
        for (name, content, status) in
            [("gate/ignored", "", "proven"), (FILE, "other\n", "stale"), (FILE, "after\n", "proven")]
        {
            workspace.write(name, content);
            assert_eq!(evidence(&workspace), status);
        }
    }
}

#[test]
fn an_isolated_validator_sees_frozen_source_and_live_dependencies_at_the_real_path_at_level_full() {
    for (_, workspace) in each_level_from(Level::Full) {
        workspace.write(".gitignore", "gate/\nvendor/\n*.local\n");
        for name in ["vendor/tracked", "gate/dependency", "settings.local", "yarn.lock", ".env"] {
            workspace.write(name, "before\n");
        }
        workspace.git(&["add", "--force", "vendor/tracked"]);
        let real = workspace.path(FILE);
        let frozen = format!(
            "grep before '{}' && grep before vendor/tracked && ! test -e new && ! test -s .env",
            real.display()
        );
        let in_reach =
            "grep later gate/dependency && grep before settings.local && git status && echo more >> yarn.lock";
        workspace.validator(&format!("({GATED}) && {frozen} && {in_reach}"), "");
        let cell = workspace.start(&format!("{CHECK} return check"), &["--mode", "check", "--isolate"]);
        until("the validator", || workspace.starts() == 1);
        [FILE, "vendor/tracked", "gate/dependency", "new"].iter().for_each(|name| workspace.write(name, "later\n"));
        workspace.release(0);
        expect(&finish(cell)["output"], json!({"result": {"success": true}, "verdict": "stale"}));
        assert_eq!(workspace.read("yarn.lock"), "before\n");
    }
}

#[test]
fn a_dry_run_checks_its_edit_and_leaves_source_and_outputs_as_they_were() {
    for (level, workspace) in each_level() {
        workspace.write(".gitignore", "gate/\nbuild/\ndist/\n");
        workspace.write("build/copy", "before\n");
        workspace.write("gate/dependency", "here\n");
        let builds = "for out in build dist; do mkdir -p $out && cp src/example.txt $out/copy && grep after $out/copy || exit; done";
        workspace.validator(&format!("grep here gate/dependency && {builds}"), "");
        let done = workspace.run(&format!("{EDIT}{CHECK} return check"), &["--dry-run"]);
        expect(&done["output"], json!({"result": {"success": true}, "verdict": "ok"}));
        assert_eq!(done["output"]["warnings"].to_string().contains("under another path"), level != Level::Full);
        assert_eq!([workspace.read(FILE), workspace.read("build/copy")], ["before\n"; 2]);
        assert!(!workspace.path("dist").exists());
        assert_eq!(evidence(&workspace), "not_run");
    }
}

#[test]
fn a_dry_runs_job_outlives_its_cell() {
    for (_, workspace) in each_level() {
        // A dry run has its own version of each folder in the workspace, so this gate lies outside.
        workspace.write("../gate/idle", "");
        workspace.validator(
            &format!("(cd '{}' && {GATED}) && grep after src/example.txt", workspace.outside.display()),
            "[sandbox]\nwritable = ['../gate']",
        );
        expect(&workspace.cli(&["trust"]), json!({"exit": 0}));
        let done = workspace.run(&format!("{EDIT}{CHECK}"), &["--dry-run", "--handoff-after", "0"]);
        until("the validator", || workspace.path("../gate/started").exists());
        workspace.write("../gate/next", "0");
        std::fs::rename(workspace.path("../gate/next"), workspace.path("../gate/go")).unwrap();
        let ended = workspace.call("observe_jobs", check_of(&done)["continuation"]["arguments"].clone());
        expect(&ended["output"]["items"], json!([{"output": {"exit_code": 0}}]));
    }
}

#[test]
fn a_dry_run_takes_absolute_paths_and_says_that_it_cannot_judge_an_ignored_file() {
    let workspace = Workspace::new();
    let create = |path: &str| {
        let change = json!({"kind": "create", "path": workspace.path(path), "content": "x\n"});
        workspace.run(&format!("await tools.edit_project_files({{changes: [{change}]}})"), &["--dry-run"])
    };
    expect(&create("new.txt"), json!({"exit": 0, "output": {"diff": has("new.txt"), "warnings": ABSENT}}));
    expect(&create("target/new.txt"), json!({"exit": 0, "output": {"warnings": has("is ignored")}}));
    assert!(!workspace.path("new.txt").exists());
}

#[test]
fn git_in_a_copy_sees_that_copy_in_and_around_a_submodule_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        workspace.write("../lib/part/a", "old\n");
        workspace.write("../lib/.gitignore", "*.log\n");
        for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "First"]] {
            workspace.git(&[&["-C", "../lib"], arguments].concat());
        }
        workspace.git(&["-c", "protocol.file.allow=always", "submodule", "add", "../lib"]);
        workspace.write("lib/part/a.log", "");
        for (folder, part) in [(".", "lib/part"), ("lib", "part"), ("lib/part", ".")] {
            let call = json!({"shell": format!("cd {part}; echo new > a; git status --short .")}).to_string();
            let mut command = workspace.command(&["call", "run_command", &call, "--json"]);
            let done = finish(command.current_dir(workspace.path(folder)).spawn().unwrap());
            expect(&done["output"], json!({"stdout": " M a\n", "stderr": ""}));
        }
    }
}

#[test]
#[ignore = "needs cmake and make; see .ci/toolchains.sh"]
fn a_copy_is_built_with_the_workspaces_cmake_options() {
    for (_, workspace) in each_level() {
        let lists = "cmake_minimum_required(VERSION 3.10)\nproject(demo C)\nif(MORE)\nadd_library(more more.c)\nendif()\n\
            configure_file(more.h.in more.h)\n";
        workspace.write("CMakeLists.txt", lists);
        workspace.write(".gitignore", "build/\n");
        ["more.c", "more.h.in"].iter().for_each(|it| workspace.write(it, ""));
        assert!(workspace.program("cmake").args(["-Bbuild", "-DMORE=On"]).output().unwrap().status.success());
        for (text, verdict) in [("int more;", "ok"), ("no C", "failed")] {
            workspace.write("more.c", text);
            workspace.write("more.h.in", "");
            let done = workspace.run(CHECK, &["--mode=draft"]);
            expect(&done["output"], json!({"verdict": verdict}));
            expect(check_of(&done), json!({"source_state": {"old_build": ABSENT}}));
        }
    }
}
