//! Cells: their requests, transcripts and results.

use rusqlite::{Connection, OptionalExtension, Row, Transaction, named_params};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Journal, JournalError, Json, Result};
use super::{Survives, View};
use crate::base::{CellId, OwnerId, WorkspaceId, json_text, sha256_hex};
use crate::base::{now_ms, shorten};
use crate::cell::{Account, EffectKind};
use crate::cell::{CellResult, Header, Step};

const COLUMNS: &str = "header, result, stage, owner, unresolved, cut_short, seal, fingerprint, effect_kinds";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// Its host is at work, or has died.
    Running,
    /// It waits for an approval.
    Held,
    Ended,
    /// It ran elsewhere, so nothing here can add to what is known of it.
    Imported,
}

crate::base::display_as_wire_name!(Stage);

/// What an approval is bound to, besides the change itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal {
    pub record: String,
    pub config: String,
}

#[derive(Clone, Debug)]
pub struct CellRow {
    pub header: Header,
    pub account: Account,
    pub stage: Stage,
    pub owner: OwnerId,
    pub unresolved: bool,
    pub cut_short: bool,
    pub seal: Option<Seal>,
    pub fingerprint: String,
}

impl CellRow {
    pub fn id(&self) -> &CellId {
        &self.header.cell_id
    }

    /// An added tool keeps no record of its own, and a person may be asked about a held cell much later. A write and
    /// a job each sync their intent and outcome, and with those all that was stored before.
    fn survives(&self) -> Survives {
        let is_added = |kind| matches!(kind, EffectKind::AddedMutation | EffectKind::AddedValidator);
        let has_added_effect = self.account.facts.effects().iter().any(|effect| is_added(effect.kind));
        if self.stage == Stage::Held || has_added_effect { Survives::PowerLoss } else { Survives::Crash }
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            header: row.get::<_, Json<_>>(0)?.0,
            account: match row.get(8)? {
                None => Account::behind(row.get::<_, Json<CellResult>>(1)?.0),
                Some(Json(kinds)) => row.get::<_, Json<Account>>(1)?.0.with_effect_kinds(kinds),
            },
            stage: row.get(2)?,
            owner: row.get(3)?,
            unresolved: row.get(4)?,
            cut_short: row.get(5)?,
            seal: row.get::<_, Option<Json<_>>>(6)?.map(|seal| seal.0),
            fingerprint: row.get(7)?,
        })
    }
}

/// Inserts or updates `cell`, and gives its number.
pub(super) fn save(transaction: &Transaction, workspace: &WorkspaceId, cell: &CellRow) -> Result<i64> {
    let sql = "INSERT INTO cells (id, workspace, session, key, fingerprint, stage, owner, verdict, unresolved,
                                  cut_short, started_ms, updated_ms, seal, result, header, effect_kinds)
        VALUES (:id, :workspace, :session, :key, :fingerprint, :stage, :owner, :verdict, :unresolved,
                       :cut_short, :started_ms, :updated_ms, :seal, :result, :header, :kinds)
        ON CONFLICT (id) DO UPDATE
               SET (stage, owner, verdict, unresolved, cut_short, updated_ms, seal, result, header, effect_kinds) =
                   (:stage, :owner, :verdict, :unresolved, :cut_short, :updated_ms, :seal, :result, :header, :kinds)
        RETURNING number";
    let values = named_params! {
        ":id": cell.id(),
        ":workspace": workspace,
        ":session": cell.header.request.session,
        ":key": cell.header.request.key.as_ref().filter(|_| cell.stage != Stage::Imported),
        ":fingerprint": cell.fingerprint,
        ":stage": cell.stage,
        ":owner": cell.owner,
        ":verdict": cell.account.result().output.verdict.to_string(),
        ":unresolved": cell.unresolved,
        ":cut_short": cell.cut_short,
        ":started_ms": cell.header.started_at_ms,
        ":updated_ms": now_ms(),
        ":seal": cell.seal.as_ref().map(Json),
        ":result": Json(&cell.account),
        ":header": Json(&cell.header),
        ":kinds": Json(cell.account.effect_kinds()),
    };
    Ok(transaction.prepare_cached(sql)?.query_one(values, |row| row.get(0))?)
}

/// The steps of a cell that are not stored yet.
pub struct Part<'a> {
    /// From 0. The first takes the place of whatever an earlier run of the cell stored.
    pub number: u32,
    pub steps: &'a [Step],
}

impl Journal {
    /// Stores the new `cell`, unless `earlier` finds one that stands for it.
    pub fn claim_cell(
        &self,
        workspace: &WorkspaceId,
        cell: &CellRow,
        earlier: impl FnOnce(View) -> Result<Option<CellRow>>,
    ) -> Result<Option<CellRow>> {
        let key = cell.header.request.key.as_deref();
        let found = self.write(Survives::Crash, |transaction| {
            let found = earlier(View(transaction))?;
            if found.is_none() {
                key.map_or(Ok(()), |key| self.expect_unused(workspace, key))?;
                save(transaction, workspace, cell)?;
            }
            Ok(found)
        })?;
        if let (Some(key), None) = (key, &found) {
            self.witness_key(workspace, key);
        }
        Ok(found)
    }

    /// Stores what a cell's own host knows now. A held cell is sealed to its record and to `config_digest`.
    pub fn checkpoint_cell(
        &self,
        workspace: &WorkspaceId,
        cell: &CellRow,
        part: Part,
        config_digest: impl FnOnce() -> String,
    ) -> Result<()> {
        self.write(cell.survives(), |transaction| {
            let number = save(transaction, workspace, cell)?;
            if part.number == 0 {
                transaction.prepare_cached("DELETE FROM steps WHERE cell = ?")?.execute([number])?;
            }
            if !part.steps.is_empty() {
                save_steps(transaction, number, part.number, part.steps)?;
            }
            if cell.stage == Stage::Held {
                let seal = Seal { record: record_digest(View(transaction), cell)?, config: config_digest() };
                transaction.execute("UPDATE cells SET seal = ? WHERE number = ?", (Json(seal), number))?;
            }
            Ok(())
        })
    }

    /// Stores a conclusion that can be drawn again, if the row is still as `seen`. Says whether it was.
    pub fn revise_cell(&self, workspace: &WorkspaceId, seen: &CellRow, cell: &CellRow) -> Result<bool> {
        self.write(Survives::Crash, |transaction| replace(transaction, workspace, seen, cell))
    }

    /// Stores a person's decision, if the row is still as `seen`. Says whether it was.
    pub fn decide_cell(&self, workspace: &WorkspaceId, seen: &CellRow, cell: &CellRow) -> Result<bool> {
        self.write(Survives::PowerLoss, |transaction| replace(transaction, workspace, seen, cell))
    }
}

fn replace(transaction: &Transaction, workspace: &WorkspaceId, seen: &CellRow, cell: &CellRow) -> Result<bool> {
    let unchanged = is_unchanged(View(transaction), seen)?;
    if unchanged {
        save(transaction, workspace, cell)?;
    }
    Ok(unchanged)
}

pub fn is_unchanged(view: View, seen: &CellRow) -> Result<bool> {
    let Some(now) = by_id(view, seen.id())? else { return Ok(false) };
    Ok(now.stage == seen.stage && now.owner == seen.owner && now.account == seen.account)
}

/// The digest of a held cell's record. It is taken of the stored text, which a later version's fields do not change.
pub fn record_digest(View(connection): View, cell: &CellRow) -> Result<String> {
    let sql = "SELECT header, coalesce(result -> '$.output.approval', 'null') FROM cells WHERE id = ?";
    let (Json(header), Json(approval)): (Json<Box<RawValue>>, Json<Box<RawValue>>) =
        connection.query_one(sql, [cell.id()], |row| row.try_into())?;
    let steps: Vec<Box<RawValue>> = stored_steps(connection, cell.id())?;
    Ok(sha256_hex(json_text::of(&(header, steps, approval)).get().as_bytes()))
}

pub(super) fn save_steps(transaction: &Transaction, cell: i64, part: u32, steps: &[Step]) -> Result<()> {
    transaction.prepare_cached("INSERT INTO steps VALUES (?, ?, ?)")?.execute((cell, part, Json(steps)))?;
    Ok(())
}

pub fn steps(View(connection): View, id: &CellId) -> Result<Vec<Step>> {
    stored_steps(connection, id)
}

fn stored_steps<T: serde::de::DeserializeOwned>(connection: &Connection, id: &CellId) -> Result<Vec<T>> {
    let sql = "SELECT steps FROM steps WHERE cell = (SELECT number FROM cells WHERE id = ?) ORDER BY part";
    let mut select = connection.prepare_cached(sql)?;
    let parts = select.query_map([id], |row| row.get::<_, Json<Vec<T>>>(0))?;
    Ok(parts.collect::<rusqlite::Result<Vec<_>>>()?.into_iter().flat_map(|part| part.0).collect())
}

pub fn by_id(View(connection): View, id: &CellId) -> Result<Option<CellRow>> {
    Ok(select(connection, "WHERE id = ?", [id])?.pop())
}

pub fn by_key(View(connection): View, workspace: &WorkspaceId, key: &str) -> Result<Option<CellRow>> {
    Ok(select(connection, "WHERE workspace = ? AND key = ?", (workspace, key))?.pop())
}

/// The latest cell of the same session and request that is running, or was cut short since `since_ms`.
pub fn twin(View(connection): View, workspace: &WorkspaceId, cell: &CellRow, since_ms: i64) -> Result<Option<CellRow>> {
    let clauses = "INDEXED BY cells_with_twins
                   WHERE workspace = ? AND fingerprint = ? AND (stage = 'running' OR cut_short)
                   AND session = ? AND (stage = 'running' OR updated_ms >= ?) ORDER BY number DESC LIMIT 1";
    Ok(select(connection, clauses, (workspace, &cell.fingerprint, &cell.header.request.session, since_ms))?.pop())
}

/// The cells about which more may yet be learnt: running, held or unresolved.
pub fn open(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<CellRow>> {
    let clauses = "INDEXED BY open_cells WHERE workspace = ? AND (stage IN ('running', 'held') OR unresolved)";
    select(connection, clauses, [workspace])
}

/// The cells that have ended, and were still waiting for a job when they were last looked at.
pub fn awaiting_jobs(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<CellRow>> {
    let clauses = "INDEXED BY cells_by_verdict WHERE workspace = ? AND verdict = 'pending' AND stage = 'ended'";
    select(connection, clauses, [workspace])
}

/// Newest first.
pub fn of_session(View(connection): View, workspace: &WorkspaceId, session: &str, limit: u32) -> Result<Vec<CellRow>> {
    select(connection, "WHERE workspace = ? AND session = ? ORDER BY number DESC LIMIT ?", (workspace, session, limit))
}

/// `clauses` follow `FROM cells`.
pub(super) fn select(connection: &Connection, clauses: &str, values: impl rusqlite::Params) -> Result<Vec<CellRow>> {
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
    pub fn resolve_cell(&self, workspace: &WorkspaceId, name: &str) -> std::result::Result<CellId, LookupError> {
        let mut ids: Vec<CellId> = self.read(|View(connection)| {
            if name == "last" {
                let sql = "SELECT id FROM cells WHERE workspace = ? ORDER BY number DESC LIMIT 1";
                return Ok(Vec::from_iter(connection.query_one(sql, [workspace], |row| row.get(0)).optional()?));
            }
            // The `+` keeps the planner on the index of ids.
            let sql = "SELECT id FROM cells WHERE id >= ?2 AND id < ?2 || '~' AND +workspace = ?1 AND ?2 != '' LIMIT 2";
            let mut select = connection.prepare_cached(sql)?;
            Ok(select.query_map((workspace, name), |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        })?;
        match (ids.pop(), ids.is_empty()) {
            (Some(id), true) => Ok(id),
            (Some(_), false) => Err(LookupError::Ambiguous(name.to_owned())),
            (None, _) => Err(LookupError::NotFound(shorten(name, 80))),
        }
    }
}
