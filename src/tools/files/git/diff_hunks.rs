//! `read_git_diff_hunks`.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_FILES, ask_git};
use crate::cell::{ChildFailureKind, Class};
use crate::project::Context;
use crate::tools::files::is_false;
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::git::{Comparison, FilePatch, Git, GitError, GitStatus};

const DEFAULT_MAX_HUNKS: usize = 200;

pub struct ReadGitDiffHunks;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HunksArguments {
    /// Files or folders. Default: all.
    #[serde(default)]
    paths: Vec<String>,
    /// Staged changes.
    #[serde(default)]
    cached: bool,
    /// The old side. Default: the index, or `HEAD` with `cached`.
    base_commit: Option<String>,
    /// The new side, which needs `base_commit`. Default: the working files.
    head_commit: Option<String>,
    /// Default 200.
    max_hunks: Option<NonZeroUsize>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct HunksOutput {
    files: Vec<FileHunks>,
    hunk_count: usize,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct FileHunks {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path: Option<String>,
    status: GitStatus,
    #[serde(skip_serializing_if = "is_false")]
    binary: bool,
    hunks: Vec<Hunk>,
}

#[derive(Serialize, JsonSchema)]
struct Hunk {
    header: String,
    /// The hunk, from its header on.
    diff: String,
    old_start: usize,
    old_lines: usize,
    new_start: usize,
    new_lines: usize,
}

impl Tool for ReadGitDiffHunks {
    type Arguments = HunksArguments;
    type Output = HunksOutput;

    const NAME: &'static str = "read_git_diff_hunks";
    const DESCRIPTION: &'static str = "Gives `git diff` as hunks. By default: the unstaged changes to tracked files.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: HunksArguments, Call { context: call }: Call) -> Answer<HunksOutput> {
        ask_git(call, move |git, call| hunks(&git, call, &arguments)).await
    }
}

fn hunks(git: &Git, call: &Context, arguments: &HunksArguments) -> Result<Answer<HunksOutput>, GitError> {
    let resolve = |path: &String| call.workspace().resolve(path).map(|resolved| resolved.entry);
    let paths = match arguments.paths.iter().map(resolve).collect::<Result<Vec<_>, _>>() {
        Ok(paths) => paths,
        Err(error) => return Ok(Answer::not_started(error.code(), error.to_string())),
    };
    let commit = |revision: &Option<String>| revision.as_ref().map(|revision| git.commit(revision)).transpose();
    let comparison = match (commit(&arguments.base_commit)?, commit(&arguments.head_commit)?, arguments.cached) {
        (base, None, false) => Comparison::Worktree(base),
        (base, None, true) => Comparison::Index(base),
        (Some(base), Some(head), false) => Comparison::Commits(base, head),
        _ => {
            let message = "head_commit needs base_commit, and does not go with cached";
            return Ok(Answer::rejected(ChildFailureKind::InvalidArguments, message));
        }
    };
    let max_hunks = arguments.max_hunks.map_or(DEFAULT_MAX_HUNKS, NonZeroUsize::get);
    let mut output = HunksOutput::default();
    for FilePatch { path, old_path, status, binary, hunks, .. } in git.patches(&comparison, &paths)? {
        let room = max_hunks - output.hunk_count;
        if room == 0 || output.files.len() == MAX_FILES {
            output.truncated = true;
            break;
        }
        output.truncated |= hunks.len() > room;
        let hunks: Vec<_> = hunks.into_iter().take(room).map(Hunk::of).collect();
        output.hunk_count += hunks.len();
        output.files.push(FileHunks { path, old_path, status, binary, hunks });
    }
    let truncated = output.truncated;
    Ok(Answer::new(output, Fact::Done { truncated }))
}

impl Hunk {
    fn of(diff: String) -> Self {
        let header = diff.lines().next().unwrap_or_default().to_owned();
        let [(old_start, old_lines), (new_start, new_lines)] = [1, 2].map(|word| {
            let range = header.split(' ').nth(word).unwrap_or_default().trim_start_matches(['-', '+']);
            let (start, lines) = range.split_once(',').unwrap_or((range, "1"));
            (start.parse().unwrap_or(0), lines.parse().unwrap_or(0))
        });
        Self { header, diff, old_start, old_lines, new_start, new_lines }
    }
}
