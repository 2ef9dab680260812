//! `list_jobs`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::blocking;
use crate::cell::{Class, SourceState};
use crate::jobs::{self, Job, JobStatus};
use crate::project::Project;
use crate::tools::{Answer, Call, Tool};

const DEFAULT_LIMIT: u32 = 50;
const LARGEST_LIMIT: u32 = 1000;

pub struct ListJobs;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ListJobsArguments")]
pub struct ListJobsArguments {
    status: Option<JobStatus>,
    limit: Option<NonZeroU32>,
}

#[derive(Serialize, JsonSchema)]
pub struct JobList {
    /// Newest first.
    jobs: Vec<JobSummary>,
    truncated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobSummary {
    pub job_id: String,
    pub status: JobStatus,
    pub command_summary: String,
    pub cell_id: String,
    pub session_id: String,
    /// Milliseconds since 1970.
    pub created_ms: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_ms: Option<i64>,
    pub validation: ValidationSummary,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ValidationSummary {
    pub source_state: SourceState,
}

pub fn summarize(project: &Project, jobs: &[Job]) -> Vec<JobSummary> {
    let judge = crate::snapshot::judge(project);
    let summary = |job: &Job| JobSummary {
        job_id: job.id.to_string(),
        status: job.status,
        command_summary: job.command_summary.clone(),
        cell_id: job.cell_id.to_string(),
        session_id: job.session.clone(),
        created_ms: job.created_ms,
        ended_ms: job.ended_ms,
        validation: ValidationSummary { source_state: SourceState { start_fence: None, ..judge(&job.source_state) } },
    };
    jobs.iter().map(summary).collect()
}

impl Tool for ListJobs {
    type Arguments = ListJobsArguments;
    type Output = JobList;

    const NAME: &str = "list_jobs";
    const DESCRIPTION: &str = "Lists validator jobs, newest first, without their logs.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: ListJobsArguments, Call { context: call }: Call) -> Answer<JobList> {
        let limit = arguments.limit.map_or(DEFAULT_LIMIT, NonZeroU32::get).min(LARGEST_LIMIT);
        blocking(move || match jobs::list(&call.project, call.session.as_deref(), arguments.status, limit + 1) {
            Ok(found) => Answer::done(JobList {
                jobs: summarize(&call.project, &found[..found.len().min(limit as usize)]),
                truncated: found.len() > limit as usize,
            }),
            Err(error) => Answer::not_started("journal_unavailable", error.to_string()),
        })
        .await
    }
}
