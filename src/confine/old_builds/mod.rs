//! Noticing that a command has used a build of older source, as a test does that reads `dist/` and does not make it.
//!
//! Names and times tell which ignored files are out of date. The keeper sees which of them the command opens.

mod files;
mod mirrors;
mod namesakes;
mod rival;
mod suspects;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::layout::Layout;
use super::terms::Basis;
use super::times::Builder;
use crate::cell::OldBuild;
use crate::sandbox::Use;
use crate::toolchains::{is_build_note, is_declaration, keeps_old_members};
use rival::Exposure;
use suspects::{Change, Suspect, Tie};

/// What the commands of one job have done with the builds that were out of date as it began.
#[derive(Default)]
pub struct OldBuilds {
    suspects: Vec<Suspect>,
    /// Relative to the workspace, or absolute. The outputs come last, since the keeper may run out of watches.
    watched: Vec<PathBuf>,
    /// Make may run on the live files, and so leave alone what the edit has no bearing on. In a copy it builds all.
    may_make_in_place: bool,
    /// By any command so far.
    opened: HashSet<PathBuf>,
    /// Outputs that a command has opened along with the edit. It may be a build that found them right.
    compared: HashSet<PathBuf>,
    worst: Option<Sighting>,
    /// An edited file that may decide the installed packages, which are as they were.
    uninstalled: Option<PathBuf>,
    /// An edited manifest that an installed package no longer matches.
    unlike_installed: Option<PathBuf>,
    exposure: Option<Exposure>,
    /// What was built of other source than the job's while it ran.
    rival: Option<PathBuf>,
}

struct Sighting {
    certainty: OldBuild,
    output: PathBuf,
    source: PathBuf,
}

impl OldBuilds {
    pub(super) fn of(layout: &Layout, may_run_make: bool) -> io::Result<Self> {
        let ignored = files::ignored(layout)?;
        let (terms, may_make) = (&layout.terms, may_run_make && Builder::Make.has_project_in(layout.source()?));
        let may_make_in_place = may_make && terms.basis == Basis::Live && !ignored.is_empty();
        let exposure = Exposure::begin(layout, may_make);
        let mut suspects = suspects::contradicted(layout)?;
        suspects.extend(suspects::find(layout, &ignored, may_make_in_place)?);
        let (uninstalled, unlike_installed) = (files::uninstalled(layout)?, files::unlike_installed(layout)?);
        if suspects.is_empty() {
            return Ok(Self { uninstalled, unlike_installed, exposure, ..Self::default() });
        }
        let edits = suspects.iter().flat_map(|it| &it.changes).filter(|it| it.tie < Tie::Loose).map(|it| &it.path);
        let (notes, outputs) =
            (ignored.iter().filter(|it| is_build_note(it)), suspects.iter().flat_map(|it| &it.outputs));
        let mut listed = HashSet::new();
        let watched = notes.chain(edits).chain(outputs).filter(|it| listed.insert(*it)).cloned().collect();
        Ok(Self { suspects, watched, may_make_in_place, uninstalled, unlike_installed, exposure, ..Self::default() })
    }

    /// The files to watch, for a command that sees the workspace at `root`.
    pub(super) fn watched(&self, root: &Path) -> Vec<OsString> {
        self.watched.iter().map(|it| root.join(it).into()).collect()
    }

    /// Takes in what one command did with those. What it read does not count if it ran only to prepare others.
    pub fn note(&mut self, uses: &[Use], is_preparation: bool) {
        let uses: HashMap<_, _> = self.watched.iter().zip(uses.iter().copied()).collect();
        let use_of = |path: &PathBuf| uses.get(path).copied().unwrap_or(Use::Unwatched);
        let opened = uses.iter().filter(|(_, it)| matches!(it, Use::Opened | Use::Replaced | Use::Amended));
        self.opened.extend(opened.map(|(path, _)| (*path).clone()));
        // A compiler has then looked up what it built from which bytes.
        let has_read_build_note = self.opened.iter().any(|it| is_build_note(it));
        for Suspect { outputs, changes } in &self.suspects {
            let library = outputs.iter().find(|it| keeps_old_members(it) && use_of(it) == Use::Amended);
            if let Some((output, change)) = library.zip(changes.iter().find(|it| it.tie == Tie::Loose)) {
                let (output, source) = (output.clone(), change.path.clone());
                self.worst.get_or_insert(Sighting { certainty: OldBuild::Suspected, output, source });
            }
        }
        self.suspects.retain_mut(|suspect| {
            let replaced: Vec<_> =
                suspect.outputs.extract_if(.., |it| matches!(use_of(it), Use::Replaced | Use::Amended)).collect();
            // A program that is linked again, and from no new code, leaves its libraries as old as they were.
            let edits: Vec<_> = suspect.changes.iter().filter(|it| it.tie == Tie::SamePackage).collect();
            let has_read_edit = edits.is_empty() || edits.iter().any(|it| self.opened.contains(&it.path));
            let is_rebuilt = has_read_edit && replaced.iter().any(|it| !is_declaration(it));
            let is_vouched_for = has_read_build_note && suspect.changes[0].tie == Tie::TimeAlone;
            !is_rebuilt && !is_vouched_for
        });
        let may_have_built = self.may_make_in_place || has_read_build_note;
        let is_sure =
            |change: &&Change| change.tie <= Tie::OwnSource || change.tie == Tie::SamePackage && !may_have_built;
        for Suspect { outputs, changes } in &self.suspects {
            let is_unheeded = |it: &&Change| it.tie == Tie::Contradicted || use_of(&it.path) == Use::Untouched;
            let unread_edit = changes.iter().filter(is_sure).find(is_unheeded);
            let has_read_edits = unread_edit.is_none() && changes.iter().any(|it| is_sure(&it));
            for output in outputs.iter().filter(|it| use_of(it) != Use::Untouched) {
                let (certainty, Change { path, .. }) = match unread_edit {
                    Some(edit) if use_of(output) == Use::Opened && !self.compared.contains(output) => {
                        (OldBuild::Used, edit)
                    }
                    _ => (OldBuild::Suspected, &changes[0]),
                };
                self.compared.extend(has_read_edits.then(|| output.clone()));
                if !is_preparation && self.worst.as_ref().is_none_or(|it| it.certainty < certainty) {
                    self.worst = Some(Sighting { certainty, output: output.clone(), source: path.clone() });
                }
            }
        }
    }

    pub(super) fn note_rival(&mut self, layout: &Layout) {
        self.rival = self.exposure.as_ref().and_then(|it| it.rival(layout).ok()?);
    }

    pub fn certainty(&self) -> Option<OldBuild> {
        let doubt = self.uninstalled.as_ref().or(self.unlike_installed.as_ref()).or(self.rival.as_ref());
        self.worst.as_ref().map(|it| it.certainty).or(doubt.map(|_| OldBuild::Suspected))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let of_packages = self.uninstalled.iter().map(|path| {
            format!(
                "{path:?} may decide which packages are installed, and cellgate does not install from it, so a pass is \
                 not proven. Once the change is in the workspace, install them yourself and validate again"
            )
        });
        let of_own_package = self.unlike_installed.iter().map(|path| {
            format!(
                "{path:?} drops or changes an installed package, which tests may still see as it was, so a pass is not \
                 proven. Once the change is in the workspace, bring the environment up to date, as with `uv sync`, and \
                 validate again"
            )
        });
        let of_rival = self.rival.iter().map(|path| {
            format!(
                "the ignored {path:?} was built while this job ran and the workspace had other source. The job may \
                 have used that build, so a pass is not proven. Validate again once nothing else is building"
            )
        });
        self.warning_of_build().into_iter().chain(of_packages).chain(of_own_package).chain(of_rival)
    }

    fn warning_of_build(&self) -> Option<String> {
        let Sighting { certainty, output, source } = self.worst.as_ref()?;
        let source = if source.as_os_str().is_empty() { Path::new(".") } else { source };
        let finding = match certainty {
            OldBuild::Used => format!(
                "the command ran on an old build: it read the ignored {output:?}, which lacks the change to {source:?}"
            ),
            OldBuild::Suspected => format!(
                "the command may have run on an old build, so a pass is not proven: the ignored {output:?} is older \
                 than the change to {source:?}"
            ),
        };
        Some(format!(
            "{finding}. Build first, in the command itself or in the same call with `actions`, or have the old build \
             deleted. If it is not built from this source, add it to `prebuilt` in cellgate.toml"
        ))
    }
}
