//! Working out what a job's commands may reach, and with which variables.

mod borrowing;
mod builds;
mod cgo;
mod git;
mod live;
mod logins;
mod machine;
mod marked;
mod mounted;
mod moved;
mod old_tree;
mod outputs;
mod scene;
mod survey;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use tempfile::TempDir;

pub use borrowing::is_small;
pub use machine::{Machine, is_always_visible};
pub use scene::{Purpose, Scene};
pub use survey::Survey;

use super::patterns::Patterns;
use super::terms::Basis;
use super::view::{self, Fates, View};
use super::{Launch, SandboxError, Terms};
use crate::base::{Identity, create_private_folder, sha256_hex};
use crate::config::Config;
use crate::journal::Journal;
use crate::project::Authorship;
use crate::sandbox::at;
use crate::sandbox::loan::{Loan, LoanPath};
use crate::sandbox::placeholders::{self, Kind};
use crate::snapshot::Frozen;
use crate::workspace::{Source, Workspace};

/// What all the commands of one job share.
pub struct Layout {
    pub terms: Terms,
    pub machine: Machine,
    pub workspace: Workspace,
    pub frozen: Option<Frozen>,
    pub view: OnceLock<View>,
    readable: Patterns,
    writable: Patterns,
    pub journal: Journal,
    source: OnceLock<Source>,
    survey: OnceLock<Survey>,
    /// Stands in for the home and temporary folders where there are no mounts.
    private: OnceLock<TempDir>,
    /// The workspace's package folders in whose place a copy with no mounts has installed its own.
    renewed: Mutex<Vec<PathBuf>>,
}

impl Layout {
    pub fn new(terms: &Terms) -> Result<Self, SandboxError> {
        let mut terms = terms.clone();
        create_private_folder(&terms.folder()).map_err(at(terms.state.path()))?;
        terms.state = crate::base::StateFolder::at(terms.state.path().canonicalize()?);
        let config = Config { protect: terms.protect.clone(), ..Config::default() };
        let workspace = Workspace::open(&terms.root, &config, terms.config_path()).map_err(at(&terms.root))?;
        if Identity::of(&terms.root)?.workspace != terms.workspace_id {
            return Err(SandboxError::Setup("the workspace has been replaced since the job was asked for".into()));
        }
        let journal = Journal::new(&terms.state);
        let frozen = match &terms.basis {
            Basis::Live | Basis::ReadOnly => None,
            Basis::Isolated { snapshot } | Basis::DryRun { snapshot, .. } => {
                let unmounted = (!terms.mounts_snapshot()).then_some(&*terms.root);
                Some(Frozen::claim(&journal, &terms.state, &terms.workspace_id, snapshot, unmounted, terms.is_command)?)
            }
        };
        let machine = Machine::here();
        let patterns = |entries| Patterns::new(entries, &terms.root, machine.home.as_deref());
        Ok(Self {
            readable: patterns(&terms.config.readable),
            writable: patterns(&terms.config.writable),
            terms,
            machine,
            workspace,
            journal,
            frozen,
            view: OnceLock::new(),
            source: OnceLock::new(),
            survey: OnceLock::new(),
            private: OnceLock::new(),
            renewed: Mutex::default(),
        })
    }

    pub fn seen_root(&self) -> &Path {
        self.moved_copy().map_or(&self.terms.root, Frozen::tree)
    }

    /// Where the command finds `path`, which is named as it is in the live workspace.
    pub fn seen(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.terms.root).map_or(path.into(), |inside| joined(self.seen_root(), inside))
    }

    /// Where this process finds what the command was given for `path`.
    pub fn actual(&self, path: &Path) -> PathBuf {
        match (&self.frozen, path.strip_prefix(&self.terms.root)) {
            (Some(frozen), Ok(inside)) => joined(frozen.tree(), inside),
            _ => path.into(),
        }
    }

    /// The text that the command was given at `path`.
    pub fn read(&self, path: &Path) -> Option<String> {
        std::fs::read_to_string(Some(self.actual(path)).filter(|it| it.is_file())?).ok()
    }

    /// The text that a command has written to `path`, if an overlay holds that until the job ends.
    pub fn read_written(&self, path: &Path) -> Option<String> {
        let root = &self.terms.root;
        let file = self.view.get()?.upper(root).join(path.strip_prefix(root).ok()?);
        file.symlink_metadata().ok().filter(|it| it.is_file()).and_then(|_| std::fs::read_to_string(file).ok())
    }

    /// The live workspace's source as it was when the job first asked.
    pub fn source(&self) -> io::Result<&Source> {
        get_or_try(&self.source, || self.list_source())
    }

    pub fn list_source(&self) -> io::Result<Source> {
        Ok(self.workspace.source(&self.authorship()?, self.source.get()))
    }

    pub fn cwd(&self, launch: &Launch) -> PathBuf {
        joined(&self.terms.root, &launch.cwd)
    }

    pub fn survey(&self) -> io::Result<&Survey> {
        get_or_try(&self.survey, || Survey::of(self))
    }

    /// Notes what `program` last fetched for the project at `root`.
    pub fn stamp_file(&self, program: &str, root: &Path) -> PathBuf {
        let name = sha256_hex(format!("{program} {}", root.display()).as_bytes());
        self.terms.folder().join(format!("fetched-{}", &name[..16]))
    }

    /// The fates of a live run's changes, for a workspace that has `source`.
    pub fn fates<'a>(&'a self, source: &'a Source) -> Fates<'a> {
        Fates { workspace: &self.workspace, source, frozen: None, writable: &self.writable, is_dry_run: false }
    }

    /// The fates of this job's changes.
    pub fn own_fates<'a>(&'a self, source: &'a Source) -> Fates<'a> {
        Fates { frozen: self.frozen.as_ref(), is_dry_run: self.terms.is_dry_run(), ..self.fates(source) }
    }

    /// `path` relative to the workspace. One that lies outside stays absolute, and so is in no copy.
    pub fn inside<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.terms.root).unwrap_or(path)
    }

    fn is_closed(&self, path: &Path) -> bool {
        path.strip_prefix(&self.terms.root).is_ok_and(|inside| view::is_closed(&self.workspace, inside))
    }

    pub fn authorship(&self) -> io::Result<Authorship<'_>> {
        Authorship::of(&self.journal, &self.terms.state, &self.terms.workspace_id, &self.terms.root)
    }

    fn view(&self) -> io::Result<&View> {
        let Terms { state, workspace_id, root, basis, .. } = &self.terms;
        let in_place = matches!(basis, Basis::Live | Basis::Isolated { .. });
        get_or_try(&self.view, || View::open(state, workspace_id, root, in_place))
    }

    fn lend(&self, folder: &Path, mut expendable: Vec<PathBuf>) -> io::Result<Loan> {
        expendable.sort();
        // A command has a copy to itself, and one change to a protected path refuses them all.
        let reserved = |globs| if self.terms.is_command { Vec::new() } else { globs };
        Ok(Loan {
            folder: folder.into(),
            ledger: self.view()?.ledger()?,
            expendable: expendable.into_iter().map(LoanPath).collect(),
            shared: Vec::new(),
            reserved_names: reserved(view::reserved_names()),
            reserved_paths: reserved(self.workspace.protected_places()),
        })
    }

    /// What `patterns` name and is there. No link in the workspace is followed, since a cell could redirect it.
    fn granted(&self, patterns: &Patterns) -> io::Result<Vec<PathBuf>> {
        let is_redirected =
            |path: &PathBuf| path.starts_with(&self.terms.root) && path.canonicalize().is_ok_and(|real| real != *path);
        if let Some(path) = patterns.paths().iter().find(|it| is_redirected(it)) {
            return Err(io::Error::other(format!(
                "{} leads through a link in the workspace, which a validator could redirect; \
                 name its real path under [sandbox]",
                path.display()
            )));
        }
        let named = patterns.paths().iter().cloned().chain(patterns.matches());
        Ok(named.filter(|it| it.exists() && !is_redirected(it)).collect())
    }

    /// Makes a placeholder if need be. Says whether `path` can now be granted.
    fn ensure(&self, path: &Path, kind: Kind) -> bool {
        let is_direct = path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent));
        is_direct && placeholders::ensure(&self.terms.folder(), path, kind)
    }
}

/// `join`, without the slash that an empty `inside` would leave at the end.
fn joined(folder: &Path, inside: &Path) -> PathBuf {
    if inside.as_os_str().as_bytes().is_empty() { folder.into() } else { folder.join(inside) }
}

fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> io::Result<T>) -> io::Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
