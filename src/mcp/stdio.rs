//! Serving one client on standard input and output, a message a line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::server::Server;
use super::wire::{self, MAX_MESSAGE_BYTES, Unreadable};
use crate::base::blocking;
use crate::runtime::Runtime;

/// How long calls go on after the input has ended, so that a quick request from a pipe is answered.
const GRACE: Duration = Duration::from_millis(500);
/// How far an oversized message is searched for its id.
const MAX_SCANNED_BYTES: u64 = 256 << 20;

/// Serves until the input ends or `stop` is cancelled, then drains and records what had started.
pub async fn serve(runtime: Runtime, stop: CancellationToken) -> io::Result<()> {
    let client = Client { name: "the MCP client".into(), scopes: runtime.caller().scopes, gone: stop.clone() };
    let outcome = match Server::new(runtime.clone()).serve(Lines::open(client)?).await {
        Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    };
    stop.cancel();
    runtime.drain().await;
    outcome
}

struct Lines {
    client: Client,
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    /// One write at a time, so a client that does not read ties up one thread and no more.
    writing: Arc<Mutex<()>>,
    has_asked: bool,
}

impl Lines {
    fn open(client: Client) -> io::Result<Self> {
        let (messages, incoming) = mpsc::channel(1);
        let gone = client.gone.clone();
        std::thread::Builder::new().name("stdin".into()).spawn(move || {
            if let Err(error) = read_messages(io::stdin().lock(), messages) {
                tracing::debug!(%error, "the connection broke");
            }
            std::thread::sleep(GRACE);
            gone.cancel();
        })?;
        Ok(Self { client, incoming, writing: Arc::default(), has_asked: false })
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let (writing, gone) = (self.writing.clone(), self.client.gone.clone());
        async move {
            let _writing = writing.lock().await;
            blocking(move || write_line(&message)).await.inspect_err(|_| gone.cancel())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let mut message = self.client.gone.run_until_cancelled(self.incoming.recv()).await??;
            // A stray response before the handshake would end the library's session.
            if self.has_asked || !matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)) {
                message.insert_extension(self.client.clone());
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read_messages(mut input: impl BufRead, messages: mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let message = if line.len() > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            let whole = line.as_slice().chain(RestOfLine(&mut input)).take(MAX_SCANNED_BYTES);
            let refusal = wire::oversized(BufReader::new(whole));
            input.skip_until(b'\n')?;
            Err(refusal)
        } else if line.trim_ascii().is_empty() {
            continue;
        } else {
            wire::parse(&line)
        };
        match message {
            Ok(message) => messages.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?,
            Err(Unreadable(response)) => response.map_or(Ok(()), |response| write_line(&response))?,
        }
    }
}

fn write_line(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut output = io::stdout().lock();
    output.write_all(&line)?;
    output.flush()
}

/// Reads up to the next newline, and leaves that unread.
struct RestOfLine<R>(R);

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let ready = self.0.fill_buf()?;
        let count = (&ready[..memchr::memchr(b'\n', ready).unwrap_or(ready.len())]).read(buffer)?;
        self.0.consume(count);
        Ok(count)
    }
}
