//! Recordings, and a host that answers from one. It has no catalogue, so it cannot reach a tool.

mod divergence;
pub mod live;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::history::Recording;
pub use divergence::Divergence;

use crate::cell::{CellOutput, CellResult, Event, Failure, FailureKind, Header, LimitKind, Ordinal, Program};
use crate::host::guest::{Guest, Heard};
use crate::host::past::{Past, RecordedCall};
use crate::worker::Pool;

/// A changed script is given at least this long, however quickly the recorded one was cut off.
const LEAST_PATIENCE_MS: u64 = 1000;

/// How a replay compares with its record.
#[derive(Debug, Serialize)]
pub struct Replay {
    pub matched: bool,
    pub cell_id: crate::base::CellId,
    pub content: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub divergence: Option<Divergence>,
}

/// Runs the recorded script, or `other_source`, against the record.
pub async fn replay(pool: &Pool, recording: &Recording, other_source: Option<Arc<str>>) -> Result<Replay, String> {
    let mut header = recording.header.clone();
    let Program::Script { source, .. } = &mut header.request.program else {
        return Err(format!(
            "cell {} is a direct call, with no script to replay; `cellgate show` has it",
            header.cell_id
        ));
    };
    let is_changed = other_source.is_some_and(|other| std::mem::replace(source, other.clone()) != other);
    let mut guest = Guest::summon(pool, &header).await?;
    guest.start(&header, true);
    let recorded = &recording.result.output;
    let mut player = Player {
        guest,
        past: Past::of(&recording.steps),
        recorded,
        was_cut: was_cut(&recording.result),
        is_changed,
        now_ms: header.started_at_ms,
        unrecorded_timers: BTreeMap::new(),
    };
    let patience_ms = match header.request.timeout_ms {
        _ if !is_changed => u64::MAX,
        _ if player.was_cut => recorded.stats.duration_ms.max(LEAST_PATIENCE_MS),
        timeout_ms => timeout_ms.unwrap_or(header.limits.script_seconds.saturating_mul(1000)).max(LEAST_PATIENCE_MS),
    };
    let ending = tokio::time::timeout(Duration::from_millis(patience_ms), player.play()).await;
    Ok(player.compare(&header, ending.unwrap_or(Ending::Unfinished)))
}

/// Whether the cell was ended from outside. Such a record stops at an arbitrary moment, and
/// a replay can be held to no more than reaching that moment.
fn was_cut(result: &CellResult) -> bool {
    use FailureKind::{ChildCallFailed, OutputLimitExceeded, RuntimeError, ToolCallBudgetExceeded};
    let by_the_script = matches!(
        result.output.failure_kind,
        Some(RuntimeError | ChildCallFailed | ToolCallBudgetExceeded | OutputLimitExceeded)
    ) && !result.output.worker_lost;
    !result.success && !by_the_script || result.output.limit.is_some_and(|it| it.kind == LimitKind::ArgumentBytes)
}

enum Ending {
    Ended(Result<(), Box<Failure>>),
    /// It got as far as the record goes, waits for something that the record lacks, or spins.
    Unfinished,
    OtherCall {
        ordinal: Ordinal,
        made: RecordedCall,
    },
}

struct Player<'a> {
    guest: Guest,
    past: Past,
    recorded: &'a CellOutput,
    was_cut: bool,
    is_changed: bool,
    now_ms: i64,
    /// Timers that never fired in the record, by id, with the moment that they fall due.
    unrecorded_timers: BTreeMap<u32, i64>,
}

impl Player<'_> {
    async fn play(&mut self) -> Ending {
        while !(self.was_cut && !self.is_changed && self.has_reached_the_cut()) {
            match self.guest.listen().await {
                Heard::Call { ordinal, tool, arguments } => {
                    let made = RecordedCall::new(tool, &arguments);
                    if !self.past.call(ordinal).is_some_and(|recorded| recorded.is_same_as(&made)) {
                        return Ending::OtherCall { ordinal, made };
                    }
                }
                Heard::SetTimer { id, .. } if self.past.take_timer(id) => {}
                // One that would have outlasted a cell which was cut off never fires.
                Heard::SetTimer { delay_ms, .. } if self.was_cut && delay_ms > self.recorded.stats.duration_ms => {}
                Heard::SetTimer { id, delay_ms } => {
                    self.unrecorded_timers.insert(id, self.now_ms.saturating_add_unsigned(delay_ms));
                }
                Heard::ClearTimer { id } => drop(self.unrecorded_timers.remove(&id)),
                Heard::ReadClock => {
                    self.now_ms = self.past.read_clock().unwrap_or(self.now_ms.saturating_add(1));
                    self.guest.tell_time(self.now_ms);
                }
                Heard::Stalled => match self.improvise() {
                    Some(event) => self.guest.deliver(event),
                    None => return Ending::Unfinished,
                },
                Heard::Ended(ending) => return Ending::Ended(ending),
                Heard::Nothing => {}
            }
            while let Some(event) = self.past.next_event(self.guest.calls()) {
                self.guest.deliver(event);
            }
        }
        Ending::Unfinished
    }

    fn has_reached_the_cut(&self) -> bool {
        self.guest.calls() >= self.recorded.stats.tool_calls
            && self.guest.content().len() >= self.recorded.content.len()
    }

    /// Something to wake a changed script with, when the record's next event is not what it awaits.
    fn improvise(&mut self) -> Option<Event> {
        self.past.any_event(self.guest.calls()).or_else(|| {
            let (&id, &due_ms) = self.unrecorded_timers.iter().min_by_key(|&(id, due_ms)| (due_ms, id))?;
            self.unrecorded_timers.remove(&id);
            self.now_ms = self.now_ms.max(due_ms);
            Some(Event::Timer { id })
        })
    }

    fn compare(self, header: &Header, ending: Ending) -> Replay {
        let mut actual = CellOutput::default();
        self.guest.copy_into(&mut actual);
        let is_complete = matches!(ending, Ending::Ended(_));
        if self.was_cut && !is_complete {
            actual.content.truncate(self.recorded.content.len());
        }
        let missing_call = || {
            let ordinal = self.guest.calls() + 1;
            Some(Divergence::of_call(ordinal, Some(self.past.call(ordinal)?), None))
        };
        // What was printed came before whatever ended the replay, so it is compared first.
        let recorded = &self.recorded.content;
        let shared = recorded.len().min(actual.content.len());
        let divergence = Divergence::of_content(&recorded[..shared], &actual.content[..shared]);
        let length = || Divergence::of_content(recorded, &actual.content);
        let divergence = divergence.or_else(|| match ending {
            Ending::OtherCall { ordinal, made } => {
                Some(Divergence::of_call(ordinal, self.past.call(ordinal), Some(&made)))
            }
            Ending::Unfinished if self.was_cut => missing_call().or_else(length),
            Ending::Unfinished => {
                let stuck = Failure::new(FailureKind::Timeout, "the script does not end with what the record holds");
                missing_call().or_else(|| Divergence::of_ending(self.recorded, &actual, Some(&stuck)))
            }
            Ending::Ended(Err(failure)) => {
                Divergence::of_ending(self.recorded, &actual, Some(&failure)).or_else(missing_call).or_else(length)
            }
            Ending::Ended(Ok(())) => {
                missing_call().or_else(length).or_else(|| Divergence::of_ending(self.recorded, &actual, None))
            }
        });
        let divergence = divergence.map(|it| it.naming_the_recorder(header));
        Replay {
            matched: divergence.is_none(),
            cell_id: header.cell_id.clone(),
            content: actual.content,
            result: actual.result,
            divergence,
        }
    }
}
