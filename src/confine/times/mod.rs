//! Keeping tools that go by modification times from trusting what was built from other bytes.
//!
//! Before a job, a source file whose time hides a change gets the present one. After a job that had other source than
//! the workspace has by then, what it built gets an old one.

mod builder;
mod cargo;
mod hidden;
pub mod outputs;
mod records;
mod seen;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::layout::Layout;
use super::terms::{Basis, Terms};
use super::view::is_same;
use crate::base::{TICK, changed_at, set_modified};
use crate::toolchains::{build_folder_at, is_lock_file};
use crate::workspace::{Entry, Source};
pub use builder::Builder;
use seen::Seen;

/// How the workspace stood as a job's commands began.
pub struct Outset {
    at: SystemTime,
    /// It may leave builds in the workspace's ignored folders.
    may_build: bool,
    by_make: bool,
    by_cargo: bool,
    /// The job has a snapshot, and the workspace had gained or lost a file since.
    is_reshaped: bool,
    /// Some source got a new time, no earlier than this, so the job's listing is no longer exact.
    pub touched_since: Option<SystemTime>,
    pub troubles: Vec<String>,
}

impl Layout {
    /// Make has no notes of its own, so more is done for a job that `may_run_make`.
    pub fn correct_times(&self, may_run_make: bool) -> io::Result<Outset> {
        let (listed_at, root, source) = (SystemTime::now(), &self.terms.root, self.source()?);
        let mut misleading = self.behind_bytecode(source);
        let may_build = may_run_make && !self.terms.is_dry_run();
        let by_make = may_build && Builder::Make.has_project_in(source);
        let by_cargo = self.terms.basis == Basis::Live && Builder::Cargo.has_project_in(source);
        if by_make || by_cargo {
            let seen = Seen::load(self.terms.folder().join(if by_make { "seen-by-make" } else { "seen" }));
            misleading.extend(self.backdated(source, &seen, by_make));
            misleading.extend(by_cargo.then(|| self.unseen_by_cargo(source, &seen)).into_iter().flatten());
            if self.has_lent_its_build_folder() {
                misleading.extend(source.files.entries.iter().map(|it| root.join(&it.path)));
            }
            if by_make {
                misleading.extend(self.beside_removed(source, &seen));
                misleading.extend(self.as_new_as_any(&misleading, source));
            }
            let _ = seen.replace(&source.files.entries, listed_at);
        }
        let is_later = |folder| root.join(folder).metadata().is_ok_and(|it| changed_at(&it) + TICK >= self.terms.as_of);
        let is_reshaped = by_make && self.frozen.is_some() && source.around.folders().any(is_later);
        let touched_since = (!misleading.is_empty()).then(|| SystemTime::now() - TICK);
        let mut troubles = touch(misleading);
        troubles.extend(by_cargo.then(|| self.void_vendored_builds(source).err()).flatten());
        Ok(Outset { at: SystemTime::now(), may_build, by_make, by_cargo, is_reshaped, touched_since, troubles })
    }

    /// Whether the workspace has had other source than this job's snapshot at any time since the job `began`.
    pub fn has_strayed(&self, began: SystemTime) -> io::Result<bool> {
        let (then, now) = (self.source()?, self.list_source()?);
        let differs = |file: &Entry| {
            let path = self.terms.root.join(&file.path);
            is_changed_after(file, self.terms.as_of - TICK) && !is_same(&self.actual(&path), &path)
        };
        Ok(now.files.entries.iter().any(|it| is_changed_after(it, began) || differs(it))
            || then.files.entries.iter().any(|it| !now.has_file(&it.path)))
    }

    /// Ages what the job built, if the workspace, which now has `source`, changed under it.
    pub fn outdate_if_overtaken(&self, outset: &Outset, source: &Source) {
        let since = if self.frozen.is_some() { self.terms.as_of - TICK } else { outset.at };
        let is_newer = |it: &&Entry| outset.is_reshaped || is_changed_after(it, since);
        let mut changed: Vec<_> = source.files.entries.iter().filter(is_newer).map(|it| &*it.path).collect();
        // Make only builds again, but any other build would be called old for an edit that the snapshot has.
        if let Some(frozen) = self.frozen.as_ref().filter(|_| outset.may_build && !outset.by_make) {
            changed.retain(|it| !is_same(&frozen.tree().join(it), &self.terms.root.join(it)));
        }
        if (outset.may_build || outset.by_cargo) && !changed.is_empty() {
            self.outdate_outputs(outset.at - TICK, &changed, outset.by_cargo);
        }
    }

    /// As [`Layout::outdate_if_overtaken`], for a job that was lost.
    pub fn outdate_if_changed_since(&self, began: SystemTime, source: &Source) {
        let changed = source.files.entries.iter().filter(|it| is_changed_after(it, began));
        self.outdate_outputs(began, &changed.map(|it| &*it.path).collect::<Vec<_>>(), true);
    }

    /// Outdates what was built `since` a job was last seen alive, or since it wrote a file that is gone again.
    pub fn outdate_after_loss(&self, since: SystemTime, source: &Source) {
        self.void_records(since, source);
        if Builder::Make.has_project_in(source) {
            self.outdate_outputs(
                since - TICK,
                &source.files.entries.iter().map(|it| &*it.path).collect::<Vec<_>>(),
                false,
            );
        }
    }

    /// Makes what was built since `began` older than `source`. A package manager's own build folder notes when each
    /// build began, so it is misled only by a job that `saw_other_bytes` than the workspace had at the time.
    pub fn outdate_outputs(&self, began: SystemTime, source: &[&Path], saw_other_bytes: bool) {
        let root = &self.terms.root;
        let mut places = self.places_of_outputs();
        places.retain(|it| saw_other_bytes || build_folder_at(root, it).is_none());
        outputs::outdate(places, began, source.iter().map(|it| root.join(it)));
    }
}

/// Whether the workspace's source, if it `matters`, has changed since `moment`, or cannot be listed.
pub fn has_changed_since(terms: &Terms, moment: SystemTime, matters: impl Fn(&Source) -> bool) -> bool {
    let mut live = terms.clone();
    live.basis = Basis::Live;
    let source = Layout::new(&live).ok().and_then(|it| it.list_source().ok());
    source.is_none_or(|it| matters(&it) && it.files.entries.iter().any(|file| is_changed_after(file, moment - TICK)))
}

/// A build changes lock files itself.
fn is_changed_after(file: &Entry, moment: SystemTime) -> bool {
    changed_at(&file.metadata) > moment && !is_lock_file(&file.path)
}

/// Gives `files` the present time, in the order that they had. An error is a warning for the caller.
fn touch(files: BTreeSet<PathBuf>) -> Vec<String> {
    let (mut files, now) = (Vec::from_iter(files.into_iter().map(|it| (modified(&it), it))), SystemTime::now());
    files.sort();
    let ranked = (0..).zip(files.chunk_by(|one, next| one.0 == next.0));
    let touch = |(rank, file): (u64, &PathBuf)| {
        let error = set_modified(rustix::fs::CWD, file, now + Duration::from_nanos(rank)).err()?;
        Some(format!(
            "the time of {file:?} hides a change and cannot be set ({error}), so an old build may have been used"
        ))
    };
    ranked.flat_map(|(rank, alike)| alike.iter().map(move |(_, file)| (rank, file))).filter_map(touch).collect()
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|it| it.modified()).ok()
}
