//! Running a job's steps in order, up to the first that does not pass.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::Order;
use super::pump::{Interruption, Pump};
use super::toolchain::Inquiry;
use crate::jobs::audit::Census;
use crate::jobs::logs::Writer;
use crate::jobs::{Ending, Folder, Outcome, Toolchain, Verdict};
use crate::journal::Journal;
use crate::poll::is_readable;
use crate::sandbox::{self, Ended, Launch, Sandbox, SandboxError, Streams};
use crate::validation::{Judgement, Reader, Report, Step, Stream};

pub struct Run<'a> {
    order: &'a Order,
    journal: &'a Journal,
    stop: &'a File,
    began: Instant,
    logs: Writer,
    report: Report,
    /// Set once a command has started.
    confinement: Option<sandbox::Report>,
    toolchain: Option<Inquiry>,
    verdicts: Vec<Verdict>,
    warnings: Vec<String>,
}

pub struct Finished {
    pub outcome: Outcome,
    pub toolchain: Option<Toolchain>,
    pub verdicts: Vec<Verdict>,
    /// Kept so that clearing it away does not delay the result.
    _sandbox: Option<Sandbox>,
}

impl<'a> Run<'a> {
    pub fn new(order: &'a Order, journal: &'a Journal, folder: Folder, stop: &'a File) -> Self {
        Self {
            order,
            journal,
            stop,
            began: Instant::now(),
            logs: Writer::new(folder),
            report: Report::default(),
            confinement: None,
            toolchain: None,
            verdicts: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// `census` is the workspace just before, for the audit.
    pub fn finish(mut self, census: Option<Census>) -> Finished {
        let Order { plan, policy, .. } = self.order;
        let (sandbox, mut ending) = match (!self.is_asked_to_stop()).then(|| Sandbox::open(policy)) {
            Some(Ok(sandbox)) => (Some(sandbox), Ending::Passed),
            Some(Err(error)) => (None, not_started(&error)),
            None => (None, Ending::Stopped),
        };
        let mut last = plan.steps.first();
        for step in &plan.steps {
            let (Some(sandbox), Ending::Passed) = (&sandbox, &ending) else { break };
            (last, ending) = (Some(step), self.step(sandbox, step).unwrap_or_else(|error| not_started(&error)));
            self.note_verdict(step, &ending);
        }
        let duration_ms = u64::try_from(self.began.elapsed().as_millis()).unwrap_or(u64::MAX);
        // Every confined process must be gone before the audit.
        let toolchain = self.toolchain.and_then(Inquiry::conclude);
        let (stdout_tail, stderr_tail) = (self.logs.tail(Stream::Stdout), self.logs.tail(Stream::Stderr));
        let level = self.confinement.as_ref().map(|confinement| confinement.level);
        let suspect = level.filter(|_| ending.passed() == Some(false));
        self.warnings.extend(self.logs.close());
        let outcome = Outcome {
            ending,
            command: last.map(Step::command_line).unwrap_or_default(),
            program: last.map(|step| step.program.clone()).unwrap_or_default(),
            action: last.map(|step| step.action.clone()).unwrap_or_default(),
            report: self.report,
            duration_ms,
            sandbox: level,
            sandbox_note: self.confinement.as_ref().and_then(shortfall),
            hint: suspect.and_then(|level| policy.hint(level, &format!("{stdout_tail}{stderr_tail}"))),
            stdout_tail,
            stderr_tail,
            audit: census.filter(|_| level.is_some()).map(Census::audit),
            warnings: self.warnings,
        };
        Finished { outcome, toolchain, verdicts: self.verdicts, _sandbox: sandbox }
    }

    fn is_asked_to_stop(&self) -> bool {
        is_readable(self.stop, Duration::ZERO)
    }

    fn step(&mut self, sandbox: &Sandbox, step: &Step) -> Result<Ending, SandboxError> {
        let (deadline, after_secs) = self.deadline(step);
        let interrupted = |by| if by == Interruption::Stop { Ending::Stopped } else { Ending::TimedOut { after_secs } };
        let command = [&step.program].into_iter().chain(&step.arguments).cloned().collect();
        let launch = Launch { command, cwd: step.folder.clone(), env: step.environment.clone() };
        let fetched = sandbox.fetch(&launch, &mut || self.is_asked_to_stop() || Instant::now() >= deadline);
        match fetched {
            _ if self.is_asked_to_stop() => return Ok(Ending::Stopped),
            Err(SandboxError::Interrupted) => return Ok(interrupted(Interruption::Deadline)),
            other => other?,
        }
        let pipe = || std::io::pipe().map_err(|error| SandboxError::Setup(format!("cannot make a pipe: {error}")));
        let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
        let streams = Streams { stdin: Stdio::null(), stdout: stdout_end.into(), stderr: stderr_end.into() };
        let process = sandbox.spawn(&launch, streams)?;
        if self.confinement.replace(process.report().clone()).is_none() {
            // Done now, beside the validator, these cost the caller no time.
            self.toolchain = Inquiry::begin(sandbox, self.journal, Path::new(&self.order.root), step);
            let _ = self.journal.read(|_| Ok(()));
        }
        let mut reader = Reader::new(&step.format, sandbox.root(), &step.base);
        let interruption = Pump::new(stdout, stderr, &mut reader, &mut self.logs).run(&process, self.stop, deadline);
        let report = reader.finish();
        let ending = match (process.wait(), interruption) {
            (Err(error), _) => Ending::Unknown { message: format!("the validator's sandbox vanished: {error}") },
            (Ok(_), Some(by)) => interrupted(by),
            (Ok(ended), None) => self.judge(step, ended, &report),
        };
        self.report.absorb(report);
        Ok(ending)
    }

    /// The earlier of the step's own deadline and the job's, and the limit that it comes from.
    fn deadline(&self, step: &Step) -> (Instant, u64) {
        const NEVER_SECS: u64 = 1 << 32;
        let limits = [(self.began, self.order.plan.timeout_secs), (Instant::now(), step.timeout_secs)];
        let [job, step] = limits.map(|(from, secs)| (from + Duration::from_secs(secs.min(NEVER_SECS)), secs));
        job.min(step)
    }

    fn judge(&mut self, step: &Step, ended: Ended, report: &Report) -> Ending {
        let (Some(exit_code), None) = (ended.status.code(), &ended.limit) else {
            return Ending::Killed { signal: ended.status.signal().unwrap_or(libc::SIGKILL), limit: ended.limit };
        };
        match step.judge(exit_code, report) {
            Judgement::Failed(reason) => Ending::Failed { exit_code, reason },
            Judgement::Passed { caveat } => {
                self.warnings.extend(caveat.map(str::to_owned));
                Ending::Passed
            }
        }
    }

    /// An action of several steps has the verdict of the last that was tried.
    fn note_verdict(&mut self, step: &Step, ending: &Ending) {
        let validator = step.validator.clone();
        self.verdicts.retain(|earlier| earlier.validator != validator);
        if let Some(passed) = ending.passed().filter(|_| !self.order.dry_run) {
            self.verdicts.push(Verdict { validator, selection: step.selection.clone(), passed });
        }
    }
}

fn not_started(error: &SandboxError) -> Ending {
    Ending::NotStarted { failure_kind: error.failure_kind().into(), message: error.to_string() }
}

fn shortfall(confinement: &sandbox::Report) -> Option<String> {
    let raise = confinement.raise.as_ref().map(|raise| format!("; {raise}")).unwrap_or_default();
    (!confinement.lacks.is_empty()).then(|| format!("this level lacks: {}{raise}", confinement.lacks.join("; ")))
}
