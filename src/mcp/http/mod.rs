//! Serving streamable HTTP: the listener, its bounds, and the drain.

mod batch;
mod gate;
pub mod tokens;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use self::gate::Gate;
use crate::runtime::Runtime;

const MAX_CONNECTIONS: usize = 384;
/// With fewer places than this left, no connection is kept open for another request.
const SPARE_CONNECTIONS: usize = 64;
/// A client that takes nothing for this long has stopped reading, and loses its place.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// For a request's headers, and so also for an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
/// Once the server is stopping: for calls to end by themselves, and then to be drained and answered.
const GRACE: Duration = Duration::from_secs(5);
const DRAIN: Duration = Duration::from_secs(7);
const LAST_WRITES: Duration = Duration::from_secs(1);

/// The `Host` and `Origin` values to accept, beyond loopback and the listener's own address.
#[derive(Default)]
pub struct Allowed {
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

pub fn url(address: SocketAddr) -> String {
    format!("http://{address}{}", gate::MCP_PATH)
}

/// Serves until `stop` is cancelled, then drains and records what had started.
pub async fn serve(
    runtime: Runtime,
    is_brief: bool,
    listener: TcpListener,
    allowed: Allowed,
    stop: CancellationToken,
) -> io::Result<()> {
    let gate = Arc::new(Gate::new(&runtime, is_brief, listener.local_addr()?, allowed));
    let (places, connections) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new());
    while let Some((stream, place)) = stop.run_until_cancelled(accept(&listener, &places)).await {
        let (gate, places) = (gate.clone(), places.clone());
        let service = service_fn(move |request| {
            let (gate, places) = (gate.clone(), places.clone());
            async move {
                let mut response = gate.answer(request).await;
                if places.available_permits() < SPARE_CONNECTIONS {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response)
            }
        });
        let mut stream = Box::pin(TimeoutWriter::new(stream));
        stream.as_mut().set_timeout_pinned(Some(WRITE_TIMEOUT));
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
        let connection = connections.watch(builder.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move {
            if let Err(error) = connection.await {
                tracing::debug!(%error, "a connection broke");
            }
            drop(place);
        });
    }
    drop(listener);
    let closed = tokio::spawn(connections.shutdown());
    let _ = timeout(GRACE, gate.all_answered()).await;
    gate.dismiss_clients();
    let _ = timeout(DRAIN, gate.all_answered()).await;
    runtime.drain().await;
    gate.end_streams();
    let _ = timeout(LAST_WRITES, closed).await;
    Ok(())
}

/// Past the bound, new connections wait in the kernel's queue.
async fn accept(listener: &TcpListener, places: &Arc<Semaphore>) -> (TcpStream, OwnedSemaphorePermit) {
    let place = places.clone().acquire_owned().await.expect("the semaphore is never closed");
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                return (stream, place);
            }
            // Running out of descriptors passes, and must not end the server.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}
