//! From the facts of a cell to its verdict and its recovery.

use super::{
    CellOutput, CellResult, ChildFailureKind, Effect, EffectOutcome, Failure, FailureKind, Freshness, Ordinal, Receipt,
    Recovery, RecoveryAction, Verdict,
};

const WOULD_REPEAT: &str = "Effects had already started (see effect_receipt), and running the cell again would \
                            repeat its effects.";

impl CellResult {
    /// Draws the conclusions from the facts in `output`. Drawing them again changes nothing.
    pub(crate) fn of(mut output: CellOutput) -> Self {
        output.effect_receipt = output.effect_receipt.and_then(|receipt| Receipt::of(receipt.children));
        output.refused.sort_by_key(|refusal| refusal.ordinal);
        output.verdict = output.verdict_now();
        output.recovery = output.recovery_now();
        let has_receipt = output.effect_receipt.is_some();
        if let Some(message) = &mut output.message {
            message.truncate(message.strip_suffix(WOULD_REPEAT).unwrap_or(message).trim_end().len());
            if has_receipt {
                *message = format!("{message}\n{WOULD_REPEAT}");
            }
        }
        Self { success: output.message.is_none(), error: output.message.clone(), output }
    }

    /// The answer to a request for which no cell began.
    pub(crate) fn without_cell(failure: Failure) -> Self {
        let mut output = CellOutput::default();
        output.fail(failure);
        Self::of(output)
    }

    pub(crate) fn invalid_request(message: impl Into<String>) -> Self {
        Self::without_cell(Failure::new(FailureKind::InvalidRequest, message))
    }
}

impl CellOutput {
    pub(crate) fn fail(&mut self, failure: Failure) {
        self.failure_kind = Some(failure.kind);
        self.message = Some(failure.message);
        self.location = failure.location;
        self.child_failure = failure.child;
        self.limit = failure.limit;
    }

    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Says why a call's outcome is unknown.
    pub(crate) fn doubt(&mut self, ordinal: Ordinal, cause: &str) {
        self.warn(format!("{}{cause}", doubt_about(ordinal)));
    }

    pub(crate) fn forget_doubt(&mut self, ordinal: Ordinal) {
        let doubt = doubt_about(ordinal);
        self.warnings.retain(|warning| !warning.starts_with(&doubt));
    }

    pub(crate) fn take_effects(&mut self) -> Vec<Effect> {
        self.effect_receipt.take().map(|receipt| receipt.children).unwrap_or_default()
    }

    fn any_effect(&self, test: impl Fn(&EffectOutcome) -> bool) -> bool {
        self.effects().iter().any(|effect| test(&effect.outcome))
    }

    fn has_unknown(&self) -> bool {
        self.any_effect(|it| matches!(it, EffectOutcome::OutcomeUnknown))
    }

    fn has_handoff(&self) -> bool {
        self.any_effect(|it| matches!(it, EffectOutcome::JobHandoff { .. }))
    }

    fn verdict_now(&self) -> Verdict {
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

    fn recovery_now(&self) -> Option<Recovery> {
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

fn doubt_about(ordinal: Ordinal) -> String {
    format!("the outcome of call {ordinal} is unknown: ")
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
