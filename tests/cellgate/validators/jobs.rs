//! Jobs that outlive their cells: hand-off, the queue, observing, stopping and loss.

use std::fs::File;
use std::io::Read;

use serde_json::{Value, json};

use crate::harness::{ABSENT, CHECK, EDIT, GATED, Workspace, expect, finish, has, until};

fn gated() -> Workspace {
    let workspace = Workspace::new();
    workspace.validator(GATED, "");
    workspace
}

/// A validator that holds a named pipe open, as does a child of it, so that the pipe shows their lives.
fn holding_a_pipe() -> Workspace {
    let workspace = Workspace::new();
    assert!(workspace.program("mkfifo").arg("gate/pipe").status().unwrap().success());
    workspace.validator(&format!("exec 3> gate/pipe; ({GATED}) & wait"), "");
    workspace
}

fn await_death(mut pipe: File) {
    let reader = std::thread::spawn(move || pipe.read(&mut [0]));
    until("every process of the validator to end", || reader.is_finished());
}

fn await_start(workspace: &Workspace) -> File {
    let path = workspace.path("gate/pipe");
    let opener = std::thread::spawn(|| File::open(path));
    until("the validator to start", || opener.is_finished());
    opener.join().unwrap().unwrap()
}

fn signal(name: &str, process: &str) {
    assert!(
        std::process::Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success()
    );
}

/// The supervisors that `host` has started and not reaped. A zombie is known by leading a session.
#[cfg(target_os = "linux")]
fn supervisors_of(host: u32) -> Vec<String> {
    let text = |process: &str, name| std::fs::read_to_string(format!("/proc/{process}/{name}")).unwrap_or_default();
    let is_supervisor = |process: &String| {
        let stat = text(process, "stat");
        let fields: Vec<_> = stat.rsplit(") ").next().unwrap().split(' ').collect();
        let [state, parent, _, session, ..] = fields[..] else { return false };
        parent == host.to_string()
            && session == process
            && (state == "Z" || text(process, "cmdline").contains("supervisor"))
    };
    let processes = std::fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    processes.filter(is_supervisor).collect()
}

#[test]
fn a_hand_off_gives_the_exact_call_that_picks_the_job_up() {
    let workspace = Workspace::new();
    workspace.validator(&format!("echo 'a.c:1:2: error: wrong'; {GATED}"), "");
    let done = workspace.run(&format!("{EDIT}{CHECK} return check"), &["--handoff-after", "0"]);
    let entry = &done["output"]["effect_receipt"]["children"][1];
    expect(entry, json!({"outcome": "job_handoff", "success": ABSENT}));
    expect(
        &done,
        json!({"exit": 4, "output": {"result": {"success": true, "output": {
            "execution_state": "pending", "passed": ABSENT, "job_id": entry["job_id"], "continuation": entry["continuation"]}}}}),
    );
    workspace.release(5);
    expect(
        &workspace.call("observe_jobs", entry["continuation"]["arguments"].clone())["output"]["items"],
        json!([{"job_id": entry["job_id"], "success": true, "output": {
            "status": "failed", "terminal": true, "exit_code": 5, "stdout_tail": "a.c:1:2: error: wrong\n",
            "validation": {"passed": false, "effective_timeout_secs": 600, "sync_wait_secs": 0,
                           "diagnostics": {"diagnostics": [{"file": "a.c"}]}, "workspace_audit": {"status": "clean"}}}}]),
    );
    assert_eq!(workspace.starts(), 1);
}

#[test]
fn four_run_at_once_and_the_rest_start_in_order() {
    let workspace = gated();
    let ids: Vec<_> = (0..7).map(|_| workspace.hand_off(&[])).collect();
    let statuses = || ids.iter().map(|id| workspace.job_now(id)["status"].take()).collect::<Value>();
    let stop = |id| workspace.call("stop_job", json!({"job_id": id, "confirm": true}));
    until("four to start", || workspace.starts() == 4);
    assert_eq!(statuses(), json!(["running", "running", "running", "running", "queued", "queued", "queued"]));
    expect(&stop(&ids[4]), json!({"output": {"status": "stopped"}}));
    expect(&stop(&ids[1]), json!({"output": {"status": "stopped"}}));
    until("a fifth to start", || workspace.starts() == 5);
    assert_eq!(statuses(), json!(["running", "stopped", "running", "running", "stopped", "running", "queued"]));
    workspace.release(0);
    let items: Vec<_> = ids.iter().map(|id| json!({"job_id": id})).collect();
    workspace.call("observe_jobs", json!({"items": items, "wait_secs": 55, "wake_on": "all_terminal"}));
    assert_eq!(workspace.listed_jobs(json!({"status": "completed"})).as_array().unwrap().len(), 5);
    assert_eq!(workspace.starts(), 6);
}

#[test]
fn stopping_needs_confirmation_and_ends_every_process() {
    let workspace = holding_a_pipe();
    let cell = workspace.start(&format!("{EDIT}{CHECK} return check"), &[]);
    let pipe = await_start(&workspace);
    let id = workspace.listed_jobs(json!({}))[0]["job_id"].take();
    let stop = |confirm| workspace.call("stop_job", json!({"job_id": id, "confirm": confirm}));
    expect(&stop(false), json!({"success": false, "error": has("`confirm`")}));
    expect(&workspace.listed_jobs(json!({})), json!([{"status": "running"}]));
    expect(&stop(true), json!({"success": true, "output": {"status": "stopped", "already_ended": false}}));
    await_death(pipe);
    expect(
        &finish(cell)["output"],
        json!({"verdict": "failed", "result": {"output": {"failure_kind": "stopped", "killed_by_host": true, "exit_code": ABSENT}},
               "effect_receipt": {"children": [{}, {"outcome": "known_result", "success": false}]}}),
    );
    expect(&stop(true), json!({"success": true, "output": {"already_ended": true}}));
}

#[test]
fn no_validator_outlives_the_workspace_of_its_test() {
    let workspace = Workspace::new();
    assert!(workspace.program("mkfifo").arg("gate/pipe").status().unwrap().success());
    // Unlike a gated one, this validator does not notice that its folder is gone.
    workspace.validator("exec sleep 300 3> gate/pipe", "");
    workspace.hand_off(&[]);
    let pipe = await_start(&workspace);
    drop(workspace);
    await_death(pipe);
}

#[test]
fn cancelling_a_cell_stops_its_job() {
    let workspace = holding_a_pipe();
    let cell = workspace.start(&format!("{EDIT}{CHECK}"), &[]);
    let pipe = await_start(&workspace);
    signal("INT", &cell.id().to_string());
    expect(
        &finish(cell),
        json!({"exit": 130, "output": {"failure_kind": "cancelled",
               "effect_receipt": {"children": [{}, {"outcome": "known_result", "success": false}]}}}),
    );
    await_death(pipe);
    expect(&workspace.listed_jobs(json!({})), json!([{"status": "stopped"}]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_validator_dies_with_its_supervisor_and_the_job_is_lost() {
    let workspace = holding_a_pipe();
    let cell = workspace.start(&format!("{EDIT}{CHECK} return check"), &[]);
    let pipe = await_start(&workspace);
    until("the validator", || workspace.starts() == 1);
    signal("KILL", &supervisors_of(cell.id())[0]);
    await_death(pipe);
    expect(
        &finish(cell),
        json!({"exit": 3, "output": {"result": {"success": false, "output": {"execution_state": "outcome_unknown"}},
               "effect_receipt": {"children": [{}, {"outcome": "outcome_unknown", "success": ABSENT}]}}}),
    );
    let id = workspace.listed_jobs(json!({"status": "lost"}))[0]["job_id"].take();
    expect(
        &workspace.job_at_its_end(id.as_str().unwrap()),
        json!({"status": "lost", "terminal": true, "exit_code": ABSENT, "validation": {"passed": ABSENT}}),
    );
    assert_eq!((workspace.starts(), workspace.evidence_status()), (1, json!("not_run")));
}

#[cfg(target_os = "linux")]
#[test]
fn make_does_not_trust_what_a_lost_job_left_half_made() {
    let workspace = holding_a_pipe();
    workspace.write(".gitignore", "gate/\nobjs/\n");
    workspace.write("objs/other", "");
    let recipe = format!("exec 3<> gate/pipe; echo half > $@; {}", GATED.replace('$', "$$"));
    workspace.write("Makefile", format!("objs/all: Makefile\n\t{recipe}\n"));
    workspace.validator("make", "");
    let cell = workspace.start(CHECK, &["--mode=check"]);
    let pipe = await_start(&workspace);
    until("the recipe", || workspace.starts() == 1);
    signal("KILL", &supervisors_of(cell.id())[0]);
    await_death(pipe);
    expect(&finish(cell), json!({"exit": 3}));
    assert_eq!(workspace.read("objs/all"), "half\n");

    workspace.release(1);
    expect(&workspace.run(CHECK, &["--mode=check"])["output"], json!({"verdict": "failed"}));
    assert_eq!(workspace.starts(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_reaps_the_supervisor_of_a_job_that_it_handed_off() {
    use std::io::Write;

    let workspace = Workspace::new();
    workspace.validator(GATED, "[limits]\nhandoff_secs = 1");
    let mut server = workspace.command(&["serve"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let cell = json!({"name": "execute_effectful_code_mode", "arguments": {"source": CHECK}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": cell}),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    let mut replies = std::io::BufRead::lines(std::io::BufReader::new(server.stdout.take().unwrap()));
    assert!(replies.nth(1).unwrap().unwrap().contains("job_handoff"));
    assert_eq!(supervisors_of(server.id()).len(), 1);
    workspace.release(0);
    until("the supervisor to be reaped", || supervisors_of(server.id()).is_empty());
    drop(server.stdin.take());
    server.wait().unwrap();
}

#[test]
fn a_log_is_followed_by_its_offset() {
    let workspace = Workspace::new();
    workspace.validator(&format!("printf 'one\\ntwo\\n'; ({GATED}); echo three >&2"), "");
    let id = workspace.hand_off(&[]);
    let follow = |offset: u64, wake_on| {
        let arguments = json!({"items": [{"job_id": id, "log_offset": offset}], "wait_secs": 55, "wake_on": wake_on, "tail_lines": 1});
        workspace.call("observe_jobs", arguments)["output"]["items"][0]["output"].take()
    };
    expect(&follow(0, "change"), json!({"status": "running", "log": {"text": "one\ntwo\n", "next_offset": 8}}));
    workspace.release(0);
    expect(
        &follow(8, "terminal"),
        json!({"stdout_tail": "two\n", "stderr_tail": "three\n", "log": {"text": "three\n", "has_more": false}}),
    );
}

#[test]
fn a_workspace_sees_its_own_jobs_alone() {
    let (workspace, mut other) = (gated(), Workspace::new());
    other.env.push(("CELLGATE_STATE_DIR".into(), workspace.state().display().to_string()));
    let (first, second) = (workspace.hand_off(&["--session", "a"]), workspace.hand_off(&[]));
    let brief = json!({"source_state": {"freshness": "unproven", "start_fence": ABSENT}});
    expect(&workspace.listed_jobs(json!({})), json!([{"job_id": second, "validation": brief}, {"job_id": first}]));
    expect(&workspace.listed_jobs(json!({"session_id": "a"})), json!([{"job_id": first}]));
    expect(&workspace.call("list_jobs", json!({"limit": 1}))["output"], json!({"jobs": [{}], "truncated": true}));
    assert_eq!(other.listed_jobs(json!({})), json!([]));
    expect(&other.job_at_its_end(&first), json!({"reason_code": "not_found"}));
    expect(&other.call("stop_job", json!({"job_id": first, "confirm": true})), json!({"success": false}));
    workspace.release(0);
    for id in [first, second] {
        expect(&workspace.job_at_its_end(&id), json!({"status": "completed"}));
    }
}
