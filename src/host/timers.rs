//! A script's timers. The host keeps them, so that it sees and records when each one fires.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use crate::cell::{Failure, Limit, LimitKind};

const MAX_TIMERS: u64 = 100_000;
const MAX_DELAY_MS: u64 = i32::MAX as u64;

#[derive(Default)]
pub struct Timers {
    by_time: BTreeSet<(Instant, u32)>,
    by_id: HashMap<u32, Instant>,
}

impl Timers {
    pub fn set(&mut self, id: u32, delay_ms: u64) -> Result<(), Box<Failure>> {
        self.clear(id);
        if self.by_id.len() as u64 >= MAX_TIMERS {
            let (kind, current) = (LimitKind::Timers, MAX_TIMERS);
            return Err(Box::new(Failure::over(Limit { kind, allowed: current, current, attempted: current + 1 })));
        }
        let due = Instant::now() + Duration::from_millis(delay_ms.min(MAX_DELAY_MS));
        self.by_time.insert((due, id));
        self.by_id.insert(id, due);
        Ok(())
    }

    pub fn clear(&mut self, id: u32) {
        if let Some(due) = self.by_id.remove(&id) {
            self.by_time.remove(&(due, id));
        }
    }

    /// The id of the next timer to fall due. Cancel-safe, and never ready while none is set.
    pub async fn next(&mut self) -> u32 {
        let Some(&(due, id)) = self.by_time.first() else { return std::future::pending().await };
        if due > Instant::now() {
            tokio::time::sleep_until(due).await;
        }
        self.clear(id);
        id
    }
}
