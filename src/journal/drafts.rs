//! Drafts: what each one changes, and which calls changed it.

use rusqlite::{OptionalExtension, Row, Transaction};

use super::writes::{columns, side};
use super::{Journal, Json, Result, Survives, View, blobs};
use crate::base::{CellId, SnapshotId, WorkspaceId, fail_point, now_ms};
use crate::cell::Ordinal;
use crate::workspace::{Batch, FileChange, FileDiff};

#[derive(Clone, Copy)]
pub struct DraftKey<'a> {
    pub workspace: &'a WorkspaceId,
    pub name: &'a str,
}

/// A call that changed a draft.
pub struct DraftEdit {
    pub ordinal: Ordinal,
    pub diffs: Vec<FileDiff>,
}

impl Journal {
    /// Makes the draft if need be, and notes that it is in use.
    pub fn touch_draft(&self, draft: DraftKey, is_named: bool) -> Result<()> {
        let sql = "INSERT INTO drafts (workspace, name, is_named, used_ms) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET used_ms = ?4";
        let values = (draft.workspace, draft.name, is_named, now_ms());
        self.write(Survives::Crash, |transaction| Ok(transaction.prepare_cached(sql)?.execute(values).map(drop)?))
    }

    /// Replaces all that the draft changes, in one transaction with the proof that `edit` happened.
    pub fn save_draft(&self, draft: DraftKey, changes: &Batch, cell_id: &CellId, edit: &DraftEdit) -> Result<()> {
        self.write(Survives::PowerLoss, |transaction| {
            replace_changes(transaction, draft, changes)?;
            transaction
                .execute("INSERT INTO draft_edits VALUES (?, ?, ?)", (cell_id, edit.ordinal, Json(&edit.diffs)))?;
            Ok(fail_point!("draft.save")?)
        })
    }

    /// Makes a draft that has landed again, before its landing is taken back.
    pub fn revive_draft(&self, draft: DraftKey, is_named: bool, changes: &Batch) -> Result<()> {
        self.touch_draft(draft, is_named)?;
        self.write(Survives::PowerLoss, |transaction| replace_changes(transaction, draft, changes))
    }

    /// Says that the commit of `cell_id`'s write ends the draft, and leaves the workspace equal to `tree` if there is one.
    pub fn intend_landing(&self, draft: DraftKey, cell_id: &CellId, tree: Option<&SnapshotId>) -> Result<()> {
        let sql = "UPDATE drafts SET landing_cell = ?, landing_tree = ? WHERE workspace = ? AND name = ?";
        let values = (cell_id, tree, draft.workspace, draft.name);
        self.write(Survives::Crash, |transaction| Ok(transaction.execute(sql, values).map(drop)?))
    }

    /// For a landing that had nothing to write.
    pub fn end_empty_landing(&self, cell_id: &CellId) -> Result<()> {
        self.write(Survives::Crash, |transaction| end_if_landed_by(transaction, cell_id))
    }

    pub fn drop_draft(&self, draft: DraftKey) -> Result<()> {
        let sql = "DELETE FROM drafts WHERE workspace = ? AND name = ?";
        self.write(Survives::Crash, |transaction| {
            Ok(transaction.execute(sql, (draft.workspace, draft.name)).map(drop)?)
        })
    }

    /// Drops the drafts that nobody has used since `moment_ms`, but for those that a caller named and that hold changes.
    pub fn drop_drafts_unused_since(&self, moment_ms: i64) -> Result<usize> {
        let sql =
            "DELETE FROM drafts WHERE used_ms < ? AND NOT (is_named AND number IN (SELECT draft FROM draft_files))";
        self.write(Survives::Crash, |transaction| Ok(transaction.execute(sql, [moment_ms])?))
    }
}

fn replace_changes(transaction: &Transaction, draft: DraftKey, changes: &Batch) -> Result<()> {
    // A landing that is found committed only now must not take these changes with it.
    let sql = "UPDATE drafts SET landing_cell = NULL WHERE workspace = ? AND name = ? RETURNING number";
    let number: i64 = transaction.query_one(sql, (draft.workspace, draft.name), |row| row.get(0))?;
    transaction.execute("DELETE FROM draft_files WHERE draft = ?", [number])?;
    let mut insert = transaction.prepare_cached("INSERT INTO draft_files VALUES (?, ?, ?, ?, ?, ?)")?;
    for file in &changes.files {
        let ((old_hash, old_mode), (new_hash, new_mode)) = (columns(&file.old), columns(&file.new));
        insert.execute((number, &file.path, old_hash, old_mode, new_hash, new_mode))?;
    }
    changes.contents.iter().try_for_each(|(hash, bytes)| blobs::put(transaction, hash, bytes))
}

/// Ends the draft that `cell_id` was landing. What checked the very tree that it left becomes evidence.
pub(super) fn end_if_landed_by(transaction: &Transaction, cell_id: &CellId) -> Result<()> {
    let sql = "DELETE FROM drafts WHERE landing_cell = ? RETURNING workspace, landing_tree";
    let read = |row: &Row| Ok((row.get::<_, WorkspaceId>(0)?, row.get::<_, Option<SnapshotId>>(1)?));
    if let Some(landed) = transaction.prepare_cached(sql)?.query_one([cell_id], read).optional()? {
        let sql = "UPDATE jobs INDEXED BY jobs_by_snapshot
                   SET source_state = json_remove(source_state, '$.dry_run'), landed_after = (SELECT max(position) FROM jobs)
                   WHERE workspace = ?1 AND snapshot_id = ?2
                     AND source_state ->> '$.dry_run' AND source_state ->> '$.source_digest' = ?2";
        transaction.execute(sql, landed)?;
    }
    Ok(())
}

/// What the draft changes, without the contents. `None` if there is no such draft.
pub fn outline(View(connection): View, draft: DraftKey) -> Result<Option<Batch>> {
    let mut select = connection.prepare_cached("SELECT number FROM drafts WHERE workspace = ? AND name = ?")?;
    let Some(number) = select.query_one((draft.workspace, draft.name), |row| row.get::<_, i64>(0)).optional()? else {
        return Ok(None);
    };
    let sql = "SELECT path, old_hash, old_mode, new_hash, new_mode FROM draft_files WHERE draft = ? ORDER BY path";
    let file =
        |row: &Row| Ok(FileChange { path: row.get(0)?, old: side(row, 1)?, new: side(row, 3)?, counterpart: None });
    let files = connection.prepare_cached(sql)?.query_map([number], file)?.collect::<rusqlite::Result<_>>()?;
    Ok(Some(Batch { files, ..Batch::default() }))
}

/// [`outline`], with every content verified.
pub fn changes(view: View, draft: DraftKey) -> Result<Option<Batch>> {
    outline(view, draft)?.map(|mut batch| blobs::fill(view, &mut batch).map(|()| batch)).transpose()
}

/// The one that was used last comes first.
pub fn names(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<String>> {
    let mut select =
        connection.prepare_cached("SELECT name FROM drafts WHERE workspace = ? ORDER BY used_ms DESC, name")?;
    Ok(select.query_map([workspace], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

/// In ordinal order.
pub fn edits_of(View(connection): View, cell_id: &CellId) -> Result<Vec<DraftEdit>> {
    let mut select =
        connection.prepare_cached("SELECT ordinal, diffs FROM draft_edits WHERE cell_id = ? ORDER BY ordinal")?;
    let edit = |row: &Row| Ok(DraftEdit { ordinal: row.get(0)?, diffs: row.get::<_, Json<_>>(1)?.0 });
    Ok(select.query_map([cell_id], edit)?.collect::<rusqlite::Result<_>>()?)
}
