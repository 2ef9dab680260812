//! The walk behind every listing. It reads the ignore rules itself, and asks git only what is tracked.

use std::ffi::OsStr;
use std::fs::{self, DirEntry, FileType, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::Scope;

use super::ignoring::{IGNORE_FILE, IgnoreRules, Ignored};
use super::repository::{self, Tracked};
use super::{Entry, Found, Listing, Provenance, Surroundings};
use crate::base::{Beside, beside, lock, spread};
use crate::workspace::git::{GitError, GitFolders};
use crate::workspace::{Workspace, rules};

/// Its rules hide untracked files from searches, but not from the project.
const SEARCH_IGNORE_FILE: &str = ".ignore";

/// What a listing keeps of a regular file or a link.
pub trait Listed: Send + Sized {
    const IS_FOR_SEARCH: bool;

    fn of(found: Found, facts: impl FnOnce() -> io::Result<Metadata>) -> io::Result<Option<Self>>;
    fn path(&self) -> &OsStr;
}

impl Listed for Entry {
    const IS_FOR_SEARCH: bool = false;

    fn of(Found { path, .. }: Found, facts: impl FnOnce() -> io::Result<Metadata>) -> io::Result<Option<Self>> {
        facts().map(|metadata| Some(Self { path, metadata }))
    }

    fn path(&self) -> &OsStr {
        self.path.as_os_str()
    }
}

impl Listed for PathBuf {
    const IS_FOR_SEARCH: bool = true;

    fn of(Found { path, kind }: Found, _: impl FnOnce() -> io::Result<Metadata>) -> io::Result<Option<Self>> {
        Ok(kind.is_file().then_some(path))
    }

    fn path(&self) -> &OsStr {
        self.as_os_str()
    }
}

#[derive(Clone, Default)]
struct InForce {
    git: IgnoreRules,
    search: IgnoreRules,
}

type Question<'scope> = Beside<'scope, Result<Arc<Tracked>, GitError>>;

/// Several threads read folders for it at once.
struct Walker<'scope, 'env, T> {
    workspace: &'env Workspace,
    provenance: &'env dyn Provenance,
    threads: &'scope Scope<'scope, 'env>,
    /// One for each repository that has been entered. Git answers while the walk goes on.
    questions: Mutex<Vec<Question<'scope>>>,
    files: Mutex<Vec<T>>,
    around: Mutex<Surroundings>,
    gaps: Mutex<Vec<String>>,
}

/// Walks `folder`, which holds no link. It is looked into even if it is ignored.
pub fn walk<T: Listed>(
    workspace: &Workspace,
    folder: &Path,
    provenance: &dyn Provenance,
    earlier: Option<&Surroundings>,
) -> (Listing<T>, Surroundings) {
    let (mut entries, mut around, mut gaps) = std::thread::scope(|threads| {
        let (questions, files, gaps) = Default::default();
        let repositories = earlier.map(|it| it.repositories.clone()).unwrap_or_default();
        let around = Mutex::new(Surroundings { repositories, ..Surroundings::default() });
        let walker = Walker::<T> { workspace, provenance, threads, questions, files, around, gaps };
        let start: PathBuf = workspace.root().join(folder).components().collect();
        let above = walker.rules_above(&start);
        walker.descend(start, above);
        walker.add_tracked();
        (take(&walker.files), take(&walker.around), take(&walker.gaps))
    });
    entries.sort_unstable_by(|a, b| a.path().cmp(b.path()));
    entries.dedup_by(|a, b| a.path() == b.path());
    [&mut around.ignored, &mut around.secrets].into_iter().for_each(|it| it.sort_by(|a, b| a.path.cmp(&b.path)));
    gaps.sort();
    (Listing { entries, gaps }, around)
}

fn take<T: Default>(shared: &Mutex<T>) -> T {
    std::mem::take(&mut lock(shared))
}

impl<T: Listed> Walker<'_, '_, T> {
    fn rules_above(&self, start: &Path) -> InForce {
        let root = self.workspace.root();
        let work_tree = self.workspace.repository_root().filter(|it| GitFolders::of(it).is_some());
        let mut in_force = InForce::default();
        if work_tree.is_none() {
            in_force.git = repository::users_rules(root);
        }
        let top = work_tree.unwrap_or(root);
        let above: Vec<_> = start.ancestors().skip(1).take_while(|it| it.starts_with(top)).collect();
        for folder in above.into_iter().rev() {
            self.enter(folder, &mut in_force, &|name| folder.join(name).symlink_metadata().is_ok());
        }
        in_force
    }

    /// Takes up the rules that begin in `folder`. `has` tells whether it holds a name.
    fn enter(&self, folder: &Path, in_force: &mut InForce, has: &dyn Fn(&str) -> bool) {
        if has(".git")
            && let Some(git_folders) = GitFolders::of(folder)
        {
            let (work_tree, root) = (folder.to_owned(), self.workspace.root());
            let asked_in = if folder.starts_with(root) { folder } else { root }.to_owned();
            let answers = lock(&self.around).repositories.entry(work_tree.clone()).or_default().clone();
            let (asker, index) = (answers.clone(), git_folders.own.join("index"));
            lock(&self.questions).push(beside(self.threads, move || asker.tracked(&work_tree, &asked_in, &index)));
            in_force.git = answers.shared_rules(folder, &git_folders);
        }
        // Git follows no link to an ignore file.
        let read = |name| {
            let path = folder.join(name);
            if has(name) && !path.is_symlink() && path.is_file() { fs::read(path).ok() } else { None }
        };
        let current = read(IGNORE_FILE);
        match self.provenance.before_cells(&folder.join(IGNORE_FILE), current.as_deref()) {
            Ok(original) => in_force.git.add(folder, &current.unwrap_or_default(), &original.unwrap_or_default()),
            Err(error) => lock(&self.gaps).push(error.to_string()),
        }
        if T::IS_FOR_SEARCH {
            in_force.search.add(folder, &read(SEARCH_IGNORE_FILE).unwrap_or_default(), b"");
        }
    }

    fn descend(&self, top: PathBuf, above: InForce) {
        let mut level = vec![(top, above)];
        while !level.is_empty() {
            level = spread(&level, |(folder, above)| self.visit(folder, above.clone())).concat();
        }
    }

    /// Notes all that lies in `folder` itself, and gives the folders in it that are to be looked into.
    fn visit(&self, folder: &Path, mut in_force: InForce) -> Vec<(PathBuf, InForce)> {
        let (listed, mut files, mut deeper) = (self.list(folder), Vec::new(), Vec::new());
        let has = |name: &str| {
            listed
                .iter()
                .any(|(path, ..)| path.as_os_str().as_bytes().ends_with(name.as_bytes()) && path.ends_with(name))
        };
        self.enter(folder, &mut in_force, &has);
        for (path, kind, entry) in listed {
            let name = path.file_name().unwrap_or_default();
            let is_hidden = in_force.search.verdict(&path, kind.is_dir());
            if rules::is_hidden_name(name) {
                if rules::is_secret(name.as_ref()) {
                    lock(&self.around).secrets.push(self.found(&path, kind));
                }
            } else if is_hidden.unwrap_or_else(|| self.is_ignored(&path, kind, &in_force.git)) {
                lock(&self.around).ignored.push(self.found(&path, kind));
            } else if kind.is_dir() {
                deeper.push((path, in_force.clone()));
            } else if kind.is_file() || kind.is_symlink() {
                // Asked through the open folder, the system need not follow the whole path again.
                files.extend(self.unless_gap(&path, T::of(self.found(&path, kind), || entry.metadata())));
            }
        }
        lock(&self.files).append(&mut files);
        lock(&self.around).folders.insert(self.inside(folder), in_force.git);
        deeper
    }

    fn is_ignored(&self, path: &Path, kind: FileType, rules: &IgnoreRules) -> bool {
        rules.judge(path, kind.is_dir()) == Ignored::ByPerson
            || (kind.is_dir() && self.provenance.is_build_folder(path))
    }

    fn list(&self, folder: &Path) -> Vec<(PathBuf, FileType, DirEntry)> {
        let describe = |entry: io::Result<DirEntry>| entry.and_then(|it| Ok((it.path(), it.file_type()?, it)));
        self.unless_gap(folder, fs::read_dir(folder).and_then(|entries| entries.map(describe).collect()))
    }

    /// What has gone meanwhile leaves no gap.
    fn unless_gap<Read: Default>(&self, path: &Path, read: io::Result<Read>) -> Read {
        read.unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                lock(&self.gaps).push(format!("{}: {error}", path.display()));
            }
            Read::default()
        })
    }

    /// What git tracks is source, whichever rule matches it.
    fn add_tracked(&self) {
        let next_question = || lock(&self.questions).pop();
        while let Some(question) = next_question() {
            let tracked = match question.finish() {
                Ok(tracked) => tracked,
                Err(error) => {
                    lock(&self.around).unknown_tracking = Some(error.to_string());
                    lock(&self.gaps).push(error.to_string());
                    continue;
                }
            };
            let root = self.workspace.root();
            let secrets: Vec<_> = lock(&self.around).secrets.iter().map(|it| root.join(&it.path)).collect();
            lock(&self.around).tracked_secrets.extend(tracked.within(secrets.iter().map(PathBuf::as_path)));
            let ignored: Vec<_> = lock(&self.around).ignored.iter().map(|it| root.join(&it.path)).collect();
            for path in tracked.within(ignored.iter().map(PathBuf::as_path)) {
                let Some(found) = self.still_there(&path) else { continue };
                if rules::is_key(&path) {
                    lock(&self.around).secrets.push(found);
                    continue;
                }
                lock(&self.around).ignored.retain(|it| it.path != found.path);
                if found.kind.is_dir() {
                    self.descend(path, InForce::default());
                } else {
                    lock(&self.files).extend(self.unless_gap(&path, T::of(found, || path.symlink_metadata())));
                }
            }
        }
    }

    /// The index may name a file that is gone, or one whose folder has since become a link.
    fn still_there(&self, path: &Path) -> Option<Found> {
        let found = self.found(path, path.symlink_metadata().ok()?.file_type());
        let is_direct = path.parent()?.canonicalize().ok().as_deref() == path.parent();
        let is_submodule = found.kind.is_dir() && GitFolders::of(path).is_some();
        let is_source = found.kind.is_file() || found.kind.is_symlink() || is_submodule;
        (is_direct && is_source && (!rules::is_hidden(&found.path) || rules::is_key(path))).then_some(found)
    }

    fn found(&self, path: &Path, kind: FileType) -> Found {
        Found { path: self.inside(path), kind }
    }

    fn inside(&self, path: &Path) -> PathBuf {
        let rest = &path.as_os_str().as_bytes()[self.workspace.root().as_os_str().len()..];
        OsStr::from_bytes(rest.strip_prefix(b"/").unwrap_or(rest)).into()
    }
}
