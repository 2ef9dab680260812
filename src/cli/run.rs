//! `cellgate run`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::attend::Patience;
use super::exit::Exit;
use super::files;
use super::global::Global;
use super::reports::{Reports, Subject};
use crate::cell::{Mode, Request};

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
    /// Fail unless these hold
    #[arg(long, value_enum, value_delimiter = ',')]
    require: Vec<Requirement>,
    /// Fail only on those failures of a validator that are new since before the edit
    #[arg(long, conflicts_with = "handoff_after")]
    baseline: bool,
    /// Write the cell's change as a patch for `git apply`. It is empty if nothing changed
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    #[command(flatten)]
    reports: Reports,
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
    /// A file really changed
    Change,
    /// A validator passed after the edit
    Validation,
    /// Nothing changed, or a validator passed after the edit
    ValidatedChange,
}

impl Run {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let request = self.request()?;
        let runtime = global.builder().ready_workers(0).expecting_a_script().build()?;
        let script = self.file.as_deref().filter(|&path| path != Path::new("-"));
        let name = script.map_or("cell".into(), |path| path.display().to_string());
        self.reports.run(&runtime, global, Subject { request, name, script, patch: self.patch.as_deref() }).await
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
        if self.baseline && mode != Mode::Edit {
            bail!("--baseline compares with the tree from before the cell's one edit, so it needs edit mode");
        }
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
        request.options.require_validated_change = self.require.contains(&Requirement::ValidatedChange);
        request.options.baseline = self.baseline;
        Ok(request)
    }
}

fn milliseconds(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&it| it > 0).ok_or("it takes a whole number of milliseconds, 1 or more")
}
