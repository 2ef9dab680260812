//! Files in the state folder that dead processes left behind.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::path::Path;
use std::time::Duration;

use crate::base::{Area, StateFolder};
use crate::jobs::Folder;
use crate::journal::{self, retention as rows};
use crate::project::Project;
use crate::snapshot;

/// A lock file is made before it is locked, so a new one that is free may not be dead.
const SURELY_LOCKED_AFTER: Duration = Duration::from_secs(60 * 60);
/// Frozen copies and their build caches can be made again.
const CACHE_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub fn remove(project: &Project) -> journal::Result<()> {
    let state = &project.state;
    let mut free_locks = entries(&state.area(Area::Owners));
    free_locks.retain(|(id, _)| project.owner.has_died(id));
    if !free_locks.is_empty() {
        let have_recorded: HashSet<_> = project.journal.read(rows::owners)?.into_iter().collect();
        for (id, entry) in free_locks {
            if is_old(&entry) || have_recorded.contains(&id) && project.owner.has_died(&id) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
    let jobs: HashSet<_> = project.journal.read(rows::job_ids)?.into_iter().collect();
    for (id, entry) in entries(&state.area(Area::Jobs)) {
        if !jobs.contains(&id) && is_old(&entry) && !Folder::of(state, &id).is_alive() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    remove_caches(state, CACHE_LIFETIME);
    Ok(())
}

pub fn remove_caches(state: &StateFolder, unused_for: Duration) {
    snapshot::sweep(state, unused_for);
    crate::confine::sweep(state, unused_for);
}

/// The entries of `folder` by name, if it can be read.
pub fn entries<Id: From<String>>(folder: &Path) -> Vec<(Id, DirEntry)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?.into(), entry))).collect()
}

pub fn is_old(entry: &DirEntry) -> bool {
    let modified = entry.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > SURELY_LOCKED_AFTER))
}
