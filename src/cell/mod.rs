//! What a caller asks for and what it gets back. Plain types: nothing here does I/O.

mod account;
mod authority;
mod baseline;
mod conclusion;
mod failure;
mod limits;
mod receipt;
mod request;
mod result;
mod source_state;
mod transcript;

pub use account::{Account, Ending};
pub use authority::{Class, Mode, Scope};
pub use baseline::Baseline;
pub use failure::{ChildFailure, ChildFailureKind, Failure, FailureKind, Limit, LimitKind, Location};
pub use limits::Limits;
pub use receipt::{Continuation, Effect, EffectKind, EffectOutcome, REVERT_ORDINAL, Receipt, Refusal};
pub use request::{Handoff, Program, Request};
pub use result::{
    Approval, CallResult, CellOutput, CellResult, DraftState, Image, Recovery, RecoveryAction, Stats, Truncation,
    Verdict,
};
pub use source_state::{Fence, FenceObservation, Freshness, OldBuild, SourceState};
pub use transcript::{Event, Header, Step};

/// The number of a `tools.*` call, counted from 1 in the order that the script made them.
pub type Ordinal = u32;
