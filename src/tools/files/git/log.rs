//! `read_git_log`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ask_git;
use crate::cell::Class;
use crate::tools::{Answer, Call, Tool};
use crate::workspace::git::{Git, GitError};

const DEFAULT_LIMIT: u32 = 20;
const MAX_LIMIT: u32 = 10_000;

pub struct ReadGitLog;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogArguments {
    /// Default 20.
    limit: Option<NonZeroU32>,
    #[serde(default)]
    skip: u32,
    /// A hash, a branch, or the like of `HEAD~2`. Default `HEAD`.
    head_commit: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct LogOutput {
    commits: Vec<Commit>,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_skip: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Commit {
    hash: String,
    short_hash: String,
    subject: String,
    author_name: String,
    /// ISO 8601.
    author_date: String,
}

impl Tool for ReadGitLog {
    type Arguments = LogArguments;
    type Output = LogOutput;

    const NAME: &'static str = "read_git_log";
    const DESCRIPTION: &'static str = "Lists the history of commits that touch the workspace, newest first.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: LogArguments, Call { context: call }: Call) -> Answer<LogOutput> {
        ask_git(call, move |git, _| log(&git, &arguments).map(Answer::done)).await
    }
}

fn log(git: &Git, arguments: &LogArguments) -> Result<LogOutput, GitError> {
    let head = arguments.head_commit.as_ref().map_or_else(|| git.head(), |revision| git.commit(revision).map(Some))?;
    let Some(head) = head else { return Ok(LogOutput::default()) };
    let limit = arguments.limit.map_or(DEFAULT_LIMIT, NonZeroU32::get).min(MAX_LIMIT);
    let skip = arguments.skip.min(i32::MAX.unsigned_abs());
    let (count_flag, skip_flag) = (format!("--max-count={}", limit + 1), format!("--skip={skip}"));
    let mut command = vec!["log", "-z", "--format=%H%x00%h%x00%s%x00%an%x00%aI", "--encoding=UTF-8", "--no-follow"];
    command.extend([&*count_flag, &skip_flag, &head, "--"]);
    // At the root a path would hide merges and empty commits.
    command.extend(git.is_in_subfolder().then_some("."));
    let output = git.run(&command)?;
    let output = String::from_utf8_lossy(&output);
    let fields: Vec<_> = output.split_terminator('\0').collect();
    let (records, _) = fields.as_chunks();
    let commit = |record: &[&str; 5]| {
        let [hash, short_hash, subject, author_name, author_date] = record.map(String::from);
        Commit { hash, short_hash, subject, author_name, author_date }
    };
    let truncated = records.len() > limit as usize;
    let commits = records.iter().take(limit as usize).map(commit).collect();
    Ok(LogOutput { commits, truncated, next_skip: truncated.then_some(skip + limit) })
}
