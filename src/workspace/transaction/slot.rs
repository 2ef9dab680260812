//! One path of a transaction, and the spare name with which it trades contents.

use std::io;

use rustix::io::Errno;

use super::spot::{Spot, is_unsupported};
use crate::base::fail_point;
use crate::workspace::Stamp;

pub enum SwapError {
    /// Another program got there first. What it saved is in place.
    Conflict,
    /// Nothing moved.
    Failed(io::Error),
    /// The two names may each hold either content.
    Stuck(io::Error),
}

pub struct Slot {
    pub place: Spot,
    pub spare: Spot,
}

impl Slot {
    /// Puts what the spare name holds, which is `incoming`, in place of `outgoing`. What really
    /// went out is then under the spare name, where it is checked: no save can slip in between.
    pub fn swap(&self, outgoing: &Option<Stamp>, incoming: &Option<Stamp>) -> Result<(), SwapError> {
        self.trade_places(outgoing, incoming).inspect(|()| self.place.date_arrival())
    }

    fn trade_places(&self, outgoing: &Option<Stamp>, incoming: &Option<Stamp>) -> Result<(), SwapError> {
        let Self { place, spare } = self;
        let failed = |error| match error {
            Errno::EXIST | Errno::NOENT => SwapError::Conflict,
            error => SwapError::Failed(error.into()),
        };
        match (outgoing, incoming) {
            (None, _) => return spare.move_to_vacancy(place).map_err(failed),
            (Some(_), None) => place.move_to_vacancy(spare).map_err(failed)?,
            (Some(_), Some(_)) => match spare.exchange(place) {
                Err(error) if is_unsupported(error) => return self.check_then_replace(outgoing),
                exchanged => exchanged.map_err(failed)?,
            },
        }
        let displaced = fail_point!("write.swapped").and_then(|()| spare.look());
        if displaced.as_ref().is_ok_and(|found| found.is(outgoing)) {
            return Ok(());
        }
        let returned = if incoming.is_some() { spare.exchange(place) } else { spare.move_to_vacancy(place) };
        returned.map_err(|error| SwapError::Stuck(error.into()))?;
        place.date_arrival();
        if !spare.look().map_err(SwapError::Stuck)?.holds(incoming) {
            return Err(SwapError::Stuck(io::Error::other("another program keeps saving it")));
        }
        Err(displaced.map_or_else(SwapError::Failed, |_| SwapError::Conflict))
    }

    /// The best that a file system with no exchange allows.
    fn check_then_replace(&self, outgoing: &Option<Stamp>) -> Result<(), SwapError> {
        if !self.place.look().map_err(SwapError::Failed)?.is(outgoing) {
            return Err(SwapError::Conflict);
        }
        self.spare.move_over(&self.place).map_err(|error| SwapError::Failed(error.into()))
    }
}
