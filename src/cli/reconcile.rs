//! `cellgate reconcile`.

use anyhow::Result;
use clap::{ArgGroup, Args, ValueEnum};

use super::approve::person;
use super::arguments::Global;
use super::exit::Exit;
use super::terminal::{self, BOLD, GREEN, PLAIN, Page, RED};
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
        if let (Some(id), Some(keep)) = (&self.settle, self.keep) {
            let keep = match keep {
                Keep::Current => writes::Keep::Current,
                Keep::Old => writes::Keep::Old,
                Keep::New => writes::Keep::New,
            };
            writes::settle_by_hand(project, id, keep)?;
        }
        if let (Some(id), Some(outcome)) = (&self.settle, self.outcome) {
            history::settle_call(project, id, outcome == Outcome::Happened, &person())?;
        }
        let report = history::reconcile(project)?;
        if global.json {
            terminal::print_json(&report)
        } else {
            describe(&report).print()
        }
        Ok(if report.unresolved.is_empty() { Exit::Ok } else { Exit::Unknown })
    }
}

fn describe(report: &Reconciliation) -> Page {
    let mut page = Page::default();
    for write in &report.recovered {
        page.put(GREEN, "recovered ").line(PLAIN, write);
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
