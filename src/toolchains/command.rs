//! The plan for a program that a script chose itself.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Invocation, Plan, Timeout, node, python};
use crate::cell::Limits;

/// What a command has that a validator does not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub stdin: String,
    pub ok_exit_codes: Vec<i32>,
    /// Its changes to the source are wanted, if they are within these limits.
    pub apply: Option<Limits>,
}

impl Command {
    /// `cwd` is relative to the workspace at `root`, whose own programs come first on the PATH.
    pub fn plan(self, program: &str, arguments: &[String], root: &Path, cwd: &Path, timeout: Option<Timeout>) -> Plan {
        let mut step = Invocation::new("command", cwd, program, &[]);
        step.arguments = arguments.to_vec();
        step.timeout_secs = timeout.map_or(step.timeout_secs, Timeout::secs);
        step.environment.extend(search_path(root, cwd).map(|path| ("PATH".into(), path)));
        // With no network, npm would try again for a minute before it said so.
        step.environment.push(("npm_config_fetch_retries".into(), "0".into()));
        Plan { timeout_secs: step.timeout_secs, steps: vec![step], command: Some(self) }
    }
}

/// It names folders that are not there too, since an install before the command may make one.
fn search_path(root: &Path, cwd: &Path) -> Option<String> {
    let bins = || python::steps::BINS.iter().chain(node::steps::BINS);
    let own = cwd.ancestors().flat_map(|folder| bins().map(move |bin| root.join(folder).join(bin)));
    let usual = std::env::var_os("PATH")?;
    std::env::join_paths(own.chain(std::env::split_paths(&usual))).ok()?.into_string().ok()
}
