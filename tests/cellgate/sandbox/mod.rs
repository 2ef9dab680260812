//! Confinement and snapshots. Each guard is tried at every level that this machine offers, against
//! files and listeners that the test made.

mod cargo;
mod commands;
mod files;
mod frozen;
mod hints;
mod installs;
mod processes;
mod rivals;
mod views;

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::harness::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    None,
    Landlock,
    Full,
}

impl Level {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn confines(self) -> bool {
        self > Self::None
    }

    /// `workspace`, with its validators held to this level.
    fn cap(self, mut workspace: Workspace) -> Workspace {
        workspace.env.push(("CELLGATE_SANDBOX_MAX".into(), self.name()));
        workspace
    }
}

/// The levels that can be had here, lowest first. `CELLGATE_TEST_LEVELS` lists those that must be among them.
fn offered() -> &'static [Level] {
    static OFFERED: OnceLock<Vec<Level>> = OnceLock::new();
    let is_offered = |level: &Level| shell(&level.cap(Workspace::new()), "true", "")["sandbox"] == level.name();
    let offered =
        OFFERED.get_or_init(|| [Level::None, Level::Landlock, Level::Full].into_iter().filter(is_offered).collect());
    assert_eq!(offered.first(), Some(&Level::None));
    let names: Vec<_> = offered.iter().map(|level| level.name()).collect();
    for required in std::env::var("CELLGATE_TEST_LEVELS").unwrap_or_default().split_terminator(',') {
        let is_met = names.iter().any(|name| name == required);
        assert!(is_met, "CELLGATE_TEST_LEVELS requires `{required}`, but this machine offers only {names:?}");
    }
    offered
}

/// Every level that can be had here, each with a new workspace. To leave some out, use [`each_level_from`].
fn each_level() -> Vec<(Level, Workspace)> {
    each_level_from(Level::None)
}

/// As [`each_level`], from `lowest` up. It fails if that leaves none, since the test would then check nothing.
///
/// So that such a test can be skipped, its name ends in `_when_confined` or `_at_level_full`.
#[track_caller]
fn each_level_from(lowest: Level) -> Vec<(Level, Workspace)> {
    let levels: Vec<_> = offered().iter().filter(|level| **level >= lowest).collect();
    let skip =
        if lowest == Level::Full { "--skip _at_level_full" } else { "--skip _at_level_full --skip _when_confined" };
    assert!(
        !levels.is_empty(),
        "this machine lacks the sandbox level `{}`; run the other tests with `cargo test -- {skip}`",
        lowest.name()
    );
    levels.into_iter().map(|level| (*level, level.cap(Workspace::new()))).collect()
}

/// The result of a validator that runs `script` and then fails, so that its output is shown, with the reply's `error`.
/// `settings` are the keys of a trusted `[sandbox]` table.
#[track_caller]
fn shell(workspace: &Workspace, script: &str, settings: &str) -> Value {
    workspace.validator(&format!("{script}\nexit 1"), &format!("[sandbox]\n{settings}"));
    let config = workspace.path("cellgate.toml");
    let arguments = json!({"action": "check"}).to_string();
    let mut reply = workspace.cli(&["call", "project_validate", &arguments, "--config", config.to_str().unwrap()]);
    reply["output"]["error"] = reply["error"].take();
    reply["output"].take()
}

/// Runs each attempt in one validator, and checks which of them succeed.
#[track_caller]
fn attempts(workspace: &Workspace, settings: &str, cases: &[(&str, bool)]) {
    let script: String = cases.iter().map(|(it, _)| format!("({it}) >/dev/null && echo yes || echo no\n")).collect();
    let result = shell(workspace, &script, settings);
    let outcomes = result["stdout_tail"].as_str().unwrap_or_default().lines().map(|it| it == "yes");
    let actual: Vec<_> = cases.iter().map(|(it, _)| *it).zip(outcomes).collect();
    let wrong: Vec<_> = cases.iter().filter(|it| !actual.contains(it)).collect();
    assert!(wrong.is_empty(), "expected {wrong:#?}\nin {result:#}");
}

fn set(workspace: &mut Workspace, name: &str, value: impl AsRef<std::path::Path>) {
    workspace.env.push((name.into(), value.as_ref().to_str().unwrap().into()));
}
