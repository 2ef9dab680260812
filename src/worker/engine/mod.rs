//! Boa, with a cell's globals and an event loop that the host feeds.

mod bridge;
mod builtins;
mod checks;
mod errors;
mod json;
mod modules;
mod patching;
mod prelude;
mod session;
mod support;
mod texts;
mod web;

use std::path::Path;
use std::rc::Rc;

use boa_engine::builtins::promise::PromiseState;
use boa_engine::module::IdleModuleLoader;
use boa_engine::object::builtins::JsPromise;
use boa_engine::optimizer::OptimizerOptions;
use boa_engine::{Context, JsError, JsResult, JsValue, Source};
use serde_json::value::RawValue;

pub use self::session::Link;
use self::session::Session;
use super::advice;
use super::protocol::{FromWorker, Start, ToWorker};
use super::source::{self, Mistake, Program};
use crate::cell::Ordinal;

/// The engine's own limit, for recursion that the `depth` marker misses. It counts calls through
/// built-ins twice, and its error cannot be caught.
const MAX_ENGINE_DEPTH: usize = 3 * checks::MAX_CALL_DEPTH;
/// Room for the registers of that many calls, or for a spread of millions of arguments.
const MAX_STACK_VALUES: usize = 16 << 20;

/// Why a script did not return.
enum Failure {
    Thrown(JsError),
    Mistake(Mistake),
}

impl From<JsError> for Failure {
    fn from(error: JsError) -> Self {
        Self::Thrown(error)
    }
}

pub struct Engine {
    context: Context,
    session: Rc<Session>,
}

impl Engine {
    pub fn new() -> JsResult<Self> {
        let session = Rc::new(Session::default());
        let mut context = Context::builder()
            .module_loader(Rc::new(IdleModuleLoader))
            .host_hooks(Rc::clone(&session))
            .clock(Rc::clone(&session))
            .job_executor(Rc::clone(&session))
            .build()?;
        context.runtime_limits_mut().set_recursion_limit(MAX_ENGINE_DEPTH);
        context.runtime_limits_mut().set_stack_size_limit(MAX_STACK_VALUES);
        // Folding constants takes longer than it saves in a script that runs once.
        context.set_optimizer_options(OptimizerOptions::empty());
        texts::install(&mut context);
        support::install(&mut context)?;
        builtins::install(&mut context)?;
        errors::install(&mut context)?;
        json::install(&mut context)?;
        prelude::install(&mut context)?;
        Ok(Self { context, session })
    }

    /// Does once what each forked worker would otherwise do for itself.
    pub fn prepare_for_forks(&mut self) {
        for module in ["console", "frames", "inspect", "plain", "timers"] {
            // A worker that finds one missing tries again, and reports why that fails.
            let _ = prelude::load(module, &mut self.context);
        }
        self.rehearse();
        // A collection writes to every page of the heap, so put the next one as far off as can be.
        boa_gc::force_collect();
    }

    /// Runs a small cell that leaves no trace, so that the real one finds its pages mapped.
    pub fn rehearse(&mut self) {
        struct Understudy;
        impl Link for Understudy {
            fn send(&mut self, _: FromWorker) {}
            fn receive(&mut self) -> ToWorker {
                let reply = RawValue::from_string(r#"{"success":true,"output":{"items":[1]}}"#.to_owned());
                ToWorker::Resolve { ordinal: 1, reply: reply.expect("this is JSON").into() }
            }
        }
        let start = Start {
            source: "const r = await tools.read({items: [{path: 'a'}]}); return r.output".into(),
            input: None,
            tools: Vec::new(),
            namespaces: Vec::new(),
            seed: 0,
            memory_mib: u64::MAX,
            script_seconds: 0,
            report_idle: false,
        };
        self.run(&start, Box::new(Understudy));
    }

    /// Runs a script to its last message.
    pub fn run(&mut self, start: &Start, link: Box<dyn Link>) {
        self.session.begin(start, link);
        let last = match self.evaluate(start) {
            Ok(value) => FromWorker::Returned(value),
            Err(failure) => self.report(failure, &start.source),
        };
        self.session.send(last);
    }

    fn evaluate(&mut self, start: &Start) -> Result<Option<String>, Failure> {
        let program = Rc::new(source::prepare(&start.source).map_err(Failure::Mistake)?);
        self.session.state.borrow_mut().program = Some(Rc::clone(&program));
        program.warning.iter().for_each(|warning| self.session.warn(warning));
        let promise = self.launch(&program)?;
        let value = self.settle(&promise, start.report_idle)?;
        if value.is_callable() {
            self.session.warn(advice::RETURNED_A_FUNCTION);
        }
        let value = json::write(&value, json::Purpose::Output, &mut self.context)?;
        self.warn_of_loose_ends(&start.source);
        Ok(value)
    }

    /// Runs the script as far as its first `await`.
    fn launch(&mut self, program: &Program) -> Result<JsPromise, Failure> {
        let context = &mut self.context;
        for literal in &program.regexes {
            builtins::regex::compile_literal(literal, context).map_err(|error| {
                let problem = error.as_native().map(|it| it.message()).unwrap_or_default();
                Failure::Mistake(program.explain_regex(problem, literal))
            })?;
        }
        let code = Source::from_bytes(&program.code).with_path(Path::new(errors::SCRIPT_PATH));
        let wrapper = context.eval(code).map_err(|error| match error.as_native().filter(|it| it.is_syntax()) {
            Some(error) => Failure::Mistake(program.explain_syntax(error.message())),
            None => Failure::Thrown(error),
        })?;
        let mut value = wrapper;
        for arguments in [&checks::functions(context)[..], &[]] {
            let Some(function) = value.as_callable() else { break };
            value = function.call(&JsValue::undefined(), arguments, context)?;
        }
        Ok(value.as_promise().map_or_else(|| JsPromise::resolve(value, context), Ok)?)
    }

    /// The event loop.
    fn settle(&mut self, promise: &JsPromise, report_idle: bool) -> Result<JsValue, Failure> {
        loop {
            self.context.run_jobs()?;
            match promise.state() {
                PromiseState::Fulfilled(value) => return Ok(value),
                PromiseState::Rejected(reason) => return Err(JsError::from_opaque(reason).into()),
                PromiseState::Pending if self.session.expects_an_event() => {}
                PromiseState::Pending => return Err(self.stuck()),
            }
            bridge::deliver(self.session.next_event(report_idle), &mut self.context)?;
        }
    }

    /// An error in an async callback is the usual reason why nothing resolved the awaited promise.
    fn stuck(&mut self) -> Failure {
        let message = format!("Error: {}", advice::NEVER_SETTLES);
        Failure::Mistake(match self.unhandled_rejection() {
            Some(cause) => {
                Mistake { message: format!("{message}\nBefore that, nothing handled {}", cause.message), ..cause }
            }
            None => Mistake { message, offset: self.session.awaited_at(&PromiseState::Pending) },
        })
    }

    fn unhandled_rejection(&mut self) -> Option<Mistake> {
        let first = self.session.state.borrow().unhandled.first().cloned()?;
        let PromiseState::Rejected(reason) = JsPromise::from_object(first).ok()?.state() else { return None };
        Some(errors::describe(JsError::from_opaque(reason), &mut self.context))
    }

    fn warn_of_loose_ends(&mut self, submitted: &str) {
        if let Some(Mistake { message, offset }) = self.unhandled_rejection() {
            let place = offset.map(|offset| format!(" at line {}", source::locate(submitted, offset).line));
            let (place, advice) = (place.unwrap_or_default(), advice::AWAIT_EACH_CALL);
            self.session.warn(&format!("Unhandled rejection{place}: {message}\n{advice}"));
        }
        // What the script has outwaited, like the loser of a race, was not forgotten.
        let state = self.session.state.borrow();
        let call =
            state.calls.values().find(|call| call.made_after == state.events_taken).map(|call| call.tool.clone());
        let timer = state.timers.values().any(|timer| timer.set_after == state.events_taken);
        drop(state);
        if let Some(tool) = call {
            let (tool, advice) = (crate::base::shorten(&tool, 100), advice::AWAIT_EACH_CALL);
            self.session.warn(&format!("The script ended without waiting for tools.{tool}. {advice}"));
        }
        if timer {
            self.session.warn(advice::UNFIRED_TIMER);
        }
    }

    fn report(&mut self, failure: Failure, submitted: &str) -> FromWorker {
        let (rejected_call, Mistake { mut message, offset }) = match failure {
            Failure::Mistake(mistake) => (None, mistake),
            Failure::Thrown(error) => (self.rejected_call(&error), errors::describe(error, &mut self.context)),
        };
        if let Some(offset) = offset {
            message = format!("{message}\n{}", source::code_frame(submitted, offset));
        }
        FromWorker::Threw { message, location: offset.map(|offset| source::locate(submitted, offset)), rejected_call }
    }

    fn rejected_call(&self, error: &JsError) -> Option<Ordinal> {
        let thrown = error.as_opaque()?.as_object()?;
        self.session.state.borrow().rejections.iter().find(|(error, _)| *error == thrown).map(|&(_, ordinal)| ordinal)
    }
}
