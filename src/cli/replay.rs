//! `cellgate replay`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use serde::Serialize;

use super::attend::{attend, recording_of};
use super::exit::Exit;
use super::global::Global;
use super::terminal::{self, BOLD, GREEN, PLAIN, Page, RED, YELLOW};
use super::{files, view};
use crate::history::Recording;
use crate::replay::{self, Divergence, live};
use crate::worker::{Pool, RUNTIME};

#[derive(Args)]
pub struct Replay {
    /// A cell's id, a unique prefix or `last`; a recording; or a folder of recordings
    #[arg(value_name = "CELL|FILE", required = true)]
    targets: Vec<PathBuf>,
    /// Try this script in place of the recorded one
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Run the cell for real in a scratch copy, and compare the outcomes
    #[arg(long)]
    live: bool,
    /// Exit by the new run's verdict, and not by whether it matched
    #[arg(long, requires = "live")]
    exit_by_verdict: bool,
}

/// One of several replays. A bad file does not hide how the others did.
#[derive(Serialize)]
struct Entry {
    name: String,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Played(Box<replay::Replay>),
    Unusable { matched: bool, error: String },
}

impl Replay {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let source = self.source.as_deref().map(|path| files::read_text("script", path)).transpose()?.map(Arc::from);
        let pool = Pool::new(std::env::current_exe()?, 0);
        let play = async |target: &Path| {
            replay::replay(&pool, &global.recording(target)?, source.clone()).await.map_err(|problem| anyhow!(problem))
        };
        match self.targets.as_slice() {
            [target] if !target.is_dir() && self.live => {
                run_live(global, &global.recording(target)?, source, self.exit_by_verdict).await
            }
            [target] if !target.is_dir() => Ok(report_one(global, &play(target).await?)),
            _ if self.live => bail!("--live takes one cell or recording"),
            targets => {
                let mut entries = Vec::new();
                for target in expand(targets)? {
                    let unusable = |error| Outcome::Unusable { matched: false, error: format!("{error:#}") };
                    let outcome = play(&target).await.map_or_else(unusable, |it| Outcome::Played(Box::new(it)));
                    entries.push(Entry { name: target.display().to_string(), outcome });
                }
                Ok(report_many(global, &entries))
            }
        }
    }
}

fn expand(targets: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut expanded = Vec::new();
    for target in targets {
        if !target.is_dir() {
            expanded.push(target.clone());
            continue;
        }
        let before = expanded.len();
        for entry in ignore::WalkBuilder::new(target).standard_filters(false).sort_by_file_path(Path::cmp).build() {
            let path = entry.with_context(|| format!("cannot list {}", target.display()))?.into_path();
            if path.is_file() && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) {
                expanded.push(path);
            }
        }
        if expanded.len() == before {
            bail!("{} holds no .json recording", target.display());
        }
    }
    Ok(expanded)
}

fn report_one(global: &Global, replay: &replay::Replay) -> Exit {
    if global.json {
        terminal::print_json(replay);
    } else {
        let mut page = Page::default();
        view::script_output(&mut page, &replay.content, replay.result.as_ref());
        comparison(page.gap(), &format!("cell {}", replay.cell_id), replay.divergence.as_ref());
        page.print();
    }
    Exit::by_success(replay.matched)
}

fn report_many(global: &Global, entries: &[Entry]) -> Exit {
    let matches = entries.iter().filter(|it| matches!(&it.outcome, Outcome::Played(it) if it.matched)).count();
    if global.json {
        terminal::print_json(&serde_json::json!({"matched": matches == entries.len(), "replays": entries}));
    } else {
        let mut page = Page::default();
        for Entry { name, outcome } in entries {
            match outcome {
                Outcome::Played(replay) => comparison(&mut page, name, replay.divergence.as_ref()),
                Outcome::Unusable { error, .. } => drop(page.put(RED.bold(), "unusable ").line(PLAIN, error)),
            }
        }
        page.gap().line(BOLD, format_args!("{matches} of {} matched", entries.len())).print();
    }
    Exit::by_success(matches == entries.len())
}

async fn run_live(global: &Global, recording: &Recording, source: Option<Arc<str>>, by_verdict: bool) -> Result<Exit> {
    let runtime = global.runtime()?;
    let play = async |caller| live::replay(&runtime, recording, source, caller).await;
    let (live, cancelled) = attend(&runtime, global, play).await?;
    if live.result.output.cell_id.is_none() {
        bail!(live.result.error.unwrap_or_default());
    }
    if global.json {
        terminal::print_json(&live);
    } else {
        let mut page = view::outcome(&live.result, recording_of(&runtime, &live.result).as_ref());
        let start = live.started_from.as_ref().map_or("the local checkout".into(), |id| format!("snapshot {id:.12}"));
        page.gap()
            .line(PLAIN, format_args!("ran on a copy of {start}; the recorded verdict is {}", live.recorded_verdict));
        for path in &live.differing_files {
            page.put(YELLOW, "warning: ").line(PLAIN, format_args!("{path} differs from what the cell read"));
        }
        comparison(&mut page, &format!("cell {}", recording.header.cell_id), live.divergence.as_ref());
        page.print();
    }
    let exit = if by_verdict { Exit::of(&live.result) } else { Exit::by_success(live.matched) };
    Ok(if cancelled { Exit::Cancelled } else { exit })
}

fn comparison(page: &mut Page, name: &str, divergence: Option<&Divergence>) {
    let Some(it) = divergence else {
        page.put(GREEN.bold(), "matched  ").line(PLAIN, name);
        return;
    };
    page.put(RED.bold(), "diverged ").line(PLAIN, format_args!("{name}, at {}", it.at)).diff(&it.diff());
    if let Some(recorder) = &it.recorded_by {
        let note = format!("{recorder} made the record. This is {RUNTIME}, which may have corrected a value.");
        page.put(YELLOW, "note: ").line(PLAIN, note);
    }
}
