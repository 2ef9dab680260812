//! Journalled writes: the turn, the commit, recovery and undo.
