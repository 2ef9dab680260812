//! The other end of a request.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio_util::sync::CancellationToken;

use crate::cell::Scope;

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
