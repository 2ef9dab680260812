//! Hashing a workspace into the listings of a snapshot.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::stat_cache::{self, Facts, StatCache};
use super::tree::{self, CHUNK_BYTES, Hash, Node, NodeKind};
use super::{Result, SnapshotError, at};
use crate::base::spread;
use crate::project::Project;
use crate::workspace::{COPIED_BITS, Entry, Source, Workspace, is_hidden};

pub struct Scan {
    pub root: Hash,
    pub listings: HashMap<Hash, Vec<u8>>,
}

impl Scan {
    /// Also gives the listing that it went by.
    pub fn of_source(project: &Project) -> Result<(Self, Source)> {
        let cache_path = stat_cache::path(project);
        let mut cache = StatCache::open(&cache_path);
        let source = project.source().map_err(at(project.workspace.root()))?;
        if let Some(cause) = &source.around.unknown_tracking {
            return Err(at(project.workspace.root())(io::Error::other(cause.clone())));
        }
        if let Some(gap) = source.files.gaps.first() {
            return Err(SnapshotError::Incomplete(gap.clone()));
        }
        let scan = Self::of(&project.workspace, &source.files.entries, &mut cache)?;
        cache.save(&cache_path);
        Ok((scan, source))
    }

    /// A private copy holds nothing but source and edits, so no ignore rule applies to it.
    pub fn of_copy(copy: &Workspace, cache_path: &Path) -> Result<Self> {
        let mut cache = StatCache::open(cache_path);
        let list = |folder: &PathBuf| {
            let found = fs::read_dir(copy.root().join(folder)).map_err(at(folder))?;
            let shown = found.filter(|it| !it.as_ref().is_ok_and(|it| is_hidden(it.file_name().as_ref())));
            let describe = |it: fs::DirEntry| Ok(Entry { path: folder.join(it.file_name()), metadata: it.metadata()? });
            shown.map(|it| it.and_then(describe)).collect::<io::Result<Vec<_>>>().map_err(at(folder))
        };
        let (mut entries, mut level) = (Vec::new(), vec![PathBuf::new()]);
        while !level.is_empty() {
            for listed in spread(&std::mem::take(&mut level), list) {
                for entry in listed? {
                    if entry.metadata.is_dir() { level.push(entry.path) } else { entries.push(entry) }
                }
            }
        }
        entries.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        let scan = Self::of(copy, &entries, &mut cache)?;
        cache.save(cache_path);
        Ok(scan)
    }

    /// `entries` are in the byte order of their paths.
    fn of(workspace: &Workspace, entries: &[Entry], cache: &mut StatCache) -> Result<Self> {
        let mut files = Vec::with_capacity(entries.len());
        for Entry { path, metadata } in entries {
            let kind = match metadata.len() {
                _ if metadata.is_symlink() => NodeKind::Link,
                0..=CHUNK_BYTES => NodeKind::File,
                _ => NodeKind::Chunked,
            };
            let name = path.as_os_str().as_bytes();
            let hash = match cache
                .get(name, Facts::of(metadata))
                .map_or_else(|| read(workspace, path, kind, &mut |_, _| Ok(())), Ok)
            {
                Err(SnapshotError::File { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => continue,
                hash => hash?,
            };
            cache.keep(name, metadata, hash);
            files.push((
                name,
                Node { kind, mode: if kind == NodeKind::Link { 0 } else { metadata.mode() & COPIED_BITS }, hash },
            ));
        }

        let mut listings = HashMap::new();
        Ok(Self { root: list(&files, 0, &mut listings), listings })
    }
}

/// Lists the folder that holds `files`, whose paths are in order and share their first `skip` bytes.
fn list(mut files: &[(&[u8], Node)], skip: usize, listings: &mut HashMap<Hash, Vec<u8>>) -> Hash {
    let mut entries = Vec::new();
    while let Some(&(path, node)) = files.first() {
        let Some(slash) = memchr::memchr(b'/', &path[skip..]).map(|at| skip + at) else {
            entries.push((&path[skip..], node));
            files = &files[1..];
            continue;
        };
        let inside;
        (inside, files) = files.split_at(files.partition_point(|(other, _)| other.starts_with(&path[..=slash])));
        entries.push((
            &path[skip..slash],
            Node { kind: NodeKind::Folder, mode: 0, hash: list(inside, slash + 1, listings) },
        ));
    }
    let listing = tree::encode(&mut entries);
    let hash = Hash::of(&listing);
    listings.insert(hash, listing);
    hash
}

/// Hands each blob of a file or link to `found`, and gives the hash of the last, which names the whole.
pub fn read(
    workspace: &Workspace,
    path: &Path,
    kind: NodeKind,
    found: &mut dyn FnMut(Hash, Vec<u8>) -> Result<()>,
) -> Result<Hash> {
    let mut blob = |bytes: Vec<u8>| {
        let hash = Hash::of(&bytes);
        found(hash, bytes).map(|()| hash)
    };
    if kind == NodeKind::Link {
        return blob(fs::read_link(workspace.root().join(path)).map_err(at(path))?.into_os_string().into_vec());
    }
    let file = workspace.open_file(path).map_err(at(path))?;
    let next = |most: u64| {
        let mut bytes = Vec::with_capacity(16 << 10);
        (&file).take(most).read_to_end(&mut bytes).map(|_| bytes).map_err(at(path))
    };
    if kind == NodeKind::File {
        let bytes = next(CHUNK_BYTES + 1)?;
        return if bytes.len() as u64 > CHUNK_BYTES { Err(SnapshotError::Unsettled(path.into())) } else { blob(bytes) };
    }
    let mut chunks = Vec::new();
    loop {
        match next(CHUNK_BYTES)? {
            bytes if bytes.is_empty() => return blob(tree::encode_chunks(&chunks)),
            bytes => chunks.push(blob(bytes)?),
        }
    }
}
