//! Running git on a repository that is not trusted: it writes nothing and starts no other program.

mod changes;
mod folders;
mod head;
mod patch;
mod remote;
mod tracked;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

pub use changes::{Comparison, FileStat, GitStatus, StatusLine};
pub use folders::GitFolders;
pub use head::head_commit;
pub use patch::{FilePatch, quote};
pub use tracked::as_tracked;

use super::Workspace;
use crate::base::{detach, find_on_path, naming_process_limit, shorten};

const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// These say where git and the user's own settings are. Any other could aim it at another repository.
const KEPT_VARIABLES: [&str; 6] =
    ["PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];
const SETTINGS: [&str; 8] = [
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "color.ui=false",
    "diff.autoRefreshIndex=false",
    "diff.suppressBlankEmpty=false",
    "log.showSignature=false",
    "status.submoduleSummary=false",
];

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("the workspace is not in a git repository")]
    NoRepository,
    #[error("git is not installed, or is not on the PATH")]
    NotInstalled,
    #[error("{0:?} is not a revision; give a hash, a branch, a tag or the like of HEAD~2")]
    NotARevision(String),
    #[error("{0:?} names no commit; read_git_log lists them")]
    UnknownRevision(String),
    #[error("git failed: {stderr}")]
    Failed { exit_code: Option<i32>, stderr: String },
    #[error("git gave more than {} MiB of output; ask about fewer paths or commits", MAX_OUTPUT_BYTES >> 20)]
    TooMuchOutput,
    #[error("git did not finish in {} s", TIME_LIMIT.as_secs())]
    TimedOut,
    #[error("the repository has a filter named {0:?}, which cannot be switched off; rename it in .git/config")]
    OddFilter(String),
    #[error("git could not be run: {0}")]
    Io(#[from] io::Error),
}

pub struct Git {
    folder: PathBuf,
    work_tree: PathBuf,
    git_dir: PathBuf,
    settings: Vec<String>,
}

impl Workspace {
    /// Git, to be run in the workspace's root. For a command that reads the content of working
    /// files, go on with [`Git::without_filters`].
    pub fn git(&self) -> Result<Git, GitError> {
        Ok(Git::in_work_tree(self.repository_root().ok_or(GitError::NoRepository)?, &self.root))
    }

    pub(super) fn repository_root(&self) -> Option<&Path> {
        self.root.ancestors().find(|folder| folder.join(".git").exists())
    }
}

impl Git {
    /// Git, to be run in `folder`.
    pub(super) fn in_work_tree(work_tree: &Path, folder: &Path) -> Self {
        let settings = SETTINGS.map(String::from).into();
        Self { folder: folder.to_owned(), git_dir: work_tree.join(".git"), work_tree: work_tree.to_owned(), settings }
    }

    /// Switches off each content filter by its name, as git has no switch for them all.
    pub fn without_filters(mut self) -> Result<Self, GitError> {
        let keys = self.run(&["config", "-z", "--name-only", "--list"])?;
        for key in keys.split(|byte| *byte == 0).filter(|key| key.starts_with(b"filter.")) {
            let odd = || GitError::OddFilter(String::from_utf8_lossy(key).into_owned());
            let key = str::from_utf8(key).ok().filter(|key| !key.contains('=')).ok_or_else(odd)?;
            self.settings.push(format!("{key}="));
        }
        Ok(self)
    }

    /// Looks at the files of `copy` instead, which lies as deep in a work tree of its own.
    pub fn with_files_of(self, copy: &Workspace) -> Self {
        let depth = self.folder.strip_prefix(&self.work_tree).map_or(0, |it| it.iter().count());
        let work_tree = copy.root.ancestors().nth(depth).unwrap_or(&copy.root).to_owned();
        Self { folder: copy.root.clone(), work_tree, ..self }
    }

    pub fn is_in_subfolder(&self) -> bool {
        self.folder != self.work_tree
    }

    /// The output of a command that succeeded.
    pub fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        let mut child = self.command().args(arguments).spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => GitError::NotInstalled,
            _ => naming_process_limit(error).into(),
        })?;
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let output = match stdout.recv_timeout(TIME_LIMIT) {
            Ok(Ok(output)) if output.len() as u64 > MAX_OUTPUT_BYTES => Err(GitError::TooMuchOutput),
            Ok(output) => output.map_err(GitError::Io),
            Err(_) => Err(GitError::TimedOut),
        };
        if output.is_err() {
            let _ = child.kill();
        }
        let status = child.wait()?;
        if output.is_err() || status.success() {
            return output;
        }
        let stderr = stderr.recv_timeout(TIME_LIMIT).ok().and_then(Result::ok).unwrap_or_default();
        let stderr = shorten(String::from_utf8_lossy(&stderr).trim(), 2000);
        Err(GitError::Failed { exit_code: status.code(), stderr })
    }

    fn command(&self) -> Command {
        // Given a whole path, the standard library starts it without copying this process.
        let mut command = Command::new(find_on_path("git").unwrap_or_else(|| "git".into()));
        command.env_clear().envs(KEPT_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        // A partial clone would fetch what it lacks, through a program that its configuration names.
        command.envs([("LC_ALL", "C"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")]);
        // Started in the workspace, a `.` on the PATH would find a `git` that a cell had put there.
        command.current_dir("/").arg("-C").arg(&self.folder);
        command.arg("--git-dir").arg(&self.git_dir).arg("--work-tree").arg(&self.work_tree);
        command.args(["--no-pager", "--no-optional-locks", "--literal-pathspecs"]);
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    let refused = sender.clone();
    let started = detach(move || {
        let mut output = Vec::new();
        let read = pipe.map_or(Ok(0), |pipe| pipe.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut output));
        let _ = sender.send(read.map(|_| output));
    });
    let _ = started.or_else(|error| refused.send(Err(error)));
    receiver
}
