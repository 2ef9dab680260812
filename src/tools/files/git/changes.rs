//! `read_workspace_changes`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_FILES, failure};
use crate::base::blocking;
use crate::cell::Class;
use crate::project::Context;
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::git::{Comparison, Git, GitError, GitStatus, StatusLine};
use crate::workspace::{Workspace, diff};

const MAX_DIFF_BYTES: usize = 1 << 20;

pub struct ReadWorkspaceChanges;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangesArguments {
    #[serde(default)]
    include_diff: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct ChangesOutput {
    git_available: bool,
    /// Null when `HEAD` is detached.
    branch: Option<String>,
    /// Null before the first commit.
    head: Option<String>,
    /// Null without git, where it cannot be told.
    clean: Option<bool>,
    counts: ChangeCounts,
    files: Vec<ChangedFile>,
    /// Against `HEAD`, with untracked files.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    truncated: bool,
}

#[derive(Default, Serialize, JsonSchema)]
struct ChangeCounts {
    added: usize,
    modified: usize,
    deleted: usize,
    renamed: usize,
    untracked: usize,
    conflicted: usize,
    staged: usize,
    unstaged: usize,
}

#[derive(Serialize, JsonSchema)]
struct ChangedFile {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path: Option<String>,
    status: GitStatus,
    staged: bool,
    unstaged: bool,
}

impl Tool for ReadWorkspaceChanges {
    type Arguments = ChangesArguments;
    type Output = ChangesOutput;

    const NAME: &'static str = "read_workspace_changes";
    const DESCRIPTION: &'static str =
        "Gives the branch and every change since the last commit: staged, unstaged, untracked.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: ChangesArguments, Call { context: call }: Call) -> Answer<ChangesOutput> {
        match blocking(move || changes(&call, arguments.include_diff)).await {
            Ok(output @ ChangesOutput { truncated, .. }) => Answer::new(output, Fact::Done { truncated }),
            Err(GitError::NoRepository | GitError::NotInstalled) => Answer::done(ChangesOutput::default()),
            Err(error) => failure(error),
        }
    }
}

fn changes(call: &Context, include_diff: bool) -> Result<ChangesOutput, GitError> {
    let git = call.tree.git()?;
    let mut files: Vec<_> = git.status()?.into_iter().map(ChangedFile::of).collect();
    let having = |status| files.iter().filter(|file| file.status == status).count();
    let counts = ChangeCounts {
        added: having(GitStatus::Added),
        modified: having(GitStatus::Modified),
        deleted: having(GitStatus::Deleted),
        renamed: having(GitStatus::Renamed),
        untracked: having(GitStatus::Untracked),
        conflicted: having(GitStatus::Conflicted),
        staged: files.iter().filter(|file| file.staged).count(),
        unstaged: files.iter().filter(|file| file.unstaged).count(),
    };
    let (head, clean, mut truncated) = (git.head()?, Some(files.is_empty()), files.len() > MAX_FILES);
    files.truncate(MAX_FILES);
    let mut diff = include_diff.then(|| whole_diff(&git, call.workspace(), head.clone(), &files)).transpose()?;
    if let Some(diff) = diff.as_mut().filter(|diff| diff.len() > MAX_DIFF_BYTES) {
        diff.truncate(memchr::memrchr(b'\n', &diff.as_bytes()[..MAX_DIFF_BYTES]).map_or(0, |end| end + 1));
        truncated = true;
    }
    Ok(ChangesOutput { git_available: true, branch: git.branch()?, head, clean, counts, files, diff, truncated })
}

/// Stops soon after [`MAX_DIFF_BYTES`].
fn whole_diff(
    git: &Git,
    workspace: &Workspace,
    head: Option<String>,
    files: &[ChangedFile],
) -> Result<String, GitError> {
    let base = if head.is_some() { head } else { git.empty_tree()? };
    let tracked = git.patches(&Comparison::Worktree(base), &[])?.into_iter().map(|it| it.preamble + &it.hunks.concat());
    let untracked = files.iter().filter(|file| file.status == GitStatus::Untracked).filter_map(|file| {
        let content = workspace.read(&workspace.resolve(&file.path).ok().filter(|it| !it.is_link())?).ok()?;
        Some(diff::of_new_file(&file.path, &content.bytes))
    });
    let (mut whole, mut parts) = (String::new(), tracked.chain(untracked));
    while let Some(part) = parts.next().filter(|_| whole.len() <= MAX_DIFF_BYTES) {
        whole += &part;
    }
    Ok(whole)
}

impl ChangedFile {
    fn of(line: StatusLine) -> Self {
        let [staged, unstaged] = [line.index, line.worktree].map(|code| !matches!(code, ' ' | '?'));
        Self { status: line.status(), path: line.path, old_path: line.old_path, staged, unstaged }
    }
}
