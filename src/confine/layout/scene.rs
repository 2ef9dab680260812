//! The blueprint of one command.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::builds::Builds;
use super::logins::git_settings;
use super::{Layout, Survey, get_or_try};
use crate::base::{create_private_folder, random_id};
use crate::config::{self, SandboxLevel};
use crate::confine::Launch;
use crate::confine::environment::{self, Connection, Environment};
use crate::confine::terms::Basis;
use crate::sandbox::loan::Loan;
use crate::sandbox::protocol::{Blueprint, Ceilings};
use crate::sandbox::reach::{Grant, Reach};
use crate::toolchains::{self, Download};

/// Where the workspace's own caches are mounted, since the state folder is hidden.
const CACHES: &str = "/var/cache";

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Command,
    /// It changes nothing in the workspace, and so may run beside a command.
    Question,
    /// It has the network and may fill the package cache, so it must run none of the project's code.
    Download(&'a Download),
}

pub struct Scene<'a> {
    pub(super) layout: &'a Layout,
    pub(super) survey: &'a Survey,
    pub(super) builds: Builds,
    pub(super) launch: &'a Launch,
    pub(super) level: SandboxLevel,
    pub(super) may_write: bool,
    purpose: Purpose<'a>,
}

impl<'a> Scene<'a> {
    pub fn new(layout: &'a Layout, launch: &'a Launch, purpose: Purpose<'a>, level: SandboxLevel) -> io::Result<Self> {
        let survey = layout.survey()?;
        let may_write = layout.terms.basis != Basis::ReadOnly && !matches!(purpose, Purpose::Question);
        let builds = layout.builds(survey, &layout.cwd(launch))?;
        Ok(Self { layout, survey, builds, launch, level, may_write, purpose })
    }

    pub fn blueprint(&self) -> io::Result<Blueprint> {
        let Self { layout, launch, .. } = self;
        let (terms, config) = (&layout.terms, &layout.terms.config);
        let connection = match self.purpose {
            Purpose::Download(_) => Connection::Fetch,
            _ if config.network => Connection::Network,
            _ => Connection::Offline,
        };
        let mut environment = environment::filter(std::env::vars_os(), connection, &config.env);
        layout.machine.point_at_toolchains(&mut environment);
        let mut reach = layout.machine.reach(&terms.root, launch, self.level);
        self.survey.outside.iter().for_each(|path| reach.follow(path, Grant::Read));
        reach.set(terms.state.path(), Grant::Hidden);
        self.add_private_folders(&mut reach, &mut environment)?;
        self.add_outside(&mut reach, &mut environment)?;
        self.prepare_old_tree()?;
        let loan = self.add_workspace(&mut reach)?;
        self.leave_removed_folders_to_the_view(&mut reach);
        self.add_guards(&mut reach)?;
        if connection == Connection::Offline {
            environment.extend(toolchains::pairs(|it| it.offline_settings).map(|(k, v)| (k.into(), v.into())));
        }
        let cwd = match self.purpose {
            Purpose::Download(download) if download.runs_outside => "/".into(),
            _ => layout.seen(&layout.cwd(launch)),
        };
        let user = rustix::process::geteuid();
        // An archive that root unpacks keeps its owners, so a workspace may be another's only in part.
        let mut owners =
            layout.source()?.files.entries.iter().map(|it| it.metadata.uid()).chain([terms.root.metadata()?.uid()]);
        let acts_for_owner = user.is_root() && owners.any(|it| it != user.as_raw());
        if acts_for_owner {
            // Git would refuse another user's repository, and the user's own exception is hidden.
            let safe = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "safe.directory"), ("GIT_CONFIG_VALUE_0", "*")];
            environment.extend(safe.map(|(name, value)| (name.into(), value.into())));
        }
        // A view is a file system of its own, and git would look for no repository above it.
        environment.insert("GIT_DISCOVERY_ACROSS_FILESYSTEM".into(), "1".into());
        environment.insert("PWD".into(), cwd.clone().into());
        environment.extend(launch.env.iter().map(|(name, value)| (name.into(), value.into())));
        layout.name_c_source(&mut environment)?;
        if let Some(frozen) = layout.moved_copy() {
            self.redirect(frozen, &mut environment)?;
        }
        Ok(Blueprint {
            command: launch.command.clone(),
            cwd,
            environment: environment.into_iter().collect(),
            rules: reach.into_rules(),
            loan,
            network: connection != Connection::Offline,
            acts_for_owner,
            limits: Ceilings { memory_mib: config.memory_mib, cpu_secs: config.cpu_secs, processes: config.processes },
            watched: Vec::new(),
        })
    }

    fn add_private_folders(&self, reach: &mut Reach, environment: &mut Environment) -> io::Result<()> {
        let Layout { terms, machine, private, .. } = self.layout;
        for (variable, name) in toolchains::pairs(|it| it.own_caches) {
            let cache = terms.folder().join(name);
            create_private_folder(&cache)?;
            let (seen, grant) = match self.level {
                SandboxLevel::Full => (Path::new(CACHES).join(name), Grant::WriteTo(cache)),
                _ => (cache, Grant::Write),
            };
            reach.set(&seen, grant);
            environment.insert(variable.into(), seen.into());
        }
        for (name, text) in toolchains::pairs(|it| it.cache_settings).filter(|it| !terms.folder().join(it.0).exists()) {
            fs_err::write(terms.folder().join(name), format!("{text}\n"))?;
        }
        let (home, temporary) = if self.level == SandboxLevel::Full {
            // The folders on the way to the workspace must not be the command's to fill or rename.
            let is_temporary = |folder: &Path| reach.governing(folder) == Some(&Grant::Temporary);
            let way = terms.root.ancestors().skip(1);
            // Tools keep their caches in these, even if the workspace lies there too.
            let at_home =
                |home: &PathBuf| ["", ".cache", ".config", ".local", ".local/share"].map(|name| home.join(name));
            let way =
                way.take_while(|it| is_temporary(it) && !machine.home.iter().flat_map(at_home).any(|own| own == *it));
            if let Some(topmost) = way.filter(|it| it.parent().is_some_and(is_temporary)).last() {
                reach.set(topmost, Grant::Hidden);
            }
            let temporary = PathBuf::from(if terms.root == Path::new("/tmp") { "/var/tmp" } else { "/tmp" });
            (machine.home.clone().filter(|it| it.is_dir()).unwrap_or_else(|| temporary.clone()), temporary)
        } else {
            let private = get_or_try(private, || machine.private_folder())?.path().canonicalize()?;
            reach.set(&private, Grant::Write);
            let own_home = machine.home.clone().filter(|_| self.level == SandboxLevel::None);
            (own_home.unwrap_or_else(|| private.join("home")), private.join("tmp"))
        };
        environment.extend([("HOME", home), ("TMPDIR", temporary)].map(|(k, v)| (k.into(), v.into())));
        Ok(())
    }

    /// What a download needs, and what the trusted keys open outside the workspace.
    fn add_outside(&self, reach: &mut Reach, environment: &mut Environment) -> io::Result<()> {
        let Layout { terms, readable, writable, .. } = self.layout;
        if let Purpose::Download(download) = self.purpose {
            download.readable.iter().for_each(|path| reach.follow(path, Grant::Read));
            download.writable.iter().for_each(|path| reach.follow(path, Grant::Write));
            environment.retain(|name, _| !download.withheld.iter().any(|it| name == it));
            // An active environment puts programs on the PATH that a validator can replace.
            let programs = std::env::var_os("PATH").unwrap_or_default();
            let others = std::env::split_paths(&programs).filter(|it| it.is_absolute() && !it.starts_with(&terms.root));
            environment.insert("PATH".into(), std::env::join_paths(others).map_err(io::Error::other)?);
            let temporary = PathBuf::from(environment.get(OsStr::new("TMPDIR")).cloned().unwrap_or_default());
            environment.extend(download.throwaway_folder.map(|name| (name.into(), temporary.join(random_id()).into())));
        }
        let is_outside = |path: &PathBuf| {
            !path.starts_with(&terms.root) && !path.canonicalize().is_ok_and(|it| it.starts_with(terms.state.path()))
        };
        self.layout.granted(readable)?.into_iter().filter(is_outside).for_each(|it| reach.follow(&it, Grant::Read));
        self.layout
            .granted(writable)?
            .into_iter()
            .filter(is_outside)
            .for_each(|it| reach.follow(&it, super::live::writing(&it)));
        Ok(())
    }

    fn add_workspace(&self, reach: &mut Reach) -> io::Result<Option<Loan>> {
        match &self.layout.frozen {
            None => self.show_live(reach),
            Some(frozen) if self.layout.terms.mounts_snapshot() => self.show_mounted(frozen, reach).map(|()| None),
            Some(frozen) => self.show_moved(frozen, reach),
        }
    }

    /// An earlier command of the job may have removed an output folder. A rule for the old one would hide the new one.
    fn leave_removed_folders_to_the_view(&self, reach: &mut Reach) {
        let Some(view) = self.layout.view.get() else { return };
        let is_gone = |path: &Path, inside: &Path| match self.level {
            SandboxLevel::Full => view.has_removed(inside),
            _ => path.symlink_metadata().is_err(),
        };
        reach.withdraw_folders(|path| path.strip_prefix(&self.layout.terms.root).is_ok_and(|it| is_gone(path, it)));
    }

    /// Secrets, credentials, and what not even the trusted keys make writable.
    fn add_guards(&self, reach: &mut Reach) -> io::Result<()> {
        let Self { layout, survey, .. } = self;
        let Layout { terms, machine, readable, writable, .. } = layout;
        let is_opened = |path: &Path| readable.names(path) || writable.names(path);
        // What a command does to its copy of a protected file is seen afterwards, and refuses all its changes.
        let is_judged_later =
            |path: &Path| terms.is_command && layout.frozen.as_ref().is_some_and(|it| it.holds(layout.inside(path)));
        survey
            .guarded
            .iter()
            .filter(|it| !writable.names(it) && !is_judged_later(it))
            .for_each(|path| reach.freeze(path));
        survey.secrets.iter().for_each(|path| reach.set(path, Grant::Secret));
        let mut settings = survey.git_folder.as_deref().map(git_settings).unwrap_or_default();
        if !matches!(self.purpose, Purpose::Download(_)) {
            machine.credentials().iter().filter(|it| !is_opened(it)).for_each(|it| reach.follow(it, Grant::Secret));
            settings.extend(toolchains::installations().flat_map(|it| it.settings));
        }
        let root = &terms.root;
        let fixed = [terms.repository_root.join(".git"), root.join(config::FILE_NAME), root.join(".cargo")];
        fixed
            .iter()
            .chain([&terms.executable])
            .map(PathBuf::as_path)
            .chain(terms.config_path())
            .filter(|path| !is_judged_later(path))
            .for_each(|path| reach.freeze(path));
        settings.iter().filter(|it| !is_opened(it)).try_for_each(|path| layout.withhold_logins(reach, path))
    }
}
