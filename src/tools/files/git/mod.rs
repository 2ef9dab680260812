//! The tools that ask git. Paths in and out are relative to the workspace, and limited to it.

mod changes;
mod diff_hunks;
mod log;
mod review_summary;
mod status;

use crate::base::blocking;
use crate::cell::ChildFailureKind;
use crate::project::Context;
use crate::tools::{Answer, Catalogue, Place};
use crate::workspace::git::{Git, GitError};

/// Files in one answer.
const MAX_FILES: usize = 5000;

pub fn register(catalogue: &mut Catalogue) {
    catalogue.add(status::GetGitStatus, Place::Workspace);
    catalogue.add(log::ReadGitLog, Place::Workspace);
    catalogue.add(diff_hunks::ReadGitDiffHunks, Place::Workspace);
    catalogue.add(review_summary::ReadGitReviewSummary, Place::Workspace);
    catalogue.add(changes::ReadWorkspaceChanges, Place::Workspace);
}

async fn ask_git<T: Send + 'static>(
    call: Context,
    ask: impl FnOnce(Git, &Context) -> Result<Answer<T>, GitError> + Send + 'static,
) -> Answer<T> {
    blocking(move || call.tree.git().and_then(|git| ask(git, &call)).unwrap_or_else(failure)).await
}

fn failure<T>(error: GitError) -> Answer<T> {
    let reason = match &error {
        GitError::NotARevision(_) => return Answer::rejected(ChildFailureKind::InvalidArguments, error.to_string()),
        GitError::NoRepository => "not_git_repository",
        GitError::NotInstalled => "git_not_installed",
        GitError::UnknownRevision(_) => "unknown_revision",
        _ => "git_failed",
    };
    Answer::not_started(reason, error.to_string())
}
