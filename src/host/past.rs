//! A transcript, read as the answers to give a script that runs again.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use serde_json::value::RawValue;

use crate::base::json_text;
use crate::cell::{Event, Ordinal, Step};

#[derive(Clone)]
pub struct RecordedCall {
    pub tool: String,
    pub arguments: Arc<RawValue>,
}

impl RecordedCall {
    pub fn new(tool: String, arguments: &str) -> Self {
        Self { tool, arguments: json_text::storable(arguments) }
    }

    /// Spacing and the order of keys make no difference.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.arguments.get(), other.arguments.get());
        self.tool == other.tool && (ours == theirs || json_text::parse(ours) == json_text::parse(theirs))
    }
}

#[derive(Default)]
pub struct Past {
    calls: Vec<RecordedCall>,
    events: VecDeque<Event>,
    clock: VecDeque<(i64, u64)>,
    answered_calls: HashSet<Ordinal>,
    fired_timers: HashSet<u32>,
    timers_set_again: HashSet<u32>,
}

impl Past {
    pub fn of(steps: &[Step]) -> Self {
        let mut past = Self::default();
        for step in steps.iter().cloned() {
            match step {
                Step::Call { tool, arguments, .. } => past.calls.push(RecordedCall { tool, arguments }),
                Step::Clock { times: 0, .. } => {}
                Step::Clock { unix_ms, times } => past.clock.push_back((unix_ms, times)),
                Step::Event { event, .. } => {
                    past.answered_calls.extend(event.ordinal());
                    if let Event::Timer { id } = event {
                        past.fired_timers.insert(id);
                    }
                    past.events.push_back(event);
                }
            }
        }
        past
    }

    pub fn call(&self, ordinal: Ordinal) -> Option<&RecordedCall> {
        self.calls.get((ordinal as usize).checked_sub(1)?)
    }

    pub fn answers(&self, ordinal: Ordinal) -> bool {
        self.answered_calls.contains(&ordinal)
    }

    /// Notes that the script set timer `id`, and says whether the record will fire it.
    pub fn take_timer(&mut self, id: u32) -> bool {
        self.fired_timers.contains(&id) && self.timers_set_again.insert(id)
    }

    pub fn read_clock(&mut self) -> Option<i64> {
        let (unix_ms, times) = self.clock.front_mut()?;
        *times -= 1;
        let unix_ms = *unix_ms;
        self.clock.pop_front_if(|(_, times)| *times == 0);
        Some(unix_ms)
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// The next event, once the script, which has made `calls` calls, has asked for it.
    pub fn next_event(&mut self, calls: Ordinal) -> Option<Event> {
        self.is_asked_for(self.events.front()?, calls).then(|| self.events.pop_front())?
    }

    /// The first event that the script has asked for, in or out of turn. A changed script may
    /// wait for things in another order.
    pub fn any_event(&mut self, calls: Ordinal) -> Option<Event> {
        let position = self.events.iter().position(|event| self.is_asked_for(event, calls))?;
        self.events.remove(position)
    }

    fn is_asked_for(&self, event: &Event, calls: Ordinal) -> bool {
        match event {
            Event::Timer { id } => self.timers_set_again.contains(id),
            answer => answer.ordinal() <= Some(calls),
        }
    }
}
