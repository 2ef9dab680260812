//! A sandboxed JavaScript code-mode runtime that gives a truthful receipt for every effect.
#![allow(dead_code, unused_imports, unused_macros)]

mod cell;
mod config;
mod fail_point;
mod helper;
mod jobs;
mod journal;
mod lock_file;
mod project;
mod sandbox;
mod snapshot;
mod state;
mod tools;
mod util;
mod validation;
mod worker;
mod workspace;
mod writes;

pub use cell::{
    Approval, CellOutput, CellResult, ChildFailure, ChildFailureKind, Class, Continuation, Effect, EffectOutcome,
    FailureKind, Fence, FenceObservation, Freshness, Limit, LimitKind, Location, Mode, Ordinal, Receipt, Recovery,
    RecoveryAction, Refusal, Scope, SourceState, Stats, Truncation, Verdict,
};
pub use helper::run_helper_if_asked;
pub use tools::{Answer, Call, Reply, Tool};
