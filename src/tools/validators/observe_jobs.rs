//! `observe_jobs`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::JobId;
use crate::base::blocking;
use crate::cell::{ChildFailureKind, Class};
use crate::jobs::LOST;
use crate::jobs::Validation;
use crate::jobs::{self, Folder, Job, JobStatus, LogPage, last_lines};
use crate::journal;
use crate::project::Context;
use crate::project::Project;
use crate::toolchains::Stream;
use crate::tools::{Answer, Call, Tool};

/// Clients abandon a call after a minute.
const LONGEST_WAIT_SECS: u64 = 55;
const MOST_ITEMS: usize = 64;
const TICK: Duration = Duration::from_millis(15);

pub struct ObserveJobs;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ObserveJobsArguments")]
pub struct ObserveJobsArguments {
    items: Vec<Item>,
    /// At most 55.
    wait_secs: Option<u64>,
    wake_on: Option<Wake>,
    tail_lines: Option<usize>,
    #[serde(rename = "brief")]
    _brief_is_for_the_edge: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Item {
    job_id: String,
    /// Adds a page of the log, from this byte.
    log_offset: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Wake {
    #[default]
    Change,
    Terminal,
    AllTerminal,
}

#[derive(Serialize, JsonSchema)]
pub struct Observations {
    items: Vec<Observation>,
}

#[derive(Serialize, JsonSchema)]
struct Observation {
    job_id: String,
    /// The job was found. Whether it passed is in `validation`.
    success: bool,
    output: Sighting,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Sighting {
    Found(Box<ObservedJob>),
    Missing { reason_code: &'static str },
}

#[derive(Serialize, JsonSchema)]
struct ObservedJob {
    status: JobStatus,
    terminal: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    /// Why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    stdout_tail: String,
    stderr_tail: String,
    validation: ObservedValidation,
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<LogPage>,
}

#[derive(Serialize, JsonSchema)]
struct ObservedValidation {
    #[serde(flatten)]
    result: Validation,
    effective_timeout_secs: u64,
    /// How long its caller waited before handing it off; the whole timeout if it never would.
    sync_wait_secs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    toolchain: Option<String>,
}

/// How far a job has come. `None` stands for one that does not exist.
type Mark = Option<(JobStatus, u64)>;

impl Tool for ObserveJobs {
    type Arguments = ObserveJobsArguments;
    type Output = Observations;

    const NAME: &str = "observe_jobs";
    const DESCRIPTION: &str = "Gives the state and result of validator jobs, and can wait for them. Starts nothing.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: ObserveJobsArguments, Call { context: call }: Call) -> Answer<Observations> {
        let problem = if !(1..=MOST_ITEMS).contains(&arguments.items.len()) {
            format!("items: give 1 to {MOST_ITEMS} jobs")
        } else if arguments.wait_secs > Some(LONGEST_WAIT_SECS) {
            format!("wait_secs: give at most {LONGEST_WAIT_SECS}, and call again to wait longer")
        } else {
            let observed = observe(Arc::new(arguments), call).await;
            return observed
                .map_or_else(|error| Answer::not_started("journal_unavailable", error.to_string()), Answer::done);
        };
        Answer::rejected(ChildFailureKind::InvalidArguments, format!("bad arguments for observe_jobs: {problem}"))
    }
}

async fn observe(arguments: Arc<ObserveJobsArguments>, call: Context) -> journal::Result<Observations> {
    let deadline = Instant::now() + Duration::from_secs(arguments.wait_secs.unwrap_or(0));
    let mut first = None;
    while Instant::now() < deadline && !call.is_closed() {
        let (project, asked) = (Arc::clone(&call.project), Arc::clone(&arguments));
        let now: Vec<_> =
            blocking(move || asked.items.iter().map(|item| mark(&project, item)).collect::<journal::Result<_>>())
                .await?;
        if is_awake(&arguments, first.get_or_insert_with(|| now.clone()), &now) {
            break;
        }
        tokio::time::sleep(TICK).await;
    }
    blocking(move || {
        let items = arguments.items.iter().map(|item| observation(&call.project, item, arguments.tail_lines));
        Ok(Observations { items: items.collect::<journal::Result<_>>()? })
    })
    .await
}

fn mark(project: &Project, item: &Item) -> journal::Result<Mark> {
    let job = jobs::find(project, &JobId::from(&item.job_id))?;
    Ok(job.map(|job| (job.status, Folder::of(&project.state, &job.id).log_bytes())))
}

fn is_awake(arguments: &ObserveJobsArguments, first: &[Mark], now: &[Mark]) -> bool {
    let is_over = |mark: &Mark| mark.is_none_or(|(status, _)| status.is_terminal());
    let has_unread =
        |(item, mark): (&Item, &Mark)| item.log_offset.zip(*mark).is_some_and(|(read, (_, all))| read < all);
    match arguments.wake_on.unwrap_or_default() {
        Wake::AllTerminal => now.iter().all(is_over),
        Wake::Terminal => now.iter().any(is_over),
        Wake::Change => now.iter().any(is_over) || first != now || arguments.items.iter().zip(now).any(has_unread),
    }
}

fn observation(project: &Project, item: &Item, tail_lines: Option<usize>) -> journal::Result<Observation> {
    let (output, error) = match jobs::find(project, &JobId::from(&item.job_id))? {
        Some(job) => (Sighting::Found(Box::new(observed(project, job, item.log_offset, tail_lines)?)), None),
        None => (Sighting::Missing { reason_code: "not_found" }, Some(super::no_such_job(&item.job_id))),
    };
    Ok(Observation { job_id: item.job_id.clone(), success: error.is_none(), output, error })
}

fn observed(
    project: &Project,
    job: Job,
    log_offset: Option<u64>,
    tail_lines: Option<usize>,
) -> journal::Result<ObservedJob> {
    let (folder, source_state) =
        (Folder::of(&project.state, &job.id), crate::snapshot::rejudge(project, &job.source_state));
    // A job that has ended since its status was read is still shown as it was then.
    let outcome = if job.status.is_terminal() { jobs::outcome(project, &job.id)? } else { None };
    let (message, warnings, mut result) = match outcome {
        Some(outcome) => (outcome.error(), outcome.all_warnings(), Validation::ended(&job, outcome, source_state)),
        None if job.status == JobStatus::Lost => (Some(LOST.into()), Vec::new(), Validation::lost(&job, source_state)),
        None => (None, Vec::new(), Validation::pending(&job, source_state)),
    };
    let tail = |stream, recorded: &mut Option<String>| {
        if let (Some(recorded), Some(lines)) = (recorded.as_mut(), tail_lines) {
            *recorded = last_lines(recorded, lines).to_owned();
        }
        folder.tail(stream, tail_lines).or_else(|| recorded.clone()).unwrap_or_default()
    };
    Ok(ObservedJob {
        status: job.status,
        terminal: job.status.is_terminal(),
        exit_code: result.exit_code,
        message,
        warnings,
        stdout_tail: tail(Stream::Stdout, &mut result.stdout_tail),
        stderr_tail: tail(Stream::Stderr, &mut result.stderr_tail),
        validation: ObservedValidation {
            result,
            effective_timeout_secs: job.timeout_secs,
            sync_wait_secs: job.sync_wait_ms.map_or(job.timeout_secs, |wait| wait.div_ceil(1000)),
            toolchain: job.toolchain,
        },
        log: log_offset.map(|offset| folder.page(offset)),
    })
}
