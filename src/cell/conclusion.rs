//! From the facts of a cell to its verdict and its recovery.

use super::{
    Account, CellOutput, CellResult, ChildFailureKind, Effect, EffectOutcome, Failure, FailureKind, Freshness,
    Recovery, RecoveryAction, Verdict,
};

impl CellResult {
    /// The answer to a request for which no cell began.
    pub(crate) fn without_cell(failure: Failure) -> Self {
        let mut account = Account::default();
        account.fail(failure);
        account.result()
    }

    pub(crate) fn invalid_request(message: impl Into<String>) -> Self {
        Self::without_cell(Failure::new(FailureKind::InvalidRequest, message))
    }
}

impl CellOutput {
    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub(crate) fn take_effects(&mut self) -> Vec<Effect> {
        self.effect_receipt.take().map(|receipt| receipt.children).unwrap_or_default()
    }

    fn any_effect(&self, test: impl Fn(&EffectOutcome) -> bool) -> bool {
        self.effects().iter().any(|effect| test(&effect.outcome))
    }

    fn has_unknown(&self) -> bool {
        self.record_lost || self.any_effect(|it| matches!(it, EffectOutcome::OutcomeUnknown))
    }

    fn has_handoff(&self) -> bool {
        self.any_effect(|it| matches!(it, EffectOutcome::JobHandoff { .. }))
    }

    pub(super) fn verdict_now(&self) -> Verdict {
        let failed = self.failure_kind.is_some()
            || !self.refused.is_empty()
            || !self.unmet_requirements.is_empty()
            || self.any_effect(|it| matches!(it, EffectOutcome::KnownResult { success: false, .. }));
        let stale = self.any_effect(|it| {
            matches!(it, EffectOutcome::KnownResult { source_state: Some(it), .. } if it.freshness == Freshness::Stale)
        });
        if self.has_unknown() {
            Verdict::Unknown
        } else if failed {
            Verdict::Failed
        } else if self.has_handoff() || self.approval.is_some() || self.running {
            Verdict::Pending
        } else if stale {
            Verdict::Stale
        } else {
            Verdict::Ok
        }
    }

    pub(super) fn recovery_now(&self) -> Option<Recovery> {
        let actions = [
            self.failure_kind.map(|kind| first_action(kind, self.child_failure.as_ref().map(|it| it.failure_kind))),
            self.running.then_some(RecoveryAction::InspectCellRecord),
            self.approval.is_some().then_some(RecoveryAction::AwaitApproval),
            self.has_handoff().then_some(RecoveryAction::ObserveExistingJobContinuations),
            self.has_unknown().then_some(RecoveryAction::ReconcileEffectStateBeforeRetry),
        ];
        let actions: Vec<_> = actions.into_iter().flatten().collect();
        (!actions.is_empty()).then_some(Recovery { retry_same_call_unchanged: false, actions })
    }
}

fn first_action(kind: FailureKind, child: Option<ChildFailureKind>) -> RecoveryAction {
    use ChildFailureKind as Child;
    match kind {
        FailureKind::InvalidRequest => RecoveryAction::FixCodeModeRequest,
        FailureKind::RuntimeError => RecoveryAction::FixCodeModeSource,
        FailureKind::Timeout | FailureKind::MemoryLimitExceeded => RecoveryAction::ReduceOrBoundCodeModeWork,
        FailureKind::ToolCallBudgetExceeded => RecoveryAction::ReduceChildCalls,
        FailureKind::OutputLimitExceeded => RecoveryAction::ReduceTextProjection,
        FailureKind::Cancelled | FailureKind::Interrupted => RecoveryAction::InspectCellRecord,
        FailureKind::ChildCallFailed => match child {
            Some(Child::InvalidArguments) => RecoveryAction::FixChildArguments,
            Some(Child::InsufficientScope) => RecoveryAction::ObtainRequiredScope,
            Some(Child::ToolNotAdmitted | Child::CompositionPolicyDenied) => RecoveryAction::RemoveOrReplaceChildCall,
            Some(Child::MutationBudgetExceeded) => RecoveryAction::ReduceMutationAttempts,
            Some(Child::FrontendClosed) => RecoveryAction::FixCodeModeSource,
            Some(Child::HostFailure | Child::HostTaskFailure) | None => RecoveryAction::InspectChildHostFailure,
        },
    }
}
