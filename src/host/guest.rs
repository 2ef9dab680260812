//! The host's side of the conversation with a script. A live cell and a replay share it, so both
//! count, bound and word everything alike.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::output::{HARD_LIMIT_BYTES, Output};
use crate::base::json_text;
use crate::base::shorten;
use crate::cell::Limits;
use crate::cell::{
    CellOutput, ChildFailure, Event, Failure, FailureKind, Header, Limit, LimitKind, Location, Ordinal, Program,
};
use crate::worker::protocol::{Death, FromWorker, Start, ToWorker};
use crate::worker::{Pool, Worker};

const MAX_NAME_BYTES: usize = 200;
const MAX_MESSAGE_BYTES: usize = 4000;
const MAX_ADVICE_ITEMS: usize = 8;
const MAX_BACKLOG_BYTES: usize = 32 << 20;

/// A message from the script, after its bounds were checked.
pub enum Heard {
    Call {
        ordinal: Ordinal,
        tool: String,
        arguments: Arc<str>,
    },
    SetTimer {
        id: u32,
        delay_ms: u64,
    },
    ClearTimer {
        id: u32,
    },
    ReadClock,
    /// It has taken every event that was sent, and waits for another.
    Stalled,
    Ended(Result<(), Box<Failure>>),
    /// Output, which the guest keeps by itself.
    Nothing,
}

pub struct Guest {
    /// `None` for a direct call, and once the script has ended.
    worker: Option<Worker>,
    /// What a direct call says, as a script of one call that it does not await.
    lines: VecDeque<FromWorker>,
    limits: Limits,
    output: Output,
    advice: Vec<String>,
    calls: Ordinal,
    events: u64,
    rejections: HashMap<Ordinal, ChildFailure>,
}

impl Guest {
    /// Gets a worker ready. Nothing runs until [`Self::start`].
    pub async fn summon(pool: &Pool, header: &Header) -> Result<Self, String> {
        let (worker, lines) = match &header.request.program {
            Program::Script { .. } => {
                (Some(pool.take().await.map_err(|error| format!("cannot start a worker: {error}"))?), Vec::new())
            }
            Program::Call { tool, arguments } => {
                let call = FromWorker::Call { tool: tool.clone(), arguments: arguments.to_string() };
                (None, vec![call, FromWorker::Returned(None)])
            }
        };
        Ok(Self {
            worker,
            lines: lines.into(),
            limits: header.limits,
            output: Output::new(header.limits.output_bytes),
            advice: Vec::new(),
            calls: 0,
            events: 0,
            rejections: HashMap::new(),
        })
    }

    pub fn start(&mut self, header: &Header, report_idle: bool) {
        if let Program::Script { source, input } = &header.request.program {
            self.send(ToWorker::Start(Start {
                source: source.clone(),
                input: input.as_ref().map(json_text::of),
                tools: header.tools.clone(),
                namespaces: header.namespaces.clone(),
                seed: header.seed,
                memory_mib: header.limits.memory_mib,
                script_seconds: header.limits.script_seconds,
                report_idle,
            }));
        }
    }

    /// The script's next message. Cancel-safe, and never ready once the script has ended.
    pub async fn listen(&mut self) -> Heard {
        let message = match (self.lines.pop_front(), &mut self.worker) {
            (Some(line), _) => Ok(line),
            (None, Some(worker)) => worker.receive().await,
            (None, None) => std::future::pending().await,
        };
        let is_last = matches!(message, Ok(FromWorker::Returned(_) | FromWorker::Threw { .. }));
        if let Some(worker) = self.worker.take_if(|_| is_last) {
            worker.retire();
        }
        let heard = message.map_err(|death| Box::new(self.mourn(death))).and_then(|message| self.interpret(message));
        let heard = heard.unwrap_or_else(|failure| Heard::Ended(Err(failure)));
        if matches!(heard, Heard::Ended(_)) {
            self.dismiss();
        }
        heard
    }

    pub fn deliver(&mut self, event: Event) {
        self.events += 1;
        let message = match event {
            Event::Resolve { ordinal, reply } => ToWorker::Resolve { ordinal, reply },
            Event::Timer { id } => ToWorker::Timer { id },
            Event::Reject(failure) => {
                self.rejections.insert(failure.ordinal, failure.clone());
                ToWorker::Reject(failure)
            }
        };
        self.send(message);
    }

    pub fn tell_time(&mut self, unix_ms: i64) {
        self.send(ToWorker::Clock { unix_ms });
    }

    /// Kills the worker. Whatever it had not yet said is dropped.
    pub fn dismiss(&mut self) {
        self.worker = None;
        self.lines.clear();
    }

    /// The script is not taking its replies, so more of them would only pile up in the host.
    pub fn is_behind(&self) -> bool {
        self.worker.as_ref().is_some_and(|worker| worker.backlog() > MAX_BACKLOG_BYTES)
    }

    pub fn has_ended(&self) -> bool {
        self.worker.is_none() && self.lines.is_empty()
    }

    pub fn calls(&self) -> Ordinal {
        self.calls
    }

    pub fn content(&self) -> &[String] {
        self.output.content()
    }

    pub fn copy_into(&self, output: &mut CellOutput) {
        self.output.copy_into(output);
        output.stats.tool_calls = self.calls;
        self.advice.iter().for_each(|advice| output.warn(advice));
    }

    fn send(&mut self, message: ToWorker) {
        if let Some(worker) = &mut self.worker {
            worker.send(message);
        }
    }

    fn interpret(&mut self, message: FromWorker) -> Result<Heard, Box<Failure>> {
        Ok(match message {
            FromWorker::Call { tool, arguments } => {
                let (allowed, current) = (self.limits.tool_calls, u64::from(self.calls));
                if current >= allowed {
                    let kind = LimitKind::NestedToolCalls;
                    return Err(Box::new(Failure::over(Limit { kind, allowed, current, attempted: current + 1 })));
                }
                self.calls += 1;
                Heard::Call { ordinal: self.calls, tool: shorten(&tool, MAX_NAME_BYTES), arguments: arguments.into() }
            }
            FromWorker::Text(text) => self.output.print(text).map(|()| Heard::Nothing)?,
            FromWorker::Image(image) => self.output.show(image).map(|()| Heard::Nothing)?,
            FromWorker::Warning(advice) => {
                // Marked as the worker's, so that it cannot pass for a word from the host.
                let advice = format!("script: {}", shorten(&advice, MAX_MESSAGE_BYTES / 4));
                if self.advice.len() < MAX_ADVICE_ITEMS && !self.advice.contains(&advice) {
                    self.advice.push(advice);
                }
                Heard::Nothing
            }
            FromWorker::SetTimer { id, delay_ms } => Heard::SetTimer { id, delay_ms },
            FromWorker::ClearTimer { id } => Heard::ClearTimer { id },
            FromWorker::ReadClock => Heard::ReadClock,
            FromWorker::Idle { events } if events == self.events => Heard::Stalled,
            FromWorker::Idle { .. } => Heard::Nothing,
            FromWorker::Returned(json) => Heard::Ended(json.map_or(Ok(()), |json| self.output.give_back(&json))),
            FromWorker::Threw { message, location, rejected_call } => {
                Heard::Ended(Err(Box::new(self.thrown(&message, location, rejected_call))))
            }
        })
    }

    fn thrown(&self, message: &str, location: Option<Location>, rejected_call: Option<Ordinal>) -> Failure {
        let failure = match rejected_call.and_then(|ordinal| self.rejections.get(&ordinal)) {
            Some(child) => {
                let message = format!("call {} ({}) was rejected: {}", child.ordinal, child.tool, child.message);
                Failure { child: Some(child.clone()), ..Failure::new(FailureKind::ChildCallFailed, message) }
            }
            None => Failure::new(FailureKind::RuntimeError, shorten(message, MAX_MESSAGE_BYTES)),
        };
        Failure { location, ..failure }
    }

    fn mourn(&self, death: Death) -> Failure {
        let Limits { memory_mib, script_seconds, .. } = self.limits;
        match death {
            Death::OutOfMemory => Failure::new(
                FailureKind::MemoryLimitExceeded,
                format!(
                    "the script needed more than {memory_mib} MiB; work on less at a time, or raise limits.memory_mib"
                ),
            ),
            Death::OutOfTime => Failure::new(
                FailureKind::Timeout,
                format!("the script computed for {script_seconds} s; bound its loops, or raise limits.script_seconds"),
            ),
            Death::Oversized { bytes, allowed } => Failure {
                limit: Some(Limit { kind: LimitKind::OutputBytes, allowed, current: 0, attempted: bytes }),
                ..Failure::new(
                    FailureKind::OutputLimitExceeded,
                    format!(
                        "the script sent {bytes} bytes at once; a call takes at most {allowed}, \
                         and output at most {HARD_LIMIT_BYTES}"
                    ),
                )
            },
            Death::Vanished => {
                let message = "The script's process ended without a result. The system may have killed it.";
                Failure { worker_lost: true, ..Failure::new(FailureKind::RuntimeError, message) }
            }
            Death::Crashed(cause) => Failure::new(FailureKind::RuntimeError, cause),
        }
    }
}
