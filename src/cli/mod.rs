//! The `cellgate` command. It translates and presents, and holds no rule.

mod approve;
mod arguments;
mod attend;
mod call;
mod doctor;
mod draft;
mod exit;
mod files;
mod gc;
mod global;
mod init;
mod jobs;
mod log;
mod reconcile;
mod replay;
mod reports;
mod run;
mod serve;
mod setup;
mod show;
mod signals;
mod spinner;
mod store;
mod terminal;
mod token;
mod types;
mod undo;
mod validate;
mod view;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use self::arguments::{Arguments, Command};
use self::exit::Exit;
use self::global::Global;
use crate::base::PROCESS_LIMIT;
use crate::cell::CellResult;

pub fn main() -> ExitCode {
    let Arguments { global, command } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") => {
            return complain(true, &anyhow::anyhow!("{}", error.to_string().trim())).into();
        }
        // The message quotes the arguments, which must stay text.
        Err(error) if error.use_stderr() => {
            terminal::print_usage_error(&error.to_string());
            return Exit::Usage.into();
        }
        Err(help) => help.exit(),
    };
    start_tracing(global.verbose);
    let outcome = start_executor(&command).and_then(|executor| {
        let outcome = executor.block_on(dispatch(command, &global));
        // A read that its cell abandoned may still be going, and nothing needs its result.
        executor.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| complain(global.json, &error)).into()
}

/// Tokio panics if it needs a thread, has none and can get none. So it gets one now, and keeps it.
fn start_executor(command: &Command) -> Result<tokio::runtime::Runtime> {
    let mut builder = match command {
        Command::Serve(_) | Command::Embed => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let start = AssertUnwindSafe(|| {
        let executor = builder.enable_all().thread_keep_alive(Duration::from_secs(u32::MAX.into())).build()?;
        executor.spawn_blocking(|| ());
        Ok(executor)
    });
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let started = panic::catch_unwind(start);
    panic::set_hook(hook);
    started.unwrap_or_else(|_| Err(anyhow::anyhow!("cannot start: {PROCESS_LIMIT}")))
}

async fn dispatch(command: Command, global: &Global) -> Result<Exit> {
    match command {
        Command::Run(run) => run.execute(global).await,
        Command::Validate(validate) => validate.execute(global).await,
        Command::Call(call) => call.execute(global).await,
        Command::Log(log) => log.execute(global).await,
        Command::Show(show) => show.execute(global),
        Command::Serve(serve) => serve.execute(global).await,
        Command::Embed => serve::embed().await,
        Command::Token(token) => token.execute(global),
        Command::Replay(replay) => replay.execute(global).await,
        Command::Draft(draft) => draft.execute(global).await,
        Command::Undo(undo) => undo.execute(global).await,
        Command::Reconcile(reconcile) => reconcile.execute(global),
        Command::Jobs(jobs) => jobs.execute(global).await,
        Command::Gc(gc) => gc.execute(global),
        Command::Approve(decision) => decision.approve(global).await,
        Command::Reject(decision) => decision.reject(global),
        Command::Restore(restore) => restore.execute(global),
        Command::Push(push) => push.execute(global).await,
        Command::Pull(pull) => pull.execute(global).await,
        Command::Init => init::execute(global),
        Command::Doctor => doctor::execute(global).await,
        Command::Trust => setup::trust(global),
        Command::Types => types::execute(global).await,
        Command::Completions(completions) => {
            completions.execute(global, <Arguments as clap::CommandFactory>::command())
        }
    }
}

/// With `--json` an error has the shape of any other result, so a caller parses one shape.
fn complain(json: bool, error: &anyhow::Error) -> Exit {
    if json {
        terminal::print_json(&CellResult::invalid_request(explain(error)));
    } else {
        terminal::print_error(&explain(error));
    }
    error.downcast_ref::<exit::Refused>().map_or(Exit::Usage, |_| Exit::Failed)
}

/// The error and its causes, less those that a message above them has already quoted.
fn explain(error: &anyhow::Error) -> String {
    let causes = error.chain().skip(1).map(ToString::to_string);
    causes.fold(error.to_string(), |said, cause| if said.contains(&cause) { said } else { format!("{said}: {cause}") })
}

fn start_tracing(verbose: bool) {
    let from_environment = std::env::var("RUST_LOG").ok().filter(|it| !it.is_empty()).and_then(|it| it.parse().ok());
    let Some(targets) =
        from_environment.or(verbose.then(|| Targets::new().with_target("cellgate", LevelFilter::DEBUG)))
    else {
        return;
    };
    // The MCP library's own traces hold whole messages, credentials included.
    let targets = targets.with_target("rmcp", LevelFilter::ERROR);
    let layer = tracing_subscriber::fmt::layer().with_writer(|| terminal::Stderr).with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(layer.with_target(false)).with(targets).init();
}
