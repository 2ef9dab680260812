//! Hiding the seams between mounts, which the same command run bare would never meet.
//!
//! The kernel will not remove or rename a mount point, move or link a file from one mount to another, or rename a
//! folder in an overlay. The broker is among the same mounts, so it can write nothing that the command cannot.

use std::fs;
use std::io;
use std::os::fd::AsFd;

use rustix::fs::{AtFlags, RenameFlags, StatxFlags, renameat_with, statx};
use rustix::io::Errno;
use rustix::mount::{UnmountFlags, unmount};

use super::call::{FileCall, Kind, Place};
use super::listener::Reply;
use crate::base::held::{HeldFolder, copy, copy_over};
use crate::base::remove;
use crate::sandbox::reach::{Grant, Rule, beneath, governing};

pub struct Seams {
    rules: Vec<Rule>,
}

impl Seams {
    pub const SERVES: [Kind; 3] = [Kind::Remove, Kind::Rename, Kind::HardLink];

    pub fn new(rules: &[Rule]) -> Self {
        Self { rules: rules.to_vec() }
    }

    pub fn serve(&mut self, call: FileCall) -> io::Result<Reply> {
        match call {
            FileCall::Remove { path, is_folder: true } => {
                let place = path.place()?;
                self.release(&place)?;
                // Programs empty a folder only once they hear this, and the kernel would say that a mount is busy.
                let is_mounted = self.rules.iter().any(|it| it.path == place.path);
                Ok(if is_mounted && place.entry().read_dir()?.next().is_some() {
                    Reply::Failed(libc::ENOTEMPTY)
                } else {
                    Reply::Pass
                })
            }
            FileCall::Rename { from, to, flags } => self.rename(&from.place()?, &to.place()?, flags),
            FileCall::HardLink { from, to } => {
                let (from, to) = (from.place()?, to.place()?);
                if mount_of(&from.folder)? == mount_of(&to.folder)? || !self.are_writable([&from, &to]) {
                    return Ok(Reply::Pass);
                }
                Ok(Reply::of(copy(&from.entry(), &to.entry())))
            }
            _ => Ok(Reply::Pass),
        }
    }

    fn rename(&mut self, from: &Place, to: &Place, flags: RenameFlags) -> io::Result<Reply> {
        let is_folder = from.metadata().is_some_and(|it| it.is_dir());
        let is_plain = !is_folder && mount_of(&from.folder)? == mount_of(&to.folder)?;
        let is_guarded = beneath(&self.rules, &from.path).iter().any(|it| !it.grant.is_writable());
        if is_plain || is_guarded || !RenameFlags::NOREPLACE.contains(flags) || !self.are_writable([from, to]) {
            return Ok(Reply::Pass);
        }
        if flags == RenameFlags::NOREPLACE && to.metadata().is_some() {
            return Ok(Reply::Failed(libc::EEXIST));
        }
        self.release(to)?;
        Ok(Reply::of(match renameat_with(&from.folder, &*from.name, &to.folder, &*to.name, flags) {
            Err(Errno::XDEV | Errno::BUSY) => copy_over(&from.entry(), &to.entry()).and_then(|()| self.clear(from)),
            renamed => renamed.map_err(Into::into),
        }))
    }

    /// Removes what is at `place`, with the mounts in it.
    fn clear(&mut self, place: &Place) -> io::Result<()> {
        if place.metadata().is_some_and(|it| it.is_dir()) {
            for entry in place.entry().read_dir()? {
                let (folder, name) = (HeldFolder::open(&place.entry())?, entry?.file_name());
                self.clear(&Place { path: place.path.join(&name), folder, name })?;
            }
            self.release(place)?;
            return fs::remove_dir(place.entry());
        }
        remove(&place.entry())
    }

    /// Unmounts an empty, writable folder that lies in an overlay. From then on the overlay takes its changes.
    fn release(&mut self, place: &Place) -> io::Result<()> {
        let Some(index) = self.rules.iter().position(|it| it.path == place.path) else { return Ok(()) };
        let around = place.path.parent().and_then(|it| governing(&self.rules, it));
        let is_overlaid = around.is_some_and(|it| matches!(it.grant, Grant::Overlay(_)));
        if is_overlaid && self.rules[index].grant.is_writable() && place.entry().read_dir()?.next().is_none() {
            unmount(place.entry(), UnmountFlags::DETACH | UnmountFlags::NOFOLLOW)?;
            self.rules.remove(index);
        }
        Ok(())
    }

    fn are_writable(&self, places: [&Place; 2]) -> bool {
        places.iter().all(|place| governing(&self.rules, &place.path).is_some_and(|it| it.grant.is_writable()))
    }
}

fn mount_of(folder: impl AsFd) -> io::Result<u64> {
    Ok(statx(folder, "", AtFlags::EMPTY_PATH, StatxFlags::MNT_ID)?.stx_mnt_id)
}
