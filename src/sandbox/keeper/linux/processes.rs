//! Finding, counting and signalling this process's descendants.

use std::collections::HashMap;
use std::fs;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group, set_child_subreaper};

use crate::sandbox::keeper::Usage;

struct Process {
    pid: Pid,
    group: i32,
    threads: u64,
}

/// A process whose parent dies becomes our child, so `setsid` and a double fork hide nothing.
pub fn adopt_orphans() {
    let _ = set_child_subreaper(Some(getpid()));
}

pub fn signal_tree(_main: Pid, signal: Signal) {
    if getpid().is_init() {
        // SAFETY: it takes no pointer. From process 1 of our namespace, -1 is all else in it.
        unsafe { libc::kill(-1, signal.as_raw()) };
    } else {
        signal_descendants(signal);
    }
}

pub fn signal_descendants(signal: Signal) {
    let own_group = rustix::process::getpgrp();
    for process in descendants() {
        let _ = kill_process(process.pid, signal);
        // A group catches the children that were forked since the scan. None spans two sessions.
        if let Some(group) = Pid::from_raw(process.group).filter(|it| signal == Signal::KILL && *it != own_group) {
            let _ = kill_process_group(group, signal);
        }
    }
}

pub fn usage() -> Usage {
    let private_pages = |process: &Process| {
        let sizes = fs::read_to_string(format!("/proc/{}/statm", process.pid.as_raw_pid())).ok()?;
        let mut pages = sizes.split(' ').skip(1).map(|it| it.parse::<u64>().ok());
        let (resident, shared) = (pages.next()??, pages.next()??);
        resident.checked_sub(shared)
    };
    let tree = descendants();
    let bytes = tree.iter().filter_map(private_pages).sum::<u64>() * rustix::param::page_size() as u64;
    Usage { memory_mib: bytes >> 20, threads: tree.iter().map(|it| it.threads).sum() }
}

pub fn machine_memory_mib() -> u64 {
    let machine = rustix::system::sysinfo();
    u64::try_from((u128::from(machine.totalram) * u128::from(machine.mem_unit)) >> 20).unwrap_or(u64::MAX)
}

fn descendants() -> Vec<Process> {
    let mut children = HashMap::<i32, Vec<Process>>::new();
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    for (parent, process) in pids.filter_map(|it| describe(it.file_name().to_str()?.parse().ok()?)) {
        children.entry(parent).or_default().push(process);
    }
    let mut found = children.remove(&getpid().as_raw_pid()).unwrap_or_default();
    let mut visited = 0;
    while let Some(process) = found.get(visited) {
        found.extend(children.remove(&process.pid.as_raw_pid()).unwrap_or_default());
        visited += 1;
    }
    found
}

/// The process's parent, and the process.
fn describe(pid: i32) -> Option<(i32, Process)> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The program's name comes in brackets, and may hold any byte.
    let after_name = str::from_utf8(&line[memchr::memrchr(b')', &line)? + 1..]).ok()?;
    let fields: Vec<_> = after_name.split_whitespace().collect();
    let (parent, group, threads) = (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?, fields.get(17)?);
    Some((parent, Process { pid: Pid::from_raw(pid)?, group, threads: threads.parse().ok()? }))
}
