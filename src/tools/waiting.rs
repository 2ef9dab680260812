//! Waiting for a job on a call's behalf: until it ends, is handed off, or has to be stopped.

use std::future::pending;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::jobs::{Folder, Job, Outcome, Started};
use crate::project::{Closing, Context, Progress};

const PROGRESS_TICK: Duration = Duration::from_millis(80);
const STOP_TICK: Duration = Duration::from_millis(10);
/// Longer than a supervisor's grace period, and shorter than the host's patience with a cancelled cell.
const STOP_PATIENCE: Duration = Duration::from_secs(4);

pub enum Waited {
    Ended(Box<Outcome>),
    StillRunning,
    Lost,
}

/// Unless it `may_hand_off`, a job is stopped when its cell stops waiting for any reason.
pub async fn wait(started: &mut Started, call: &Context, may_hand_off: bool) -> Waited {
    let ended = |outcome: Result<Outcome, _>| outcome.map_or(Waited::Lost, |outcome| Waited::Ended(Box::new(outcome)));
    let handoff = async {
        match call.handoff_after.filter(|_| may_hand_off) {
            Some(patience) => sleep(patience).await,
            None => pending().await,
        }
    };
    let closing = tokio::select! {
        biased;
        outcome = &mut started.outcome => return ended(outcome),
        closing = call.closed() => closing,
        () = handoff => return Waited::StillRunning,
        never = show_progress(&started.job, &started.folder, call) => never,
    };
    if may_hand_off && closing != Closing::Cancelled {
        return Waited::StillRunning;
    }
    let stopped = async {
        loop {
            started.folder.ask_to_stop();
            if let Ok(outcome) = timeout(STOP_TICK, &mut started.outcome).await {
                return ended(outcome);
            }
        }
    };
    timeout(STOP_PATIENCE, stopped).await.unwrap_or(Waited::StillRunning)
}

/// Never resolves.
async fn show_progress<T>(job: &Job, folder: &Folder, call: &Context) -> T {
    let Some(show) = &call.progress else { return pending().await };
    let mut shown = None;
    loop {
        let line = folder.latest_line().unwrap_or_default();
        if shown.as_ref() != Some(&line) {
            show(Progress { command_summary: job.command_summary.clone(), line: line.clone() });
            shown = Some(line);
        }
        sleep(PROGRESS_TICK).await;
    }
}
