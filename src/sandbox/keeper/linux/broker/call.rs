//! A paused system call, with its arguments copied out of the command.

use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use libc::{AT_FDCWD, c_long};
use rustix::fs::{CWD, Mode, OFlags, RenameFlags, ResolveFlags, openat2};

use super::listener::Request;
use crate::base::held::HeldFolder;

const MOST_LINKS: usize = 40;
const SYS_FCHMODAT2: c_long = 452;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Open,
    MakeFolder,
    MakeLink,
    Remove,
    Rename,
    HardLink,
    ChangeMode,
    ChangeTimes,
    Describe,
    Run,
    Socket,
    Claim,
    Connect,
}

const CALLS: &[(c_long, Kind)] = &[
    (libc::SYS_openat, Kind::Open),
    (libc::SYS_mkdirat, Kind::MakeFolder),
    (libc::SYS_symlinkat, Kind::MakeLink),
    (libc::SYS_unlinkat, Kind::Remove),
    (libc::SYS_renameat, Kind::Rename),
    (libc::SYS_renameat2, Kind::Rename),
    (libc::SYS_linkat, Kind::HardLink),
    (libc::SYS_fchmod, Kind::ChangeMode),
    (libc::SYS_fchmodat, Kind::ChangeMode),
    (SYS_FCHMODAT2, Kind::ChangeMode),
    (libc::SYS_utimensat, Kind::ChangeTimes),
    (libc::SYS_newfstatat, Kind::Describe),
    (libc::SYS_statx, Kind::Describe),
    (libc::SYS_execve, Kind::Run),
    (libc::SYS_socket, Kind::Socket),
    (libc::SYS_bind, Kind::Claim),
    (libc::SYS_listen, Kind::Claim),
    (libc::SYS_connect, Kind::Connect),
];

/// The older calls that x86-64 still has, each with the newer one that does its work.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, c_long, Respell)] = {
    const HERE: u64 = AT_FDCWD as u64;
    const NO_FOLLOW: u64 = libc::AT_SYMLINK_NOFOLLOW as u64;
    const CREATE: u64 = (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64;
    &[
        (libc::SYS_open, libc::SYS_openat, |[path, flags, mode, ..]| [HERE, path, flags, mode, 0, 0]),
        (libc::SYS_creat, libc::SYS_openat, |[path, mode, ..]| [HERE, path, CREATE, mode, 0, 0]),
        (libc::SYS_mkdir, libc::SYS_mkdirat, |[path, mode, ..]| [HERE, path, mode, 0, 0, 0]),
        (libc::SYS_symlink, libc::SYS_symlinkat, |[target, path, ..]| [target, HERE, path, 0, 0, 0]),
        (libc::SYS_unlink, libc::SYS_unlinkat, |[path, ..]| [HERE, path, 0, 0, 0, 0]),
        (libc::SYS_rmdir, libc::SYS_unlinkat, |[path, ..]| [HERE, path, libc::AT_REMOVEDIR as u64, 0, 0, 0]),
        (libc::SYS_rename, libc::SYS_renameat, |[from, to, ..]| [HERE, from, HERE, to, 0, 0]),
        (libc::SYS_link, libc::SYS_linkat, |[from, to, ..]| [HERE, from, HERE, to, 0, 0]),
        (libc::SYS_stat, libc::SYS_newfstatat, |[path, answer, ..]| [HERE, path, answer, 0, 0, 0]),
        (libc::SYS_lstat, libc::SYS_newfstatat, |[path, answer, ..]| [HERE, path, answer, NO_FOLLOW, 0, 0]),
        (libc::SYS_chmod, libc::SYS_fchmodat, |[path, mode, ..]| [HERE, path, mode, 0, 0, 0]),
        // Their times have another form, which the broker does not read.
        (libc::SYS_utime, libc::SYS_utimensat, |[path, ..]| [HERE, path, 0, 0, 0, 0]),
        (libc::SYS_utimes, libc::SYS_utimensat, |[path, ..]| [HERE, path, 0, 0, 0, 0]),
        (libc::SYS_futimesat, libc::SYS_utimensat, |[start, path, ..]| [start, path, 0, 0, 0, 0]),
    ]
};
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, c_long, Respell)] = &[];

type Respell = fn([u64; 6]) -> [u64; 6];

/// The numbers of all the calls of these kinds.
pub fn numbers(kinds: &[Kind]) -> Vec<c_long> {
    let mut numbers: Vec<_> = CALLS.iter().filter(|(_, kind)| kinds.contains(kind)).map(|(call, _)| *call).collect();
    let older: Vec<_> = OLDER_CALLS.iter().filter(|(_, newer, _)| numbers.contains(newer)).map(|it| it.0).collect();
    numbers.extend(older);
    numbers
}

fn in_newest_form(request: &Request) -> (c_long, [u64; 6]) {
    match OLDER_CALLS.iter().find(|(older, ..)| *older == request.number()) {
        Some((_, newer, respell)) => (*newer, respell(request.arguments())),
        None => (request.number(), request.arguments()),
    }
}

impl Kind {
    pub fn of(request: &Request) -> Option<Self> {
        let (number, _) = in_newest_form(request);
        CALLS.iter().find(|(call, _)| *call == number).map(|(_, kind)| *kind)
    }
}

pub enum Call<'a> {
    File(FileCall<'a>),
    Socket(SocketCall),
}

pub enum FileCall<'a> {
    Open { path: Named<'a>, flags: OFlags, mode: Mode },
    MakeFolder { path: Named<'a>, mode: Mode },
    MakeLink { path: Named<'a>, target: OsString },
    Remove { path: Named<'a>, is_folder: bool },
    Rename { from: Named<'a>, to: Named<'a>, flags: RenameFlags },
    HardLink { from: Named<'a>, to: Named<'a> },
    ChangeMode { file: OwnedFd, mode: Mode },
    ChangeTimes { file: OwnedFd },
    Describe { path: Named<'a>, follows: bool, answer: Description<'a> },
    Run { path: Named<'a> },
}

impl FileCall<'_> {
    /// The path at which it may make something.
    pub fn new_name(&self) -> Option<&Named<'_>> {
        match self {
            Self::Open { path, .. } | Self::MakeFolder { path, .. } | Self::MakeLink { path, .. } => Some(path),
            Self::Rename { to, .. } | Self::HardLink { to, .. } => Some(to),
            _ => None,
        }
    }
}

/// Where and in which form the command wants a file's metadata.
pub struct Description<'a> {
    request: &'a Request,
    address: u64,
    /// What `statx` was asked for. Without it, the form is that of `stat`.
    mask: Option<u32>,
}

impl Description<'_> {
    pub fn fill_from(&self, file: &Path) -> io::Result<()> {
        let (path, mut facts) = (CString::new(file.as_os_str().as_bytes())?, [0_u8; size_of::<libc::statx>()]);
        let (path, room) = (path.as_ptr(), facts.as_mut_ptr());
        // SAFETY: the path outlives the call, and there is room for the larger of the two forms.
        let (result, length) = unsafe {
            match self.mask {
                Some(mask) => (libc::syscall(libc::SYS_statx, AT_FDCWD, path, 0, mask, room), size_of::<libc::statx>()),
                None => (libc::syscall(libc::SYS_newfstatat, AT_FDCWD, path, room, 0), size_of::<libc::stat>()),
            }
        };
        if result == 0 {
            self.request.write_memory(self.address, &facts[..length])
        } else {
            Err(io::Error::last_os_error())
        }
    }
}

pub enum SocketCall {
    Make {
        family: i32,
        kind: i32,
        protocol: i32,
    },
    /// The command binds the socket, or listens on it.
    Claim {
        descriptor: i32,
    },
    Connect {
        descriptor: i32,
        address: Vec<u8>,
    },
}

impl<'a> Call<'a> {
    pub fn read(request: &'a Request) -> io::Result<Self> {
        let (number, [a, b, c, d, e, _]) = in_newest_form(request);
        let named = |start: u64, text| {
            Ok::<_, io::Error>(Named { request, start: start as i32, text: text_at(request, text)? })
        };
        let mode = |bits: u64| Mode::from_bits_truncate(bits as u32);
        let has = |flags: u64, flag: i32| flags as i32 & flag != 0;
        Ok(match Kind::of(request).ok_or(io::ErrorKind::Unsupported)? {
            Kind::Open => {
                let flags = OFlags::from_bits_retain(c as u32);
                Self::File(FileCall::Open { path: named(a, b)?, flags, mode: mode(d) })
            }
            Kind::MakeFolder => Self::File(FileCall::MakeFolder { path: named(a, b)?, mode: mode(c) }),
            Kind::MakeLink => Self::File(FileCall::MakeLink { path: named(b, c)?, target: text_at(request, a)? }),
            Kind::Remove => Self::File(FileCall::Remove { path: named(a, b)?, is_folder: has(c, libc::AT_REMOVEDIR) }),
            Kind::Rename => {
                let flags = RenameFlags::from_bits_retain(if number == libc::SYS_renameat2 { e as u32 } else { 0 });
                Self::File(FileCall::Rename { from: named(a, b)?, to: named(c, d)?, flags })
            }
            Kind::HardLink if e as i32 != 0 => return Err(io::ErrorKind::Unsupported.into()),
            Kind::HardLink => Self::File(FileCall::HardLink { from: named(a, b)?, to: named(c, d)? }),
            Kind::ChangeMode if number == libc::SYS_fchmod => {
                let file = Named { request, start: a as i32, text: OsString::new() }.pin(true)?;
                Self::File(FileCall::ChangeMode { file, mode: mode(b) })
            }
            Kind::ChangeMode => {
                let follows = number != SYS_FCHMODAT2 || !has(d, libc::AT_SYMLINK_NOFOLLOW);
                Self::File(FileCall::ChangeMode { file: named(a, b)?.pin(follows)?, mode: mode(c) })
            }
            Kind::ChangeTimes => {
                let path =
                    if b == 0 { Named { request, start: a as i32, text: OsString::new() } } else { named(a, b)? };
                Self::File(FileCall::ChangeTimes { file: path.pin(!has(d, libc::AT_SYMLINK_NOFOLLOW))? })
            }
            Kind::Describe => {
                let (flags, address, mask) =
                    if number == libc::SYS_statx { (c, e, Some(d as u32)) } else { (d, c, None) };
                let (follows, answer) =
                    (!has(flags, libc::AT_SYMLINK_NOFOLLOW), Description { request, address, mask });
                Self::File(FileCall::Describe { path: named(a, b)?, follows, answer })
            }
            Kind::Run => Self::File(FileCall::Run { path: named(AT_FDCWD as u64, a)? }),
            Kind::Socket => Self::Socket(SocketCall::Make { family: a as i32, kind: b as i32, protocol: c as i32 }),
            Kind::Claim => Self::Socket(SocketCall::Claim { descriptor: a as i32 }),
            Kind::Connect => {
                let address = request.memory(b, (c as usize).min(size_of::<libc::sockaddr_storage>()))?;
                Self::Socket(SocketCall::Connect { descriptor: a as i32, address })
            }
        })
    }
}

fn text_at(request: &Request, address: u64) -> io::Result<OsString> {
    let mut bytes = request.memory(address, libc::PATH_MAX as usize)?;
    bytes.truncate(memchr::memchr(0, &bytes).ok_or(rustix::io::Errno::NAMETOOLONG)?);
    Ok(OsString::from_vec(bytes))
}

/// A path as the command gave it.
pub struct Named<'a> {
    request: &'a Request,
    /// The command's descriptor of the folder that a relative path starts from.
    start: i32,
    text: OsString,
}

impl Named<'_> {
    pub fn last_name(&self) -> Option<&OsStr> {
        Path::new(&self.text).file_name()
    }

    /// The entry that the path names, be that a link.
    pub fn place(&self) -> io::Result<Place> {
        Place::from(self.open_start()?, &self.text)
    }

    pub fn first_missing_folder(&self) -> Option<Place> {
        let start = self.open_start().ok()?;
        let mut folders = Path::new(&self.text).ancestors().skip(1);
        folders.find_map(|it| Place::from(&start, it.as_os_str()).ok()).filter(|it| it.metadata().is_none())
    }

    /// The entry that the path leads to in the end.
    pub fn followed(&self) -> io::Result<Place> {
        let mut place = self.place()?;
        for _ in 0..MOST_LINKS {
            let Ok(target) = place.entry().read_link() else { return Ok(place) };
            place = Place::from(&place.folder, target.as_os_str())?;
        }
        Err(rustix::io::Errno::LOOP.into())
    }

    /// Opens the file only to name it. An empty path stands for the descriptor itself.
    pub fn pin(&self, follows: bool) -> io::Result<OwnedFd> {
        // The C library changes a mode through this path, where `self` must not come to mean the broker.
        let own = self.text.to_str().and_then(|it| it.strip_prefix("/proc/self/fd/")?.parse().ok());
        if let Some(start) = own {
            return Self { start, text: OsString::new(), ..*self }.open_start();
        }
        let start = self.open_start()?;
        if self.text.is_empty() {
            return Ok(start);
        }
        let flags = OFlags::PATH | OFlags::CLOEXEC | if follows { OFlags::empty() } else { OFlags::NOFOLLOW };
        Ok(openat2(start, &*self.text, flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?)
    }

    fn open_start(&self) -> io::Result<OwnedFd> {
        let start = match self.start {
            _ if Path::new(&self.text).is_absolute() => "/".into(),
            AT_FDCWD => self.request.about_caller("cwd"),
            descriptor => self.request.about_caller(&format!("fd/{descriptor}")),
        };
        let start = rustix::fs::openat(CWD, start, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        self.request.confirm().map(|()| start)
    }
}

/// One name in a folder that the broker holds, so that it cannot come to mean another.
pub struct Place {
    pub folder: HeldFolder,
    pub name: OsString,
    /// No folder in it is a link.
    pub path: PathBuf,
}

impl Place {
    pub fn from(start: impl AsFd, text: &OsStr) -> io::Result<Self> {
        let last = text.as_bytes().rsplit(|byte| *byte == b'/').find(|name| !name.is_empty());
        let (Some(name), Some(parent)) =
            (last.filter(|it| !matches!(it, [b'.'] | [b'.', b'.'])), Path::new(text).parent())
        else {
            return Err(io::ErrorKind::InvalidInput.into());
        };
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = openat2(start, Path::new(".").join(parent), flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?;
        let name = OsStr::from_bytes(name).to_owned();
        Ok(Self { path: handle_path(&folder).read_link()?.join(&name), folder: HeldFolder::of(folder), name })
    }

    /// The path by which the broker acts on it.
    pub fn entry(&self) -> PathBuf {
        self.folder.entry(&self.name)
    }

    pub fn metadata(&self) -> Option<Metadata> {
        fs::symlink_metadata(self.entry()).ok()
    }
}

/// A link that leads to whatever `file` has open.
pub fn handle_path(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
