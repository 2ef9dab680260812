//! Starting the command, and staying with it until nothing of it is left.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, getrlimit, kill_process_group, setrlimit};

use super::platform::{self, Broker, Confinement};
use super::watched::Watched;
use crate::base::{PROCESS_LIMIT, detach};
use crate::sandbox::protocol::{Blueprint, Ceilings, End, Offered, Start, receive, send};

/// How often the tree's memory and processes are counted.
const CENSUS: Duration = Duration::from_millis(200);
const KILL_AGAIN: Duration = Duration::from_millis(2);
/// Stands for any failure between fork and exec, where only a number gets back. Exec never gives it.
const NOT_CONFINED: i32 = libc::ENOTRECOVERABLE;

enum Event {
    MainEnded(i32),
    AllEnded,
    Terminate,
    Kill,
}

pub fn attend(socket: &UnixStream, confinement: Confinement) {
    platform::adopt_orphans();
    let Ok(plan) = send(socket, &Offered::Ok(confinement.offer().clone())).and_then(|()| receive::<Blueprint>(socket))
    else {
        return;
    };
    let (sender, events) = mpsc::channel();
    let (main, broker, watched, started) = match start(&plan, confinement, || start_watchers(socket, sender)) {
        Ok(started) => started,
        Err(refusal) => return drop(send(socket, &refusal)),
    };
    let _ = send(socket, &Start::Running);
    let _ = started.send(main);
    let end = watch(main, plan.limits, &events, &watched);
    broker.finish();
    if let Some(end) = end {
        let _ = send(socket, &end);
    }
}

/// They start before the command, since it could use up the last of the user's processes. Send them its id.
fn start_watchers(socket: &UnixStream, events: Sender<Event>) -> io::Result<Sender<Pid>> {
    let (requests, reaped, (started, main)) = (socket.try_clone()?, events.clone(), mpsc::channel());
    detach(move || main.iter().take(1).for_each(|main| reap(main, &reaped)))?;
    detach(move || listen(requests, &events))?;
    Ok(started)
}

fn start(
    plan: &Blueprint,
    confinement: Confinement,
    start_watchers: impl FnOnce() -> io::Result<Sender<Pid>>,
) -> Result<(Pid, Broker, Watched<'_>, Sender<Pid>), Start> {
    let failed = |error: io::Error| Start::Failed(error.to_string());
    let (program, arguments) = plan.command.split_first().ok_or(Start::NotFound)?;
    let (mut restrict, broker) = confinement.prepare(plan).map_err(failed)?;
    std::env::set_current_dir(&plan.cwd).map_err(crate::sandbox::at(&plan.cwd)).map_err(failed)?;
    let watched = Watched::from_now(&plan.watched);
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(plan.environment.iter().cloned()).process_group(0);
    let cpu_secs = plan.limits.cpu_secs;
    broker.start().map_err(failed)?;
    let started = start_watchers().map_err(failed)?;
    // SAFETY: the other threads are the broker's and the watchers'. Until the child runs they share no lock with it but
    // the allocator's, which the C library carries safely across a fork.
    unsafe {
        command.pre_exec(move || {
            super::set_signals(libc::SIG_DFL);
            lower(Resource::Core, 0, 0);
            // SIGXCPU comes at the first figure and tells the cause; SIGKILL at the second.
            lower(Resource::Cpu, cpu_secs, cpu_secs.saturating_add(2));
            restrict().map_err(|_| io::Error::from_raw_os_error(NOT_CONFINED))
        });
    }
    match command.spawn() {
        Ok(child) => Ok((Pid::from_child(&child), broker, watched, started)),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(Start::Failed(PROCESS_LIMIT.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Start::NotFound),
        // A search of the PATH says this when it finds nothing and one folder was closed to it.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !is_present(program, plan) => {
            Err(Start::NotFound)
        }
        Err(error) if error.raw_os_error() == Some(NOT_CONFINED) => {
            Err(Start::Failed("the kernel refused to restrict the process".into()))
        }
        Err(error) => Err(Start::Failed(format!(
            "`{program}` cannot be run: {error}; it must be executable, and in the workspace, on the PATH or in \
             `readable` under [sandbox]"
        ))),
    }
}

fn is_present(program: &str, plan: &Blueprint) -> bool {
    let search = plan.environment.iter().filter(|(name, _)| name == "PATH");
    program.contains('/') || search.flat_map(|(_, it)| std::env::split_paths(it)).any(|it| it.join(program).exists())
}

pub fn lower(resource: Resource, soft: u64, hard: u64) {
    let now = getrlimit(resource);
    let least = |now: Option<u64>, wanted: u64| Some(now.map_or(wanted, |it| it.min(wanted)));
    let _ = setrlimit(resource, Rlimit { current: least(now.current, soft), maximum: least(now.maximum, hard) });
}

fn reap(main: Pid, events: &Sender<Event>) {
    loop {
        match retry_on_intr(|| rustix::process::wait(WaitOptions::empty())) {
            Ok(Some((pid, status))) if pid == main => drop(events.send(Event::MainEnded(status.as_raw()))),
            Err(Errno::CHILD) => return drop(events.send(Event::AllEnded)),
            _ => {}
        }
    }
}

fn listen(mut socket: UnixStream, events: &Sender<Event>) {
    while socket.read_exact(&mut [0]).is_ok() {
        let _ = events.send(Event::Terminate);
    }
    let _ = events.send(Event::Kill);
}

fn watch(main: Pid, limits: Ceilings, events: &Receiver<Event>, watched: &Watched) -> Option<End> {
    let (mut status, mut limit) = (None, None);
    let (mut graceful, mut killing) = (false, false);
    loop {
        match events.recv_timeout(if killing { KILL_AGAIN } else { CENSUS }) {
            Ok(Event::AllEnded) => break,
            Ok(Event::MainEnded(raw)) => {
                status = Some(raw);
                killing |= !graceful;
            }
            Ok(Event::Terminate) => {
                graceful = true;
                platform::signal_tree(main, Signal::TERM);
            }
            Ok(Event::Kill) => killing = true,
            Err(_) if killing => platform::signal_tree(main, Signal::KILL),
            Err(_) => {
                limit = exceeded(limits);
                killing = limit.is_some();
            }
        }
    }
    if !platform::ADOPTS_ORPHANS {
        let _ = kill_process_group(main, Signal::KILL);
    }
    let status = status?;
    let signal = libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status));
    let limit = match signal {
        Some(libc::SIGXCPU) => Some(over(limits.cpu_secs, "s of CPU time", "cpu_secs")),
        _ => limit.filter(|_| status != 0),
    };
    Some(End { status, limit, uses: watched.uses() })
}

fn exceeded(limits: Ceilings) -> Option<String> {
    let usage = platform::usage();
    let memory_mib = limits.memory_mib.unwrap_or_else(|| platform::machine_memory_mib() / 4 * 3);
    if usage.memory_mib > memory_mib {
        return Some(over(memory_mib, "MiB of memory", "memory_mib"));
    }
    (usage.threads > limits.processes).then(|| over(limits.processes, "processes and threads", "processes"))
}

fn over(allowed: u64, unit: &str, key: &str) -> String {
    format!("The sandbox killed it for using more than {allowed} {unit}. To allow more, set `{key}` under [sandbox].")
}
