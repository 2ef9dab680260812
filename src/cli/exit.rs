//! Exit statuses.

use std::process::ExitCode;

use crate::cell::{CellResult, FailureKind, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ok = 0,
    Failed = 1,
    Usage = 2,
    Unknown = 3,
    Pending = 4,
    Cancelled = 130,
}

impl Exit {
    pub fn of(result: &CellResult) -> Self {
        match (result.output.failure_kind, result.output.verdict) {
            (Some(FailureKind::InvalidRequest), _) => Self::Usage,
            (_, Verdict::Unknown) => Self::Unknown,
            (_, Verdict::Failed | Verdict::Stale) => Self::Failed,
            (_, Verdict::Pending) => Self::Pending,
            (_, Verdict::Ok) => Self::Ok,
        }
    }

    pub fn by_success(success: bool) -> Self {
        if success { Self::Ok } else { Self::Failed }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// The command was well formed, and the answer is no. Any other error counts as bad usage.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);
