//! The process that runs one script. The host believes nothing that it says.
//!
//! [`Pool`] and [`Worker`] are the host's side. `process` is the other side, which confines itself
//! and then hands its pipes to `engine`. `source` and `frames` are pure.

mod advice;
mod engine;
pub mod frames;
mod handle;
mod pool;
mod process;
pub mod protocol;
pub mod source;

pub use handle::Worker;
pub use pool::Pool;
pub use process::{main, protections, run_confined};

/// The versions on which a script's values depend.
pub const RUNTIME: &str = concat!("cellgate ", env!("CARGO_PKG_VERSION"), ", boa 0.22");
