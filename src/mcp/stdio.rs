//! Serving one client on standard input and output, a message a line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetMeta, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::batches::{self, OpenBatches};
use super::client::Client;
use super::server::Server;
use super::wire::{self, MAX_MESSAGE_BYTES, Unreadable};
use crate::base::{blocking, lock};
use crate::runtime::Runtime;

/// How long calls go on after the input has ended, so that a quick request from a pipe is answered.
const GRACE: Duration = Duration::from_millis(500);
/// How far an oversized message is searched for its id.
const MAX_SCANNED_BYTES: u64 = 256 << 20;

/// Serves until the input ends or `stop` is cancelled, then drains and records what had started.
pub async fn serve(runtime: Runtime, is_brief: bool, stop: CancellationToken) -> io::Result<()> {
    let client = Client { name: "the MCP client".into(), scopes: runtime.caller().scopes, gone: stop.clone() };
    let outcome = match Server::new(runtime.clone(), is_brief).serve(Lines::open(client)?).await {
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
    batches: Batches,
}

type Batches = Arc<std::sync::Mutex<OpenBatches>>;

impl Lines {
    fn open(client: Client) -> io::Result<Self> {
        let (messages, incoming) = mpsc::channel(1);
        let (gone, batches) = (client.gone.clone(), Batches::default());
        let reader = Reader { messages, batches: batches.clone(), revision: None };
        std::thread::Builder::new().name("stdin".into()).spawn(move || {
            if let Err(error) = reader.read(io::stdin().lock()) {
                tracing::debug!(%error, "the connection broke");
            }
            std::thread::sleep(GRACE);
            gone.cancel();
        })?;
        Ok(Self { client, incoming, writing: Arc::default(), has_asked: false, batches })
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let (writing, gone) = (self.writing.clone(), self.client.gone.clone());
        let id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let message = id.map_or_else(|| Some(json!(message)), |id| lock(&self.batches).answer(id, json!(message)));
        async move {
            let _writing = writing.lock().await;
            blocking(move || write_line(message)).await.inspect_err(|_| gone.cancel())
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

struct Reader {
    messages: mpsc::Sender<ClientJsonRpcMessage>,
    batches: Batches,
    /// The one that the client has asked for.
    revision: Option<String>,
}

impl Reader {
    fn read(mut self, mut input: impl BufRead) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            if input.by_ref().take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            }
            let takes_batches = self.revision.as_deref() == Some(batches::REVISION);
            if line.len() > MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
                let whole = line.as_slice().chain(RestOfLine(&mut input)).take(MAX_SCANNED_BYTES);
                let refusal = wire::oversized(BufReader::new(whole));
                input.skip_until(b'\n')?;
                self.refuse(refusal)?;
            } else if let Some(batch) = takes_batches.then(|| batches::split(&line)).flatten() {
                self.pass_on_batch(&batch)?;
            } else if !line.trim_ascii().is_empty() {
                match wire::parse(&line) {
                    Ok(message) => self.pass_on(message)?,
                    Err(refusal) => self.refuse(refusal)?,
                }
            }
        }
    }

    fn pass_on_batch(&mut self, batch: &[&RawValue]) -> io::Result<()> {
        let (mut messages, mut refusals) = (Vec::new(), Vec::new());
        for message in batch {
            match wire::parse(message.get().as_bytes()) {
                Ok(message) => messages.push(message),
                Err(Unreadable(refusal)) => refusals.extend(refusal),
            }
        }
        let answer = lock(&self.batches).open(&messages, refusals);
        write_line(answer)?;
        messages.into_iter().try_for_each(|message| self.pass_on(message))
    }

    fn pass_on(&mut self, message: ClientJsonRpcMessage) -> io::Result<()> {
        if let (JsonRpcMessage::Request(it), None) = (&message, &self.revision) {
            self.revision = match &it.request {
                ClientRequest::InitializeRequest(greeting) => Some(greeting.params.protocol_version.to_string()),
                other => other.get_meta().protocol_version().map(|it| it.to_string()),
            };
        }
        let answer = lock(&self.batches).heed(&message);
        write_line(answer)?;
        Ok(self.messages.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?)
    }

    fn refuse(&self, Unreadable(response): Unreadable) -> io::Result<()> {
        write_line(response.map(|it| wire::in_revision(it, self.revision.as_deref())))
    }
}

fn write_line(message: Option<Value>) -> io::Result<()> {
    let Some(message) = message else { return Ok(()) };
    let mut line = serde_json::to_vec(&message)?;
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
