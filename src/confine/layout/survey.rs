//! What the listing of the live workspace means for a sandbox: what is open, what is secret, and what lies outside.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io::{self, Read};

use std::path::{Path, PathBuf};

use super::{Layout, Machine};
use crate::project::Authorship;
use crate::toolchains::{self, is_package_folder, package_managers};
use crate::workspace::git::GitFolders;
use crate::workspace::{Found, IGNORE_FILE, Ignored, Source, Workspace, is_secret};

/// Those of languages that have no adapter.
const OTHER_LOCK_FILES: [&str; 2] = ["Gemfile.lock", "composer.lock"];

/// Folders that builds fill from the source.
const OUTPUTS: [&str; 12] =
    ["target", "build", "_build", "dist", "out", "obj", "bin", "coverage", ".cache", ".next", ".gradle", ".build"];
/// Never made ahead, because tools act on their mere presence.
const MEANINGFUL: [&str; 7] = ["vendor", "node_modules", "venv", "env", "ENV", "__pycache__", "__pypackages__"];
/// Too large to search, and their `*.pem` and `*.key` files are other people's test data.
const UNSEARCHED: [&str; 5] = ["target", "node_modules", "site-packages", "__pycache__", ".git"];
/// They keep an otherwise ignored folder in git.
const KEEP_FILES: [&str; 4] = [".gitignore", ".gitkeep", ".keep", "README.md"];
/// How many entries of an ignored or outside folder are searched for secrets, nearest first.
const SEARCHED_ENTRIES: usize = 10_000;
const MOST_MISSING_FOLDERS: usize = 64;

/// Every path is absolute and holds no link.
#[derive(Default)]
pub struct Survey {
    /// Ignored folders, and build folders even where nothing ignores them.
    pub folders: Vec<PathBuf>,
    /// Folders that would be ignored, if they were there.
    pub missing: Vec<PathBuf>,
    /// Ignored files, links and protected folders. A frozen copy lacks them.
    pub leftovers: Vec<PathBuf>,
    /// What lies in one of `folders` and yet must not change.
    pub kept: Vec<PathBuf>,
    pub lock_files: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
    pub manifests: Vec<PathBuf>,
    /// The repository around the workspace, git's folders, and path dependencies.
    pub outside: Vec<PathBuf>,
    /// The roots of larger projects above the workspace, to which it belongs.
    pub enclosing: Vec<PathBuf>,
    pub git_folder: Option<PathBuf>,
}

struct Surveyor<'a> {
    workspace: &'a Workspace,
    authorship: Authorship<'a>,
    source: &'a Source,
    found: Survey,
}

pub fn is_output(folder: &Path) -> bool {
    let is_named = folder.file_name().is_some_and(|name| OUTPUTS.iter().any(|it| name == *it));
    is_named || ["CACHEDIR.TAG", "CMakeCache.txt", "build.ninja"].iter().any(|mark| folder.join(mark).exists())
}

impl Survey {
    pub fn of(layout: &Layout) -> io::Result<Self> {
        let Layout { terms, machine, workspace, .. } = layout;

        let source = layout.source()?;
        if let Some(cause) = &source.around.unknown_tracking {
            return Err(io::Error::other(format!("cannot tell which files are tracked: {cause}")));
        }
        let mut surveyor = Surveyor { workspace, authorship: layout.authorship()?, source, found: Self::default() };
        surveyor.look_inside();
        surveyor.look_around(&terms.repository_root, machine)?;
        let mut survey = surveyor.found;
        for folder in &survey.folders {
            // The whole entry is kept, since a file could be carried off with the folder that it is in.
            let tracked = source.around.tracked_though_ignored.iter().map(|path| terms.root.join(path));
            survey
                .kept
                .extend(tracked.filter_map(|path| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?))));
        }
        survey.kept.dedup();
        Ok(survey)
    }
}

fn entries(folder: &Path) -> Vec<(PathBuf, FileType)> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    listed.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))).collect()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

impl Surveyor<'_> {
    fn look_inside(&mut self) {
        let (root, Source { files, around }) = (self.workspace.root(), self.source);
        for folder in around.folders() {
            let is_taken = self.found.folders.iter().any(|it| root.join(folder).starts_with(it));
            if !is_taken && !self.takes_for_its_contents(folder) {
                self.note_missing(folder);
            }
        }
        let taken = self.found.folders.clone();
        let outside_those =
            |inside: &Path| Some(root.join(inside)).filter(|path| !taken.iter().any(|it| path.starts_with(it)));
        for Found { path, kind } in &around.secrets {
            self.takes_as_secret(&root.join(path), *kind);
        }
        for Found { path, kind } in &around.ignored {
            let Some(path) = outside_those(path).filter(|it| !it.ends_with("__pycache__")) else { continue };
            if kind.is_dir() {
                self.take_folder(&path);
            } else if kind.is_file() || kind.is_symlink() {
                self.note_file(&path, *kind);
                self.found.leftovers.push(path);
            }
        }
        for entry in &files.entries {
            self.note_file(&root.join(&entry.path), entry.metadata.file_type());
        }
    }

    fn look_around(&mut self, repository: &Path, machine: &Machine) -> io::Result<()> {
        let root = self.workspace.root();
        let git = GitFolders::of(repository);
        self.found.git_folder = git.as_ref().map(|it| it.shared.clone());
        let read = |path: &Path| self.authorship.read(path);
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
            self.found
                .outside
                .extend(git.into_iter().flat_map(|it| [it.own, it.shared]).filter(|it| !it.starts_with(root)));
        }
        Ok(())
    }

    fn judge(&self, inside: &Path, is_folder: bool) -> Ignored {
        self.source.around.judge(self.workspace.root(), inside, is_folder)
    }

    /// Takes a folder that is not ignored itself but has all its contents ignored, as by `logs/*`.
    fn takes_for_its_contents(&mut self, inside: &Path) -> bool {
        let (folder, any_name) = (self.workspace.root().join(inside), inside.join("any name"));
        let ignored = self.judge(&any_name, false);
        if inside == Path::new("") || ignored == Ignored::No || self.judge(&any_name, true) == Ignored::No {
            return false;
        }
        let listed = entries(&folder);
        if ignored == Ignored::ByCell && !self.authorship.is_placeholder(&folder) && !listed.is_empty() {
            return false;
        }
        let is_source = |(path, kind): &(PathBuf, FileType)| {
            self.judge(&inside.join(path.file_name().unwrap_or_default()), kind.is_dir()) != ignored
        };
        let source: Vec<_> = listed.into_iter().filter(is_source).map(|(path, _)| path).collect();
        let holds_no_source = source.iter().all(|path| KEEP_FILES.contains(&name_of(path)));
        if holds_no_source {
            self.found.kept.extend(source);
            self.take_folder(&folder);
        }
        holds_no_source
    }

    fn take_folder(&mut self, folder: &Path) {
        let is_protected = self.is_protected(folder);
        if is_protected { &mut self.found.leftovers } else { &mut self.found.folders }.push(folder.into());
        if !UNSEARCHED.contains(&name_of(folder)) {
            self.search(folder, !is_protected);
        }
    }

    fn note_file(&mut self, path: &Path, kind: FileType) {
        let name = name_of(path);
        if kind.is_file() && package_managers().any(|it| it.manifest == name) {
            self.found.manifests.push(path.into());
        } else if kind.is_file() && is_lock_file(name) && !self.is_protected(path) {
            self.found.lock_files.push(path.into());
        }
    }

    /// Finds the folders that the ignore file of `inside` names outright, and that are not there yet.
    fn note_missing(&mut self, inside: &Path) {
        let folder = self.workspace.root().join(inside);
        let mut ignore_file = Vec::new();
        let _ = self.workspace.open_file(&inside.join(IGNORE_FILE)).and_then(|mut it| it.read_to_end(&mut ignore_file));
        for line in String::from_utf8_lossy(&ignore_file).lines().map(str::trim_end) {
            let pattern = line.trim_start_matches("**/").trim_start_matches('/');
            let relative = pattern.trim_end_matches("/**").trim_end_matches("/*").trim_end_matches('/');
            let path = folder.join(relative);
            let name = name_of(&path);
            let is_literal = !relative.contains(['*', '?', '[', '\\', '#', '!']) && !relative.contains("..");
            let is_folder = relative != pattern || OUTPUTS.contains(&name) || matches!(name, "tmp" | "logs");
            // An editor would run what a validator left in a `.vscode` or the like.
            let is_for_builds = !name.starts_with('.') || name.contains("cache") || OUTPUTS.contains(&name);
            if is_literal
                && is_folder
                && is_for_builds
                && !MEANINGFUL.contains(&name)
                && self.found.missing.len() < MOST_MISSING_FOLDERS
                && path.symlink_metadata().is_err()
                && path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent))
                && self.judge(&inside.join(relative).join("any name"), false) != Ignored::No
                && !self.is_protected(&path)
            {
                self.found.missing.push(path);
            }
        }
    }

    fn takes_as_secret(&mut self, path: &Path, kind: FileType) -> bool {
        let name = path.file_name().unwrap_or_default();
        // Two things go by such names and are no secret: a list of authorities, and a virtual environment.
        if !is_secret(name.as_ref()) || name == "cacert.pem" || (kind.is_dir() && is_package_folder(path)) {
            return false;
        }
        let linked = || path.canonicalize().ok().filter(|it| it.is_file() && it.starts_with(self.workspace.root()));
        self.found.secrets.extend(if kind.is_symlink() { linked() } else { Some(path.into()) });
        true
    }

    /// Looks for secrets, and in a writable folder for protected paths.
    fn search(&mut self, top: &Path, is_writable: bool) {
        let (mut unsearched, mut seen) = (VecDeque::from([top.to_owned()]), 0);
        while let Some(folder) = unsearched.pop_front().filter(|_| seen < SEARCHED_ENTRIES) {
            for (path, kind) in entries(&folder) {
                seen += 1;
                if self.takes_as_secret(&path, kind) {
                    continue;
                }
                if is_writable && self.is_protected(&path) && !self.is_protected(&folder) {
                    self.found.kept.push(path.clone());
                }
                if kind.is_dir() && !UNSEARCHED.contains(&name_of(&path)) && path != self.workspace.root() {
                    unsearched.push_back(path);
                }
            }
        }
    }

    fn is_protected(&self, path: &Path) -> bool {
        is_protected(self.workspace, path)
    }
}

/// Whether `path`, or all that could lie in it, is closed to cells.
pub fn is_protected(workspace: &Workspace, path: &Path) -> bool {
    let covers =
        |relative: &Path| workspace.is_protected(relative) || workspace.is_protected(&relative.join("any name"));
    path.strip_prefix(workspace.root()).is_ok_and(covers)
}

fn is_lock_file(name: &str) -> bool {
    toolchains::needs(|it| it.lock_files).chain(OTHER_LOCK_FILES).any(|it| it == name)
}
