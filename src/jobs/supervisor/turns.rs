//! Keeping a job from trusting what another, which is still running, builds of older source.

use std::fs::{File, TryLockError};
use std::time::SystemTime;

use super::run::launch;
use super::{Order, QUEUE_TICK};
use crate::base::lock_file;
use crate::base::poll::is_readable;
use crate::confine::has_changed_since;
use crate::toolchains::{needs, package_managers};

/// Gives what to hold while the job runs.
pub fn await_turns(order: &Order, stop: &File) -> [Option<File>; 2] {
    [among_makes(order, stop), among_live_builds(order, stop)]
}

/// Dry runs leave nothing behind, so they can share a turn.
fn among_makes(order: &Order, stop: &File) -> Option<File> {
    if !names(order, |word| needs(|it| it.builders_by_time).any(|it| it == word)) {
        return None;
    }
    let turn = lock_file::open(&order.terms.build_lock()).ok()?;
    wait(stop, || if order.dry_run { turn.try_lock_shared() } else { turn.try_lock() });
    Some(turn)
}

/// A job's view goes on showing a file that has been replaced, so what Cargo builds there can be new in time and old in
/// content until that job ends. Jobs share a turn while the source is as it was at the lock file's time.
fn among_live_builds(order: &Order, stop: &File) -> Option<File> {
    let keeps_builds = |word: &str| package_managers().any(|it| it.program == word && it.build_folder.is_some());
    let turn = lock_file::open(&order.terms.live_build_lock().filter(|_| names(order, keeps_builds))?).ok()?;
    let is_outdated =
        || turn.metadata().and_then(|it| it.modified()).is_ok_and(|at| has_changed_since(&order.terms, at));
    if turn.try_lock().is_ok() || is_outdated() && wait(stop, || turn.try_lock()) {
        let _ = turn.set_modified(SystemTime::now());
    }
    wait(stop, || turn.try_lock_shared());
    Some(turn)
}

fn names(order: &Order, is_program: impl Fn(&str) -> bool) -> bool {
    order.plan.steps.iter().any(|step| launch(step).words().any(&is_program))
}

/// Says whether it got the lock.
fn wait(stop: &File, take: impl Fn() -> Result<(), TryLockError>) -> bool {
    loop {
        match take() {
            Err(TryLockError::WouldBlock) if !is_readable(stop, QUEUE_TICK) => {}
            taken => return taken.is_ok(),
        }
    }
}
