//! The descriptions of the tools that run cells, made true of this server.

use crate::base::shorten;
use crate::cell::Mode;
use crate::project::Project;
use crate::{toolchains, tools};

/// Clients cut a description at 2,048 characters, so a long list of names must not push the rest out.
const NAMES_BYTES: usize = 120;

pub fn of(mode: Mode, project: &Project) -> String {
    let config = &project.config;
    let template = match mode {
        Mode::Read => include_str!("read.md"),
        Mode::Check => include_str!("check.md"),
        Mode::Edit => include_str!("edit.md"),
        Mode::Draft => include_str!("draft.md"),
    };
    let list = |names: Vec<&str>| shorten(&names.join(", "), NAMES_BYTES);
    let servers = match list(config.mcp_servers.keys().map(String::as_str).collect()) {
        names if names.is_empty() => String::new(),
        names => format!(", and the tools of these servers, called as tools.SERVER.TOOL: {names}"),
    };
    // No line that speaks of commands is true once they are turned off.
    let lines = template.lines().filter(|line| config.sandbox.commands.are_on() || !line.contains("run_command"));
    (lines.collect::<Vec<_>>().join("\n"))
        .replace("$HANDOFF", &config.limits.handoff_secs.to_string())
        .replace("$CARGO", if tools::suits(project, "cargo_check") { ", cargo_check, cargo_test" } else { "" })
        .replace("$SERVERS", &servers)
        .replace("$ACTIONS", &list(toolchains::actions(&config.validators).collect()))
}
