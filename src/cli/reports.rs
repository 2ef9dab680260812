//! The files and annotations that a command writes about the cell that it ran.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use super::attend::{attend, present, recording_of};
use super::exit::Exit;
use super::files::Destination;
use super::global::Global;
use super::{show, terminal};
use crate::cell::Request;
use crate::history::Recording;
use crate::project::Project;
use crate::report::{Report, github, html, junit};
use crate::runtime::Runtime;

#[derive(Args)]
pub struct Reports {
    /// Write the cell's recording, which holds the text that it read
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Write a JUnit report, with a case for the script, each effect and each failed test
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the cell as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// A cell that a command runs and reports on.
pub struct Subject<'a> {
    pub request: Request,
    /// The same from run to run, so that a CI system can follow a case over time.
    pub name: String,
    /// The file that the script came from.
    pub script: Option<&'a Path>,
    /// Where to write its change.
    pub patch: Option<&'a Path>,
}

impl Reports {
    pub async fn run(&self, runtime: &Runtime, global: &Global, subject: Subject<'_>) -> Result<Exit> {
        let Subject { request, name, script, patch } = subject;
        let open = |flag, path: Option<&Path>| path.map(|path| Destination::open(flag, path)).transpose();
        let (record, page) = (open("--record", self.record.as_deref())?, open("--html", self.html.as_deref())?);
        let (junit, patch) = (open("--junit", self.junit.as_deref())?, open("--patch", patch)?);
        let (mut result, cancelled) = attend(runtime, global, async |it| runtime.run_as(request, it).await).await?;
        // A report takes only diffs and diagnostics from the recording, and those come of effects.
        let is_reported = junit.is_some() || !global.json || github::is_running();
        let is_wanted = [&record, &page, &patch].iter().any(|it| it.is_some())
            || is_reported && result.output.effect_receipt.is_some();
        let recording = is_wanted.then(|| recording_of(runtime, &result)).flatten();
        let has_cell = result.output.cell_id.is_some();
        let mut write = |what: &str, to: Option<Destination>, text: fn(&Recording) -> Result<String>| {
            let Some(destination) = to.filter(|_| has_cell) else { return true };
            let text = recording.as_ref().context("the journal lacks the cell").and_then(text);
            let written = text.and_then(|text| destination.write(&text));
            written.map_err(|error| result.output.warn(format!("no {what} was written: {error:#}"))).is_ok()
        };
        write("recording", record, |it| Ok(it.to_json()));
        write("page", page, |it| Ok(html::page(it)));
        let has_patch = write("patch", patch, |it| show::patch_of(it).map(String::from));
        if let Some(destination) = junit {
            let text = junit::report(&Report::new(&result, recording.as_ref()), &name);
            if let Err(error) = text.map_err(anyhow::Error::from).and_then(|text| destination.write(&text)) {
                result.output.warn(format!("no JUnit report was written: {error:#}"));
            }
        }
        present(global, &result, recording.as_ref());
        tell_github(global, runtime.project(), &Report::new(&result, recording.as_ref()), script);
        // Retention, if it was due, has been going on meanwhile.
        runtime.drain().await;
        Ok(match Exit::of(&result) {
            _ if cancelled && !result.success => Exit::Cancelled,
            // The next step would commit an old patch, or throw the edit away.
            Exit::Ok => Exit::by_success(has_patch),
            exit => exit,
        })
    }
}

/// Annotations and a step summary, under GitHub Actions.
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
