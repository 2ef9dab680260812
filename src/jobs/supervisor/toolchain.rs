//! Which version of a toolchain a job used. A repository can choose its toolchain, so asking is confined too.

use std::io::{PipeReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::base::poll::is_readable;
use crate::confine::Launch;
use crate::confine::Sandbox;
use crate::jobs::ToolchainVersion;
use crate::journal::{Journal, jobs};
use crate::sandbox::Confined;
use crate::sandbox::Streams;
use crate::toolchains;

use crate::base::{now_ms, sha256_hex, shorten};
use crate::toolchains::Invocation;

/// The question runs beside the validator, which is nearly always the slower of the two.
const PATIENCE: Duration = Duration::from_millis(500);
/// An answer is asked for again after this long at most, in case it changed by some other means.
const TRUSTED_MS: i64 = 15 * 60 * 1000;

pub enum Inquiry {
    Remembered(ToolchainVersion),
    Asked { stamp: String, answer: PipeReader, _process: Confined },
}

impl Inquiry {
    /// Asking costs as much as a warm check of a small crate, so a recent job's answer is used if it still holds.
    pub fn begin(sandbox: &Sandbox, journal: &Journal, root: &Path, step: &Invocation) -> Option<Self> {
        let [program, argument] = (step.toolchain?.version)(step);
        let stamp = stamp(&root.join(&step.folder), program);
        if let Ok(Some(version)) = journal.read(|connection| jobs::recent_toolchain(connection, &stamp)) {
            return Some(Self::Remembered(ToolchainVersion { version, stamp }));
        }
        let launch =
            Launch { command: vec![program.into(), argument.into()], cwd: step.folder.clone(), env: Vec::new() };
        let (answer, stdout) = std::io::pipe().ok()?;
        let streams = Streams { stdin: Stdio::null(), stdout: stdout.into(), stderr: Stdio::null() };
        Some(Self::Asked { stamp, answer, _process: sandbox.ask(&launch, streams).ok()? })
    }

    pub fn conclude(self) -> Option<ToolchainVersion> {
        match self {
            Self::Remembered(toolchain) => Some(toolchain),
            Self::Asked { stamp, mut answer, _process } => {
                let mut bytes = [0; 512];
                let length = is_readable(&answer, PATIENCE).then(|| answer.read(&mut bytes))?.ok()?;
                let line = String::from_utf8_lossy(&bytes[..length]).lines().next()?.replace(char::is_control, "");
                Some(ToolchainVersion { version: shorten(&line, 200), stamp })
            }
        }
    }
}

/// Changes with whatever is known to decide which `program` runs in `folder`.
fn stamp(folder: &Path, program: &str) -> String {
    let path = std::env::var_os("PATH");
    let settings: Vec<_> = toolchains::needs(|it| it.variables).map(std::env::var_os).collect();
    let programs = path.iter().flat_map(std::env::split_paths).chain([folder.to_owned()]).map(|bin| bin.join(program));
    let names = || toolchains::needs(|it| it.pins).chain([".tool-versions"]);
    let pins = folder.ancestors().flat_map(|folder| names().map(|name| folder.join(name)));
    let files = programs.chain(pins).chain(toolchains::installations().flat_map(|it| it.version_marks));
    let times: Vec<_> =
        files.map(|file| file.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))).collect();
    sha256_hex(format!("{:?}", (folder, program, settings, times, now_ms() / TRUSTED_MS)).as_bytes())
}
