//! The host's side of a parser process. All calls block.

use std::collections::BTreeSet;
use std::io::{self, PipeWriter, Read, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::protocol::{Request, Task};
use super::{Language, Query, Searched, Symbol};
use crate::base::helper::Role;
use crate::base::{naming_process_limit, poll};
use crate::cell::Limits;

const TICK: Duration = Duration::from_millis(100);
const MAX_REPLY_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Unparsed {
    /// The parser is well, and says why it cannot do this.
    #[error("{0}")]
    Refused(String),
    #[error("the parser died on it; it may need more than limits.memory_mib")]
    Died,
    #[error("the parser took more than limits.script_seconds over it")]
    TooSlow,
    #[error("the cell ended first")]
    Abandoned,
    #[error("no parser could be started: {0}")]
    NotStarted(io::Error),
}

/// It starts its process on first use, and again after any failure.
pub struct Parser<'a> {
    executable: &'a Path,
    limits: Limits,
    is_abandoned: &'a (dyn Fn() -> bool + Sync),
    process: Option<Process>,
}

struct Process {
    child: Child,
    prepared: BTreeSet<Language>,
    /// The kernel kills the process when this closes.
    _lifeline: PipeWriter,
}

impl<'a> Parser<'a> {
    pub fn new(executable: &'a Path, limits: Limits, is_abandoned: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { executable, limits, is_abandoned, process: None }
    }

    /// Gives text that every match holds, so that a file without it need not be parsed.
    pub fn prepare(&mut self, query: &Query, language: Language) -> Result<String, Unparsed> {
        let needle = self.ask(language, Task::Prepare(query.clone()), "")?;
        self.process.iter_mut().for_each(|it| _ = it.prepared.insert(language));
        Ok(needle)
    }

    /// One parser serves one `query`.
    pub fn search(&mut self, query: &Query, language: Language, text: &str, most: usize) -> Result<Searched, Unparsed> {
        if !self.process.as_ref().is_some_and(|it| it.prepared.contains(&language)) {
            self.prepare(query, language)?;
        }
        self.ask(language, Task::Search(most), text)
    }

    pub fn outline(&mut self, language: Language, text: &str) -> Result<Vec<Symbol>, Unparsed> {
        self.ask(language, Task::Outline, text)
    }

    fn ask<T: DeserializeOwned>(&mut self, language: Language, task: Task, text: &str) -> Result<T, Unparsed> {
        let mut process = self.process.take().map_or_else(|| self.start(), Ok).map_err(Unparsed::NotStarted)?;
        process.send(&Request { language, task, text_bytes: text.len() }, text).map_err(|_| Unparsed::Died)?;
        let reply: Result<T, String> = serde_json::from_slice(&self.hear(&mut process)?).map_err(|_| Unparsed::Died)?;
        self.process = Some(process);
        reply.map_err(Unparsed::Refused)
    }

    fn hear(&self, process: &mut Process) -> Result<Vec<u8>, Unparsed> {
        let output = process.child.stdout.as_mut().ok_or(Unparsed::Died)?;
        let (asked, mut reply, mut buffer) = (Instant::now(), Vec::new(), [0; 64 << 10]);
        while !reply.ends_with(b"\n") {
            if (self.is_abandoned)() {
                return Err(Unparsed::Abandoned);
            }
            if asked.elapsed().as_secs() >= self.limits.script_seconds.max(1) {
                return Err(Unparsed::TooSlow);
            }
            if poll::is_readable(&*output, TICK) {
                let length = output.read(&mut buffer).ok().filter(|it| *it > 0 && reply.len() < MAX_REPLY_BYTES);
                reply.extend(&buffer[..length.ok_or(Unparsed::Died)?]);
            }
        }
        Ok(reply)
    }

    fn start(&self) -> io::Result<Process> {
        let (theirs, lifeline) = io::pipe()?;
        let mut command = Role::Parser.command(self.executable);
        command.arg(self.limits.memory_mib.to_string()).env_clear();
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(theirs).spawn();
        Ok(Process { child: child.map_err(naming_process_limit)?, prepared: BTreeSet::new(), _lifeline: lifeline })
    }
}

impl Process {
    fn send(&mut self, request: &Request, text: &str) -> io::Result<()> {
        let message = [&serde_json::to_vec(request)?[..], b"\n", text.as_bytes()].concat();
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&message)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
