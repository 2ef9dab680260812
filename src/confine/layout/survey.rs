//! What the listing of the live workspace means for a sandbox: what is open, what is secret, and what lies outside.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::Layout;
use crate::confine::view::is_bytecode;
use crate::toolchains::{self, is_lock_file, is_package_folder, package_managers};
use crate::workspace::git::{self, GitFolders};
use crate::workspace::{Found, Source, is_key, is_secret};

/// Too large to search, and their `*.pem` and `*.key` files are other people's test data.
const UNSEARCHED: [&str; 5] = ["target", "node_modules", "site-packages", "__pycache__", ".git"];
/// How many entries of an ignored or outside folder are searched for secrets, nearest first.
const SEARCHED_ENTRIES: usize = 10_000;

/// Every path is absolute, and no folder in it is a link.
#[derive(Default)]
pub struct Survey {
    /// Ignored folders that hold no source, and build folders even where nothing ignores them.
    pub open_folders: Vec<PathBuf>,
    /// Ignored folders that are protected.
    pub closed_folders: Vec<PathBuf>,
    pub bytecode: Vec<PathBuf>,
    /// The ignored files and links that lie in none of those folders.
    pub ignored_files: Vec<PathBuf>,
    /// What lies in an open folder and yet must not change.
    pub guarded: Vec<PathBuf>,
    pub lock_files: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
    /// What is named as secrets are, but is in git as it stands, or is opened by the configuration.
    pub fixtures: Vec<PathBuf>,
    pub manifests: Vec<PathBuf>,
    /// The repository around the workspace, git's folders, and path dependencies.
    pub outside: Vec<PathBuf>,
    /// The roots of larger projects above the workspace, to which it belongs.
    pub enclosing: Vec<PathBuf>,
    pub git_folder: Option<PathBuf>,
}

struct Surveyor<'a> {
    layout: &'a Layout,
    root: &'a Path,
    source: &'a Source,
    found: Survey,
}

impl Survey {
    pub fn of(layout: &Layout) -> io::Result<Self> {
        let source = layout.source()?;
        if let Some(cause) = &source.around.unknown_tracking {
            return Err(io::Error::other(format!("cannot tell which files are tracked: {cause}")));
        }
        let mut surveyor = Surveyor { layout, root: &layout.terms.root, source, found: Self::default() };
        surveyor.look_inside();
        surveyor.look_around()?;
        surveyor.pick_fixtures();
        Ok(surveyor.found)
    }
}

fn entries(folder: &Path) -> Vec<(PathBuf, FileType)> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    listed.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))).collect()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

impl<'a> Surveyor<'a> {
    fn look_inside(&mut self) {
        let (root, Source { files, around }) = (self.root, self.source);
        // No rule ignores such a folder itself, but one ignores all in it, as `logs/*` does.
        let mut taken: Vec<&Path> = Vec::new();
        for folder in around.folders() {
            let is_new = !taken.iter().any(|it| folder.starts_with(it));
            if is_new && !self.holds_source(folder) && around.ignores_contents(root, folder) {
                self.take_folder(&root.join(folder));
                taken.push(folder);
            }
        }
        let is_left = |found: &&Found| !taken.iter().any(|it| found.path.starts_with(it));
        let removed = self.removed_folders();
        let ignored = around.ignored.iter().filter(|it| !it.path.ancestors().any(|above| removed.contains(above)));
        for Found { path, kind } in around.secrets.iter().chain(ignored).filter(is_left) {
            self.take(&root.join(path), *kind);
        }
        let noted: Vec<_> = package_managers().map(|it| it.manifest).collect();
        for entry in files.entries.iter().filter(|it| noted.contains(&name_of(&it.path)) || is_lock_file(&it.path)) {
            self.note_file(&root.join(&entry.path), entry.metadata.file_type());
        }
    }

    /// The folders whose last source the cell or the draft has removed. A copy must not have one for the sake of an
    /// ignored file in it, since a clean checkout would not, and Python would import it.
    fn removed_folders(&self) -> HashSet<&'a Path> {
        let Some(frozen) = &self.layout.frozen else { return HashSet::new() };
        let above = self.layout.terms.changed_paths.iter().flat_map(|it| Path::new(it).ancestors().skip(1));
        let mut folders: HashSet<_> = above.filter(|it| !it.as_os_str().is_empty()).collect();
        folders.retain(|it| !frozen.holds(it) && !self.source.around.ignores_contents(self.root, it));
        folders
    }

    fn look_around(&mut self) -> io::Result<()> {
        let (root, repository, machine) = (self.root, &self.layout.terms.repository_root, &self.layout.machine);
        let git = GitFolders::of(repository);
        self.found.git_folder = git.as_ref().map(|it| it.shared.clone());
        let authorship = self.layout.authorship()?;
        let read = |path: &Path| authorship.read(path);
        let mut starts = self.found.manifests.clone();
        for manager in package_managers().filter(|it| it.has_members) {
            let is_package = self.found.manifests.iter().any(|it| it.ends_with(manager.manifest) && read(it).is_some());
            let enclosing = (manager.root)(root, &read).filter(|it| it != root && !machine.is_too_wide(it));
            if let Some(enclosing) = enclosing.filter(|it| is_package || it.starts_with(repository)) {
                starts.push(enclosing.join(manager.manifest));
                self.found.enclosing.push(enclosing);
            }
        }
        let mut outside = toolchains::outside_packages(root, &starts, &read);
        outside.extend(self.found.enclosing.iter().cloned().chain([repository.to_owned()]));
        outside.retain(|it| it != root && !machine.is_too_wide(it));
        for folder in outside.iter().filter(|it| !it.ancestors().skip(1).any(|above| outside.contains(above))) {
            self.search(&folder.canonicalize()?, false);
            self.found.outside.push(folder.clone());
        }
        if !machine.is_too_wide(repository) {
            let folders = git.into_iter().flat_map(|it| [it.own, it.shared]);
            self.found.outside.extend(folders.filter(|it| !it.starts_with(root)));
        }
        Ok(())
    }

    fn pick_fixtures(&mut self) {
        let Layout { readable, writable, .. } = self.layout;
        let committed = git::as_tracked(self.found.secrets.iter().map(PathBuf::as_path).filter(|it| is_key(it)));
        // All else in the workspace is readable anyway, so a folder of it is named for its secrets' sake.
        let is_opened = |secret: &Path| {
            let mut folders = secret.ancestors().take_while(|it| it.starts_with(self.root) && *it != self.root);
            readable.names(secret) || writable.names(secret) || folders.any(|it| readable.names(it))
        };
        let secrets = std::mem::take(&mut self.found.secrets).into_iter();
        (self.found.fixtures, self.found.secrets) = secrets.partition(|it| committed.contains(it) || is_opened(it));
    }

    fn holds_source(&self, inside: &Path) -> bool {
        self.source.has_files_in(inside) || self.layout.frozen.as_ref().is_some_and(|it| it.holds(inside))
    }

    /// Takes something that is no source.
    fn take(&mut self, path: &Path, kind: FileType) {
        if self.takes_as_secret(path, kind) && !kind.is_symlink() {
            return;
        }
        if kind.is_dir() {
            self.take_folder(path);
        } else if kind.is_file() || kind.is_symlink() {
            self.note_file(path, kind);
            self.found.ignored_files.push(path.into());
        }
    }

    fn take_folder(&mut self, folder: &Path) {
        if is_bytecode(folder) {
            return self.found.bytecode.push(folder.into());
        }
        if self.holds_source(self.layout.inside(folder)) {
            // The view takes this folder's own changes, so that its source is judged as any other.
            for (path, kind) in entries(folder) {
                let inside = self.layout.inside(&path);
                if !self.source.has_file(inside) && !self.source.around.is_source_folder(inside) {
                    self.take(&path, kind);
                }
            }
            return;
        }
        let is_closed =
            self.layout.is_closed(folder) && !(is_secret(name_of(folder).as_ref()) && is_package_folder(folder));
        if is_closed { &mut self.found.closed_folders } else { &mut self.found.open_folders }.push(folder.into());
        if !UNSEARCHED.contains(&name_of(folder)) {
            self.search(folder, !is_closed);
        }
    }

    fn note_file(&mut self, path: &Path, kind: FileType) {
        if kind.is_file() && package_managers().any(|it| path.ends_with(it.manifest)) {
            self.found.manifests.push(path.into());
        } else if kind.is_file() && is_lock_file(path) && !self.layout.is_closed(path) {
            self.found.lock_files.push(path.into());
        }
    }

    fn takes_as_secret(&mut self, path: &Path, kind: FileType) -> bool {
        let name = path.file_name().unwrap_or_default();
        // Two things go by such names and are no secret: a list of authorities, and a virtual environment.
        if !is_secret(name.as_ref()) || name == "cacert.pem" || (kind.is_dir() && is_package_folder(path)) {
            return false;
        }
        let linked = || path.canonicalize().ok().filter(|it| it.is_file() && it.starts_with(self.root));
        self.found.secrets.extend(if kind.is_symlink() { linked() } else { Some(path.into()) });
        true
    }

    /// Looks for secrets, and in a writable folder for protected paths.
    fn search(&mut self, top: &Path, is_writable: bool) {
        let (mut unsearched, mut seen) = (VecDeque::from([top.to_owned()]), 0);
        while let Some(folder) = unsearched.pop_front().filter(|_| seen < SEARCHED_ENTRIES) {
            let guards = is_writable && !self.layout.is_closed(&folder);
            for (path, kind) in entries(&folder) {
                seen += 1;
                if guards && name_of(&path) != "cacert.pem" && self.layout.is_closed(&path) {
                    self.found.guarded.push(path.clone());
                }
                let is_searched = kind.is_dir() && !UNSEARCHED.contains(&name_of(&path)) && path != self.root;
                if !self.takes_as_secret(&path, kind) && is_searched {
                    unsearched.push_back(path);
                }
            }
        }
    }
}
