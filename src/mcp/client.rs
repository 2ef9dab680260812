//! The other end of a request.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio_util::sync::CancellationToken;

use crate::cell::Scope;
use crate::host::Caller;

pub type Exchange = RequestContext<RoleServer>;

/// What the transport knows of whoever sent a request.
#[derive(Clone)]
pub struct Client {
    /// For the record of an approval.
    pub name: Arc<str>,
    pub scopes: Arc<[Scope]>,
    /// The client has left, or the server is stopping.
    pub gone: CancellationToken,
}

impl Client {
    /// A client that cancels wants its validator stopped. One that only leaves may come back for it. Never resolves.
    pub async fn pass_on_cancellation<T>(&self, cancelled: impl Future<Output = ()>, caller: &Caller) -> T {
        tokio::select! {
            biased;
            () = cancelled => {}
            () = self.gone.cancelled() => caller.gone.cancel(),
        }
        caller.cancel.cancel();
        std::future::pending().await
    }
}
