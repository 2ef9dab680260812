//! Tools that start, watch and stop validators.

mod cargo_check;
mod cargo_test;
mod list_jobs;
mod observe_jobs;
mod project_validate;

mod stop_job;
mod validate;

pub use list_jobs::{JobSummary, summarize};

use super::{Catalogue, Place};
use crate::cell::Scope;

pub fn register(catalogue: &mut Catalogue) {
    catalogue.add(project_validate::ProjectValidate, Place::Workspace);
    catalogue.add(cargo_check::CargoCheck, Place::Workspace);
    catalogue.add(cargo_test::CargoTest, Place::Workspace);
    catalogue.add(observe_jobs::ObserveJobs, Place::Direct);
    catalogue.add(list_jobs::ListJobs, Place::Direct);
    catalogue.add_with_scope(stop_job::StopJob, Place::Direct, Scope::JobRun);
}

fn no_such_job(id: &str) -> String {
    format!("this workspace has no job {:?}; list_jobs shows its jobs", crate::base::shorten(id, 60))
}
