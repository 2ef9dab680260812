//! Putting things right once a job's commands have ended, or once the job has been lost.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::layout::Layout;
use super::terms::Basis;
use super::view::View;
use super::{Leavings, Sandbox, SandboxError, Terms};
use crate::base::Area;
use crate::project::Project;
use crate::snapshot::Frozen;
use crate::workspace::Source;

/// Takes back now what lost jobs left in the workspace, as the next job would. Gives what could not be put right.
pub fn tidy_after_lost_jobs(project: &Project) -> Result<Vec<String>, SandboxError> {
    if !project.state.entry(Area::Views, &project.identity.workspace).exists() {
        return Ok(Vec::new());
    }
    Ok(Sandbox::open(&Terms::new(project, Basis::Live))?.inherited_troubles)
}

impl Sandbox {
    /// Keeps what is to be kept of the commands' writes, and takes back the rest.
    pub fn close(&self) -> Leavings {
        let Layout { terms, frozen, view, .. } = &self.layout;
        let mut leavings = match (view.get(), self.source()) {
            (Some(view), Ok(source)) => self.harvest(view, source),
            _ => Leavings::default(),
        };
        if !terms.is_command && self.census.get().is_some() {
            self.note_unconfined_changes(&mut leavings);
        }
        let is_sound = leavings.outdated.is_empty() && leavings.troubles.is_empty();
        if let Some(frozen) = frozen.as_ref().filter(|_| is_sound && !self.ran_unconfined.load(Ordering::Relaxed))
            && repeat_scripts_after_loss(frozen, &leavings).is_ok()
        {
            frozen.keep_for_next_job();
        }
        leavings.troubles.extend(self.inherited_troubles.iter().cloned());
        leavings
    }

    /// Gives what could not be put right.
    pub(super) fn recover_lost_jobs(&self) -> io::Result<Vec<String>> {
        let (layout, mut troubles) = (&self.layout, Vec::new());
        for view in View::abandoned(&layout.terms.state, &layout.terms.workspace_id, &layout.terms.root) {
            let source = self.list_source()?;
            let leavings = view.recover(layout.fates(&source));
            self.outdate_outputs(&view, &leavings);
            if let Some(began) = view.began() {
                layout.outdate_if_changed_since(began, &source);
                layout.outdate_after_loss(began, &source);
            }
            troubles.extend(leavings.troubles);
        }
        Ok(troubles)
    }

    fn harvest(&self, view: &View, source: &Source) -> Leavings {
        let (layout, terms) = (&self.layout, &self.layout.terms);
        let mut leavings = view.harvest(&layout.actual(&terms.root), layout.own_fates(source));
        leavings.note_dropped_output(terms.note_of_builds().and_then(|_| layout.last_change_to_borrowed_outputs()));
        self.outdate_outputs(view, &leavings);
        if let Some(began) = view.began() {
            leavings.first_loss.inspect(|since| layout.outdate_after_loss(*since, source));
            layout.void_old_notes(&leavings.dropped_notes, began);
        }
        leavings
    }

    /// Ages what the commands of `view` built, if they changed source that is now as it was.
    fn outdate_outputs(&self, view: &View, leavings: &Leavings) {
        if let Some(began) = view.began().filter(|_| !leavings.outdated.is_empty()) {
            let source: Vec<_> = leavings.outdated.iter().map(PathBuf::as_path).collect();
            self.layout.outdate_outputs(began, &source, true);
        }
    }
}

fn repeat_scripts_after_loss(frozen: &Frozen, leavings: &Leavings) -> io::Result<()> {
    match (leavings.last_dropped_output, leavings.first_loss) {
        (None, None) => Ok(()),
        (None, since) => frozen.repeat_scripts_since(since),
        // Of an output folder, only the last write is known.
        (Some(_), _) => frozen.repeat_scripts_since(None),
    }
}
