//! A cell's calls, in the order that it made them.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Report, one_line};
use crate::cell::{ChildFailure, Ordinal, Verdict};
use crate::history::Recording;

/// One call. Times count from the start of the cell.
#[derive(Serialize)]
pub struct Moment<'a> {
    pub ordinal: Ordinal,
    pub tool: &'a str,
    pub made_at_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_at_ms: Option<u64>,
    pub arguments: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejection: Option<&'a ChildFailure>,
    #[serde(skip)]
    pub standing: Verdict,
    #[serde(skip)]
    pub word: &'static str,
}

#[derive(Deserialize)]
struct Success {
    success: bool,
}

pub fn timeline(recording: &Recording) -> Vec<Moment<'_>> {
    let effects = Report::of(recording).effects();
    let moments = recording.exchanges().into_iter().map(|call| {
        let succeeded = |reply: &RawValue| serde_json::from_str(reply.get()).is_ok_and(|Success { success }| success);
        // For an effect the receipt has the last word: the script may never have heard the outcome.
        let (standing, word) = match (effects.iter().find(|it| it.ordinal == call.ordinal), call.answer) {
            (Some(effect), _) => (effect.standing, effect.word),
            (None, Some(Ok(reply))) if succeeded(reply) => (Verdict::Ok, "ok"),
            (None, Some(Ok(_))) => (Verdict::Failed, "failed"),
            (None, Some(Err(_))) => (Verdict::Failed, "rejected"),
            (None, None) => (Verdict::Pending, "no reply"),
        };
        Moment {
            ordinal: call.ordinal,
            tool: call.tool,
            made_at_ms: call.made_at_ms,
            answered_at_ms: call.answered_at_ms,
            arguments: call.arguments,
            reply: call.answer.and_then(Result::ok),
            rejection: call.answer.and_then(Result::err),
            standing,
            word,
        }
    });
    moments.collect()
}

impl Moment<'_> {
    pub fn duration_ms(&self) -> Option<u64> {
        Some(self.answered_at_ms?.saturating_sub(self.made_at_ms))
    }

    pub fn brief_arguments(&self, bytes: usize) -> String {
        one_line(self.arguments.get(), bytes)
    }

    /// The arguments and the answer, each under its name and laid out for reading.
    pub fn in_full(&self) -> Vec<(&'static str, String)> {
        let laid_out = |json: &RawValue| match serde_json::from_str::<serde_json::Value>(json.get()) {
            Ok(value) => format!("{value:#}"),
            Err(_) => json.get().to_owned(),
        };
        let reply = self.reply.map(|reply| ("reply", laid_out(reply)));
        let rejection = self.rejection.map(|it| ("rejected", format!("{}: {}", it.failure_kind, it.message)));
        [("arguments", laid_out(self.arguments))].into_iter().chain(reply).chain(rejection).collect()
    }
}
