//! Running a command that has failed once more, on the tree from before the edit.

use std::fs::File;

use super::Order;
use super::run::Run;
use crate::cell::Baseline;
use crate::jobs::{Folder, JobEnding};
use crate::journal::Journal;
use crate::toolchains::{Invocation, Plan, Ran};

/// How `now`, a run of `step`, compares. `None` unless the order asks for that.
pub fn compare(order: &Order, journal: &Journal, stop: &File, step: &Invocation, now: Ran) -> Option<Baseline> {
    let terms = match order.old_tree.clone()? {
        Ok(terms) => terms,
        Err(lack) => return Some(Baseline::in_doubt(lack)),
    };
    let plan = Plan { steps: vec![step.clone()], ..order.plan.clone() };
    let order = Order { plan, terms, dry_run: true, old_tree: None, ..order.clone() };
    let before = Run::new(&order, journal, Folder::of(&order.state, &order.id).for_baseline(), stop).finish().outcome;
    Some(match before.ending {
        JobEnding::Passed => step.compare(now, None),
        JobEnding::Failed { exit_code, .. } => step.compare(now, Some(Ran { exit_code, tally: &before.report })),
        _ => Baseline::in_doubt(format!("on the tree from before the edit, {}", before.error().unwrap_or_default())),
    })
}
