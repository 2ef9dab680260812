//! The receipt in the making: what each settled call means for it. No I/O.

use crate::cell::{Account, EffectKind};
use crate::cell::{
    Approval, ChildFailure, ChildFailureKind, Class, Effect, EffectOutcome, Event, Ordinal, Receipt, Refusal,
    SourceState,
};
use crate::policy::Standing;
use crate::tools::{Fact, Place, Settled};

const AFTER_TRUNCATED_READ: &str = "the mutation followed a read or search that was truncated, so it may rest on \
                                    part of the picture; page on with `next_offset` or `start_line`";
const UNCHANGED_SOURCE: &str = "the edit changed nothing (a no-op or a dry run), so validators see unchanged source";

/// A call, as the ledger knows it.
#[derive(Clone, Debug)]
pub struct Ticket {
    pub ordinal: Ordinal,
    pub tool: String,
    pub class: Class,
    pub place: Place,
    /// A script chose the program that it runs.
    pub is_command: bool,
    pub in_draft: bool,
    /// For an added validator, which does not report this itself.
    pub source_state: Option<SourceState>,
}

impl Ticket {
    fn kind(&self) -> EffectKind {
        match (self.place, self.class) {
            (Place::Added, Class::Validator) => EffectKind::AddedValidator,
            (Place::Added, _) => EffectKind::AddedMutation,
            (_, Class::Validator) if self.is_command => EffectKind::Command,
            (_, Class::Validator) => EffectKind::Job,
            _ => EffectKind::Write,
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    /// The result's fields, other than the receipt and the script's own output.
    pub account: Account,
    effects: Vec<Effect>,
    mutation: Option<Ordinal>,
    saw_truncated_read: bool,
}

impl Ledger {
    /// An effect is unknown from the moment of dispatch until something proves otherwise.
    pub fn dispatch(&mut self, ticket: &Ticket) {
        if ticket.class.is_mutation() {
            self.mutation = (!ticket.in_draft).then_some(ticket.ordinal);
            if self.saw_truncated_read {
                self.account.facts.warn(AFTER_TRUNCATED_READ);
            }
        } else if let Some(EffectOutcome::KnownResult { state_changed: Some(false), .. }) = self.mutation_outcome() {
            self.account.facts.warn(UNCHANGED_SOURCE);
        }
        let (ordinal, tool, in_draft) = (ticket.ordinal, ticket.tool.clone(), ticket.in_draft);
        self.effects.push(Effect {
            ordinal,
            tool,
            kind: ticket.kind(),
            in_draft,
            outcome: EffectOutcome::OutcomeUnknown,
        });
    }

    /// Enters how a call ended, whether or not it was dispatched, and gives the script's answer.
    pub fn settle(&mut self, ticket: &Ticket, settled: Settled) -> (Standing, Event) {
        let settled = believable(ticket, settled);
        let Settled { reply, error, fact, warnings } = settled;
        warnings.into_iter().for_each(|warning| self.account.facts.warn(warning));
        let (ordinal, success, message) = (ticket.ordinal, error.is_none(), error.unwrap_or_default());
        let known = |state_changed, source_state, baseline| EffectOutcome::KnownResult {
            success,
            state_changed,
            source_state,
            job_id: None,
            baseline,
        };
        let resolve = Event::Resolve { ordinal, reply };
        let outcome = match fact {
            Fact::Rejected(failure_kind) => {
                self.refuse(ticket, failure_kind.to_string(), message.clone());
                let failure = ChildFailure { ordinal, tool: ticket.tool.clone(), failure_kind, message };
                return (Standing::Failed, Event::Reject(failure));
            }
            Fact::NotStarted { reason } => {
                self.refuse(ticket, reason, message);
                return (Standing::Failed, resolve);
            }
            Fact::Done { truncated } => {
                self.saw_truncated_read |= truncated;
                known(None, ticket.source_state.clone(), None)
            }
            Fact::Mutated { state_changed } => known(state_changed, None, None),
            Fact::Validated(source_state, baseline) => known(None, Some(*source_state), baseline),
            Fact::HandedOff { job_id, source_state } => EffectOutcome::handed_off(&job_id, *source_state),
            Fact::Held(_) | Fact::Unknown => {
                self.account.doubt(ordinal, message);
                EffectOutcome::OutcomeUnknown
            }
        };
        let standing = match outcome {
            EffectOutcome::KnownResult { success: true, .. } => Standing::Succeeded,
            EffectOutcome::KnownResult { .. } => Standing::Failed,
            _ => Standing::Open,
        };
        if let Some(effect) = self.effects.last_mut().filter(|effect| effect.ordinal == ordinal) {
            effect.outcome = outcome;
        }
        (standing, resolve)
    }

    /// A held mutation is neither started nor refused.
    pub fn hold(&mut self, approval: Approval) {
        self.withdraw(approval.ordinal);
        self.account.facts.approval = Some(approval);
    }

    pub fn effects_mut(&mut self) -> &mut Vec<Effect> {
        &mut self.effects
    }

    /// The mutation that started outside any draft, if one did.
    pub fn mutation(&self) -> Option<&Effect> {
        self.effects.iter().find(|effect| Some(effect.ordinal) == self.mutation)
    }

    pub fn so_far(&self) -> Account {
        let mut account = self.account.clone();
        account.facts.effect_receipt = Receipt::of(self.effects.clone());
        account
    }

    fn mutation_outcome(&self) -> Option<&EffectOutcome> {
        self.mutation().map(|effect| &effect.outcome)
    }

    fn refuse(&mut self, ticket: &Ticket, reason: String, message: String) {
        if ticket.class.is_effect() {
            self.withdraw(ticket.ordinal);
            let (ordinal, tool) = (ticket.ordinal, ticket.tool.clone());
            self.account.facts.refused.push(Refusal { ordinal, tool, reason, message });
        }
    }

    fn withdraw(&mut self, ordinal: Ordinal) {
        self.effects.pop_if(|effect| effect.ordinal == ordinal);
    }
}

/// An answer that does not fit the tool's class proves nothing about an effect.
pub fn believable(ticket: &Ticket, settled: Settled) -> Settled {
    match (&settled.fact, ticket.class) {
        (Fact::Unknown, Class::Read) => {
            Settled::rejected(ChildFailureKind::HostTaskFailure, settled.error.unwrap_or_default())
        }
        (Fact::Done { .. } | Fact::Validated(..) | Fact::HandedOff { .. }, class) if class.is_mutation() => {
            Settled::unknown("the tool's reply was garbled: it did not say whether anything changed")
        }
        (Fact::Mutated { .. }, Class::Validator) => {
            Settled::unknown("the tool's reply was garbled: a validator answered as a mutation")
        }
        _ => settled,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::cell::{Mode, Verdict};
    use crate::policy::{Policy, Schedule};
    use crate::tools::Answer;

    fn facts() -> impl Strategy<Value = Fact> + Clone {
        let state = Box::new(SourceState::starting_at(None));
        prop::sample::select(vec![
            Fact::Done { truncated: false },
            Fact::Mutated { state_changed: Some(true) },
            Fact::Mutated { state_changed: Some(false) },
            Fact::Validated(state.clone(), None),
            Fact::HandedOff { job_id: "job".into(), source_state: state },
            Fact::NotStarted { reason: "busy".into() },
            Fact::Rejected(ChildFailureKind::InvalidArguments),
            Fact::Unknown,
        ])
    }

    type Planned = (Class, Fact, bool);

    /// Takes `calls` through the schedule, the policy and the ledger. Gives those that were let start.
    fn play(mode: Mode, calls: &[Planned], close_after: usize, picks: &[usize]) -> (Vec<(Ticket, Standing)>, Ledger) {
        let (mut schedule, mut policy, mut ledger) = (Schedule::default(), Policy::new(mode), Ledger::default());
        for (ordinal, (class, fact, success)) in (1..).zip(calls.iter().cloned()) {
            let answer = if success { Answer::new((), fact) } else { Answer::new((), fact).failed("no") };
            let (tool, in_draft) = (class.to_string(), mode == Mode::Draft && class != Class::Landing);
            let ticket =
                Ticket { ordinal, tool, class, place: Place::Added, is_command: false, in_draft, source_state: None };
            schedule.push(class, (ticket, answer.settle()));
        }
        let (mut flying, mut started) = (Vec::<(Ticket, Settled)>::new(), Vec::new());
        for pick in picks.iter().cycle() {
            while let Some((ticket, settled)) = schedule.next_turn() {
                let alone = flying.is_empty();
                assert!(alone || !ticket.class.is_effect() && flying.iter().all(|it| !it.0.class.is_effect()));
                if let Err(denial) = policy.admit(ticket.class) {
                    ledger.settle(&ticket, Settled::rejected(denial.kind(), denial.message()));
                    schedule.finish();
                    continue;
                }
                assert!(started.len() < close_after && flying.len() < 8);
                if ticket.class.is_effect() {
                    ledger.dispatch(&ticket);
                }
                flying.push((ticket, settled));
            }
            if flying.is_empty() {
                break;
            }
            let (ticket, settled) = flying.swap_remove(pick % flying.len());
            let (standing, _) = ledger.settle(&ticket, settled);
            policy.settle(ticket.class, standing);
            schedule.finish();
            started.push((ticket, standing));
            if started.len() == close_after {
                policy.close();
            }
        }
        assert!(schedule.is_idle());
        (started, ledger)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), cases: 3000, failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_sequence_of_calls_and_outcomes_breaks_the_policy(
            mode in prop::sample::select(vec![Mode::Read, Mode::Check, Mode::Edit, Mode::Edit, Mode::Draft, Mode::Draft]),
            calls in prop::collection::vec((
                prop::sample::select(vec![Class::Read, Class::Mutation, Class::OutsideMutation, Class::Validator, Class::Landing]),
                facts(),
                prop::bool::weighted(0.8),
            ), 0..24),
            close_after in 1..30_usize,
            picks in prop::collection::vec(0..8_usize, 1..8),
        ) {
            let calls: Vec<Planned> = calls.into_iter().filter(|call| mode.admits(call.0)).collect();
            let (started, ledger) = play(mode, &calls, close_after, &picks);
            let output = ledger.so_far().result().output;

            let effects: Vec<_> = started.iter().filter(|(ticket, _)| ticket.class.is_effect()).collect();
            prop_assert!(effects.is_sorted_by_key(|(ticket, _)| ticket.ordinal));
            prop_assert!(effects.iter().filter(|(ticket, _)| ticket.class.is_mutation() && !ticket.in_draft).count() <= 1);
            prop_assert!(effects.iter().rev().skip(1).all(|(ticket, _)| ticket.class != Class::Landing));
            if mode == Mode::Edit && effects.len() > 1 {
                let (edit, _) = effects[0];
                let (class, fact, success) = &calls[edit.ordinal as usize - 1];
                let is_known = matches!(fact, Fact::Mutated { .. });
                prop_assert!(*class == Class::Mutation && is_known && *success);
                prop_assert!(effects[..effects.len() - 1].iter().all(|(_, standing)| *standing != Standing::Open));
            }

            let mut accounted: Vec<_> = output.effects().iter().map(|effect| effect.ordinal).collect();
            accounted.extend(output.refused.iter().map(|refusal| refusal.ordinal));
            accounted.sort();
            let asked: Vec<_> = (1..).zip(&calls).filter(|(_, call)| call.0.is_effect()).map(|(n, _)| n).collect();
            prop_assert_eq!(accounted, asked);
            if let Some(receipt) = &output.effect_receipt {
                prop_assert_eq!(receipt.consequential_calls, receipt.children.len());
                prop_assert_eq!(receipt.known_results + receipt.job_handoffs + receipt.outcome_unknown, receipt.children.len());
                prop_assert_eq!(receipt.outcome_unknown > 0, output.verdict == Verdict::Unknown);
            }
        }
    }
}
