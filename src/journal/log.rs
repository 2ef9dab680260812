//! Finding a workspace's newest cells, at a cost that does not grow with their number.

use rusqlite::Connection;

use super::Result;
use super::View;
use super::cells::{self, CellRow};
use crate::base::{CellId, WorkspaceId};
use crate::cell::Verdict;

const ANY: &str = "SELECT max(number) FROM cells INDEXED BY cells_by_workspace WHERE workspace = ?1 AND number <= ?2";
const BY_VERDICT: &str =
    "SELECT max(number) FROM cells INDEXED BY cells_by_verdict WHERE workspace = ?1 AND number <= ?2 AND verdict = ?3";
const BY_SESSION: &str =
    "SELECT max(number) FROM cells INDEXED BY cells_by_session WHERE workspace = ?1 AND number <= ?2 AND session = ?3";
const BY_PATH: &str = "SELECT max(cell) FROM (
    SELECT max(cell) AS cell FROM changed_paths WHERE workspace = ?1 AND cell <= ?2 AND path = ?3
    UNION ALL
    SELECT max(cell) FROM changed_paths WHERE workspace = ?1 AND cell <= ?2 AND path = ?3 || '/')";

/// A cell must match all that is set.
#[derive(Default)]
pub struct Filter {
    pub verdict: Option<Verdict>,
    pub session: Option<String>,
    /// A file that the cell changed, or a folder above one. Empty is the root.
    pub path: Option<String>,
}

pub struct Logged {
    pub row: CellRow,
    pub changed_paths: Vec<String>,
}

/// The newest `limit` cells that match, newest first.
pub fn newest(View(connection): View, workspace: &WorkspaceId, filter: &Filter, limit: usize) -> Result<Vec<Logged>> {
    let (mut found, mut at_most) = (Vec::new(), i64::MAX);
    while found.len() < limit
        && let Some(number) = next_match(connection, workspace, filter, at_most)?
    {
        for row in cells::select(connection, "WHERE number = ?", [number])? {
            found.push(Logged { row, changed_paths: changed_files(connection, number)? });
        }
        at_most = number - 1;
    }
    Ok(found)
}

/// Each condition's index in turn skips to its own next match, until they agree. So the rarest
/// condition sets the pace, where one query would walk whichever index the planner had guessed.
fn next_match(
    connection: &Connection,
    workspace: &WorkspaceId,
    filter: &Filter,
    mut at_most: i64,
) -> Result<Option<i64>> {
    let verdict = filter.verdict.map(|it| it.to_string());
    let path = filter.path.as_ref().filter(|path| !path.is_empty());
    let conditions = [(BY_VERDICT, verdict.as_ref()), (BY_SESSION, filter.session.as_ref()), (BY_PATH, path)];
    let conditions: Vec<_> = conditions.into_iter().filter_map(|(sql, value)| Some((sql, value?))).collect();
    if conditions.is_empty() {
        return Ok(connection.prepare_cached(ANY)?.query_one((workspace, at_most), |row| row.get(0))?);
    }
    loop {
        let candidate = at_most;
        for (sql, value) in &conditions {
            match connection.prepare_cached(sql)?.query_one((workspace, at_most, value), |row| row.get(0))? {
                Some(number) => at_most = number,
                None => return Ok(None),
            }
        }
        if at_most == candidate {
            return Ok(Some(candidate));
        }
    }
}

fn changed_files(connection: &Connection, cell: i64) -> Result<Vec<String>> {
    let sql = "SELECT path FROM changed_paths WHERE cell = ? AND path NOT LIKE '%/' ORDER BY path";
    Ok(connection.prepare_cached(sql)?.query_map([cell], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

/// The ids of the workspace's cells that are not running, oldest first.
pub fn finished_ids(View(connection): View, workspace: &WorkspaceId) -> Result<Vec<CellId>> {
    let sql = "SELECT id FROM cells WHERE workspace = ? AND stage != 'running' ORDER BY number";
    Ok(connection.prepare(sql)?.query_map([workspace], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::Journal;

    #[test]
    fn every_condition_is_one_seek_in_an_index() {
        let state = tempfile::tempdir().unwrap();
        for (sql, seek) in [
            (ANY, "cells_by_workspace (workspace=? AND rowid<?)"),
            (BY_VERDICT, "cells_by_verdict (workspace=? AND verdict=? AND rowid<?)"),
            (BY_SESSION, "cells_by_session (workspace=? AND session=? AND rowid<?)"),
            (BY_PATH, "cells_by_path (workspace=? AND path=? AND cell<?)"),
        ] {
            let plan = Journal::new(&crate::base::StateFolder::at(state.path())).read(|View(connection)| {
                let mut explain = connection.prepare(&format!("EXPLAIN QUERY PLAN {sql}"))?;
                Ok(explain.raw_query().mapped(|row| row.get(3)).collect::<rusqlite::Result<Vec<String>>>()?)
            });
            let mut plan = plan.unwrap();
            plan.retain(|step| step.contains(" cells") || step.contains(" changed_paths"));
            assert!(!plan.is_empty() && plan.iter().all(|step| step.ends_with(seek)), "{sql}: {plan:?}");
        }
    }
}
