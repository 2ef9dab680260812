//! The way in, for the command line, the server and embedding programs alike.

mod builder;
mod direct;
pub mod entry;

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

pub use builder::{BuildError, Builder};

use crate::cell::{CallResult, CellResult, Recovery, RecoveryAction, Request, Scope};
use crate::history::approval::ApprovalError;
use crate::host::{Caller, Host};
use crate::project::Project;
use crate::retention::Upkeep;

/// Each running cell is a process with a memory limit of its own, so their number is bounded.
const MAX_RUNNING: usize = 64;
const MAX_WAITING: usize = 256;

/// Runs cells in one workspace. Clones share everything, and cells run concurrently.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    host: Host,
    scopes: Arc<[Scope]>,
    admitted: Semaphore,
    running: Semaphore,
    tasks: TaskTracker,
    upkeep: Upkeep,
}

impl Runtime {
    /// Begins to describe a runtime for the workspace `root`.
    pub fn builder(root: impl Into<std::path::PathBuf>) -> Builder {
        Builder::new(Some(root.into()))
    }

    /// Begins to describe a runtime that has only the tools which you add.
    ///
    /// All such runtimes with one state folder share their history and their keys.
    pub fn builder_without_project() -> Builder {
        Builder::new(None)
    }

    fn new(host: Host, scopes: Arc<[Scope]>) -> Self {
        let (admitted, running) = (Semaphore::new(MAX_RUNNING + MAX_WAITING), Semaphore::new(MAX_RUNNING));
        Self(Arc::new(Shared { host, scopes, admitted, running, tasks: TaskTracker::new(), upkeep: Upkeep::default() }))
    }

    /// Runs a cell. Whatever goes wrong is in the result, beside the receipt.
    ///
    /// Dropping the future cancels the cell: started effects are still drained and recorded.
    pub async fn run(&self, request: Request) -> CellResult {
        self.run_until(request, std::future::pending()).await
    }

    /// Runs a cell, cancels it if `cancelled` resolves first, and gives its result either way.
    pub async fn run_until(&self, request: Request, cancelled: impl Future<Output = ()>) -> CellResult {
        let mut request = request;
        request.timeout_ms = request.timeout_ms.map(|timeout| timeout.min(Request::MAX_TIMEOUT_MS));
        let caller = self.caller();
        let cancel = caller.cancel.clone();
        let mut run = std::pin::pin!(self.run_as(request, caller));
        tokio::select! {
            biased;
            () = cancelled => cancel.cancel(),
            result = &mut run => return result,
        }
        run.await
    }

    /// Calls one tool outside any script: `observe_jobs` for a continuation, say, or `undo_cell`.
    pub async fn call(&self, tool: &str, arguments: Value) -> CallResult {
        self.call_as(tool, arguments, self.caller()).await
    }

    /// Lets a held cell make its change and go on, once. `approver` names the person, for the record.
    ///
    /// If the cell is not held, or what it was bound to has changed, the result is an `invalid_request`.
    pub async fn approve(&self, cell_id: &str, approver: &str) -> CellResult {
        let approved = self.approve_as(cell_id, approver, self.caller()).await;
        approved.unwrap_or_else(|refusal| CellResult::invalid_request(refusal.to_string()))
    }

    /// Waits until every cell has been drained and recorded. Call it before the program exits.
    pub async fn drain(&self) {
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    /// A caller with all the scopes that this runtime grants.
    pub(crate) fn caller(&self) -> Caller {
        Caller::with_scopes(self.0.scopes.clone())
    }

    pub(crate) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(crate) fn project(&self) -> &Arc<Project> {
        &self.0.host.project
    }

    pub(crate) async fn run_as(&self, request: Request, caller: Caller) -> CellResult {
        self.run_from(None, request, caller).await
    }

    /// `base` is the snapshot that a dry run starts from, in place of the workspace.
    pub(crate) async fn run_from(
        &self,
        base: Option<crate::base::SnapshotId>,
        request: Request,
        caller: Caller,
    ) -> CellResult {
        if let Err(problem) = caller.require(&self.host().scopes_for(&request)) {
            let mut result = CellResult::invalid_request(problem);
            let actions = vec![RecoveryAction::FixCodeModeRequest, RecoveryAction::ObtainRequiredScope];
            result.output.recovery = Some(Recovery { retry_same_call_unchanged: false, actions });
            return result;
        }
        if let Err(failure) = request.check(self.project().config.limits.source_bytes) {
            return CellResult::without_cell(*failure);
        }
        self.detached(caller, async move |shared, caller| {
            let Ok(_place) = shared.admitted.try_acquire() else {
                return CellResult::invalid_request(format!(
                    "overloaded: {MAX_RUNNING} cells are running and {MAX_WAITING} are waiting; \
                     nothing ran, so send this one again later"
                ));
            };
            // A cell that is cancelled in the queue goes on at once, to end before its first call.
            let _running = caller.cancel.run_until_cancelled(shared.running.acquire()).await;
            let result = shared.host.run(request, caller, base).await;
            shared.upkeep.nudge(&shared.host.project, &shared.tasks);
            result
        })
        .await
    }

    pub(crate) async fn approve_as(
        &self,
        cell: &str,
        approver: &str,
        caller: Caller,
    ) -> Result<CellResult, ApprovalError> {
        let (cell, approver) = (cell.to_owned(), approver.to_owned());
        self.detached(caller, async move |shared, caller| shared.host.resume(cell, approver, caller).await).await
    }

    /// Runs `work` as a task of its own, so that a dropped future cancels it and never cuts it off.
    async fn detached<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        caller: Caller,
        work: impl FnOnce(Arc<Shared>, Caller) -> F,
    ) -> T {
        let caller = Caller { cancel: caller.cancel.child_token(), ..caller };
        let _cancel_on_drop = caller.cancel.clone().drop_guard();
        crate::base::joined(self.0.tasks.spawn(work(self.0.clone(), caller))).await
    }
}
