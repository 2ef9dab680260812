//! What a caller asks for and what it gets back. Plain types: nothing here does I/O.

mod authority;
mod conclusion;
mod failure;
mod receipt;
mod request;
mod result;
mod source_state;
mod transcript;

pub use authority::{Class, Mode, Scope};
pub use failure::{ChildFailure, ChildFailureKind, Failure, FailureKind, Limit, LimitKind, Location};
pub use receipt::{Continuation, Effect, EffectOutcome, Receipt, Refusal};
pub use request::{Handoff, Program, Request};
pub use result::{Approval, CallResult, CellOutput, CellResult, Recovery, RecoveryAction, Stats, Truncation, Verdict};
pub use source_state::{Fence, FenceObservation, Freshness, SourceState};
pub use transcript::{Event, Header, Step};

/// The number of a `tools.*` call, counted from 1 in the order that the script made them.
pub type Ordinal = u32;

/// Prints a fieldless enum by its name on the wire, so that people and programs read one word.
macro_rules! display_as_wire_name {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )+};
}
pub(crate) use display_as_wire_name;
