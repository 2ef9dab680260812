//! A new root that holds only what the rules grant.
//!
//! It is built as the current folder, so an absolute path is the host's and a relative one is the
//! sandbox's, until the two are swapped.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags,
    UnmountFlags, fsconfig_create, fsconfig_set_string, fsmount, fsopen, mount, mount_change, move_mount, open_tree,
    unmount,
};

use super::{is_out_of_reach, pin};
use crate::sandbox::at;
use crate::sandbox::reach::{Grant, Overlay, Rule};

/// The command has a session of its own, so `/dev/tty` can only be a terminal that it made.
pub const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("dev/fd", "/proc/self/fd"),
    ("dev/stdin", "/proc/self/fd/0"),
    ("dev/stdout", "/proc/self/fd/1"),
    ("dev/stderr", "/proc/self/fd/2"),
    ("dev/ptmx", "pts/ptmx"),
];
/// Stands in for each hidden file.
const BLANK: &str = ".blank";
const INERT: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
const READ_ONLY: MountAttrFlags = INERT.union(MountAttrFlags::MOUNT_ATTR_RDONLY);

pub struct Root {
    /// Empty folders that stay writable until all has been mounted in them.
    scaffolds: Vec<OwnedFd>,
    /// Where an overlay could be had.
    overlays: Vec<PathBuf>,
}

impl Root {
    pub fn stage() -> io::Result<Self> {
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        let root = empty_folder("755")?;
        move_mount(&root, "", CWD, "/", MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
        rustix::process::fchdir(&root)?;
        ["proc", "dev", "dev/pts", "dev/shm"].iter().try_for_each(fs::create_dir)?;
        // Read-only, because root needs no capability to write to /proc/sys.
        let inert = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
        mount("proc", "proc", "proc", inert | MountFlags::RDONLY, None::<&CStr>)?;
        mount("tmpfs", "dev/shm", "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, None::<&CStr>)?;
        // Few commands want a terminal, so the rest do not depend on this.
        let _ = mount("devpts", "dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666");
        for device in DEVICES.into_iter().filter(|it| Path::new(it).exists()) {
            File::create(&device[1..])?;
            attach(&clone(&pin(device.as_ref())?, MountAttrFlags::MOUNT_ATTR_RDONLY)?, device[1..].as_ref())?;
        }
        DEVICE_LINKS.iter().try_for_each(|(link, target)| symlink(target, link))?;
        File::create(BLANK)?;
        Ok(Self { scaffolds: vec![root], overlays: Vec::new() })
    }

    pub fn enter(mut self, rules: &[Rule]) -> io::Result<()> {
        let mut above: Vec<&Rule> = Vec::new();
        for rule in rules {
            above.retain(|it| rule.path.starts_with(&it.path));
            let is_overlaid = above.last().is_some_and(|it| self.overlays.contains(&it.path));
            if rule.grant == Grant::Replace && is_overlaid {
                continue;
            }
            let is_essential = matches!(rule.grant, Grant::ReadFrom(_) | Grant::WriteTo(_) | Grant::Overlay(_));
            match self.apply(rule, above.last().is_some_and(|it| it.grant.shows_files())) {
                Ok(()) => above.push(rule),
                Err(error) if is_out_of_reach(&error) && !is_essential => {}
                Err(error) => return Err(at(&rule.path)(error)),
            }
        }
        fs::remove_file(BLANK)?;
        self.scaffolds.iter().try_for_each(|it| restrict(it, READ_ONLY, 0))?;
        rustix::process::pivot_root(".", ".")?;
        unmount(".", UnmountFlags::DETACH)?;
        std::env::set_current_dir("/")
    }

    fn apply(&mut self, Rule { path, grant }: &Rule, on_host_files: bool) -> io::Result<()> {
        let place = path.strip_prefix("/").map_err(io::Error::other)?;
        let mount = match grant {
            Grant::Link(target) => return make_parent(place).and_then(|()| symlink(target, place)),
            Grant::Hidden if on_host_files && !pin(place)?.metadata()?.is_dir() => {
                clone(&pin(BLANK.as_ref())?, READ_ONLY)?
            }
            // No one can open a device on a mount that allows none.
            Grant::Secret if on_host_files && !pin(place)?.metadata()?.is_dir() => {
                clone(&pin(DEVICES[0].as_ref())?, READ_ONLY)?
            }
            Grant::Hidden | Grant::Secret => {
                let folder = empty_folder("755")?;
                self.scaffolds.push(folder.try_clone()?);
                folder
            }
            Grant::Temporary => empty_folder("1777")?,
            Grant::Read | Grant::Lent => clone(&pin(path)?, READ_ONLY)?,
            Grant::Write | Grant::Replace => clone(&pin(path)?, INERT)?,
            Grant::ReadFrom(source) => clone(&pin(source)?, READ_ONLY)?,
            Grant::WriteTo(source) => clone(&pin(source)?, INERT)?,
            // Where no overlay can be had, the folder is still kept from change.
            Grant::Overlay(layers) => match overlay(layers) {
                Ok(mount) => {
                    self.overlays.push(path.clone());
                    mount
                }
                Err(_) => clone(&pin(&layers.lower)?, READ_ONLY)?,
            },
        };
        // A mount point is only ever made in a folder of the sandbox's own.
        if !on_host_files && !place.exists() {
            make_parent(place)?;
            let is_folder = rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(&mount)?.st_mode).is_dir();
            if is_folder { fs::create_dir(place) } else { File::create(place).map(drop) }?;
        }
        attach(&mount, place)
    }
}

fn make_parent(place: &Path) -> io::Result<()> {
    place.parent().map_or(Ok(()), fs::create_dir_all)
}

fn empty_folder(mode: &str) -> io::Result<OwnedFd> {
    new_mount("tmpfs", &[("mode", mode)])
}

fn overlay(Overlay { lower, upper, work }: &Overlay) -> io::Result<OwnedFd> {
    // By descriptor, because a comma or a colon in a path would split the option.
    let layers = [pin(lower)?, pin(upper)?, pin(work)?];
    let [lower, upper, work] = layers.each_ref().map(|it| format!("/proc/self/fd/{}", it.as_raw_fd()));
    let context = fsopen("overlay", FsOpenFlags::FSOPEN_CLOEXEC)?;
    // Without `volatile`, its end would wait for every pending write of the whole disk.
    ["userxattr", "volatile"].into_iter().try_for_each(|flag| rustix::mount::fsconfig_set_flag(&context, flag))?;
    configured(&context, &[("lowerdir", &lower), ("upperdir", &upper), ("workdir", &work)])
}

fn new_mount(kind: &str, options: &[(&str, &str)]) -> io::Result<OwnedFd> {
    configured(&fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?, options)
}

fn configured(context: &OwnedFd, options: &[(&str, &str)]) -> io::Result<OwnedFd> {
    options.iter().try_for_each(|(key, value)| fsconfig_set_string(context, *key, *value))?;
    fsconfig_create(context)?;
    Ok(fsmount(context, FsMountFlags::FSMOUNT_CLOEXEC, INERT)?)
}

/// A copy of the mounts at and beneath `source`, attached nowhere yet.
fn clone(source: &File, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let whole = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(source, "", whole | OpenTreeFlags::AT_EMPTY_PATH | OpenTreeFlags::OPEN_TREE_CLOEXEC)?;
    restrict(&tree, attributes, libc::AT_RECURSIVE)?;
    Ok(tree)
}

fn attach(mount: &OwnedFd, place: &Path) -> io::Result<()> {
    let by_descriptor = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(mount, "", pin(place)?, "", by_descriptor)?)
}

fn restrict(mount: impl AsFd, attributes: MountAttrFlags, flags: libc::c_int) -> io::Result<()> {
    // The fields of `struct mount_attr`: set, clear, propagation and user namespace.
    let request = [u64::from(attributes.bits()), 0, 0, 0];
    let (mount, flags) = (mount.as_fd().as_raw_fd(), flags | libc::AT_EMPTY_PATH);
    // SAFETY: both pointers outlive the call, and the size given is that of the request.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, request.as_ptr(), size_of_val(&request))
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
