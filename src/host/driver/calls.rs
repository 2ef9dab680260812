//! The way of one call: made, queued, judged, recorded, started and settled.

use std::sync::Arc;

use tokio::task::{self, JoinError};
use tracing::Instrument;

use super::{Driver, Stop};
use crate::host::ledger::Ticket;
use crate::host::past::RecordedCall;
use crate::project::{Context, Tree};

use crate::base::fail_point;
use crate::base::{blocking, nearest};
use crate::cell::{ChildFailureKind, Class, Failure, FailureKind, Limit, LimitKind, Ordinal, SourceState, Step};
use crate::journal::{self};
use crate::policy::Denial;
use crate::project::Closing;
use crate::tools::{Answer, Call, Callable, Fact, Place, Settled, suits};

const MAX_QUEUED_BYTES: u64 = 256 << 20;

pub struct Queued {
    ticket: Ticket,
    tool: Arc<dyn Callable>,
    arguments: Arc<str>,
}

impl Driver<'_> {
    pub fn call_made(&mut self, ordinal: Ordinal, name: String, arguments: Arc<str>) -> Result<(), Stop> {
        let made = RecordedCall::new(name.clone(), &arguments);
        if self.past.call(ordinal).is_some_and(|recorded| !recorded.is_same_as(&made)) {
            let message = format!("call {ordinal} differs from the record, so the approval does not cover this run");
            return Err(Stop::failed(FailureKind::RuntimeError, message));
        }
        self.recorder.note(Step::Call {
            ordinal,
            tool: made.tool,
            arguments: made.arguments,
            at_ms: self.elapsed_ms(),
        });
        if self.past.answers(ordinal) {
            return Ok(());
        }
        let is_direct = self.header.request.source().is_none();
        let tool = self.host.catalogue.find(&name).filter(|tool| is_direct || tool.spec().place != Place::Direct);
        let (spec, mode) = (tool.as_ref().map(|it| it.spec()), self.header.request.mode);
        let (class, place) = spec.map_or((Class::Read, Place::Added), |it| (it.class_of(&arguments), it.place));
        let (is_command, in_draft) = (spec.is_some_and(|it| it.mutates_if.is_some()), mode.keeps_in_draft(class));
        let ticket = Ticket { ordinal, tool: name, class, place, is_command, in_draft, source_state: None };
        let Some(tool) = tool.filter(|it| it.spec().is_admitted(mode, class)) else {
            let rejection = Settled::rejected(ChildFailureKind::ToolNotAdmitted, self.why_not_admitted(&ticket));
            self.answer(&ticket, rejection);
            return Ok(());
        };
        let current = self.queued_bytes;
        self.queued_bytes += arguments.len() as u64;
        self.schedule.push(class, Queued { ticket, tool, arguments });
        if self.queued_bytes > MAX_QUEUED_BYTES {
            let (kind, attempted) = (LimitKind::ArgumentBytes, self.queued_bytes);
            return Err(Box::new(Failure::over(Limit { kind, allowed: MAX_QUEUED_BYTES, current, attempted })).into());
        }
        Ok(())
    }

    /// Starts or refuses every call whose turn has come.
    pub async fn start_calls(&mut self) -> Result<(), Stop> {
        while !self.guest.is_behind()
            && let Some(mut queued) = self.schedule.next_turn()
        {
            self.queued_bytes -= queued.arguments.len() as u64;
            let call = self.call_context(queued.ticket.ordinal);
            if let Err(refusal) = self.clear(&mut queued, &call).await {
                self.end_turn(&queued.ticket, refusal)?;
                continue;
            }
            let Queued { ticket, tool, arguments } = queued;
            let span = tracing::info_span!("call", ordinal = ticket.ordinal, tool = ticket.tool);
            let task = self.tasks.spawn(tool.start(arguments, Call { context: call }).instrument(span));
            self.tickets.insert(task.id(), ticket);
            let stats = &mut self.ledger.account.facts.stats;
            stats.max_in_flight = stats.max_in_flight.max(self.schedule.in_flight());
        }
        Ok(())
    }

    /// All that comes between a call's turn and its start. `Err` says why it never starts.
    async fn clear(&mut self, queued: &mut Queued, call: &Context) -> Result<(), Settled> {
        let denied = |denial: Denial| Settled::rejected(denial.kind(), denial.message());
        let Queued { ticket, tool, arguments } = queued;
        if self.overdue().is_some() {
            self.policy.close();
        }
        self.policy.admit(ticket.class).map_err(denied)?;
        let lacking = |message| Settled::rejected(ChildFailureKind::InsufficientScope, message);
        self.caller.require(&tool.spec().scopes(ticket.class, ticket.in_draft)).map_err(lacking)?;
        if ticket.place == Place::Added {
            call.tree.dry_copy().inspect(|copy| copy.distrust());
        } else {
            let moved = |error: std::io::Error| Settled::rejected(ChildFailureKind::HostFailure, error.to_string());
            call.project.workspace.expect_in_place().map_err(moved)?;
        }
        if !ticket.class.is_effect() {
            return Ok(());
        }
        match (ticket.place, ticket.class) {
            (Place::Added, Class::Validator) => {
                self.draft.iter().for_each(|draft| draft.distrust_copy());
                ticket.source_state = Some(self.source_state_now().await);
            }
            (Place::Added, _) if self.draft.is_some() => {
                let message =
                    format!("a draft cannot cover {}, so the call was not sent; make it in edit mode", ticket.tool);
                return Err(Settled::not_started("in_draft", message));
            }
            (Place::Added, _) if self.scratch.is_some() => {
                let message = format!("a dry run cannot cover {}, so the call was not sent", ticket.tool);
                return Err(Settled::not_started("dry_run", message));
            }
            (Place::Added, _) => {
                call.clear_call(&ticket.tool, arguments, false).map_err(|held| Answer::<()>::held(held).settle())?;
                self.old_tree = (self.header.request.options.baseline)
                    .then(|| Err(format!("no snapshot shows what {} changed", ticket.tool)));
            }
            (_, Class::Validator) => {}
            _ => self.snapshot_before_edit().await,
        }
        self.ledger.dispatch(ticket);
        if let Err(error) = self.checkpoint().await {
            let message = format!("its intent could not be recorded, so it never started: {error}");
            return Err(Settled::rejected(ChildFailureKind::HostFailure, message));
        }
        let _ = fail_point!("cell.intent_recorded");
        // Recording takes time, and after a cancellation or the deadline nothing new starts.
        self.overdue().map_or(Ok(()), |_| Err(denied(Denial::Closed)))
    }

    pub async fn call_ended(&mut self, joined: Result<(task::Id, Settled), JoinError>) -> Result<(), Stop> {
        let (id, settled) = joined
            .unwrap_or_else(|error| (error.id(), Settled::unknown(format!("the tool's own code failed: {error}"))));
        let Some(ticket) = self.tickets.remove(&id) else { return Ok(()) };
        tracing::debug!(ordinal = ticket.ordinal, tool = ticket.tool, error = settled.error, "call ended");
        self.end_turn(&ticket, settled)?;
        if ticket.class.is_effect()
            && let Err(error) = self.record_outcome().await
        {
            self.ledger.account.facts.warn(format!(
                "the outcome of call {} is as the receipt says, but it could not be recorded ({error}); \
                 do not retry it",
                ticket.ordinal
            ));
        }
        Ok(())
    }

    async fn record_outcome(&mut self) -> journal::Result<()> {
        fail_point!("cell.record_outcome")?;
        self.checkpoint().await
    }

    fn end_turn(&mut self, ticket: &Ticket, settled: Settled) -> Result<(), Stop> {
        self.schedule.finish();
        let settled = match settled.fact {
            Fact::Held(_) if *self.closing.borrow() != Closing::Open => {
                Settled::rejected(ChildFailureKind::FrontendClosed, "it needed an approval, and the cell had ended")
            }
            Fact::Held(_) if self.approved_digest.is_some() => Settled::not_started(
                "approval_mismatch",
                "a file has changed since the approval was asked for, so nothing was written; run the cell again",
            ),
            Fact::Held(approval) => {
                settled.warnings.into_iter().for_each(|warning| self.ledger.account.facts.warn(warning));
                self.last_reply = Some(settled.reply);
                self.ledger.hold(*approval);
                return Err(Stop::Held);
            }
            _ => settled,
        };
        self.answer(ticket, settled);
        Ok(())
    }

    fn answer(&mut self, ticket: &Ticket, settled: Settled) {
        if self.header.request.source().is_none() {
            self.last_reply = Some(crate::host::ledger::believable(ticket, settled.clone()).reply);
        }
        let (standing, event) = self.ledger.settle(ticket, settled);
        self.policy.settle(ticket.class, standing);
        self.deliver(event);
    }

    pub fn call_context(&self, ordinal: Ordinal) -> Context {
        let (request, live) = (&self.header.request, &self.host.project.workspace);
        let tree = match (&self.draft, &self.scratch) {
            (Some(draft), _) => draft.tree(),
            (None, Some(scratch)) => Tree::of_dry_run(live, scratch.copy()),
            (None, None) => Tree::live(live),
        };
        Context {
            project: self.host.project.clone(),
            cell_id: self.header.cell_id.clone(),
            ordinal,
            session: Some(request.session.clone()),
            handoff_after: self.patience(),
            is_scripted: request.source().is_some(),
            isolate: request.options.isolate,
            is_dry_run: request.options.dry_run,
            changed_paths: tree
                .draft()
                .map_or_else(|| self.changed_paths.clone(), |it| Arc::new(it.changes().paths().into())),
            tree,
            old_tree: self.old_tree.clone(),
            started_jobs: self.started_jobs.clone(),
            closing: self.closing.subscribe(),
            progress: self.caller.progress.clone(),
            approved_digest: self.approved_digest.clone(),
        }
    }

    async fn source_state_now(&self) -> SourceState {
        let project = self.host.project.clone();
        let state = SourceState::starting_at(blocking(move || project.fence()).await);
        SourceState { dry_run: self.scratch.is_some() || self.draft.is_some(), ..state }
    }

    /// For a baseline, and to let a later live replay start where this cell did.
    async fn snapshot_before_edit(&mut self) {
        let options = self.header.request.options;
        if !(options.isolate || options.baseline) || self.draft.is_some() {
            return;
        }
        let taken = match &self.scratch {
            Some(scratch) => Ok(scratch.base()),
            None => self.take_snapshot().await.inspect(|id| self.header.base_snapshot = Some(id.clone())),
        };
        self.old_tree =
            options.baseline.then(|| taken.map_err(|error| format!("the old tree was not stored: {error}")));
    }

    fn why_not_admitted(&self, Ticket { tool: name, class, .. }: &Ticket) -> String {
        let mode = self.header.request.mode;
        if self.header.tools.contains(name) {
            // A held cell may be approved by another program than the one that began it.
            if self.host.catalogue.find(name).is_none() {
                return format!("only the program that added {name} can call it, so approve such a cell from there");
            }
            return format!(
                "with `apply`, {name} is a mutation, and so needs edit mode or a draft; this is {mode} mode"
            );
        }
        let reason = match self.host.catalogue.find(name).as_ref().map(|tool| tool.spec()) {
            Some(spec) if spec.place == Place::Direct => ": it can only be called directly, outside a cell".into(),
            Some(spec) if spec.place == Place::Draft => {
                format!(" in {mode} mode: it needs a draft (execute_draft_code_mode, or --draft)")
            }
            Some(_) if *class == Class::Validator => format!(" in {mode} mode: it needs check or edit mode"),
            Some(_) => format!(" in {mode} mode: it needs edit mode (execute_mutating_code_mode)"),
            None => String::new(),
        };
        let names = self.header.tools.iter().map(String::as_str).filter(|it| suits(&self.host.project, it));
        let nearest = nearest(name, names).unwrap_or_default();
        format!("tools.{name} is not a function{reason}; the nearest admitted tool is tools.{nearest}")
    }
}
