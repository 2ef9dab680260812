//! Running a cell for the person at the terminal, and showing them its result.

use anyhow::Result;
use clap::Args;
use serde_json::Value;

use super::exit::Exit;
use super::global::Global;
use super::spinner::Spinner;
use super::{signals, terminal, view};
use crate::cell::{CellResult, Handoff};
use crate::history::Recording;
use crate::host::Caller;
use crate::runtime::Runtime;

#[derive(Args)]
pub struct Patience {
    /// Leave a validator running as a job after this long [default: wait for it]
    #[arg(long, value_name = "SECS", value_parser = seconds_as_milliseconds)]
    handoff_after: Option<u64>,
}

impl Patience {
    pub fn handoff(&self) -> Handoff {
        self.handoff_after.map_or(Handoff::Never, Handoff::AfterMs)
    }
}

fn seconds_as_milliseconds(text: &str) -> Result<u64, &'static str> {
    let seconds = text.parse().ok().filter(|it: &f64| (0.0..1e9).contains(it));
    seconds.map(|it| (it * 1000.0) as u64).ok_or("it takes a number of seconds, 0 or more")
}

/// Runs `work` for the person at the terminal, with a spinner and Ctrl-C. Says whether they cancelled.
pub async fn attend<T>(runtime: &Runtime, global: &Global, work: impl AsyncFnOnce(Caller) -> T) -> Result<(T, bool)> {
    let spinner = Spinner::for_person(global);
    let caller = Caller { progress: spinner.as_ref().map(Spinner::sink), ..runtime.caller() };
    let cancel = caller.cancel.clone();
    signals::cancel_on_signal(&cancel)?;
    Ok((work(caller).await, cancel.is_cancelled()))
}

/// Calls a tool that writes. The call is a cell of its own, which can be shown, approved and undone in turn.
pub async fn mutate(runtime: &Runtime, global: &Global, tool: &str, arguments: Value) -> Result<Exit> {
    let (answer, _) = attend(runtime, global, async |caller| runtime.call_as(tool, arguments, caller).await).await?;
    let recording = answer.cell_id.as_ref().and_then(|id| Recording::of_cell(runtime.project(), id).ok());
    match &recording {
        _ if global.json => terminal::print_json(&answer),
        Some(recording) => view::outcome(&recording.result, Some(recording)).print(),
        None => terminal::print_error(answer.error.as_deref().unwrap_or("the call could not be recorded")),
    }
    Ok(recording.map_or(Exit::by_success(answer.success), |recording| Exit::of(&recording.result)))
}

pub fn recording_of(runtime: &Runtime, result: &CellResult) -> Option<Recording> {
    Recording::of_cell(runtime.project(), result.output.cell_id.as_deref()?).ok()
}

pub fn present(global: &Global, result: &CellResult, recording: Option<&Recording>) {
    match &result.output.cell_id {
        _ if global.json => terminal::print_json(result),
        None => terminal::print_error(result.error.as_deref().unwrap_or_default()),
        Some(_) => view::outcome(result, recording).print(),
    }
}

/// Who is at the terminal, for the record.
pub fn person() -> String {
    let uid = rustix::process::getuid().as_raw();
    match std::env::var("USER").or_else(|_| std::env::var("LOGNAME")) {
        Ok(name) if !name.is_empty() => format!("{name} (uid {uid})"),
        _ => format!("uid {uid}"),
    }
}
