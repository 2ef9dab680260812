//! Running a command that has failed once more, on the tree from before the edit.

use std::fs::File;

use serde::{Deserialize, Serialize};

use super::Order;
use super::run::Run;
use crate::cell::Baseline;
use crate::confine::{Sandbox, Terms};
use crate::jobs::{Folder, JobEnding};
use crate::journal::Journal;
use crate::toolchains::{Invocation, Plan, Ran};

#[derive(Clone, Serialize, Deserialize)]
pub struct OldTree {
    pub terms: Terms,
    /// What the cell's earlier jobs ran.
    pub earlier_steps: Vec<Invocation>,
}

/// Call it before the job's first step. It gives a warning if a later comparison will be in doubt.
pub fn prepare(order: &Order, sandbox: &Sandbox) -> Option<String> {
    let old_tree = order.old_tree.as_ref()?.as_ref().ok().filter(|it| it.earlier_steps.is_empty())?;
    let error = sandbox.set_outputs_aside(&old_tree.terms).err()?;
    Some(format!("the ignored folders could not be copied for the baseline: {error}"))
}

/// How `now`, a run of the step at `index`, compares. `None` unless the order asks for that.
pub fn compare(order: &Order, journal: &Journal, stop: &File, index: usize, now: Ran) -> Option<Baseline> {
    let OldTree { terms, earlier_steps } = match order.old_tree.clone()? {
        Ok(old_tree) => old_tree,
        Err(lack) => return Some(Baseline::in_doubt(lack)),
    };
    let (step, changed_paths) = (&order.plan.steps[index], order.terms.changed_paths());
    // The step may use what those before it build.
    let plan = Plan { steps: [&earlier_steps, &order.plan.steps[..=index]].concat(), ..order.plan.clone() };
    let order = Order { plan, terms, dry_run: true, old_tree: None, ..order.clone() };
    let folder = Folder::of(&order.state, &order.id).for_baseline();
    let must_pass = vec![false; earlier_steps.len() + index];
    let before = Run::new(&order, journal, folder, stop).prepared_by(must_pass).finish().outcome;
    let compared = match before.ending {
        JobEnding::Passed => step.compare(now, None),
        JobEnding::Failed { exit_code, .. } => step.compare(now, Some(Ran { exit_code, tally: &before.report })),
        _ => Baseline::in_doubt(format!("on the tree from before the edit, {}", before.error().unwrap_or_default())),
    };
    if !compared.tolerated {
        return Some(compared);
    }
    // A test that fails on the old tree only because of how it was run there must not excuse itself.
    let is_moved = !order.terms.mounts_snapshot();
    let changed = now.failing_otherwise(&before.report, changed_paths).filter(|_| is_moved);
    let doubt = match (changed, before.hint) {
        (_, Some(hint)) => Some(format!("it may have passed outside the sandbox before the edit. {hint}")),
        (Some(test), _) => Some(format!(
            "{test} failed in another way on the old tree, perhaps only because this sandbox level gives that another path"
        )),
        _ => None,
    };
    Some(Baseline::of(compared.new_failures, compared.old_failures, doubt))
}
