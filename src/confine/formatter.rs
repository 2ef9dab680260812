//! Formatting planned content. A formatter is confined, reads stdin and writes stdout: no file changes.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::{Launch, Sandbox, SandboxError, Terms};
use crate::base::{Beside, beside, shorten};
use crate::project::Context;
use crate::sandbox::Streams;
use crate::toolchains::{Formatter, PlanError, formatter_for, printable};

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_AT_ONCE: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("cannot format {path}: {cause}")]
pub struct FormatError {
    pub path: String,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{0}, or leave out `format`")]
    Missing(#[from] PlanError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error("{program} {problem}; mend the new text, or leave out `format`")]
    Failed { program: String, problem: String },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the cell ended first")]
    Closed,
}

impl FormatError {
    pub fn kind(&self) -> &'static str {
        match &self.cause {
            Cause::Missing(_) | Cause::Sandbox(SandboxError::ProgramNotFound(_)) => "formatter_missing",
            Cause::Sandbox(error) => error.failure_kind(),
            Cause::Failed { .. } | Cause::Io(_) => "format_failed",
            Cause::Closed => "frontend_closed",
        }
    }
}

/// The formatted content of each file, or `None` where the project has no formatter for its kind.
/// Paths are relative to the workspace, and need not exist yet.
pub fn format(call: &Context, files: &[(&str, &[u8])]) -> Result<Vec<Option<Vec<u8>>>, FormatError> {
    let blame = |index: usize, cause: Cause| FormatError { path: files[index].0.to_owned(), cause };
    let mut work = Vec::new();
    for (index, (path, _)) in files.iter().enumerate() {
        let launch =
            launch(call.project.workspace.root(), Path::new(path)).map_err(|error| blame(index, error.into()))?;
        work.extend(launch.map(|launch| (index, launch)));
    }
    let mut formatted = vec![None; files.len()];
    let Some((first, _)) = work.first() else { return Ok(formatted) };
    let sandbox = Sandbox::open(&Terms::for_formatter(&call.project)).map_err(|error| blame(*first, error.into()))?;
    let (next, failed) = (AtomicUsize::new(0), AtomicBool::new(false));
    let worker = || {
        let turns = std::iter::from_fn(|| work.get(next.fetch_add(1, Ordering::Relaxed)));
        let results = turns.take_while(|_| !failed.load(Ordering::Relaxed)).map(|(index, launch)| {
            let limit = call.project.config.limits.file_bytes;
            let result =
                if call.is_closed() { Err(Cause::Closed) } else { run(&sandbox, launch, files[*index].1, limit) };
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
            (*index, result)
        });
        results.collect::<Vec<_>>()
    };
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_AT_ONCE).min(work.len());
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..workers).map(|_| beside(scope, worker)).collect();
        let mut results = worker();
        results.extend(others.into_iter().flat_map(Beside::finish));
        results
    });
    results.sort_by_key(|(index, _)| *index);
    for (index, result) in results {
        formatted[index] = Some(result.map_err(|cause| blame(index, cause))?);
    }
    Ok(formatted)
}

fn launch(root: &Path, path: &Path) -> Result<Option<Launch>, PlanError> {
    let launch = |Formatter { program, arguments, folder }| Launch {
        command: [program].into_iter().chain(arguments).collect(),
        cwd: folder,
        env: Vec::new(),
    };
    Ok(formatter_for(root, path)?.map(launch))
}

/// Nameless files stand in for pipes, so that nothing can block on a full one or keep one open.
fn run(sandbox: &Sandbox, launch: &Launch, content: &[u8], limit: u64) -> Result<Vec<u8>, Cause> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(content)?;
    stdin.rewind()?;
    let streams =
        Streams { stdin: stdin.into(), stdout: stdout.try_clone()?.into(), stderr: stderr.try_clone()?.into() };
    let process = sandbox.spawn(launch, streams)?;
    let failed = |problem: String| {
        let program = launch.command[0].rsplit('/').next().unwrap_or_default().to_owned();
        Err(Cause::Failed { program, problem })
    };
    let deadline = Instant::now() + TIMEOUT;
    while !crate::base::poll::is_readable(&process, deadline.saturating_duration_since(Instant::now())) {
        if Instant::now() >= deadline {
            return failed(format!("took more than {} s", TIMEOUT.as_secs()));
        }
    }
    if !process.wait()?.status.success() {
        let said = read_back(stderr, 4000)?;
        return failed(format!("said: {}", shorten(printable(&String::from_utf8_lossy(&said)).trim(), 1500)));
    }
    let formatted = read_back(stdout, limit.saturating_add(1))?;
    if formatted.len() as u64 > limit {
        return failed(format!("made it larger than limits.file_bytes ({limit})"));
    }
    if formatted.is_empty() && !content.trim_ascii().is_empty() {
        return failed("printed nothing".into());
    }
    Ok(formatted)
}

fn read_back(mut file: File, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
