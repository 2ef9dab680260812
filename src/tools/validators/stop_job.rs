//! `stop_job`.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::JobId;
use crate::base::blocking;
use crate::cell::Class;
use crate::jobs::{self, Folder, JobStatus};
use crate::journal;
use crate::project::Project;
use crate::tools::{Answer, Call, Tool};

const TICK: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(15);

pub struct StopJob;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "StopJobArguments")]
pub struct StopJobArguments {
    job_id: String,
    /// Must be true.
    confirm: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct StoppedJob {
    job_id: String,
    status: JobStatus,
    terminal: bool,
    /// It had ended before this call, which changed nothing.
    already_ended: bool,
}

impl Tool for StopJob {
    type Arguments = StopJobArguments;
    type Output = StoppedJob;

    const NAME: &str = "stop_job";
    const DESCRIPTION: &str = "Stops a job and every process that it started.";
    const CLASS: Class = Class::Control;

    async fn call(&self, arguments: StopJobArguments, Call { context: call }: Call) -> Answer<StoppedJob> {
        if !arguments.confirm {
            return Answer::not_started("confirmation_required", "set `confirm` to true to stop the job");
        }
        let stopped = blocking(move || stop(&call.project, arguments.job_id)).await;
        stopped.unwrap_or_else(|error| Answer::unknown(format!("cannot tell whether the job has stopped: {error}")))
    }
}

fn stop(project: &Project, job_id: String) -> journal::Result<Answer<StoppedJob>> {
    let Some(mut job) = jobs::find(project, &JobId::from(&job_id))? else {
        return Ok(Answer::not_started("not_found", super::no_such_job(&job_id)));
    };
    let (folder, began, already_ended) =
        (Folder::of(&project.state, &job.id), Instant::now(), job.status.is_terminal());
    while !job.status.is_terminal() && began.elapsed() < PATIENCE {
        folder.ask_to_stop();
        std::thread::sleep(TICK);
        job = jobs::find(project, &job.id)?.unwrap_or(job);
    }
    let terminal = job.status.is_terminal();
    let answer = Answer::done(StoppedJob { job_id, status: job.status, terminal, already_ended });
    Ok(if terminal { answer } else { answer.failed("the job was told to stop, but has not ended yet; observe it") })
}
