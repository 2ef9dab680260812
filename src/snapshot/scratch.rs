//! A dry run's private copy of the workspace.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkout::{Links, check_out, chunks, resolve};
use super::scan::{self, Scan};
use super::tree::{self, Change, Hash, Node, NodeKind};
use super::{Result, at, remove};
use crate::base::SnapshotId;
use crate::base::lock_file;
use crate::base::random_id;
use crate::base::{Area, StateFolder};
use crate::journal::Journal;
use crate::project::Project;
use crate::workspace::{Workspace, unified};
use crate::writes::GiveUp;

const DIFF_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Removed when dropped. A job needs none of it, as it runs on a snapshot of the copy.
pub struct Scratch {
    workspace: Arc<Workspace>,
    journal: Journal,
    base: Hash,
    _claim: Claim,
}

/// The lock lies beside the folder, and is taken before the folder is made.
struct Claim {
    folder: PathBuf,
    _lock: File,
}

impl Claim {
    fn take(folder: PathBuf) -> std::io::Result<Self> {
        let lock = lock_file::open(&folder.with_extension("lock"))?;
        lock.try_lock()?;
        Ok(Self { folder, _lock: lock })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = remove(&self.folder).and_then(|()| remove(&self.folder.with_extension("lock")));
    }
}

impl Scratch {
    /// A copy of a stored `snapshot`, or else of the workspace as it is now.
    pub fn of(project: &Project, snapshot: Option<SnapshotId>, give_up: GiveUp) -> Result<Self> {
        sweep(&project.state);
        let base = resolve(&project.journal, &snapshot.map_or_else(|| super::take(project, give_up), Ok)?)?;
        let claim =
            Claim::take(project.state.area(Area::Scratch).join(random_id())).map_err(at(project.state.path()))?;
        let live = project.workspace.root();
        // At the same depth in a repository as the workspace, git finds its history.
        let (repository, top) = (&project.identity.repository_root, claim.folder.join("tree"));
        let root = top.join(live.strip_prefix(repository).unwrap_or("".as_ref()));
        fs::create_dir_all(&root).map_err(at(&root))?;
        check_out(&project.journal, None, base, &root, Links::All)?;
        borrow_repository(repository, &top).map_err(at(&top))?;
        let config_path = project
            .config_path
            .as_ref()
            .and_then(|it| Some(root.join(it.canonicalize().ok()?.strip_prefix(live).ok()?)));
        let workspace =
            Workspace::open(&root, &project.config, config_path.as_deref()).map_err(at(&root))?.standing_for(live);
        Ok(Self { workspace: Arc::new(workspace), journal: Journal::new(&project.state), base, _claim: claim })
    }

    pub fn workspace(&self) -> Arc<Workspace> {
        Arc::clone(&self.workspace)
    }

    /// What has been changed in the copy, as a unified diff.
    pub fn diff(&self) -> Result<String> {
        let now = Scan::of_copy(&self.workspace)?;
        let mut changes = self.journal.read(|view| {
            let load = |hash: &Hash| now.listings.get(hash).cloned().map_or_else(|| hash.load(view), Ok);
            tree::compare(Some(self.base), now.root, &load)
        })?;
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let deadline = Instant::now() + DIFF_TIME_LIMIT;
        changes.iter().map(|change| self.diff_of(change, deadline)).collect()
    }

    fn diff_of(&self, Change { path, old, new }: &Change, deadline: Instant) -> Result<String> {
        let [old, new] = [old, new].map(|node| node.filter(|it| it.kind != NodeKind::Folder));
        if old.map(|it| it.hash) == new.map(|it| it.hash) {
            return Ok(String::new());
        }
        let stored =
            |node: Node| self.journal.read(|view| chunks(view, node)?.iter().map(|it| it.load(view)).collect());
        let present = |node: Node| {
            let mut blobs = Vec::new();
            scan::read(&self.workspace, path, node.kind, &mut |_, bytes| {
                blobs.push(bytes);
                Ok(())
            })?;
            blobs.truncate(blobs.len() - usize::from(node.kind == NodeKind::Chunked));
            Result::Ok(blobs)
        };
        let (old, new): (Option<Vec<_>>, _) = (old.map(stored).transpose()?, new.map(present).transpose()?);
        let [old, new] = [old, new].map(|blobs| blobs.map(|it| it.concat()));
        Ok(unified(&path.to_string_lossy(), old.as_deref(), new.as_deref(), deadline))
    }
}

/// Points the copy at the repository's git folder, which the git tools only ever read.
fn borrow_repository(repository: &Path, top: &Path) -> std::io::Result<()> {
    match repository.join(".git") {
        git if git.exists() => std::os::unix::fs::symlink(git, top.join(".git")),
        _ => Ok(()),
    }
}

/// Removes the copies whose owners died.
pub fn sweep(state: &StateFolder) {
    let entries = fs::read_dir(state.area(Area::Scratch)).into_iter().flatten().flatten();
    let folders = entries.filter(|it| !it.file_name().as_bytes().contains(&b'.'));
    folders.for_each(|folder| drop(Claim::take(folder.path())));
}
