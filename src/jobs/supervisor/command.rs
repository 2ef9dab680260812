//! The parts of a run that a script's own command has, and a validator does not.

use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::Stdio;

use crate::base::name_some;
use crate::confine::Sandbox;
use crate::jobs::audit::LISTED_PATHS;
use crate::jobs::command::Capture;
use crate::jobs::{Folder, JobEnding};
use crate::toolchains::{Command, is_lock_file};

const NO_BUILD_LASTS: &str =
    "what is ignored never lasts, so a later test sees the old files unless its own command builds them";
const MAY_HOLD_SOURCE: &str = "what is ignored never lasts. It also deleted source; if that was its only other copy, \
    take the deletion back with undo, or in a draft with reset_draft";

pub struct CommandRun<'a> {
    command: &'a Command,
    folder: Folder,
    pub capture: Capture,
    pub exit_code: Option<i32>,
}

/// What a command changed in vain.
#[derive(Default)]
pub struct Discarded {
    pub paths: Vec<String>,
    pub warning: Option<String>,
}

impl<'a> CommandRun<'a> {
    pub fn new(command: &'a Command, folder: Folder) -> Self {
        Self { command, folder, capture: Capture::default(), exit_code: None }
    }

    /// A nameless file stands in for a pipe, so that nothing can block on a full one.
    pub fn stdin(&self) -> io::Result<Stdio> {
        let mut file = tempfile::tempfile_in(self.folder.join(""))?;
        file.write_all(self.command.stdin.as_bytes()).and_then(|()| file.rewind())?;
        Ok(file.into())
    }

    pub fn judge(&mut self, exit_code: i32) -> JobEnding {
        self.exit_code = Some(exit_code);
        match self.command.ok_exit_codes.contains(&exit_code) {
            true => JobEnding::Passed,
            false => JobEnding::Failed { exit_code, reason: format!("exited with code {exit_code}") },
        }
    }

    /// Leaves the host the output and, if they are wanted, the changes.
    pub fn hand_over(&self, sandbox: &Sandbox, ending: &JobEnding) -> io::Result<Discarded> {
        self.folder.store_output(&self.capture)?;
        let changes = sandbox.changes()?;
        let discarded = |paths: Vec<&PathBuf>, why: &str| {
            let has_lock_file = paths.iter().any(|it| is_lock_file(it));
            let who = if has_lock_file { "the command, or the install before it," } else { "the command" };
            let paths: Vec<_> = paths.iter().take(LISTED_PATHS).map(|it| it.display().to_string()).collect();
            let warning =
                format!("{who} changed {}, and that was discarded: {why}", name_some(paths.iter(), paths.len()));
            Discarded { warning: (!paths.is_empty()).then_some(warning), paths }
        };
        Ok(match &self.command.apply {
            Some(limits) if *ending == JobEnding::Passed => {
                let batch = changes.batch(limits);
                let deletes = batch.as_ref().is_ok_and(|it| it.files.iter().any(|file| file.new.is_none()));
                self.folder.store_changes(batch)?;
                let why = if deletes { MAY_HOLD_SOURCE } else { NO_BUILD_LASTS };
                discarded(changes.left_out.iter().collect(), why)
            }
            Some(_) => discarded(
                changes.paths(LISTED_PATHS),
                "it failed; to keep it all the same, add its code to ok_exit_codes",
            ),
            None => {
                let source = discarded(changes.paths(LISTED_PATHS), "to keep it, pass `apply: true`");
                let ignored = discarded(changes.left_out.iter().collect(), NO_BUILD_LASTS).warning;
                Discarded {
                    warning: source.warning.into_iter().chain(ignored).reduce(|a, b| format!("{a}; {b}")),
                    ..source
                }
            }
        })
    }
}
