//! The walk behind every listing. It reads the ignore rules itself, and asks git only what is tracked.

use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread::Scope;

use super::ignoring::{IGNORE_FILE, IgnoreRules, Ignored};
use super::repository::{self, Tracked};
use super::{Found, Provenance, Surroundings};
use crate::base::{Beside, beside};
use crate::workspace::git::{GitError, GitFolders};
use crate::workspace::{Workspace, rules};

/// Its rules hide untracked files from searches, but not from the project.
const SEARCH_IGNORE_FILE: &str = ".ignore";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Source,
    Search,
}

#[derive(Default)]
pub struct Walked {
    /// Regular files and links, in the byte order of their paths.
    pub files: Vec<Found>,
    pub around: Surroundings,
    pub gaps: Vec<String>,
}

#[derive(Clone, Default)]
struct InForce {
    git: IgnoreRules,
    search: IgnoreRules,
}

struct Walker<'scope, 'env> {
    workspace: &'env Workspace,
    provenance: &'env dyn Provenance,
    purpose: Purpose,
    threads: &'scope Scope<'scope, 'env>,
    /// One for each repository that has been entered. Git answers while the walk goes on.
    questions: Vec<Beside<'scope, Result<Tracked, GitError>>>,
    walked: Walked,
}

/// Walks `folder`, which holds no link. It is looked into even if it is ignored.
pub fn walk(workspace: &Workspace, folder: &Path, purpose: Purpose, provenance: &dyn Provenance) -> Walked {
    let mut walked = std::thread::scope(|threads| {
        let mut walker =
            Walker { workspace, provenance, purpose, threads, questions: Vec::new(), walked: Walked::default() };
        let start: PathBuf = workspace.root().join(folder).components().collect();
        let above = walker.rules_above(&start);
        walker.descend(start, above);
        walker.add_tracked();
        walker.walked
    });
    walked.files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    walked.files.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
    walked
}

impl Walker<'_, '_> {
    fn rules_above(&mut self, start: &Path) -> InForce {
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
    fn enter(&mut self, folder: &Path, in_force: &mut InForce, has: &dyn Fn(&str) -> bool) {
        if has(".git")
            && let Some(git_folders) = GitFolders::of(folder)
        {
            let (work_tree, root) = (folder.to_owned(), self.workspace.root());
            let asked_in = if folder.starts_with(root) { folder } else { root }.to_owned();
            self.questions.push(beside(self.threads, move || Tracked::ask(&work_tree, &asked_in)));
            in_force.git = repository::shared_rules(folder, &git_folders);
        }
        // Git follows no link to an ignore file.
        let read = |name| {
            let path = folder.join(name);
            if has(name) && !path.is_symlink() && path.is_file() { fs::read(path).ok() } else { None }
        };
        let current = read(IGNORE_FILE);
        match self.provenance.before_cells(&folder.join(IGNORE_FILE), current.as_deref()) {
            Ok(original) => in_force.git.add(folder, &current.unwrap_or_default(), &original.unwrap_or_default()),
            Err(error) => self.walked.gaps.push(error.to_string()),
        }
        if self.purpose == Purpose::Search {
            in_force.search.add(folder, &read(SEARCH_IGNORE_FILE).unwrap_or_default(), b"");
        }
    }

    fn descend(&mut self, top: PathBuf, above: InForce) {
        let mut unread = vec![(top, above)];
        while let Some((folder, mut in_force)) = unread.pop() {
            let listed = self.list(&folder);
            self.enter(&folder, &mut in_force, &|name| listed.iter().any(|(path, _)| path.ends_with(name)));
            for (path, kind) in listed {
                let name = path.file_name().unwrap_or_default();
                let is_hidden = in_force.search.verdict(&path, kind.is_dir());
                if rules::is_hidden_name(name) {
                    if rules::is_secret(name.as_ref()) {
                        self.walked.around.secrets.push(self.found(&path, kind));
                    }
                } else if is_hidden.unwrap_or_else(|| self.is_ignored(&path, kind, &in_force.git)) {
                    self.walked.around.ignored.push(self.found(&path, kind));
                } else if kind.is_dir() {
                    unread.push((path, in_force.clone()));
                } else if kind.is_file() || kind.is_symlink() {
                    self.walked.files.push(self.found(&path, kind));
                }
            }
            self.walked.around.folders.insert(self.inside(&folder), in_force.git);
        }
    }

    fn is_ignored(&self, path: &Path, kind: FileType, rules: &IgnoreRules) -> bool {
        rules.judge(path, kind.is_dir()) == Ignored::ByPerson
            || (kind.is_dir() && self.provenance.is_build_folder(path))
    }

    fn list(&mut self, folder: &Path) -> Vec<(PathBuf, FileType)> {
        let describe = |entry: io::Result<fs::DirEntry>| entry.and_then(|it| Ok((it.path(), it.file_type()?)));
        let listed = fs::read_dir(folder).and_then(|entries| entries.map(describe).collect());
        listed.unwrap_or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                self.walked.gaps.push(format!("{}: {error}", folder.display()));
            }
            Vec::new()
        })
    }

    /// What git tracks is source, whichever rule matches it.
    fn add_tracked(&mut self) {
        while let Some(question) = self.questions.pop() {
            let tracked = match question.finish() {
                Ok(tracked) => tracked,
                Err(error) => {
                    self.walked.around.unknown_tracking = Some(error.to_string());
                    self.walked.gaps.push(error.to_string());
                    continue;
                }
            };
            let root = self.workspace.root();
            let ignored: Vec<_> = self.walked.around.ignored.iter().map(|it| root.join(&it.path)).collect();
            for path in tracked.within(ignored.iter().map(PathBuf::as_path)) {
                let Some(found) = self.still_there(&path) else { continue };
                if rules::is_key(&path) {
                    self.walked.around.secrets.push(found);
                    continue;
                }
                self.walked.around.ignored.retain(|it| it.path != found.path);
                if found.kind.is_dir() {
                    self.descend(path, InForce::default());
                } else {
                    self.walked.files.push(found);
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
