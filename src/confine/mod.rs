//! Confinement of validators, commands and formatters.
//!
//! The host decides on [`Terms`]. Whoever runs the command opens a [`Sandbox`] on them, which works out what the
//! command may reach and hands that to a keeper to enforce.

mod changes;
mod closing;
mod environment;
mod fetch;
mod formatter;
mod hint;
mod install;
mod layout;
mod old_builds;
mod outside_source;
mod patterns;
mod terms;
mod times;
mod view;

use std::ffi::OsString;
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use closing::tidy_after_lost_jobs;
pub use formatter::format;
pub use old_builds::OldBuilds;
pub use terms::Terms;
pub use times::{Builder, Outset, has_changed_since};
pub use view::Leavings;

use crate::base::{Area, StateFolder, remove};
use crate::config::SandboxLevel;
use crate::sandbox::protocol::Blueprint;
use crate::sandbox::{Confined, Keeper, NotStarted, Protection, Streams, placeholders};
use crate::snapshot::SnapshotError;
use crate::workspace::{Source, Workspace};
use changes::Census;
use layout::{Layout, Purpose, Scene};

/// Why a command never started.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error(
        "the program `{0}` was not found, or the interpreter in its first line was not; install it, and if either \
         lies outside the workspace and the PATH, add its folder to `readable` under [sandbox]"
    )]
    ProgramNotFound(String),
    #[error("the sandbox could not be set up: {0}")]
    Setup(String),
    #[error(
        "sandbox.require is \"{required}\", but only the level \"{}\" is available here. {}",
        report.level, report.raise.as_deref().unwrap_or_default()
    )]
    BelowRequired { required: SandboxLevel, report: Protection },
    #[error("commands are turned off by `commands = false` under [sandbox]; use the validators, or ask a person")]
    CommandsOff,
    #[error(
        "no command can be confined here, so none is run, unless a trusted configuration has `commands = \"unconfined\"` \
         under [sandbox]. {}",
        .0.raise.as_deref().unwrap_or_default()
    )]
    CommandUnconfined(Protection),
    #[error("{0}")]
    DependenciesMissing(String),
    #[error("it was stopped while its dependencies were being fetched")]
    Interrupted,
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
}

impl SandboxError {
    pub fn failure_kind(&self) -> &'static str {
        match self {
            Self::ProgramNotFound(_) => "program_not_found",
            Self::Setup(_) | Self::BelowRequired { .. } | Self::CommandUnconfined(_) => "sandbox_unavailable",
            Self::CommandsOff => "commands_disabled",
            Self::DependenciesMissing(_) => "dependencies_missing",
            Self::Interrupted => "cancelled",
            Self::Snapshot(_) => "snapshot_failed",
        }
    }
}

impl From<NotStarted> for SandboxError {
    fn from(cause: NotStarted) -> Self {
        match cause {
            NotStarted::ProgramNotFound(program) => Self::ProgramNotFound(program),
            NotStarted::Failed(cause) => Self::Setup(cause),
        }
    }
}

impl From<io::Error> for SandboxError {
    fn from(error: io::Error) -> Self {
        Self::Setup(error.to_string())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub command: Vec<String>,
    /// Relative to the workspace.
    pub cwd: PathBuf,
    /// Set on top of the variables that are let through.
    pub env: Vec<(String, String)>,
}

impl Launch {
    /// The names of the programs that it may start, as far as its text shows.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.command.iter().flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && !"-_.+".contains(it)))
    }

    fn program_name(&self) -> &str {
        self.command.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default()
    }
}

/// Where the commands of one job run. Once the last of them has ended, [`Sandbox::close`] it.
pub struct Sandbox {
    layout: Layout,
    /// A command ran that could write anywhere.
    ran_unconfined: AtomicBool,
    has_installed: AtomicBool,
    has_downloaded: AtomicBool,
    /// For the copy of a command or of an unconfined validator, which is changed in place: how it stood before anything ran.
    census: OnceLock<Census>,
    /// What could not be put right after earlier jobs that were lost.
    inherited_troubles: Vec<String>,
}

impl Sandbox {
    pub fn open(terms: &Terms) -> Result<Self, SandboxError> {
        let mut sandbox = Self {
            layout: Layout::new(terms)?,
            ran_unconfined: false.into(),
            has_installed: false.into(),
            has_downloaded: false.into(),
            census: OnceLock::new(),
            inherited_troubles: Vec::new(),
        };
        sandbox.inherited_troubles = sandbox.recover_lost_jobs()?;
        Ok(sandbox)
    }

    /// Call it before the cell's first validator, so that `old_tree` sees nothing that is built from the edit.
    pub fn set_outputs_aside(&self, old_tree: &Terms) -> io::Result<()> {
        old_tree.old_outputs().map_or(Ok(()), |it| self.layout.set_outputs_aside(it))
    }

    /// Call it before the first command of a validator.
    pub fn correct_times(&self, may_run_make: bool) -> io::Result<Outset> {
        self.layout.correct_times(may_run_make)
    }

    /// Call it after the last, with the workspace's source as it is then.
    pub fn outdate_if_overtaken(&self, outset: &Outset, source: &Source) {
        self.layout.outdate_if_overtaken(outset, source);
    }

    /// The builds that are out of date now. The tree from before an edit has none, since it is given its own.
    pub fn old_builds(&self, may_run_make: bool) -> io::Result<OldBuilds> {
        if self.layout.terms.old_outputs().is_some() {
            Ok(OldBuilds::default())
        } else {
            OldBuilds::of(&self.layout, may_run_make)
        }
    }

    /// Call it after the last command, for what the workspace has built meanwhile.
    pub fn note_rival_build(&self, old_builds: &mut OldBuilds) {
        old_builds.note_rival(&self.layout);
    }

    /// Whether a later job on this private copy could take a build of the workspace's for its own.
    pub fn has_old_outputs(&self) -> bool {
        self.layout.terms.preparations_note().is_some() && self.layout.has_old_outputs()
    }

    /// Whether this is a copy whose source has no `folder`, which is relative to the workspace.
    pub fn lacks(&self, folder: &Path) -> bool {
        self.layout.frozen.as_ref().is_some_and(|it| !folder.as_os_str().is_empty() && !it.holds(folder))
    }

    pub fn workspace(&self) -> &Workspace {
        &self.layout.workspace
    }

    /// The workspace's path as the command sees it.
    pub fn root(&self) -> &Path {
        self.layout.seen_root()
    }

    /// The live workspace's source. It is listed once, for the job's audit and for all its commands.
    pub fn source(&self) -> io::Result<&Source> {
        self.layout.source()
    }

    /// The live workspace's source as it is now.
    pub fn list_source(&self) -> io::Result<Source> {
        self.layout.list_source()
    }

    /// Returns once the program is running.
    pub fn spawn(&self, launch: &Launch, streams: Streams) -> Result<Confined, SandboxError> {
        self.spawn_for(Purpose::Command, launch, streams)
    }

    /// As [`Sandbox::spawn`], for a command that changes nothing and may run beside another.
    pub fn ask(&self, launch: &Launch, streams: Streams) -> Result<Confined, SandboxError> {
        self.spawn_for(Purpose::Question, launch, streams)
    }

    /// The first half of [`Sandbox::spawn`], for a caller that has other work to do while the keeper loads.
    pub fn summon_keeper(&self, streams: Streams) -> io::Result<Keeper> {
        Keeper::start(&self.layout.terms.executable, Some(&self.layout.terms.folder()), streams)
    }

    /// The second half. The command's end tells what it did with `old_builds`.
    pub fn spawn_with(
        &self,
        keeper: Keeper,
        launch: &Launch,
        old_builds: &OldBuilds,
    ) -> Result<Confined, SandboxError> {
        self.instruct(keeper, Purpose::Command, launch, old_builds.watched(self.root()))
    }

    fn spawn_for(&self, purpose: Purpose, launch: &Launch, streams: Streams) -> Result<Confined, SandboxError> {
        self.instruct(self.summon_keeper(streams)?, purpose, launch, Vec::new())
    }

    fn instruct(
        &self,
        keeper: Keeper,
        purpose: Purpose,
        launch: &Launch,
        watched: Vec<OsString>,
    ) -> Result<Confined, SandboxError> {
        let terms = &self.layout.terms;
        // The keeper enters its namespaces meanwhile.
        self.layout.survey()?;
        let offer = keeper.offer()?;
        let report = Protection::of(&offer);
        let required = terms.least_level();
        if report.level < required {
            return Err(SandboxError::BelowRequired { required, report });
        }
        self.ran_unconfined.fetch_or(offer.level == SandboxLevel::None, Ordering::Relaxed);
        let blueprint = Blueprint { watched, ..Scene::new(&self.layout, launch, purpose, offer.level)?.blueprint()? };
        let is_unwatched_copy = offer.level == SandboxLevel::None && self.layout.frozen.is_some();
        if (terms.is_command || is_unwatched_copy) && !terms.mounts_snapshot() {
            self.census.get_or_init(|| Census::of(self.root()));
        }
        Ok(keeper.run(&blueprint, report)?)
    }
}

/// Removes what dead jobs left, and the caches of workspaces whose validators have not run for `unused_for`.
pub fn sweep(state: &StateFolder, unused_for: Duration) {
    view::sweep(state);
    for folder in state.area(Area::Sandbox).read_dir().into_iter().flatten().flatten() {
        let is_old = |it: &DirEntry| {
            it.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > unused_for))
        };
        let notes = folder.path().join(terms::PREPARATIONS).read_dir().into_iter().flatten().flatten();
        notes.filter(is_old).for_each(|it| drop(remove(&it.path())));
        let _ = placeholders::sweep(&folder.path(), unused_for);
    }
}
