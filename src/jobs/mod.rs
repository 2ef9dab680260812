//! Starting, watching and stopping validators and commands. What their output means is for `toolchains`.
//!
//! Each job has a supervisor process, which outlives its host. The host locks the job's folder
//! before the job's row exists and hands that lock over, so an unfinished row whose lock is free
//! is always a lost job. Nothing starts a job twice.

mod audit;
mod command;
mod evidence;
mod folder;

mod lock_files;
mod logs;
mod queries;
mod start;
mod supervisor;
mod validation;

pub use crate::journal::jobs::{ActionResult, Audit, Job, JobEnding, JobStatus, Outcome, ToolchainVersion};
pub use command::Printed;
pub use evidence::{Evidence, EvidenceStatus, evidence};
pub use folder::Folder;
pub use lock_files::join_draft;
pub use logs::{LogPage, last_lines};
pub use queries::{active, find, list, of_cell, outcome, warnings};
pub use start::{StartError, Started, start};
pub use supervisor::main;
pub use validation::{ExecutionState, LOST, Validation, ended};

/// How many jobs of one state folder run at once. The rest wait in order.
const RUNNING_AT_ONCE: usize = 4;
