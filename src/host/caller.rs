//! Who is asking.

use std::sync::Arc;
use std::time::Instant;

use tokio_util::sync::CancellationToken;

use crate::cell::{Handoff, Scope};
use crate::project::ProgressSink;

/// Who is asking, for as long as they wait. None of this is recorded.
#[derive(Clone)]
pub struct Caller {
    pub scopes: Arc<[Scope]>,
    pub cancel: CancellationToken,
    /// Cancelled before `cancel` by a caller that only went away. Its validator goes on as a job.
    pub gone: CancellationToken,
    pub progress: Option<ProgressSink>,
    /// The request came over a connection that resends, so one with no key may be a repeat.
    pub may_resend: bool,
    /// For the requests that are made from its calls of tools.
    pub handoff: Handoff,
}

impl Caller {
    pub fn with_scopes(scopes: impl Into<Arc<[Scope]>>) -> Self {
        let (cancel, gone) = Default::default();
        Self { scopes: scopes.into(), cancel, gone, progress: None, may_resend: false, handoff: Handoff::AsConfigured }
    }

    /// For blocking work: says whether the caller has cancelled, or a wall clock that `started` then has run out.
    pub fn overdue_after(&self, started: Instant, timeout_ms: Option<u64>) -> impl Fn() -> bool + Send + Sync + use<> {
        let cancel = self.cancel.clone();
        move || {
            cancel.is_cancelled() || timeout_ms.is_some_and(|timeout| started.elapsed().as_millis() >= timeout.into())
        }
    }

    /// Names the scopes among `needed` that the caller lacks.
    pub fn require(&self, needed: &[Scope]) -> Result<(), String> {
        let missing: Vec<_> = needed.iter().filter(|it| !self.scopes.contains(it)).map(Scope::to_string).collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(format!("missing scope {}; whoever runs cellgate grants scopes", missing.join(" and ")))
    }
}
