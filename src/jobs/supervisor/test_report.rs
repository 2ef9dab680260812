//! The JUnit report that a step wrote. It lies in the step's view, so a confined command fetches it.

use std::io::{BufReader, Read, Seek};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::base::poll::is_readable;
use crate::confine::{Launch, Sandbox, SandboxError};
use crate::sandbox::Streams;
use crate::toolchains::{Findings, Invocation, read_junit};

const MOST_BYTES: u64 = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(10);
/// A file's time may lag the clock by this much.
const TICK: Duration = Duration::from_millis(10);

/// `path` is a file, or a folder of them. One that is older than the step is of other bytes, and does not count.
pub fn read(sandbox: &Sandbox, step: &Invocation, path: &str, began: SystemTime) -> Result<Findings, String> {
    let reports = fetch(sandbox, path, began).map_err(|error| error.to_string())?;
    match read_junit(BufReader::new(reports.take(MOST_BYTES)), sandbox.root(), &step.base) {
        Ok(Some(findings)) => Ok(findings),
        Ok(None) => Err("this run did not write it".into()),
        Err(error) => Err(error.to_string()),
    }
}

fn fetch(sandbox: &Sandbox, path: &str, began: SystemTime) -> Result<std::fs::File, SandboxError> {
    let (mark, mut reports) = (tempfile::tempfile()?, tempfile::tempfile()?);
    mark.set_modified(began - TICK)?;
    let path = if path.starts_with('/') { path.into() } else { format!("./{path}") };
    let command = ["find", "-H", &path, "-type", "f", "(", "-name", "*.xml", "-o", "-path", &path, ")"];
    let command = command.into_iter().chain(["-newer", "/dev/stdin", "-exec", "cat", "{}", "+"]);
    let launch = Launch { command: command.map(String::from).collect(), ..Launch::default() };
    let streams = Streams { stdin: mark.into(), stdout: reports.try_clone()?.into(), stderr: Stdio::null() };
    let finder = sandbox.spawn(&launch, streams)?;
    is_readable(&finder, PATIENCE);
    drop(finder);
    reports.rewind()?;
    Ok(reports)
}
