//! When a pass runs by itself, and the lock that lets one run at a time.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_util::task::TaskTracker;

use super::{Pass, settings};
use crate::base::Area;
use crate::base::lock;
use crate::base::lock_file;
use crate::journal;
use crate::project::Project;

const BETWEEN_PASSES: Duration = Duration::from_secs(60 * 60);
const BETWEEN_CHECKS: Duration = Duration::from_secs(10);

/// Automatic retention for one runtime.
#[derive(Default)]
pub struct Upkeep {
    last_check: Mutex<Option<Instant>>,
}

impl Upkeep {
    /// Call it when a cell has ended. At most it looks at three files: a pass runs among `tasks`.
    pub fn nudge(&self, project: &Arc<Project>, tasks: &TaskTracker) {
        let mut last_check = lock(&self.last_check);
        if last_check.is_some_and(|last| last.elapsed() < BETWEEN_CHECKS) {
            return;
        }
        *last_check = Some(Instant::now());
        if settings::are_noted(project) && !is_due(project) {
            return;
        }
        let project = project.clone();
        tasks.spawn_blocking(move || {
            if let Err(error) = collect(&project) {
                tracing::warn!(%error, "automatic retention failed; `cellgate gc` tries again");
            }
        });
    }
}

fn collect(project: &Project) -> journal::Result<()> {
    settings::note(project)?;
    let Some(pass_lock) = PassLock::if_free(project)? else { return Ok(()) };
    let collected = super::run(project, project.config.retention, Pass::Automatic);
    // A pass that fails counts too, or every cell would try it again.
    pass_lock.finish(project.journal.file_bytes())?;
    collected.map(drop)
}

fn is_due(project: &Project) -> bool {
    let stamp = file(project, "last");
    let age = fs::metadata(&stamp).and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_none_or(|age| age > BETWEEN_PASSES) {
        return true;
    }
    // Other workspaces' history, or cells that must stay, can keep the journal over this limit
    // for good. So it must also have grown since the last pass.
    let (now, limit) = (project.journal.file_bytes(), project.config.retention.max_size_mib << 20);
    let then = || fs::read_to_string(stamp).ok().and_then(|text| text.parse().ok()).unwrap_or_default();
    now > limit && now.saturating_sub(then()) > limit / 8
}

pub struct PassLock {
    _lock: File,
    stamp: PathBuf,
}

impl PassLock {
    pub fn wait(project: &Project) -> io::Result<Self> {
        let lock = lock_file::open(&file(project, "turn"))?;
        lock.lock()?;
        Ok(Self { _lock: lock, stamp: file(project, "last") })
    }

    fn if_free(project: &Project) -> io::Result<Option<Self>> {
        let lock = lock_file::open(&file(project, "turn"))?;
        Ok(lock.try_lock().is_ok().then(|| Self { _lock: lock, stamp: file(project, "last") }))
    }

    pub fn finish(self, journal_bytes: u64) -> io::Result<()> {
        fs::write(&self.stamp, journal_bytes.to_string())
    }
}

/// Whether rows have been dropped since the blobs were last swept to the end.
pub fn has_garbage(project: &Project) -> bool {
    file(project, "unswept").exists()
}

pub fn note_garbage(project: &Project, exists: bool) -> io::Result<()> {
    match (has_garbage(project), exists) {
        (false, true) => fs::write(file(project, "unswept"), ""),
        (true, false) => fs::remove_file(file(project, "unswept")),
        _ => Ok(()),
    }
}

fn file(project: &Project, name: &str) -> PathBuf {
    project.state.area(Area::Retention).join(name)
}
