//! A draft while a cell works in it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::{DraftError, DraftLock, key};
use crate::base::{SnapshotId, fail_point, lock, name_some};
use crate::cell::DraftState;
use crate::journal;
use crate::journal::drafts::{self as rows, DraftEdit};
use crate::project::{Context, OpenDraft, Project, Tree};
use crate::sandbox::while_probing;
use crate::snapshot::{self, Scratch};
use crate::workspace::{Batch, FileChange, Reason, Stamp, WriteRefusal, expect_room};
use crate::writes::{GiveUp, unavailable};

/// How a cell comes to a draft.
pub struct Opening {
    pub name: String,
    /// The caller chose the name.
    pub is_named: bool,
    pub may_create: bool,
    pub is_dry_run: bool,
    /// To stand for the workspace with the draft's earlier changes in it, in a replay.
    pub replayed_from: Option<SnapshotId>,
}

pub struct Draft {
    project: Arc<Project>,
    opening: Opening,
    /// The workspace as the cell found it.
    base: SnapshotId,
    fixtures_digest: Option<String>,
    state: Mutex<State>,
    has_landed: AtomicBool,
    _lock: Option<DraftLock>,
}

struct State {
    changes: Arc<Batch>,
    /// `base` with `changes`.
    tip: SnapshotId,
    copy: Scratch,
    /// Nothing but this value has written to the copy, and each of those writes was whole.
    is_copy_exact: bool,
}

impl Draft {
    /// Waits until no other cell is working in it.
    pub fn open(project: &Arc<Project>, opening: Opening, give_up: GiveUp) -> Result<Self, DraftError> {
        let (name, is_replay) = (&*opening.name, opening.replayed_from.is_some());
        let draft_lock = (!opening.is_dry_run).then(|| DraftLock::wait(project, name, give_up)).transpose()?;
        let changes = match project.journal.read(|view| rows::changes(view, key(project, name)))? {
            Some(changes) if !is_replay => changes,
            None if !opening.may_create => return Err(DraftError::not_found(project, name)),
            _ => Batch::default(),
        };
        let (base, fixtures_digest) = while_probing(&project.executable, || match opening.replayed_from.clone() {
            Some(base) => Ok((base, None)),
            None => snapshot::take_listed(project, give_up)
                .map(|(id, source)| (id, snapshot::fixtures_digest(project, &source))),
        })?;
        let tip = snapshot::amend(project, &base, &changes)?;
        let copy = Scratch::of(project, Some(tip.clone()), give_up)?;
        if !opening.is_dry_run {
            project.journal.touch_draft(key(project, name), opening.is_named)?;
        }
        let state = Mutex::new(State { changes: Arc::new(changes), tip, copy, is_copy_exact: true });
        Ok(Self {
            project: project.clone(),
            opening,
            base,
            fixtures_digest,
            state,
            has_landed: false.into(),
            _lock: draft_lock,
        })
    }

    /// What the cell's next call works on. Once the draft has landed, that is the workspace.
    pub fn tree(self: &Arc<Self>) -> Tree {
        match self.has_landed.load(Ordering::Relaxed) && !self.opening.is_dry_run {
            true => Tree::live(&self.project.workspace),
            false => Tree::of_draft(&self.project.workspace, lock(&self.state).copy.workspace(), self.clone()),
        }
    }

    pub fn describe(&self) -> DraftState {
        let landed = self.has_landed.load(Ordering::Relaxed) && !self.opening.is_dry_run;
        DraftState { name: self.opening.name.clone(), changed_paths: self.changes().paths(), landed }
    }

    /// Says early what would stop its landing.
    pub fn conflict_warning(&self) -> Option<String> {
        let conflicts = self.project.workspace.conflicts_with(&self.changes());
        let names = name_some(conflicts.iter().map(|it| format!("{it:?}")), conflicts.len());
        (!conflicts.is_empty() && !self.has_landed.load(Ordering::Relaxed) && !self.is_replayed()).then(|| {
            format!("{names} changed in the workspace after the draft had, or lay there unseen, so it cannot land; reset those paths and edit them again")
        })
    }

    /// Stores it again after its landing, since the workspace is about to lose its changes.
    pub fn revive(&self) -> journal::Result<()> {
        self.project.journal.revive_draft(key(&self.project, self.name()), self.opening.is_named, &self.changes())
    }

    /// For a draft that holds nothing which the workspace lacks.
    pub fn end(&self) {
        let _ = self.project.journal.drop_draft(key(&self.project, self.name()));
    }

    /// Call it before a tool that is not cellgate's own is let into the copy.
    pub fn distrust_copy(&self) {
        lock(&self.state).is_copy_exact = false;
    }

    /// The draft's changes followed by `batch`, each path with its first old side and its last new one.
    fn merged(&self, state: &State, batch: &Batch) -> Result<Batch, WriteRefusal> {
        let mut files: BTreeMap<_, _> = state.changes.files.iter().map(|it| (&it.path, it.clone())).collect();
        for file in &batch.files {
            let merged = files.entry(&file.path).or_insert_with(|| FileChange { counterpart: None, ..file.clone() });
            merged.new = file.new.clone().map(|new| Stamp { form: new.form.as_made(), ..new });
        }
        let mut merged =
            Batch { files: files.into_values().filter(|it| it.old != it.new).collect(), ..Batch::default() };
        let needed: HashSet<_> = merged.stamps().map(|it| it.hash.clone()).collect();
        let contents = state.changes.contents.iter().chain(&batch.contents).filter(|(hash, _)| needed.contains(*hash));
        merged.contents = contents.map(|(hash, bytes)| (hash.clone(), bytes.clone())).collect();
        let bytes = merged.stamps().map(|it| merged.content(it).map_or(0, |bytes| bytes.len() as u64)).sum();
        expect_room(&self.project.config.limits, merged.files.len(), bytes).map_err(|refusal| {
            WriteRefusal::new(
                refusal.reason,
                format!("a draft lands as one batch, and {refusal}; land what it has first"),
            )
        })?;
        Ok(merged)
    }

    /// The copy goes first, since it can be put back and a stored edit cannot.
    fn store(&self, batch: &Batch, call: &Context) -> Result<(), WriteRefusal> {
        let mut state = lock(&self.state);
        let changes = self.merged(&state, batch)?;
        let tip = snapshot::amend(&self.project, &self.base, &changes).map_err(unavailable)?;
        let old_tip = state.tip.clone();
        if let Err(error) = state.copy.move_to(&tip) {
            state.is_copy_exact = false;
            let message =
                format!("the draft is as it was, but this cell's copy of it may not be ({error}); go on in a new cell");
            return Err(WriteRefusal::new(Reason::JournalUnavailable, message));
        }
        let edit = DraftEdit { ordinal: call.ordinal, diffs: batch.diffs() };
        if !self.opening.is_dry_run
            && let Err(error) =
                self.project.journal.save_draft(key(&self.project, self.name()), &changes, &call.cell_id, &edit)
        {
            state.is_copy_exact &= state.copy.move_to(&old_tip).is_ok();
            return Err(unavailable(error));
        }
        let _ = fail_point!("draft.saved");
        (state.changes, state.tip) = (Arc::new(changes), tip);
        Ok(())
    }
}

impl OpenDraft for Draft {
    fn name(&self) -> &str {
        &self.opening.name
    }

    fn snapshot(&self) -> (SnapshotId, Option<String>) {
        (lock(&self.state).tip.clone(), self.fixtures_digest.clone())
    }

    fn changes(&self) -> Arc<Batch> {
        lock(&self.state).changes.clone()
    }

    fn write(&self, batch: &Batch, call: &Context) -> Result<(), WriteRefusal> {
        // Such a file would leave the draft, and then show what the workspace has and not what was written.
        let mut undone = Batch { files: self.changes().files.clone(), ..Batch::default() };
        let written: HashMap<_, _> =
            batch.files.iter().map(|it| (&it.path, it.new.as_ref().map(|it| &it.hash))).collect();
        undone.files.retain(|it| written.get(&it.path) == Some(&it.old.as_ref().map(|it| &it.hash)));
        if let Some(path) = self.project.workspace.conflicts_with(&undone).first().filter(|_| !self.is_replayed()) {
            let message = format!("{path:?} changed in the workspace after the draft had; reset it, and edit it again");
            return Err(WriteRefusal::new(Reason::StaleFileRevision, message).at_path(path));
        }
        self.store(batch, call)
    }

    fn take_back(&self, batch: &Batch, call: &Context) -> Result<(), WriteRefusal> {
        self.store(batch, call)
    }

    fn note_landing(&self) {
        self.has_landed.store(true, Ordering::Relaxed);
    }

    fn is_replayed(&self) -> bool {
        self.opening.replayed_from.is_some()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let state = lock(&self.state);
        if state.is_copy_exact {
            state.copy.vouch();
        }
        // Nobody can want a draft that has neither a name nor a change.
        if !self.opening.is_named && !self.opening.is_dry_run && state.changes.files.is_empty() {
            self.end();
        }
    }
}

pub struct Reset {
    pub paths: Vec<String>,
    pub warning: Option<String>,
}

/// Drops the draft's changes at `paths` and in the folders there, or else all of them.
pub fn reset(draft: &dyn OpenDraft, paths: Option<&[String]>, call: &Context) -> Result<Reset, WriteRefusal> {
    let resolve = |path: &String| {
        call.workspace().resolve(path).map(|it| it.entry).map_err(|error| WriteRefusal::from(error).at_path(path))
    };
    let places = paths.map(|paths| paths.iter().map(resolve).collect::<Result<Vec<_>, _>>()).transpose()?;
    let is_meant = |file: &&FileChange| {
        places.as_ref().is_none_or(|all| all.iter().any(|it| Path::new(&file.path).starts_with(it)))
    };
    let changes = draft.changes();
    let turn = |file: &FileChange| FileChange { old: file.new.clone(), new: file.old.clone(), ..file.clone() };
    let back = Batch {
        files: changes.files.iter().filter(is_meant).map(turn).collect(),
        contents: changes.contents.clone(),
        ..Batch::default()
    };
    if !back.files.is_empty() {
        draft.take_back(&back, call)?;
    }
    let (meant, rest): (Vec<_>, Vec<_>) = changes.files.iter().partition(is_meant);
    let made: HashSet<_> = meant.iter().filter(|it| it.old.is_none()).map(|it| &it.new).collect();
    let moved: Vec<_> = rest.iter().filter(|it| it.new.is_none() && made.contains(&it.old)).collect();
    let warning = (!moved.is_empty()).then(|| {
        let names = name_some(moved.iter().map(|it| format!("{:?}", it.path)), moved.len());
        format!("the draft still deletes {names}, which it had renamed; reset that too to keep it")
    });
    Ok(Reset { paths: back.paths(), warning })
}
