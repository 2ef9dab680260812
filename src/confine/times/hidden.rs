//! Finding the source whose time hides a change from a build.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::seen::{Identity, Seen};
use super::{TICK, modified, outputs};
use crate::base::{Area, changed_at, sha256_hex};
use crate::confine::layout::Layout;
use crate::confine::view::is_bytecode;
use crate::toolchains::python::bytecode;
use crate::workspace::{Entry, Source};

impl Layout {
    /// Source that has changed within the very second that its bytecode notes.
    pub(super) fn behind_bytecode(&self, source: &Source) -> BTreeSet<PathBuf> {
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
    pub(super) fn backdated(&self, source: &Source, seen: &Seen, by_make: bool) -> Vec<PathBuf> {
        let (root, known, now) = (&self.terms.root, seen.files(), SystemTime::now());
        let (mut windows, moves) = (Vec::new(), self.moved_folders(source, seen.at));
        for Entry { path, metadata } in &source.files.entries {
            let same_file = known.get(path.as_os_str()).filter(|(identity, _)| *identity == Identity::of(metadata));
            let moved_at = path.ancestors().find_map(|folder| moves.get(folder)).copied();
            let arrived = match (same_file, changed_at(metadata)) {
                (_, changed) if moved_at.is_some() => moved_at.unwrap_or(changed).max(changed),
                (Some(&(_, mode)), _) if mode != metadata.mode() => continue,
                (_, changed) if seen.at.is_none_or(|at| changed >= at) => changed,
                (Some(_), changed) if seen.at > Some(changed + TICK) => continue,
                (Some(_), changed) => changed,
                // It came with a folder that was moved, and that has been written to since.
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
        // To make, a save in the very tick in which an output was written is no news either.
        windows.retain(|(_, window)| by_make || *window.start() + TICK < *window.end());
        windows.retain(|(_, window)| !window.is_empty());
        if windows.is_empty() {
            return Vec::new();
        }
        let places = if by_make { self.places_of_outputs() } else { self.build_folders() };
        let built: BTreeSet<_> = outputs::in_places(places).into_iter().map(|(_, modified)| modified).collect();
        let misleading = windows.into_iter().filter(|(_, window)| built.range(window.clone()).next().is_some());
        misleading.map(|(path, _)| root.join(path)).collect()
    }

    /// When each folder came to its path, if that was `since` then. A move changes none of the times in it.
    pub(in crate::confine) fn moved_folders<'a>(
        &self,
        source: &'a Source,
        since: Option<SystemTime>,
    ) -> HashMap<&'a Path, SystemTime> {
        let moved_at = |folder: &'a Path| {
            let facts = self.terms.root.join(folder).metadata().ok()?;
            let changed = changed_at(&facts);
            (changed > facts.modified().ok()? && since.is_none_or(|at| changed + TICK >= at))
                .then_some((folder, changed))
        };
        source.around.folders().skip(1).filter_map(moved_at).collect()
    }

    /// Whether another workspace has built in this one's build folder since. Cargo would take its crates for these.
    pub(super) fn has_lent_its_build_folder(&self) -> bool {
        let is_taken_back = |folder: &PathBuf| {
            let name = format!("builder-{}", &sha256_hex(folder.as_os_str().as_encoded_bytes())[..16]);
            let note = self.terms.state.entry(Area::Sandbox, &name);
            let last = fs::read_to_string(&note).ok();
            let _ = fs::write(note, &*self.terms.workspace_id);
            last.is_some_and(|it| it != *self.terms.workspace_id)
        };
        self.frozen.is_none() && self.outside_build_folders().iter().filter(|it| is_taken_back(it)).count() > 0
    }

    /// No time shows that a file is gone. A rule that takes in all files of a kind runs again if one of them is new,
    /// and where none is left, nothing says which rule took it in.
    pub(super) fn beside_removed(&self, source: &Source, seen: &Seen) -> Vec<PathBuf> {
        let known = seen.files().into_keys().map(Path::new).chain(self.terms.changed_paths.iter().map(Path::new));
        let kinds: BTreeSet<_> =
            known.filter(|it| !source.has_file(it)).map(|it| (it.parent(), it.extension())).collect();
        let newest = |kind| {
            let alike = source.files.entries.iter().filter(|it| (it.path.parent(), it.path.extension()) == kind);
            alike.max_by_key(|it| it.metadata.modified().ok())
        };
        let stand_ins = kinds.into_iter().map(newest).collect::<Option<Vec<_>>>();
        let stand_ins = stand_ins.filter(|_| seen.at.is_some() || !self.may_have_lost_files(source));
        let has_outputs = || !outputs::in_places(self.places_of_outputs()).is_empty();
        let all = || if has_outputs() { source.files.entries.iter().collect() } else { Vec::new() };
        stand_ins.unwrap_or_else(all).into_iter().map(|it| self.terms.root.join(&it.path)).collect()
    }

    /// Before the first job, only a folder's own time shows that something in it went after the last build.
    fn may_have_lost_files(&self, source: &Source) -> bool {
        let built_at = outputs::in_places(self.places_of_outputs()).into_iter().map(|(_, at)| at).min();
        let mut written_at = HashMap::new();
        for Entry { path, metadata } in &source.files.entries {
            let latest = written_at.entry(path.parent()).or_insert(UNIX_EPOCH);
            *latest = changed_at(metadata).max(*latest);
        }
        let has_shrunk = |folder: &Path| {
            let last = modified(&self.terms.root.join(folder));
            built_at.is_some() && last >= built_at && last > written_at.get(&Some(folder)).copied()
        };
        source.around.folders().any(has_shrunk)
    }

    /// A generated file must not overtake what it is made of, so all that is newer than one of `files` moves with it.
    pub(super) fn as_new_as_any(&self, files: &BTreeSet<PathBuf>, source: &Source) -> Vec<PathBuf> {
        let Some(oldest) = files.iter().filter_map(|it| modified(it)).min() else { return Vec::new() };
        let newer = source
            .files
            .entries
            .iter()
            .filter(|it| it.metadata.is_file() && it.metadata.modified().ok() >= Some(oldest));
        newer.map(|it| self.terms.root.join(&it.path)).collect()
    }
}
