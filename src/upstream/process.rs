//! A server that runs as a child process.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use super::mending::{MAX_MESSAGE_BYTES, mend};
use super::secrets::Secrets;
use crate::base::lock;
use crate::config::McpServerConfig;

/// All that a server inherits unasked.
const PLAIN_VARIABLES: [&str; 9] = ["PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR"];
const MAX_LINE_BYTES: usize = 64 << 10;
const KEPT_BYTES: usize = 1000;

pub struct Process {
    child: Child,
    /// The end of its standard error, with no secret in it.
    said: Arc<Mutex<String>>,
    listener: JoinHandle<()>,
}

impl Process {
    pub fn start(
        config: &McpServerConfig,
        root: &Path,
        secrets: &Secrets,
    ) -> io::Result<(Self, (impl AsyncRead + Send + Unpin + use<>, ChildStdin))> {
        let (program, arguments) = config.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let names = PLAIN_VARIABLES.into_iter().chain(config.env.iter().map(String::as_str));
        let mut command = Command::new(if program.contains('/') { root.join(program) } else { program.into() });
        command.args(arguments).current_dir(root).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env_clear().envs(names.filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(&config.plain_env);
        // In a group of its own, Ctrl-C at the terminal does not cut a call off before the drain.
        let mut child = command.process_group(0).spawn().map_err(crate::base::naming_process_limit)?;
        let (Some(input), Some(output), Some(errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let said = Arc::default();
        let listener = tokio::spawn(listen(errors, secrets.clone(), Arc::clone(&said)));
        Ok((Self { child, said, listener }, (mended(output), input)))
    }

    /// What a server that failed to start had to say.
    pub async fn last_words(mut self) -> String {
        let _ = tokio::time::timeout(Duration::from_millis(200), &mut self.listener).await;
        lock(&self.said).trim().to_owned()
    }
}

impl Drop for Process {
    /// Nothing has waited for the child, so its id is still its own.
    fn drop(&mut self) {
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process_group(group, Signal::TERM);
        }
    }
}

/// `output` with each line mended. One that is too long passes as it is, for the library to refuse.
fn mended(output: ChildStdout) -> impl AsyncRead + Send + Unpin {
    let lines = futures_util::stream::try_unfold(BufReader::new(output), async |mut output| {
        let mut line = Vec::new();
        (&mut output).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await?;
        let line = line.strip_suffix(b"\n").map(|it| (mend(it) + "\n").into_bytes()).unwrap_or(line);
        io::Result::Ok((!line.is_empty()).then(|| (Bytes::from(line), output)))
    });
    StreamReader::new(Box::pin(lines.fuse()))
}

/// A secret can only be recognised in a whole line, so one that is too long ends the listening.
async fn listen(errors: ChildStderr, secrets: Secrets, said: Arc<Mutex<String>>) {
    let mut lines =
        FramedRead::new(errors, AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], MAX_LINE_BYTES));
    while let Some(Ok(line)) = lines.next().await {
        let line = secrets.redact(&String::from_utf8_lossy(&line));
        tracing::debug!(line, "a server's standard error");
        let mut said = lock(&said);
        said.extend([&line, "\n"]);
        let excess = said.ceil_char_boundary(said.len().saturating_sub(KEPT_BYTES));
        said.drain(..excess);
    }
    // It must never block on a full pipe.
    let _ = tokio::io::copy(lines.get_mut(), &mut tokio::io::sink()).await;
}
