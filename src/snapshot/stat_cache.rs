//! The hashes of files as they were last seen, so that an unchanged one costs a `stat` and no read.
//!
//! It is only a cache: one that is missing, cut short or of another version counts as empty.

use std::fs::{self, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::tree::Hash;
use crate::base::{Area, StateFolder};
use crate::project::Project;

const HEADER: &[u8] = b"cellgate stat cache 1\n";
/// A second change within one tick of the file system's clock would leave the same times.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);
const FACTS_BYTES: usize = 48;

/// The inode, size, and both times. Any write moves the change time, and no program can set it back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Facts([u8; FACTS_BYTES]);

impl Facts {
    pub fn of(file: &Metadata) -> Self {
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(i64::to_le_bytes);
        let mut facts = [0; FACTS_BYTES];
        facts[..16].copy_from_slice([file.ino(), file.size()].map(u64::to_le_bytes).as_flattened());
        facts[16..].copy_from_slice(times.as_flattened());
        Self(facts)
    }
}

pub fn path(project: &Project) -> PathBuf {
    project.state.area(Area::StatCache).join(&*project.identity.workspace)
}

pub fn path_for_copies(project: &Project) -> PathBuf {
    path(project).with_extension("copy")
}

pub fn sweep(state: &StateFolder, unchanged_for: Duration) {
    let age = |cache: &fs::DirEntry| cache.metadata().ok()?.modified().ok()?.elapsed().ok();
    let caches = fs::read_dir(state.area(Area::StatCache)).into_iter().flatten().flatten();
    caches.filter(|it| age(it) >= Some(unchanged_for)).for_each(|it| drop(fs::remove_file(it.path())));
}

/// Records of facts, hash, path and a NUL, in the byte order of the paths.
pub struct StatCache {
    known: Vec<u8>,
    read_up_to: usize,
    renewed: Vec<u8>,
    opened: SystemTime,
}

impl StatCache {
    /// Open it before any file is looked at.
    pub fn open(path: &Path) -> Self {
        let known = fs::read(path).ok().filter(|it| it.starts_with(HEADER)).unwrap_or_else(|| HEADER.to_vec());
        let mut renewed = Vec::with_capacity(known.len());
        renewed.extend_from_slice(HEADER);
        Self { known, read_up_to: HEADER.len(), renewed, opened: SystemTime::now() }
    }

    /// Paths must be asked for in byte order.
    pub fn get(&mut self, path: &[u8], facts: Facts) -> Option<Hash> {
        loop {
            let (known_facts, rest) = self.known[self.read_up_to..].split_first_chunk::<FACTS_BYTES>()?;
            let (hash, rest) = rest.split_first_chunk::<32>()?;
            let known_path = &rest[..memchr::memchr(0, rest)?];
            if known_path >= path {
                return (known_path == path && *known_facts == facts.0).then_some(Hash(*hash));
            }
            self.read_up_to += FACTS_BYTES + hash.len() + known_path.len() + 1;
        }
    }

    /// Keeps the hash, unless the file changed so lately that it could change again unseen.
    pub fn keep(&mut self, path: &[u8], file: &Metadata, hash: Hash) {
        let tick = if file.ctime_nsec() == 0 { COARSE_TICK } else { FINE_TICK };
        let changed = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec().try_into().unwrap_or(0));
        if self.opened.duration_since(UNIX_EPOCH).is_ok_and(|opened| changed + tick < opened) {
            [&Facts::of(file).0[..], &hash.0, path, b"\0"].iter().for_each(|part| self.renewed.extend_from_slice(part));
        }
    }

    pub fn save(self, path: &Path) {
        let save = |folder: &Path| {
            crate::base::create_private_folder(folder)?;
            let mut next = tempfile::NamedTempFile::new_in(folder)?;
            next.write_all(&self.renewed)?;
            // A rename onto a file makes ext4 write the new one out first, which a cache is not worth.
            let _ = fs::remove_file(path);
            next.persist(path).map(drop).map_err(|failure| failure.error)
        };
        if self.renewed != self.known {
            path.parent().map(save);
        }
    }
}
