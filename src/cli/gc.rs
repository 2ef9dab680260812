//! `cellgate gc`.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::exit::{Exit, Refused};
use super::global::Global;
use super::terminal::{self, DIM, GREEN, PLAIN, Page};
use crate::config::Retention;
use crate::report::{count, size};
use crate::retention::{self, Collected, Pass, Spared};

#[derive(Args)]
pub struct Gc {
    /// Say what would be dropped, and drop nothing
    #[arg(long)]
    dry_run: bool,
    /// Drop this workspace's cells that are older [default: retention.max_age_days]
    #[arg(long, value_name = "DAYS")]
    max_age_days: Option<u64>,
    /// Keep only this much of this workspace's newest history [default: retention.max_size_mib]
    #[arg(long, value_name = "MIB")]
    max_size_mib: Option<u64>,
}

#[derive(Serialize)]
struct Outcome {
    dry_run: bool,
    #[serde(flatten)]
    collected: Collected,
}

impl Gc {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let runtime = global.runtime()?;
        let configured = runtime.project().config.retention;
        let limits = Retention {
            max_age_days: self.max_age_days.unwrap_or(configured.max_age_days),
            max_size_mib: self.max_size_mib.unwrap_or(configured.max_size_mib),
        };
        let pass = if self.dry_run { Pass::DryRun } else { Pass::Full };
        let collected = retention::collect(runtime.project(), limits, pass).map_err(|it| Refused(it.to_string()))?;
        let outcome = Outcome { dry_run: self.dry_run, collected };
        if global.json {
            terminal::print_json(&outcome);
        } else {
            outcome.page().print();
        }
        Ok(Exit::Ok)
    }
}

impl Outcome {
    fn page(&self) -> Page {
        let (collected, mut page) = (&self.collected, Page::default());
        let (cells, jobs) = (count(collected.cells, "cell"), count(collected.jobs, "job"));
        let (snapshots, bytes) = (count(collected.snapshots, "snapshot"), size(collected.history_bytes));
        page.put(GREEN, if self.dry_run { "would drop " } else { "dropped " });
        page.line(PLAIN, format_args!("{cells}, {jobs} and {snapshots}: {bytes} of history"));
        let Spared { active, unresolved, keyed, failing } = collected.spared;
        for (cells, reason) in [
            (active, "running or held"),
            (unresolved, "with an unresolved effect; see `cellgate reconcile`"),
            (keyed, "whose request must not run again yet"),
            (failing, "with a validator that has not passed since"),
        ] {
            if cells > 0 {
                page.line(PLAIN, format_args!("kept past the limits: {} {reason}", count(cells, "cell")));
            }
        }
        let (before, after) = (collected.journal_bytes_before, collected.journal_bytes);
        let change = if after < before { format!(", down from {}", size(before)) } else { String::new() };
        page.line(DIM, format_args!("the journal of all workspaces takes {}{change}", size(after)));
        page
    }
}
