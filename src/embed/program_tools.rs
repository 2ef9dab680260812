//! Tools that run in the embedding program, and what its answers prove.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::link::{Incoming, Link};
use crate::base::{json_text, shorten};
use crate::cell::{ChildFailureKind, Class};
use crate::tools::{Answer, Call, DynamicTool, Fact};

const MESSAGE_BYTES: usize = 4000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    name: String,
    kind: ToolKind,
    #[serde(default)]
    description: String,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ToolKind {
    Read,
    Mutation,
    OutsideMutation,
    Validator,
}

/// How a call ended in the program.
#[derive(Deserialize)]
#[serde(tag = "ending", rename_all = "snake_case")]
pub enum Ending {
    Returned {
        #[serde(default)]
        output: Value,
        #[serde(default)]
        unchanged: bool,
    },
    Failed {
        message: String,
        #[serde(default)]
        output: Value,
    },
    NothingHappened {
        message: String,
    },
    /// The tool's own code was not reached.
    BadArguments {
        message: String,
    },
    Raised {
        message: String,
    },
}

type Awaited = HashMap<u64, oneshot::Sender<Ending>>;

pub struct ProgramTools {
    link: Link,
    last_id: AtomicU64,
    /// `None` once the program has gone.
    awaited: Mutex<Option<Awaited>>,
}

impl ProgramTools {
    pub fn new(link: Link) -> Self {
        Self { link, last_id: AtomicU64::new(0), awaited: Mutex::new(Some(HashMap::new())) }
    }

    pub fn tool(self: &Arc<Self>, declared: Declaration) -> DynamicTool {
        let class = match declared.kind {
            ToolKind::Read => Class::Read,
            ToolKind::Mutation => Class::Mutation,
            ToolKind::OutsideMutation => Class::OutsideMutation,
            ToolKind::Validator => Class::Validator,
        };
        let (program, name) = (self.clone(), Arc::<str>::from(declared.name));
        let mut tool = DynamicTool::new(name.to_string(), class, move |arguments, call| {
            program.clone().call(name.clone(), class, arguments, call)
        });
        tool = declared.input_schema.into_iter().fold(tool, DynamicTool::arguments_schema);
        declared.output_schema.into_iter().fold(tool, DynamicTool::output_schema).description(declared.description)
    }

    pub fn hear_answer(&self, answer: &Incoming) {
        if let Some(waiter) = self.awaited().as_mut().and_then(|it| it.remove(&answer.id)) {
            let _ = waiter.send(Ending::of(answer));
        }
    }

    pub fn lose_program(&self) {
        self.awaited().take();
    }

    async fn call(self: Arc<Self>, name: Arc<str>, class: Class, arguments: Value, call: Call) -> Answer<Value> {
        let (id, (waiter, ending)) = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, oneshot::channel());
        if self.awaited().as_mut().map(|it| it.insert(id, waiter)).is_none() {
            return Answer::not_started("program_gone", format!("the program that has {name} has gone"));
        }
        let (cell_id, ordinal, root) = (call.cell_id(), call.ordinal(), call.root().to_string_lossy());
        let body = json!({"tool": name, "arguments": arguments, "cell_id": cell_id, "ordinal": ordinal, "root": root});
        self.link.send(id, "tool", &body);
        let lost = |_| Ending::Raised { message: "its program went away before it answered".into() };
        ending.await.unwrap_or_else(lost).into_answer(&name, class)
    }

    fn awaited(&self) -> MutexGuard<'_, Option<Awaited>> {
        self.awaited.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ending {
    pub fn of(answer: &Incoming) -> Self {
        match answer.body() {
            Ok(Self::Returned { output, .. } | Self::Failed { output, .. }) if json_text::is_too_deep(&output) => {
                Self::Raised { message: "its output is nested too deeply".into() }
            }
            Ok(ending) => ending,
            Err(problem) => Self::Raised { message: format!("its answer cannot be read: {problem}") },
        }
    }

    pub fn into_answer(self, name: &str, class: Class) -> Answer<Value> {
        let said = |message: String| format!("{name} failed: {}", shorten(&message, MESSAGE_BYTES));
        let ended = |state_changed| {
            if class.is_mutation() { Fact::Mutated { state_changed } } else { Fact::Done { truncated: false } }
        };
        match self {
            // Whoever writes `return tests_pass()` must not get a pass for it.
            Self::Returned { output: output @ Value::Bool(false), .. } if class == Class::Validator => {
                Answer::done(output).failed(said("it returned false".into()))
            }
            Self::Returned { output, unchanged } => Answer::new(output, ended(Some(!unchanged))),
            Self::Failed { message, output } => Answer::new(output, ended(None)).failed(said(message)),
            Self::NothingHappened { message } => Answer::not_started("nothing_happened", said(message)),
            Self::BadArguments { message } => {
                let message = format!("bad arguments for {name}: {}", shorten(&message, MESSAGE_BYTES));
                Answer::rejected(ChildFailureKind::InvalidArguments, message)
            }
            Self::Raised { message } if class.is_effect() => Answer::unknown(said(message)),
            Self::Raised { message } => Answer::done(Value::Null).failed(said(message)),
        }
    }
}
