//! `run_command`.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{EditProjectFiles, Written};
use super::waiting::{Waited, wait};
use super::{Answer, Call, Catalogue, Fact, Place, Tool, parse_arguments};
use crate::base::{blocking, json_text};
use crate::cell::{ChildFailureKind, Class, Continuation, Scope};
use crate::config::SandboxLevel;
use crate::jobs::{self, ExecutionState, Folder, Job, JobEnding, Outcome, Printed, Started, Validation};
use crate::project::Context;
use crate::toolchains::{Command, Timeout};
use crate::writes::{Gate, WriteError, Writer, unavailable};

pub struct RunCommand;

type Reply = Answer<Written<CommandOutput>>;

pub fn register(catalogue: &mut Catalogue) {
    catalogue.add_with(RunCommand, Place::Workspace, Scope::CommandRun, Some(applies));
}

/// The policy must read the arguments just as the tool will. A malformed call spends the attempt that it asked for.
fn applies(arguments: &str) -> bool {
    match parse_arguments::<CommandArguments>(arguments) {
        Ok(arguments) => arguments.apply,
        Err(_) => json_text::parse(arguments).is_some_and(|it| it["apply"] == true),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandArguments {
    /// A program and its arguments.
    argv: Option<Vec<String>>,
    /// Instead of `argv`: one string for `sh -c`.
    shell: Option<String>,
    cwd: Option<String>,
    stdin: Option<String>,
    /// Default 600.
    timeout_secs: Option<Timeout>,
    /// Default [0].
    ok_exit_codes: Option<Vec<i32>>,
    /// If it succeeds, what it did to the source becomes an edit.
    #[serde(default)]
    apply: bool,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct CommandOutput {
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signal: Option<i32>,
    /// The first 1 MiB.
    stdout: String,
    /// The first 1 MiB.
    stderr: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sandbox: Option<SandboxLevel>,
    /// What it wrote to in vain: source, or with `apply` what is ignored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    discarded_writes: Vec<String>,
    /// Only with `apply`.
    #[serde(skip_serializing_if = "Option::is_none")]
    state_changed: Option<bool>,
    /// Only with `apply`.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed_paths: Option<Vec<String>>,
    /// Absent if it ran to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    execution_state: Option<ExecutionState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    job_id: Option<String>,
    /// For a pending job: the call to make once the cell has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    continuation: Option<Continuation>,
}

impl Tool for RunCommand {
    type Arguments = CommandArguments;
    type Output = Written<CommandOutput>;

    const NAME: &str = "run_command";
    const DESCRIPTION: &str = "Runs any program or shell line in a sandbox, on a private copy, and gives its output. \
        Nothing that it writes lasts, unless `apply` makes an edit of it, as for a fixer or a generator. The project's own programs are \
        on the PATH.";
    const CLASS: Class = Class::Validator;

    async fn call(&self, arguments: CommandArguments, Call { context: call }: Call) -> Reply {
        let (applies, starter) = (arguments.apply, call.clone());
        if applies && call.approved_digest.is_some() {
            return blocking(move || apply_as_approved(&call)).await;
        }
        let mut started = match blocking(move || begin(arguments, &starter)).await {
            Ok(started) => started,
            Err(refusal) => return *refusal,
        };
        let waited = wait(&mut started, &call, !applies).await;
        blocking(move || {
            let answer = match waited {
                Waited::Ended(outcome) => conclude(&call, &started.job, *outcome, applies),
                Waited::StillRunning if !applies => hand_off(&started.job),
                // The supervisor may have died between recording the result and telling us.
                _ => match jobs::outcome(&call.project, &started.job.id).unwrap_or_default() {
                    Some(outcome) => conclude(&call, &started.job, outcome, applies),
                    None => lost("nobody knows how the command ended", applies),
                },
            };
            started.warnings.drain(..).fold(answer, Answer::warning)
        })
        .await
    }
}

fn begin(arguments: CommandArguments, call: &Context) -> Result<Started, Box<Reply>> {
    let invalid = |problem| {
        Answer::rejected(ChildFailureKind::InvalidArguments, format!("bad arguments for run_command: {problem}"))
    };
    let words = match (arguments.argv, arguments.shell) {
        (Some(argv), None) => argv,
        (None, Some(script)) => vec!["sh".into(), "-c".into(), script],
        _ => return Err(invalid("give either `argv`, as [\"ls\", \"-l\"], or `shell`, as \"ls -l | wc\"").into()),
    };
    let (program, rest) =
        words.split_first().filter(|it| !it.0.is_empty()).ok_or_else(|| invalid("`argv` must begin with a program"))?;
    if words.iter().any(|it| it.contains('\0')) {
        return Err(invalid("no program can be given a NUL character; pass such text as `stdin`").into());
    }
    let ok_exit_codes = Some(arguments.ok_exit_codes.unwrap_or(vec![0])).filter(|it| !it.is_empty());
    let ok_exit_codes =
        ok_exit_codes.ok_or_else(|| invalid("`ok_exit_codes` is empty, so the command could never succeed"))?;
    let cwd = call.workspace().folder(arguments.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or("."));
    let cwd = cwd.map_err(|error| Answer::not_started(error.code(), format!("cwd: {error}")))?;
    let apply = arguments.apply.then_some(call.project.config.limits);
    let command = Command { stdin: arguments.stdin.unwrap_or_default(), ok_exit_codes, apply };
    let plan = command.plan(program, rest, call.project.workspace.root(), Path::new(&cwd), arguments.timeout_secs);
    Ok(jobs::start(call, plan).map_err(|error| Answer::not_started(error.failure_kind(), error.to_string()))?)
}

fn hand_off(job: &Job) -> Reply {
    let Validation { execution_state, job_id, continuation, .. } = Validation::pending(job, job.source_state.clone());
    let output = CommandOutput { execution_state, job_id, continuation, ..CommandOutput::default() };
    Answer::new(
        Written::Done(output),
        Fact::HandedOff { job_id: job.id.clone(), source_state: job.source_state.clone().into() },
    )
}

/// Only the host writes a command's changes, so it knows that a lost one has changed nothing.
fn lost(cause: &str, applies: bool) -> Reply {
    if !applies {
        return Answer::unknown(format!("{cause}; it changed nothing, so it can be run again"));
    }
    let (failure_kind, state_changed) = (Some("job_lost".into()), Some(false));
    let output =
        CommandOutput { failure_kind, state_changed, changed_paths: Some(Vec::new()), ..CommandOutput::default() };
    Written::answer(output, false, Vec::new()).failed(format!("{cause}, so nothing was changed"))
}

/// The person saw the changes of the first run, and a second might make others.
fn apply_as_approved(call: &Context) -> Reply {
    let job = jobs::of_cell(&call.project, &call.cell_id)
        .unwrap_or_default()
        .into_iter()
        .find(|it| it.ordinal == call.ordinal);
    match job.and_then(|job| Some((jobs::outcome(&call.project, &job.id).ok()??, job))) {
        Some((outcome, job)) => conclude(call, &job, outcome, true),
        None => {
            Answer::not_started("approval_mismatch", "what the command wrote is no longer stored; run the cell again")
        }
    }
}

fn conclude(call: &Context, job: &Job, outcome: Outcome, applies: bool) -> Reply {
    let (folder, error, mut warnings) =
        (Folder::of(&call.project.state, &job.id), outcome.error(), outcome.all_warnings());
    let Printed { stdout, stderr, truncated, is_lossy } = match (&outcome.ending, folder.output()) {
        (JobEnding::NotStarted { failure_kind, message }, _) => return Answer::not_started(failure_kind, message),
        (JobEnding::Unknown { message }, _) => return lost(message, applies),
        (JobEnding::Stopped, printed) => printed.unwrap_or_default(),
        (_, Ok(printed)) => printed,
        (_, Err(error)) => return lost(&format!("the command's output cannot be read ({error})"), applies),
    };
    if is_lossy {
        warnings.push(
            "the command printed bytes that are not UTF-8, which show as U+FFFD; pipe them through base64".into(),
        );
    }
    let ended = Validation::ended(job, outcome, job.source_state.clone());
    let has_run_through = ended.execution_state == Some(ExecutionState::Completed);
    let mut output = CommandOutput {
        exit_code: ended.exit_code,
        signal: ended.signal,
        stdout,
        stderr,
        truncated,
        duration_ms: ended.duration_ms,
        sandbox: ended.sandbox,
        discarded_writes: ended.discarded_writes,
        execution_state: ended.execution_state.filter(|_| !has_run_through),
        failure_kind: ended.failure_kind.filter(|_| !has_run_through),
        ..CommandOutput::default()
    };
    let answer = if applies {
        let paths = match error.is_none().then(|| apply(call, &folder, &mut warnings)).transpose() {
            Ok(paths) => paths.unwrap_or_default(),
            Err(refusal) => return warnings.into_iter().fold(Written::failure(refusal), Answer::warning),
        };
        let state_changed = !paths.is_empty();
        (output.state_changed, output.changed_paths) = (Some(state_changed), Some(paths));
        Written::answer(output, state_changed, warnings)
    } else {
        warnings.into_iter().fold(Answer::done(Written::Done(output)), Answer::warning)
    };
    error.into_iter().fold(answer, Answer::failed)
}

/// Gives the paths that it changed.
fn apply(call: &Context, folder: &Folder, warnings: &mut Vec<String>) -> Result<Vec<String>, WriteError> {
    let changes = folder.changes().map_err(unavailable)??;
    let (paths, writer) = (changes.paths(), Writer::begin(call)?);
    let batch = call.workspace().transfer(changes)?;
    let gate = Gate { tool: RunCommand::NAME, stands_for: &[EditProjectFiles::NAME], aliases: Vec::new() };
    let unlinked = call.workspace().broken_hard_links(&batch);
    warnings.extend(writer.commit(&batch, Some(gate))?.into_iter().chain(unlinked));
    folder.forget_contents(&batch);
    Ok(paths)
}
