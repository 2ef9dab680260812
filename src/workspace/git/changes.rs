//! What git says has changed, limited to the workspace and with secrets left out.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::patch::{self, FilePatch};
use super::{Git, GitError};
use crate::base::shorten;
use crate::workspace::rules::is_hidden;

/// To learn that a submodule's files are dirty, git would run in it, under its configuration.
const SUBMODULES_UNOPENED: &str = "--ignore-submodules=dirty";
const PLAIN_DIFF: [&str; 9] = [
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--relative",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "-O/dev/null",
    SUBMODULES_UNOPENED,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GitStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
    Untracked,
    Conflicted,
}

/// One line of `git status --porcelain`.
pub struct StatusLine {
    pub index: char,
    pub worktree: char,
    pub path: String,
    pub old_path: Option<String>,
}

impl StatusLine {
    pub fn status(&self) -> GitStatus {
        match (self.index, self.worktree) {
            ('?', _) => GitStatus::Untracked,
            ('U', _) | (_, 'U') | ('A', 'A') | ('D', 'D') => GitStatus::Conflicted,
            ('D', _) | (_, 'D') => GitStatus::Deleted,
            ('R', _) | (_, 'R') => GitStatus::Renamed,
            ('A' | 'C', _) | (_, 'A' | 'C') => GitStatus::Added,
            _ => GitStatus::Modified,
        }
    }
}

/// The two sides of a diff. Commits are given by their hashes.
pub enum Comparison {
    /// The working files against a commit, or else against the index.
    Worktree(Option<String>),
    /// The index against a commit, or else against `HEAD`.
    Index(Option<String>),
    Commits(String, String),
}

#[derive(Serialize, JsonSchema)]
pub struct FileStat {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    pub status: GitStatus,
    pub additions: u64,
    pub deletions: u64,
    pub binary: bool,
}

impl Git {
    /// The hash of the commit that `revision` names. Only hashes are passed on to other commands.
    pub fn commit(&self, revision: &str) -> Result<String, GitError> {
        let unknown = || GitError::UnknownRevision(shorten(revision, 200));
        if revision.starts_with('-') || revision.contains('\0') || revision.len() > 1000 {
            return Err(GitError::NotARevision(shorten(revision, 200)));
        }
        let hash = self.line(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])?;
        hash.filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit())).ok_or_else(unknown)
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Result<Option<String>, GitError> {
        self.line(&["rev-parse", "--verify", "--quiet", "HEAD"])
    }

    /// `None` when `HEAD` is detached.
    pub fn branch(&self) -> Result<Option<String>, GitError> {
        self.line(&["symbolic-ref", "--short", "--quiet", "HEAD"])
    }

    /// What a repository with no commit is compared with.
    pub fn empty_tree(&self) -> Result<Option<String>, GitError> {
        self.line(&["hash-object", "-t", "tree", "--stdin"])
    }

    /// The one line of a command that exits with 1 when it has no answer.
    fn line(&self, arguments: &[&str]) -> Result<Option<String>, GitError> {
        match self.run(arguments) {
            Err(GitError::Failed { exit_code: Some(1), .. }) => Ok(None),
            output => Ok(Some(String::from_utf8_lossy(&output?).trim_end().to_owned())),
        }
    }

    pub fn status(&self) -> Result<Vec<StatusLine>, GitError> {
        let prefix = self.folder.strip_prefix(&self.work_tree).unwrap_or(Path::new("")).join("");
        let local = |path: &str| path.strip_prefix(&*prefix.to_string_lossy()).unwrap_or(path).to_owned();
        let lines = |renames| {
            let flags = ["--porcelain=v1", "-z", "--untracked-files=all", SUBMODULES_UNOPENED, renames];
            let output = self.run(&[&["status"], &flags[..], &["--", "."]].concat())?;
            let output = String::from_utf8_lossy(&output);
            let (mut fields, mut lines) = (output.split_terminator('\0'), Vec::new());
            while let Some((code, path)) = fields.next().and_then(|field| field.split_at_checked(3)) {
                let old_path = code.contains(['R', 'C']).then(|| fields.next().map(local)).flatten();
                let [index, worktree] = [0, 1].map(|at| char::from(code.as_bytes()[at]));
                lines.push(StatusLine { index, worktree, path: local(path), old_path });
            }
            Ok(lines)
        };
        without_secrets(lines, |line| (&line.path, &line.old_path))
    }

    /// The patch of each file under `paths`, or of every file if there are none.
    pub fn patches(&self, comparison: &Comparison, paths: &[String]) -> Result<Vec<FilePatch>, GitError> {
        let patches = |renames| Ok(patch::parse(&self.diff(comparison, &["--patch", "-U3", renames], paths)?));
        without_secrets(patches, |file| (&file.path, &file.old_path))
    }

    pub fn stats(&self, comparison: &Comparison) -> Result<Vec<FileStat>, GitError> {
        let stats = |renames| Ok(parse_stats(&self.diff(comparison, &["--raw", "--numstat", "-z", renames], &[])?));
        without_secrets(stats, |file| (&file.path, &file.old_path))
    }

    fn diff(&self, comparison: &Comparison, flags: &[&str], paths: &[String]) -> Result<String, GitError> {
        let mut arguments = [&["diff"], &PLAIN_DIFF[..], flags].concat();
        match comparison {
            // A file in conflict would otherwise get a combined diff, which has another format.
            Comparison::Worktree(base) => arguments.push(base.as_deref().unwrap_or("--ours")),
            Comparison::Index(base) => arguments.extend(std::iter::once("--cached").chain(base.as_deref())),
            Comparison::Commits(base, head) => arguments.extend([&**base, head]),
        }
        arguments.push("--");
        arguments.extend(paths.iter().map(|path| if path.is_empty() { "." } else { path }));
        Ok(String::from_utf8_lossy(&self.run(&arguments)?).into_owned())
    }
}

/// A rename from or to a secret would show both sides, so then each side is taken by itself.
fn without_secrets<T>(
    list: impl Fn(&'static str) -> Result<Vec<T>, GitError>,
    paths: fn(&T) -> (&String, &Option<String>),
) -> Result<Vec<T>, GitError> {
    let is_secret = |file: &T| paths(file).1.iter().chain([paths(file).0]).any(|path| is_hidden(Path::new(path)));
    let mut files = list("--find-renames")?;
    if files.iter().any(|file| paths(file).1.is_some() && is_secret(file)) {
        files = list("--no-renames")?;
    }
    files.retain(|file| !is_secret(file));
    Ok(files)
}

/// Git gives a raw record for each file, and then the counts for each in the same order.
fn parse_stats(output: &str) -> Vec<FileStat> {
    let (mut fields, mut files) = (output.split_terminator('\0').peekable(), Vec::new());
    while let Some(record) = fields.next_if(|field| field.starts_with(':')) {
        let status = match record.rsplit(' ').next().and_then(|code| code.chars().next()) {
            Some('A') => GitStatus::Added,
            Some('D') => GitStatus::Deleted,
            Some('R') => GitStatus::Renamed,
            _ => GitStatus::Modified,
        };
        let mut path = || fields.next().unwrap_or_default().to_owned();
        let old_path = (status == GitStatus::Renamed).then(&mut path);
        files.push(FileStat { path: path(), old_path, status, additions: 0, deletions: 0, binary: false });
    }
    for file in &mut files {
        let mut counts = fields.next().unwrap_or_default().split('\t').map(|count| count.parse().ok());
        match (counts.next().flatten(), counts.next().flatten()) {
            (Some(additions), Some(deletions)) => (file.additions, file.deletions) = (additions, deletions),
            _ => file.binary = true,
        }
        if file.old_path.is_some() {
            fields.nth(1);
        }
    }
    files
}
