//! Makes sure that a request which has run before, or is running, does not run again.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Caller;
use super::recorder::Recorder;
use crate::base::{blocking, now_ms};
use crate::cell::{CellResult, Failure, FailureKind, Mode, Request};
use crate::history;
use crate::journal::cells::{self, CellRow, Stage};
use crate::project::Project;
use crate::snapshot;

const TWIN_WINDOW_MS: i64 = 5 * 60 * 1000;
/// How long a cell can outlast its wall clock, for the drain and the record.
const OVERRUN_MS: u64 = 10_000;
const LONGEST_POLL: Duration = Duration::from_millis(50);

/// `Ok` lets the cell run. `Err` is the answer to give in its place.
pub async fn claim(
    project: &Arc<Project>,
    recorder: &Recorder,
    request: &Request,
    caller: &Caller,
) -> Result<(), CellResult> {
    // Reading again does no harm, and what a twin has read may have changed.
    if request.key.is_none() && (!caller.may_resend || request.mode == Mode::Read) {
        return Ok(());
    }
    let mut is_twin_outdated = false;
    loop {
        let workspace = project.identity.workspace.clone();
        let claimed = recorder.claim(move |view, row| match &row.header.request.key {
            Some(key) => cells::by_key(view, &workspace, key),
            None if is_twin_outdated => Ok(None),
            None => Ok(cells::twin(view, &workspace, row, now_ms() - TWIN_WINDOW_MS)?.filter(is_recent)),
        });
        let first = match (claimed.await, &request.key) {
            (Ok(None), _) => return Ok(()),
            (Ok(Some(first)), Some(key)) if first.fingerprint != request.fingerprint() => {
                return Err(CellResult::invalid_request(format!(
                    "the key `{key}` belongs to cell {}, which had another mode, source, input or options; \
                     send that request unchanged, or use a new key",
                    first.id()
                )));
            }
            (Ok(Some(twin)), None) if is_outdated(project, &twin).await => {
                is_twin_outdated = true;
                continue;
            }
            (Ok(Some(first)), _) => wait_for(project, first, request, caller).await?,
            (Err(error), Some(_)) => return Err(unable_to_tell(error)),
            (Err(error), None) => {
                recorder.bar(error.to_string());
                return Ok(());
            }
        };
        // A twin that was cut short before any mutation has left nothing to protect.
        let failure = first.account.facts.failure_kind;
        let came_to_nothing = matches!(failure, Some(FailureKind::Cancelled | FailureKind::Interrupted));
        if request.key.is_some() || first.cut_short || !came_to_nothing {
            let project = project.clone();
            return Err(blocking(move || history::repeat(&project, &first)).await);
        }
    }
}

/// Whether `twin` checks other source than the workspace has now. One that can change it is never run again.
async fn is_outdated(project: &Arc<Project>, twin: &CellRow) -> bool {
    let (project, request, started_at_ms) = (project.clone(), &twin.header.request, twin.header.started_at_ms);
    let can_mutate = matches!(request.mode, Mode::Edit | Mode::Draft) && !request.options.dry_run;
    !can_mutate && blocking(move || snapshot::has_changed_since(&project, started_at_ms)).await
}

/// A dead host's cell is noticed late, but its wall clock says by when it must have ended.
fn is_recent(twin: &CellRow) -> bool {
    let age_ms = now_ms().saturating_sub(twin.header.started_at_ms + TWIN_WINDOW_MS);
    let timeout_ms = twin.header.request.timeout_ms.unwrap_or(u64::MAX);
    twin.account.facts.approved_by.is_some() || i128::from(age_ms) <= i128::from(timeout_ms) + i128::from(OVERRUN_MS)
}

/// Gives `first` once it has ended, or as it stands when the caller's own time is up.
async fn wait_for(
    project: &Arc<Project>,
    mut first: CellRow,
    request: &Request,
    caller: &Caller,
) -> Result<CellRow, CellResult> {
    let patience = request.timeout_ms.map(|timeout| Duration::from_millis(timeout.saturating_add(OVERRUN_MS)));
    let (started, mut pause) = (Instant::now(), Duration::from_millis(1));
    loop {
        let (project, id) = (project.clone(), first.id().to_owned());
        first = blocking(move || history::load(&project, &id)).await.map_err(unable_to_tell)?;
        if first.stage != Stage::Running || patience.is_some_and(|patience| started.elapsed() > patience) {
            return Ok(first);
        }
        if caller.cancel.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
            let message = format!("cancelled while waiting for the first run, cell {}, which goes on", first.id());

            first.account.facts.replayed = true;
            first.account.fail(Failure::new(FailureKind::Cancelled, message));
            return Err(first.account.result());
        }
        pause = LONGEST_POLL.min(pause * 2);
    }
}

fn unable_to_tell(error: impl std::fmt::Display) -> CellResult {
    CellResult::invalid_request(format!("cannot tell whether this request has run before, so it was not run: {error}"))
}
