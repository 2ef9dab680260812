//! The private copy of the workspace that a dry run or a draft reads and edits.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::amend::new_blobs;
use super::checkout::{self, Links, Restored, chunks, resolve};
use super::scan::{self, Scan};
use super::slot::Slot;
use super::tree::{self, Change, Hash, Node, NodeKind};
use super::{Result, at, remove, stat_cache};
use crate::base::SnapshotId;
use crate::journal::Journal;
use crate::project::{DryCopy, Project};
use crate::workspace::{Batch, FileChange, Form, Stamp, Workspace};
use crate::writes::GiveUp;

/// A job needs none of it, as it runs on a snapshot of the copy.
pub struct Scratch {
    copy: Arc<DryCopy>,
    journal: Journal,
    base: Hash,
    stat_cache: PathBuf,
    slot: Slot,
}

impl Scratch {
    /// A copy of a stored `snapshot`, or else of the workspace as it is now.
    pub fn of(project: &Project, snapshot: Option<SnapshotId>, give_up: GiveUp) -> Result<Self> {
        let base = resolve(&project.journal, &snapshot.map_or_else(|| super::take(project, give_up), Ok)?)?;
        let slot = Slot::claim(&project.state, &project.identity.workspace, "private")?;
        let live = project.workspace.root();
        // At the same depth in a repository as the workspace, git finds its history.
        let (repository, top) = (&project.identity.repository_root, slot.top());
        let root = top.join(live.strip_prefix(repository).unwrap_or("".as_ref()));
        slot.lay_out(&project.journal, base, &root)?;
        borrow_repository(repository, &top).map_err(at(&top))?;
        let config_path = project
            .config_path
            .as_ref()
            .and_then(|it| Some(root.join(it.canonicalize().ok()?.strip_prefix(live).ok()?)));
        let workspace =
            Workspace::open(&root, &project.config, config_path.as_deref()).map_err(at(&root))?.standing_for(live);
        Ok(Self {
            copy: Arc::new(DryCopy::new(Arc::new(workspace), base.to_string().into())),
            journal: Journal::new(&project.state),
            base,
            stat_cache: stat_cache::path_for_copies(project),
            slot,
        })
    }

    pub fn workspace(&self) -> Arc<Workspace> {
        self.copy.files.clone()
    }

    /// For a dry run, whose calls write to the copy themselves.
    pub fn copy(&self) -> Arc<DryCopy> {
        self.copy.clone()
    }

    /// The last snapshot that the copy was given.
    pub fn base(&self) -> SnapshotId {
        self.base.to_string().into()
    }

    /// Makes the copy hold `snapshot`. For a user that changes it in no other way.
    pub fn move_to(&mut self, snapshot: &SnapshotId) -> Result<()> {
        let new = Hash::parse(snapshot.as_bytes())?;
        checkout::check_out(&self.journal, Some(self.base), new, self.copy.files.root(), Links::All)?;
        self.base = new;
        Ok(())
    }

    /// Says that the copy holds the last snapshot that it was given, so that the next user need not begin again.
    pub fn vouch(&self) {
        self.slot.vouch(self.base);
    }

    /// What has been changed in the copy. The changes are then taken back, for the next dry run.
    pub fn finish(self) -> Result<Batch> {
        // A call that was cut off may still be writing.
        let is_still = Arc::strong_count(&self.copy.files) == 1;
        let now = match self.copy.known_edit() {
            Some(edit) => new_blobs(&self.journal, self.base, &edit).map(|(root, listings)| Scan { root, listings })?,
            None => Scan::of_copy(&self.copy.files, &self.stat_cache)?,
        };
        let mut changes = self.journal.read(|view| {
            let load = |hash: &Hash| now.listings.get(hash).cloned().map_or_else(|| hash.load(view), Ok);
            tree::compare(Some(self.base), now.root, &load)
        })?;
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let mut batch = Batch::default();
        let noted = changes.iter().try_for_each(|change| self.note(change, &mut batch));
        if is_still && self.take_back(changes).is_ok() {
            self.vouch();
        }
        noted.map(|()| batch)
    }

    fn take_back(&self, changes: Vec<Change>) -> Result<()> {
        let root = self.copy.files.root();
        let back: Vec<_> = changes.into_iter().map(|it| Change { old: it.new, new: it.old, ..it }).collect();
        // A folder that has lost its last file is in no snapshot, but is still there.
        for change in back.iter().filter(|it| it.old.is_none()) {
            let _ = std::fs::remove_dir_all(root.join(&change.path));
        }
        self.journal.read(|view| Ok(checkout::apply(view, &back, root, Links::All, &mut Restored::default())))?
    }

    fn note(&self, Change { path, old, new }: &Change, batch: &mut Batch) -> Result<()> {
        let [old, new] = [old, new].map(|node| node.filter(|it| it.kind != NodeKind::Folder));
        let stored =
            |node: Node| self.journal.read(|view| chunks(view, node)?.iter().map(|it| it.load(view)).collect());
        let present = |node: Node| {
            let mut blobs = Vec::new();
            scan::read(&self.copy.files, path, node.kind, &mut |_, bytes| {
                blobs.push(bytes);
                Ok(())
            })?;
            blobs.truncate(blobs.len() - usize::from(node.kind == NodeKind::Chunked));
            Result::Ok(blobs)
        };
        let blobs: [Option<Vec<_>>; 2] = [old.map(stored).transpose()?, new.map(present).transpose()?];
        let [old, new] = [(old, &blobs[0]), (new, &blobs[1])].map(|(node, blobs)| {
            let (node, bytes) = (node?, blobs.as_ref()?.concat());
            let stamp = Stamp::of(&bytes, if node.kind == NodeKind::Link { Form::Link } else { Form::File(node.mode) });
            batch.contents.insert(stamp.hash.clone(), bytes);
            Some(stamp)
        });
        let path = path.to_string_lossy().into_owned();
        batch.files.extend((old != new).then_some(FileChange { path, old, new, counterpart: None }));
        Ok(())
    }
}

/// Points the copy at the repository's git folder, which the git tools only ever read.
fn borrow_repository(repository: &Path, top: &Path) -> std::io::Result<()> {
    remove(&top.join(".git"))?;
    match repository.join(".git") {
        git if git.exists() => std::os::unix::fs::symlink(git, top.join(".git")),
        _ => Ok(()),
    }
}
