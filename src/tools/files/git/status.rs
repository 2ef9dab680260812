//! `get_git_status`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::blocking;
use crate::cell::Class;
use crate::tools::{Answer, Call, Tool};
use crate::workspace::git::{GitError, StatusLine, quote};

/// What git exits with when it cannot go on.
const FATAL: i32 = 128;

pub struct GetGitStatus;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StatusArguments {}

#[derive(Serialize, JsonSchema)]
pub struct StatusOutput {
    /// As `git status --porcelain`: empty when clean.
    stdout: String,
    stderr: String,
    exit_code: i32,
}

impl Tool for GetGitStatus {
    type Arguments = StatusArguments;
    type Output = StatusOutput;

    const NAME: &'static str = "get_git_status";
    const DESCRIPTION: &'static str = "Gives the workspace's git status as porcelain text.";
    const CLASS: Class = Class::Read;

    async fn call(&self, _: StatusArguments, Call { context: call }: Call) -> Answer<StatusOutput> {
        match blocking(move || call.tree.git()?.status()).await {
            Ok(lines) => Answer::done(StatusOutput {
                stdout: lines.iter().map(porcelain).collect(),
                stderr: String::new(),
                exit_code: 0,
            }),
            Err(error) => {
                let exit_code = if let GitError::Failed { exit_code: Some(code), .. } = error { code } else { FATAL };
                Answer::done(StatusOutput { stdout: String::new(), stderr: error.to_string(), exit_code })
                    .failed(error.to_string())
            }
        }
    }
}

fn porcelain(StatusLine { index, worktree, path, old_path }: &StatusLine) -> String {
    let from = old_path.as_ref().map(|old| format!("{} -> ", quote(old))).unwrap_or_default();
    format!("{index}{worktree} {from}{}\n", quote(path))
}
