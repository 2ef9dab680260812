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

mod base;
mod cell;
mod cli;
mod config;
mod confine;
mod drafts;
mod embed;
#[cfg(fuzzing)]
pub mod fuzzing;
mod history;
mod host;
mod jobs;
mod journal;
mod mcp;
mod policy;
mod project;
mod replay;
mod report;
mod retention;
mod runtime;
mod sandbox;
mod snapshot;
mod store;
mod syntax;
mod toolchains;
mod tools;
mod upstream;
mod worker;
mod workspace;
mod writes;

pub use cell::{
    Approval, Baseline, CallResult, CellOutput, CellResult, ChildFailure, ChildFailureKind, Class, Continuation,
    DraftState, Effect, EffectKind, EffectOutcome, FailureKind, Fence, FenceObservation, Freshness, Image, Limit,
    LimitKind, Location, Mode, OldBuild, Ordinal, Receipt, Recovery, RecoveryAction, Refusal, Request, Scope,
    SourceState, Stats, Truncation, Verdict,
};

pub use runtime::{BuildError, Builder, Runtime};
pub use tools::{Answer, Call, DynamicTool, Reply, Tool};

use self::base::helper::Role;

/// Lets this program serve as cellgate's worker executable.
///
/// Call it first in `main`, before any thread or async runtime starts. It returns at once, unless
/// a [`Runtime`] started this process as a helper, and then it never returns.
pub fn run_helper_if_asked() {
    let Some((role, arguments)) = Role::asked_for() else { return };
    std::process::exit(match role {
        Ok(Role::Worker) => worker::main(&arguments),
        Ok(Role::Supervisor) => jobs::main(),
        Ok(Role::Sandbox) => sandbox::main(&arguments),
        Ok(Role::Parser) => syntax::main(&arguments),
        Err(_) => 2,
    })
}

/// The whole of the `cellgate` binary.
#[doc(hidden)]
pub fn command_line() -> std::process::ExitCode {
    run_helper_if_asked();
    cli::main()
}
