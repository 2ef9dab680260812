//! What is known of a cell, as typed state. Its result, with every sentence in it, is drawn from that.

use serde::{Deserialize, Serialize};

use super::{CellOutput, CellResult, EffectKind, Failure, Ordinal, Receipt, Refusal};

const WOULD_REPEAT: &str = "Effects had already started (see effect_receipt), and running the cell again would \
                            repeat its effects.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// The fields that are facts. [`Account::result`] fills in the verdict, the recovery, the message and `running`.
    #[serde(rename = "output")]
    pub facts: CellOutput,
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    doubts: Vec<Doubt>,
    /// Of a dry run, whose change no write holds.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub patch: String,
}

/// How far the script came.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Completed,
    Running,
    /// Its mutation waits for an approval.
    Held,
    /// It stopped early, for this cause.
    Stopped(String),
}

/// Why a call's outcome is unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Doubt {
    ordinal: Ordinal,
    cause: String,
}

impl Account {
    pub fn of(facts: CellOutput, ending: Ending) -> Self {
        Self { facts, ending, ..Self::default() }
    }

    pub fn note_dry_change(&mut self, diff: String, patch: String) {
        (self.facts.diff, self.patch) = (Some(diff).filter(|it| !it.is_empty()), patch);
    }

    pub fn effect_kinds(&self) -> Vec<EffectKind> {
        self.facts.effects().iter().map(|effect| effect.kind).collect()
    }

    /// Puts back what its JSON leaves out.
    pub fn with_effect_kinds(mut self, kinds: Vec<EffectKind>) -> Self {
        let effects = self.facts.effect_receipt.iter_mut().flat_map(|receipt| &mut receipt.children);
        effects.zip(kinds).for_each(|(effect, kind)| effect.kind = kind);
        self
    }

    pub fn fail(&mut self, failure: Failure) {
        self.ending = Ending::Stopped(failure.message);
        self.facts.failure_kind = Some(failure.kind);
        self.facts.location = failure.location;
        self.facts.child_failure = failure.child;
        self.facts.limit = failure.limit;
        self.facts.worker_lost = failure.worker_lost;
    }

    /// Ends a held cell with its mutation refused.
    pub fn decline(&mut self, reason: &str, why: &str) {
        if let Some(held) = self.facts.approval.take() {
            let refusal =
                Refusal { ordinal: held.ordinal, tool: held.tool, reason: reason.into(), message: why.into() };
            self.facts.refused.push(refusal);
        }
        self.ending = Ending::Stopped(format!("the mutation never started: {why}"));
    }

    pub fn doubt(&mut self, ordinal: Ordinal, cause: String) {
        self.doubts.push(Doubt { ordinal, cause });
    }

    pub fn forget_doubt(&mut self, ordinal: Ordinal) {
        self.doubts.retain(|doubt| doubt.ordinal != ordinal);
    }

    pub fn result(&self) -> CellResult {
        let mut output = self.facts.clone();
        output.running = self.ending == Ending::Running;
        output.effect_receipt = Receipt::of(output.take_effects());
        output.refused.sort_by_key(|refusal| refusal.ordinal);
        output.verdict = output.verdict_now();
        output.recovery = output.recovery_now();
        for Doubt { ordinal, cause } in &self.doubts {
            output.warn(format!("{}{cause}", doubt_about(*ordinal)));
        }
        output.message = self.message();
        CellResult { success: self.ending == Ending::Completed, error: output.message.clone(), output }
    }

    fn message(&self) -> Option<String> {
        let cell_id = self.facts.cell_id.as_deref().unwrap_or_default();
        let message = match &self.ending {
            Ending::Completed => return None,
            Ending::Running => "the cell is still running; read it again later".into(),
            Ending::Held => format!(
                "the mutation has not started: it waits for a person to run `cellgate approve {cell_id}` or \
                 `cellgate reject {cell_id}`; read the cell afterwards, and do not send it again"
            ),
            Ending::Stopped(cause) => cause.trim_end().to_owned(),
        };
        Some(if self.facts.effects().is_empty() { message } else { format!("{message}\n{WOULD_REPEAT}") })
    }

    /// Upgrades a finished result, which is all that recordings and journals of version 1 hold.
    pub fn behind(result: CellResult) -> Self {
        let mut facts = result.output;
        let ending = match facts.message.take() {
            None => Ending::Completed,
            Some(_) if facts.running => Ending::Running,
            Some(_) if facts.approval.is_some() => Ending::Held,
            Some(message) => Ending::Stopped(message.strip_suffix(WOULD_REPEAT).unwrap_or(&message).to_owned()),
        };
        let mut doubts = Vec::new();
        for ordinal in facts.effects().iter().map(|effect| effect.ordinal).collect::<Vec<_>>() {
            let opening = doubt_about(ordinal);
            let said = facts.warnings.extract_if(.., |warning| warning.starts_with(&opening));
            doubts.extend(said.map(|warning| Doubt { ordinal, cause: warning[opening.len()..].to_owned() }));
        }
        Self { facts, ending, doubts, ..Self::default() }
    }
}

fn doubt_about(ordinal: Ordinal) -> String {
    format!("the outcome of call {ordinal} is unknown: ")
}
