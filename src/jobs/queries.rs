//! A workspace's jobs as they are now: the journal's rows, checked against the locks.

use super::{Folder, Job, JobStatus, Outcome};
use crate::base::{CellId, JobId};
use crate::cell::Ordinal;
use crate::journal::{Result, jobs};
use crate::project::Project;

pub fn find(project: &Project, id: &JobId) -> Result<Option<Job>> {
    recorded(project, id)?.map(|job| current(project, job)).transpose()
}

/// In ordinal order.
pub fn of_cell(project: &Project, cell_id: &CellId) -> Result<Vec<Job>> {
    let rows = project.journal.read(|connection| jobs::of_cell(connection, &project.identity.workspace, cell_id))?;
    rows.into_iter().map(|job| current(project, job)).collect()
}

/// The jobs that are queued or running, newest first.
pub fn active(project: &Project) -> Result<Vec<Job>> {
    let rows = project.journal.read(|connection| jobs::unfinished_in(connection, &project.identity.workspace))?;
    let mut jobs = rows.into_iter().map(|job| current(project, job)).collect::<Result<Vec<_>>>()?;
    jobs.retain(|job| !job.status.is_terminal());
    Ok(jobs)
}

/// Newest first.
pub fn list(project: &Project, session: Option<&str>, status: Option<JobStatus>, limit: u32) -> Result<Vec<Job>> {
    // Lost jobs must be recorded as lost before a search by status can find them.
    active(project)?;
    let workspace = &project.identity.workspace;
    let rows = project.journal.read(|connection| jobs::list(connection, workspace, session, status, limit))?;
    let mut jobs = rows.into_iter().map(|job| current(project, job)).collect::<Result<Vec<_>>>()?;
    jobs.retain(|job| status.is_none_or(|status| job.status == status));
    Ok(jobs)
}

/// `None` until the job has ended, and for one whose supervisor vanished.
pub fn outcome(project: &Project, id: &JobId) -> Result<Option<Outcome>> {
    project.journal.read(|connection| jobs::outcome(connection, id))
}

/// What the ended ones among `jobs` warn of, each with its job's ordinal.
pub fn warnings(project: &Project, jobs: &[Job]) -> Result<Vec<(Ordinal, String)>> {
    let mut warnings = Vec::new();
    for job in jobs.iter().filter(|it| it.status.is_terminal()) {
        let said = outcome(project, &job.id)?.iter().flat_map(Outcome::all_warnings).collect::<Vec<_>>();
        warnings.extend(said.into_iter().map(|it| (job.ordinal, it)));
    }
    Ok(warnings)
}

fn recorded(project: &Project, id: &JobId) -> Result<Option<Job>> {
    project.journal.read(|connection| jobs::find(connection, &project.identity.workspace, id))
}

fn current(project: &Project, job: Job) -> Result<Job> {
    if job.status.is_terminal() || Folder::of(&project.state, &job.id).is_alive() {
        return Ok(job);
    }
    // The supervisor may have recorded the end, and gone, since the row was read.
    if let Some(ended) = recorded(project, &job.id)?.filter(|job| job.status.is_terminal()) {
        return Ok(ended);
    }
    // It is lost whether or not that can be written down.
    let _ = project.journal.mark_job_lost(&job.id);
    Ok(Job { status: JobStatus::Lost, ..job })
}
