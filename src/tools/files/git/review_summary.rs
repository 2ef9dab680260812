//! `read_git_review_summary`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_FILES, ask_git};
use crate::cell::Class;
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::git::{Comparison, FileStat};

pub struct ReadGitReviewSummary;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewArguments {
    /// A hash, a branch, or the like of `HEAD~2`.
    base_commit: String,
    head_commit: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ReviewOutput {
    stats: ReviewStats,
    files: Vec<FileStat>,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct ReviewStats {
    files_changed: usize,
    insertions: u64,
    deletions: u64,
}

impl Tool for ReadGitReviewSummary {
    type Arguments = ReviewArguments;
    type Output = ReviewOutput;

    const NAME: &'static str = "read_git_review_summary";
    const DESCRIPTION: &'static str = "Counts the lines that differ between two commits, in all and by file.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: ReviewArguments, Call { context: call }: Call) -> Answer<ReviewOutput> {
        ask_git(call, move |git, _| {
            let commits = Comparison::Commits(git.commit(&arguments.base_commit)?, git.commit(&arguments.head_commit)?);
            let mut files = git.stats(&commits)?;
            let stats = ReviewStats {
                files_changed: files.len(),
                insertions: files.iter().map(|file| file.additions).sum(),
                deletions: files.iter().map(|file| file.deletions).sum(),
            };
            let truncated = files.len() > MAX_FILES;
            files.truncate(MAX_FILES);
            Ok(Answer::new(ReviewOutput { stats, files, truncated }, Fact::Done { truncated }))
        })
        .await
    }
}
