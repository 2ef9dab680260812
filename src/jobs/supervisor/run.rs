//! Running a job's steps in order, up to the first failure that no baseline excuses.

use std::fs::File;
use std::io::PipeReader;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use super::command::{CommandRun, Discarded};
use super::notices::{discarded, outdated_programs, shortfall, unlike_a_checkout};
use super::pump::{Interruption, Pump, Sink};
use super::toolchain::Inquiry;
use super::{Order, baseline, dropped_locks, test_report};
use crate::base::fail_point;
use crate::base::poll::is_readable;
use crate::cell::Baseline;
use crate::config::SandboxLevel;
use crate::confine::{Launch, OldBuilds, Sandbox, SandboxError};
use crate::jobs::audit::Census;
use crate::jobs::command::FLOOD_BYTES;
use crate::jobs::lock_files::{LockFiles, follows_from};
use crate::jobs::logs::LogWriter;
use crate::jobs::{ActionResult, Folder, JobEnding, Outcome, ToolchainVersion};
use crate::journal::Journal;
use crate::sandbox;
use crate::sandbox::{Ended, Keeper, Streams};
use crate::toolchains::{Findings, Invocation, Judgement, Ran, Reader, Stream, Tally};

pub struct Run<'a> {
    order: &'a Order,
    journal: &'a Journal,
    stop: &'a File,
    began: Instant,
    /// For each of the first steps, which run only for what they build: whether it must pass.
    preparations: Vec<bool>,
    prepared_at: Option<SystemTime>,
    folder: Folder,
    logs: LogWriter,
    command: Option<CommandRun<'a>>,
    report: Tally,
    baseline: Option<Baseline>,
    old_builds: OldBuilds,
    /// Set once a command has started.
    confinement: Option<sandbox::Protection>,
    toolchain: Option<Inquiry>,
    results: Vec<ActionResult>,
    passed_steps: Vec<Invocation>,
    repeated_steps: Vec<Invocation>,
    warnings: Vec<String>,
}

/// A keeper that has no command yet, and what that command will print to.
struct Standby {
    keeper: Keeper,
    stdout: PipeReader,
    stderr: PipeReader,
}

pub struct Finished {
    pub outcome: Outcome,
    pub toolchain: Option<ToolchainVersion>,
    pub results: Vec<ActionResult>,
    pub passed_steps: Vec<Invocation>,
    /// The steps that prepare, less those that were skipped or never reached.
    pub repeated_steps: Vec<Invocation>,
    /// Its steps, those that prepare aside, built something that was not kept.
    pub has_built: bool,
    /// The workspace may have a build, which a later job would use unless it makes its own.
    pub has_old_outputs: bool,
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
            preparations: Vec::new(),
            prepared_at: None,
            command: order.plan.command.as_ref().map(|it| CommandRun::new(it, folder.clone())),
            logs: LogWriter::new(folder.clone()),
            folder,
            report: Tally::default(),
            baseline: None,
            old_builds: OldBuilds::default(),
            confinement: None,
            toolchain: None,
            results: Vec::new(),
            passed_steps: Vec::new(),
            repeated_steps: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn prepared_by(self, must_pass: Vec<bool>) -> Self {
        Self { preparations: must_pass, ..self }
    }

    pub fn finish(mut self) -> Finished {
        let Order { plan, terms, .. } = self.order;
        let (sandbox, mut ending) = match (!self.is_asked_to_stop()).then(|| Sandbox::open(terms)) {
            Some(Ok(sandbox)) => (Some(sandbox), JobEnding::Passed),
            Some(Err(error)) => (None, not_started(&error)),
            None => (None, JobEnding::Stopped),
        };
        // It loads while the workspace is listed. If it cannot be had, the first step tries again and says why.
        let standby = sandbox.as_ref().and_then(|it| self.standby(it).ok());
        self.warnings.extend(sandbox.as_ref().and_then(|it| baseline::prepare(self.order, it)));
        // A dry run's copy is private, so there is nothing to audit.
        let audited = sandbox.as_ref().filter(|_| !self.order.dry_run);
        let outset = sandbox.as_ref().and_then(|it| it.correct_times(plan.may_run_make()).ok());
        self.warnings.extend(outset.iter().flat_map(|it| it.troubles.iter().take(5).cloned()));
        let census = audited.map(|sandbox| {
            let listed = Census::of(sandbox.source().as_ref().copied());
            let _ = fail_point!("job.times_corrected");
            match outset.as_ref().and_then(|it| Some((it.touched_since?, sandbox.list_source().ok()?))) {
                Some((since, later)) => listed.with_new_times(since, &later),
                None => listed,
            }
        });
        let lock_files = audited.filter(|_| terms.source_digest().is_none());
        let lock_files = lock_files.and_then(|it| LockFiles::after_edit(self.journal, &self.order.cell_id, it));
        let mut last = plan.steps.first();
        if let Some(sandbox) = &sandbox {
            // If the workspace cannot be listed, the first step says so.
            self.old_builds = sandbox.old_builds(plan.may_run_make()).unwrap_or_default();
            (last, ending) = self.steps(sandbox, standby);
            sandbox.note_rival_build(&mut self.old_builds);
            self.warnings.extend(unlike_a_checkout(sandbox).filter(|_| ending == JobEnding::Passed));
        }
        let duration_ms = u64::try_from(self.began.elapsed().as_millis()).unwrap_or(u64::MAX);
        // Every confined process must be gone before the audit.
        let toolchain = self.toolchain.and_then(Inquiry::conclude);
        let (stdout_tail, stderr_tail) = (self.logs.tail(Stream::Stdout), self.logs.tail(Stream::Stderr));
        let level = self.confinement.as_ref().map(|confinement| confinement.level);
        let suspect = level.filter(|_| ending.passed() == Some(false));
        self.warnings.extend(self.logs.close().into_iter().chain(self.old_builds.warnings()));
        let handed = self.command.as_ref().zip(sandbox.as_ref()).map(|(it, sandbox)| it.hand_over(sandbox, &ending));
        let leavings = sandbox.as_ref().map(Sandbox::close).unwrap_or_default();
        let discarded = handed.unwrap_or_else(|| Ok(discarded(&leavings))).unwrap_or_else(|error| {
            ending = JobEnding::Unknown { message: format!("what the command did could not be collected: {error}") };
            Discarded::default()
        });
        self.warnings.extend(discarded.warning.into_iter().chain(leavings.troubles.iter().take(5).cloned()));
        self.warnings.extend(outdated_programs(&leavings).filter(|_| !self.order.dry_run));
        let source = sandbox.as_ref().filter(|_| self.command.is_none()).and_then(|it| it.source().ok());
        let locks = source.map(|it| dropped_locks::settle(self.order, self.journal, &self.folder, it, &leavings));
        let locks = locks.unwrap_or_default();
        self.warnings.extend(locks.warnings);
        let mut audit = None;
        if let Some((sandbox, before)) = audited.zip(census) {
            let source = sandbox.list_source();
            audit = level.map(|_| before.audit(Census::of(source.as_ref())));
            if let Some((outset, source)) = outset.as_ref().zip(source.as_ref().ok()) {
                sandbox.outdate_if_overtaken(outset, source);
            }
            let is_own = |lock_file: &Path| match level {
                Some(SandboxLevel::None) => follows_from(lock_file, terms.changed_paths()),
                _ => leavings.changed_locks.contains(lock_file),
            };
            self.warnings
                .extend(lock_files.zip(source.ok()).and_then(|(it, source)| it.join_edit(&source, is_own).err()));
        }
        let outcome = Outcome {
            ending,
            command: last.map(Invocation::command_line).unwrap_or_default(),
            program: last.map(|step| step.program.clone()).unwrap_or_default(),
            action: last.map(|step| step.action.clone()).unwrap_or_default(),
            report: self.report,
            duration_ms,
            sandbox: level,
            sandbox_note: self.confinement.as_ref().and_then(shortfall),
            hint: suspect.and_then(|level| terms.hint(level, &format!("{stdout_tail}{stderr_tail}"))),
            stdout_tail,
            stderr_tail,
            audit,
            discarded_writes: discarded.paths,
            altered_source: leavings.altered_source || locks.was_needed,
            old_build: self.old_builds.certainty(),
            exit_code: self.command.and_then(|it| it.exit_code),
            baseline: self.baseline,
            warnings: self.warnings,
        };
        // A folder that only a cell's rule ignores counts as source, so a build's writes to it are discarded.
        let has_lost_writes = !leavings.discarded.is_empty() || !leavings.outdated.is_empty();
        let has_built = leavings.last_dropped_output > self.prepared_at;
        Finished {
            outcome,
            toolchain,
            results: self.results,
            passed_steps: self.passed_steps,
            repeated_steps: self.repeated_steps,
            has_built,
            has_old_outputs: has_lost_writes || sandbox.as_ref().is_some_and(Sandbox::has_old_outputs),
            _sandbox: sandbox,
        }
    }

    fn is_asked_to_stop(&self) -> bool {
        is_readable(self.stop, Duration::ZERO)
    }

    /// Gives the step that decides the job, which is the last one to fail, and how that ended.
    fn steps(&mut self, sandbox: &Sandbox, mut standby: Option<Standby>) -> (Option<&'a Invocation>, JobEnding) {
        let mut decisive = (None, JobEnding::Passed);
        let (steps, has_noted_steps) = (&self.order.plan.steps, self.order.terms.preparations_note().is_some());
        for (index, step) in steps.iter().enumerate() {
            // A draft may have moved a package, whose old folder is still there for what it ignores.
            if has_noted_steps && index < self.preparations.len() && sandbox.lacks(&step.folder) {
                self.prepared_at = Some(SystemTime::now());
                continue;
            }
            let ending = self.step(sandbox, index, standby.take()).unwrap_or_else(|error| not_started(&error));
            let has_run_through = matches!(ending, JobEnding::Passed | JobEnding::Failed { .. });
            // A draft may have removed what an earlier job built.
            let is_obsolete = matches!(ending, JobEnding::NotStarted { .. }) && has_noted_steps;
            let has_passed = ending == JobEnding::Passed;
            self.passed_steps.extend(has_passed.then(|| step.clone()));
            self.repeated_steps.extend((index < self.preparations.len() && !is_obsolete).then(|| step.clone()));
            let runs_again = steps[index + 1..].iter().any(|it| it.is_same_command(step));
            if let Some(must_pass) = self.preparations.get(index)
                && (has_passed || is_obsolete || (has_run_through && (runs_again || !must_pass)))
            {
                if has_run_through && !has_passed && !runs_again {
                    self.warnings.push(format!(
                        "`{}` still fails, so what ran after it may have used the workspace's old build",
                        step.command_line()
                    ));
                }
                (self.report, self.began, self.prepared_at) =
                    (Tally::default(), Instant::now(), Some(SystemTime::now()));
                continue;
            }
            self.note_result(step, &ending);
            if !has_run_through && self.baseline.is_some() {
                self.note_comparison(Baseline::in_doubt(format!("`{}` did not run to its end", step.command_line())));
            }
            if !has_passed || decisive.1 == JobEnding::Passed {
                decisive = (Some(step), ending);
            }
            if decisive.1 != JobEnding::Passed && !self.baseline.as_ref().is_some_and(|it| it.tolerated) {
                break;
            }
        }
        decisive
    }

    fn note_comparison(&mut self, later: Baseline) {
        self.baseline = Some(self.baseline.take().unwrap_or_default().followed_by(later));
    }

    fn standby(&self, sandbox: &Sandbox) -> Result<Standby, SandboxError> {
        let pipe = || std::io::pipe().map_err(|error| SandboxError::Setup(format!("cannot make a pipe: {error}")));
        let ((stdout, stdout_end), (stderr, stderr_end)) = (pipe()?, pipe()?);
        let stdin = self.command.as_ref().map_or(Ok(Stdio::null()), CommandRun::stdin)?;
        let keeper = sandbox.summon_keeper(Streams { stdin, stdout: stdout_end.into(), stderr: stderr_end.into() })?;
        Ok(Standby { keeper, stdout, stderr })
    }

    fn step(&mut self, sandbox: &Sandbox, index: usize, standby: Option<Standby>) -> Result<JobEnding, SandboxError> {
        let step = &self.order.plan.steps[index];
        let (deadline, after_secs) = self.deadline(index);
        let interrupted = |by| match by {
            Interruption::Stop => JobEnding::Stopped,
            Interruption::Deadline => JobEnding::TimedOut { after_secs },
            Interruption::Flood => {
                let limit = format!("it printed more than {} MiB; filter its output", FLOOD_BYTES >> 20);
                JobEnding::Killed { signal: libc::SIGTERM, limit: Some(limit) }
            }
        };
        let launch = launch(step);
        let fetched = sandbox.fetch(&launch, &mut || self.is_asked_to_stop() || Instant::now() >= deadline);
        if matches!(fetched, Err(SandboxError::Interrupted)) {
            self.warnings
                .push(format!("`{}` never began: its dependencies were still being fetched", step.command_line()));
        }
        match fetched {
            _ if self.is_asked_to_stop() => return Ok(JobEnding::Stopped),
            Err(SandboxError::Interrupted) => return Ok(interrupted(Interruption::Deadline)),
            other => other?,
        }
        let Standby { keeper, stdout, stderr } = standby.map_or_else(|| self.standby(sandbox), Ok)?;
        let began = SystemTime::now();
        let process = sandbox.spawn_with(keeper, &launch, &self.old_builds)?;
        if self.confinement.replace(process.report().clone()).is_none() {
            // Done now, beside the validator, these cost the caller no time.
            self.toolchain = Inquiry::begin(sandbox, self.journal, Path::new(&self.order.root), step);
            let _ = self.journal.read(|_| Ok(()));
        }
        let mut reader = Reader::new(&step.format, sandbox.root(), &step.base);
        let sink = self.command.as_mut().map_or(Sink::Parsed(&mut reader), |it| Sink::Captured(&mut it.capture));
        let interruption = Pump::new(stdout, stderr, sink, &mut self.logs).run(&process, self.stop, deadline);
        let mut report = step.without_empty_files(reader.finish());
        let ending = match (process.wait(), interruption) {
            (Err(error), _) => JobEnding::Unknown { message: format!("the validator's sandbox vanished: {error}") },
            (Ok(_), Some(by)) => interrupted(by),
            (Ok(ended), None) => {
                self.old_builds.note(&ended.uses, index < self.preparations.len());
                self.read_test_report(sandbox, step, began, &mut report);
                self.judge(step, ended, &report)
            }
        };
        if let JobEnding::Failed { exit_code, .. } = ending
            && index >= self.preparations.len()
        {
            let (paused, now) = (Instant::now(), Ran { exit_code, tally: &report });
            baseline::compare(self.order, self.journal, self.stop, index, now)
                .into_iter()
                .for_each(|it| self.note_comparison(it));
            // The old tree's run has a time limit of its own.
            self.began += paused.elapsed();
        }
        self.report.absorb(report);
        Ok(ending)
    }

    /// A report that the step names takes the place of whatever its output said of tests.
    fn read_test_report(&mut self, sandbox: &Sandbox, step: &Invocation, began: SystemTime, report: &mut Tally) {
        let Some(path) = &step.junit else { return };
        match test_report::read(sandbox, step, path, began) {
            Ok(tests) => {
                report.findings = Findings { diagnostics: std::mem::take(&mut report.findings.diagnostics), ..tests }
            }
            Err(cause) => self.warnings.push(format!("the JUnit report {path:?} was not read: {cause}")),
        }
    }

    /// The earlier of the step's own deadline and the job's, and the limit that it comes from.
    /// The job's limit is not meant for the steps that prepare it.
    fn deadline(&self, index: usize) -> (Instant, u64) {
        const NEVER_SECS: u64 = 1 << 32;
        let step = &self.order.plan.steps[index];
        let limits = [(self.began, self.order.plan.timeout_secs), (Instant::now(), step.timeout_secs)];
        let [job, step] = limits.map(|(from, secs)| (from + Duration::from_secs(secs.min(NEVER_SECS)), secs));
        if index < self.preparations.len() { step } else { job.min(step) }
    }

    fn judge(&mut self, step: &Invocation, ended: Ended, report: &Tally) -> JobEnding {
        let (Some(exit_code), None) = (ended.status.code(), &ended.limit) else {
            return JobEnding::Killed { signal: ended.status.signal().unwrap_or(libc::SIGKILL), limit: ended.limit };
        };
        if let Some(command) = &mut self.command {
            return command.judge(exit_code);
        }
        match step.judge(exit_code, report) {
            Judgement::Failed(reason) => JobEnding::Failed { exit_code, reason },
            Judgement::Passed { caveat } => {
                self.warnings.extend(caveat.map(str::to_owned));
                JobEnding::Passed
            }
        }
    }

    /// An action of several steps has the result of the first that failed, or else of the last that was tried.
    fn note_result(&mut self, step: &Invocation, ending: &JobEnding) {
        let validator = step.validator.clone();
        if self.results.iter().any(|earlier| earlier.validator == validator && !earlier.passed) {
            return;
        }
        self.results.retain(|earlier| earlier.validator != validator);
        // A draft's result is kept for its landing. Any other on a private copy speaks of bytes that are gone.
        let is_kept = !self.order.dry_run || self.order.terms.snapshot_id().is_some();
        if let Some(passed) = ending.passed().filter(|_| is_kept) {
            self.results.push(ActionResult {
                validator,
                selection: step.selection.clone(),
                may_widen: step.may_widen,
                whole_action: step.is_whole.then(|| step.action.clone()),
                settings_digest: step.settings_digest.clone(),
                passed,
            });
        }
    }
}

pub fn launch(step: &Invocation) -> Launch {
    let command = [&step.program].into_iter().chain(&step.arguments).cloned().collect();
    Launch { command, cwd: step.folder.clone(), env: step.environment.clone() }
}

fn not_started(error: &SandboxError) -> JobEnding {
    JobEnding::NotStarted { failure_kind: error.failure_kind().into(), message: error.to_string() }
}
