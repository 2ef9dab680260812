//! Cells: their requests, transcripts and results.

use rusqlite::{Connection, OptionalExtension, Row, Transaction, named_params};
use serde::{Deserialize, Serialize};

use super::{Journal, JournalError, Json, Result};
use crate::cell::{CellResult, Header, Step};
use crate::util::{now_ms, shorten};

const COLUMNS: &str = "header, result, stage, owner, unresolved, cut_short, seal, fingerprint";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Its host is at work, or has died.
    Running,
    /// It waits for an approval.
    Held,
    Ended,
    /// It ran elsewhere, so nothing here can add to what is known of it.
    Imported,
}

crate::cell::display_as_wire_name!(Stage);

/// What an approval is bound to, besides the change itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal {
    pub record: String,
    pub config: String,
}

#[derive(Clone, Debug)]
pub struct CellRow {
    pub header: Header,
    pub result: CellResult,
    pub stage: Stage,
    pub owner: String,
    pub unresolved: bool,
    pub cut_short: bool,
    pub seal: Option<Seal>,
    pub fingerprint: String,
}

impl CellRow {
    pub fn id(&self) -> &str {
        &self.header.cell_id
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            header: row.get::<_, Json<_>>(0)?.0,
            result: row.get::<_, Json<_>>(1)?.0,
            stage: match row.get_ref(2)?.as_str()? {
                "running" => Stage::Running,
                "held" => Stage::Held,
                "ended" => Stage::Ended,
                _ => Stage::Imported,
            },
            owner: row.get(3)?,
            unresolved: row.get(4)?,
            cut_short: row.get(5)?,
            seal: row.get::<_, Option<Json<_>>>(6)?.map(|seal| seal.0),
            fingerprint: row.get(7)?,
        })
    }
}

/// Inserts or updates `cell`, and gives its number.
pub fn save(transaction: &Transaction, workspace: &str, cell: &CellRow) -> Result<i64> {
    let sql = "INSERT INTO cells (id, workspace, session, key, fingerprint, stage, owner, verdict, unresolved,
                                  cut_short, started_ms, updated_ms, seal, result, header)
               VALUES (:id, :workspace, :session, :key, :fingerprint, :stage, :owner, :verdict, :unresolved,
                       :cut_short, :started_ms, :updated_ms, :seal, :result, :header)
               ON CONFLICT (id) DO UPDATE
               SET (stage, owner, verdict, unresolved, cut_short, updated_ms, seal, result, header) =
                   (:stage, :owner, :verdict, :unresolved, :cut_short, :updated_ms, :seal, :result, :header)
               RETURNING number";
    let values = named_params! {
        ":id": cell.id(),
        ":workspace": workspace,
        ":session": cell.header.request.session,
        ":key": cell.header.request.key.as_ref().filter(|_| cell.stage != Stage::Imported),
        ":fingerprint": cell.fingerprint,
        ":stage": cell.stage.to_string(),
        ":owner": cell.owner,
        ":verdict": cell.result.output.verdict.to_string(),
        ":unresolved": cell.unresolved,
        ":cut_short": cell.cut_short,
        ":started_ms": cell.header.started_at_ms,
        ":updated_ms": now_ms(),
        ":seal": cell.seal.as_ref().map(Json),
        ":result": Json(&cell.result),
        ":header": Json(&cell.header),
    };
    Ok(transaction.prepare_cached(sql)?.query_one(values, |row| row.get(0))?)
}

/// Saves `cell` only if its row is still as `seen`, and says whether it was.
pub fn replace(transaction: &Transaction, workspace: &str, seen: &CellRow, cell: &CellRow) -> Result<bool> {
    let unchanged = is_unchanged(transaction, seen)?;
    if unchanged {
        save(transaction, workspace, cell)?;
    }
    Ok(unchanged)
}

pub fn is_unchanged(connection: &Connection, seen: &CellRow) -> Result<bool> {
    let same = |now: CellRow| (now.stage, &now.owner, &now.result) == (seen.stage, &seen.owner, &seen.result);
    Ok(by_id(connection, seen.id())?.is_some_and(same))
}

pub fn save_steps(transaction: &Transaction, cell: i64, part: u32, steps: &[Step]) -> Result<()> {
    transaction.prepare_cached("INSERT INTO steps VALUES (?, ?, ?)")?.execute((cell, part, Json(steps)))?;
    Ok(())
}

pub fn clear_steps(transaction: &Transaction, cell: i64) -> Result<()> {
    transaction.execute("DELETE FROM steps WHERE cell = ?", [cell])?;
    Ok(())
}

pub fn steps(connection: &Connection, id: &str) -> Result<Vec<Step>> {
    let sql = "SELECT steps FROM steps WHERE cell = (SELECT number FROM cells WHERE id = ?) ORDER BY part";
    let mut select = connection.prepare_cached(sql)?;
    let parts = select.query_map([id], |row| row.get::<_, Json<Vec<Step>>>(0))?;
    Ok(parts.collect::<rusqlite::Result<Vec<_>>>()?.into_iter().flat_map(|part| part.0).collect())
}

pub fn by_id(connection: &Connection, id: &str) -> Result<Option<CellRow>> {
    Ok(select(connection, "WHERE id = ?", [id])?.pop())
}

pub fn by_key(connection: &Connection, workspace: &str, key: &str) -> Result<Option<CellRow>> {
    Ok(select(connection, "WHERE workspace = ? AND key = ?", [workspace, key])?.pop())
}

/// The latest cell of the same session and request that is running, or was cut short since `since_ms`.
pub fn twin(connection: &Connection, workspace: &str, cell: &CellRow, since_ms: i64) -> Result<Option<CellRow>> {
    let clauses = "INDEXED BY cells_with_twins
                   WHERE workspace = ? AND fingerprint = ? AND (stage = 'running' OR cut_short)
                   AND session = ? AND (stage = 'running' OR updated_ms >= ?) ORDER BY number DESC LIMIT 1";
    Ok(select(connection, clauses, (workspace, &cell.fingerprint, &cell.header.request.session, since_ms))?.pop())
}

/// The cells about which more may yet be learnt: running, held or unresolved.
pub fn open(connection: &Connection, workspace: &str) -> Result<Vec<CellRow>> {
    let clauses = "INDEXED BY open_cells WHERE workspace = ? AND (stage IN ('running', 'held') OR unresolved)";
    select(connection, clauses, [workspace])
}

/// `clauses` follow `FROM cells`.
pub fn select(connection: &Connection, clauses: &str, values: impl rusqlite::Params) -> Result<Vec<CellRow>> {
    let mut select = connection.prepare_cached(&format!("SELECT {COLUMNS} FROM cells {clauses}"))?;
    Ok(select.query_map(values, CellRow::read)?.collect::<rusqlite::Result<_>>()?)
}

#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("this workspace has no cell `{0}`; `cellgate log` lists its cells")]
    NotFound(String),
    #[error("no cell of this workspace has the key `{0}`: no such request has run, or its record has expired")]
    NoSuchKey(String),
    #[error("`{0}` is the start of more than one cell's id; give more of it")]
    Ambiguous(String),
    #[error(transparent)]
    Journal(#[from] JournalError),
}

impl Journal {
    /// The id of the workspace's cell that `name` stands for: an id, a unique prefix, or `last`.
    pub fn resolve_cell(&self, workspace: &str, name: &str) -> std::result::Result<String, LookupError> {
        let mut ids: Vec<String> = self.read(|connection| {
            if name == "last" {
                let sql = "SELECT id FROM cells WHERE workspace = ? ORDER BY number DESC LIMIT 1";
                return Ok(Vec::from_iter(connection.query_one(sql, [workspace], |row| row.get(0)).optional()?));
            }
            // The `+` keeps the planner on the index of ids.
            let sql = "SELECT id FROM cells WHERE id >= ?2 AND id < ?2 || '~' AND +workspace = ?1 AND ?2 != '' LIMIT 2";
            let mut select = connection.prepare_cached(sql)?;
            Ok(select.query_map([workspace, name], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        })?;
        match (ids.pop(), ids.is_empty()) {
            (Some(id), true) => Ok(id),
            (Some(_), false) => Err(LookupError::Ambiguous(name.to_owned())),
            (None, _) => Err(LookupError::NotFound(shorten(name, 80))),
        }
    }
}
