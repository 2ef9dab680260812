//! Searching, rewriting and outlining code by its syntax, with ast-grep's crates.
//!
//! The grammars are C, and read files that nobody has reviewed. So they run only in [`Parser`] processes, which are
//! confined as a worker is. A file that crashes one is reported, and the rest go to a new one.

mod language;
mod outline;
mod parser;
mod process;
mod protocol;
mod query;
mod rewriting;
mod search;
mod spelling;

pub use language::Language;
pub use parser::{Parser, Unparsed};
pub use process::main;
pub use protocol::{Match, Searched, Symbol};
pub use query::Query;
