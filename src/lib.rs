//! A sandboxed JavaScript code-mode runtime that gives a truthful receipt for every effect.
//!
//! A [`Runtime`] runs short scripts, *cells*, in one workspace. A script has no authority of its
//! own: each call on its `tools` object passes a policy, and the [`CellResult`] says which effects
//! are known to have happened and which are unknown. Add tools of your own with [`Tool`].
//!
//! Scripts run in processes of their own, so the runtime needs an executable to start. Either
//! begin `main` with [`run_helper_if_asked`], or name a `cellgate` binary with
//! [`Builder::worker_executable`].
//!
//! ```no_run
//! use cellgate::{Mode, Request, Runtime};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     cellgate::run_helper_if_asked();
//!     tokio::runtime::Runtime::new()?.block_on(async {
//!         let runtime = Runtime::builder("path/to/project").build()?;
//!         let result = runtime.run(Request::new(Mode::Check, "await tools.cargo_test({})")).await;
//!         println!("{}: {:?}", result.output.verdict, result.output.effects());
//!         Ok(())
//!     })
//! }
//! ```

mod approval;
mod cell;
mod cli;
mod config;
mod declarations;
mod fail_point;
#[cfg(fuzzing)]
pub mod fuzzing;
mod git_head;
mod helper;
mod history;
mod host;
mod jobs;
mod journal;
mod json_text;
mod lock_file;
mod mcp;
mod owner;
mod policy;
mod poll;
mod project;
mod replay;
mod report;
mod retention;
mod runtime;
mod sandbox;
mod snapshot;
mod state;
mod store;
mod tools;
mod upstream;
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
