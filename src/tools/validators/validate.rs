//! What the three validators share: plan, start a job, and wait for it or hand it off.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::blocking;
use crate::cell::ChildFailureKind;
use crate::jobs::LOST;
use crate::jobs::Validation;
use crate::jobs::{self, Job, JobEnding, StartError, Started};
use crate::project::Context;
use crate::project::Project;
use crate::toolchains::{PlanError, Planner, Selection, Timeout, Toolchain};
use crate::tools::waiting::{Waited, wait};
use crate::tools::{Answer, Fact};

pub struct ValidatorRequest {
    pub actions: Vec<String>,
    pub cwd: Option<String>,
    pub adapter: Option<&'static Toolchain>,
    /// Whether a command in cellgate.toml replaces a built-in action.
    pub heeds_configuration: bool,
    pub selection: Selection,
    pub timeout: Option<Timeout>,
}

impl ValidatorRequest {
    pub fn cargo(action: &str, cwd: Option<String>, selection: Selection, timeout: Option<Timeout>) -> Self {
        Self {
            actions: vec![action.into()],
            cwd,
            adapter: Some(&crate::toolchains::rust::TOOLCHAIN),
            heeds_configuration: false,
            selection,
            timeout,
        }
    }
}

pub async fn validate(request: ValidatorRequest, call: Context) -> Answer<Validation> {
    let starter = call.clone();
    let mut started = match blocking(move || begin(&request, &starter)).await {
        Ok(started) => started,
        Err(refusal) => return *refusal,
    };
    let waited = wait(&mut started, &call, true).await;
    blocking(move || {
        if matches!(waited, Waited::Ended(_)) {
            started.warnings.extend(jobs::join_draft(&call, &mut started.job));
        }
        let answer = conclude(&call.project, &started.job, waited);
        started.warnings.drain(..).fold(answer, Answer::warning)
    })
    .await
}

fn begin(request: &ValidatorRequest, call: &Context) -> Result<Started, Box<Answer<Validation>>> {
    let cwd = call.workspace().folder(request.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or("."));
    let cwd = cwd.map_err(|error| Answer::not_started(error.code(), format!("cwd: {error}")))?;
    let no_commands = BTreeMap::new();
    let planner = Planner {
        source: call.workspace().root(),
        root: call.project.workspace.root(),
        cwd: Path::new(&cwd),
        configured: if request.heeds_configuration { &call.project.config.validators } else { &no_commands },
        adapter: request.adapter,
        selection: &request.selection,
        timeout: request.timeout,
    };
    let (plan, warnings) = planner.plan(&request.actions).map_err(|error| match error {
        PlanError::Invalid(problem) => Answer::rejected(ChildFailureKind::InvalidArguments, problem),
        other => Answer::not_started(other.kind(), other.to_string()),
    })?;
    let refusal = |error: StartError| Answer::not_started(error.failure_kind(), error.to_string());
    let mut started = jobs::start(call, plan).map_err(refusal)?;
    started.warnings.extend(warnings);
    Ok(started)
}

fn conclude(project: &Project, job: &Job, waited: Waited) -> Answer<Validation> {
    let unfinished = || crate::snapshot::rejudge(project, &job.source_state);
    let outcome = match waited {
        Waited::Ended(outcome) => Some(*outcome),
        // The supervisor may have died between recording the result and telling us.
        Waited::Lost => jobs::outcome(project, &job.id).unwrap_or_default(),
        Waited::StillRunning => {
            let source_state = unfinished();
            let fact = Fact::HandedOff { job_id: job.id.clone(), source_state: source_state.clone().into() };
            return Answer::new(Validation::pending(job, source_state), fact);
        }
    };
    let Some(outcome) = outcome else {
        return Answer::new(Validation::lost(job, unfinished()), Fact::Unknown).failed(LOST);
    };
    let source_state = outcome.source_state(project, job);
    let fact = match &outcome.ending {
        JobEnding::NotStarted { failure_kind, .. } if outcome.sandbox.is_none() => {
            Fact::NotStarted { reason: failure_kind.clone() }
        }
        JobEnding::Unknown { .. } => Fact::Unknown,
        _ => Fact::Validated(source_state.clone().into(), outcome.baseline.clone().map(Box::new)),
    };
    let (error, warnings) = (outcome.error(), outcome.all_warnings());
    let answer = Answer::new(Validation::ended(job, outcome, source_state).trimmed_if_passed(), fact);
    warnings.into_iter().fold(error.into_iter().fold(answer, Answer::failed), Answer::warning)
}
