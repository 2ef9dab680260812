//! Cells and their snapshots in a folder or a bucket that several machines share.
//!
//! `objects/` holds recordings and snapshots' blobs, each named by its SHA-256 and verified when it
//! arrives. `cells/ID.json` names a cell's recording, and is written only after all that the
//! recording refers to. Nothing read from a store is trusted.

mod location;
mod pull;
mod push;

use std::sync::Arc;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};

pub use self::location::Access;
use crate::base::SnapshotId;
use crate::base::{sha256_hex, shorten};
use crate::history::{Recording, RecordingError};
use crate::journal::JournalError;
use crate::journal::cells::LookupError;
use crate::snapshot::SnapshotError;

const VERSION: u64 = 1;
const AT_ONCE: usize = 8;
/// An object is held in memory, and SQLite stores no larger value.
const MAX_OBJECT_BYTES: u64 = 1_000_000_000;
const MAX_ENTRY_BYTES: u64 = 64 << 10;

pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// The same store, with no limit on silence: a server says nothing until it has the whole of an upload.
    uploads: Arc<dyn ObjectStore>,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Location(String),
    #[error("the store failed: {0}; check its address and your access, then try again")]
    Transfer(String),
    #[error("the store's {name} {problem}; delete it there if it exists, and push the cell again")]
    Damaged { name: String, problem: &'static str },
    #[error("the store has no cell `{0}`; `cellgate pull --list` lists its cells")]
    NotFound(String),
    #[error("cell {0} was pushed in store format {1}, newer than this cellgate's {VERSION}; upgrade cellgate")]
    Newer(String, u64),
    #[error("cell {0} is still running; push it when it has ended")]
    Running(String),
    #[error("cell {0} ran in another workspace of this state folder; show it there, or set CELLGATE_STATE_DIR")]
    InAnotherWorkspace(String),
    #[error("cannot use the recording: {0}")]
    Recording(#[from] RecordingError),
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error(transparent)]
    Journal(#[from] JournalError),
}

impl From<object_store::Error> for StoreError {
    fn from(error: object_store::Error) -> Self {
        let text = error.to_string();
        // A refusal's body can quote the signed request, session token included.
        let (summary, body) = text.split_once('<').unwrap_or((&text, ""));
        let code = body.split_once("Code>").and_then(|(_, rest)| rest.split('<').next());
        let cause = std::iter::successors(std::error::Error::source(&error), |it| it.source()).last();
        let cause = cause.map(ToString::to_string).filter(|cause| !text.contains(cause));
        let detail = code.map(str::to_owned).or(cause).map(|it| format!(" ({})", shorten(&it, 200)));
        Self::Transfer(shorten(summary.trim_end_matches([' ', ':', '\n']), 500) + &detail.unwrap_or_default())
    }
}

/// The file by which a cell counts as saved.
#[derive(Serialize, Deserialize)]
pub struct Catalogued {
    version: u64,
    pub cell_id: String,
    pub started_at_ms: i64,
    pub verdict: crate::cell::Verdict,
    /// Version 0.1 noted neither of these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// The hash of its recording.
    recording: String,
}

/// One cell that is now wholly on the other side.
#[derive(Serialize)]
pub struct Moved {
    pub cell_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_id: Option<String>,
    /// What had to be sent: the other side had the rest.
    pub objects: u64,
    pub bytes: u64,
}

impl Moved {
    fn nothing_of(cell_id: &str, snapshot_id: Option<String>) -> Self {
        Self { cell_id: cell_id.to_owned(), snapshot_id, objects: 0, bytes: 0 }
    }

    fn add(&mut self, bytes: usize) {
        self.objects += 1;
        self.bytes += bytes as u64;
    }
}

impl Store {
    async fn object(&self, hash: &str) -> Result<Bytes, StoreError> {
        let path = object_path(hash);
        match self.get(&path, MAX_OBJECT_BYTES).await? {
            Some(bytes) if sha256_hex(&bytes) == hash => Ok(bytes),
            Some(_) => Err(damaged(&path, "does not match its hash")),
            None => Err(damaged(&path, "is missing")),
        }
    }

    async fn get(&self, path: &Path, max_bytes: u64) -> Result<Option<Bytes>, StoreError> {
        match self.objects.get(path).await {
            Ok(found) if found.meta.size > max_bytes => Err(damaged(path, "is too large")),
            Ok(found) => Ok(Some(found.bytes().await?)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

fn snapshots_of(recording: &Recording) -> impl Iterator<Item = SnapshotId> {
    let after = recording.result.output.snapshot_id.as_ref().map(SnapshotId::from);
    recording.header.base_snapshot.clone().into_iter().chain(after)
}

fn object_path(hash: &str) -> Path {
    Path::from_iter(["objects", hash.get(..2).unwrap_or_default(), hash])
}

fn entry_path(cell_id: &str) -> Path {
    Path::from_iter(["cells", &format!("{cell_id}.json")])
}

fn damaged(path: &Path, problem: &'static str) -> StoreError {
    StoreError::Damaged { name: shorten(path.as_ref(), 120), problem }
}
