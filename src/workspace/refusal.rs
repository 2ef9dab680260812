//! Why a change was not started.

use super::PathError;

/// What callers see as `error_kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    StaleFileRevision,
    MissingReadRevision,
    MatchNotFound,
    MultipleMatches,
    MatchCountMismatch,
    OccurrenceOutOfRange,
    OverlappingEdits,
    PathOverlap,
    PathExists,
    NotFound,
    InvalidPath,
    PathPolicyRejected,
    EmptyBatch,
    BatchTooLarge,
    InvalidEdit,
    InvalidChange,
    NothingToUndo,
    UnresolvedWrite,
    JournalUnavailable,
    FrontendClosed,
    ValidationRequired,
    ApprovalMismatch,
    /// The formatter's own word for what went wrong.
    #[serde(untagged)]
    Formatter(&'static str),
}

crate::base::display_as_wire_name!(Reason);

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct WriteRefusal {
    pub reason: Reason,
    /// The cause and the next step.
    pub message: String,
    pub details: Box<Details>,
}

#[derive(Debug, Default)]
pub struct Details {
    pub path: Option<String>,
    /// Where a refusal is about several paths at once.
    pub paths: Vec<String>,
    pub change_index: Option<usize>,
    pub edit_index: Option<usize>,
    pub match_count: Option<usize>,
    pub candidates: Vec<Candidate>,
}

/// Lines that an edit may have meant, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub start_line: usize,
    pub end_line: usize,
    /// For a near miss, how these lines differ from the text that was sought.
    pub difference: Option<String>,
}

impl WriteRefusal {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), details: Box::default() }
    }

    /// `path` no longer holds what the change was planned against.
    pub fn stale(path: &str) -> Self {
        let message = format!("{path:?} has changed since it was read; read it again and plan the edit afresh");
        Self::new(Reason::StaleFileRevision, message).at_path(path)
    }

    pub fn at_path(mut self, path: &str) -> Self {
        self.details.path.get_or_insert_with(|| crate::base::shorten(path, 4096));
        self
    }

    pub fn at_change(mut self, index: usize) -> Self {
        self.details.change_index = Some(index);
        self
    }

    pub fn at_edit(mut self, index: usize) -> Self {
        self.details.edit_index = Some(index);
        self
    }

    pub(super) fn with_matches(mut self, count: usize, candidates: Vec<Candidate>) -> Self {
        (self.details.match_count, self.details.candidates) = (Some(count), candidates);
        self
    }
}

impl From<PathError> for WriteRefusal {
    fn from(error: PathError) -> Self {
        let reason = match error {
            _ if error.code() == "not_found" => Reason::NotFound,
            PathError::Sensitive(_) => Reason::PathPolicyRejected,
            PathError::TooLarge(..) => Reason::BatchTooLarge,
            _ => Reason::InvalidPath,
        };
        Self::new(reason, error.to_string())
    }
}
