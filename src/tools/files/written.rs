//! The answer of a tool that writes files, however the write ended.

use schemars::JsonSchema;
use serde::Serialize;

use crate::tools::{Answer, Fact};
use crate::workspace::WriteRefusal;
use crate::writes::WriteError;

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Written<T> {
    Done(T),
    Failed(WriteFailure),
}

#[derive(Clone, Copy, Default, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum WriteState {
    #[default]
    NotStarted,
    Completed,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct WriteFailure {
    /// Such as `stale_file_revision`, `match_not_found`, `multiple_matches` or `write_failed`.
    error_kind: String,
    /// `completed` if the write failed and was rolled back.
    execution_state: WriteState,
    state_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// Where several files stand in the way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change_index: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edit_index: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    match_count: Option<usize>,
    /// Every match, or else the nearest misses.
    #[serde(skip_serializing_if = "Option::is_none")]
    candidate_ranges: Option<Vec<CandidateRange>>,
}

#[derive(Serialize, JsonSchema)]
struct CandidateRange {
    start_line: usize,
    end_line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    difference: Option<String>,
}

impl<T> Written<T> {
    pub fn answer(output: T, state_changed: bool, warnings: Vec<String>) -> Answer<Self> {
        warnings.into_iter().fold(Answer::mutated(Self::Done(output), state_changed), Answer::warning)
    }

    pub fn failure(error: WriteError) -> Answer<Self> {
        let message = error.to_string();
        match error {
            WriteError::Refused(refusal) => Self::refusal(refusal),
            WriteError::Held(approval) => Answer::held(approval),
            WriteError::Unknown(_) => Answer::unknown(message),
            WriteError::RolledBack { path, .. } => {
                let (error_kind, path) = ("write_failed".into(), Some(path));
                let output =
                    WriteFailure { error_kind, execution_state: WriteState::Completed, path, ..<_>::default() };
                Answer::mutated(Self::Failed(output), false).failed(message)
            }
        }
    }

    fn refusal(WriteRefusal { reason, message, details }: WriteRefusal) -> Answer<Self> {
        let place = match (details.change_index, details.edit_index, &details.path) {
            (Some(change), Some(edit), Some(path)) => format!("changes[{change}].edits[{edit}] in {path:?}: "),
            (Some(change), _, Some(path)) if !message.contains(path) => format!("changes[{change}] of {path:?}: "),
            (Some(change), ..) => format!("changes[{change}]: "),
            (None, ..) => String::new(),
        };
        let ranges = details.candidates.into_iter();
        let ranges = ranges.map(|it| CandidateRange {
            start_line: it.start_line,
            end_line: it.end_line,
            difference: it.difference,
        });
        let output = WriteFailure {
            error_kind: reason.to_string(),
            path: details.path,
            paths: details.paths,
            change_index: details.change_index,
            edit_index: details.edit_index,
            match_count: details.match_count,
            candidate_ranges: details.match_count.map(|_| ranges.collect()),
            ..WriteFailure::default()
        };
        Answer::new(Self::Failed(output), Fact::NotStarted { reason: reason.to_string() }).failed(place + &message)
    }
}
