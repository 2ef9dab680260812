//! Working out what a command may reach, and with which variables.

mod authorship;
mod copy;
mod git;
mod ignore_rules;
mod machine;
pub mod manifests;
mod source;
mod survey;
mod writable;

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempDir;

pub use machine::{Machine, is_always_visible};
pub use survey::Survey;

use super::environment::{self, Environment, Needs};
use super::policy::View;
use super::protocol::{Limits, Plan};
use super::reach::{Grant, Reach};
use super::{Launch, Policy, SandboxError, at};
use crate::config::{self, Config, SandboxLevel};
use crate::journal::Journal;
use crate::snapshot::Frozen;
use crate::state::create_private_folder;
use crate::workspace::Workspace;
use authorship::Authorship;

/// Where the workspace's Go build cache is mounted, since the state folder is hidden.
const GO_CACHE: &str = "/var/cache/go-build";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Command,
    /// It has the network and may fill the package cache, so it must run none of the project's code.
    Download(Ecosystem),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ecosystem {
    Cargo,
    Go,
}

pub struct Layout {
    pub policy: Policy,
    pub machine: Machine,
    workspace: Workspace,
    journal: Journal,
    frozen: Option<Frozen>,
    survey: OnceLock<Survey>,
    /// Stands in for the home and temporary folders where there are no mounts.
    private: OnceLock<TempDir>,
}

impl Layout {
    pub fn new(policy: &Policy) -> Result<Self, SandboxError> {
        let mut policy = policy.clone();
        create_private_folder(&policy.folder()).map_err(at(&policy.state))?;
        policy.state = policy.state.canonicalize()?;
        let config = Config { protect: policy.protect.clone(), ..Config::default() };
        let workspace =
            Workspace::open(&policy.root, &config, policy.config_path.as_deref()).map_err(at(&policy.root))?;
        let journal = Journal::new(&policy.state);
        let frozen = match &policy.view {
            View::Live | View::ReadOnly => None,
            View::Isolated { snapshot } | View::DryRun { snapshot, .. } => {
                let unmounted = (!policy.mounts_snapshot()).then_some(&*policy.root);
                Some(Frozen::claim(&journal, &policy.state, &policy.workspace_id, snapshot, unmounted)?)
            }
        };
        Ok(Self {
            policy,
            machine: Machine::here(),
            workspace,
            journal,
            frozen,
            survey: OnceLock::new(),
            private: OnceLock::new(),
        })
    }

    pub fn seen_root(&self) -> &Path {
        self.frozen.as_ref().filter(|_| !self.policy.mounts_snapshot()).map_or(&self.policy.root, Frozen::tree)
    }

    /// Where the command finds `path`, which is named as it is in the live workspace.
    pub fn seen(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.policy.root).map_or(path.into(), |inside| joined(self.seen_root(), inside))
    }

    /// Where this process finds what the command has for `path`.
    pub fn actual(&self, path: &Path) -> PathBuf {
        match (&self.frozen, path.strip_prefix(&self.policy.root)) {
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
        path.strip_prefix(&self.policy.root).unwrap_or(path)
    }

    fn authorship(&self) -> Authorship<'_> {
        Authorship { journal: &self.journal, root: &self.policy.root, workspace_id: &self.policy.workspace_id }
    }

    pub fn cwd(&self, launch: &Launch) -> PathBuf {
        joined(&self.policy.root, &launch.cwd)
    }

    pub fn survey(&self) -> io::Result<&Survey> {
        get_or_try(&self.survey, || Survey::of(self))
    }

    pub fn plan(&self, survey: &Survey, purpose: Purpose, launch: &Launch, level: SandboxLevel) -> io::Result<Plan> {
        let Self { policy, machine, .. } = self;
        let config = &policy.config;
        let needs = match purpose {
            Purpose::Download(_) => Needs::Fetch,
            Purpose::Command if config.network => Needs::Network,
            Purpose::Command => Needs::Build,
        };
        let mut environment = environment::filter(std::env::vars_os(), needs, &config.env);
        let mut reach = machine.reach(&policy.root, launch.program_name(), level);
        machine.point_at_toolchains(&mut environment);
        survey.outside.iter().for_each(|path| reach.follow(path, Grant::Read));
        reach.set(&policy.state, Grant::Hidden);
        self.add_private_folders(&mut reach, &mut environment, level)?;
        self.add_source(&mut reach, &mut environment, survey, purpose, launch)?;
        if let Purpose::Download(ecosystem) = purpose {
            machine.open_package_cache(&mut reach, ecosystem)?;
            // Go notes checksums under it, and its default is in the private home folder.
            environment.remove(OsStr::new("GOPATH"));
        } else {
            machine.hide_credentials(&mut reach);
        }
        self.add_configured(&mut reach)?;
        if needs == Needs::Build {
            environment.extend([("CARGO_NET_OFFLINE", "true"), ("GOPROXY", "off")].map(|(k, v)| (k.into(), v.into())));
        }
        let cwd =
            if purpose == Purpose::Download(Ecosystem::Cargo) { "/".into() } else { self.seen(&self.cwd(launch)) };
        let user = rustix::process::geteuid();
        let acts_for_owner = user.is_root() && policy.root.metadata()?.uid() != user.as_raw();
        if acts_for_owner {
            // Git would refuse another user's repository, and the user's own exception is hidden.
            let safe = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "safe.directory"), ("GIT_CONFIG_VALUE_0", "*")];
            environment.extend(safe.map(|(name, value)| (name.into(), value.into())));
        }
        environment.insert("PWD".into(), cwd.clone().into());
        environment.extend(launch.env.iter().map(|(name, value)| (name.into(), value.into())));
        Ok(Plan {
            command: launch.command.clone(),
            cwd,
            environment: environment.into_iter().collect(),
            rules: reach.into_rules(),
            network: needs != Needs::Build,
            acts_for_owner,
            limits: Limits { memory_mib: config.memory_mib, cpu_secs: config.cpu_secs, processes: config.processes },
        })
    }

    fn add_private_folders(
        &self,
        reach: &mut Reach,
        environment: &mut Environment,
        level: SandboxLevel,
    ) -> io::Result<()> {
        // Not the user's own cache: an entry forged there would end up in their other builds.
        let mut go_cache = self.policy.folder().join("go-build");
        create_private_folder(&go_cache)?;
        let (home, temporary) = if level == SandboxLevel::Full {
            reach.set(GO_CACHE, Grant::WriteTo(std::mem::replace(&mut go_cache, GO_CACHE.into())));
            // The folders on the way to the workspace must not be the command's to fill or rename.
            let is_temporary = |folder: &Path| reach.governing(folder) == Some(&Grant::Temporary);
            let way = self
                .policy
                .root
                .ancestors()
                .skip(1)
                .take_while(|it| is_temporary(it) && Some(*it) != self.machine.home.as_deref());
            if let Some(topmost) = way.filter(|it| it.parent().is_some_and(is_temporary)).last() {
                reach.set(topmost, Grant::Hidden);
            }
            let temporary = PathBuf::from(if self.policy.root == Path::new("/tmp") { "/var/tmp" } else { "/tmp" });
            (self.machine.home.clone().filter(|it| it.is_dir()).unwrap_or_else(|| temporary.clone()), temporary)
        } else {
            let private = get_or_try(&self.private, || self.machine.private_folder())?.path().canonicalize()?;
            reach.set(&private, Grant::Write);
            reach.set(&go_cache, Grant::Write);
            let own_home = self.machine.home.clone().filter(|_| level == SandboxLevel::None);
            (own_home.unwrap_or_else(|| private.join("home")), private.join("tmp"))
        };
        environment
            .extend([("HOME", home), ("TMPDIR", temporary), ("GOCACHE", go_cache)].map(|(k, v)| (k.into(), v.into())));
        Ok(())
    }

    /// The trusted `readable` and `writable` keys, and then what not even they can open.
    fn add_configured(&self, reach: &mut Reach) -> io::Result<()> {
        let Policy { root, config, state, .. } = &self.policy;
        let readable = config.readable.iter().map(|path| (path, Grant::Read));
        for (path, grant) in readable.chain(config.writable.iter().map(|path| (path, Grant::Write))) {
            let path = match (path.strip_prefix("~"), &self.machine.home) {
                (Ok(inside), Some(home)) => joined(home, inside),
                _ => manifests::normalized(&root.join(path)),
            };
            if !path.starts_with(root) {
                if !path.canonicalize().is_ok_and(|it| it.starts_with(state)) {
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
        let repository = &self.policy.repository_root;
        let always_kept = [repository.join(".git"), root.join(config::FILE_NAME), root.join(".cargo")];
        always_kept.iter().chain(&self.policy.config_path).for_each(|path| reach.freeze(path));
        reach.freeze(&self.policy.executable);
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
