//! Installing a project's packages again, once a cell has changed which ones it needs.

mod project;

use std::fs;

use self::project::{Project, projects};
use super::fetch::Fetch;
use super::terms::Basis;
use super::{Launch, SandboxError};
use crate::base::sha256_hex;
use crate::toolchains::{Check, Install, Installer, Outdated};

/// Notes that an isolated run installed the packages, and threw its lock file away.
const UNLOCKED: &str = "unlocked";

impl Fetch<'_> {
    pub(super) fn install(&mut self, installer: &Installer) -> Result<(), SandboxError> {
        let layout = &self.sandbox.layout;
        let cwd = layout.cwd(self.launch);
        for project in
            projects(layout, installer)?.iter().filter(|it| it.root.starts_with(&cwd) || cwd.starts_with(&it.root))
        {
            let (changed, stamp_file) = (project.changed()?, layout.stamp_file(installer.manifest, &project.root));
            let noted = fs::read_to_string(&stamp_file).ok();
            let is_relocked = project.is_relocked()?;
            let is_unchanged = changed.is_empty() && !is_relocked;
            let packages = || sha256_hex(format!("{changed:?} {:?}", project.installed_at()).as_bytes());
            let stamp = || packages() + &project.lock_digest();
            let (wanted, is_afresh) = (Vec::from_iter(changed.values().cloned()), layout.moved_copy().is_some());
            let outdated = Outdated { root: &project.root, wanted: &wanted, read: &|it| layout.read(it), is_afresh };
            let is_due = match noted.as_deref() {
                // What a cell had installed must go again when its edit is undone, so a note alone is a reason.
                None if is_unchanged => continue,
                Some(UNLOCKED) if layout.terms.basis == Basis::Live || project.is_lock_behind(&stamp_file) => true,
                Some(noted) if noted == stamp() => continue,
                // The packages are as the last install left them, but its lock file has been taken back.
                Some(noted) if noted.starts_with(&packages()) => true,
                noted => !self.is_installed(project, &outdated, noted.is_some() || is_relocked)?,
            };
            if is_due {
                self.install_in(project, &outdated)?;
            }
            // Without the note, the next run only looks again.
            let _ = match layout.terms.basis {
                Basis::Live if is_unchanged => fs::remove_file(stamp_file),
                Basis::Live => fs::write(stamp_file, stamp()),
                Basis::Isolated { .. } if is_due => fs::write(stamp_file, UNLOCKED),
                Basis::Isolated { .. } | Basis::DryRun { .. } | Basis::ReadOnly => Ok(()),
            };
        }
        Ok(())
    }

    /// Whether someone else has done the install.
    fn is_installed(
        &mut self,
        project: &Project,
        outdated: &Outdated,
        with_lock_file: bool,
    ) -> Result<bool, SandboxError> {
        let files = project.deciding_files(with_lock_file);
        // Nobody can have installed for what only a copy has.
        if files.iter().any(|it| project.layout.read(it) != fs::read_to_string(it).ok()) {
            return Ok(false);
        }
        let is_marked = project.is_marked_after(&files);
        match (project.installer.check)(outdated) {
            Check::AsLocked(is_as_locked) => Ok(is_as_locked && is_marked),
            Check::Command(command) => match self.ask_workspace(project.layout.inside(&project.root).into(), command) {
                // Where the manager is missing or too old to check, there are only the marks.
                Err(SandboxError::ProgramNotFound(_)) => Ok(is_marked),
                complaint => Ok(complaint?.is_none_or(|it| it.contains("unexpected argument") && is_marked)),
            },
        }
    }

    fn install_in(&mut self, project: &Project, outdated: &Outdated) -> Result<(), SandboxError> {
        let Project { layout, installer, root, .. } = project;
        let Install { preparation, download, offline, by_hand } = (installer.install)(outdated)?;
        let missing = |cause: &str, said: &str| {
            let manifest = installer.manifest;
            let first = if layout.terms.is_dry_run() { "make that change in the workspace, and " } else { "" };
            SandboxError::DependenciesMissing(format!(
                "{manifest} or its lock file names other packages now, and {cause}; {first}run `{by_hand}` yourself{said}"
            ))
        };
        if !layout.terms.config.fetch {
            return Err(missing("`fetch` is off under [sandbox]", ""));
        }
        if let Some(file) = project.changed_setting()? {
            return Err(missing(&format!("a cell has changed {file}, which could redirect the download"), ""));
        }
        let download = download.map_err(|cause| missing(cause, ""))?;
        let renewed = layout.start_packages_afresh(project.package_folders())?;
        let cwd = layout.inside(root).to_owned();
        let launch = Launch { command: download.command.clone(), cwd: cwd.clone(), env: download.environment.clone() };
        let mut complaint = preparation.map_or(Ok(None), |it| self.offline_in(cwd.clone(), it))?;
        if complaint.is_none() {
            complaint = self.download_with(&download, launch)?;
        }
        for command in offline {
            if complaint.is_none() {
                complaint = self.offline_in(cwd.clone(), command)?;
            }
        }
        layout.stop_borrowing(renewed);
        complaint.map_or(Ok(()), |said| Err(missing("installing them failed", &format!("\n{said}"))))
    }
}
