//! The one store: cells, effects, writes, jobs, snapshots and the blobs that they refer to.
//!
//! It is a SQLite database in WAL mode that any number of processes share. All calls block. Readers get a [`View`].
//! Every change is a named method of [`Journal`], which decides what that change must survive.

pub mod blobs;
pub mod cells;
mod columns;
pub mod drafts;
mod fence;
pub mod imports;
pub mod jobs;
pub mod log;
pub mod originals;
mod reserve;
pub mod retention;
mod schema;
pub mod snapshots;
pub mod witness;
pub mod writes;

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use self::columns::Json;
use crate::base::{StateFolder, lock};

/// Transactions are short, so a wait this long means that something else holds the file.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_READERS: usize = 4;
const SHORT_LOG_BYTES: u64 = 512 << 10;

pub type Result<T> = std::result::Result<T, JournalError>;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error(
        "the journal {path} has format version {found}, and this cellgate reads up to version {known}; \
         upgrade cellgate, or set CELLGATE_STATE_DIR to another folder"
    )]
    Newer { path: PathBuf, found: u32, known: u32 },
    #[error("cannot open the journal {path}: {cause}; make its folder writable, or set CELLGATE_STATE_DIR")]
    Open { path: PathBuf, cause: String },
    #[error("the journal is damaged ({0}); move the state folder aside to start a new history")]
    Corrupt(String),
    #[error("the state folder's disk is full; make room on it, or run `cellgate gc` with a low --max-age-days")]
    Full,
    #[error(
        "the key `{0}` has been used, but the journal has lost that cell; \
         see whether its effects happened, and send what is still to do with a new key"
    )]
    KeyLost(String),
    #[error("the journal is damaged: {0}")]
    Damaged(String),
    #[error("an earlier part of the cell could not be recorded: {0}")]
    Incomplete(String),
    #[error("the journal failed: {0}")]
    Sqlite(#[source] rusqlite::Error),
    #[error("the state folder cannot be used: {0}; make it writable, or set CELLGATE_STATE_DIR")]
    Io(#[source] io::Error),
}

impl From<rusqlite::Error> for JournalError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|it| (it.code, it.extended_code.get())) {
            Some((ErrorCode::DiskFull, _) | (_, rusqlite::ffi::SQLITE_IOERR_SHMSIZE)) => Self::Full,
            Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _)) => Self::Corrupt(error.to_string()),
            _ => Self::Sqlite(error),
        }
    }
}

impl From<io::Error> for JournalError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Io(error),
        }
    }
}

/// What a committed transaction must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Survives {
    /// The death of this process. No wait for the disk.
    Crash,
    /// The loss of power, as do all transactions before it. For intents and outcomes of effects.
    PowerLoss,
}

/// One consistent state of the journal, for the queries in this module's parts.
#[derive(Clone, Copy)]
pub struct View<'a>(&'a Connection);

/// Connections open on first use, so a cell that only reads still runs where nothing can be stored.
pub struct Journal {
    state: StateFolder,
    path: PathBuf,
    writer: Mutex<Option<Connection>>,
    readers: Mutex<Vec<Connection>>,
}

impl Journal {
    pub fn new(state: &StateFolder) -> Self {
        Self { state: state.clone(), path: state.journal(), writer: Mutex::default(), readers: Mutex::default() }
    }

    /// Runs `query` on one consistent view. It never waits for a writer.
    pub fn read<T>(&self, query: impl FnOnce(View) -> Result<T>) -> Result<T> {
        // A command that does one thing at a time gets by with one connection.
        let idle = lock(&self.readers).pop();
        let idle = idle.or_else(|| self.writer.try_lock().ok()?.take());
        let mut connection = idle.map_or_else(|| self.connect(), Ok)?;
        let answer = query(View(&*connection.transaction()?));
        let mut readers = lock(&self.readers);
        if readers.len() < IDLE_READERS {
            readers.push(connection);
        }
        answer
    }

    /// Runs `change` in one transaction, which commits only if it returns `Ok`.
    fn write<T>(&self, survives: Survives, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let mut writer = lock(&self.writer);
        let connection = match &mut *writer {
            Some(connection) => connection,
            closed => closed.insert(lock(&self.readers).pop().map_or_else(|| self.connect(), Ok)?),
        };
        if survives == Survives::Crash {
            return commit(connection, change);
        }
        connection.pragma_update(None, "synchronous", "FULL")?;
        let committed = commit(connection, |it| Ok((change(it)?, witness::next_mark(it)?)));
        // Staying at FULL would be slower and no less safe, so it must not mask the commit.
        let _ = connection.pragma_update(None, "synchronous", "NORMAL");
        let (value, mark) = committed?;
        self.witness_mark(mark);
        Ok(value)
    }

    /// Fails unless the journal is whole and can be written.
    pub fn check(&self) -> Result<()> {
        let found: String =
            self.read(|View(connection)| Ok(connection.query_one("PRAGMA quick_check(1)", [], |row| row.get(0))?))?;
        if found != "ok" {
            return Err(JournalError::Corrupt(found));
        }
        self.write(Survives::Crash, |_| Ok(()))
    }

    /// Lets a test damage the journal.
    #[cfg(test)]
    pub fn tamper(&self, statement: &str) -> usize {
        self.write(Survives::Crash, |transaction| Ok(transaction.execute(statement, [])?)).unwrap()
    }

    fn connect(&self) -> Result<Connection> {
        let mut connection = schema::open(&self.path).map_err(|error| match error {
            JournalError::Sqlite(cause) => JournalError::Open { path: self.path.clone(), cause: cause.to_string() },
            JournalError::Io(cause) => JournalError::Open { path: self.path.clone(), cause: cause.to_string() },
            other => other,
        })?;
        self.notice_loss(&mut connection)?;
        Ok(connection)
    }
}

impl Drop for Journal {
    /// The last to close would fold the log into the database and sync both. A short log is quicker
    /// for the next command to read, and just as safe.
    fn drop(&mut self) {
        let log = std::fs::metadata(self.path.with_extension("db-wal"));
        if log.is_ok_and(|log| log.len() < SHORT_LOG_BYTES) {
            for connection in lock(&self.writer).iter().chain(lock(&self.readers).iter()) {
                let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
            }
        }
    }
}

fn commit<T>(connection: &mut Connection, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = change(&transaction)?;
    transaction.commit()?;
    Ok(value)
}
