//! A sandboxed JavaScript code-mode runtime that gives a truthful receipt for every effect.
#![allow(dead_code, unused_imports, unused_macros)]

mod approval;
mod cell;
mod cli;
mod config;
mod fail_point;
mod git_head;
mod helper;
mod history;
mod host;
mod jobs;
mod journal;
mod json_text;
mod lock_file;
mod owner;
mod policy;
mod project;
mod replay;
mod report;
mod runtime;
mod sandbox;
mod seams;
mod snapshot;
mod state;
mod tools;
mod user_file;
mod util;
mod validation;
mod worker;
mod workspace;
mod writes;

pub use cell::{
    Approval, CallResult, CellOutput, CellResult, ChildFailure, ChildFailureKind, Class, Continuation, Effect,
    EffectOutcome, FailureKind, Fence, FenceObservation, Freshness, Limit, LimitKind, Location, Mode, Ordinal, Receipt,
    Recovery, RecoveryAction, Refusal, Request, Scope, SourceState, Stats, Truncation, Verdict,
};
#[doc(hidden)]
pub use cli::main as command_line;
pub use helper::run_helper_if_asked;
pub use runtime::{BuildError, Builder, Runtime};
pub use tools::{Answer, Call, Reply, Tool};
