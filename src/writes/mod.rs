//! Journalled writes: the lock, the commit, recovery and undo. All calls block.
//!
//! A write holds the repository's write lock from before its intent until after its outcome. So whoever
//! holds the write lock knows that an unsettled write has no live owner, and may finish it.

mod history;
mod lock;
mod recovery;
mod writer;

pub use crate::journal::writes::WriteStatus;
pub use history::{changed_since, changes, revert, status, undo};
pub use lock::{GiveUp, WriteLock};
pub use recovery::{Keep, Recovered, Saved, reconcile, settle_by_hand, unresolved};
pub use writer::{Gate, WriteError, Writer, unavailable};
