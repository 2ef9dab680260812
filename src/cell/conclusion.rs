//! From the facts of a cell to its verdict and its recovery.

use super::{
    Account, CellOutput, CellResult, ChildFailureKind, Effect, EffectKind, EffectOutcome, Failure, FailureKind,
    Freshness, Mode, Recovery, RecoveryAction, Request, SourceState, Verdict,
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

    /// Whether `effect` was of a draft that has changed since. Trying what fails is what a draft is for.
    pub(crate) fn is_superseded(&self, effect: &Effect) -> bool {
        effect.in_draft
            && self.effects().iter().any(|it| it.in_draft && it.has_changed_state() && it.ordinal > effect.ordinal)
    }

    /// The last validator passed, the draft changed, and nothing has passed on what it holds now.
    fn has_outrun_its_pass(&self) -> bool {
        let validators = || self.effects().iter().filter(|it| it.is_validator());
        let is_of_this_tree = |it: &SourceState| it.source_digest.is_some() && it.source_digest == self.snapshot_id;
        validators().next_back().is_some_and(|last| last.pass().is_some() && self.is_superseded(last))
            && !validators().filter_map(Effect::pass).any(is_of_this_tree)
    }

    /// What `request` requires and the cell has not given. A validator that is still running may yet pass.
    pub(crate) fn unmet(&self, request: &Request) -> Vec<String> {
        let is_edit = |it: &Effect| it.kind == EffectKind::Write && !it.in_draft && it.has_changed_state();
        let no_change = if request.mode == Mode::Draft {
            "change: the cell landed no change"
        } else {
            "change: the cell changed no file"
        };
        let change =
            (request.options.require_change && !self.effects().iter().any(is_edit)).then(|| no_change.to_owned());
        // In edit mode the policy has already seen to it that a validator came after the edit.
        let validators = || self.effects().iter().filter(|it| it.is_validator() && !self.is_superseded(it));
        let is_running = |it: &Effect| matches!(it.outcome, EffectOutcome::JobHandoff { .. });
        let may_be_met = validators().any(|it| is_running(it) || it.pass().is_some_and(SourceState::is_of_its_source));
        let has_changed = self.effects().iter().any(Effect::has_changed_state);
        let is_required = request.options.require_validation || request.options.require_validated_change && has_changed;
        let validation = (is_required && !may_be_met).then(|| {
            let when = match request.mode {
                Mode::Edit => " after an edit",
                Mode::Draft => " after the draft's last change",
                _ => "",
            };
            let how = match validators().filter_map(Effect::pass).next_back() {
                Some(state) if state.altered => " without changing the source that it checked",
                Some(_) => " other than on an old build",
                None => "",
            };
            format!("validation: no validator passed{when}{how}")
        });
        change.into_iter().chain(validation).collect()
    }

    pub(super) fn verdict_now(&self) -> Verdict {
        let failed = self.failure_kind.is_some()
            || !self.refused.is_empty()
            || !self.unmet_requirements.is_empty()
            || self.effects().iter().any(|it| it.has_failed() && !self.is_superseded(it));
        let stale = self.any_effect(|it| {
            matches!(it, EffectOutcome::KnownResult { source_state: Some(it), .. } if it.freshness == Freshness::Stale)
        });
        if self.has_unknown() {
            Verdict::Unknown
        } else if failed {
            Verdict::Failed
        } else if self.has_handoff() || self.approval.is_some() || self.running {
            Verdict::Pending
        } else if stale || self.has_outrun_its_pass() {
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
