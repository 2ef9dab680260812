//! The level in force, in words.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Streams;
use super::process::Keeper;
use super::protocol::{MAX_LEVEL_VARIABLE, Obstacle, Offer};
use crate::base::beside;
use crate::config::SandboxLevel;

/// How validators are confined on this machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Protection {
    pub level: SandboxLevel,
    /// What this level does not give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<String>,
    /// How to reach a higher level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raise: Option<String>,
}

/// Asks a keeper what it can enforce. The answer holds for the life of this process.
pub fn protection(executable: &Path) -> io::Result<Protection> {
    static PROBED: OnceLock<Protection> = OnceLock::new();
    if let Some(report) = PROBED.get() {
        return Ok(report.clone());
    }
    let streams = Streams { stdin: Stdio::null(), stdout: Stdio::null(), stderr: Stdio::null() };
    let offer = Keeper::start(executable, None, streams)?.offer()?;
    Ok(PROBED.get_or_init(|| Protection::of(&offer)).clone())
}

/// Does `work`, and meanwhile finds the answer that a later call of [`protection`] will want.
pub fn while_probing<T>(executable: &Path, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let _probe = beside(scope, || protection(executable));
        work()
    })
}

impl Protection {
    pub fn of(offer: &Offer) -> Self {
        let lacks = lacks(offer).into_iter().filter(|(lacking, _)| *lacking).map(|(_, what)| what.to_owned());
        Self { level: offer.level, lacks: lacks.collect(), raise: offer.obstacle.as_ref().map(remedy) }
    }
}

fn lacks(offer: &Offer) -> Vec<(bool, &'static str)> {
    const PROOF: &str = "a frozen copy at the workspace's path, so --isolate proves nothing";
    match offer.level {
        SandboxLevel::Full => vec![
            (offer.landlock == 0, "Landlock as a second layer"),
            (!offer.seccomp, "a system call filter"),
            (offer.landlock < 9, "a guard on Unix sockets that lie in the workspace or another visible folder"),
        ],
        SandboxLevel::Landlock => vec![
            (true, PROOF),
            (true, "UDP, and a /tmp of its own ($TMPDIR works)"),
            (offer.landlock < 4, "loopback ports of its own"),
            (true, "hiding of other processes, and of the names and sizes of hidden files"),
            (true, "hiding of its temporary files in the workspace from other programs"),
            (true, "a guard on the times of files"),
            (offer.landlock < 6, "a guard on signals to the user's other processes"),
            (offer.landlock < 9, "Unix sockets, other than connected pairs"),
        ],
        SandboxLevel::None => vec![
            (true, "any guard on files, secrets or the network"),
            (true, PROOF),
            (
                !cfg!(target_os = "linux"),
                "limits on memory and processes, and the end of a process that left its group",
            ),
        ],
    }
}

fn remedy(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Capped => format!("Unset {MAX_LEVEL_VARIABLE}."),
        Obstacle::Namespaces(cause) => format!(
            "The level \"full\" needs Linux 5.12 and user namespaces ({cause}). On Ubuntu, install the AppArmor \
             profile that `cellgate doctor` prints; in Docker, set `--security-opt` to \
             seccomp=unconfined, apparmor=unconfined and systempaths=unconfined."
        ),
        Obstacle::Platform => "Run cellgate on Linux, for example in a virtual machine.".into(),
    }
}

/// A profile that lets `executable` alone make user namespaces, where AppArmor forbids that to programs with none.
pub fn apparmor_profile(executable: &Path) -> String {
    let escaped = |it: char| if r#""\*?[]{}^"#.contains(it) { format!("\\{it}") } else { it.into() };
    let path: String = executable.to_string_lossy().chars().map(escaped).collect();
    format!("abi <abi/4.0>,\nprofile cellgate \"{path}\" flags=(unconfined) {{\n  userns,\n}}")
}
