//! Whose turn it is: reads overlap, an effect runs alone, and no call overtakes another.

use std::collections::VecDeque;

use crate::cell::Class;

const MAX_IN_FLIGHT: u32 = 8;

#[derive(Debug)]
pub struct Schedule<T> {
    waiting: VecDeque<(Class, T)>,
    in_flight: u32,
    effect_in_flight: bool,
}

impl<T> Default for Schedule<T> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), in_flight: 0, effect_in_flight: false }
    }
}

impl<T> Schedule<T> {
    pub fn push(&mut self, class: Class, call: T) {
        self.waiting.push_back((class, call));
    }

    /// The next call, if its turn has come. It is in flight until [`Self::finish`].
    pub fn next_turn(&mut self) -> Option<T> {
        let (class, _) = self.waiting.front()?;
        let room = if class.is_effect() || self.effect_in_flight { 1 } else { MAX_IN_FLIGHT };
        if self.in_flight >= room {
            return None;
        }
        let (class, call) = self.waiting.pop_front()?;
        self.in_flight += 1;
        self.effect_in_flight = class.is_effect();
        Some(call)
    }

    pub fn finish(&mut self) {
        self.in_flight -= 1;
        self.effect_in_flight = false;
    }

    pub fn in_flight(&self) -> u32 {
        self.in_flight
    }

    pub fn effect_in_flight(&self) -> bool {
        self.effect_in_flight
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight == 0 && self.waiting.is_empty()
    }
}
