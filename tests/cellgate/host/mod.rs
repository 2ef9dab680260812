//! The policy, the receipt and the record, whatever the tools.

mod approvals;
mod command_line;
mod crashes;
mod embedding;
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

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}
