//! The workspace's configuration, sandbox and state.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{Diagnosis, Status};
use crate::base::now_ms;
use crate::cli::global::Global;
use crate::config::{ConfigFile, FILE_NAME, SandboxLevel};
use crate::history;
use crate::jobs;
use crate::journal::cells::{LookupError, Stage};
use crate::journal::{self, witness};
use crate::project::Project;
use crate::report::{count, size, time};
use crate::retention::LITTLE_ROOM_BYTES;
use crate::runtime::Runtime;
use crate::sandbox;

const PROFILE: &str = "/etc/apparmor.d/cellgate";
/// With less than this free, an ordinary edit may not fit.
const NO_ROOM_BYTES: u64 = 1 << 20;
const LOSS_MATTERS_MS: i64 = 7 * 24 * 60 * 60 * 1000;

impl Diagnosis {
    /// Says whether the configuration is valid. If it is not, the rest is checked under the defaults.
    pub fn project(&mut self, global: &Global, root: &Path) -> bool {
        let file = match &global.config {
            Some(path) => ConfigFile::read(path).map(Some),
            None => ConfigFile::in_workspace(root),
        };
        let builder = match &file {
            Ok(_) => global.builder(),
            Err(error) => {
                self.note("configuration", Status::Problem, error.to_string());
                global.builder().config_file("/dev/null")
            }
        };
        match builder.ready_workers(0).build() {
            Ok(runtime) => {
                if let Ok(file) = &file {
                    self.configuration(&runtime, file.as_ref());
                }
                self.sandbox(runtime.project());
                self.state(runtime.project());
            }
            Err(error) => self.note("state", Status::Problem, error.to_string()),
        }
        file.is_ok()
    }

    fn configuration(&mut self, runtime: &Runtime, file: Option<&ConfigFile>) {
        let Some(file) = file else {
            return self.note(
                "configuration",
                Status::Ok,
                format!("the defaults; `cellgate init` writes a {FILE_NAME}"),
            );
        };
        let project = runtime.project();
        let mut warnings = runtime.host().notices.clone();
        let trust = match file.widening_sections().join(" and ") {
            sections if sections.is_empty() || !warnings.is_empty() => String::new(),
            sections => format!(", trusted for {sections}"),
        };
        for (name, validator) in &project.config.validators {
            if let Some(program) = validator.command.first().filter(|it| !is_found(project.workspace.root(), it)) {
                warnings.push(format!("validators.{name} runs `{program}`, which was not found"));
            }
        }
        let status = if warnings.is_empty() { Status::Ok } else { Status::Warning };
        warnings.insert(0, format!("{}{trust}", file.path.display()));
        self.note("configuration", status, warnings.join("\n"));
    }

    fn sandbox(&mut self, project: &Project) {
        let (report, required) = match sandbox::protection(&project.executable) {
            Ok(report) => (report, project.config.sandbox.require),
            Err(error) => return self.note("sandbox", Status::Problem, format!("no validator can start: {error}")),
        };
        let mut lines = vec![format!("validators run at the level `{}`", report.level)];
        lines.extend(report.lacks.iter().map(|lack| format!("lacks: {lack}")));
        lines.extend(report.raise.iter().map(|advice| format!("to raise it: {advice}")));
        if report.level < SandboxLevel::Full && cfg!(target_os = "linux") {
            let executable = project.executable.canonicalize().unwrap_or_else(|_| project.executable.clone());
            lines.push(format!("on Ubuntu, save this as {PROFILE} and run `sudo apparmor_parser -r {PROFILE}`:"));
            lines.push(sandbox::apparmor_profile(&executable));
        }
        let status = match report.level {
            level if level < required => {
                lines[0] = format!("no validator runs: the level is `{level}`, and sandbox.require is `{required}`");
                Status::Problem
            }
            SandboxLevel::Full => Status::Ok,
            _ => Status::Warning,
        };
        self.note("sandbox", status, lines.join("\n"));
        self.sandbox = Some(report);
    }

    fn state(&mut self, project: &Project) {
        let folder = project.state.path().display();
        self.state_folder = Some(folder.to_string());
        let is_shared = project.state.path().metadata().is_ok_and(|it| it.permissions().mode() & 0o022 != 0);
        let (status, detail) = match journal_facts(project) {
            Err(error) => (Status::Problem, format!("\n{error}")),
            Ok(JournalFacts { free_bytes, .. }) if free_bytes < LITTLE_ROOM_BYTES => (
                if free_bytes < NO_ROOM_BYTES { Status::Problem } else { Status::Warning },
                format!("\nits disk is nearly full, with {} free; make room, or run `cellgate gc`", size(free_bytes)),
            ),
            Ok(JournalFacts { last_loss_ms, .. }) if now_ms() - last_loss_ms < LOSS_MATTERS_MS => (
                Status::Warning,
                format!("\nat {}Z the journal was found to have lost its latest records", time(last_loss_ms)),
            ),
            Ok(_) if is_shared => (Status::Warning, "\nothers can write to it; `chmod 700` it".into()),
            Ok(JournalFacts { bytes, .. }) => (Status::Ok, format!(", with a sound journal of {}", size(bytes))),
        };
        self.note("state", status, format!("{folder}{detail}"));
        if let Err(error) = self.effects(project).and_then(|()| self.activity(project)) {
            self.note("effects", Status::Problem, format!("unknown, since {error}"));
        }
    }

    fn effects(&mut self, project: &Project) -> Result<(), LookupError> {
        let unresolved = history::unresolved(project)?;
        let mut lines = vec![format!("{} unresolved", unresolved.len())];
        for effect in &unresolved {
            lines.push(format!("cell {}, call {}: {}", effect.cell_id, effect.ordinal, effect.reason));
        }
        if !unresolved.is_empty() {
            lines.push("`cellgate reconcile` recovers what it can, and says how to settle the rest".into());
        }
        self.note("effects", if unresolved.is_empty() { Status::Ok } else { Status::Warning }, lines.join("\n"));
        self.unresolved_effects = Some(unresolved);
        Ok(())
    }

    fn activity(&mut self, project: &Project) -> Result<(), LookupError> {
        let (jobs, cells) = (jobs::active(project)?, history::open_cells(project)?);
        let [running, held] =
            [Stage::Running, Stage::Held].map(|stage| cells.iter().filter(|it| it.stage == stage).count());
        // A job counts as active only while its own supervisor holds its lock, and no host is needed for that.
        (self.active_jobs, self.restart_would_lose_jobs) = (Some(jobs.len()), Some(false));
        (self.running_cells, self.held_cells) = (Some(running), Some(held));
        let mut lines = vec![format!("{} active; restarting a server loses none", jobs.len())];
        lines.extend(jobs.iter().map(|job| format!("{} {}: {}", job.id, job.status, job.command_summary)));
        self.note("jobs", Status::Ok, lines.join("\n"));
        self.note("cells", Status::Ok, format!("{} running, {held} waiting for approval", count(running, "cell")));
        Ok(())
    }
}

struct JournalFacts {
    bytes: u64,
    free_bytes: u64,
    last_loss_ms: i64,
}

/// Fails unless the journal is whole and can be written.
fn journal_facts(Project { journal, state, .. }: &Project) -> journal::Result<JournalFacts> {
    journal.check()?;
    tempfile::tempfile_in(state.path())?;
    let last_loss_ms = journal.read(witness::last_loss_ms)?;
    Ok(JournalFacts { bytes: journal.bytes()?, free_bytes: journal.free_bytes()?, last_loss_ms })
}

fn is_found(root: &Path, program: &str) -> bool {
    if program.contains('/') {
        return root.join(program).is_file();
    }
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|it| root.join(it).join(program).is_file())
}
