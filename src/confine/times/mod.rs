//! Keeping tools that go by modification times from trusting what was built from other bytes.
//!
//! Before a job, a source file whose time hides a change gets the present one. After a job that had other source than
//! the workspace has by then, what it built gets an old one.

mod outputs;
mod seen;

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::layout::Layout;
use super::terms::Basis;
use super::view::is_bytecode;
use crate::base::{changed_at, set_modified};
use crate::toolchains::python::bytecode;
use crate::toolchains::{build_folder_at, goes_by_times, is_lock_file, package_managers};
use crate::workspace::{Entry, Source};
use seen::{Identity, Seen};

/// A file's times may lag the clock by this much.
const TICK: Duration = Duration::from_millis(10);

/// How the workspace stood as a job's commands began.
pub struct Outset {
    at: SystemTime,
    by_make: bool,
    /// The job has a snapshot, and the workspace had gained or lost a file since.
    is_reshaped: bool,
    /// Some source got a new time, so the job's listing is no longer exact.
    pub has_touched: bool,
    pub troubles: Vec<String>,
}

impl Layout {
    /// Make has no notes of its own, so more is done for a job that `may_run_make`.
    pub fn correct_times(&self, may_run_make: bool) -> io::Result<Outset> {
        let (listed_at, root, source) = (SystemTime::now(), &self.terms.root, self.source()?);
        let mut misleading = self.behind_bytecode(source);
        let by_make = may_run_make && !self.terms.is_dry_run() && has_rules(source);
        if by_make || self.terms.basis == Basis::Live && has_build_folders(source) {
            let seen = Seen::load(self.terms.folder().join(if by_make { "seen-by-make" } else { "seen" }));
            misleading.extend(self.backdated(source, &seen, by_make));
            if by_make {
                misleading.extend(self.beside_removed(source, &seen));
                misleading.extend(self.as_new_as_any(&misleading, source));
            }
            let _ = seen.replace(&source.files.entries, listed_at);
        }
        let is_later = |folder| root.join(folder).metadata().is_ok_and(|it| changed_at(&it) + TICK >= self.terms.as_of);
        let is_reshaped = by_make && self.frozen.is_some() && source.around.folders().any(is_later);
        let (has_touched, troubles) = (!misleading.is_empty(), touch(misleading));
        Ok(Outset { at: SystemTime::now(), by_make, is_reshaped, has_touched, troubles })
    }

    /// Ages what the job built, if the workspace, which now has `source`, changed under it.
    pub fn outdate_if_overtaken(&self, outset: &Outset, source: &Source) {
        let since = if self.frozen.is_some() { self.terms.as_of - TICK } else { outset.at };
        let is_newer = |it: &&Entry| outset.is_reshaped || changed_at(&it.metadata) > since && !is_lock_file(&it.path);
        let changed: Vec<_> = source.files.entries.iter().filter(is_newer).map(|it| &*it.path).collect();
        if outset.by_make && !changed.is_empty() {
            self.outdate_outputs(outset.at - TICK, &changed, false);
        }
    }

    /// Ages what a job that died may have built, since nobody saw what became of its source meanwhile.
    pub fn outdate_after_loss(&self, began: SystemTime, source: &Source) {
        if has_rules(source) {
            self.outdate_outputs(began, &source.files.entries.iter().map(|it| &*it.path).collect::<Vec<_>>(), false);
        }
    }

    /// Makes what was built since `began` older than `source`. A package manager's own build folder notes when each
    /// build began, so it is misled only by source that was put back.
    pub fn outdate_outputs(&self, began: SystemTime, source: &[&Path], was_put_back: bool) {
        let root = &self.terms.root;
        let mut places = self.places_of_outputs();
        places.retain(|it| was_put_back || build_folder_at(root, it).is_none());
        outputs::outdate(places, began, source.iter().map(|it| root.join(it)));
    }

    /// Source that has changed within the very second that its bytecode notes.
    fn behind_bytecode(&self, source: &Source) -> BTreeSet<PathBuf> {
        let ignored = source.around.ignored.iter().map(|it| &*it.path);
        let folders = ignored.chain(source.around.folders()).filter(|it| is_bytecode(it));
        let compiled = folders.flat_map(|it| self.actual(&self.terms.root.join(it)).read_dir()).flatten().flatten();
        let noted = compiled.filter_map(|entry| {
            let file = bytecode::source_of(&entry.path())?;
            let (facts, compiled_at) = (file.metadata().ok()?, entry.metadata().ok()?.modified().ok()?);
            // In a copy, no time says which of the two came first.
            let may_differ = self.frozen.is_some() || changed_at(&facts) >= compiled_at;
            Some((may_differ.then(|| bytecode::noted_second(&entry.path(), &facts))??, file, facts))
        });
        let noted: Vec<_> = noted.collect();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        if noted.iter().any(|(second, ..)| *second == now.as_secs()) {
            std::thread::sleep(Duration::from_secs(now.as_secs() + 1) - now);
        }
        noted.into_iter().filter(|(second, _, facts)| second.cast_signed() == facts.mtime()).map(|it| it.1).collect()
    }

    /// Source that came with an old time, as by `mv` or `cp -p`, after something newer had been built.
    fn backdated(&self, source: &Source, seen: &Seen, by_make: bool) -> Vec<PathBuf> {
        let (root, known, now) = (&self.terms.root, seen.files(), SystemTime::now());
        let mut windows = Vec::new();
        for Entry { path, metadata } in &source.files.entries {
            let same_file = known.get(path.as_os_str()).filter(|(identity, _)| *identity == Identity::of(metadata));
            let arrived = match (same_file, changed_at(metadata)) {
                (Some(&(_, mode)), _) if mode != metadata.mode() => continue,
                (_, changed) if seen.at.is_none_or(|at| changed >= at) => changed,
                (Some(_), changed) if seen.at > Some(changed + TICK) => continue,
                (Some(_), changed) => changed,
                // It came with a folder that was moved.
                _ => now,
            };
            let dated = |(file, facts): (PathBuf, &Metadata)| Some((file, facts.modified().ok()?..=arrived));
            let behind_link = metadata.is_symlink().then(|| root.join(path).canonicalize().ok()).flatten();
            match behind_link.as_deref().and_then(|it| it.strip_prefix(root).ok()) {
                Some(target) => {
                    let reached = source.files.entries.iter().filter(|it| it.path.starts_with(target));
                    windows.extend(reached.filter_map(|it| dated((it.path.clone(), &it.metadata))));
                }
                None => windows.extend(dated((path.clone(), metadata))),
            }
        }
        windows.retain(|(_, window)| *window.start() + TICK < *window.end());
        if windows.is_empty() {
            return Vec::new();
        }
        let mut places = self.places_of_outputs();
        places.retain(|it| by_make || !it.starts_with(root) || build_folder_at(root, it).is_some());
        let built: BTreeSet<_> = outputs::in_places(places).into_iter().map(|(_, modified)| modified).collect();
        let misleading = windows.into_iter().filter(|(_, window)| built.range(window.clone()).next().is_some());
        misleading.map(|(path, _)| root.join(path)).collect()
    }

    /// No time shows that a file is gone. A rule that takes in all files of a kind runs again if one of them is new.
    fn beside_removed(&self, source: &Source, seen: &Seen) -> Vec<PathBuf> {
        let known = seen.files().into_keys().map(Path::new).chain(self.terms.changed_paths.iter().map(Path::new));
        let kinds: BTreeSet<_> =
            known.filter(|it| !source.has_file(it)).map(|it| (it.parent(), it.extension())).collect();
        let newest = |kind| {
            let alike = source.files.entries.iter().filter(|it| (it.path.parent(), it.path.extension()) == kind);
            Some(self.terms.root.join(&alike.max_by_key(|it| it.metadata.modified().ok())?.path))
        };
        kinds.into_iter().filter_map(newest).collect()
    }

    /// A generated file must not overtake what it is made of, so all that is newer than one of `files` moves with it.
    fn as_new_as_any(&self, files: &BTreeSet<PathBuf>, source: &Source) -> Vec<PathBuf> {
        let Some(oldest) = files.iter().filter_map(|it| modified(it)).min() else { return Vec::new() };
        let newer = source
            .files
            .entries
            .iter()
            .filter(|it| it.metadata.is_file() && it.metadata.modified().ok() >= Some(oldest));
        newer.map(|it| self.terms.root.join(&it.path)).collect()
    }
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

/// Whether the project has the rules of make or its kin.
pub fn has_rules(source: &Source) -> bool {
    source.files.entries.iter().any(|it| goes_by_times(&it.path))
}

fn has_build_folders(source: &Source) -> bool {
    let manifests: Vec<_> = package_managers().filter(|it| it.build_folder.is_some()).map(|it| it.manifest).collect();
    source.files.entries.iter().any(|it| it.path.file_name().is_some_and(|name| manifests.iter().any(|it| name == *it)))
}
