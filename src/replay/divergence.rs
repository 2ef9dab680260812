//! The first place where a run differs from its record.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use similar::TextDiff;

use crate::cell::{CellOutput, Failure, FailureKind, Header, Ordinal};
use crate::host::past::RecordedCall;
use crate::worker::RUNTIME;

const DIFF_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, Serialize)]
pub struct Divergence {
    /// In words, such as "call 2" or "the ending".
    pub at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordinal: Option<Ordinal>,
    /// `null` where that side has nothing there.
    pub expected: Value,
    pub actual: Value,
    /// The version that made the record, if it is not this one. The same script may give another value now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_by: Option<String>,
}

impl Divergence {
    pub fn between(at: String, ordinal: Option<Ordinal>, expected: Value, actual: Value) -> Option<Self> {
        (expected != actual).then_some(Self { at, ordinal, expected, actual, recorded_by: None })
    }

    pub fn naming_the_recorder(self, header: &Header) -> Self {
        Self { recorded_by: Some(header.runtime.clone()).filter(|runtime| runtime != RUNTIME), ..self }
    }

    pub fn of_call(ordinal: Ordinal, expected: Option<&RecordedCall>, actual: Option<&RecordedCall>) -> Self {
        let describe = |call: Option<&RecordedCall>| {
            json!(call.map(
                |call| json!({"tool": call.tool, "arguments": crate::base::json_text::parse(call.arguments.get())})
            ))
        };
        Self {
            at: format!("call {ordinal}"),
            ordinal: Some(ordinal),
            expected: describe(expected),
            actual: describe(actual),
            recorded_by: None,
        }
    }

    pub fn of_content(expected: &[String], actual: &[String]) -> Option<Self> {
        let index = (0..expected.len().max(actual.len())).find(|&index| expected.get(index) != actual.get(index))?;
        Self::between(format!("output item {}", index + 1), None, json!(expected.get(index)), json!(actual.get(index)))
    }

    pub fn of_ending(recorded: &CellOutput, actual: &CellOutput, failure: Option<&Failure>) -> Option<Self> {
        let expected = ending(recorded.failure_kind, recorded.message.as_deref(), &recorded.result);
        let actual = ending(failure.map(|it| it.kind), failure.map(|it| &*it.message), &actual.result);
        Self::between("the ending".into(), None, expected, actual)
    }

    /// A unified diff from what was recorded to what happened.
    pub fn diff(&self) -> String {
        let lines = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => format!("{text}\n"),
            other => format!("{other:#}\n"),
        };
        let (expected, actual) = (lines(&self.expected), lines(&self.actual));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&expected, &actual);
        diff.unified_diff().header("recorded", "replayed").to_string()
    }
}

/// Only a message's first line counts: the rest is a code frame, which any new line would move.
pub fn ending(kind: Option<FailureKind>, message: Option<&str>, result: &Option<Value>) -> Value {
    match (message, result) {
        (Some(message), _) => json!({"failure_kind": kind, "message": message.lines().next()}),
        (None, Some(result)) => json!({"success": true, "result": result}),
        (None, None) => json!({"success": true}),
    }
}
