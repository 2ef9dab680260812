//! Confinement of validators, and snapshots.
