//! Keeping a tool's own record of its work from vouching for a file that has changed or been taken back.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Builder, outputs};
use crate::base::{TICK, remove};
use crate::confine::layout::Layout;
use crate::snapshot::{Vendored, repeat_scripts_since};
use crate::toolchains::{OutputKind, build_folder_at, is_build_note, is_package_folder};
use crate::workspace::Source;

/// Where tools keep their notes in a folder of installed packages.
const AMONG_PACKAGES: [&str; 2] = [".cache", ".tmp"];

impl Layout {
    /// Voids what Cargo and tsc have recorded in the workspace `since` a file was written that is gone again.
    pub(super) fn void_records(&self, since: SystemTime, source: &Source) {
        if Builder::Cargo.has_project_in(source) {
            self.build_folders().iter().for_each(|cache| drop(repeat_scripts_since(cache, since - TICK)));
        }
        let is_for_tsc =
            |path: &PathBuf| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"tsconfig"));
        if source.files.entries.iter().any(|it| is_for_tsc(&it.path)) {
            self.written_since(since).filter(|it| is_build_note(it)).for_each(|note| drop(remove(&note)));
        }
    }

    /// Voids Cargo's record of each vendored crate that has changed since it was built. An error is a warning.
    pub(super) fn void_vendored_builds(&self, source: &Source) -> Result<(), String> {
        let vendored = Vendored::in_workspace(&self.terms.root, source);
        let caches = if vendored.is_empty() { Vec::new() } else { self.build_folders() };
        let voided = caches.iter().try_for_each(|it| vendored.forget_old_builds(it));
        voided.map_err(|error| format!("the old build of a changed vendored crate may have been used ({error})"))
    }

    /// Removes `notes`, which are as they were before the job `began`, if the outputs that they describe are not.
    pub fn void_old_notes(&self, notes: &[PathBuf], began: SystemTime) {
        let is_script = |file: PathBuf| OutputKind::of(&file, || false).contains(&OutputKind::JavaScript);
        if !notes.is_empty() && self.written_since(began).any(is_script) {
            notes.iter().for_each(|note| drop(remove(&self.terms.root.join(note))));
        }
    }

    fn written_since(&self, moment: SystemTime) -> impl Iterator<Item = PathBuf> {
        let mut places = self.places_of_outputs();
        places.retain(|it| !self.is_build_folder(it));
        let packages = places.iter().filter(|it| is_package_folder(it));
        places.extend(packages.flat_map(|it| AMONG_PACKAGES.map(|name| it.join(name))).collect::<Vec<_>>());
        outputs::in_places(places).into_iter().filter(move |(_, at)| *at >= moment - TICK).map(|(path, _)| path)
    }

    /// Wherever a package manager has built.
    pub(super) fn build_folders(&self) -> Vec<PathBuf> {
        let known = self.places_of_outputs().into_iter().filter(|it| self.is_build_folder(it));
        known.chain(self.marked_build_folders().into_iter().map(|it| it.path)).collect()
    }

    /// Whether `place`, where there are outputs, is a package manager's own by its name.
    fn is_build_folder(&self, place: &Path) -> bool {
        !place.starts_with(&self.terms.root) || build_folder_at(&self.terms.root, place).is_some()
    }
}
