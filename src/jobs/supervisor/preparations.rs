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
    let is_repeated = |step: &Invocation| order.plan.steps.first().is_some_and(|first| first.is_same_command(step));
    for earlier in order.ahead.iter().map(|id| Folder::of(&order.state, id)) {
        if !read(&intent(&earlier, note)).iter().all(is_repeated) {
            while earlier.is_alive() && !is_readable(stop, QUEUE_TICK) {}
        }
    }
    let mut noted: Vec<Preparation> = read(note);
    // Those at the end need not run first if the job itself begins with them.
    let is_start_of_job = |from: &usize| {
        let (end, steps) = (&noted[*from..], &order.plan.steps);
        end.len() <= steps.len() && end.iter().zip(steps).all(|(it, step)| it.step.is_same_command(step))
    };
    noted.truncate((0..noted.len()).find(is_start_of_job).unwrap_or(noted.len()));
    noted
}

/// Notes a job's `own_steps` if they built something or may next time, and which of the noted steps it saw pass.
pub fn remember(note: &Path, own_steps: &[Invocation], finished: &Finished) -> io::Result<()> {
    let mut noted: Vec<Preparation> = read(note);
    for step in may_build(own_steps) {
        let is_it = |it: &Preparation| it.step.is_same_command(step);
        let (first, last) = (noted.iter().position(is_it), noted.iter().rposition(is_it));
        // A build that was up to date, or failed, has written nothing. After the next edit it will.
        let builds = first.is_some() || finished.has_built || (step.is_likely_build && finished.has_old_outputs);
        if !builds || noted.last().is_some_and(is_it) {
            continue;
        }
        // Nothing tells which build uses which, so a step keeps its first place and takes the last.
        let has_passed = first.is_some_and(|it| noted[it].has_passed);
        if let Some(last) = last.filter(|it| Some(*it) != first) {
            noted.remove(last);
        }
        noted.push(Preparation { step: step.clone(), has_passed });
    }
    if noted.is_empty() {
        return Ok(());
    }
    for Preparation { step, has_passed } in &mut noted {
        *has_passed |= finished.passed_steps.iter().any(|it| it.is_same_command(step));
    }
    let folder = note.parent().unwrap_or(note);
    fs::create_dir_all(folder)?;
    let unfinished = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&unfinished, serde_json::to_vec(&noted)?)?;
    Ok(unfinished.persist(note).map(drop)?)
}

pub fn warning(repeated_steps: &[Invocation]) -> Option<String> {
    let commands = names(repeated_steps.iter())?;
    Some(format!("{commands} ran again first, since a private copy keeps no build; one call with `actions` saves that"))
}

/// A command's output and changes are its own alone, so no build runs before it.
pub fn warning_for_command(note: &Path) -> Option<String> {
    let commands = names(read::<Preparation>(note).iter().map(|it| &it.step))?;
    Some(format!("this command saw nothing that {commands} built; if it needs that build, make it in the command"))
}

fn names<'a>(steps: impl Iterator<Item = &'a Invocation>) -> Option<String> {
    let mut names = Vec::new();
    for step in steps {
        let place = (!step.folder.as_os_str().is_empty()).then(|| format!(" in {:?}", step.folder));
        let name = format!("`{}`{}", step.command_line(), place.unwrap_or_default());
        if !names.contains(&name) {
            names.push(name);
        }
    }
    (!names.is_empty()).then(|| names.join(" and "))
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
