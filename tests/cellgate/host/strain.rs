//! A machine that is short of something, or that is not as usual.

#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::signal;
use crate::harness::{BINARY, CHECK, EDIT, Workspace, expect, finish, has, until};

#[test]
fn a_snapshot_gives_up_behind_a_writer_that_stands_still() {
    let workspace = Workspace::new();
    let writer = workspace.start_paused_at("write.swap", EDIT, &[]);
    for flag in ["--dry-run", "--isolate"] {
        let late = workspace.run("1", &[flag, "--timeout-ms", "500"]);
        assert!(late.to_string().contains("held the write lock"), "{late:#}");
        let pause = workspace.outside.join(flag);
        let mut cell = workspace.cell("1", &[flag]);
        let cell = cell.env("CELLGATE_FAIL_POINT", format!("write.wait=pause:{}", pause.display())).spawn().unwrap();
        until("the wait", || pause.with_extension("reached").exists());
        signal(&cell, Signal::TERM);
        fs::write(pause.with_extension("go"), "").unwrap();
        assert!(finish(cell).to_string().contains("held the write lock"));
    }
    workspace.unpause();
    expect(&finish(writer), json!({"exit": 0}));
}

/// In a user namespace of its own, only these processes count towards the limit. Root is under no limit.
#[test]
fn any_limit_on_processes_gives_a_result_or_is_named_at_level_full() {
    let workspace = Workspace::new();
    workspace.validator("exec true", "");
    let binary = workspace.outside.join("cellgate");
    fs::copy(BINARY, &binary).unwrap();
    let mut as_user = vec!["unshare", "--map-current-user"];
    if rustix::process::geteuid().is_root() {
        fs::set_permissions(&workspace.outside, PermissionsExt::from_mode(0o755)).unwrap();
        assert!(workspace.program("chown").args(["-R", "54321", ".."]).status().unwrap().success());
        as_user.splice(..0, ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]);
    }
    let source = format!("await tools.search_project_texts({{queries: [{{pattern: 'x'}}]}}); {CHECK}");
    let mut passes = 0;
    for limit in (1..=20).chain([64]) {
        let mut command = workspace.program(as_user[0]);
        command.args(&as_user[1..]).args(["prlimit", &format!("--nproc={limit}")]).arg(&binary);
        command.args(["run", "--json", "--isolate", "--mode=check", "-e", &source]);
        let done = finish(command.env("PATH", "/usr/bin:/bin").env("HOME", &workspace.outside).spawn().unwrap());
        let is_proven = done["output"]["effect_receipt"]["children"][0]["source_state"]["freshness"] == "proven";
        passes += u32::from(is_proven && done["exit"] == 0);
        assert!(done["exit"] == 0 || done.to_string().contains("raise `ulimit -u`"), "{limit}: {done:#}");
    }
    assert!((1..21).contains(&passes));
}

#[test]
fn a_full_state_disk_is_named_and_gc_frees_it_at_level_full() {
    let workspace = Workspace::new();
    let script = r#"
        mkdir "$CELLGATE_STATE_DIR" && mount -t tmpfs -o size=8m tmpfs "$CELLGATE_STATE_DIR" || exit
        create() { "$0" run -e "await tools.edit_project_files({changes: [{kind: 'create', path: 'f$1', content: '$1'.repeat(1e5)}]})"; }
        n=10; while create $n > ../said; do n=$((n + 1)); done
        cat ../said; "$0" doctor | grep -A1 ' state'
        "$0" gc --max-age-days 0 && create again"#;
    let output =
        workspace.program("unshare").args(["--map-root-user", "--mount", "sh", "-c", script, BINARY]).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("disk is full") && said.contains("problem  state"), "{output:?}");
}

#[test]
fn a_cell_whose_worker_was_killed_replays() {
    let workspace = Workspace::new();
    let cell = workspace.start("text(1); await sleep(50000); text(2)", &[]);
    until("the cell", || workspace.cli(&["log"])["cells"][0]["stage"] == "running");
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", cell.id())).unwrap();
    kill_process(Pid::from_raw(children.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    expect(&finish(cell)["output"], json!({"worker_lost": true, "message": has("may have killed it")}));
    expect(&workspace.cli(&["replay", "last"]), json!({"matched": true}));
}

#[test]
fn a_workspace_whose_path_is_not_utf8_edits_and_validates() {
    let mut workspace = Workspace::new();
    workspace.validator("grep after src/example.txt", "");
    let root = workspace.outside.join(OsStr::from_bytes(b"caf\xe9"));
    fs::rename(std::mem::replace(&mut workspace.root, root.clone()), root).unwrap();
    expect(&workspace.run(&format!("{EDIT}{CHECK}"), &["--dry-run"]), json!({"exit": 0}));
    expect(&workspace.run(&format!("{EDIT}{CHECK}"), &[]), json!({"exit": 0}));
    expect(&workspace.run(CHECK, &["--mode=check", "--isolate"]), json!({"exit": 0}));
    for command in ["doctor", "log", "jobs", "gc"] {
        expect(&workspace.cli(&[command]), json!({"exit": 0}));
    }
}

#[test]
fn a_bad_argument_is_no_workflow_command() {
    let mut workspace = Workspace::new();
    workspace.env.push(("GITHUB_ACTIONS".into(), "true".into()));
    let (exit, said) = workspace.plain(&["run", "--mode", "x\n::error::forged", "-e", "1"]);
    assert!(exit == 2 && said.contains("forged") && !said.contains("\n::error::"), "{said}");
}
