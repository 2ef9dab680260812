//! The policy, the receipt and the record, whatever the tools.

mod approvals;
mod command_line;
mod crashes;
mod injected;
mod keys;
mod late;
mod limits;
mod losses;
mod policy;
mod replay;
mod revert;
mod stored;
mod strain;

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Workspace, until};

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Starts a cell and waits until its host has paused at the fail point `point`.
fn start_paused_at(workspace: &Workspace, point: &str, source: &str, flags: &[&str]) -> Child {
    let pause = format!("{point}=pause:{}", workspace.outside.join("pause").display());
    let child = workspace.cell(source, flags).env("CELLGATE_FAIL_POINT", pause).spawn().unwrap();
    until(point, || workspace.outside.join("pause.reached").exists());
    child
}

fn unpause(workspace: &Workspace) {
    workspace.file_outside("pause.go", "");
}
