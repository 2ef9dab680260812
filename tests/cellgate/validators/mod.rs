//! Validators and their jobs.
