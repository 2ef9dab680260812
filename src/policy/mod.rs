//! May this call start now? Two pure state machines that know tools by class alone.
//!
//! [`Schedule`] says whose turn it is, and [`Policy`] judges the call whose turn has come.

mod schedule;

pub use schedule::Schedule;

use crate::cell::{ChildFailureKind, Class, Mode};

/// Why a call may not start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    Closed,
    EarlierEffectOpen,
    NoEditYet,
    SecondMutation,
    AfterLanding,
}

impl Denial {
    pub fn kind(self) -> ChildFailureKind {
        match self {
            Self::Closed => ChildFailureKind::FrontendClosed,
            Self::EarlierEffectOpen | Self::NoEditYet | Self::AfterLanding => ChildFailureKind::CompositionPolicyDenied,
            Self::SecondMutation => ChildFailureKind::MutationBudgetExceeded,
        }
    }

    pub fn message(self) -> &'static str {
        match self {
            Self::Closed => "the cell ended before this call's turn came, so it never started",
            Self::EarlierEffectOpen => {
                "an earlier effect of this cell is still running or has an unknown outcome; end the cell, \
                 then follow that effect's continuation or reconcile it"
            }
            Self::NoEditYet => {
                "in edit mode a validator needs a successful canonical edit_project_files call before it; check the \
                 edit's `success` first, or validate without editing in check mode (execute_effectful_code_mode, \
                 or --mode check)"
            }
            Self::SecondMutation => {
                "a cell may attempt one mutation, and a refused, malformed, no-op or dry-run one counts; \
                 put every change in one call's `changes`, or send another cell"
            }
            Self::AfterLanding => {
                "land_draft is a cell's last effect, even if it is refused; do the rest before it, or in another cell"
            }
        }
    }
}

/// How an admitted call ended, as far as the policy cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Succeeded,
    /// It failed, or never started. Either way nothing about it is in doubt.
    Failed,
    /// It was handed off, or its outcome is unknown.
    Open,
}

#[derive(Debug)]
pub struct Policy {
    mode: Mode,
    closed: bool,
    mutation_attempted: bool,
    edited: bool,
    effect_open: bool,
}

impl Policy {
    pub fn new(mode: Mode) -> Self {
        Self { mode, closed: false, mutation_attempted: false, edited: false, effect_open: false }
    }

    /// Judges a call that the mode admits. A mutation that passes spends the attempt there and then.
    pub fn admit(&mut self, class: Class) -> Result<(), Denial> {
        let editing = self.mode == Mode::Edit;
        if self.closed {
            Err(Denial::Closed)
        } else if self.mode == Mode::Draft {
            self.admit_to_draft(class)
        } else if editing && class.is_effect() && self.effect_open {
            Err(Denial::EarlierEffectOpen)
        } else if editing && class == Class::Validator && !self.edited {
            Err(Denial::NoEditYet)
        } else if class.is_mutation() && std::mem::replace(&mut self.mutation_attempted, true) {
            Err(Denial::SecondMutation)
        } else {
            Ok(())
        }
    }

    /// Nothing but the landing reaches the workspace, so nothing else is counted.
    fn admit_to_draft(&mut self, class: Class) -> Result<(), Denial> {
        match class {
            _ if !class.is_effect() => Ok(()),
            Class::Landing if self.mutation_attempted => Err(Denial::SecondMutation),
            _ if self.mutation_attempted => Err(Denial::AfterLanding),
            _ if self.effect_open => Err(Denial::EarlierEffectOpen),
            _ => {
                self.mutation_attempted = class == Class::Landing;
                Ok(())
            }
        }
    }

    pub fn settle(&mut self, class: Class, standing: Standing) {
        // A draft's validator has a snapshot of its own, so nothing need wait for it.
        let holds_up_others = if self.mode == Mode::Draft { class.is_mutation() } else { class.is_effect() };
        self.edited |= class == Class::Mutation && standing == Standing::Succeeded;
        self.effect_open |= holds_up_others && standing == Standing::Open;
    }

    pub fn close(&mut self) {
        self.closed = true;
    }
}

#[cfg(test)]
mod tests {
    use super::Class::{Landing, Mutation, OutsideMutation, Read, Validator};
    use super::Standing::{Failed, Open, Succeeded};
    use super::*;

    #[test]
    fn the_first_rule_that_applies_decides() {
        type Case = (Mode, &'static [(Class, Standing)], Class, Result<(), Denial>);
        let cases: &[Case] = &[
            (Mode::Edit, &[], Validator, Err(Denial::NoEditYet)),
            (Mode::Edit, &[(Mutation, Succeeded)], Validator, Ok(())),
            (Mode::Edit, &[(Mutation, Succeeded), (Validator, Failed)], Validator, Ok(())),
            (Mode::Edit, &[(Mutation, Failed)], Validator, Err(Denial::NoEditYet)),
            (Mode::Edit, &[(Mutation, Failed)], Mutation, Err(Denial::SecondMutation)),
            (Mode::Edit, &[(Mutation, Open)], Validator, Err(Denial::EarlierEffectOpen)),
            (Mode::Edit, &[(Mutation, Open)], Mutation, Err(Denial::EarlierEffectOpen)),
            (Mode::Edit, &[(Mutation, Open)], Read, Ok(())),
            (Mode::Edit, &[(Mutation, Succeeded), (Validator, Open)], Validator, Err(Denial::EarlierEffectOpen)),
            (Mode::Edit, &[(OutsideMutation, Succeeded)], Validator, Err(Denial::NoEditYet)),
            (Mode::Edit, &[(OutsideMutation, Succeeded)], Mutation, Err(Denial::SecondMutation)),
            (Mode::Check, &[(Validator, Open)], Validator, Ok(())),
            (Mode::Draft, &[(Validator, Open), (Mutation, Failed), (Mutation, Succeeded)], Landing, Ok(())),
            (Mode::Draft, &[(Mutation, Open)], Landing, Err(Denial::EarlierEffectOpen)),
            (Mode::Draft, &[(Landing, Failed)], Landing, Err(Denial::SecondMutation)),
            (Mode::Draft, &[(Landing, Failed)], Mutation, Err(Denial::AfterLanding)),
            (Mode::Draft, &[(Landing, Succeeded)], Validator, Err(Denial::AfterLanding)),
            (Mode::Draft, &[(Landing, Succeeded)], Read, Ok(())),
        ];
        for &(mode, earlier, next, expected) in cases {
            let mut policy = Policy::new(mode);
            for &(class, standing) in earlier {
                policy.admit(class).unwrap();
                policy.settle(class, standing);
            }
            assert_eq!(policy.admit(next), expected, "{mode} mode, {next} after {earlier:?}");
            policy.close();
            assert_eq!(policy.admit(next), Err(Denial::Closed));
        }
    }
}
