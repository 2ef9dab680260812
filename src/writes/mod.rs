//! Journalled writes: the turn, the commit, recovery and undo.

mod turn;

pub use turn::{Turn, take_turn};
