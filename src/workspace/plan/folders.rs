//! Moving and deleting a folder, which is done to each file in it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::places::{exists, overlap};
use super::{New, Old, Operation, PathChange, Planner, StepKind};
use crate::workspace::paths::join;
use crate::workspace::{PathError, PathKind, Reason, Resolved, Workspace, WriteRefusal, expect_room};

pub struct FolderChange {
    change: usize,
    folder: Resolved,
    /// `None` deletes it.
    to: Option<String>,
}

#[derive(Default)]
pub struct Contents {
    /// Links too, in the order of their paths.
    pub files: Vec<String>,
    /// The folder itself too, each with its permission bits.
    pub folders: BTreeMap<String, u32>,
}

impl Planner<'_> {
    pub(super) fn defer_folder(&mut self, folder: Resolved, change: &PathChange) -> Result<(), WriteRefusal> {
        let is_bare = change.expected_revision.is_none() && change.executable.is_none();
        let to = match &change.operation {
            Operation::Delete { recursive: true } if is_bare => None,
            Operation::Rename { to, edits } if is_bare && edits.is_empty() => Some(to.trim_end_matches('/').to_owned()),
            _ => {
                let message = format!(
                    "{:?} is a folder; its `delete` takes just `recursive: true`, and its `rename` just `to_path`",
                    folder.given
                );
                return Err(WriteRefusal::new(Reason::InvalidPath, message));
            }
        };
        self.claim(&format!("{}/", folder.entry))?;
        self.folders.push(FolderChange { change: self.change, folder, to });
        Ok(())
    }

    /// A folder that lies in another goes first, so that the outer one has only what is left.
    pub(super) fn add_folders(&mut self) -> Result<(), WriteRefusal> {
        let mut folders = std::mem::take(&mut self.folders);
        folders.sort_by(|a, b| b.folder.entry.cmp(&a.folder.entry));
        for FolderChange { change, folder, to } in folders {
            self.change = change;
            self.add_folder(&folder, to.as_deref()).map_err(|it| it.at_change(change).at_path(&folder.given))?;
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Resolved, to: Option<&str>) -> Result<(), WriteRefusal> {
        let mut contents = self.workspace.contents_of(&folder.entry)?;
        if contents.files.is_empty() {
            let message = format!("{:?} holds no file, and only folders with files are moved or deleted", folder.given);
            return Err(WriteRefusal::new(Reason::InvalidChange, message));
        }
        contents.folders.retain(|it, _| !self.plan.removed_folders.contains(it));
        let to = match to {
            Some(to) => Some(self.destination(folder, to, &contents).map_err(|it| it.at_path(to))?),
            None => self.expect_only_source(&contents).map(|()| None)?,
        };
        let destination = |path: &str| to.as_ref().map(|to| format!("{to}{}", &path[folder.entry.len()..]));
        let mut planned = HashMap::new();
        for (index, step) in self.plan.steps.iter().enumerate() {
            planned.extend(step.old.as_ref().map(|it| (it.place.path.clone(), index)));
            let arrives = step.new.as_ref().filter(|it| Path::new(&it.place.path).starts_with(&folder.entry));
            if let Some(new) = arrives.filter(|it| it.place.path != folder.entry)
                && (to.is_none() || step.kind() != StepKind::Change)
            {
                return Err(overlap(step.change, &new.place.given));
            }
        }
        for path in &contents.files {
            let earlier = planned.get(path).copied();
            if earlier.is_some_and(|index| self.plan.steps[index].kind() != StepKind::Change) {
                continue;
            }
            let place = destination(path).map(|it| self.claimed_vacancy(&it)).transpose()?;
            match (earlier.and_then(|index| self.plan.steps[index].new.as_mut()), place) {
                // Another change edits it, and it moves as edited.
                (Some(edited), Some(place)) => edited.place = place,
                (_, place) => {
                    let entry = self.entry(path)?;
                    let mut old = Old::at(&entry, self.workspace.read_entry(&entry)?);
                    old.place.given = format!("{}{}", folder.given, &path[folder.entry.len()..]);
                    let new = place.map(|place| New { place, form: old.content.stamp.form, bytes: None });
                    self.add_step(Some(old), new)?;
                }
            }
        }
        self.plan.removed_folders.extend(contents.folders.into_keys());
        Ok(())
    }

    /// Where the folder goes, as the caller spelt it.
    fn destination(&mut self, folder: &Resolved, to: &str, contents: &Contents) -> Result<String, WriteRefusal> {
        let place = self.vacancy(to)?;
        if self.workspace.resolve_entry(&place.path).is_ok_and(|it| it.kind == PathKind::Folder) {
            return Err(exists(to));
        }
        if Path::new(&place.path).starts_with(&folder.entry) {
            return Err(WriteRefusal::new(Reason::InvalidPath, format!("{to:?} lies in the folder that is to move")));
        }
        let moved = |(path, mode): (&String, &u32)| (format!("{}{}", place.path, &path[folder.entry.len()..]), *mode);
        for (path, mode) in contents.folders.iter().map(moved) {
            self.workspace.unprotected(&path)?;
            self.plan.moved_folders.insert(path, mode);
        }
        Ok(place.given)
    }

    /// Git cannot bring an ignored file back, and whoever asks for the delete may never have seen it.
    fn expect_only_source(&self, contents: &Contents) -> Result<(), WriteRefusal> {
        let source: HashSet<_> = self.workspace.files_in("").entries.into_iter().map(|it| it.path).collect();
        let is_ignored = |it: &&String| !source.contains(Path::new(it)) && !self.leaving.contains(*it);
        let Some(ignored) = contents.files.iter().find(is_ignored) else { return Ok(()) };
        let message = format!("the folder holds {ignored:?}, which is ignored; delete its source files one by one");
        Err(WriteRefusal::new(Reason::PathPolicyRejected, message).at_path(ignored))
    }
}

impl Workspace {
    /// All that `top` holds, if a batch can hold it and a cell may change it.
    pub(in crate::workspace) fn contents_of(&self, top: &str) -> Result<Contents, WriteRefusal> {
        let (mut contents, mut unread) = (Contents::default(), vec![top.to_owned()]);
        while let Some(folder) = unread.pop() {
            let (place, failed) = (self.root().join(&folder), |error| PathError::Io(folder.clone(), error));
            contents.folders.insert(folder.clone(), place.metadata().map_err(failed)?.mode() & 0o7777);
            for entry in place.read_dir().map_err(failed)? {
                let (name, kind) = entry.and_then(|it| Ok((it.file_name(), it.file_type()?))).map_err(failed)?;
                let path = join(&folder, &name.to_string_lossy());
                self.unprotected(&path).map_err(|it| it.at_path(&path))?;
                match name.to_str() {
                    None => return Err(PathError::Invalid(path, "its name is not UTF-8").into()),
                    Some(_) if kind.is_dir() => unread.push(path),
                    Some(_) => contents.files.push(path),
                }
            }
            expect_room(&self.limits, contents.files.len().max(contents.folders.len()), 0)?;
        }
        contents.files.sort_unstable();
        Ok(contents)
    }
}
