//! What a cell wrote, whether it is still there, and taking it back.

use super::writer::unavailable;
use super::{Gate, WriteError, WriteStatus, Writer};
use crate::base::CellId;
use crate::base::shorten;
use crate::cell::Ordinal;
use crate::journal::View;
use crate::journal::writes::{self as rows, Write};
use crate::journal::{self, Journal};
use crate::project::Context;
use crate::project::Project;
use crate::workspace::{Batch, FileChange, Pivots, Reason, Workspace, WriteRefusal};

/// What became of a call's write. `None` if it recorded no intent, and so touched nothing.
pub fn status(journal: &Journal, cell_id: &CellId, ordinal: Ordinal) -> journal::Result<Option<WriteStatus>> {
    let writes = journal.read(|view| rows::of_cell(view, cell_id))?;
    Ok(writes.iter().find(|write| write.ordinal == ordinal).map(|write| write.status))
}

/// What the cell's own committed write changed, with the lock files that followed it.
pub fn changes(journal: &Journal, cell_id: &CellId) -> journal::Result<Batch> {
    let (own, sequel) = both_parts(journal, cell_id, rows::batch)?;
    Ok(own.followed_by(sequel))
}

/// The paths that no longer hold what the cell wrote.
pub fn changed_since(project: &Project, cell_id: &CellId) -> journal::Result<Vec<String>> {
    let (own, mut sequel) = both_parts(&project.journal, cell_id, rows::outline)?;
    sequel.files.retain(|file| own.files.iter().any(|it| it.path == file.path));
    let files = own.followed_by(sequel).files;
    let changed = project.workspace.unlike(&files, |file, found| file.shows(found, &file.new));
    Ok(changed.into_iter().map(String::from).collect())
}

/// Takes back the write of the cell that `call` belongs to, with no need of approval. Gives the warnings.
pub fn revert(context: &Context) -> Result<Vec<String>, String> {
    undo(context, &context.cell_id, None).map(|(_, warnings)| warnings).map_err(|error| error.to_string())
}

/// Takes back the write of the cell `cell_id`, as a write of its own. Gives that, and its warnings.
pub fn undo(context: &Context, cell_id: &CellId, gate: Option<Gate<'_>>) -> Result<(Batch, Vec<String>), WriteError> {
    let (writer, workspace) = (Writer::begin(context)?, context.workspace());
    let (own, mut sequel) = both_parts(&context.project.journal, cell_id, rows::batch_as_made).map_err(unavailable)?;
    // Any later build may rewrite a lock file, and that must not stand in the way of an undo.
    let has_moved =
        |file: &mut FileChange| !workspace.look(&file.path, &Pivots::default()).is_ok_and(|it| it.holds(&file.new));
    let moved: Vec<_> = sequel.files.extract_if(.., has_moved).collect();
    let done = own.followed_by(sequel);
    if done.files.is_empty() {
        let message = format!("cell {cell_id} is not known to have changed a file, so there is nothing to undo");
        return Err(WriteRefusal::new(Reason::NothingToUndo, message).into());
    }
    let batch = done.inverse(workspace);
    batch.files.iter().try_for_each(|file| workspace.unprotected(&file.path).map_err(|it| it.at_path(&file.path)))?;
    expect_unchanged(workspace, &batch, cell_id)?;
    if context.project.journal.read(|view| is_undone(view, cell_id)).map_err(unavailable)? {
        let message = format!("the edit of cell {cell_id} is undone already; a later change has made the same edit");
        return Err(WriteRefusal::new(Reason::NothingToUndo, message).into());
    }
    let mut warnings = writer.undoing(cell_id).commit(&batch, gate)?;
    warnings
        .extend(moved.iter().map(|it| format!("{:?} changed after cell {cell_id}, so it was left as it is", it.path)));
    Ok((batch, warnings))
}

/// An undo can be undone in its turn, and so on. A cell's revert of itself cannot.
fn is_undone(view: View, cell_id: &CellId) -> journal::Result<bool> {
    let (mut chain, mut undone) = (vec![cell_id.to_owned()], false);
    while let Some(write) = rows::undoing(view, &chain[chain.len() - 1])? {
        undone = !undone;
        if chain.contains(&write.cell_id) {
            break;
        }
        chain.push(write.cell_id);
    }
    Ok(undone)
}

fn expect_unchanged(workspace: &Workspace, inverse: &Batch, cell_id: &CellId) -> Result<(), WriteRefusal> {
    let changed = workspace.unlike(&inverse.files, |file, found| found.is(&file.old));
    let Some(first) = changed.first() else { return Ok(()) };
    let message = if workspace.unlike(&inverse.files, |file, found| file.shows(found, &file.new)).is_empty() {
        format!("the edit of cell {cell_id} is undone already: {first:?} is as it was before")
    } else {
        let names = shorten(&changed.iter().map(|path| format!("{path:?}")).collect::<Vec<_>>().join(", "), 2000);
        format!("{names} changed after cell {cell_id}, so nothing was undone; take back the later change first")
    };
    Err(WriteRefusal::new(Reason::StaleFileRevision, message).at_path(first))
}

/// The cell's own committed write, and what its validators then did to lock files. Either may be empty.
fn both_parts(
    journal: &Journal,
    cell_id: &CellId,
    load: fn(View, &Write) -> journal::Result<Batch>,
) -> journal::Result<(Batch, Batch)> {
    journal.read(|view| {
        let own = rows::committed(view, cell_id)?.map_or(Ok(Batch::default()), |write| load(view, &write))?;
        let join = |earlier: Batch, write: &Write| load(view, write).map(|it| earlier.followed_by(it));
        Ok((own, rows::sequels(view, cell_id)?.iter().try_fold(Batch::default(), join)?))
    })
}
