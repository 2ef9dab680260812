//! Which files changed while a validator ran.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    pub status: AuditStatus,
    /// Ignored files are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_paths: Vec<String>,
    /// How many more paths changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<usize>,
    /// Why the audit could not finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuditStatus {
    Clean,
    Changed,
    Gap,
}

impl Audit {
    pub fn warning(&self) -> Option<String> {
        match self.status {
            AuditStatus::Clean => None,
            AuditStatus::Changed => {
                let total = self.changed_paths.len() + self.omitted.unwrap_or(0);
                let paths = crate::base::name_some(self.changed_paths.iter(), total);
                Some(format!("the workspace changed while the validator ran: {paths}"))
            }
            AuditStatus::Gap => Some(format!(
                "the workspace audit has a gap ({}), so files may have changed unseen; \
                 the validator's result stands, and there is no need to retry it",
                self.reason.as_deref().unwrap_or_default()
            )),
        }
    }
}
