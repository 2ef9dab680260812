//! Opening the database and bringing its schema up to date.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::{Connection, TransactionBehavior};

use super::{BUSY_TIMEOUT, JournalError, Result};
use crate::base::lock_file;

/// Entry `n` takes a journal from version `n` to `n + 1`. A released entry never changes.
const MIGRATIONS: &[&str] = &[
    concat!(
        include_str!("schema/cells.sql"),
        include_str!("schema/writes.sql"),
        include_str!("schema/jobs.sql"),
        include_str!("schema/snapshots.sql"),
        include_str!("schema/log.sql"),
    ),
    include_str!("schema/version-2.sql"),
    include_str!("schema/version-3.sql"),
];

pub fn open(path: &Path) -> Result<Connection> {
    open_with(path, MIGRATIONS)
}

fn open_with(path: &Path, migrations: &[&str]) -> Result<Connection> {
    if path.exists() {
        let connection = connect(path)?;
        if missing(&connection, path, migrations)?.is_empty() {
            return Ok(connection);
        }
    }
    // SQLite does not wait for a rival while it switches to WAL, so first openers take turns here.
    let turn = lock_file::open(&path.with_extension("setup"))?;
    turn.lock()?;
    // Only a file that is new may be opened behind SQLite's back: a close drops its POSIX locks.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let mut connection = connect(path)?;
    connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in missing(&transaction, path, migrations)? {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    transaction.commit()?;
    super::reserve::set_aside(path);
    Ok(connection)
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON")?;
    Ok(connection)
}

/// The migrations that this journal still needs.
fn missing<'a>(connection: &Connection, path: &Path, migrations: &'a [&'a str]) -> Result<&'a [&'a str]> {
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let newer = || JournalError::Newer { path: path.to_owned(), found, known: migrations.len() as u32 };
    migrations.get(found as usize..).ok_or_else(newer)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('kept')";

    #[test]
    fn an_older_journal_is_migrated_and_keeps_its_rows() {
        let state = tempfile::tempdir().unwrap();
        let path = state.path().join("journal.db");
        drop(open_with(&path, &[FIRST]).unwrap());
        let migrated = open_with(&path, &[FIRST, "ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3"]).unwrap();
        let row = migrated.query_one("SELECT text, stars FROM notes", [], |row| Ok((row.get(0)?, row.get(1)?)));
        assert_eq!(row, Ok(("kept".to_owned(), 3)));
    }

    #[test]
    fn a_failed_migration_leaves_the_journal_as_it_was() {
        let state = tempfile::tempdir().unwrap();
        let path = state.path().join("journal.db");
        drop(open_with(&path, &[FIRST]).unwrap());
        assert!(open_with(&path, &[FIRST, "DELETE FROM notes; NONSENSE"]).is_err());
        let count = open_with(&path, &[FIRST]).unwrap().query_one("SELECT count(*) FROM notes", [], |row| row.get(0));
        assert_eq!(count, Ok(1));
    }

    #[test]
    fn many_first_openers_all_succeed() {
        let state = tempfile::tempdir().unwrap();
        let path = state.path().join("new/journal.db");
        std::thread::scope(|scope| {
            let openers: Vec<_> = (0..8).map(|_| scope.spawn(|| open(&path).map(drop))).collect();
            openers.into_iter().for_each(|opener| opener.join().unwrap().unwrap());
        });
    }
}
