//! The steps that run again before a validator on a private copy, since what they built there did not last.
//!
//! Without them, a test would run on the workspace's build of other source.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::run::Finished;
use super::{Order, QUEUE_TICK};
use crate::base::poll::is_readable;
use crate::jobs::Folder;
use crate::toolchains::Invocation;

/// In a job's folder: the steps that it may add to the note whose name follows.
const INTENT: &str = "may-build";

#[derive(Clone, Serialize, Deserialize)]
pub struct Preparation {
    pub step: Invocation,
    /// If so, it must pass again. One that has always failed, as a compiler that writes despite errors may, need not.
    pub has_passed: bool,
}

/// Call it before the job is recorded, so that every later job finds it.
pub fn announce(folder: &Folder, note: &Path, steps: &[Invocation]) -> io::Result<()> {
    let builds: Vec<_> = may_build(steps).collect();
    if builds.is_empty() { Ok(()) } else { fs::write(intent(folder, note), serde_json::to_vec(&builds)?) }
}

/// The steps that must run before those of `order`. It first waits for the earlier jobs that may add one.
pub fn recall(note: &Path, order: &Order, stop: &File) -> Vec<Preparation> {
    let is_repeated = |step: &Invocation| order.plan.steps.first().is_some_and(|first| is_same(first, step));
    for earlier in order.ahead.iter().map(|id| Folder::of(&order.state, id)) {
        if !read(&intent(&earlier, note)).iter().all(is_repeated) {
            while earlier.is_alive() && !is_readable(stop, QUEUE_TICK) {}
        }
    }
    read(note).into_iter().take_while(|it: &Preparation| !is_repeated(&it.step)).collect()
}

/// Notes a job's `own_steps` if they built something or may next time, and which of the noted steps it saw pass.
pub fn remember(note: &Path, own_steps: &[Invocation], finished: &Finished) -> io::Result<()> {
    let mut noted: Vec<Preparation> = read(note);
    let mut is_changed = false;
    // A build that was up to date, or failed, has written nothing. After the next edit it will.
    let builds = |step: &&Invocation| finished.has_built || (step.is_likely_build && finished.has_old_outputs);
    for step in may_build(own_steps).filter(builds) {
        if !noted.iter().any(|it| is_same(&it.step, step)) {
            noted.push(Preparation { step: step.clone(), has_passed: false });
            is_changed = true;
        }
    }
    for preparation in noted.iter_mut().filter(|it| !it.has_passed) {
        preparation.has_passed = finished.passed_steps.iter().any(|it| is_same(it, &preparation.step));
        is_changed |= preparation.has_passed;
    }
    if !is_changed {
        return Ok(());
    }
    let folder = note.parent().unwrap_or(note);
    fs::create_dir_all(folder)?;
    let unfinished = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&unfinished, serde_json::to_vec(&noted)?)?;
    Ok(unfinished.persist(note).map(drop)?)
}

pub fn warning(preparations: &[Preparation]) -> Option<String> {
    let commands: Vec<_> = preparations.iter().map(|it| format!("`{}`", it.step.command_line())).collect();
    (!commands.is_empty()).then(|| {
        format!(
            "{} ran again first, since a private copy keeps no build; one call with `actions` saves that",
            commands.join(" and ")
        )
    })
}

/// Tests are slow, and build for nobody else.
fn may_build(steps: &[Invocation]) -> impl Iterator<Item = &Invocation> {
    steps.iter().filter(|it| it.action != "test")
}

fn intent(folder: &Folder, note: &Path) -> PathBuf {
    folder.join(INTENT).with_extension(note.file_name().unwrap_or_default())
}

fn read<T: DeserializeOwned>(note: &Path) -> Vec<T> {
    fs::read(note).ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()
}

fn is_same(one: &Invocation, other: &Invocation) -> bool {
    (&one.folder, one.command_line()) == (&other.folder, other.command_line())
}
