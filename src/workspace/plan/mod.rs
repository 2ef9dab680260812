//! Working out a whole batch of changes, and every reason to refuse it, before anything is written.
//!
//! Every change speaks of the files as they are now, so their order does not matter.

mod files;
mod folders;
mod patches;
mod places;
mod step;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::batch::expect_room;
use super::edit::Edit;
use super::patch::FilePatch;
use super::{Batch, Form, PathError, Reason, Workspace, WriteRefusal};
pub(super) use files::writable;
use folders::FolderChange;
use step::{New, Old, Place};
pub use step::{Outcome, Step, StepKind};

#[derive(Debug)]
pub enum Change {
    Path(PathChange),
    Patch(Vec<FilePatch>),
}

#[derive(Debug)]
pub struct PathChange {
    pub path: String,
    pub expected_revision: Option<u64>,
    pub executable: Option<bool>,
    pub operation: Operation,
}

#[derive(Debug)]
pub enum Operation {
    Edit(Vec<Edit>),
    Create(String),
    Write(String),
    Delete { recursive: bool },
    Rename { to: String, edits: Vec<Edit> },
}

#[derive(Default)]
pub struct Plan {
    /// One for each file, in the order of their changes.
    pub steps: Vec<Step>,
    /// With their permission bits.
    moved_folders: BTreeMap<String, u32>,
    removed_folders: Vec<String>,
}

struct Planner<'a> {
    workspace: &'a Workspace,
    plan: Plan,
    /// The number of the change that is being planned.
    change: usize,
    /// Which change has each path. A folder's ends in a slash, since a file may take its place.
    claims: HashMap<String, usize>,
    /// The files and folders that some change takes away, so that others can have their places.
    leaving: HashSet<String>,
    /// These wait for all other changes, which may speak of files in them.
    folders: Vec<FolderChange>,
    bytes: u64,
}

impl Workspace {
    pub fn plan(&self, changes: &[Change]) -> Result<Plan, WriteRefusal> {
        if changes.is_empty() {
            return Err(WriteRefusal::new(Reason::EmptyBatch, "`changes` is empty; give at least one change"));
        }
        expect_room(&self.limits, changes.len(), 0)?;
        let leaving = changes.iter().flat_map(Change::leaving).flat_map(|it| self.resolve_entry(it)).map(|it| it.entry);
        let (plan, claims, folders) = Default::default();
        let mut planner =
            Planner { workspace: self, plan, change: 0, claims, leaving: leaving.collect(), folders, bytes: 0 };
        for (index, change) in changes.iter().enumerate() {
            planner.change = index;
            let planned = match change {
                Change::Path(change) => planner.add_change(change).map_err(|it| it.at_path(&change.path)),
                Change::Patch(files) => planner.add_patch(files),
            };
            planned.map_err(|it| it.at_change(index))?;
        }
        planner.add_folders()?;
        planner.expect_clear_places()?;
        planner.plan.steps.sort_by_key(|it| it.change);
        Ok(planner.plan)
    }

    /// The exact change that `plan` makes, and an outcome for each of its steps.
    pub fn batch(&self, Plan { steps, moved_folders, removed_folders }: Plan) -> (Batch, Vec<Outcome>) {
        let (made_folders, folder_modes) = (moved_folders.keys().cloned().collect(), HashMap::from_iter(moved_folders));
        let mut batch = Batch { made_folders, removed_folders, folder_modes, ..Batch::default() };
        let outcomes = steps.into_iter().map(|step| step.add_to(&mut batch)).collect();
        (batch.without_emptied_folders().fitted(self), outcomes)
    }
}

impl Change {
    fn leaving(&self) -> Vec<&str> {
        match self {
            Self::Path(PathChange { path, operation: Operation::Delete { .. } | Operation::Rename { .. }, .. }) => {
                vec![path]
            }
            Self::Path(_) => Vec::new(),
            Self::Patch(files) => files.iter().filter_map(FilePatch::vacates).collect(),
        }
    }
}

impl Planner<'_> {
    fn add_step(&mut self, old: Option<Old>, new: Option<New>) -> Result<(), WriteRefusal> {
        let (step, limits) = (Step { change: self.change, old, new }, &self.workspace.limits);
        if let Some(New { place, form, bytes }) = &step.new {
            if bytes.as_ref().is_some_and(|it| it.len() as u64 > limits.file_bytes) {
                return Err(PathError::TooLarge(place.given.clone(), limits.file_bytes).into());
            }
            if *form == Form::Link {
                self.workspace.may_be_link(&place.path)?;
            }
        }
        if let Some(old) = step.old.as_ref().filter(|_| !step.only_moves()) {
            writable(&old.content.stamp).map_err(|it| it.at_path(&old.place.given))?;
        }
        self.bytes += step.bytes() as u64;
        self.plan.steps.push(step);
        expect_room(limits, self.plan.steps.len(), self.bytes)
    }
}
