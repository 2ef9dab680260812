//! Cells that ran elsewhere. They hold no key, seal or unresolved effect here: each is only a record.

use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cells::{self, CellRow, Stage};
use super::{Journal, Json, Result, Survives, View};
use crate::base::{CellId, OwnerId, WorkspaceId};
use crate::cell::{Account, CellResult, Header, Step};

pub enum Whereabouts {
    RanHere {
        snapshot_id: Option<String>,
    },
    CopiedHere,
    RanElsewhere,
    /// The journal lacks the cell, or has only a copy that was pulled into another workspace.
    Vacant,
}

pub fn whereabouts(View(connection): View, workspace: &WorkspaceId, id: &CellId) -> Result<Whereabouts> {
    let sql = "SELECT workspace = ?, stage = 'imported', result ->> '$.output.snapshot_id' FROM cells WHERE id = ?";
    let found = connection.query_one(sql, (workspace, id), |row| row.try_into()).optional()?;
    Ok(match found {
        Some((true, false, snapshot_id)) => Whereabouts::RanHere { snapshot_id },
        Some((true, true, _)) => Whereabouts::CopiedHere,
        Some((false, false, _)) => Whereabouts::RanElsewhere,
        Some((false, true, _)) | None => Whereabouts::Vacant,
    })
}

pub struct Import<'a, Annex> {
    pub header: &'a Header,
    pub steps: &'a [Step],
    pub result: &'a CellResult,
    /// What the tables of writes and jobs said of the cell where it ran.
    pub annex: &'a Annex,
    pub changed_paths: Vec<&'a str>,
}

impl Journal {
    /// Takes the place of an earlier copy, and never of a cell that ran on this machine.
    pub fn import_cell(&self, workspace: &WorkspaceId, cell: &Import<impl Serialize>) -> Result<()> {
        let row = CellRow {
            header: cell.header.clone(),
            account: Account::behind(cell.result.clone()),
            stage: Stage::Imported,
            owner: OwnerId::default(),
            unresolved: false,
            cut_short: false,
            seal: None,
            fingerprint: cell.header.request.fingerprint(),
        };
        self.write(Survives::PowerLoss, |transaction| {
            let found = whereabouts(View(transaction), workspace, row.id())?;
            if !matches!(found, Whereabouts::Vacant | Whereabouts::CopiedHere) {
                return Ok(());
            }
            transaction.execute("DELETE FROM cells WHERE id = ?", [row.id()])?;
            let number = cells::save(transaction, workspace, &row)?;
            cells::save_steps(transaction, number, 0, cell.steps)?;
            transaction.execute("UPDATE cells SET annex = ? WHERE number = ?", (Json(cell.annex), number))?;
            // The schema notes the files of a local write by itself, when that commits.
            let mut note = transaction.prepare("INSERT OR IGNORE INTO changed_paths VALUES (?, ?, ?)")?;
            Ok(cell.changed_paths.iter().try_for_each(|path| note.execute((number, workspace, path)).map(drop))?)
        })
    }
}

pub fn annex<Annex: DeserializeOwned>(View(connection): View, id: &CellId) -> Result<Option<Annex>> {
    let sql = "SELECT annex FROM cells WHERE id = ? AND annex IS NOT NULL";
    Ok(connection.query_one(sql, [id], |row| row.get(0)).optional()?.map(|Json(annex)| annex))
}
