//! Getting missing dependencies before a command that has no network needs them.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::layout::{Ecosystem, Purpose, manifests};
use super::policy::View;
use super::{Launch, Sandbox, SandboxError, Streams};
use crate::poll::is_readable;
use crate::util::{hex, sha256_hex};

const TIME_LIMIT: Duration = Duration::from_secs(600);
const PATIENCE_CHECKED_EVERY: Duration = Duration::from_millis(50);
const QUOTED_BYTES: usize = 1500;
/// How an offline run says that it lacks something. Any other failure is for the command to report.
const LACKING: [&str; 5] = ["--offline", "offline mode", "GOPROXY=off", "missing go.sum entry", "go: downloading"];

/// What a step printed, if it failed.
type Complaint = Option<String>;

struct Fetch<'a> {
    sandbox: &'a Sandbox,
    launch: &'a Launch,
    give_up: &'a mut dyn FnMut() -> bool,
    deadline: Instant,
}

impl Sandbox {
    /// Fetches what `launch` needs, if it is a Cargo or Go command. `give_up` is asked every 50 ms.
    pub fn fetch(&self, launch: &Launch, give_up: &mut dyn FnMut() -> bool) -> Result<(), SandboxError> {
        let mut fetch = Fetch { sandbox: self, launch, give_up, deadline: Instant::now() + TIME_LIMIT };
        let words = || launch.command.iter().flat_map(|it| it.split(|it: char| !it.is_alphanumeric()));
        let needs_none = launch.command.get(1).is_some_and(|verb| verb == "fmt");
        for (ecosystem, program) in [(Ecosystem::Cargo, "cargo"), (Ecosystem::Go, "go")] {
            let may_run_it = matches!(launch.program_name(), "make" | "just") || words().any(|it| it == program);
            if !may_run_it || needs_none || self.layout.policy.view == View::ReadOnly {
                continue;
            }
            match fetch.run(ecosystem) {
                // A script may never get to that program, and will say so itself if it does.
                Err(SandboxError::DependenciesMissing(_) | SandboxError::ProgramNotFound(_))
                    if launch.program_name() != program => {}
                fetched => fetched?,
            }
        }
        Ok(())
    }
}

impl Fetch<'_> {
    fn run(&mut self, ecosystem: Ecosystem) -> Result<(), SandboxError> {
        let layout = &self.sandbox.layout;
        let (cwd, survey) = (layout.cwd(self.launch), layout.survey()?);
        let root = match ecosystem {
            Ecosystem::Cargo => layout.cargo_root(&cwd, survey),
            Ecosystem::Go => layout.go_root(&cwd),
        };
        let Some(root) = root else { return Ok(()) };
        let name = sha256_hex(format!("{} {}", ecosystem as u8, root.display()).as_bytes());
        let stamp_file = layout.policy.folder().join(format!("fetched-{}", &name[..16]));
        if fs::read_to_string(&stamp_file).ok() == Some(self.stamp(ecosystem, &root)?) {
            return Ok(());
        }
        let (check, lesser_check) = match ecosystem {
            Ecosystem::Cargo => ("cargo fetch --offline", Some("cargo tree --offline --workspace")),
            Ecosystem::Go => ("go list -buildvcs=false -deps -test ./...", None),
        };
        match self.offline(check)? {
            None => {}
            Some(complaint) if !LACKING.iter().any(|sign| complaint.contains(sign)) => return Ok(()),
            Some(complaint) => {
                if let Some(obstacle) = self.download(ecosystem, &root, &complaint)? {
                    // What is missing may be for other platforms only.
                    if !matches!(lesser_check.map(|check| self.offline(check)).transpose()?, Some(None)) {
                        return Err(SandboxError::DependenciesMissing(obstacle));
                    }
                }
            }
        }
        // Without the stamp, the next run only checks again.
        let _ = fs::write(stamp_file, self.stamp(ecosystem, &root)?);
        Ok(())
    }

    /// Changes with whatever decides which packages are needed, and with the cache that holds them.
    fn stamp(&self, ecosystem: Ecosystem, root: &Path) -> Result<String, SandboxError> {
        let layout = &self.sandbox.layout;
        let (names, caches): (&[&str], Vec<PathBuf>) =
            match (ecosystem, &layout.machine.cargo_home, &layout.machine.go_modules) {
                (Ecosystem::Cargo, Some(home), _) => {
                    let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
                    let names = &["Cargo.toml", "Cargo.lock", "rust-toolchain.toml", ".cargo/config.toml"];
                    (names, registries.map(|it| it.path()).chain([home.join("git/checkouts")]).collect())
                }
                (_, _, modules) => {
                    (&["go.mod", "go.sum", "go.work"], modules.iter().map(|it| it.join("cache/download")).collect())
                }
            };
        let survey = layout.survey()?;
        let members = survey.manifests.iter().cloned().chain(survey.outside.iter().map(|it| it.join(names[0])));
        let mut stamp = Sha256::new();
        for file in names.iter().map(|name| root.join(name)).chain(members) {
            stamp.update(Sha256::digest(layout.read(&file).unwrap_or_default()));
        }
        for cache in caches {
            stamp.update(format!("{:?}", fs::metadata(cache).ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))));
        }
        Ok(hex(&stamp.finalize()))
    }

    /// Says what stood in the way, if anything did.
    fn download(&mut self, ecosystem: Ecosystem, root: &Path, lacking: &str) -> Result<Complaint, SandboxError> {
        let layout = &self.sandbox.layout;
        let by_hand = if ecosystem == Ecosystem::Cargo { "cargo fetch" } else { "go mod download" };
        if !layout.policy.config.fetch {
            return Ok(Some(format!(
                "dependencies are missing, and `fetch` is off under [sandbox]; \
                 run `{by_hand}` yourself, or turn it on\n{lacking}"
            )));
        }
        let mut launch = self.launch_of(by_hand);
        if ecosystem == Ecosystem::Cargo {
            self.aim_cargo(&mut launch, root);
        } else {
            launch.command.extend(lacking.contains("go.sum").then(|| "all".into()));
        }
        launch.env.push(("GIT_TERMINAL_PROMPT".into(), "0".into()));
        let complaint = self.step(Purpose::Download(ecosystem), &launch)?;
        Ok(complaint
            .map(|it| format!("dependencies are missing, and fetching them failed; run `{by_hand}` yourself\n{it}")))
    }

    /// Cargo runs outside the project, whose settings could name a program. Only addresses are carried over.
    fn aim_cargo(&self, launch: &mut Launch, root: &Path) {
        let layout = &self.sandbox.layout;
        let (cwd, read) = (layout.cwd(self.launch), |path: &Path| layout.read(path));
        let text = |path: &Path| layout.seen(path).to_string_lossy().into_owned();
        launch.command.extend(["--manifest-path".into(), text(&root.join(manifests::CARGO))]);
        let mut carried = Vec::new();
        for (folder, settings) in manifests::cargo_settings(&cwd, &read) {
            for section in ["source", "registries"] {
                for (name, entry) in settings.get(section).and_then(Value::as_table).into_iter().flatten() {
                    for (key, value) in
                        entry.as_table().into_iter().flatten().filter_map(|(k, v)| Some((k, v.as_str()?)))
                    {
                        let value = match key.as_str() {
                            "index" | "registry" | "replace-with" | "git" | "branch" | "tag" | "rev" => value.into(),
                            "directory" | "local-registry" => text(&folder.join(value)),
                            _ => continue,
                        };
                        carried.push(format!("{section}.{}.{key}={}", Value::from(name.as_str()), Value::from(value)));
                    }
                }
            }
        }
        // The nearest file comes first, and on the command line the last one wins.
        launch.command.extend(carried.into_iter().rev().flat_map(|setting| ["--config".into(), setting]));
        let pinned = cwd
            .ancestors()
            .find_map(|it| read(&it.join("rust-toolchain")).or_else(|| read(&it.join("rust-toolchain.toml"))));
        let channel = pinned.and_then(|text| match text.parse::<Table>() {
            Ok(file) => Some(file.get("toolchain")?.get("channel")?.as_str()?.to_owned()),
            Err(_) => Some(text.trim().to_owned()),
        });
        let channel = channel.filter(|it| !it.contains('/') && std::env::var_os("RUSTUP_TOOLCHAIN").is_none());
        launch.env.extend(channel.map(|it| ("RUSTUP_TOOLCHAIN".into(), it)));
    }

    fn launch_of(&self, command: &str) -> Launch {
        Launch {
            command: command.split(' ').map(String::from).collect(),
            cwd: self.launch.cwd.clone(),
            env: Vec::new(),
        }
    }

    fn offline(&mut self, command: &str) -> Result<Complaint, SandboxError> {
        let launch = Launch { env: vec![("GOPROXY".into(), "off".into())], ..self.launch_of(command) };
        self.step(Purpose::Command, &launch)
    }

    fn step(&mut self, purpose: Purpose, launch: &Launch) -> Result<Complaint, SandboxError> {
        let mut log: File = tempfile::tempfile_in(self.sandbox.layout.policy.folder())?;
        let streams = Streams { stdin: Stdio::null(), stdout: Stdio::null(), stderr: log.try_clone()?.into() };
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
