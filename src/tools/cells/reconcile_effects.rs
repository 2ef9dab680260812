use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::blocking;
use crate::cell::Class;
use crate::history::{self, Reconciliation};
use crate::tools::{Answer, Call, Tool};

pub struct ReconcileEffects;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReconcileEffectsArguments {}

impl Tool for ReconcileEffects {
    type Arguments = ReconcileEffectsArguments;
    type Output = Reconciliation;

    const NAME: &str = "reconcile_effects";
    const DESCRIPTION: &str = "After an unknown outcome: makes each interrupted edit wholly old or wholly new, and \
                               lists what only a person can settle. Then read the cell again.";
    const CLASS: Class = Class::Control;

    async fn call(&self, _: ReconcileEffectsArguments, Call { context: call }: Call) -> Answer<Reconciliation> {
        match blocking(move || history::reconcile(&call.project)).await {
            Ok(report) if report.unresolved.is_empty() => Answer::done(report),
            Ok(report) => Answer::done(report).failed("some outcomes stay unknown until a person settles them"),
            Err(error) => Answer::unknown(error.to_string()),
        }
    }
}
