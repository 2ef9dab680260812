use schemars::JsonSchema;
use serde::Deserialize;

use crate::cell::Class;
use crate::history::{self, Reconciliation};
use crate::tools::{Answer, Call, Tool};
use crate::util::blocking;

pub struct ReconcileEffects;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {}

impl Tool for ReconcileEffects {
    type Arguments = Arguments;
    type Output = Reconciliation;

    const NAME: &str = "reconcile_effects";
    const DESCRIPTION: &str = "After an unknown outcome: makes each interrupted edit wholly old or wholly new, and \
                               lists what only a person can settle. Then read the cell again.";
    /// It only completes effects that are on other cells' receipts, and repeating it is harmless.
    const CLASS: Class = Class::Read;

    async fn call(&self, _: Arguments, call: Call) -> Answer<Reconciliation> {
        match blocking(move || history::reconcile(&call.project)).await {
            Ok(report) if report.unresolved.is_empty() => Answer::done(report),
            Ok(report) => Answer::done(report).failed("some outcomes stay unknown until a person settles them"),
            Err(error) => Answer::unknown(error.to_string()),
        }
    }
}
