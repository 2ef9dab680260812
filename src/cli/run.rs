//! `cellgate run`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};

use super::attend::{Patience, attend, present, recording_of};
use super::exit::Exit;
use super::files::{self, Destination};
use super::global::Global;
use super::terminal;
use crate::cell::{Mode, Request};
use crate::history::Recording;
use crate::project::Project;
use crate::report::{Report, github, junit};

#[derive(Args)]
pub struct Run {
    /// The script, or - for standard input
    #[arg(required_unless_present = "eval")]
    file: Option<PathBuf>,
    /// The script itself
    #[arg(short, long, value_name = "SOURCE", conflicts_with = "file", allow_hyphen_values = true)]
    eval: Option<String>,
    /// Which tools the cell may call [default: edit]
    #[arg(long, value_enum)]
    mode: Option<ModeName>,
    /// Work in this draft, and make it if need be
    #[arg(long, value_name = "NAME")]
    draft: Option<String>,
    /// A JSON file that the script sees as `input`
    #[arg(long, value_name = "FILE.json")]
    input: Option<PathBuf>,
    /// The same cell with the same key never runs twice
    #[arg(long)]
    key: Option<String>,
    /// A label that groups cells and their evidence
    #[arg(long, default_value = Request::DEFAULT_SESSION)]
    session: String,
    /// The wall clock [default: none]
    #[arg(long, value_name = "N", value_parser = milliseconds)]
    timeout_ms: Option<u64>,
    #[command(flatten)]
    patience: Patience,
    /// Take the edit back if the verdict is failed
    #[arg(long)]
    revert_on_failure: bool,
    /// Validate a frozen snapshot, so that a pass is proven
    #[arg(long)]
    isolate: bool,
    /// Edit and validate a private copy
    #[arg(long)]
    dry_run: bool,
    /// Fail unless a file really changed, a validator passed after the edit, or both
    #[arg(long, value_enum, value_delimiter = ',')]
    require: Vec<Requirement>,
    /// Write the cell's recording, which holds the text that it read
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Write a JUnit report, with a case for the script, each effect and each failed test
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    /// Reads only
    Read,
    /// Reads and validators
    Check,
    /// Reads, one mutation, and validators after it
    Edit,
    /// Any edits, commands and validators in a private draft, and then its landing
    Draft,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Requirement {
    Change,
    Validation,
}

impl Run {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let request = self.request()?;
        let runtime = global.builder().ready_workers(0).expecting_a_script().build()?;
        let record = self.record.as_deref().map(|path| Destination::open("--record", path)).transpose()?;
        let junit = self.junit.as_deref().map(|path| Destination::open("--junit", path)).transpose()?;
        let (mut result, cancelled) =
            attend(&runtime, global, async |caller| runtime.run_as(request, caller).await).await?;
        // A report takes only diffs and diagnostics from the recording, and those come of effects.
        let is_reported = junit.is_some() || !global.json || github::is_running();
        let is_wanted = record.is_some() || is_reported && result.output.effect_receipt.is_some();
        let recording = is_wanted.then(|| recording_of(&runtime, &result)).flatten();
        if let Some(destination) = record.filter(|_| result.output.cell_id.is_some()) {
            let text = recording.as_ref().map(Recording::to_json).context("the journal lacks the cell");
            if let Err(error) = text.and_then(|text| destination.write(&text)) {
                result.output.warn(format!("no recording was written: {error:#}"));
            }
        }
        if let Some(destination) = junit {
            let text = junit::report(&Report::new(&result, recording.as_ref()), &self.name());
            if let Err(error) = text.map_err(anyhow::Error::from).and_then(|text| destination.write(&text)) {
                result.output.warn(format!("no JUnit report was written: {error:#}"));
            }
        }
        present(global, &result, recording.as_ref());
        tell_github(global, runtime.project(), &Report::new(&result, recording.as_ref()), self.script());
        // Retention, if it was due, has been going on meanwhile.
        runtime.drain().await;
        Ok(if cancelled && !result.success { Exit::Cancelled } else { Exit::of(&result) })
    }

    fn script(&self) -> Option<&Path> {
        self.file.as_deref().filter(|&path| path != Path::new("-"))
    }

    /// The same from run to run, so that a CI system can follow a case over time.
    fn name(&self) -> String {
        self.script().map_or("cell".into(), |path| path.display().to_string())
    }

    fn request(&self) -> Result<Request> {
        if [&self.file, &self.input].iter().all(|path| path.as_deref() == Some(Path::new("-"))) {
            bail!("standard input can hold the script or --input, not both");
        }
        let source = match &self.file {
            Some(path) => files::read_text("script", path)?,
            None => self.eval.clone().unwrap_or_default(),
        };
        let mode = match self.mode {
            Some(ModeName::Draft) => Mode::Draft,
            None if self.draft.is_some() => Mode::Draft,
            _ if self.draft.is_some() => bail!("--draft has a mode of its own; leave out --mode"),
            Some(ModeName::Read) => Mode::Read,
            Some(ModeName::Check) => Mode::Check,
            Some(ModeName::Edit) | None => Mode::Edit,
        };
        let mut request = Request::new(mode, source)
            .session(&self.session)
            .revert_on_failure(self.revert_on_failure)
            .isolate(self.isolate)
            .dry_run(self.dry_run);
        if let Some(path) = &self.input {
            request = request.input(files::read_json("input", path)?);
        }
        request.key.clone_from(&self.key);
        request.draft.clone_from(&self.draft);
        request.timeout_ms = self.timeout_ms;
        request.handoff = self.patience.handoff();
        request.options.require_change = self.require.contains(&Requirement::Change);
        request.options.require_validation = self.require.contains(&Requirement::Validation);
        Ok(request)
    }
}

/// Annotations and a step summary, under GitHub Actions. `script` is the file that the cell came from.
fn tell_github(global: &Global, project: &Project, report: &Report, script: Option<&Path>) {
    if !github::is_running() {
        return;
    }
    let script = script.and_then(|path| path.canonicalize().ok());
    let places = github::Places {
        repository: &project.identity.repository_root,
        workspace: project.workspace.root(),
        script: script.as_deref(),
    };
    terminal::print_annotations(&github::Annotations::of(report, &places), global.json);
    if let Err(error) = github::append_summary(report) {
        terminal::print_warning(&format!("cannot write to GITHUB_STEP_SUMMARY: {error}"));
    }
}

fn milliseconds(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&it| it > 0).ok_or("it takes a whole number of milliseconds, 1 or more")
}
