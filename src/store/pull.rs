//! From a store to the journal.

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;

use super::{
    AT_ONCE, Catalogued, MAX_ENTRY_BYTES, Moved, Store, StoreError, VERSION, damaged, entry_path, snapshots_of,
};
use crate::base::{CellId, SnapshotId};
use crate::journal::cells::LookupError;
use crate::journal::imports::{Import, Whereabouts, whereabouts};

use crate::base::sha256_hex;
use crate::history::Recording;
use crate::project::Project;
use crate::snapshot;

const ID_DIGITS: usize = 16;

impl Store {
    /// The ids of the saved cells.
    pub async fn cell_ids(&self) -> Result<Vec<String>, StoreError> {
        let files: Vec<_> = self.objects.list(Some(&Path::from("cells"))).try_collect().await?;
        let names = files.iter().filter_map(|file| file.location.filename()?.strip_suffix(".json"));
        Ok(names.filter(|name| is_id(name)).map(str::to_owned).collect())
    }

    /// The id that `name` stands for: an id, which needs no listing, a unique prefix, or `last`.
    pub async fn resolve(&self, name: &str) -> Result<String, StoreError> {
        if is_id(name) {
            return Ok(name.to_owned());
        }
        let mut ids = self.cell_ids().await?;
        if name == "last" {
            ids = Vec::from_iter(self.entries(ids).await.into_iter().rev().find(|it| it.1.is_ok()).map(|it| it.0));
        } else {
            ids.retain(|id| id.starts_with(name));
        }
        match (ids.pop(), ids.is_empty()) {
            (Some(id), true) => Ok(id),
            (Some(_), false) => Err(LookupError::Ambiguous(name.to_owned()).into()),
            (None, _) => Err(StoreError::NotFound(name.to_owned())),
        }
    }

    /// Each id with its entry, oldest first.
    pub async fn entries(&self, ids: Vec<String>) -> Vec<(String, Result<Catalogued, StoreError>)> {
        let reads = stream::iter(ids).map(async |id| (id.clone(), self.entry(&id).await));
        let mut entries: Vec<_> = reads.buffered(AT_ONCE).collect().await;
        entries.sort_by_key(|(_, entry)| entry.as_ref().ok().map(|entry| entry.started_at_ms));
        entries
    }

    async fn entry(&self, id: &str) -> Result<Catalogued, StoreError> {
        let path = entry_path(id);
        let bytes = self.get(&path, MAX_ENTRY_BYTES).await?.ok_or_else(|| StoreError::NotFound(id.to_owned()))?;
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(newer) = json["version"].as_u64().filter(|&version| version > VERSION) {
            return Err(StoreError::Newer(id.to_owned(), newer));
        }
        let entry = serde_json::from_value(json).ok().filter(|entry: &Catalogued| entry.cell_id == id);
        entry.ok_or_else(|| damaged(&path, "is not this cell's entry"))
    }

    /// The cell's recording, and its size.
    async fn recording(&self, entry: &Catalogued) -> Result<(Recording, usize), StoreError> {
        let (id, text) = (&*entry.cell_id, self.object(&entry.recording).await?);
        let recording = Recording::from_json(&String::from_utf8_lossy(&text))?;
        if *recording.header.cell_id != *id || recording.result.output.cell_id.as_deref() != Some(id) {
            return Err(damaged(&entry_path(id), "names the recording of another cell"));
        }
        Ok((recording, text.len()))
    }

    /// What `digest` makes of the recording of each of `entries`. Only a few are in memory at a time.
    pub async fn read_each<T>(
        &self,
        entries: &[Catalogued],
        digest: impl Fn(&Catalogued, Recording) -> T,
    ) -> Vec<Result<T, StoreError>> {
        let read = async |entry| self.recording(entry).await.map(|(recording, _)| digest(entry, recording));
        stream::iter(entries).map(read).buffered(AT_ONCE).collect().await
    }

    /// Brings the cell into this workspace's history, last of all, once its snapshots are whole.
    pub async fn pull(&self, project: &Project, entry: &Catalogued) -> Result<Moved, StoreError> {
        let (journal, workspace, id) = (&project.journal, &project.identity.workspace, &CellId::from(&entry.cell_id));
        match journal.read(|connection| whereabouts(connection, workspace, id))? {
            Whereabouts::RanHere { snapshot_id } => return Ok(Moved::nothing_of(id, snapshot_id)),
            Whereabouts::CopiedHere => {
                // The cell may have been approved or settled since, and pushed again.
                let is_current = |copy: &Recording| sha256_hex(copy.to_json().as_bytes()) == entry.recording;
                if let Some(copy) = Recording::of_cell(project, id).ok().filter(is_current) {
                    return Ok(Moved::nothing_of(id, copy.result.output.snapshot_id));
                }
            }
            Whereabouts::RanElsewhere => return Err(StoreError::InAnotherWorkspace(id.to_string())),
            Whereabouts::Vacant => {}
        }
        let (recording, bytes) = self.recording(entry).await?;
        let mut moved = Moved::nothing_of(id, recording.result.output.snapshot_id.clone());
        moved.add(bytes);
        let _pin = journal.pin_blobs()?;
        for snapshot in snapshots_of(&recording) {
            self.fetch_snapshot(project, &snapshot, &mut moved).await?;
        }
        let Recording { header, steps, result, annex } = &recording;
        let changed_paths = annex.changes.iter().map(|change| &*change.path).collect();
        journal.import_cell(workspace, &Import { header, steps, result, annex, changed_paths })?;
        Ok(moved)
    }

    /// Each round fetches what the trees that have arrived so far refer to.
    async fn fetch_snapshot(&self, project: &Project, id: &SnapshotId, moved: &mut Moved) -> Result<(), StoreError> {
        let journal = &project.journal;
        loop {
            let missing = journal.read(|connection| snapshot::missing_blobs(connection, id))?;
            if missing.is_empty() {
                return Ok(snapshot::adopt(journal, &project.identity.workspace, id)?);
            }
            let fetches = stream::iter(&missing).map(async |hash| (hash, self.object(hash).await));
            let mut arrivals = fetches.buffer_unordered(AT_ONCE);
            while let Some((hash, bytes)) = arrivals.next().await {
                let bytes = bytes?;
                moved.add(bytes.len());
                journal.store_blobs(&[(hash.clone(), bytes.to_vec())])?;
            }
        }
    }
}

fn is_id(name: &str) -> bool {
    name.len() == ID_DIGITS && name.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}
