//! Noticing that a command has used a build of older source, as a test does that reads `dist/` and does not make it.
//!
//! Names and times tell which ignored files are out of date. The keeper sees which of them the command opens.

mod suspects;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::layout::Layout;
use crate::cell::OldBuild;
use crate::sandbox::Use;
use crate::toolchains::is_declaration;
use suspects::{Change, Suspect};

/// What the commands of one job have done with the builds that were out of date as it began.
#[derive(Default)]
pub struct OldBuilds {
    suspects: Vec<Suspect>,
    /// Relative to the workspace. The edited source comes first, since the keeper may run out of watches.
    watched: Vec<PathBuf>,
    /// Outputs that a command has opened along with the edit. It may be a build that found them right.
    compared: HashSet<PathBuf>,
    worst: Option<Sighting>,
}

struct Sighting {
    certainty: OldBuild,
    output: PathBuf,
    source: PathBuf,
}

impl OldBuilds {
    pub(super) fn of(layout: &Layout) -> io::Result<Self> {
        let suspects = suspects::find(layout)?;
        let edits = suspects.iter().flat_map(|it| &it.changes).filter(|it| it.is_edit).map(|it| &it.path);
        let mut listed = HashSet::new();
        let watched = edits.chain(suspects.iter().flat_map(|it| &it.outputs)).filter(|it| listed.insert(*it));
        Ok(Self { watched: watched.cloned().collect(), suspects, ..Self::default() })
    }

    /// The files to watch, for a command that sees the workspace at `root`.
    pub(super) fn watched(&self, root: &Path) -> Vec<OsString> {
        self.watched.iter().map(|it| root.join(it).into()).collect()
    }

    /// Takes in what one command did with those. What it read does not count if it ran only to prepare others.
    pub fn note(&mut self, uses: &[Use], is_preparation: bool) {
        let uses: HashMap<_, _> = self.watched.iter().zip(uses).collect();
        let was = |path: &PathBuf, usage: Use| uses.get(path).is_some_and(|it| **it == usage);
        self.suspects.retain_mut(|suspect| {
            let replaced: Vec<_> = suspect.outputs.extract_if(.., |it| was(it, Use::Replaced)).collect();
            replaced.iter().all(|it| is_declaration(it))
        });
        for Suspect { outputs, changes } in &self.suspects {
            let unread_edit = changes.iter().find(|it| it.is_edit && was(&it.path, Use::Untouched));
            for output in outputs.iter().filter(|it| was(it, Use::Opened)) {
                let (certainty, Change { path, .. }) = match unread_edit {
                    Some(edit) if !self.compared.contains(output) => (OldBuild::Used, edit),
                    _ => (OldBuild::Suspected, &changes[0]),
                };
                self.compared.extend(unread_edit.is_none().then(|| output.clone()));
                if !is_preparation && self.worst.as_ref().is_none_or(|it| it.certainty < certainty) {
                    self.worst = Some(Sighting { certainty, output: output.clone(), source: path.clone() });
                }
            }
        }
    }

    pub fn certainty(&self) -> Option<OldBuild> {
        self.worst.as_ref().map(|it| it.certainty)
    }

    pub fn warning(&self) -> Option<String> {
        let Sighting { certainty, output, source } = self.worst.as_ref()?;
        let meaning = match certainty {
            OldBuild::Used => "and never read that source, so it ran on an old build and says nothing of the change",
            OldBuild::Suspected => "so it may have run on an old build, and a pass is not proven",
        };
        Some(format!(
            "the command read the ignored {output:?}, which is older than the change to {source:?}, {meaning}. \
             Build first, in the command itself or in the same call with `actions`. If the file is not built from \
             this source, add it to `prebuilt` in cellgate.toml"
        ))
    }
}
