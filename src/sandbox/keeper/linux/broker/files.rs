//! The file calls that the broker makes for a command that has no mounts.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags, mkdirat, renameat_with, unlinkat};

use super::call::{FileCall, Kind, Named, Place, handle_path};
use super::lender::{Lender, Standing};
use super::listener::Reply;
use super::programs::Programs;
use super::terminals::Terminals;
use crate::base::held::{copy, copy_over};
use crate::base::remove;
use crate::sandbox::protocol::Blueprint;

const CHANGING: OFlags = OFlags::WRONLY.union(OFlags::RDWR).union(OFlags::CREATE).union(OFlags::TRUNC);
/// The broker may be root, and must not make a program that runs as root for anyone.
const PERMISSIONS: Mode = Mode::RWXU.union(Mode::RWXG).union(Mode::RWXO);

pub struct Files {
    lender: Lender,
    terminals: Terminals,
    pub programs: Programs,
}

impl Files {
    pub const SERVES: [Kind; 10] = [
        Kind::Open,
        Kind::MakeFolder,
        Kind::MakeLink,
        Kind::Remove,
        Kind::Rename,
        Kind::HardLink,
        Kind::ChangeMode,
        Kind::ChangeTimes,
        Kind::Describe,
        Kind::Run,
    ];

    pub fn new(plan: &Blueprint) -> io::Result<Self> {
        Ok(Self { lender: Lender::new(plan)?, terminals: Terminals::default(), programs: Programs::new(plan)? })
    }

    pub fn finish(self) {
        self.lender.finish();
    }

    /// Whether a call of this kind can be passed back unread. Most of a build's calls ask about files.
    pub fn is_idle_for(&self, kind: Option<Kind>) -> bool {
        kind == Some(Kind::Describe) && !self.lender.has_stand_ins()
    }

    pub fn serve(&mut self, call: &FileCall) -> io::Result<Reply> {
        // Were it passed back, another thread could get the folder made first, and Landlock would then refuse the call.
        self.attempt(call).or_else(|error| match call.new_name() {
            Some(path) if self.awaits_folder(path) => Ok(Reply::Failed(libc::ENOENT)),
            _ => Err(error),
        })
    }

    /// Whether `path` lies in a folder that is missing, and that the broker would make.
    fn awaits_folder(&self, path: &Named) -> bool {
        path.first_missing_folder().is_some_and(|it| self.lender.standing_of(&it).is_brokered())
    }

    fn attempt(&mut self, call: &FileCall) -> io::Result<Reply> {
        Ok(match call {
            FileCall::Open { path, flags, mode } => self.open(path, *flags, *mode)?,
            FileCall::MakeFolder { path, mode } => {
                self.make(&path.place()?, |it| Ok(mkdirat(&it.folder, &*it.name, *mode & PERMISSIONS)?))
            }
            FileCall::MakeLink { path, target } => self.make(&path.place()?, |it| symlink(target, it.entry())),
            FileCall::HardLink { from, to } => self.link(&from.place()?, &to.place()?),
            FileCall::Remove { path, is_folder } => self.remove(&path.place()?, *is_folder),
            FileCall::Rename { from, to, flags } => self.rename(&from.place()?, &to.place()?, *flags),
            FileCall::ChangeMode { file, mode } => Reply::of(self.change_mode(file, *mode)),
            FileCall::ChangeTimes { file } => self.change_times(file)?,
            FileCall::Describe { path, .. } if !path.last_name().is_some_and(|it| self.lender.watches(it)) => {
                Reply::Pass
            }
            FileCall::Describe { path, follows, answer } => {
                let place = if *follows { path.followed()? } else { path.place()? };
                self.lender.stand_in(&place.path).map_or(Reply::Pass, |stand_in| Reply::of(answer.fill_from(stand_in)))
            }
            FileCall::Run { path } => self.run(&path.followed()?)?,
        })
    }

    fn open(&mut self, path: &Named, flags: OFlags, mode: Mode) -> io::Result<Reply> {
        let changes = flags.intersects(CHANGING);
        let is_watched = path.last_name().is_some_and(|name| self.lender.watches(name));
        if flags.contains(OFlags::TMPFILE) {
            // Programs then make a file that has a name, as they do on a file system that lacks the other kind.
            let is_brokered =
                self.lender.standing(&handle_path(&path.pin(true)?).read_link()?.join("any name"), None).is_brokered();
            return Ok(if is_brokered { Reply::Failed(libc::EOPNOTSUPP) } else { Reply::Pass });
        }
        // A handle that only names a file needs no right, and cannot be handed over.
        if !(changes || is_watched) || flags.contains(OFlags::PATH) {
            return Ok(Reply::Pass);
        }
        let follows = !flags.contains(OFlags::NOFOLLOW) && !flags.contains(OFlags::CREATE | OFlags::EXCL);
        let place = if follows { path.followed()? } else { path.place()? };
        let is_special = place.metadata().is_some_and(|it| !it.is_file() && !it.is_dir());
        let open = |path: &Path| open(path, flags, mode);
        let opened = match self.lender.standing_of(&place) {
            _ if Terminals::is_maker(&place.path) => self.terminals.make(flags).map(|(controller, other_side)| {
                self.lender.watch(&other_side);
                controller
            }),
            _ if is_special => match self.terminals.open(&place.path, flags) {
                Some(terminal) => terminal,
                None => return Ok(Reply::Pass),
            },
            Standing::Borrowed if changes && place.entry().is_file() && !flags.contains(OFlags::EXCL) => {
                self.lender.private_copy(&place).and_then(|copy| open(&copy))
            }
            Standing::Expendable if self.lender.spares(&place, flags) => {
                self.lender.private_copy(&place).and_then(|copy| open(&copy))
            }
            Standing::Borrowed | Standing::Closed => match self.lender.stand_in(&place.path) {
                Some(stand_in) if !changes => open(stand_in),
                _ => return Ok(Reply::Pass),
            },
            Standing::Direct => return Ok(Reply::Pass),
            standing if place.metadata().is_none() => {
                // Should another program get there first, that file must not pass for the command's.
                let made = self::open(&place.entry(), flags | OFlags::EXCL, mode);
                made.and_then(|file| self.lender.record(&place, standing).map(|()| file))
            }
            standing if changes => self.lender.prepare_change(&place, standing).and_then(|()| open(&place.entry())),
            _ => open(&place.entry()),
        };
        Ok(Reply::opened(opened, flags.contains(OFlags::CLOEXEC)))
    }

    fn run(&mut self, place: &Place) -> io::Result<Reply> {
        // The kernel would run the real file, and not the one that the command has written.
        if self.lender.stand_in(&place.path).is_some_and(|it| fs::read(it).ok() != fs::read(place.entry()).ok()) {
            return Ok(Reply::Failed(libc::EACCES));
        }
        let standing = self.lender.standing_of(place);
        let is_new = standing == Standing::Made || (standing == Standing::Granted && self.lender.watches(&place.name));
        if is_new && self.programs.make_runnable(place)? {
            self.lender.record(place, standing)?;
        }
        Ok(Reply::Pass)
    }

    fn make(&mut self, place: &Place, make: impl FnOnce(&Place) -> io::Result<()>) -> Reply {
        match self.lender.standing_of(place) {
            standing if standing.is_brokered() => {
                Reply::of(make(place).and_then(|()| self.lender.record(place, standing)))
            }
            _ => Reply::Pass,
        }
    }

    /// A second name for a file that must not change would be a way to change it, so that one is copied.
    fn link(&mut self, from: &Place, to: &Place) -> Reply {
        let (source, target) = (self.lender.standing_of(from), self.lender.standing_of(to));
        let link = |to: &Place| match source {
            Standing::Expendable | Standing::Borrowed if !from.entry().is_dir() => copy(&from.entry(), &to.entry()),
            _ if self.must_stay(from, source, target) => copy(&from.entry(), &to.entry()),
            _ => fs::hard_link(from.entry(), to.entry()),
        };
        match (source, target) {
            (Standing::Closed | Standing::Vacant, _) | (Standing::Direct, Standing::Direct) => Reply::Pass,
            _ if target.is_brokered() || target == Standing::Direct => {
                Reply::of(link(to).and_then(|()| self.lender.record(to, target)))
            }
            _ => Reply::Pass,
        }
    }

    /// Whether what is at `from` must stay in its place, so that only a copy of it can leave.
    fn must_stay(&self, from: &Place, source: Standing, target: Standing) -> bool {
        let is_leaving = source == Standing::Granted && target != Standing::Granted;
        is_leaving && self.lender.carries_a_rule(&from.path) && from.metadata().is_some()
    }

    fn remove(&mut self, place: &Place, is_folder: bool) -> Reply {
        let standing = self.lender.standing_of(place);
        if !standing.is_brokered() {
            return Reply::Pass;
        }
        let flags = if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        let prepared = self.lender.prepare_change(place, standing);
        let removed = prepared.and_then(|()| Ok(unlinkat(&place.folder, &*place.name, flags)?));
        Reply::of(removed.map(|()| self.lender.forget(&place.path)))
    }

    fn rename(&mut self, from: &Place, to: &Place, flags: RenameFlags) -> Reply {
        let (source, target) = (self.lender.standing_of(from), self.lender.standing_of(to));
        let is_folder = from.metadata().is_some_and(|it| it.is_dir());
        let is_open = |standing: Standing| standing.is_brokered() || standing == Standing::Direct;
        let may_leave = is_open(source) && self.lender.is_unguarded(&from.path);
        let is_understood = RenameFlags::NOREPLACE.contains(flags) && !(is_folder && source == Standing::Expendable);
        if !may_leave || !is_understood || (source, target) == (Standing::Direct, Standing::Direct) {
            return Reply::Pass;
        }
        if flags == RenameFlags::NOREPLACE && to.metadata().is_some() {
            return Reply::Failed(libc::EEXIST);
        }
        let is_file = |place: &Place| place.metadata().is_some_and(|it| it.is_file());
        let moved = if target == Standing::Borrowed && is_file(from) && is_file(to) {
            self.replace_privately(from, source, to)
        } else if !is_open(target) {
            return Reply::Pass;
        } else if target != Standing::Direct && self.lender.would_smuggle(&from.entry(), &to.path) {
            return Reply::Failed(libc::EACCES);
        } else {
            self.relocate((from, source), (to, target), flags)
        };
        Reply::of(moved.map(|()| self.lender.forget(&from.path)))
    }

    /// Tools save a file by renaming a new one over it.
    fn replace_privately(&mut self, from: &Place, source: Standing, to: &Place) -> io::Result<()> {
        self.lender.prepare_change(from, source)?;
        copy_over(&from.entry(), &self.lender.private_copy(to)?)?;
        fs::remove_file(from.entry())
    }

    fn relocate(
        &mut self,
        (from, source): (&Place, Standing),
        (to, target): (&Place, Standing),
        flags: RenameFlags,
    ) -> io::Result<()> {
        self.lender.prepare_change(from, source)?;
        self.lender.prepare_change(to, target)?;
        // Such a folder could hold what no broker would have made, a socket for one.
        let is_unvetted = source == Standing::Direct && from.metadata().is_some_and(|it| it.is_dir());
        let by_copy = || copy_over(&from.entry(), &to.entry()).and_then(|()| remove(&from.entry()));
        if is_unvetted || self.must_stay(from, source, target) {
            by_copy()?;
        } else {
            match renameat_with(&from.folder, &*from.name, &to.folder, &*to.name, flags) {
                Err(rustix::io::Errno::XDEV) => by_copy()?,
                renamed => renamed?,
            }
        }
        self.lender.forget(&to.path);
        self.lender.record(to, target)
    }

    /// Landlock has no say over modes, so every change of one is made or refused here.
    fn change_mode(&mut self, file: &OwnedFd, mode: Mode) -> io::Result<()> {
        let (handle, mut mode) = (handle_path(file), mode);
        let (path, metadata) = (handle.read_link()?, handle.metadata()?);
        let standing = self.lender.standing(&path, Some(&metadata));
        if !self.is_own(&path, &metadata, standing) {
            return if metadata.mode() & 0o7777 == mode.bits() { Ok(()) } else { Err(rustix::io::Errno::PERM.into()) };
        }
        if standing == Standing::Expendable {
            self.lender.prepare_change(&Place::from(rustix::fs::CWD, path.as_os_str())?, standing)?;
        }
        if !metadata.is_dir() {
            mode &= PERMISSIONS;
        }
        fs::set_permissions(handle, fs::Permissions::from_mode(mode.bits()))
    }

    /// Nor has it a say over times. A `touch` through a copy's link would make the workspace's old build look new.
    fn change_times(&self, file: &OwnedFd) -> io::Result<Reply> {
        let handle = handle_path(file);
        let (path, metadata) = (handle.read_link()?, handle.metadata()?);
        let standing = self.lender.standing(&path, Some(&metadata));
        let is_allowed = standing == Standing::Borrowed || self.is_own(&path, &metadata, standing);
        Ok(if is_allowed { Reply::Pass } else { Reply::Failed(libc::EACCES) })
    }

    fn is_own(&self, path: &Path, metadata: &fs::Metadata, standing: Standing) -> bool {
        let is_nameless = metadata.nlink() == 0 || path.is_relative();
        match standing {
            Standing::Direct | Standing::Granted | Standing::Made | Standing::Expendable => true,
            _ => is_nameless || self.lender.is_private_copy(path) || self.terminals.has(path),
        }
    }
}

fn open(path: &Path, flags: OFlags, mode: Mode) -> io::Result<OwnedFd> {
    // The broker must never wait, as it would on a pipe that was swapped in.
    let careful = OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let file = rustix::fs::open(path, flags | careful, mode & PERMISSIONS)?;
    rustix::fs::fcntl_setfl(&file, flags)?;
    Ok(file)
}
