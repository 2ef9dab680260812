//! The rules for a command that works on the live workspace.

use std::io;
use std::path::Path;

use super::Scene;
use crate::config::SandboxLevel;
use crate::sandbox::loan::{Loan, LoanPath};
use crate::sandbox::placeholders::Kind;
use crate::sandbox::reach::{Grant, Reach};

impl Scene<'_> {
    /// Ignored folders are the real ones, so that builds stay warm and others see their progress. A view takes the rest.
    pub fn show_live(&self, reach: &mut Reach) -> io::Result<Option<Loan>> {
        let Self { layout, survey, builds, .. } = self;
        let root = &layout.terms.root;
        reach.set(root, Grant::Read);
        if !self.may_write || self.level == SandboxLevel::None {
            return Ok(None);
        }
        let mut loan = None;
        if self.level == SandboxLevel::Full {
            reach.set(root, Grant::Overlay(layout.view()?.overlay(root, root)?));
        } else {
            let expendable = survey.ignored_files.iter().chain(&survey.bytecode).filter(|it| !layout.is_closed(it));
            let around = &layout.source()?.around;
            let is_kept =
                |file: &Path| layout.inside(file).parent().is_some_and(|it| around.ignores_contents(root, it));
            let shared = survey.ignored_files.iter().filter(|it| !is_kept(it)).cloned().map(LoanPath).collect();
            loan = Some(Loan { shared, ..layout.lend(root, expendable.cloned().collect())? });
            reach.set(root, Grant::Lent);
        }
        let build_folders = builds.folders.iter().filter(|it| layout.ensure(it, Kind::BuildFolder));
        survey.open_folders.iter().chain(build_folders).for_each(|it| reach.set(it, Grant::Write));
        let outside_lock_files = builds.outside_lock_files.iter().filter(|it| layout.ensure(it, Kind::File));
        survey.lock_files.iter().chain(outside_lock_files).for_each(|it| reach.set(it, Grant::Replace));
        for path in layout.granted(&layout.writable)?.iter().filter(|it| it.starts_with(root)) {
            reach.set(path, writing(path));
        }
        Ok(loan)
    }
}

pub fn writing(path: &Path) -> Grant {
    if path.is_dir() { Grant::Write } else { Grant::Replace }
}
