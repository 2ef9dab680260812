//! Which paths a change may have: none that is protected, taken, or another change's.

use std::collections::HashSet;
use std::path::Path;

use super::{Place, Planner, StepKind};
use crate::workspace::paths::{expect_usable, folders_above, join, names};
use crate::workspace::{PathKind, Reason, Resolved, Workspace, WriteRefusal};

impl Workspace {
    pub fn unprotected(&self, path: &str) -> Result<(), WriteRefusal> {
        if !self.is_protected(Path::new(path)) {
            return Ok(());
        }
        let message = format!("{path:?} is protected, so no cell may change it; ask a person to");
        Err(WriteRefusal::new(Reason::PathPolicyRejected, message))
    }

    pub(in crate::workspace) fn may_be_link(&self, path: &str) -> Result<(), WriteRefusal> {
        if !self.protected.lies_beneath(Path::new(path)) {
            return Ok(());
        }
        let message = format!("a link at {path:?} would stand for protected files; ask a person to make it");
        Err(WriteRefusal::new(Reason::PathPolicyRejected, message))
    }
}

impl Planner<'_> {
    /// What is at `path` itself, if a cell may change that.
    pub(super) fn entry(&self, path: &str) -> Result<Resolved, WriteRefusal> {
        let entry = self.workspace.resolve_entry(path)?;
        if entry.entry.is_empty() || path.ends_with('/') && entry.kind != PathKind::Folder {
            return Err(names_a_folder(path));
        }
        self.workspace.unprotected(&entry.given).and(self.workspace.unprotected(&entry.entry))?;
        Ok(entry)
    }

    /// The file that `path` leads to, if a cell may change that.
    pub(super) fn target(&self, path: &str) -> Result<Resolved, WriteRefusal> {
        self.entry(path)?;
        let target = self.workspace.resolve(path)?;
        self.workspace.unprotected(&target.real).map(|()| target)
    }

    /// The place of a new file, where there is nothing or where there will be nothing.
    pub(super) fn vacancy(&self, path: &str) -> Result<Place, WriteRefusal> {
        if path.ends_with('/') {
            return Err(names_a_folder(path));
        }
        if let Some(place) = self.beneath_what_leaves(path)? {
            return Ok(place);
        }
        let Resolved { given, entry, kind, .. } = self.entry(path)?;
        let may_be_emptied = || self.leaving.iter().any(|it| Path::new(it).starts_with(&entry));
        match kind {
            PathKind::Missing => Ok(Place { given, path: entry }),
            PathKind::Folder if may_be_emptied() => Ok(Place { given, path: entry }),
            PathKind::BeneathFile => {
                let message = format!("{given:?} lies beneath a file; choose another path, or delete that file too");
                Err(WriteRefusal::new(Reason::InvalidPath, message))
            }
            _ => Err(exists(&given)),
        }
    }

    /// A file or a link that the batch takes away is no obstacle, and is not followed.
    fn beneath_what_leaves(&self, path: &str) -> Result<Option<Place>, WriteRefusal> {
        let leaving = |folder: &str| {
            let found = self.workspace.resolve_entry(folder).ok()?;
            (found.kind == PathKind::File && self.leaving.contains(&found.entry)).then_some((folder.len(), found))
        };
        let mut folders = folders_above(path).take_while(|_| !self.leaving.is_empty());
        let Some((length, pivot)) = folders.find_map(leaving) else { return Ok(None) };
        let rest: Vec<_> = names(&path[length..]).collect();
        if rest.is_empty() || rest.contains(&"..") {
            return Ok(None);
        }
        expect_usable(path)?;
        let [given, path] = [pivot.given, pivot.entry].map(|folder| join(&folder, &rest.join("/")));
        self.workspace.unprotected(&given).and(self.workspace.unprotected(&path))?;
        Ok(Some(Place { given, path }))
    }

    pub(super) fn claim(&mut self, path: &str) -> Result<(), WriteRefusal> {
        match self.claims.insert(path.to_owned(), self.change) {
            Some(rival) if rival != self.change => Err(overlap(rival, path)),
            _ => Ok(()),
        }
    }

    /// Once every step is known: no new file lies beneath another, or where a folder stays.
    pub(super) fn expect_clear_places(&mut self) -> Result<(), WriteRefusal> {
        let steps = || self.plan.steps.iter().filter(|it| it.kind() != StepKind::Change);
        let gone: HashSet<_> = steps().filter_map(|it| Some(&*it.old.as_ref()?.place.path)).collect();
        let made: Vec<_> = steps().filter_map(|it| Some((it.change, &it.new.as_ref()?.place))).collect();
        let made_paths: HashSet<_> = made.iter().map(|(_, place)| &*place.path).collect();
        let mut emptied = Vec::new();
        for (change, Place { given, path }) in made {
            let blame = |refusal: WriteRefusal| refusal.at_change(change).at_path(given);
            if let Some(file) = folders_above(path).find(|it| made_paths.contains(it)) {
                return Err(match self.claims.get(file).copied().unwrap_or(change) {
                    later if later > change => overlap(change, path).at_change(later).at_path(file),
                    earlier => blame(overlap(earlier, path)),
                });
            }
            if self.workspace.open_folder(path).is_ok() {
                let contents = self.workspace.contents_of(path).map_err(|_| blame(exists(given)))?;
                if !contents.files.iter().all(|it| gone.contains(it.as_str())) {
                    return Err(blame(exists(given)));
                }
                emptied.extend(contents.folders.into_keys());
            }
        }
        self.plan.removed_folders.extend(emptied);
        Ok(())
    }
}

fn names_a_folder(path: &str) -> WriteRefusal {
    WriteRefusal::new(Reason::InvalidPath, format!("{path:?} names a folder; give a file's path"))
}

pub(super) fn exists(path: &str) -> WriteRefusal {
    WriteRefusal::new(Reason::PathExists, format!("{path:?} already exists; read it, then `edit` or `write` it"))
}

pub(super) fn overlap(rival: usize, path: &str) -> WriteRefusal {
    let message = format!("change {rival} also touches {path:?}; give each file one change, with all its edits");
    WriteRefusal::new(Reason::PathOverlap, message)
}
