//! Tools that read code by its syntax.

mod changes;
mod outlines;
mod search;
mod sweep;

pub use outlines::ReadFileOutlines;
pub use search::SearchProjectSyntax;
