//! A long cell as an MCP task, so that the client waits for it and the model need not.

use std::pin::Pin;

use rmcp::model::CreateTaskResult;
use rmcp::task_manager::{TaskContext, TaskManager, TaskOptions};

use super::approval::Approvals;
use super::brief::Brevity;
use super::client::Client;
use super::presenting::present;
use crate::host::Caller;
use crate::runtime::entry::Served;

/// For the cell, for a person's answer, and then for the client to fetch the result.
const LIFETIME_MS: u64 = 60 * 60 * 1000;

/// A call that has outlasted the hand-off time.
pub struct LongCall {
    pub tool: String,
    pub serving: Pin<Box<dyn Future<Output = Served> + Send>>,
    pub client: Client,
    pub caller: Caller,
    pub brevity: Brevity,
    /// If the client can put a question to a person.
    pub approvals: Option<Approvals>,
}

impl LongCall {
    /// Even a cancelled task completes, since only its result can say what had already happened.
    pub fn into_task(self, tasks: &TaskManager) -> CreateTaskResult {
        let (client, caller, brevity) = (self.client.clone(), self.caller.clone(), self.brevity);
        CreateTaskResult::new(tasks.spawn(TaskOptions::new().with_ttl_ms(LIFETIME_MS), |task| {
            Box::pin(async move {
                tokio::select! {
                    biased;
                    never = client.pass_on_cancellation(task.cancelled(), &caller) => never,
                    served = self.finish(&task) => Ok(present(&served, brevity)),
                }
            })
        }))
    }

    async fn finish(self, task: &TaskContext) -> Served {
        let served = self.serving.await;
        let Some(approvals) = self.approvals else { return served };
        let Some(question) = approvals.question(&self.tool, &served).await else { return served };
        approvals.ask_in_task(question, &self.client, self.caller, task).await.unwrap_or(served)
    }
}
