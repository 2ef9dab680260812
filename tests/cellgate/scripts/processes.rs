//! The worker as the system sees it.

use std::fs;

use rustix::process::{Pid, Signal};
use serde_json::json;

use crate::harness::{Workspace, expect, finish, has, until};

/// Makes a file, as a sign that it runs, and then spins.
const SPIN: &str =
    "await tools.edit_project_files({changes: [{kind: 'create', path: 'running', content: ''}]}); for (;;);";

fn children(parent: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| status(pid, "PPid") == Some(parent.to_string())).collect()
}

fn status(pid: u32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
}

fn has_ended(pid: u32) -> bool {
    status(pid, "State").is_none_or(|state| state.starts_with('Z'))
}

fn kill(pid: u32) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
}

fn worker_of(host: u32, workspace: &Workspace) -> u32 {
    until("the script to run", || workspace.path("running").exists());
    let is_worker = |pid: &u32| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|it| it.ends_with(b"worker\0"));
    children(host).into_iter().find(is_worker).unwrap()
}

#[test]
fn a_spinning_worker_holds_nothing_and_dies_with_its_host() {
    let workspace = Workspace::new();
    let cell = workspace.cell(SPIN, &[]);
    // The shell leaves descriptor 7 open for the host, as a careless parent would.
    let mut shell = workspace.program("sh");
    let mut host = shell
        .args(["-c", r#"exec "$@" 7<.gitignore"#, "sh"])
        .arg(cell.get_program())
        .args(cell.get_args())
        .spawn()
        .unwrap();
    let worker = worker_of(host.id(), &workspace);

    let environment = fs::read(format!("/proc/{worker}/environ"));
    let descriptors = fs::read_dir(format!("/proc/{worker}/fd")).map(Iterator::count);
    let confinement = ["Seccomp", "NoNewPrivs", "CapEff", "NSpgid"].map(|field| status(worker, field).unwrap());
    host.kill().unwrap();
    host.wait().unwrap();

    assert_eq!((environment.unwrap().len(), descriptors.unwrap()), (0, 3));
    assert_eq!(confinement, ["2", "1", "0000000000000000", &worker.to_string()]);
    until("the worker to die", || has_ended(worker));
}

#[test]
fn a_killed_worker_is_a_result_with_the_receipt() {
    let workspace = Workspace::new();
    let host = workspace.start(SPIN, &[]);
    kill(worker_of(host.id(), &workspace));
    let wanted = json!({"message": has("ended without a result"), "effect_receipt": {"known_results": 1}});
    expect(&finish(host)["output"], wanted);
}

#[tokio::test]
async fn dead_idle_workers_and_a_dead_fork_server_are_replaced() {
    // A name of its own tells this test's processes from those of the others.
    let workspace = Workspace::new();
    let executable = workspace.outside.join("helper");
    std::os::unix::fs::symlink(crate::harness::BINARY, &executable).unwrap();
    let builder = cellgate::Runtime::builder(&workspace.root).state_folder(workspace.state());
    let runtime = builder.worker_executable(&executable).ready_workers(2).build().unwrap();
    let run = async || json!(runtime.run(cellgate::Request::new(cellgate::Mode::Read, "7")).await.output);
    let is_ours = |pid: &u32| {
        fs::read(format!("/proc/{pid}/cmdline"))
            .is_ok_and(|it| it.starts_with(executable.as_os_str().as_encoded_bytes()))
    };

    for server_too in [false, true] {
        for _ in 0..10 {
            expect(&run().await, json!({"result": 7}));
        }
        let server = children(std::process::id()).into_iter().find(is_ours).unwrap();
        // Used workers are gone and reaped: only the two that are ready wait for a script.
        let is_waiting = |&pid: &u32| status(pid, "State").is_some_and(|it| it.starts_with('S'));
        let mut idle = Vec::new();
        until("two idle workers", || {
            idle = children(server);
            idle.len() == 2 && idle.iter().all(is_waiting) && is_waiting(&server)
        });
        let victims: Vec<_> = idle.into_iter().chain(server_too.then_some(server)).collect();
        victims.iter().copied().for_each(kill);
        until("them to die", || victims.iter().copied().all(has_ended));
        expect(&run().await, json!({"result": 7}));
    }
}
