//! `cellgate jobs`, on top of the same three tools that an agent uses.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::exit::{Exit, Refused};
use super::global::Global;
use super::terminal::{self, BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use super::view;
use crate::cell::{Freshness, SourceState};
use crate::jobs::JobStatus;
use crate::jobs::Validation;
use crate::report::Findings;
use crate::runtime::Runtime;

#[derive(Args)]
pub struct Jobs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// List recent jobs, newest first (the default)
    List,
    /// Print a job's log as it grows, and exit by its result. Ctrl-C leaves the job running
    Follow { job: String },
    /// Stop a job and all that it started
    Stop { job: String },
}

#[derive(Deserialize)]
struct Listing {
    jobs: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    job_id: String,
    status: JobStatus,
    command_summary: String,
    validation: Checked,
}

#[derive(Deserialize)]
struct Checked {
    source_state: SourceState,
}

#[derive(Deserialize)]
struct Observed {
    status: JobStatus,
    validation: Validation,
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    text: String,
    next_offset: u64,
    has_more: bool,
}

impl Jobs {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let runtime = global.runtime()?;
        match self.action.unwrap_or(Action::List) {
            Action::List => list(global, &ask(&runtime, "list_jobs", json!({})).await?),
            Action::Follow { job } => follow(global, &runtime, &job).await,
            Action::Stop { job } => {
                let stopped = ask(&runtime, "stop_job", json!({"job_id": job, "confirm": true})).await?;
                if global.json {
                    terminal::print_json(&stopped);
                } else {
                    status_line(&mut Page::default(), typed(&stopped["status"])?, &job).line(PLAIN, "").print();
                }
                Ok(Exit::Ok)
            }
        }
    }
}

async fn ask(runtime: &Runtime, tool: &str, arguments: Value) -> Result<Value> {
    let answer = runtime.call(tool, arguments).await;
    answer.error.map_or(Ok(answer.output), |error| Err(Refused(error).into()))
}

fn typed<T: DeserializeOwned>(value: &Value) -> Result<T> {
    Ok(T::deserialize(value)?)
}

fn list(global: &Global, output: &Value) -> Result<Exit> {
    if global.json {
        terminal::print_json(output);
        return Ok(Exit::Ok);
    }
    let (Listing { jobs }, mut page) = (typed(output)?, Page::default());
    for job in &jobs {
        status_line(&mut page, job.status, &job.job_id)
            .put(DIM, format_args!("  {:<8}  ", job.validation.source_state.freshness.to_string()))
            .line(PLAIN, terminal::one_line(&job.command_summary, 100));
    }
    if jobs.is_empty() {
        page.line(PLAIN, "no validator has run in this workspace");
    }
    page.print();
    Ok(Exit::Ok)
}

async fn follow(global: &Global, runtime: &Runtime, job: &str) -> Result<Exit> {
    let mut offset = 0;
    loop {
        let arguments = json!({"items": [{"job_id": job, "log_offset": offset}], "wait_secs": 30, "wake_on": "change"});
        let item = ask(runtime, "observe_jobs", arguments).await?["items"][0].take();
        if let Some(error) = item["error"].as_str() {
            return Err(Refused(error.to_owned()).into());
        }
        let Observed { status, validation, log } = typed(&item["output"])?;
        offset = log.next_offset;
        let mut page = Page::default();
        page.put(PLAIN, log.text);
        let has_ended = status.is_terminal() && !log.has_more;
        if has_ended {
            view::findings(&mut page, &Findings::of(&validation));
            let Checked { source_state } = typed(&item["output"]["validation"])?;
            status_line(page.gap(), status, job).line(DIM, format_args!("  {}", source_state.freshness));
            if global.json {
                terminal::print_json(&item)
            } else {
                page.print()
            }
            return Ok(match status {
                JobStatus::Lost => Exit::Unknown,
                _ => Exit::by_success(status == JobStatus::Completed && source_state.freshness != Freshness::Stale),
            });
        }
        if !global.json {
            page.print();
        }
    }
}

fn status_line<'a>(page: &'a mut Page, status: JobStatus, job: &str) -> &'a mut Page {
    let style = match status {
        JobStatus::Completed => GREEN,
        JobStatus::Queued | JobStatus::Running => YELLOW,
        _ => RED,
    };
    page.put(BOLD, job).put(style, format_args!("  {:<9}", status.to_string()))
}
