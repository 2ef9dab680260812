//! One look over the live workspace: what is ignored, what is secret, and what it needs from outside.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io;

use std::path::{Path, PathBuf};

use super::authorship::Authorship;
use super::git::{git_folders, tracked_though_ignored};
use super::ignore_rules::{self, IgnoreRules, Ignored};
use super::{Layout, Machine, manifests};
use crate::sandbox::placeholders;
use crate::snapshot::BUILD_FOLDER_MARKS;

use crate::workspace::{Workspace, is_secret};

const LOCK_FILES: &str = "\
    Cargo.lock go.sum go.work.sum package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock uv.lock \
    poetry.lock Pipfile.lock pdm.lock Gemfile.lock composer.lock";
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
    /// Ignored folders, and Cargo's build folders even where nothing ignores them.
    pub folders: Vec<PathBuf>,
    /// Folders that would be ignored, if they were there.
    pub missing: Vec<PathBuf>,
    /// Ignored files, links and protected folders. Gathered only for a frozen copy, which lacks them.
    pub leftovers: Vec<PathBuf>,
    /// What lies in one of `folders` and yet must not change.
    pub kept: Vec<PathBuf>,
    pub lock_files: Vec<PathBuf>,
    pub secrets: Vec<PathBuf>,
    pub manifests: Vec<PathBuf>,
    /// The repository around the workspace, git's folders, and path dependencies.
    pub outside: Vec<PathBuf>,
    /// The root of a Cargo workspace above this one, to which it belongs.
    pub enclosing: Option<PathBuf>,
    pub git_folder: Option<PathBuf>,
}

struct Surveyor<'a> {
    workspace: &'a Workspace,
    authorship: Authorship<'a>,
    made: Vec<PathBuf>,
    wants_leftovers: bool,
    found: Survey,
}

pub fn is_output(folder: &Path) -> bool {
    let is_named = folder.file_name().is_some_and(|name| OUTPUTS.iter().any(|it| name == *it));
    is_named || ["CACHEDIR.TAG", "CMakeCache.txt", "build.ninja"].iter().any(|mark| folder.join(mark).exists())
}

impl Survey {
    pub fn of(layout: &Layout) -> io::Result<Self> {
        let Layout { policy, machine, workspace, .. } = layout;

        let wants_leftovers = layout.frozen.is_some();
        let authorship = layout.authorship();
        let made = placeholders::made(&policy.folder());
        let mut surveyor = Surveyor { workspace, authorship, made, wants_leftovers, found: Self::default() };
        let tracked = std::thread::scope(|scope| {
            let tracked = scope.spawn(|| tracked_though_ignored(workspace));
            surveyor.look_around(&policy.repository_root, machine)?;
            tracked.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        let mut survey = surveyor.found;
        survey.leftovers.retain(|path| tracked.binary_search(path).is_err());
        for folder in &survey.folders {
            // The whole entry is kept, since a file could be carried off with the folder that it is in.
            let entries = tracked.iter().filter_map(|path| path.strip_prefix(folder).ok()?.iter().next());
            survey.kept.extend(entries.map(|name| folder.join(name)));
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
    fn look_around(&mut self, repository: &Path, machine: &Machine) -> io::Result<()> {
        let root = self.workspace.root();
        let git = git_folders(repository);
        self.found.git_folder = git.as_ref().map(|[_, shared]| shared.clone());
        let rules = IgnoreRules::above(root, repository, self.found.git_folder.as_deref(), &self.authorship)?;
        self.walk(root, entries(root), &rules)?;

        let read = |path: &Path| self.authorship.read(path);
        let is_package = self.found.manifests.iter().any(|it| it.ends_with(manifests::CARGO) && read(it).is_some());
        let enclosing = manifests::cargo_root(root, &read).filter(|it| it != root && !machine.is_too_wide(it));
        self.found.enclosing = enclosing.filter(|it| is_package || it.starts_with(repository));
        let mut starts = self.found.manifests.clone();
        starts.extend(self.found.enclosing.iter().map(|it| it.join(manifests::CARGO)));
        let mut outside = manifests::outside_packages(root, &starts, &read);
        outside.extend(self.found.enclosing.iter().cloned().chain([repository.to_owned()]));
        outside.retain(|it| it != root && !machine.is_too_wide(it));
        for folder in outside.iter().filter(|it| !it.ancestors().skip(1).any(|above| outside.contains(above))) {
            self.search(&folder.canonicalize()?, false);
            self.found.outside.push(folder.clone());
        }
        if !machine.is_too_wide(repository) {
            self.found.outside.extend(git.into_iter().flatten().filter(|it| !it.starts_with(root)));
        }
        Ok(())
    }

    fn walk(&mut self, folder: &Path, listed: Vec<(PathBuf, FileType)>, above: &IgnoreRules) -> io::Result<()> {
        let has = |name| listed.iter().any(|(path, _)| name_of(path) == name);
        let (rules, ignore_file) = if has(ignore_rules::FILE_NAME) {
            above.entering(folder, &self.authorship)?
        } else {
            (above.clone(), Vec::new())
        };
        if folder != self.workspace.root() && self.takes_for_its_contents(folder, &listed, &rules) {
            return Ok(());
        }
        self.note_missing(folder, &ignore_file, &rules);
        let is_crate = has(manifests::CARGO);
        for (path, kind) in &listed {
            let name = name_of(path);
            if matches!(name, ".git" | "__pycache__") || self.takes_as_secret(path, *kind) {
                continue;
            }
            if !kind.is_dir() {
                self.note_file(path, name, *kind, &rules);
                continue;
            }
            let ignored = rules.judge(path, true);
            let is_build_folder = || {
                let is_marked = |mark: &&str| self.authorship.read(&path.join(mark)).is_some();
                is_crate && name == "target" && (self.made.contains(path) || BUILD_FOLDER_MARKS.iter().any(is_marked))
            };
            if self.admits(path, ignored) || is_build_folder() {
                self.take_folder(path);
            } else if ignored == Ignored::No {
                self.walk(path, entries(path), &rules)?;
            } else {
                self.search(path, false);
            }
        }
        Ok(())
    }

    /// A cell may ignore a folder that builds are yet to fill, but not one that holds source.
    fn admits(&self, folder: &Path, ignored: Ignored) -> bool {
        let never_was_source = || self.made.iter().any(|it| it == folder) || entries(folder).is_empty();
        ignored == Ignored::ByPerson || (ignored == Ignored::ByCell && never_was_source())
    }

    /// Takes a folder that is not ignored itself but has all its contents ignored, as by `logs/*`.
    fn takes_for_its_contents(&mut self, folder: &Path, listed: &[(PathBuf, FileType)], rules: &IgnoreRules) -> bool {
        let any_name = folder.join("any name");
        let ignored = rules.judge(&any_name, false);
        if ignored == Ignored::No || rules.judge(&any_name, true) == Ignored::No || !self.admits(folder, ignored) {
            return false;
        }
        let source = listed.iter().filter(|(path, kind)| rules.judge(path, kind.is_dir()) != ignored);
        let source: Vec<_> = source.map(|(path, _)| path.clone()).collect();
        let holds_no_source = source.iter().all(|path| KEEP_FILES.contains(&name_of(path)));
        if holds_no_source {
            self.found.kept.extend(source);
            self.take_folder(folder);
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

    fn note_file(&mut self, path: &Path, name: &str, kind: FileType, rules: &IgnoreRules) {
        if kind.is_file() && [manifests::CARGO, manifests::GO].contains(&name) {
            self.found.manifests.push(path.into());
        } else if kind.is_file() && is_lock_file(name) && !self.is_protected(path) {
            self.found.lock_files.push(path.into());
        }
        let is_plain = kind.is_file() || kind.is_symlink();
        if self.wants_leftovers && is_plain && rules.judge(path, false) == Ignored::ByPerson {
            self.found.leftovers.push(path.into());
        }
    }

    /// Finds the folders that `ignore_file` names outright, and that are not there yet.
    fn note_missing(&mut self, folder: &Path, ignore_file: &[u8], rules: &IgnoreRules) {
        for line in String::from_utf8_lossy(ignore_file).lines().map(str::trim_end) {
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
                && [rules.judge(&path, true), rules.judge(&path.join("any name"), false)] != [Ignored::No; 2]
                && !self.is_protected(&path)
            {
                self.found.missing.push(path);
            }
        }
    }

    fn takes_as_secret(&mut self, path: &Path, kind: FileType) -> bool {
        let name = path.file_name().unwrap_or_default();
        // Two things go by such names and are no secret: a list of authorities, and a virtual environment.
        if !is_secret(name.as_ref()) || name == "cacert.pem" || (kind.is_dir() && path.join("pyvenv.cfg").exists()) {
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
    LOCK_FILES.contains(name) && LOCK_FILES.split(' ').any(|it| it == name)
}
