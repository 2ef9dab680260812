//! The copy that an isolated or dry-run validator sees, with a build cache of its own.
//!
//! Build tools judge by modification times, which is sound only if one cache ever meets one line of
//! source. So each copy lives in a slot that is reused from job to job, together with its caches: a
//! file gets a new time when its bytes change, every file does when a path or a link changes, and no
//! other build writes to those caches. A job that cannot vouch for its copy leaves the next one to lay out another.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use super::slot::Slot;
use super::tree::Hash;
use super::vendored::Vendored;
use super::{Result, at, build_cache, leftovers, remove};
use crate::base::{StateFolder, TICK, held, lock, set_modified, sha256_hex, spread};
use crate::journal::Journal;

/// Lists what was added to the tree for a job.
const ADDITIONS: &str = "additions";
const CACHES: &str = "caches";
/// Says that a script's own command has written to a cache, and so may have built other source there.
const FOREIGN_BUILD: &str = "foreign-build";
/// A build cache that is still being copied.
const SEED: &str = "seed";

/// When a file of the copy was last saved, given its relative path.
type SavedAt<'a> = &'a dyn Fn(&Path) -> Option<SystemTime>;

pub struct Frozen {
    slot: Slot,
    tree: PathBuf,
    snapshot: Hash,
    claimed_at: SystemTime,
    /// The job is a script's own command.
    is_for_command: bool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    additions: HashSet<PathBuf>,
    times_are_new: bool,
}

impl Frozen {
    /// Lays `snapshot` out in a slot that no other job is using.
    ///
    /// A copy that will stay `unmounted` repeats that path beneath [`Frozen::top`], and has slots of its own.
    pub fn claim(
        journal: &Journal,
        state: &StateFolder,
        workspace_id: &str,
        snapshot: &str,
        unmounted: Option<&Path>,
        is_for_command: bool,
    ) -> Result<Self> {
        let slot = Slot::claim(state, workspace_id, if unmounted.is_none() { "mounted" } else { "plain" })?;
        let (mut tree, snapshot) = (slot.top(), Hash::parse(snapshot.as_bytes())?);
        tree.extend(unmounted.into_iter().flat_map(|root| root.iter().skip(1)));
        if remove_additions(&slot, &tree).is_err() {
            slot.disown().and_then(|()| remove(&slot.folder().join(ADDITIONS))).map_err(at(&tree))?;
        }
        let (update, mark) = (slot.lay_out(journal, snapshot, &tree)?, slot.folder().join(FOREIGN_BUILD));
        // Commands are no evidence, so they stay warm among themselves.
        let distrusts_caches = !is_for_command && mark.exists();
        if update.as_ref().is_some_and(|it| it.is_reshaped || distrusts_caches) {
            renew_times(&tree, &|_| false, &|_| None).map_err(at(&tree))?;
        }
        for cache in caches(&slot) {
            leftovers::clear(&cache, &tree, update.as_ref().filter(|_| !distrusts_caches)).map_err(at(&cache))?;
            Vendored::in_copy(&tree, update.as_ref()).forget_old_builds(&cache).map_err(at(&cache))?;
        }
        if distrusts_caches {
            remove(&mark).map_err(at(&mark))?;
        }
        Ok(Self { slot, tree, snapshot, claimed_at: SystemTime::now(), is_for_command, progress: Mutex::default() })
    }

    /// Says that the tree is still the snapshot's, and that it held no other bytes while the caches were built.
    pub fn keep_for_next_job(&self) {
        let has_changed = |cache: PathBuf| leftovers::has_changed_since(&cache, self.claimed_at - TICK);
        let is_foreign = self.is_for_command && caches(&self.slot).any(has_changed);
        if !is_foreign || fs::write(self.slot.folder().join(FOREIGN_BUILD), "").is_ok() {
            self.slot.vouch(self.snapshot);
        }
    }

    /// Call it if something that was written at `moment` or later is not kept. `None` is any time in this job.
    pub fn repeat_scripts_since(&self, moment: Option<SystemTime>) -> io::Result<()> {
        caches(&self.slot)
            .try_for_each(|it| leftovers::repeat_scripts_since(&it, moment.unwrap_or(self.claimed_at) - TICK))
    }

    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// The folder that stands for `/` around a copy that is not mounted.
    pub fn top(&self) -> PathBuf {
        self.slot.top()
    }

    /// Whether the snapshot itself has something at `relative`.
    pub fn holds(&self, relative: &Path) -> bool {
        relative.is_relative() && !self.is_added(relative) && self.tree.join(relative).symlink_metadata().is_ok()
    }

    /// Whether `relative` was put there for this job, or lies in a folder that was.
    pub fn is_added(&self, relative: &Path) -> bool {
        let progress = lock(&self.progress);
        relative.ancestors().any(|it| progress.additions.contains(it))
    }

    fn is_addition(&self, relative: &Path) -> bool {
        lock(&self.progress).additions.contains(relative)
    }

    /// Makes an empty file or folder at `relative`, unless there is one. Says whether there now is.
    pub fn make_room(&self, relative: &Path, is_folder: bool) -> io::Result<bool> {
        let make = |path: &Path| if is_folder { fs::create_dir(path) } else { File::create_new(path).map(drop) };
        let found = self.add(relative, make)?.then(|| self.tree.join(relative).symlink_metadata().ok()).flatten();
        Ok(found.is_some_and(|it| if is_folder { it.is_dir() } else { it.is_file() }))
    }

    /// Copies `original` to `relative`, unless something is there. One that cannot be read is left out.
    pub fn add_copy(&self, relative: &Path, original: &Path) -> io::Result<()> {
        match self.add(relative, |path| held::copy(original, path)) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => Ok(()),
            added => added.map(drop),
        }
    }

    /// Has `make` put something at `relative` for this job, unless something is there.
    ///
    /// Says `false` where a link or a file is on the way to it.
    pub fn add(&self, relative: &Path, make: impl Fn(&Path) -> io::Result<()>) -> io::Result<bool> {
        let (mut progress, mut walked) = (lock(&self.progress), PathBuf::new());
        // By now a command may be at work in the tree.
        if progress.additions.contains(relative) {
            return Ok(true);
        }
        for name in relative {
            walked.push(name);
            let (path, is_last) = (self.tree.join(&walked), walked == relative);
            match path.symlink_metadata() {
                Ok(it) if it.is_dir() || is_last => continue,
                Ok(_) => return Ok(false),
                Err(_) => {}
            }
            let mut notes = OpenOptions::new().append(true).create(true).open(self.slot.folder().join(ADDITIONS))?;
            notes.write_all(&[walked.as_os_str().as_bytes(), b"\0"].concat())?;
            progress.additions.insert(walked.clone());
            keeping_folder_time(&path, || if is_last { make(&path) } else { fs::create_dir(&path) })?;
        }
        Ok(true)
    }

    /// This slot's lasting stand-in for the build folder `original`.
    pub fn build_cache(&self, original: &Path) -> io::Result<PathBuf> {
        let caches = self.slot.folder().join(CACHES);
        let cache = caches.join(&sha256_hex(original.as_os_str().as_bytes())[..16]);
        if !cache.exists() {
            let unfinished = self.slot.folder().join(SEED);
            remove(&unfinished).and_then(|()| build_cache::seed(original, &unfinished))?;
            // What the seed holds of this workspace's own crates was built from other bytes.
            leftovers::clear(&unfinished, &self.tree, None)?;
            Vendored::in_copy(&self.tree, None).forget_old_builds(&unfinished)?;
            lock(&self.progress).times_are_new = false;
            renew_times(&self.tree, &|path| self.is_addition(path), &|_| None)?;
            fs::create_dir_all(caches).and_then(|()| fs::rename(unfinished, &cache))?;
        }
        Ok(cache)
    }

    /// Makes every file of the snapshot newer than anything that was built before this job.
    ///
    /// Among themselves they are in the order of `saved_at`, and those that it has no time for come last.
    pub fn renew_times(&self, saved_at: SavedAt) -> io::Result<()> {
        let were_new = std::mem::replace(&mut lock(&self.progress).times_are_new, true);
        if were_new { Ok(()) } else { renew_times(&self.tree, &|path| self.is_addition(path), saved_at) }
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        // The next job would do it too, but has a caller waiting.
        let _ = remove_additions(&self.slot, &self.tree);
    }
}

fn caches(slot: &Slot) -> impl Iterator<Item = PathBuf> {
    slot.folder().join(CACHES).read_dir().into_iter().flatten().flatten().map(|it| it.path())
}

fn remove_additions(slot: &Slot, tree: &Path) -> io::Result<()> {
    let additions = fs::read(slot.folder().join(ADDITIONS)).unwrap_or_default();
    for addition in
        additions.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(|it| tree.join(OsStr::from_bytes(it)))
    {
        if addition.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder)) {
            keeping_folder_time(&addition, || remove(&addition))?;
        }
    }
    // Around a copy that is not mounted lie links to the workspace's surroundings.
    let top = slot.top();
    for folder in tree.ancestors().skip(1).take_while(|it| it.starts_with(&top)) {
        let entries = fs::read_dir(folder)?.flatten().map(|it| it.path());
        entries.filter(|it| !tree.starts_with(it)).try_for_each(|it| remove(&it))?;
    }
    remove(&slot.folder().join(ADDITIONS))
}

/// A build script that watches a folder must not run again because a mount point came and went.
fn keeping_folder_time(entry: &Path, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let folder = File::open(entry.parent().unwrap_or(entry))?;
    let modified = folder.metadata()?.modified()?;
    change().and_then(|()| folder.set_modified(modified))
}

fn renew_times(tree: &Path, is_left_out: &dyn Fn(&Path) -> bool, saved_at: SavedAt) -> io::Result<()> {
    let list = |folder: &PathBuf| {
        let entries = fs::read_dir(tree.join(folder))?;
        entries.map(|it| it.and_then(|it| Ok((it.file_type()?, folder.join(it.file_name()))))).collect()
    };
    let (mut files, mut level) = (Vec::new(), vec![PathBuf::new()]);
    while !level.is_empty() {
        for listed in spread::<_, io::Result<Vec<_>>>(&std::mem::take(&mut level), list) {
            for (kind, path) in listed?.into_iter().filter(|(_, path)| !is_left_out(path)) {
                if kind.is_dir() {
                    level.push(path);
                } else if kind.is_file() {
                    files.push((saved_at(&path), path));
                }
            }
        }
    }
    files.sort_by_key(|(saved_at, _)| (saved_at.is_none(), *saved_at));
    let (top, now) = (File::open(tree)?, SystemTime::now());
    let ranked = (0..).zip(files.chunk_by(|(one, _), (next, _)| one == next));
    let renewals: Vec<_> = ranked.flat_map(|(rank, alike)| alike.iter().map(move |(_, path)| (rank, path))).collect();
    spread(&renewals, |(rank, path)| set_modified(&top, path, now + Duration::from_nanos(*rank))).into_iter().collect()
}
