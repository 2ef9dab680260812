//! The result of a cell.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{ChildFailure, Effect, FailureKind, Limit, Location, Ordinal, Receipt, Refusal};

/// The result of a cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CellResult {
    /// The script ran to its end. This says nothing of its effects: see the verdict.
    pub success: bool,
    /// Why it did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What it printed and what it did.
    pub output: CellOutput,
}

/// The result of one tool, called outside any script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CallResult {
    /// Whether the tool did what was asked.
    pub success: bool,
    /// The tool's own result.
    pub output: Value,
    /// The cause and the next step, when it did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// For an effect, the cell under which it was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell_id: Option<String>,
    /// What the caller should know, though it changes no fact above.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What a cell printed and what it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CellOutput {
    /// Names the cell in the journal. Absent when the request was refused before a cell began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell_id: Option<String>,
    /// The cell in one word.
    pub verdict: Verdict,
    /// The effects that started. Absent when none did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect_receipt: Option<Receipt>,
    /// The effects that provably never started.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    /// What the caller should know, though it changes no fact above.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Set when output was cut at the limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_truncated: Option<Truncation>,
    /// The cell has not ended: this is what is known so far.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub running: bool,
    /// This is an earlier run's result: nothing ran again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    /// Whether the host took the edit back, where the caller asked for that and the cell failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverted: Option<bool>,
    /// Who approved its mutation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
    /// Names the tree that an isolated cell left, or a cell in a draft.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot_id: Option<String>,
    /// The cell worked on a private copy, so the workspace is as it was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The draft that the cell worked in, as the cell left it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft: Option<DraftState>,
    /// What the caller required of the cell and did not get.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet_requirements: Vec<String>,
    /// Why the script did not run to its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure_kind: Option<FailureKind>,
    /// The cause and the next step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Where in the submitted source it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The rejected call that ended the script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub child_failure: Option<ChildFailure>,
    /// The limit that ended the script.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// The script's process was killed from outside.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub worker_lost: bool,
    /// The journal has lost the end of this cell's record, so it may have had effects that the receipt lacks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub record_lost: bool,
    /// What the cell used.
    pub stats: Stats,
    // What may be long comes last, so that a client which cuts a result cuts no fact.
    /// The mutation that waits for a person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// One item for each `text()` or `console` call. Kept when the cell fails.
    pub content: Vec<String>,
    /// The script's return value.
    #[serde(default, deserialize_with = "null_is_a_value", skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// For a dry run, the change that it would have made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// What the script passed to `image()`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl CellOutput {
    /// The receipt's entries, or none.
    pub fn effects(&self) -> &[Effect] {
        self.effect_receipt.as_ref().map_or(&[], |receipt| &receipt.children)
    }
}

/// A picture for the caller, as in an MCP content block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Image {
    /// In base 64.
    pub data: String,
    /// Such as `image/png`.
    pub mime_type: String,
}

/// A draft, as a cell left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DraftState {
    /// The caller's name for it, or one that was made up.
    pub name: String,
    /// All that it changes, whichever cell made the change.
    pub changed_paths: Vec<String>,
    /// Its changes have reached the workspace, and it has ended.
    pub landed: bool,
}

/// A script that returned `null` differs from one that returned nothing.
fn null_is_a_value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// A cell in one word: the first of these that applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Some effect may or may not have happened.
    #[default]
    Unknown,
    /// The script failed, an effect was refused, or an effect reported failure.
    Failed,
    /// A job is still running, or an approval is awaited.
    Pending,
    /// The source changed after a validator started, or a repeated key's edit is gone.
    Stale,
    /// None of these.
    Ok,
}

/// What a cell used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Stats {
    /// The number of `tools.*` calls.
    pub tool_calls: u32,
    /// The most that ran at once.
    pub max_in_flight: u32,
    /// From start to result.
    pub duration_ms: u64,
    /// The size of `content` and `result`.
    pub returned_bytes: u64,
}

/// What to do after a cell that did not simply succeed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Recovery {
    /// Always false: an unchanged retry fails again or repeats effects.
    pub retry_same_call_unchanged: bool,
    /// The steps, most pressing cause first.
    pub actions: Vec<RecoveryAction>,
}

/// A step that a caller can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each name is the instruction")]
pub enum RecoveryAction {
    FixCodeModeRequest,
    FixCodeModeSource,
    ReduceOrBoundCodeModeWork,
    ReduceChildCalls,
    ReduceTextProjection,
    InspectCellRecord,
    FixChildArguments,
    ObtainRequiredScope,
    RemoveOrReplaceChildCall,
    ReduceMutationAttempts,
    InspectChildHostFailure,
    ObserveExistingJobContinuations,
    ReconcileEffectStateBeforeRetry,
    AwaitApproval,
}

/// How much output was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Truncation {
    /// In bytes of UTF-8.
    pub omitted_bytes: u64,
}

/// A mutation that is neither refused nor started: it waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Approval {
    /// Which call.
    pub ordinal: Ordinal,
    /// The tool's name.
    pub tool: String,
    /// Identifies this exact change. An approval covers no other.
    pub digest: String,
    /// The files that it would change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The change to those files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The arguments, for a mutation that has no diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
    /// When it can no longer be approved, in milliseconds since 1970.
    pub expires_at_ms: i64,
}

crate::base::display_as_wire_name!(Verdict, RecoveryAction);
