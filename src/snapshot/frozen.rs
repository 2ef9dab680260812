//! The copy that an isolated or dry-run validator sees, with a build cache of its own.
//!
//! Build tools judge by modification times, which is sound only if one cache ever meets one line of
//! source. So each copy lives in a slot that is reused from job to job, together with its caches: a
//! file gets a new time when its bytes change, every file does when a path or a link changes, and no
//! other build writes to those caches.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use super::checkout::{Links, check_out};
use super::tree::Hash;
use super::{Result, at, build_cache, remove};
use crate::base::lock_file;
use crate::base::{Area, StateFolder};
use crate::base::{lock, sha256_hex};
use crate::journal::Journal;

/// Names the snapshot that the tree holds, and the boot in which that was written.
const HOLDS: &str = "holds";
/// Lists what was added to the tree for a job.
const ADDITIONS: &str = "additions";
const TOP: &str = "tree";
const DISPOSABLE: &str = "disposable";
/// A job that has just ended frees its slot a moment later, and a new slot starts cold.
const PATIENCE: Duration = Duration::from_millis(250);

pub struct Frozen {
    slot: PathBuf,
    tree: PathBuf,
    progress: Mutex<Progress>,
    _lock: File,
}

#[derive(Default)]
struct Progress {
    additions: Vec<PathBuf>,
    times_are_new: bool,
}

impl Frozen {
    /// Lays `snapshot` out in a slot that no other job is using.
    ///
    /// A copy that will stay `unmounted` repeats that path beneath [`Frozen::top`]. Its validator may
    /// be able to change it, so it has slots of its own and is laid out afresh each time.
    pub fn claim(
        journal: &Journal,
        state: &StateFolder,
        workspace_id: &str,
        snapshot: &str,
        unmounted: Option<&Path>,
    ) -> Result<Self> {
        let (slots, mounted) = (state.area(Area::Frozen).join(workspace_id), unmounted.is_none());
        let (slot, lock) = free_slot(&slots, if mounted { "mounted" } else { "plain" }).map_err(at(&slots))?;
        let (mut tree, boot) = (slot.join(TOP), boot_id());
        tree.extend(unmounted.into_iter().flat_map(|root| root.iter().skip(1)));
        // Files are not synced, so what an earlier boot wrote is not believed.
        let held = fs::read_to_string(slot.join(HOLDS)).ok().filter(|_| mounted);
        let held = held.and_then(|text| Hash::parse(text.strip_suffix(&boot)?.as_bytes()).ok());
        let new = Hash::parse(snapshot.as_bytes())?;
        clear_last_job(&slot, &tree).map_err(at(&slot))?;
        match held.and_then(|old| check_out(journal, Some(old), new, &tree, Links::All).ok()) {
            Some(update) if update.is_reshaped => renew_times(&tree, SystemTime::now()).map_err(at(&tree))?,
            Some(_) => {}
            None => {
                remove(&slot.join(TOP)).and_then(|()| fs::create_dir_all(&tree)).map_err(at(&tree))?;
                check_out(journal, None, new, &tree, Links::All)?;
            }
        }
        fs::write(slot.join(HOLDS), format!("{new}{boot}")).map_err(at(&slot))?;
        Ok(Self { slot, tree, progress: Mutex::default(), _lock: lock })
    }

    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// The folder that stands for `/` around a copy that is not mounted.
    pub fn top(&self) -> PathBuf {
        self.slot.join(TOP)
    }

    /// Whether the snapshot itself has something at `relative`.
    pub fn holds(&self, relative: &Path) -> bool {
        let is_added = lock(&self.progress).additions.iter().any(|it| relative.starts_with(it));
        relative.is_relative() && !is_added && self.tree.join(relative).symlink_metadata().is_ok()
    }

    /// The names that the snapshot itself has in the folder `relative`.
    pub fn entries_of(&self, relative: &Path) -> Vec<OsString> {
        let listing = self.holds(relative).then(|| fs::read_dir(self.tree.join(relative)).ok()).flatten();
        let names = listing.into_iter().flatten().flatten().map(|it| it.file_name());
        names.filter(|name| self.holds(&relative.join(name))).collect()
    }

    /// Makes an empty file or folder at `relative`, unless there is one. Says whether there now is.
    pub fn make_room(&self, relative: &Path, is_folder: bool) -> io::Result<bool> {
        let make = |path: &Path| if is_folder { fs::create_dir(path) } else { File::create_new(path).map(drop) };
        let found = self.add(relative, make)?.and_then(|path| path.symlink_metadata().ok());
        Ok(found.is_some_and(|it| if is_folder { it.is_dir() } else { it.is_file() }))
    }

    /// Makes a link at `relative`, unless something is there.
    pub fn add_link(&self, relative: &Path, target: &Path) -> io::Result<()> {
        self.add(relative, |path| std::os::unix::fs::symlink(target, path)).map(drop)
    }

    /// Gives the path, or nothing where the snapshot has a link or a file on the way to it.
    fn add(&self, relative: &Path, make: impl Fn(&Path) -> io::Result<()>) -> io::Result<Option<PathBuf>> {
        let (mut progress, mut walked) = (lock(&self.progress), PathBuf::new());
        for name in relative {
            walked.push(name);
            let (path, is_last) = (self.tree.join(&walked), walked == relative);
            match path.symlink_metadata() {
                Ok(it) if it.is_dir() || is_last => continue,
                Ok(_) => return Ok(None),
                Err(_) => {}
            }
            let mut notes = OpenOptions::new().append(true).create(true).open(self.slot.join(ADDITIONS))?;
            notes.write_all(&[walked.as_os_str().as_bytes(), b"\0"].concat())?;
            keeping_folder_time(&path, || if is_last { make(&path) } else { fs::create_dir(&path) })?;
            progress.additions.push(walked.clone());
        }
        Ok(Some(self.tree.join(relative)))
    }

    /// A folder that stands for `original` until this job ends.
    pub fn disposable_folder(&self, original: &Path) -> io::Result<PathBuf> {
        let folder = self.stand_in(DISPOSABLE, original);
        fs::create_dir_all(&folder).map(|()| folder)
    }

    /// A file that stands for `original` until this job ends, and begins as a copy of `content`.
    pub fn disposable_file(&self, original: &Path, content: Option<&Path>) -> io::Result<PathBuf> {
        let (_turn, file) = (lock(&self.progress), self.stand_in(DISPOSABLE, original));
        if !file.exists() {
            fs::create_dir_all(self.slot.join(DISPOSABLE))?;
            content.map_or_else(|| fs::write(&file, ""), |content| build_cache::copy_file(content, &file))?;
        }
        Ok(file)
    }

    /// This slot's lasting stand-in for the build folder `original`.
    pub fn build_cache(&self, original: &Path) -> io::Result<PathBuf> {
        let (mut progress, cache) = (lock(&self.progress), self.stand_in("caches", original));
        if !cache.exists() {
            let unfinished = self.slot.join(DISPOSABLE).join("seed");
            build_cache::seed(original, &unfinished)?;
            // What the seed holds of this workspace's own crates was built from other bytes.
            renew_times(&self.tree, SystemTime::now())?;
            progress.times_are_new = true;
            fs::create_dir_all(self.slot.join("caches"))?;
            fs::rename(unfinished, &cache)?;
        }
        Ok(cache)
    }

    /// Makes every file newer than anything that was built before this job.
    pub fn renew_times(&self) -> io::Result<()> {
        let mut progress = lock(&self.progress);
        if !std::mem::replace(&mut progress.times_are_new, true) {
            renew_times(&self.tree, SystemTime::now())?;
        }
        Ok(())
    }

    fn stand_in(&self, kind: &str, original: &Path) -> PathBuf {
        self.slot.join(kind).join(&sha256_hex(original.as_os_str().as_bytes())[..16])
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        let _ = remove(&self.slot.join(DISPOSABLE));
    }
}

/// The lock lies beside the slot, so that it outlasts the slot's removal.
fn free_slot(slots: &Path, kind: &str) -> io::Result<(PathBuf, File)> {
    let (mut number, asked) = (0, Instant::now());
    loop {
        let slot = slots.join(format!("{kind}-{number}"));
        if number > 0 && !slot.exists() && asked.elapsed() < PATIENCE {
            std::thread::sleep(PATIENCE / 50);
            number = 0;
            continue;
        }
        let lock = lock_file::open(&slot.with_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => return fs::create_dir_all(&slot).map(|()| (slot, lock)),
            Err(fs::TryLockError::WouldBlock) => number += 1,
            Err(fs::TryLockError::Error(error)) => return Err(error),
        }
    }
}

fn clear_last_job(slot: &Path, tree: &Path) -> io::Result<()> {
    // First, so that a crash from here on leads to a fresh tree.
    remove(&slot.join(HOLDS))?;
    let additions = fs::read(slot.join(ADDITIONS)).unwrap_or_default();
    for addition in
        additions.split(|byte| *byte == 0).filter(|it| !it.is_empty()).map(|it| tree.join(OsStr::from_bytes(it)))
    {
        if addition.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder)) {
            keeping_folder_time(&addition, || remove(&addition))?;
        }
    }
    [ADDITIONS, DISPOSABLE].iter().try_for_each(|name| remove(&slot.join(name)))
}

/// A build script that watches a folder must not run again because a mount point came and went.
fn keeping_folder_time(entry: &Path, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let folder = File::open(entry.parent().unwrap_or(entry))?;
    let modified = folder.metadata()?.modified()?;
    change().and_then(|()| folder.set_modified(modified))
}

fn renew_times(folder: &Path, now: SystemTime) -> io::Result<()> {
    fs::read_dir(folder)?.try_for_each(|entry| match entry.and_then(|it| Ok((it.file_type()?, it.path())))? {
        (kind, path) if kind.is_dir() => renew_times(&path, now),
        (kind, path) if kind.is_file() => File::open(path)?.set_modified(now),
        _ => Ok(()),
    })
}

fn boot_id() -> String {
    format!(" {}", fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default())
}

pub fn sweep(state: &StateFolder, unused_for: Duration) {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    for slot in entries(state.area(Area::Frozen)).flat_map(entries).filter(|it| it.is_dir()) {
        let Ok(lock) = lock_file::open(&slot.with_extension("lock")) else { continue };
        let idle_for =
            fs::metadata(slot.join(HOLDS)).and_then(|it| it.modified()).map(|it| it.elapsed().unwrap_or_default());
        if lock.try_lock().is_ok() && !idle_for.is_ok_and(|it| it < unused_for) {
            let _ = remove(&slot.join(HOLDS)).and_then(|()| remove(&slot));
        }
    }
}
