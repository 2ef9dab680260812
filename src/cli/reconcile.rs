//! `cellgate reconcile`.

use anyhow::Result;
use clap::{ArgGroup, Args, ValueEnum};
use serde::Serialize;

use super::attend::person;

use super::exit::Exit;
use super::global::Global;
use super::terminal::{self, BOLD, GREEN, PLAIN, Page, RED, YELLOW};
use crate::history::{self, Reconciliation};
use crate::writes;

#[derive(Args)]
#[command(group(ArgGroup::new("decision").requires("settle")))]
pub struct Reconcile {
    /// Decide an unresolved write or cell yourself, with --keep or --outcome
    #[arg(long, value_name = "ID", requires = "decision")]
    settle: Option<String>,
    /// For a write: which content its files should have. What is displaced stays in the journal
    #[arg(long, value_enum, group = "decision")]
    keep: Option<Keep>,
    /// For a call to another server: what you found when you looked
    #[arg(long, value_enum, group = "decision")]
    outcome: Option<Outcome>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Keep {
    /// Leave the files as they are now
    Current,
    /// As before the write
    Old,
    /// As the write meant them to be
    New,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Outcome {
    Happened,
    NotHappened,
}

impl Reconcile {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let runtime = global.runtime()?;
        let project = runtime.project();
        let mut displaced = Vec::new();
        if let (Some(id), Some(keep)) = (&self.settle, self.keep) {
            let keep = match keep {
                Keep::Current => writes::Keep::Current,
                Keep::Old => writes::Keep::Old,
                Keep::New => writes::Keep::New,
            };
            displaced = writes::settle_by_hand(project, id, keep)?.saved;
        }
        if let (Some(id), Some(outcome)) = (&self.settle, self.outcome) {
            history::settle_call(project, id, outcome == Outcome::Happened, &person())?;
        }
        let report = Report { state: history::reconcile(project)?, displaced };
        if global.json {
            terminal::print_json(&report)
        } else {
            describe(&report).print()
        }
        Ok(if report.state.unresolved.is_empty() { Exit::Ok } else { Exit::Unknown })
    }
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    state: Reconciliation,
    /// Content that was on neither side of the write that a person has just settled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    displaced: Vec<writes::Saved>,
}

fn describe(Report { state: report, displaced }: &Report) -> Page {
    let mut page = Page::default();
    for writes::Saved { path, hash } in displaced {
        page.put(GREEN, "saved ").line(PLAIN, format_args!("what {path} held, in the journal as blob {hash}"));
    }
    for write in &report.recovered {
        page.put(GREEN, "recovered ").line(PLAIN, write);
    }
    for warning in &report.warnings {
        page.put(YELLOW, "warning: ").line(PLAIN, warning);
    }
    for effect in &report.unresolved {
        page.put(RED, "unknown ")
            .line(PLAIN, format_args!("cell {}, call {}: {}", effect.cell_id, effect.ordinal, effect.reason));
        page.indented("  ", PLAIN, &effect.paths.join("\n")).put(BOLD, "  next: ").line(PLAIN, &effect.settle_with);
    }
    if report.unresolved.is_empty() {
        page.line(PLAIN, "nothing is unresolved");
    }
    page
}
