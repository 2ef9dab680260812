//! How long a cell waits for a validator before it hands that off as a job.

use std::time::Duration;

use tokio::time::Instant;

use super::Driver;
use crate::cell::Handoff;

/// The share of its wall clock that a script has left when a validator is handed off, within these bounds.
const SHARE_TO_END_IN: u64 = 10;
const LEAST_MS_TO_END_IN: u64 = 250;
const MOST_MS_TO_END_IN: u64 = 2000;

impl Driver<'_> {
    /// `None` waits to the end.
    pub fn patience(&self) -> Option<Duration> {
        let configured = Duration::from_secs(self.header.limits.handoff_secs);
        match self.header.request.handoff {
            Handoff::AfterMs(wait) => Some(Duration::from_millis(wait)),
            _ if self.draft.is_some() => self.time_to_spare(),
            Handoff::AsConfigured => Some(configured),
            Handoff::RaisedToMs(wait) => {
                Some(configured.max(Duration::from_millis(wait)).min(self.time_to_spare().unwrap_or(Duration::MAX)))
            }
            Handoff::Never => None,
        }
    }

    /// How long the cell can wait, and still end in good order.
    fn time_to_spare(&self) -> Option<Duration> {
        let to_end_in =
            (self.header.request.timeout_ms? / SHARE_TO_END_IN).clamp(LEAST_MS_TO_END_IN, MOST_MS_TO_END_IN);
        Some(self.deadline()?.saturating_duration_since(Instant::now() + Duration::from_millis(to_end_in)))
    }
}
