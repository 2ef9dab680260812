//! Turning a path that a cell gave into one that lies inside the workspace and holds no link.

use std::io;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, readlinkat, statat};
use rustix::io::Errno;

use super::{Workspace, rules};
use crate::base::{shorten, unicode};

const MAX_PATH_BYTES: usize = 4095;
const MAX_NAME_BYTES: usize = 255;
const MAX_LINKS: usize = 40;

/// Why a path cannot be used. Each variant holds the path as it was given.
#[derive(Debug, thiserror::Error)]
pub enum PathError {
    #[error("{0:?} is not a usable path: {1}")]
    Invalid(String, &'static str),
    #[error("{0:?} leads outside the workspace; give a path inside it, relative to its root")]
    Outside(String),
    #[error("{0:?} is a secret or a private file, which no tool shows or changes")]
    Sensitive(String),
    #[error("{0:?} does not exist; list_project_tracked_files shows what does")]
    NotFound(String),
    #[error("{0:?} does not exist, but {1:?} does: its accents are composed in another way, so give it as \"{1}\"")]
    SpeltOtherwise(String, String),
    #[error("{0:?} is not in this private copy: it was deleted here, or it is ignored and only commands can read it")]
    NotCopied(String),
    #[error("{0:?} is a link to something that does not exist")]
    BrokenLink(String),
    #[error("{0:?} is {1}, not a file")]
    NotFile(String, &'static str),
    #[error("{0:?} is not a folder")]
    NotFolder(String),
    #[error("{0:?} is larger than the limit of {1} bytes; a person can raise limits.file_bytes in cellgate.toml")]
    TooLarge(String, u64),
    #[error("{0:?} cannot be read: {1}")]
    Io(String, io::Error),
}

impl PathError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Invalid(..) | Self::Outside(_) => "invalid_path",
            Self::Sensitive(_) => "sensitive_path",
            Self::NotFound(_) | Self::SpeltOtherwise(..) | Self::NotCopied(_) | Self::BrokenLink(_) => "not_found",
            Self::NotFile(..) => "not_file",
            Self::NotFolder(_) => "not_folder",
            Self::TooLarge(..) => "too_large",
            Self::Io(_, error) if error.kind() == io::ErrorKind::PermissionDenied => "permission_denied",
            Self::Io(..) => "io_error",
        }
    }
}

/// What lies at the end of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathKind {
    File,
    Folder,
    /// A pipe, a socket or a device.
    Special,
    Missing,
    /// Nothing is there and nothing can be, because a file stands where a folder would.
    BeneathFile,
}

/// A path inside the workspace. All three spellings are relative to the root, which is `""`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    /// As it was given, tidied.
    pub given: String,
    /// With every link but a final one resolved: what a delete or a rename acts on.
    pub entry: String,
    /// With every link resolved: what a read or an edit acts on.
    pub real: String,
    pub kind: PathKind,
    absence: Absence,
}

/// Why a caller may have expected something where there is nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Absence {
    Plain,
    /// This path exists, and differs only in Unicode composition.
    SpeltAs(String),
    /// It is in the workspace that this is a copy of.
    NotCopied,
}

impl Resolved {
    pub fn is_link(&self) -> bool {
        self.entry != self.real
    }

    /// Why there is no file to read here, unless there is one.
    pub fn expect_file(&self) -> Result<(), PathError> {
        let path = self.given.clone();
        Err(match self.kind {
            PathKind::File => return Ok(()),
            PathKind::Folder => PathError::NotFile(path, "a folder"),
            PathKind::Special => PathError::NotFile(path, "a pipe, a socket or a device"),
            PathKind::Missing | PathKind::BeneathFile if self.is_link() => PathError::BrokenLink(path),
            PathKind::Missing | PathKind::BeneathFile => self.not_found(),
        })
    }

    fn not_found(&self) -> PathError {
        match (self.given.clone(), self.absence.clone()) {
            (path, Absence::Plain) => PathError::NotFound(path),
            (path, Absence::SpeltAs(other)) => PathError::SpeltOtherwise(path, other),
            (path, Absence::NotCopied) => PathError::NotCopied(path),
        }
    }
}

impl Workspace {
    /// Resolves `path`, which need not exist. It refuses one that leaves the workspace or is secret.
    pub fn resolve(&self, path: &str) -> Result<Resolved, PathError> {
        self.follow(path, true)
    }

    /// As [`Workspace::resolve`], but a final link is not followed, and counts as a file.
    pub fn resolve_entry(&self, path: &str) -> Result<Resolved, PathError> {
        self.follow(path, false)
    }

    fn follow(&self, path: &str, to_the_end: bool) -> Result<Resolved, PathError> {
        expect_usable(path)?;
        let relative = self.relative(path).ok_or_else(|| PathError::Outside(path.into()))?;
        let mut trail = Trail { workspace: self, given: path, real: String::new(), kind: PathKind::Folder, links: 0 };
        let mut entry = String::new();
        let last = names(&relative).count();
        for (number, name) in (1..).zip(names(&relative)) {
            entry = join(&trail.real, name);
            trail.step(name, to_the_end || number < last)?;
            if name == ".." {
                entry.clone_from(&trail.real);
            }
        }
        let climbs = names(&relative).any(|name| name == "..");
        let given = if climbs { entry.clone() } else { names(&relative).collect::<Vec<_>>().join("/") };
        if [&given, &entry, &trail.real].iter().any(|spelling| rules::is_hidden(Path::new(spelling))) {
            return Err(PathError::Sensitive(path.into()));
        }
        let absence = match trail.kind {
            PathKind::Missing if self.original.as_ref().is_some_and(|it| it.join(&entry).is_file()) => {
                Absence::NotCopied
            }
            PathKind::Missing if !entry.is_ascii() => self.lookalike(&entry).map_or(Absence::Plain, Absence::SpeltAs),
            _ => Absence::Plain,
        };
        Ok(Resolved { given, entry, real: trail.real, kind: trail.kind, absence })
    }

    /// Each name may have been saved by another system, and so be composed in its own way.
    fn lookalike(&self, path: &str) -> Option<String> {
        let exists = |it: &String| statat(&self.handle, it, AtFlags::SYMLINK_NOFOLLOW).is_ok();
        let step = |folder: String, name| unicode::spellings(name).iter().map(|it| join(&folder, it)).find(exists);
        names(path).try_fold(String::new(), step).filter(|it| it != path)
    }

    /// The folder `path`, relative to the root and with its links resolved.
    pub fn folder(&self, path: &str) -> Result<String, PathError> {
        let resolved = self.resolve(path)?;
        match resolved.kind {
            PathKind::Folder => Ok(resolved.real),
            PathKind::Missing | PathKind::BeneathFile => Err(resolved.not_found()),
            PathKind::File | PathKind::Special => Err(PathError::NotFolder(resolved.given)),
        }
    }

    /// An absolute path may reach the root by another name, as `/tmp` reaches `/private/tmp`.
    fn relative(&self, path: &str) -> Option<String> {
        let absolute = Path::new(path);
        if !absolute.is_absolute() {
            return Some(path.to_owned());
        }
        let known_as = self.original.as_ref().unwrap_or(&self.root);
        let root = if absolute.starts_with(known_as) {
            known_as
        } else {
            absolute.ancestors().filter(|folder| folder.canonicalize().is_ok_and(|it| it == *known_as)).last()?
        };
        Some(absolute.strip_prefix(root).ok()?.to_str()?.to_owned())
    }
}

/// Follows a path name by name, as the kernel would, but never above the root.
struct Trail<'a> {
    workspace: &'a Workspace,
    given: &'a str,
    real: String,
    kind: PathKind,
    links: usize,
}

impl Trail<'_> {
    fn step(&mut self, name: &str, follows_link: bool) -> Result<(), PathError> {
        if name == ".." {
            if self.real.is_empty() {
                return Err(PathError::Outside(self.given.into()));
            }
            self.real.truncate(split(&self.real).0.len());
        } else {
            self.real = join(&self.real, name);
        }
        let path = if self.real.is_empty() { "." } else { &self.real };
        let found = statat(&self.workspace.handle, path, AtFlags::SYMLINK_NOFOLLOW);
        self.kind = match found.map(|stat| FileType::from_raw_mode(stat.st_mode)) {
            Ok(FileType::Symlink) if follows_link => return self.follow_link(),
            Ok(FileType::RegularFile | FileType::Symlink) => PathKind::File,
            Ok(FileType::Directory) => PathKind::Folder,
            Ok(_) => PathKind::Special,
            Err(Errno::NOENT) => PathKind::Missing,
            Err(Errno::NOTDIR) => PathKind::BeneathFile,
            Err(Errno::NAMETOOLONG) => return Err(self.invalid("it is too long")),
            Err(error) => return Err(PathError::Io(self.given.into(), error.into())),
        };
        Ok(())
    }

    fn follow_link(&mut self) -> Result<(), PathError> {
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(self.invalid("its links go round in a loop"));
        }
        let target = readlinkat(&self.workspace.handle, &self.real, Vec::new());
        let target = target.map_err(|error| PathError::Io(self.given.into(), error.into()))?;
        let target = target.to_str().map_err(|_| self.invalid("it is a link to a name that is not UTF-8"))?;
        let relative = self.workspace.relative(target).ok_or_else(|| PathError::Outside(self.given.into()))?;
        self.real.truncate(if target.starts_with('/') { 0 } else { split(&self.real).0.len() });
        self.kind = PathKind::Folder;
        names(&relative).try_for_each(|name| self.step(name, true))
    }

    fn invalid(&self, why: &'static str) -> PathError {
        PathError::Invalid(shorten(self.given, 200), why)
    }
}

pub fn expect_usable(path: &str) -> Result<(), PathError> {
    let invalid = |why| Err(PathError::Invalid(shorten(path, 200), why));
    if path.contains('\0') {
        return invalid("it holds a NUL character");
    }
    if path.len() > MAX_PATH_BYTES || path.split('/').any(|name| name.len() > MAX_NAME_BYTES) {
        return invalid("it is too long");
    }
    Ok(())
}

/// The topmost comes first.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

pub fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// The folder and the name of a relative path.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::config::Config;

    #[test]
    fn paths_resolve_inside_or_are_refused() {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("root");
        std::fs::create_dir_all(root.join("src/deep")).unwrap();
        std::fs::write(root.join("src/a"), "").unwrap();
        symlink(&root, outside.path().join("alias")).unwrap();
        let absolute = root.join("src").display().to_string();
        let links = [("deep", "src/deep"), ("src/b", "a"), ("up", ".."), ("whole", &absolute), ("loop", "loop")];
        for (link, target) in links.into_iter().chain([("plain", ".env"), ("id.key", "src/a"), ("broken", "gone")]) {
            symlink(target, root.join(link)).unwrap();
        }
        let workspace = Workspace::open(&root, &Config::default(), None).unwrap();
        let aliased = outside.path().join("alias/src/a").display().to_string();
        for (path, expected) in [
            ("./src//a", Ok(("src/a", "src/a", PathKind::File))),
            (&aliased, Ok(("src/a", "src/a", PathKind::File))),
            ("src/b", Ok(("src/b", "src/a", PathKind::File))),
            ("deep/../a", Ok(("src/a", "src/a", PathKind::File))),
            ("whole/new/file", Ok(("src/new/file", "src/new/file", PathKind::Missing))),
            ("src/a/under", Ok(("src/a/under", "src/a/under", PathKind::BeneathFile))),
            ("broken", Ok(("broken", "gone", PathKind::Missing))),
            (".", Ok(("", "", PathKind::Folder))),
            ("../root/src/a", Err("invalid_path")),
            ("new/../../x", Err("invalid_path")),
            ("new/../up/x", Err("invalid_path")),
            ("/elsewhere", Err("invalid_path")),
            ("loop", Err("invalid_path")),
            ("a\0b", Err("invalid_path")),
            ("plain", Err("sensitive_path")),
            ("id.key", Err("sensitive_path")),
            (".git/config", Err("sensitive_path")),
        ] {
            let resolved = workspace.resolve(path);
            let found = resolved.as_ref().map(|it| (&*it.entry, &*it.real, it.kind)).map_err(PathError::code);
            assert_eq!(found, expected, "{path}");
        }
    }
}
