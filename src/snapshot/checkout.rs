//! Writing a snapshot's files into a folder.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

use super::tree::{self, Change, Hash, Node, NodeKind};
use super::{Result, SnapshotError, at, remove};
use crate::journal::View;
use crate::journal::{self, Journal, snapshots};

#[derive(Debug, Default, Serialize)]
pub struct Restored {
    pub id: String,
    /// Links count as files.
    pub files: u64,
    pub bytes: u64,
    /// Links that were not made, because they could lead out of the folder.
    pub skipped_links: Vec<String>,
    /// A path came or went, or a link changed, which no file's time shows.
    #[serde(skip)]
    pub is_reshaped: bool,
    /// The files and links that came, went or changed.
    #[serde(skip)]
    pub changed_paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    /// For a copy that is only ever seen through something that bounds links itself.
    All,
    StayingInside,
}

/// Rebuilds a snapshot in `folder`, verifying every hash. On failure the folder is left as it was.
pub fn restore(journal: &Journal, id_or_prefix: &str, folder: &Path) -> Result<Restored> {
    let id = resolve(journal, id_or_prefix)?;
    let is_new = !folder.exists();
    fs::create_dir_all(folder).map_err(at(folder))?;
    if fs::read_dir(folder).map_err(at(folder))?.next().is_some() {
        return Err(SnapshotError::NotEmpty(folder.into()));
    }
    check_out(journal, None, id, folder, Links::StayingInside).inspect_err(|_| {
        fs::read_dir(folder).into_iter().flatten().flatten().for_each(|entry| drop(remove(&entry.path())));
        is_new.then(|| fs::remove_dir(folder));
    })
}

pub fn resolve(journal: &Journal, prefix: &str) -> Result<Hash> {
    match &journal.read(|view| snapshots::beginning_with(view, prefix))?[..] {
        [id] if !prefix.is_empty() => Ok(Hash::parse(id.as_bytes())?),
        [_, _, ..] => Err(SnapshotError::Ambiguous(prefix.into())),
        _ => Err(SnapshotError::Unknown(prefix.into())),
    }
}

/// Takes `folder` from the snapshot `old` to `new`. Only what differs is touched, and it gets the present time.
pub fn check_out(journal: &Journal, old: Option<Hash>, new: Hash, folder: &Path, links: Links) -> Result<Restored> {
    let mut restored = Restored { id: new.to_string(), ..Restored::default() };
    journal.read(|view| {
        let changes = tree::compare(old, new, &|hash| hash.load(view))?;
        Ok(apply(view, &changes, folder, links, &mut restored))
    })??;
    Ok(restored)
}

pub fn apply(view: View, changes: &[Change], folder: &Path, links: Links, restored: &mut Restored) -> Result<()> {
    let is_folder = |node: Option<Node>| node.is_some_and(|it| it.kind == NodeKind::Folder);
    let replaced = || changes.iter().filter(|it| !(is_folder(it.old) && is_folder(it.new)));
    let is_file = |node: Option<Node>| node.is_some_and(|it| matches!(it.kind, NodeKind::File | NodeKind::Chunked));
    restored.is_reshaped = replaced().any(|it| !(is_file(it.old) && is_file(it.new)));
    restored.changed_paths = replaced().map(|it| it.path.clone()).collect();
    for change in replaced().rev().filter(|it| it.old.is_some()) {
        remove(&folder.join(&change.path)).map_err(at(&change.path))?;
    }
    // Nothing is made over something that exists, so no write can pass through a link.
    for (relative, node) in replaced().filter_map(|it| Some((&it.path, it.new?))) {
        let path = folder.join(relative);
        match node.kind {
            NodeKind::Folder => fs::create_dir(&path).map_err(at(&path))?,
            NodeKind::Link => {
                let target = PathBuf::from(OsString::from_vec(node.hash.load(view)?));
                if links == Links::StayingInside && !stays_inside(relative, &target) {
                    restored.skipped_links.push(relative.to_string_lossy().into_owned());
                    continue;
                }
                symlink(target, &path).map_err(at(&path))?;
            }
            NodeKind::File | NodeKind::Chunked => {
                let mut file = File::create_new(&path).map_err(at(&path))?;
                for chunk in chunks(view, node)? {
                    let bytes = chunk.load(view)?;
                    file.write_all(&bytes).map_err(at(&path))?;
                    restored.bytes += bytes.len() as u64;
                }
                file.set_permissions(Permissions::from_mode(node.mode)).map_err(at(&path))?;
                // The file system's own clock is coarse, and could tie with the build before.
                file.set_modified(SystemTime::now()).map_err(at(&path))?;
            }
        }
        restored.files += u64::from(node.kind != NodeKind::Folder);
    }
    Ok(())
}

pub fn chunks(view: View, node: Node) -> journal::Result<Vec<Hash>> {
    if node.kind == NodeKind::Chunked { tree::decode_chunks(&node.hash.load(view)?) } else { Ok(vec![node.hash]) }
}

/// A `..` is allowed only at the start: after a name, which may be a link itself, it could lead anywhere.
fn stays_inside(link: &Path, target: &Path) -> bool {
    let steps = || target.components().filter(|it| *it != Component::CurDir);
    let upwards = steps().take_while(|it| *it == Component::ParentDir).count();
    upwards < link.iter().count() && steps().skip(upwards).all(|it| matches!(it, Component::Normal(_)))
}
