//! The harvest of an overlay. Its upper folder has each file that was written, and a mark for each that was removed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;
use std::time::SystemTime;

use super::fate::{Change, Fate, Judge};
use super::harvest::{Harvest, Leavings, at_entry, is_same};
use crate::base::changed_at;
use crate::base::held::{HeldFolder, carry};

/// How a folder of the upper layer stands to the one at its path in the lower.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Beneath {
    Merged,
    /// It was removed and made again, so all that the lower one holds is gone.
    Replaced,
    Nothing,
}

struct Walk<'a> {
    root: &'a Path,
    lower: &'a Path,
    upper: &'a Path,
    /// When the job began. Without it, nothing is put in the workspace.
    began: Option<SystemTime>,
    judge: Judge<'a>,
    leavings: &'a mut Leavings,
}

impl Harvest<'_> {
    pub(super) fn take_upper(&mut self, lower: &Path, upper: &Path, began: Option<SystemTime>) {
        let (root, judge) = (self.fates.workspace.root(), Judge::new(&self.fates, upper));
        let mut walk = Walk { root, lower, upper, began, judge, leavings: &mut self.leavings };
        walk.visit(Path::new(""), Beneath::Merged);
        walk.leavings.note_dropped_output(walk.judge.last_dropped_output);
    }
}

impl Walk<'_> {
    fn visit(&mut self, folder: &Path, beneath: Beneath) {
        let _ = fs::set_permissions(self.upper.join(folder), Permissions::from_mode(0o700));
        let written = match names_in(&self.upper.join(folder)) {
            Ok(names) => names,
            Err(error) => {
                self.leavings.altered_source |= beneath != Beneath::Nothing;
                return self.leavings.note_failure("looked at", folder, Err(error));
            }
        };
        if beneath == Beneath::Replaced {
            let hidden = names_in(&self.lower.join(folder)).unwrap_or_default();
            hidden.difference(&written).for_each(|name| self.removed(&folder.join(name)));
        }
        for path in written.iter().map(|name| folder.join(name)) {
            let before = self.lower.join(&path).symlink_metadata().ok().filter(|_| beneath != Beneath::Nothing);
            if let Ok(after) = self.upper.join(&path).symlink_metadata() {
                self.compare(&path, before.as_ref(), &after, beneath);
            }
        }
    }

    fn compare(&mut self, path: &Path, before: Option<&Metadata>, after: &Metadata, around: Beneath) {
        let is_file = after.is_file() || after.is_symlink();
        let stays = before.is_some_and(|it| if it.is_dir() { after.is_dir() } else { is_file });
        if before.is_some() && !stays {
            self.removed(path);
        }
        if is_file {
            return self.written(path, stays);
        }
        // The mark of a removal is a device. Sockets and pipes mean nothing once their programs have ended.
        if !after.is_dir() {
            return;
        }
        let beneath = match around {
            _ if !stays => Beneath::Nothing,
            Beneath::Merged if !is_opaque(&self.upper.join(path)) => Beneath::Merged,
            _ => Beneath::Replaced,
        };
        if self.judge.fate(Change { path, is_folder: true, existed: stays }) == Fate::Kept && self.began.is_some() {
            let made = HeldFolder::beneath(self.root, path, true).map(drop);
            self.leavings.note_failure("kept", path, made);
        }
        self.visit(path, beneath);
    }

    fn written(&mut self, path: &Path, existed: bool) {
        let (before, after) = (self.lower.join(path), self.upper.join(path));
        match self.judge.fate(Change { path, is_folder: false, existed }) {
            Fate::Kept if self.began.is_some() => {
                let kept = at_entry(self.root, path, true, |entry| match self.is_newer(entry) {
                    false => carry(&after, entry),
                    true if is_same(&after, entry) => Ok(()),
                    true => Err(io::Error::other("another program changed it meanwhile")),
                });
                if kept.is_ok() {
                    self.leavings.note_change(path);
                }
                self.leavings.note_failure("kept", path, kept);
            }
            Fate::Kept => {}
            Fate::Dropped => self.leavings.drop(path, existed.then_some(&before), &after),
            Fate::Discarded => self.leavings.discard(path, existed.then_some(&before), Some(&after)),
        }
    }

    fn removed(&mut self, path: &Path) {
        let before = self.lower.join(path);
        let Ok(kind) = before.symlink_metadata().map(|it| it.file_type()) else { return };
        if kind.is_dir() {
            names_in(&before).unwrap_or_default().iter().for_each(|name| self.removed(&path.join(name)));
        }
        match self.judge.fate(Change { path, is_folder: kind.is_dir(), existed: true }) {
            Fate::Kept if self.began.is_some() => {
                // Whatever another program has put there since is not the command's to remove.
                let _ = at_entry(self.root, path, false, |entry| match self.is_newer(entry) {
                    _ if kind.is_dir() => fs::remove_dir(entry),
                    true => Ok(()),
                    false => fs::remove_file(entry).map(|()| self.leavings.note_change(path)),
                });
            }
            Fate::Discarded if !kind.is_dir() && !kind.is_socket() => self.leavings.discard(path, Some(&before), None),
            _ => {}
        }
    }

    fn is_newer(&self, entry: &Path) -> bool {
        entry.symlink_metadata().is_ok_and(|it| Some(changed_at(&it)) > self.began)
    }
}

pub fn names_in(folder: &Path) -> io::Result<BTreeSet<OsString>> {
    folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Whether a folder of the upper layer hides all that the lower one has at its path.
pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0];
    rustix::fs::lgetxattr(folder, "user.overlay.opaque", &mut value).is_ok() && value == *b"y"
}

/// Whether the file system of `folder` can hold an upper layer. A container's own cannot.
#[cfg(target_os = "linux")]
pub fn can_lie_in(folder: &Path) -> bool {
    let unfit =
        [libc::OVERLAYFS_SUPER_MAGIC, libc::NFS_SUPER_MAGIC, libc::FUSE_SUPER_MAGIC, libc::ECRYPTFS_SUPER_MAGIC];
    rustix::fs::statfs(folder).is_ok_and(|it| !unfit.contains(&it.f_type))
}

#[cfg(not(target_os = "linux"))]
pub fn can_lie_in(_: &Path) -> bool {
    true
}
