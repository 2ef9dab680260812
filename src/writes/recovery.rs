//! Bringing a write whose owner is gone to all or nothing, or leaving it to a person.

use std::fmt;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::WriteStatus;
use super::lock::{self, WriteLock};
use crate::base::Identity;
use crate::base::{sha256_hex, shorten};
use crate::cell::Ordinal;
use crate::config::Config;
use crate::journal::writes::{self as rows, Obstacle, Write};
use crate::journal::{self, JournalError};
use crate::project::Project;
use crate::workspace::transaction::{Setback, Transaction};
use crate::workspace::{Batch, Workspace};

/// The lock is held for one write, so a holder that takes this long has been stopped.
const PATIENCE: Duration = Duration::from_secs(30);

/// A write that may be partly done. No other write starts until it is settled.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Unresolved {
    /// What `cellgate reconcile --settle` takes.
    pub write_id: String,
    /// The cell that made it.
    pub cell_id: String,
    /// The call that made it.
    pub ordinal: Ordinal,
    /// The files in question.
    pub paths: Vec<String>,
    /// Why its outcome is unknown.
    pub reason: String,
}

/// A write whose owner died, and whose outcome is known now.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Recovered {
    /// The write.
    pub write_id: String,
    /// The cell that made it.
    pub cell_id: String,
    /// The call that made it.
    pub ordinal: Ordinal,
    /// True if the write stands, and false if it was rolled back.
    pub state_changed: bool,
    /// Its files.
    pub paths: Vec<String>,
    /// Where it left the versions that other programs wrote to files which they had open.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
}

/// What recovery did and what it left.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Reconciled {
    /// Writes that are now wholly done or wholly undone.
    pub recovered: Vec<Recovered>,
    /// Writes that a person must settle.
    pub unresolved: Vec<Unresolved>,
}

/// What a person wants of an unresolved write's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Current,
    Old,
    New,
}

/// A write that a person has settled.
#[derive(Clone, Debug, Serialize)]
pub struct Settlement {
    pub write_id: String,
    pub cell_id: String,
    /// Contents that were on neither side of the write. The journal keeps each as a blob.
    pub saved: Vec<Saved>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Saved {
    pub path: String,
    pub hash: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RecoveryError {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Files(#[from] Setback),
    #[error("the workspace {0:?} has been moved or deleted")]
    WorkspaceGone(std::path::PathBuf),
    #[error("no unresolved write has the id {0:?}; `cellgate reconcile` lists them")]
    NoSuchWrite(String),
    #[error("another process has been writing for {} s; let it finish, or end it", PATIENCE.as_secs())]
    Busy,
}

/// The writes whose outcome is unknown. It changes nothing, and leaves out a live owner's write.
pub fn unresolved(project: &Project) -> journal::Result<Vec<Unresolved>> {
    let under_way = || {
        let writes = project.journal.read(|view| rows::unsettled(view, &project.identity.repository));
        writes
            .map(|writes| writes.into_iter().filter(|write| write.status == WriteStatus::UnderWay).collect::<Vec<_>>())
    };
    let before = under_way()?;
    if before.is_empty() {
        return Ok(Vec::new());
    }
    // A write that was under way both before and after a moment when the write lock was free has no owner.
    let was_free = !lock::is_taken(project)?;
    let is_orphan = |write: &Write| write.obstacle.is_some() || (was_free && before.iter().any(|it| it.id == write.id));
    let describe = |write: Write| {
        let reason = "its process ended before it did".to_owned();
        let obstacle = write.obstacle.clone().unwrap_or(Obstacle { paths: Vec::new(), reason });
        Unresolved::of(project, write, obstacle)
    };
    Ok(under_way()?.into_iter().filter(is_orphan).map(describe).collect())
}

/// Finishes every write in the repository whose owner is gone, as far as that is safe.
pub fn reconcile(project: &Project) -> Result<Reconciled, RecoveryError> {
    if project.journal.read(|view| rows::unsettled(view, &project.identity.repository))?.is_empty() {
        return Ok(Reconciled::default());
    }
    Ok(recover(project, &wait_for_lock(project)?)?)
}

pub(super) fn recover(project: &Project, lock: &WriteLock) -> journal::Result<Reconciled> {
    let mut reconciled = Reconciled::default();
    for write in project.journal.read(|view| rows::unsettled(view, &project.identity.repository))? {
        let status = lock.noted_outcome(&write.id)?.unwrap_or(write.status);
        let outcome = match status {
            WriteStatus::UnderWay => {
                roll_back(project, &write, lock.noted_reach(&write.id)).map(|kept| (WriteStatus::RolledBack, kept))
            }
            known => {
                // The outcome is certain, so a temporary file that cannot be removed must not block all writes.
                let kept = clear_up(project, &write, known);
                Ok((
                    known,
                    kept.inspect_err(|error| tracing::warn!(%error, "temporary files are left")).unwrap_or_default(),
                ))
            }
        };
        match outcome {
            Ok((status, kept)) => {
                project.journal.settle_write(&write, status)?;
                let (paths, state_changed) = (paths_of(project, &write), status == WriteStatus::Committed);
                let (write_id, cell_id) = (write.id.to_string(), write.cell_id.to_string());
                reconciled.recovered.push(Recovered {
                    write_id,
                    cell_id,
                    ordinal: write.ordinal,
                    state_changed,
                    paths,
                    kept,
                });
            }
            Err(obstacle) => {
                project.journal.note_obstacle(&write, &obstacle)?;
                reconciled.unresolved.push(Unresolved::of(project, write, obstacle));
            }
        }
    }
    Ok(reconciled)
}

/// Looks at every file before it touches any.
fn roll_back(project: &Project, write: &Write, reached: Option<usize>) -> Result<Vec<String>, Obstacle> {
    if write.predates_loss {
        return Err(Obstacle { paths: Vec::new(), reason: "the journal has lost the record of how it ended".into() });
    }
    let (workspace, batch) = (workspace_of(project, write)?, batch_of(project, write)?);
    let transaction = Transaction::new(&workspace, &write.id, &batch);
    let paths = transaction.foreign_paths().map_err(RecoveryError::from)?;
    if !paths.is_empty() {
        return Err(Obstacle { paths, reason: "a file holds neither its old content nor its new".into() });
    }
    Ok(transaction.roll_back(reached).and_then(|()| transaction.discard(|_| false)).map_err(RecoveryError::from)?)
}

fn clear_up(project: &Project, write: &Write, status: WriteStatus) -> Result<Vec<String>, RecoveryError> {
    let workspace = workspace_of(project, write)?;
    let batch = project.journal.read(|view| rows::outline(view, write))?;
    let transaction = Transaction::new(&workspace, &write.id, &batch);
    Ok(if status == WriteStatus::Committed { transaction.tidy() } else { transaction.discard(|_| false) }?)
}

/// Carries out a person's decision about the unresolved write, or the cell, whose id starts with `id`.
pub fn settle_by_hand(project: &Project, id: &str, keep: Keep) -> Result<Settlement, RecoveryError> {
    let lock = wait_for_lock(project)?;
    let writes = project.journal.read(|view| rows::unsettled(view, &project.identity.repository))?;
    let is_meant = |write: &Write| !id.is_empty() && (write.id.starts_with(id) || write.cell_id.starts_with(id));
    let is_open =
        |write: &Write| write.status == WriteStatus::UnderWay && matches!(lock.noted_outcome(&write.id), Ok(None));
    let write = writes.into_iter().filter(is_meant).find(is_open);
    let write = write.ok_or_else(|| RecoveryError::NoSuchWrite(shorten(id, 64)))?;
    let saved = match workspace_of(project, &write) {
        Err(RecoveryError::WorkspaceGone(_)) if keep == Keep::Current => Vec::new(),
        workspace => impose(project, &workspace?, &write, keep)?,
    };
    let status = match keep {
        Keep::Current => WriteStatus::Accepted,
        Keep::Old => WriteStatus::RolledBack,
        Keep::New => WriteStatus::Committed,
    };
    project.journal.settle_write(&write, status)?;
    Ok(Settlement { write_id: write.id.to_string(), cell_id: write.cell_id.to_string(), saved })
}

fn impose(project: &Project, workspace: &Workspace, write: &Write, keep: Keep) -> Result<Vec<Saved>, RecoveryError> {
    // Keeping the files as they are must work with a damaged intent too.
    let load = if keep == Keep::Current { rows::outline } else { rows::batch };
    let batch = project.journal.read(|view| load(view, write))?;
    let transaction = Transaction::new(workspace, &write.id, &batch);
    let foreign = transaction.foreign_contents()?;
    project.journal.keep_displaced(write, &foreign)?;
    let saved: Vec<_> = foreign.into_iter().map(|(path, bytes)| Saved { path, hash: sha256_hex(&bytes) }).collect();
    let is_saved = |hash: &str| batch.contents.contains_key(hash) || saved.iter().any(|it| it.hash == hash);
    match keep {
        Keep::Current => {}
        Keep::Old => transaction.force(|file| &file.old, is_saved)?,
        Keep::New => transaction.force(|file| &file.new, is_saved)?,
    }
    transaction.discard(is_saved)?;
    if keep == Keep::New {
        transaction.tidy()?;
    }
    Ok(saved)
}

fn wait_for_lock(project: &Project) -> Result<WriteLock, RecoveryError> {
    let start = Instant::now();
    WriteLock::wait(project, &|| start.elapsed() > PATIENCE).map_err(JournalError::Io)?.ok_or(RecoveryError::Busy)
}

/// The write may be of another workspace in the same repository.
fn workspace_of(project: &Project, write: &Write) -> Result<Workspace, RecoveryError> {
    let root = project.identity.repository_root.join(&write.location);
    let is_same = |it: &Workspace| Identity::of(it.root()).is_ok_and(|identity| identity.workspace == write.workspace);
    let open = |root| Workspace::open(root, &Config::default(), None).ok().filter(is_same);
    open(project.workspace.root()).or_else(|| open(&root)).ok_or_else(|| RecoveryError::WorkspaceGone(root.clone()))
}

fn batch_of(project: &Project, write: &Write) -> Result<Batch, RecoveryError> {
    Ok(project.journal.read(|view| rows::batch(view, write))?)
}

fn paths_of(project: &Project, write: &Write) -> Vec<String> {
    project.journal.read(|view| rows::outline(view, write)).unwrap_or_default().paths()
}

impl Unresolved {
    fn of(project: &Project, write: Write, Obstacle { mut paths, reason }: Obstacle) -> Self {
        if paths.is_empty() {
            paths = paths_of(project, &write);
        }
        if write.workspace != project.identity.workspace {
            let root = project.identity.repository_root.join(&write.location);
            paths = paths.iter().map(|path| root.join(path).display().to_string()).collect();
        }
        Self {
            write_id: write.id.to_string(),
            cell_id: write.cell_id.to_string(),
            ordinal: write.ordinal,
            paths,
            reason,
        }
    }
}

impl From<&Setback> for Obstacle {
    fn from(setback: &Setback) -> Self {
        Self { paths: vec![setback.path().to_owned()], reason: setback.to_string() }
    }
}

impl From<RecoveryError> for Obstacle {
    fn from(error: RecoveryError) -> Self {
        match error {
            RecoveryError::Files(setback) => Self::from(&setback),
            error => Self { paths: Vec::new(), reason: error.to_string() },
        }
    }
}

impl fmt::Display for Unresolved {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { write_id, cell_id, paths, reason, .. } = self;
        let paths = shorten(&format!("{paths:?}"), 2000);
        write!(
            formatter,
            "the edit of cell {cell_id} may be partly done, as {reason}. A person must look at {paths} "
        )?;
        write!(formatter, "and run `cellgate reconcile --settle {write_id} --keep current|old|new`")
    }
}

impl fmt::Display for Recovered {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fate = if self.state_changed { "completed" } else { "rolled back" };
        write!(formatter, "the unfinished edit of cell {} was {fate}", self.cell_id)?;
        self.kept.iter().try_for_each(|path| write!(formatter, "; {}", super::writer::kept_version(path)))
    }
}
