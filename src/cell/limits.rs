//! The bounds on one cell.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub source_bytes: u64,
    /// Time spent computing, not waiting.
    pub script_seconds: u64,
    pub memory_mib: u64,
    pub handoff_secs: u64,
    pub tool_calls: u64,
    pub output_bytes: u64,
    pub files_per_call: u64,
    pub file_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            source_bytes: 1 << 20,
            script_seconds: 30,
            memory_mib: 512,
            handoff_secs: 5,
            tool_calls: 1024,
            output_bytes: 64 << 10,
            files_per_call: 1000,
            file_bytes: 32 << 20,
        }
    }
}

/// In a configuration an unknown limit is a slip. In a record it is one that a later version added.
pub fn stored<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Limits, D::Error> {
    let known = serde_json::json!(Limits::default());
    let mut fields = Map::deserialize(deserializer)?;
    fields.retain(|name, _| known.get(name).is_some());
    Limits::deserialize(Value::Object(fields)).map_err(serde::de::Error::custom)
}
