//! Journalled writes: the turn, the commit, recovery and undo. All calls block.
//!
//! A write holds the repository's turn from before its intent until after its outcome. So whoever
//! holds the turn knows that an unsettled write has no live owner, and may finish it.

mod history;
mod recovery;
mod turn;
mod writer;

pub use crate::journal::writes::WriteStatus;
pub use history::{changed_since, changes, revert, status, undo};
pub use recovery::{Keep, Recovered, Saved, reconcile, settle_by_hand, unresolved};
pub use turn::take_turn;
pub use writer::{Gate, WriteError, Writer};
