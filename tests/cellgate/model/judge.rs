//! The bare tool on a clean copy.

use std::collections::HashMap;

use super::projects::Project;
use crate::harness::Workspace;

/// What each of a project's parts holds, if it is there.
pub type Parts = Vec<Option<String>>;

pub struct Judge {
    project: &'static Project,
    known: HashMap<Parts, bool>,
}

impl Judge {
    pub fn of(project: &'static Project) -> Self {
        Self { project, known: HashMap::new() }
    }

    pub fn passes(&mut self, parts: &Parts) -> bool {
        *self.known.entry(parts.clone()).or_insert_with(|| {
            let copy = Workspace::bare();
            lay_out(self.project, parts, &copy);
            run_bare(self.project, &copy)
        })
    }
}

pub fn lay_out(project: &Project, parts: &Parts, workspace: &Workspace) {
    let present = project.parts.iter().zip(parts).filter_map(|((path, _), text)| Some((*path, text.as_deref()?)));
    project.fixed.iter().copied().chain(present).for_each(|(path, text)| workspace.write(path, text));
}

pub fn run_bare(project: &Project, workspace: &Workspace) -> bool {
    workspace.program("sh").args(["-c", project.test]).output().unwrap().status.success()
}
