//! What a job's result says of its writes, its inputs and its sandbox.

use super::command::Discarded;
use crate::base::name_some;
use crate::confine::{Leavings, Sandbox};
use crate::jobs::audit::LISTED_PATHS;
use crate::sandbox;

pub fn discarded(Leavings { discarded, altered_source, .. }: &Leavings) -> Discarded {
    let paths = name_some(discarded.iter().map(|it| it.display()), discarded.len());
    let effect = if *altered_source { ", so its result speaks of other bytes than yours" } else { "" };
    let warning = (!discarded.is_empty()).then(|| {
        format!(
            "the validator wrote to {paths}{effect}; that was discarded. Ignore such files in .gitignore \
             (a rule that a cell wrote does not count), or add them to `writable` under [sandbox] to keep them"
        )
    });
    Discarded { paths: discarded.iter().take(LISTED_PATHS).map(|it| it.display().to_string()).collect(), warning }
}

/// What a pass may owe to files or folders that the edit has left outside the source.
pub fn unlike_a_checkout(sandbox: &Sandbox) -> impl Iterator<Item = String> {
    let paths = sandbox.ignored_edits();
    let ignored = (!paths.is_empty())
        .then(|| format!("git ignores {}", name_some(paths.iter().map(|it| it.display()), paths.len())));
    let left = sandbox.folder_left_behind().map(|it| format!("{it:?} is still there with no source in it"));
    ignored
        .into_iter()
        .chain(left)
        .map(|it| format!("after this edit {it}, so a clean checkout may not pass as this did"))
}

pub fn outdated_programs(Leavings { dropped_programs: programs, .. }: &Leavings) -> Option<String> {
    let paths = name_some(programs.iter().map(|it| it.display()), programs.len());
    (!programs.is_empty()).then(|| {
        format!(
            "the new build of {paths} was not kept, so a later call would use the old one. Build and test in one \
             call with `actions`, or add the file to `writable` under [sandbox]"
        )
    })
}

pub fn shortfall(confinement: &sandbox::Protection) -> Option<String> {
    let raise = confinement.raise.as_ref().map(|raise| format!("; {raise}")).unwrap_or_default();
    (!confinement.lacks.is_empty()).then(|| format!("this level lacks: {}{raise}", confinement.lacks.join("; ")))
}
