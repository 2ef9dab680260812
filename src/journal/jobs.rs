//! Jobs and their results.
