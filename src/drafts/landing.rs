//! Making a draft's changes in the workspace, as one ordinary write.

use std::collections::BTreeSet;
use std::path::Path;

use super::checks::{caveat, checks_on, shortfall};
use super::key;
use crate::base::{fail_point, name_some};
use crate::project::{Context, OpenDraft, Tree};
use crate::snapshot;
use crate::toolchains::{installers, kinds_changed};
use crate::workspace::{Batch, Entry, IGNORE_FILE, Ignored, Reason, Source, Workspace, WriteRefusal};
use crate::writes::{Gate, WriteError, Writer, unavailable};

pub struct Landed {
    pub changed_paths: Vec<String>,
    pub warnings: Vec<String>,
}

/// Lands `draft` and ends it, if each action in `required` has passed on exactly the tree that this gives.
pub fn land(draft: &dyn OpenDraft, required: &[String], call: &Context, gate: Gate) -> Result<Landed, WriteError> {
    let (project, changes) = (&*call.project, draft.changes());
    let live = Context { tree: Tree::live(&project.workspace), ..call.clone() };
    let writer = (!call.is_dry_run).then(|| Writer::begin(&live)).transpose()?;
    let batch = match (*changes).clone() {
        changes if draft.is_replayed() => changes,
        changes => project.workspace.transfer(changes).map_err(with_advice)?,
    };
    let (tree, will_equal_tree, source) = match writer.as_ref().and_then(Writer::lock) {
        Some(lock) => {
            let (present, source) = snapshot::take_holding(project, lock).map_err(unavailable)?;
            let is_ignored =
                |path: &str| source.around.judge(project.workspace.root(), path.as_ref(), false) == Ignored::ByPerson;
            let makes_ignored_file = changes.files.iter().any(|it| it.old.is_none() && is_ignored(&it.path));
            (snapshot::amend(project, &present, &changes).map_err(unavailable)?, !makes_ignored_file, source)
        }
        None => (draft.snapshot().0, false, project.source().map_err(unavailable)?),
    };
    let checks = checks_on(project, &tree, &source).map_err(unavailable)?;
    let changed: Vec<_> = changes.files.iter().map(|it| Path::new(&it.path)).collect();
    let is_at_root = |name: &str| match changes.files.iter().find(|it| it.path == name) {
        Some(change) => change.new.is_some(),
        None => source.has_file(name.as_ref()),
    };
    if let Some(shortfall) = shortfall(&checks, required, &kinds_changed(is_at_root, &changed), &project.config) {
        return Err(WriteRefusal::new(Reason::ValidationRequired, shortfall).into());
    }
    let mut warnings = Vec::from_iter(caveat(&checks).filter(|_| !batch.files.is_empty()));
    if let Some(writer) = writer {
        if batch.files.is_empty() && call.approved_digest.is_some() {
            return Err(WriteRefusal::new(
                Reason::ApprovalMismatch,
                "the draft has been reset since the approval was asked for",
            )
            .into());
        }
        let tree = will_equal_tree.then_some(&tree);
        project.journal.intend_landing(key(project, draft.name()), &call.cell_id, tree).map_err(unavailable)?;
        fail_point!("draft.landing").map_err(unavailable)?;
        if batch.files.is_empty() {
            project.journal.end_empty_landing(&call.cell_id).map_err(unavailable)?;
        }
        warnings.extend(writer.commit(&batch, Some(gate))?);
        warnings.extend(uninstalled_packages(&batch));
        warnings.extend(ignored_additions(&batch, &source, &project.workspace));
        warnings.extend(folder_left_behind(&batch, &source, &project.workspace));
    }
    draft.note_landing();
    Ok(Landed { changed_paths: changes.paths(), warnings })
}

/// A draft moves and deletes only source, so a folder that is gone from it may still be here.
fn folder_left_behind(batch: &Batch, before: &Source, workspace: &Workspace) -> Option<String> {
    let was_seen =
        |file: &Entry| before.has_file(&file.path) || batch.files.iter().any(|it| file.path == Path::new(&it.path));
    batch.removed_folders.iter().filter(|it| workspace.root().join(it).is_dir()).find_map(|left| {
        match &workspace.files_in(left).entries[..] {
            [] => Some(format!("{left:?} has no source now, but stays for the ignored files or empty folders in it")),
            files if files.iter().any(was_seen) => None,
            [file, ..] => {
                Some(format!("{left:?} stays for {:?}, which the draft did not see and no rule ignores now", file.path))
            }
        }
    })
}

/// The draft's validators saw every file that it made. `before` is the source from before the landing.
fn ignored_additions(batch: &Batch, before: &Source, workspace: &Workspace) -> Option<String> {
    let has_new_rules = batch.files.iter().any(|it| Path::new(&it.path).ends_with(IGNORE_FILE));
    let (around, root) = (&before.around, workspace.root());
    let may_be_ignored = |path: &&Path| {
        has_new_rules || around.judge(root, path, false) == Ignored::ByPerson || around.is_ignored_by_cell(root, path)
    };
    let added = batch.files.iter().filter(|it| it.old.is_none()).map(|it| Path::new(&it.path));
    let mut ignored: BTreeSet<_> = added.filter(may_be_ignored).collect();
    ignored.first()?;
    for listed in workspace.files_in("").entries {
        ignored.remove(&*listed.path);
    }
    let paths = name_some(ignored.iter().map(|it| it.display()), ignored.len());
    (!ignored.is_empty()).then(|| {
        format!(
            "git ignores {paths}, which the draft made, so a clean checkout will lack what its validators saw; \
             if the project needs that, use `git add --force`"
        )
    })
}

/// What a draft installs is in its own view.
fn uninstalled_packages(batch: &Batch) -> Option<String> {
    let is_lock = |name: &str| installers().any(|it| it.lock_files.contains(&name));
    let lock = batch.files.iter().find(|it| it.new.is_some() && it.path.rsplit('/').next().is_some_and(is_lock))?;
    Some(format!("{:?} has changed, so install the packages before running the project outside cellgate", lock.path))
}

fn with_advice(mut refusal: WriteRefusal) -> WriteRefusal {
    if refusal.reason == Reason::StaleFileRevision {
        refusal.message += "; the draft stays, so reset those paths in it and edit them again";
    }
    refusal
}
