//! From the journal to a store.

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;

use super::{AT_ONCE, Catalogued, Moved, Store, StoreError, VERSION, entry_path, object_path, snapshots_of};
use crate::base::CellId;
use crate::base::sha256_hex;
use crate::history::Recording;
use crate::journal::blobs;
use crate::journal::imports::{Whereabouts, whereabouts};
use crate::project::Project;
use crate::snapshot::BlobSet;

impl Store {
    /// Saves the cell that `name` stands for, as one of `workspace`. `stored` holds the blobs known to be there, and grows.
    pub async fn push(
        &self,
        project: &Project,
        name: &str,
        workspace: &str,
        stored: &mut BlobSet,
    ) -> Result<Moved, StoreError> {
        let _pin = project.journal.pin_blobs()?;
        let recording = Recording::of_cell(project, name)?;
        let (header, output) = (&recording.header, &recording.result.output);
        if output.running {
            return Err(StoreError::Running(header.cell_id.to_string()));
        }
        let mut moved = Moved::nothing_of(&header.cell_id, output.snapshot_id.clone());
        let found = project.journal.read(|view| whereabouts(view, &project.identity.workspace, &header.cell_id))?;
        let is_copy = matches!(found, Whereabouts::CopiedHere);
        // A pulled cell may be older than what the store holds by now, so it never replaces that.
        if is_copy && self.has(&header.cell_id).await? {
            return Ok(moved);
        }
        // Taken, so that it stays empty if this cell fails with its blobs marked and not sent.
        let mut seen = std::mem::take(stored);
        for id in snapshots_of(&recording) {
            let hashes = project.journal.read(|connection| seen.add(connection, &id))?;
            let sends = stream::iter(&hashes).map(async |hash| {
                self.send(hash, project.journal.read(|connection| blobs::get(connection, hash))?).await
            });
            let sent: Vec<_> = sends.buffer_unordered(AT_ONCE).try_collect().await?;
            sent.into_iter().flatten().for_each(|bytes| moved.add(bytes));
        }
        *stored = seen;

        let text = recording.to_json().into_bytes();
        let hash = sha256_hex(&text);
        self.send(&hash, text).await?.into_iter().for_each(|bytes| moved.add(bytes));
        let (cell_id, started_at_ms) = (header.cell_id.to_string(), header.started_at_ms);
        let (session_id, workspace) = (Some(header.request.session.clone()), (!is_copy).then(|| workspace.to_owned()));
        let entry = Catalogued {
            version: VERSION,
            cell_id,
            started_at_ms,
            verdict: output.verdict,
            session_id,
            workspace,
            recording: hash,
        };
        self.uploads.put(&entry_path(&entry.cell_id), format!("{:#}\n", serde_json::json!(entry)).into()).await?;
        Ok(moved)
    }

    async fn has(&self, id: &CellId) -> Result<bool, StoreError> {
        match self.objects.head(&entry_path(id)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            looked => Ok(looked.map(|_| true)?),
        }
    }

    /// Gives the size if the store lacked it.
    async fn send(&self, hash: &str, bytes: Vec<u8>) -> Result<Option<usize>, StoreError> {
        let (path, size) = (object_path(hash), bytes.len());
        match self.objects.head(&path).await {
            Ok(found) if found.size == size as u64 => return Ok(None),
            // A key that may only write is refused a look. If it may not write either, the put says so.
            Ok(_) | Err(object_store::Error::NotFound { .. } | object_store::Error::PermissionDenied { .. }) => {}
            Err(error) => return Err(error.into()),
        }
        self.uploads.put(&path, bytes.into()).await?;
        Ok(Some(size))
    }
}
