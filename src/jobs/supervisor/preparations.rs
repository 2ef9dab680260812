//! The steps that run again before a validator on a private copy, since what they built there did not last.
//!
//! Without them, a test would run on the workspace's build of other source.

use std::fs;
use std::io;
use std::path::Path;

use crate::toolchains::{Invocation, Plan};

/// The steps in `note` that `plan` does not begin with itself.
pub fn recall(note: &Path, plan: &Plan) -> Vec<Invocation> {
    let is_repeated = |step: &Invocation| plan.steps.first().is_some_and(|first| is_same(first, step));
    read(note).into_iter().take_while(|it| !is_repeated(it)).collect()
}

/// Call it once `plan` has built something. Tests are left out, since they are slow and build for nobody else.
pub fn remember(note: &Path, plan: &Plan) -> io::Result<()> {
    let mut steps = read(note);
    for step in plan.steps.iter().filter(|it| it.action != "test") {
        if !steps.iter().any(|it| is_same(it, step)) {
            steps.push(step.clone());
        }
    }
    let folder = note.parent().unwrap_or(note);
    fs::create_dir_all(folder)?;
    let unfinished = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&unfinished, serde_json::to_vec(&steps)?)?;
    Ok(unfinished.persist(note).map(drop)?)
}

pub fn warning(steps: &[Invocation]) -> Option<String> {
    let commands: Vec<_> = steps.iter().map(|it| format!("`{}`", it.command_line())).collect();
    (!commands.is_empty()).then(|| {
        format!(
            "{} ran again first, since a private copy keeps no build; one call with `actions` saves that",
            commands.join(" and ")
        )
    })
}

fn read(note: &Path) -> Vec<Invocation> {
    fs::read(note).ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()
}

fn is_same(one: &Invocation, other: &Invocation) -> bool {
    (&one.folder, one.command_line()) == (&other.folder, other.command_line())
}
