//! The network, the limits, and the end of everything that a validator started.

use std::fs::File;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::{Level, attempts, each_level, each_level_from, shell};
use crate::harness::{CHECK, GATED, Workspace, expect, finish, has, until};

/// As [`each_level`], with `probe.c` built as `gate/probe`.
fn each_level_with_probe() -> impl Iterator<Item = (Level, Workspace)> {
    each_level().into_iter().inspect(|(_, workspace)| {
        workspace.write("gate/probe.c", include_str!("probe.c"));
        let built = workspace.program("cc").args(["gate/probe.c", "-o", "gate/probe"]).output().unwrap();
        assert!(built.status.success(), "{built:?}");
    })
}

fn daemon_lives(workspace: &Workspace) -> bool {
    File::open(workspace.path("gate/daemon")).unwrap().try_lock().is_err()
}

#[test]
fn the_hosts_ports_and_sockets_are_out_of_reach() {
    for (level, workspace) in each_level_with_probe() {
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let _socket = UnixListener::bind(workspace.outside.join("socket")).unwrap();
        let to_port = format!("gate/probe port {}", port.local_addr().unwrap().port());
        let (to_socket, exposed) = ("gate/probe socket ../socket", !level.confines());
        let to_own_port = ("gate/probe own-port", true);
        attempts(&workspace, "", &[(&to_port, exposed), (to_socket, exposed), to_own_port]);
        attempts(&workspace, "network = true", &[(&to_port, true), (to_socket, exposed)]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_validator_has_terminals_and_shared_memory_of_its_own_and_none_of_the_hosts() {
    use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};

    for (level, workspace) in each_level_with_probe() {
        let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        unlockpt(&terminal).unwrap();
        let to_terminal = format!("echo > {}", ptsname(&terminal, Vec::new()).unwrap().to_str().unwrap());
        let memory = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
        let (hosts, own) = (memory.path().display(), format!("{}.own", memory.path().display()));
        let (to_read, to_write) = (format!("cat {hosts}"), format!("test -e {hosts} && echo >> {hosts}"));
        let (to_own, exposed) = (format!("echo x > {own} && grep x {own}"), !level.confines());
        let cases = [(&*to_terminal, exposed), (&to_read, exposed), (&to_write, exposed), (&to_own, true)];
        attempts(
            &workspace,
            "",
            &[&cases[..], &[("gate/probe own-terminal", true), ("gate/probe interfaces", true)]].concat(),
        );
        assert_eq!(std::fs::remove_file(own).is_ok(), exposed);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_validator_has_no_privileges_and_cannot_look_into_the_host_when_confined() {
    for (_, workspace) in each_level_from(Level::Landlock) {
        let environment = format!("cat /proc/{}/environ", std::process::id());
        let cases = [
            ("grep -E 'CapPrm:.0{16}' /proc/self/status", true),
            ("grep -E 'NoNewPrivs:.1' /proc/self/status", true),
            ("cat /proc/$PPID/environ", false),
            (&environment, false),
        ];
        attempts(&workspace, "", &cases);
    }
}

#[test]
fn the_exit_code_is_the_main_processs_own() {
    for (_, workspace) in each_level() {
        expect(&shell(&workspace, "(exit 3) & exit 127", ""), json!({"exit_code": 127}));
        workspace.write("cellgate.toml", "[validators.check]\ncommand = ['no-such-program']");
        let missing = workspace.call("project_validate", json!({"action": "check"}));
        expect(&missing["output"], json!({"execution_state": "not_started", "failure_kind": "program_not_found"}));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_ends_with_the_validator() {
    for (_, workspace) in each_level_with_probe() {
        attempts(&workspace, "", &[("gate/probe daemon gate/daemon", true)]);
        assert!(!daemon_lives(&workspace));
    }
}

/// Kills the supervisor of the one validator that is running in `workspace`.
#[cfg(target_os = "linux")]
pub fn kill_supervisor(workspace: &Workspace) {
    use rustix::process::{Pid, Signal, kill_process};

    let parent = |pid: &i32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse::<i32>().ok())
    };
    let is_supervisor = |pid: &i32| {
        let arguments = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        arguments.starts_with(crate::harness::BINARY) && arguments.contains("\0supervisor")
    };
    let pids = std::fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    let mut ours =
        pids.filter(|pid| std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|it| it == workspace.root));
    let supervisor = ours.find_map(|pid| std::iter::successors(Some(pid), parent).find(is_supervisor)).unwrap();
    kill_process(Pid::from_raw(supervisor).unwrap(), Signal::KILL).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_ends_when_the_supervisor_is_killed() {
    for (_, workspace) in each_level_with_probe() {
        workspace.validator(&format!("gate/probe daemon gate/daemon; {GATED}"), "");
        let cell = workspace.start(CHECK, &["--mode", "check"]);
        until("the validator", || workspace.starts() == 1);
        assert!(daemon_lives(&workspace));
        kill_supervisor(&workspace);
        until("the daemon's end", || !daemon_lives(&workspace));
        expect(&finish(cell)["output"], json!({"verdict": "unknown"}));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_validator_that_passes_a_limit_is_killed_and_told_which() {
    let (_, workspace) = each_level_with_probe().last().unwrap();
    for (script, setting, key) in [
        ("gate/probe hold-mib 24 & gate/probe hold-mib 24", "memory_mib = 40", "`memory_mib`"),
        ("for _ in 1 2 3 4 5 6; do sleep 60 & done; wait", "processes = 5", "`processes`"),
        ("while :; do :; done", "cpu_secs = 1", "`cpu_secs`"),
    ] {
        let result = shell(&workspace, script, setting);
        expect(&result, json!({"passed": false, "error": has(key)}));
    }
}

/// As in a default Docker container, whose filter refuses `unshare`.
#[test]
#[cfg(target_os = "linux")]
fn the_level_falls_back_where_namespaces_are_forbidden() {
    use std::os::unix::process::CommandExt;

    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let (refused, architecture) = ([(libc::SYS_unshare, vec![])].into(), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, SeccompAction::Errno(1), architecture);
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    let (fallback, _) = each_level().into_iter().rfind(|(level, _)| *level < Level::Full).unwrap();
    let workspace = Workspace::new();
    workspace.validator("echo x >> gate/started; echo more >> src/example.txt; true", "");
    let mut cell = workspace.cell(&format!("{CHECK} return check.output"), &["--mode", "check"]);
    // SAFETY: installing a filter that is already built takes two system calls and no allocation.
    unsafe { cell.pre_exec(move || seccompiler::apply_filter(&filter).map_err(|_| std::io::Error::last_os_error())) };
    let result = &finish(cell.spawn().unwrap())["output"]["result"];
    expect(result, json!({"sandbox": fallback.name(), "sandbox_note": has("user namespaces")}));
    assert_eq!((workspace.starts(), workspace.read(crate::harness::FILE) == "before\n"), (1, fallback.confines()));
}
