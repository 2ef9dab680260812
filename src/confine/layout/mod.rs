//! Working out what a command may reach, and with which variables.

mod copy;
mod machine;
mod source;
mod survey;
mod writable;

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempDir;

pub use machine::{Machine, is_always_visible};
pub use survey::Survey;

use super::environment::{self, Connection, Environment};
use super::terms::View;
use super::{Launch, SandboxError, Terms};
use crate::base::create_private_folder;
use crate::config::{self, Config, SandboxLevel};
use crate::journal::Journal;
use crate::project::Authorship;
use crate::sandbox::at;
use crate::sandbox::protocol::{Blueprint, Ceilings};
use crate::sandbox::reach::{Grant, Reach};
use crate::snapshot::Frozen;
use crate::toolchains::{self, Download};
use crate::workspace::Source;
use crate::workspace::Workspace;

/// Where the workspace's own caches are mounted, since the state folder is hidden.
const CACHES: &str = "/var/cache";

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Command,
    /// It has the network and may fill the package cache, so it must run none of the project's code.
    Download(&'a Download),
}

pub struct Layout {
    pub terms: Terms,
    pub machine: Machine,
    workspace: Workspace,
    journal: Journal,
    frozen: Option<Frozen>,
    source: OnceLock<Source>,
    survey: OnceLock<Survey>,
    /// Stands in for the home and temporary folders where there are no mounts.
    private: OnceLock<TempDir>,
}

impl Layout {
    pub fn new(terms: &Terms) -> Result<Self, SandboxError> {
        let mut terms = terms.clone();
        create_private_folder(&terms.folder()).map_err(at(terms.state.path()))?;
        terms.state = crate::base::StateFolder::at(terms.state.path().canonicalize()?);
        let config = Config { protect: terms.protect.clone(), ..Config::default() };
        let workspace = Workspace::open(&terms.root, &config, terms.config_path.as_deref()).map_err(at(&terms.root))?;
        let journal = Journal::new(&terms.state);
        let frozen = match &terms.view {
            View::Live | View::ReadOnly => None,
            View::Isolated { snapshot } | View::DryRun { snapshot, .. } => {
                let unmounted = (!terms.mounts_snapshot()).then_some(&*terms.root);
                Some(Frozen::claim(&journal, &terms.state, &terms.workspace_id, snapshot, unmounted)?)
            }
        };
        Ok(Self {
            terms,
            machine: Machine::here(),
            workspace,
            journal,
            frozen,
            source: OnceLock::new(),
            survey: OnceLock::new(),
            private: OnceLock::new(),
        })
    }

    pub fn seen_root(&self) -> &Path {
        self.frozen.as_ref().filter(|_| !self.terms.mounts_snapshot()).map_or(&self.terms.root, Frozen::tree)
    }

    /// Where the command finds `path`, which is named as it is in the live workspace.
    pub fn seen(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.terms.root).map_or(path.into(), |inside| joined(self.seen_root(), inside))
    }

    /// Where this process finds what the command has for `path`.
    pub fn actual(&self, path: &Path) -> PathBuf {
        match (&self.frozen, path.strip_prefix(&self.terms.root)) {
            (Some(frozen), Ok(inside)) => joined(frozen.tree(), inside),
            _ => path.into(),
        }
    }

    /// The text that the command finds at `path`.
    pub fn read(&self, path: &Path) -> Option<String> {
        std::fs::read_to_string(Some(self.actual(path)).filter(|it| it.is_file())?).ok()
    }

    /// `path` relative to the workspace. One that lies outside stays absolute, and so is in no copy.
    fn inside<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.terms.root).unwrap_or(path)
    }

    fn authorship(&self) -> io::Result<Authorship<'_>> {
        Authorship::of(&self.journal, &self.terms.state, &self.terms.workspace_id, &self.terms.root)
    }

    /// The live workspace's source as it was when the job first asked.
    pub fn source(&self) -> io::Result<&Source> {
        get_or_try(&self.source, || self.list_source())
    }

    pub fn list_source(&self) -> io::Result<Source> {
        Ok(self.workspace.source(&self.authorship()?))
    }

    pub fn cwd(&self, launch: &Launch) -> PathBuf {
        joined(&self.terms.root, &launch.cwd)
    }

    pub fn survey(&self) -> io::Result<&Survey> {
        get_or_try(&self.survey, || Survey::of(self))
    }

    pub fn plan(
        &self,
        survey: &Survey,
        purpose: Purpose,
        launch: &Launch,
        level: SandboxLevel,
    ) -> io::Result<Blueprint> {
        let Self { terms, machine, .. } = self;
        let config = &terms.config;
        let connection = match purpose {
            Purpose::Download(_) => Connection::Fetch,
            Purpose::Command if config.network => Connection::Network,
            Purpose::Command => Connection::Offline,
        };
        let mut environment = environment::filter(std::env::vars_os(), connection, &config.env);
        let mut reach = machine.reach(&terms.root, launch.program_name(), level);
        machine.point_at_toolchains(&mut environment);
        survey.outside.iter().for_each(|path| reach.follow(path, Grant::Read));
        reach.set(terms.state.path(), Grant::Hidden);
        self.add_private_folders(&mut reach, &mut environment, level)?;
        self.add_source(&mut reach, &mut environment, survey, purpose, launch)?;
        if let Purpose::Download(download) = purpose {
            download.readable.iter().for_each(|path| reach.follow(path, Grant::Read));
            download.writable.iter().for_each(|path| reach.follow(path, Grant::Write));
            environment.retain(|name, _| !download.withheld.iter().any(|it| name == it));
        } else {
            machine.hide_credentials(&mut reach);
        }
        self.add_configured(&mut reach)?;
        if connection == Connection::Offline {
            environment.extend(toolchains::pairs(|it| it.offline_settings).map(|(k, v)| (k.into(), v.into())));
        }
        let cwd = match purpose {
            Purpose::Download(download) if download.runs_outside => "/".into(),
            _ => self.seen(&self.cwd(launch)),
        };
        let user = rustix::process::geteuid();
        let acts_for_owner = user.is_root() && terms.root.metadata()?.uid() != user.as_raw();
        if acts_for_owner {
            // Git would refuse another user's repository, and the user's own exception is hidden.
            let safe = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "safe.directory"), ("GIT_CONFIG_VALUE_0", "*")];
            environment.extend(safe.map(|(name, value)| (name.into(), value.into())));
        }
        environment.insert("PWD".into(), cwd.clone().into());
        environment.extend(launch.env.iter().map(|(name, value)| (name.into(), value.into())));
        Ok(Blueprint {
            command: launch.command.clone(),
            cwd,
            environment: environment.into_iter().collect(),
            rules: reach.into_rules(),
            network: connection != Connection::Offline,
            acts_for_owner,
            limits: Ceilings { memory_mib: config.memory_mib, cpu_secs: config.cpu_secs, processes: config.processes },
        })
    }

    fn add_private_folders(
        &self,
        reach: &mut Reach,
        environment: &mut Environment,
        level: SandboxLevel,
    ) -> io::Result<()> {
        for (variable, name) in toolchains::pairs(|it| it.own_caches) {
            let cache = self.terms.folder().join(name);
            create_private_folder(&cache)?;
            let (seen, grant) = match level {
                SandboxLevel::Full => (Path::new(CACHES).join(name), Grant::WriteTo(cache)),
                _ => (cache, Grant::Write),
            };
            reach.set(&seen, grant);
            environment.insert(variable.into(), seen.into());
        }
        let (home, temporary) = if level == SandboxLevel::Full {
            // The folders on the way to the workspace must not be the command's to fill or rename.
            let is_temporary = |folder: &Path| reach.governing(folder) == Some(&Grant::Temporary);
            let way = self
                .terms
                .root
                .ancestors()
                .skip(1)
                .take_while(|it| is_temporary(it) && Some(*it) != self.machine.home.as_deref());
            if let Some(topmost) = way.filter(|it| it.parent().is_some_and(is_temporary)).last() {
                reach.set(topmost, Grant::Hidden);
            }
            let temporary = PathBuf::from(if self.terms.root == Path::new("/tmp") { "/var/tmp" } else { "/tmp" });
            (self.machine.home.clone().filter(|it| it.is_dir()).unwrap_or_else(|| temporary.clone()), temporary)
        } else {
            let private = get_or_try(&self.private, || self.machine.private_folder())?.path().canonicalize()?;
            reach.set(&private, Grant::Write);

            let own_home = self.machine.home.clone().filter(|_| level == SandboxLevel::None);
            (own_home.unwrap_or_else(|| private.join("home")), private.join("tmp"))
        };
        environment.extend([("HOME", home), ("TMPDIR", temporary)].map(|(k, v)| (k.into(), v.into())));
        Ok(())
    }

    /// The trusted `readable` and `writable` keys, and then what not even they can open.
    fn add_configured(&self, reach: &mut Reach) -> io::Result<()> {
        let Terms { root, config, state, .. } = &self.terms;
        let readable = config.readable.iter().map(|path| (path, Grant::Read));
        for (path, grant) in readable.chain(config.writable.iter().map(|path| (path, Grant::Write))) {
            let path = match (path.strip_prefix("~"), &self.machine.home) {
                (Ok(inside), Some(home)) => joined(home, inside),
                _ => toolchains::normalized(&root.join(path)),
            };
            if !path.starts_with(root) {
                if !path.canonicalize().is_ok_and(|it| it.starts_with(state.path())) {
                    reach.follow(&path, grant);
                }
            } else if path.canonicalize().is_ok_and(|real| real != path) {
                return Err(io::Error::other(format!(
                    "{} leads through a link in the workspace, which a validator could redirect; \
                     name its real path under [sandbox]",
                    path.display()
                )));
            } else {
                self.add_configured_inside(reach, &path, grant)?;
            }
        }
        let repository = &self.terms.repository_root;
        let always_kept = [repository.join(".git"), root.join(config::FILE_NAME), root.join(".cargo")];
        always_kept.iter().chain(&self.terms.config_path).for_each(|path| reach.freeze(path));
        reach.freeze(&self.terms.executable);
        Ok(())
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
