//! Getting missing dependencies before a command that has no network needs them.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::layout::Purpose;
use super::terms::Basis;
use super::{Launch, Sandbox, SandboxError, Streams};
use crate::base::hex;
use crate::base::poll::is_readable;
use crate::toolchains;
use crate::toolchains::{Download, PackageManager, Shortage, package_managers};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const PATIENCE_CHECKED_EVERY: Duration = Duration::from_millis(50);
const QUOTED_BYTES: usize = 1500;

/// What a step printed, if it failed.
type Complaint = Option<String>;

pub(super) struct Fetch<'a> {
    pub sandbox: &'a Sandbox,
    pub launch: &'a Launch,
    give_up: &'a mut dyn FnMut() -> bool,
    deadline: Instant,
}

impl Sandbox {
    /// Fetches what `launch` needs, if it may run a package manager. `give_up` is asked every 50 ms.
    pub fn fetch(&self, launch: &Launch, give_up: &mut dyn FnMut() -> bool) -> Result<(), SandboxError> {
        let mut fetch = Fetch { sandbox: self, launch, give_up, deadline: Instant::now() + TIME_LIMIT };
        if self.layout.terms.basis == Basis::ReadOnly {
            return Ok(());
        }
        // After the first command, the view may hold settings that nobody has looked at.
        if !self.has_installed.swap(true, Ordering::Relaxed) {
            toolchains::installers().try_for_each(|installer| fetch.install(installer))?;
        }
        for manager in package_managers() {
            let may_run_it =
                matches!(launch.program_name(), "make" | "just") || launch.words().any(|it| it == manager.program);
            let needs_none =
                launch.command.get(1).is_some_and(|verb| manager.fetching.needless_for.contains(&verb.as_str()));
            if !may_run_it || needs_none {
                continue;
            }
            match fetch.run(manager) {
                // A script may never get to that program, and will say so itself if it does.
                Err(SandboxError::DependenciesMissing(_) | SandboxError::ProgramNotFound(_))
                    if launch.program_name() != manager.program => {}
                fetched => fetched?,
            }
        }
        Ok(())
    }
}

impl Fetch<'_> {
    fn run(&mut self, manager: &PackageManager) -> Result<(), SandboxError> {
        let (layout, fetching) = (&self.sandbox.layout, &manager.fetching);
        let Some(root) = layout.project_root(manager, &layout.cwd(self.launch), layout.survey()?) else {
            return Ok(());
        };
        let stamp_file = layout.stamp_file(manager.program, &root);
        if fs::read_to_string(&stamp_file).ok() == Some(self.stamp(manager, &root)?) {
            return Ok(());
        }
        // If it cannot be made, the command says so.
        let _ = (fetching.needed_folder)().map(fs::create_dir_all);
        let lock = self.locking_flag(manager);
        if let Some(complaint) = self.offline(fetching.check, lock)? {
            let is_out_of_date = lock.is_some_and(|it| complaint.contains(it));
            if is_out_of_date || !fetching.lacking.iter().any(|sign| complaint.contains(sign)) {
                return Ok(());
            }
            if let Some(obstacle) = self.download(manager, &root, &complaint)? {
                let suffices = match fetching.lesser_check {
                    Some(check) => self.offline(check, lock)?.is_none(),
                    None => false,
                };
                if !suffices {
                    return Err(SandboxError::DependenciesMissing(obstacle));
                }
            } else {
                self.sandbox.has_downloaded.store(true, Ordering::Relaxed);
            }
        }
        // A download may have mended a lock file that goes with this job. Without the stamp, the next only checks again.
        if !self.sandbox.has_downloaded.load(Ordering::Relaxed) {
            let _ = fs::write(stamp_file, self.stamp(manager, &root)?);
        }
        Ok(())
    }

    /// Changes with whatever decides which packages are needed, and with the cache that holds them.
    fn stamp(&self, manager: &PackageManager, root: &Path) -> Result<String, SandboxError> {
        let layout = &self.sandbox.layout;
        let survey = layout.survey()?;
        let inputs = manager.fetching.inputs.iter().chain([&manager.manifest]).map(|name| root.join(name));
        let outside = survey.outside.iter().map(|it| it.join(manager.manifest));
        let mut stamp = Sha256::new();
        for file in inputs.chain(survey.manifests.iter().cloned()).chain(outside) {
            stamp.update(Sha256::digest(layout.read(&file).unwrap_or_default()));
        }
        for cache in (manager.fetching.caches)() {
            stamp.update(format!("{:?}", fs::metadata(cache).ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))));
        }
        Ok(hex(&stamp.finalize()))
    }

    /// Says what stood in the way, if anything did.
    fn download(&mut self, manager: &PackageManager, root: &Path, complaint: &str) -> Result<Complaint, SandboxError> {
        let (layout, by_hand) = (&self.sandbox.layout, manager.fetching.by_hand);
        if !layout.terms.config.fetch {
            return Ok(Some(format!(
                "dependencies are missing, and `fetch` is off under [sandbox]; \
                 run `{by_hand}` yourself, or turn it on\n{complaint}"
            )));
        }
        let cwd = layout.cwd(self.launch);
        let shortage =
            Shortage { root, cwd: &cwd, complaint, read: &|path| layout.read(path), seen: &|path| layout.seen(path) };
        let mut download = (manager.fetching.download)(&shortage)?;
        download.command.extend(self.locking_flag(manager).map(String::from));
        let launch = Launch {
            command: download.command.clone(),
            cwd: self.launch.cwd.clone(),
            env: download.environment.clone(),
        };
        let complaint = self.download_with(&download, launch)?;
        Ok(complaint
            .map(|it| format!("dependencies are missing, and fetching them failed; run `{by_hand}` yourself\n{it}")))
    }

    pub(super) fn download_with(&mut self, download: &Download, mut launch: Launch) -> Result<Complaint, SandboxError> {
        launch.env.push(("GIT_TERMINAL_PROMPT".into(), "0".into()));
        self.step(Purpose::Download(download), &launch)
    }

    /// Set if the command insists on the lock file as it is. To bring that up to date first would make it pass.
    fn locking_flag(&self, manager: &PackageManager) -> Option<&'static str> {
        let (layout, flags) = (&self.sandbox.layout, manager.fetching.locking_flags);
        let names: &[_] = match self.launch.program_name() {
            "make" => &["GNUmakefile", "makefile", "Makefile"],
            "just" => &["justfile", "Justfile"],
            _ => &[],
        };
        let rules = names.iter().find_map(|it| layout.read(&layout.cwd(self.launch).join(it))).unwrap_or_default();
        // `cargo install --locked` speaks of another project's lock file.
        let is_in_rules = |flag: &str| rules.lines().any(|it| it.contains(flag) && !it.contains("install"));
        let is_given = |flag: &&str| self.launch.words().any(|it| it == *flag) || is_in_rules(flag);
        flags.first().copied().filter(|_| flags.iter().any(is_given))
    }

    fn offline(&mut self, command: &str, flag: Option<&str>) -> Result<Complaint, SandboxError> {
        self.offline_in(self.launch.cwd.clone(), command.split(' ').chain(flag).map(String::from).collect())
    }

    pub(super) fn offline_in(&mut self, cwd: PathBuf, command: Vec<String>) -> Result<Complaint, SandboxError> {
        let env =
            toolchains::pairs(|it| it.offline_settings).map(|(name, value)| (name.into(), value.into())).collect();
        self.step(Purpose::Command, &Launch { command, cwd, env })
    }

    /// Runs `command` on the live files, where it can change nothing and leaves this job's view as it is.
    pub(super) fn ask_workspace(&mut self, cwd: PathBuf, command: Vec<String>) -> Result<Complaint, SandboxError> {
        let sandbox = &Sandbox::open(&self.sandbox.layout.terms.read_only())?;
        Fetch { sandbox, launch: self.launch, give_up: self.give_up, deadline: self.deadline }.offline_in(cwd, command)
    }

    fn step(&mut self, purpose: Purpose, launch: &Launch) -> Result<Complaint, SandboxError> {
        let mut log: File = tempfile::tempfile_in(self.sandbox.layout.terms.folder())?;
        // pnpm and Yarn complain on stdout, where a check prints only its listing.
        let stdout = if matches!(purpose, Purpose::Download(_)) { log.try_clone()?.into() } else { Stdio::null() };
        let streams = Streams { stdin: Stdio::null(), stdout, stderr: log.try_clone()?.into() };
        let running = self.sandbox.spawn_for(purpose, launch, streams)?;
        while !is_readable(&running, PATIENCE_CHECKED_EVERY) {
            if (self.give_up)() {
                return Err(SandboxError::Interrupted);
            }
            if Instant::now() > self.deadline {
                return Ok(Some(format!("it had not finished after {} s", TIME_LIMIT.as_secs())));
            }
        }
        if running.wait()?.status.success() {
            return Ok(None);
        }
        let (length, mut tail) = (log.stream_position()?, Vec::new());
        log.seek(std::io::SeekFrom::Start(length.saturating_sub(QUOTED_BYTES as u64)))?;
        log.read_to_end(&mut tail)?;
        Ok(Some(String::from_utf8_lossy(&tail).trim().to_owned()))
    }
}
