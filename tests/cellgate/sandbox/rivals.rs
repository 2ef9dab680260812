//! A job on a snapshot does not vouch for what the workspace builds of other source, wherever that build goes.

use std::fs::{self, File};
use std::process::Child;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::{Level, each_level_from};
use crate::harness::{CHECK, GATED, Workspace, expect, finish, replacement, until};

/// Each project passes while `source` says `true`.
struct Project {
    source: &'static str,
    command: &'static str,
}

fn made_by_make(workspace: &Workspace) -> Project {
    workspace.write("Makefile", "out/app: app.sh\n\tinstall app.sh $@\n");
    workspace.write("app.sh", "true");
    // Too large to be copied.
    workspace.write("out/data", vec![0; 17 << 20]);
    workspace.write(".gitignore", "/out/\n");
    Project { source: "app.sh", command: "make && out/app" }
}

/// `out` is there from the start and `build` is not, so Cargo has only the second to itself.
fn made_by_cargo(workspace: &Workspace, command: &'static str) -> Project {
    workspace.write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'");
    workspace.write("src/main.rs", "fn main() { assert!(true) }");
    workspace.write("out/notes", "");
    workspace.write(".gitignore", "/out/\n/build/\n");
    assert!(workspace.program("cargo").arg("generate-lockfile").output().unwrap().status.success());
    Project { source: "src/main.rs", command }
}

const CARGO_RUNS: [&str; 3] =
    ["cargo run --target-dir build", "cargo run --target-dir out", "cargo run --target-dir out/cargo"];

impl Project {
    fn build(&self, workspace: &Workspace) {
        workspace.write(self.source, workspace.read(self.source));
        assert!(workspace.program("sh").args(["-c", self.command]).output().unwrap().status.success());
    }

    fn breaking_cell(&self) -> String {
        format!("await tools.edit_project_files({});\n{CHECK}", replacement(self.source, "true", "false"))
    }

    /// Gives the cell once its job stands at a gate before the command.
    fn start(&self, workspace: &Workspace, cell: &str, flags: &[&str]) -> Child {
        let gate = workspace.outside.join("gate");
        fs::create_dir(&gate).unwrap();
        let script = format!("(cd {gate:?}/..; {GATED}); {}", self.command);
        workspace.validator(&script, &format!("[sandbox]\nwritable = [{gate:?}]"));
        let cell = workspace.start(cell, &[flags, &["--config=cellgate.toml", "--handoff-after=600"]].concat());
        until("the gate", || gate.join("started").exists());
        cell
    }
}

fn release(workspace: &Workspace, cell: Child) -> Value {
    fs::write(workspace.outside.join("gate/go"), "0").unwrap();
    finish(cell)["output"]["effect_receipt"]["children"].as_array().unwrap().last().unwrap().clone()
}

fn is_clean_pass(check: &Value) -> bool {
    assert!(check["source_state"].is_object(), "{check:#}");
    check["success"] == true && check["source_state"]["old_build"].is_null()
}

/// Every project in a fresh workspace, built before or not.
fn each_project(least: Level, test: impl Fn(&Workspace, &Project)) {
    for command in CARGO_RUNS.map(Some).into_iter().chain([None]) {
        for is_built_before in [false, true] {
            for (level, workspace) in each_level_from(least) {
                let project = command.map_or_else(|| made_by_make(&workspace), |it| made_by_cargo(&workspace, it));
                eprintln!("{level:?}, {}, built before: {is_built_before}", project.command);
                is_built_before.then(|| project.build(&workspace));
                test(&workspace, &project);
            }
        }
    }
}

#[test]
fn a_dry_run_does_not_vouch_for_what_the_workspace_built_meanwhile_when_confined() {
    each_project(Level::Landlock, |workspace, project| {
        let cell = project.start(workspace, &project.breaking_cell(), &["--dry-run"]);
        project.build(workspace);
        let check = release(workspace, cell);
        assert!(!is_clean_pass(&check), "{check:#}");
    });
}

#[test]
fn an_isolated_job_does_not_vouch_for_what_was_built_while_a_change_was_stashed_at_level_full() {
    each_project(Level::Full, |workspace, project| {
        let cell = project.start(workspace, &project.breaking_cell(), &["--isolate"]);
        let broken = workspace.read(project.source);
        workspace.write(project.source, broken.replace("false", "true"));
        project.build(workspace);
        workspace.write(project.source, broken);
        let check = release(workspace, cell);
        assert!(!is_clean_pass(&check), "{check:#}");
    });
}

#[test]
fn an_undisturbed_job_on_a_snapshot_passes_with_no_doubt_at_level_full() {
    for flag in ["--isolate", "--dry-run"] {
        each_project(Level::Full, |workspace, project| {
            let check = release(workspace, project.start(workspace, CHECK, &[flag, "--mode=check"]));
            assert!(is_clean_pass(&check), "{check:#}");
        });
    }
}

#[test]
fn a_copy_builds_in_its_own_stand_in_for_a_folder_that_cargo_made_when_confined() {
    for command in [CARGO_RUNS[0], CARGO_RUNS[2]] {
        for (_, workspace) in each_level_from(Level::Landlock) {
            let project = made_by_cargo(&workspace, command);
            project.build(&workspace);
            let check = release(&workspace, project.start(&workspace, CHECK, &["--dry-run", "--mode=check"]));
            assert!(is_clean_pass(&check), "{check:#}");
        }
    }
}

#[test]
fn cargo_sees_a_file_that_came_with_an_old_time_wherever_it_builds() {
    for command in CARGO_RUNS {
        let workspace = Workspace::new();
        let project = made_by_cargo(&workspace, command);
        workspace.validator(command, "");
        project.build(&workspace);
        workspace.write(project.source, "broken");
        let long_ago = SystemTime::now() - Duration::from_secs(3600);
        File::open(workspace.path(project.source)).unwrap().set_modified(long_ago).unwrap();
        expect(&workspace.run(CHECK, &["--mode=check"]), json!({"output": {"verdict": "failed"}}));
    }
}

#[test]
fn a_dry_run_does_not_make_the_workspaces_build_look_new_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        made_by_make(&workspace).build(&workspace);
        let built_at = || workspace.path("out/app").metadata().unwrap().modified().unwrap();
        let before = built_at();
        workspace.validator("touch -d tomorrow out/app; touch -d tomorrow out/own", "");
        expect(&workspace.run(CHECK, &["--dry-run", "--mode=check"]), json!({"output": {"verdict": "ok"}}));
        assert_eq!(built_at(), before);
    }
}
