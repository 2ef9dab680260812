//! What a file has besides its bytes and its mode: an owner, a group and extended attributes.

use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{AtFlags, FileType, Gid, Uid, XattrFlags};
use serde::{Deserialize, Serialize};

use super::Workspace;

/// Linux holds no attribute, and no list of their names, that is longer.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Belongings {
    owner: u32,
    group: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attributes: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Workspace {
    /// Of the file, or the link itself, at `path`.
    pub(super) fn belongings(&self, path: &str) -> Option<Belongings> {
        let found = rustix::fs::statat(&self.handle, path, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let bare = Belongings { owner: found.st_uid, group: found.st_gid, attributes: Vec::new() };
        let is_folder = FileType::from_raw_mode(found.st_mode) == FileType::Directory;
        (!is_folder).then(|| self.open_file(path.as_ref()).and_then(|file| Belongings::of(&file)).unwrap_or(bare))
    }
}

impl Belongings {
    fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { owner: metadata.uid(), group: metadata.gid(), attributes: attributes(file) })
    }

    /// As far as this user may.
    pub(super) fn give_to(&self, file: &File) {
        let _ = fchown(file, Some(self.owner), Some(self.group)).or_else(|_| fchown(file, None, Some(self.group)));
        for (name, value) in &self.attributes {
            let _ = rustix::fs::fsetxattr(file, &name[..], value, XattrFlags::empty());
        }
    }

    pub(super) fn give_to_link(&self, folder: &File, name: &str) {
        let (owner, group) = (Uid::from_raw(self.owner), Gid::from_raw(self.group));
        let _ = rustix::fs::chownat(folder, name, Some(owner), Some(group), AtFlags::SYMLINK_NOFOLLOW);
    }
}

fn attributes(file: &File) -> Vec<(Vec<u8>, Vec<u8>)> {
    // Most files have none, and an empty list needs no room.
    if rustix::fs::flistxattr(file, &mut [0u8; 1][..]) == Ok(0) {
        return Vec::new();
    }
    let (mut names, mut value) = (vec![0u8; MAX_ATTRIBUTE_BYTES], vec![0u8; MAX_ATTRIBUTE_BYTES]);
    let listed = rustix::fs::flistxattr(file, &mut names[..]).unwrap_or(0);
    let read = |name: &[u8]| {
        let length = rustix::fs::fgetxattr(file, name, &mut value[..]).ok()?;
        Some((name.to_vec(), value[..length].to_vec()))
    };
    // Any write to a file takes its capabilities away.
    names[..listed].split(|byte| *byte == 0).filter(|name| *name != b"security.capability").filter_map(read).collect()
}
