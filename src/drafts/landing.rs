//! Making a draft's changes in the workspace, as one ordinary write.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::checks::{caveat, checks_on, shortfall, unchecked};
use super::notices::{folder_left_behind, ignored_source, uninstalled_packages};
use super::{key, revealed};
use crate::base::fail_point;
use crate::project::{Context, OpenDraft, Tree};
use crate::snapshot;
use crate::toolchains::Part;
use crate::workspace::{Ignored, Reason, WriteRefusal};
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
    let revealed = revealed::last_change(project, &changes, &source).map_err(unavailable)?;
    let checks = checks_on(project, &tree, &source, revealed).map_err(unavailable)?;
    let changed: BTreeMap<_, _> = changes.files.iter().map(|it| (Path::new(&it.path), it.new.is_some())).collect();
    let will_have = |path: &Path| changed.get(path).copied().unwrap_or_else(|| source.has_file(path));
    let parts = Part::holding(changed.keys().copied(), &will_have);
    if let Some(shortfall) = shortfall(&checks, required, &parts, &project.config) {
        return Err(WriteRefusal::new(Reason::ValidationRequired, shortfall).into());
    }
    let mut warnings = Vec::from_iter(caveat(&checks, required, call.is_dry_run).filter(|_| !batch.files.is_empty()));
    let read = |path: &Path| io::read_to_string(call.workspace().open_file(path).ok()?).ok();
    let nested = parts.into_iter().filter(|it| !it.is_root() && !it.may_be_member(&will_have, &read));
    let separate: Vec<_> = nested.chain(Part::sharing(changed.keys().copied(), &will_have)).collect();
    warnings.extend(unchecked(&checks, required, &separate, &project.config));
    if let Some(writer) = writer {
        if batch.files.is_empty() && call.approved_digest.is_some() {
            return Err(WriteRefusal::new(
                Reason::ApprovalMismatch,
                "the draft has been reset since the approval was asked for",
            )
            .into());
        }
        let is_as_checked = will_equal_tree && revealed.is_none() && !checks.iter().any(|it| it.has_other_lock_file);
        let tree = is_as_checked.then_some(&tree);
        project.journal.intend_landing(key(project, draft.name()), &call.cell_id, tree).map_err(unavailable)?;
        fail_point!("draft.landing").map_err(unavailable)?;
        if batch.files.is_empty() {
            project.journal.end_empty_landing(&call.cell_id).map_err(unavailable)?;
        }
        warnings.extend(project.workspace.broken_hard_links(&batch));
        warnings.extend(writer.commit(&batch, Some(gate))?);
        warnings.extend(uninstalled_packages(&batch));
        warnings.extend(ignored_source(&batch, &source, &project.workspace));
        warnings.extend(folder_left_behind(&batch, &source, &project.workspace));
    }
    draft.note_landing();
    Ok(Landed { changed_paths: changes.paths(), warnings })
}

fn with_advice(mut refusal: WriteRefusal) -> WriteRefusal {
    if refusal.reason == Reason::StaleFileRevision {
        refusal.message += "; the draft stays, so reset those paths in it and edit them again";
    }
    refusal
}
