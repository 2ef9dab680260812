//! All that a script was given and all that it asked for: enough to run it again exactly.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{ChildFailure, Limits, Ordinal, Request};
use crate::base::{CellId, SnapshotId};

/// What is fixed when a cell starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub cell_id: CellId,
    /// Milliseconds since 1970.
    pub started_at_ms: i64,
    pub request: Request,
    #[serde(deserialize_with = "super::limits::stored")]
    pub limits: Limits,
    /// What listing `tools` showed.
    pub tools: Vec<String>,
    pub namespaces: Vec<String>,
    /// Below 2^53, so that it survives any JSON tool.
    pub seed: u64,
    pub git_commit: Option<String>,
    /// The versions of cellgate and of its engine.
    pub runtime: String,
    /// The tree before the edit, where the cell was isolated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_snapshot: Option<SnapshotId>,
}

/// One thing that passed between the script and the host. `at_ms` counts from the cell's start.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Call {
        ordinal: Ordinal,
        tool: String,
        arguments: Arc<RawValue>,
        at_ms: u64,
    },
    Event {
        event: Event,
        at_ms: u64,
    },
    /// The script read the clock `times` times in a row, and got this each time.
    Clock {
        unix_ms: i64,
        times: u64,
    },
}

/// Something that wakes the script. Their order decides how its promises interleave.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Resolve { ordinal: Ordinal, reply: Arc<RawValue> },
    Reject(ChildFailure),
    Timer { id: u32 },
}

impl Event {
    /// The call that this answers.
    pub fn ordinal(&self) -> Option<Ordinal> {
        match self {
            Self::Resolve { ordinal, .. } | Self::Reject(ChildFailure { ordinal, .. }) => Some(*ordinal),
            Self::Timer { .. } => None,
        }
    }
}
