//! A validator's failure, set beside the same validator's run on the tree from before the edit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a failure compares with the tree from before the edit. Only a cell that asked for a baseline has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Baseline {
    /// Every failure was there before the edit, so this one does not fail the cell.
    pub tolerated: bool,
    /// The failures that the old tree did not have.
    pub new_failures: Vec<String>,
    /// The failures that both trees have.
    pub old_failures: Vec<String>,
    /// Why there may be new failures that are not listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

impl Baseline {
    pub(crate) fn of(new_failures: Vec<String>, old_failures: Vec<String>, doubt: Option<String>) -> Self {
        Self { tolerated: new_failures.is_empty() && doubt.is_none(), new_failures, old_failures, doubt }
    }

    pub(crate) fn in_doubt(doubt: impl Into<String>) -> Self {
        Self::of(Vec::new(), Vec::new(), Some(doubt.into()))
    }

    /// With the comparison of a later command of the same job.
    pub(crate) fn followed_by(self, later: Self) -> Self {
        let (new, old) = ([self.new_failures, later.new_failures], [self.old_failures, later.old_failures]);
        Self::of(new.concat(), old.concat(), self.doubt.or(later.doubt))
    }

    /// What a reader of the verdict alone would miss.
    pub(crate) fn warning(&self) -> Option<String> {
        match &self.doubt {
            Some(doubt) => Some(format!("the baseline cannot excuse a validator's failure: {doubt}")),
            None => self.tolerated.then(|| "a validator failed, but only as it did before the edit".into()),
        }
    }
}
