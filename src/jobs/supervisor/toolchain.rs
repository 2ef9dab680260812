//! Which version of a toolchain a job used. A repository can choose its toolchain, so asking is confined too.

use std::io::{PipeReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::jobs::Toolchain;
use crate::journal::{Journal, jobs};
use crate::poll::is_readable;
use crate::sandbox::{Confined, Launch, Sandbox, Streams};
use crate::util::{now_ms, sha256_hex, shorten};
use crate::validation::Step;

/// The question runs beside the validator, which is nearly always the slower of the two.
const PATIENCE: Duration = Duration::from_millis(500);
/// Files by which a project or a version manager picks a toolchain.
const PINS: [&str; 7] =
    ["rust-toolchain", "rust-toolchain.toml", "go.mod", ".python-version", ".node-version", ".nvmrc", ".tool-versions"];
/// An answer is asked for again after this long at most, in case it changed by some other means.
const TRUSTED_MS: i64 = 15 * 60 * 1000;

pub enum Inquiry {
    Remembered(Toolchain),
    Asked { stamp: String, answer: PipeReader, _process: Confined },
}

impl Inquiry {
    /// Asking costs as much as a warm check of a small crate, so a recent job's answer is used if it still holds.
    pub fn begin(sandbox: &Sandbox, journal: &Journal, root: &Path, step: &Step) -> Option<Self> {
        let (program, argument) = step.adapter?.version_command(step);
        let stamp = stamp(&root.join(&step.folder), program);
        if let Ok(Some(version)) = journal.read(|connection| jobs::recent_toolchain(connection, &stamp)) {
            return Some(Self::Remembered(Toolchain { version, stamp }));
        }
        let launch =
            Launch { command: vec![program.into(), argument.into()], cwd: step.folder.clone(), env: Vec::new() };
        let (answer, stdout) = std::io::pipe().ok()?;
        let streams = Streams { stdin: Stdio::null(), stdout: stdout.into(), stderr: Stdio::null() };
        Some(Self::Asked { stamp, answer, _process: sandbox.spawn(&launch, streams).ok()? })
    }

    pub fn conclude(self) -> Option<Toolchain> {
        match self {
            Self::Remembered(toolchain) => Some(toolchain),
            Self::Asked { stamp, mut answer, _process } => {
                let mut bytes = [0; 512];
                let length = is_readable(&answer, PATIENCE).then(|| answer.read(&mut bytes))?.ok()?;
                let line = String::from_utf8_lossy(&bytes[..length]).lines().next()?.replace(char::is_control, "");
                Some(Toolchain { version: shorten(&line, 200), stamp })
            }
        }
    }
}

/// Changes with whatever is known to decide which `program` runs in `folder`.
fn stamp(folder: &Path, program: &str) -> String {
    let [path, pinned, rustup] = ["PATH", "RUSTUP_TOOLCHAIN", "RUSTUP_HOME"].map(std::env::var_os);
    let rustup = rustup.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".rustup"))).unwrap_or_default();
    let programs = path.iter().flat_map(std::env::split_paths).chain([folder.to_owned()]).map(|bin| bin.join(program));
    let pins = folder.ancestors().flat_map(|folder| PINS.map(|name| folder.join(name)));
    // rustup's `tmp` is touched whenever it installs or updates anything.
    let files = programs.chain(pins).chain(["settings.toml", "tmp"].map(|name| rustup.join(name)));
    let times: Vec<_> =
        files.map(|file| file.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))).collect();
    sha256_hex(format!("{:?}", (folder, program, pinned, times, now_ms() / TRUSTED_MS)).as_bytes())
}
