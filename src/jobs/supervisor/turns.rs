//! Keeping a job from trusting what another, which is still running, builds of older source.

use std::fs::{File, TryLockError};

use super::run::launch;
use super::{Order, QUEUE_TICK};
use crate::base::lock_file;
use crate::base::poll::is_readable;
use crate::confine::{Builder, has_changed_since};

/// Gives what to hold while the job runs.
pub fn await_turns(order: &Order, stop: &File) -> [Option<File>; 3] {
    let [cargo, make] = [Builder::Cargo, Builder::Make];
    [among_makes(order, stop), after_outdated_jobs(order, cargo, stop), after_outdated_jobs(order, make, stop)]
}

/// Dry runs leave nothing behind, so they can share a turn.
fn among_makes(order: &Order, stop: &File) -> Option<File> {
    if !names(order, Builder::Make) {
        return None;
    }
    let turn = lock_file::open(&order.terms.build_lock()).ok()?;
    wait(stop, || if order.dry_run { turn.try_lock_shared() } else { turn.try_lock() });
    Some(turn)
}

/// What a job builds of source that has since changed is new in time and old in content, until that job ends and ages it.
/// So jobs share a turn only while the source is as it was at the lock file's time. A script may run `builder` unnamed.
fn after_outdated_jobs(order: &Order, builder: Builder, stop: &File) -> Option<File> {
    let (terms, is_named) = (&order.terms, names(order, builder));
    let turn =
        lock_file::open(&terms.lock_of_builds_by(builder).filter(|_| is_named || order.plan.may_run_make())?).ok()?;
    let shared_since = || turn.metadata().and_then(|it| it.modified()).ok();
    let is_outdated = |since| has_changed_since(terms, since, |source| is_named || builder.has_project_in(source));
    let must_wait = || shared_since().is_some_and(|it| is_outdated(it.min(terms.source_time())));
    if turn.try_lock().is_ok() || must_wait() && wait(stop, || turn.try_lock()) {
        let _ = turn.set_modified(terms.source_time());
    }
    wait(stop, || turn.try_lock_shared());
    Some(turn)
}

fn names(order: &Order, builder: Builder) -> bool {
    order.plan.steps.iter().any(|step| launch(step).words().any(|word| builder.is_called(word)))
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
