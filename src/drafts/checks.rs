//! What validators have said of exactly one tree.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{SnapshotId, name_some};
use crate::cell::OldBuild;
use crate::config::Config;
use crate::jobs::{self, ActionResult, Folder, Job};
use crate::journal;
use crate::project::Project;
use crate::snapshot::{self, has_other_inputs};
use crate::toolchains::{Action, Part};
use crate::workspace::Source;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DraftCheck")]
pub struct Check {
    /// What it counts as in `require`. Absent if it checked only a part, or is still running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    pub status: CheckStatus,
    pub command_summary: String,
    pub job_id: String,
    /// Its name as evidence.
    #[serde(skip)]
    validator: String,
    /// It had a filter, a scope or other options.
    #[serde(skip)]
    is_partial: bool,
    #[serde(skip)]
    is_configured: bool,
    #[serde(skip)]
    old_build: Option<OldBuild>,
    /// It ran with a newer lock file than the tree has.
    #[serde(skip)]
    pub(super) has_other_lock_file: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum CheckStatus {
    Passed,
    Failed,
    /// It passed, but only after it had changed the source or a lock file in its view.
    Altered,
    /// It passed, but its settings, a tracked key file or an ignored file that a cell edited or un-ignored have changed since.
    Stale,
    Running,
    /// It passed on an ignored build that is older than the draft's changes.
    OldBuild,
}

crate::base::display_as_wire_name!(CheckStatus);

/// The jobs that are still checking `tree`, and then the latest result of each validator on it. `source` is
/// the workspace's, and `revealed` is the last change to an ignored file that landing would add to it.
pub fn checks_on(
    project: &Project,
    tree: &SnapshotId,
    source: &Source,
    revealed: Option<SystemTime>,
) -> journal::Result<Vec<Check>> {
    let has_other_lock_file = |job: &Job| Folder::of(&project.state, &job.id).has_unjoined_lock_files();
    let check = |job: Job, validator, action, status| Check {
        validator,
        is_partial: false,
        is_configured: false,
        old_build: job.source_state.old_build,
        has_other_lock_file: has_other_lock_file(&job),
        action,
        status,
        command_summary: job.command_summary,
        job_id: job.id.to_string(),
    };
    let running = jobs::active(project)?.into_iter().filter(|it| it.snapshot_id.as_ref() == Some(tree));
    let ended = project.journal.read(|view| journal::jobs::results_on(view, &project.identity.workspace, tree))?;
    let fixtures = snapshot::fixtures_digest(project, source);
    let ended = ended.into_iter().map(
        |(job, ActionResult { validator, selection, whole_action, settings_digest, passed, .. })| {
            let settings = whole_action.as_ref().and_then(|it| project.config.validators.get(it)).map(|it| it.digest());
            let status = match passed {
                false => CheckStatus::Failed,
                true if job.source_state.altered => CheckStatus::Altered,
                true if job.source_state.old_build == Some(OldBuild::Used) => CheckStatus::OldBuild,
                true if has_other_lock_file(&job) => CheckStatus::Altered,
                true if settings_digest.is_some() && settings_digest != settings => CheckStatus::Stale,
                true if has_other_inputs(project, source, fixtures.as_deref(), &job.source_state) => CheckStatus::Stale,
                true if revealed >= Some(UNIX_EPOCH + Duration::from_millis(job.created_ms.unsigned_abs())) => {
                    CheckStatus::Stale
                }
                true => CheckStatus::Passed,
            };
            Check {
                is_partial: !selection.is_empty(),
                is_configured: settings_digest.is_some(),
                ..check(job, validator, whole_action, status)
            }
        },
    );
    Ok(running.map(|job| check(job, String::new(), None, CheckStatus::Running)).chain(ended).collect())
}

/// Why `checks` do not show that each action in `required` has passed. `parts` are what the draft changes.
pub(super) fn shortfall(checks: &[Check], required: &[String], parts: &[Part], config: &Config) -> Option<String> {
    let lack = |action: &String| {
        let counts = |it: &&Check| it.action.as_ref() == Some(action) && it.status != CheckStatus::Stale;
        let runs: Vec<_> = checks.iter().filter(counts).collect();
        match runs.iter().find(|it| it.status != CheckStatus::Passed) {
            Some(run) if run.status == CheckStatus::Failed => Some(format!("{action:?} failed (job {})", run.job_id)),
            Some(run) if run.status == CheckStatus::OldBuild => Some(format!(
                "{action:?} ran on an old build (job {}, whose warning names the file and the cures)",
                run.job_id
            )),
            Some(run) if run.has_other_lock_file => Some(format!(
                "{action:?} passed with a newer lock file than the draft has (job {}, which was handed off)",
                run.job_id
            )),
            Some(run) => Some(format!(
                "{action:?} changed the source or a lock file (job {}), which is for a command with `apply` to do",
                run.job_id
            )),
            None if runs.is_empty() => Some(format!("{action:?} has not passed on the whole project")),
            None if config.validators.contains_key(action) => None,
            None => parts.iter().find_map(|part| {
                let validator = part.validator(action);
                let failed = checks.iter().find(|it| it.validator == validator && it.status == CheckStatus::Failed);
                match (part.is_root(), part.toolchain.name) {
                    (true, adapter) => runs.iter().all(|it| it.validator != validator).then(|| {
                        format!("{action:?} has not passed with the adapter {adapter:?}, whose files the draft changes")
                    }),
                    (false, _) => {
                        failed.map(|it| format!("{action:?} failed in {:?} (job {})", part.folder, it.job_id))
                    }
                }
            }),
        }
    };
    let lacks: Vec<_> = required.iter().filter_map(lack).collect();
    let is_required_failure =
        |it: &Check| it.status == CheckStatus::Failed && it.action.as_ref().is_some_and(|it| required.contains(it));
    let advice = match checks.iter().find(|it| it.status == CheckStatus::Running) {
        Some(job) => format!("job {} is still checking it, so wait for that with observe_jobs", job.job_id),
        None if checks.iter().any(is_required_failure) => "mend that, validate it, and land again".into(),
        None if checks.iter().any(|it| it.has_other_lock_file) => {
            "validate it again, so that the lock file joins it, and land again".into()
        }
        None if checks.iter().any(|it| it.is_partial && it.status == CheckStatus::Passed) => {
            "a run with a filter, a scope, features or the like does not count, so validate it plainly and land again".into()
        }
        None => {
            "a run counts only until a file of the draft or of the workspace changes, or gc drops it, so validate it and land again"
                .into()
        }
    };
    (!lacks.is_empty()).then(|| format!("on the tree that landing would give, {}; {advice}", lacks.join(", and ")))
}

/// Where the passes that meet `required` may not reach. The draft may bear on each of the `separate` projects.
pub(super) fn unchecked(checks: &[Check], required: &[String], separate: &[Part], config: &Config) -> Option<String> {
    required.iter().find_map(|action| {
        if config.validators.contains_key(action) {
            let has_run = |it: &Check| it.action.as_ref() == Some(action) && it.is_configured && it.status == CheckStatus::Passed;
            return (!checks.iter().any(has_run)).then(|| {
                format!("{action:?} passed as Cargo's own, and its configured command has not run; use project_validate for that")
            });
        }
        let has_passed = |part: &Part| {
            let mut runs = checks.iter().filter(|it| it.validator == part.validator(action));
            runs.any(|it| !it.is_partial && it.status == CheckStatus::Passed)
        };
        let part = separate.iter().find(|it| !has_passed(it))?;
        let (place, option) = if part.is_root() { ("the root".into(), "adapter") } else { (format!("{:?}", part.folder), "cwd") };
        Some(format!(
            "the draft may bear on {place}, a {} project of its own in which {action:?} has not passed whole; check it with `{option}`",
            part.toolchain.title
        ))
    })
}

/// What a caller should know, beyond what it has `required`.
pub(super) fn caveat(checks: &[Check], required: &[String], is_dry_run: bool) -> Option<String> {
    let landed = if is_dry_run { "the draft would be landed" } else { "the draft was landed" };
    let failed: Vec<_> = checks
        .iter()
        .filter(|it| it.status == CheckStatus::Failed)
        .map(|it| format!("`{}`", it.command_summary))
        .collect();
    if !failed.is_empty() {
        return Some(format!("{landed} although {} failed on it", name_some(failed.iter(), failed.len())));
    }
    if let Some(run) = checks.iter().find(|it| it.old_build.is_some()) {
        return Some(format!(
            "{landed} although `{}` may have passed only on an old build or old packages",
            run.command_summary
        ));
    }
    let passes: Vec<_> = checks.iter().filter(|it| it.status == CheckStatus::Passed).collect();
    let is_of_layout = |it: &&Check| it.validator.split(' ').any(|it| it == Action::FormatCheck.name());
    let exception = if passes.is_empty() { "" } else { " but a format check" };
    (passes.iter().all(is_of_layout) && (passes.is_empty() || required.is_empty()))
        .then(|| format!("{landed}, and no validator{exception} had passed on what it then held"))
}
