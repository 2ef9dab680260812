//! Boa, with a cell's globals and an event loop that the host feeds.

mod advice;
mod bridge;
mod json;
mod prelude;
mod session;
mod strings;

use std::rc::Rc;

use boa_engine::builtins::promise::PromiseState;
use boa_engine::module::IdleModuleLoader;
use boa_engine::object::builtins::JsPromise;
use boa_engine::{Context, JsError, JsNativeError, JsResult, JsValue, Source, js_string};
use serde_json::value::RawValue;

pub use self::session::Link;
use self::session::Session;
use super::protocol::{FromWorker, Start, ToWorker};
use super::source;

/// The engine's own limit on nested calls. Its error cannot be caught.
const MAX_CALL_DEPTH: usize = 12_000;
/// Room for the registers of that many calls, or for a spread of millions of arguments.
const MAX_STACK_VALUES: usize = 16 << 20;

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
        context.runtime_limits_mut().set_recursion_limit(MAX_CALL_DEPTH);
        context.runtime_limits_mut().set_stack_size_limit(MAX_STACK_VALUES);
        prelude::install(&mut context)?;
        Ok(Self { context, session })
    }

    /// Does once what each forked worker would otherwise do for itself.
    pub fn prepare_for_forks(&mut self) {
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
            memory_mib: 0,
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
            Err(error) => self.threw(error),
        };
        self.session.send(last);
    }

    fn evaluate(&mut self, start: &Start) -> JsResult<Option<String>> {
        let promise = self.context.eval(Source::from_bytes(&source::prepare(&start.source)))?;
        let promise = promise.as_promise().ok_or_else(JsNativeError::syntax)?;
        let value = self.settle(&promise, start.report_idle)?;
        json::write(&value, json::Purpose::Output, &mut self.context)
    }

    /// The event loop.
    fn settle(&mut self, promise: &JsPromise, report_idle: bool) -> JsResult<JsValue> {
        loop {
            self.context.run_jobs()?;
            match promise.state() {
                PromiseState::Fulfilled(value) => return Ok(value),
                PromiseState::Rejected(reason) => return Err(JsError::from_opaque(reason)),
                PromiseState::Pending => {}
            }
            let state = self.session.state.borrow();
            if state.calls.is_empty() && state.timers.is_empty() {
                return Err(JsNativeError::error()
                    .with_message("the script awaits a promise that never settles")
                    .into());
            }
            drop(state);
            bridge::deliver(self.session.next_event(report_idle), &mut self.context)?;
        }
    }

    fn threw(&mut self, error: JsError) -> FromWorker {
        let thrown = error.as_opaque().and_then(JsValue::as_object);
        let rejections = self.session.state.borrow().rejections.clone();
        let rejected_call = rejections.iter().find(|(error, _)| Some(error) == thrown.as_ref()).map(|it| it.1);
        FromWorker::Threw { message: error.to_string(), location: None, rejected_call }
    }
}
