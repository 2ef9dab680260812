//! Installing a project's packages again, once a cell has changed which ones it needs.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::fetch::Fetch;
use super::layout::Layout;
use super::terms::Basis;
use super::{Launch, SandboxError};
use crate::base::sha256_hex;
use crate::toolchains::{Check, Install, Installer, Outdated};

/// Notes that an isolated run installed the packages, and threw its lock file away.
const UNLOCKED: &str = "unlocked";

/// A folder in which packages are installed, and the manifests that decide them.
struct Project<'a> {
    layout: &'a Layout,
    installer: &'a Installer,
    root: PathBuf,
    manifests: Vec<PathBuf>,
}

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
        let installed_at = project.installed_at();
        let is_marked = files.iter().all(|it| modified(it) < installed_at);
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

fn projects<'a>(layout: &'a Layout, installer: &'a Installer) -> io::Result<Vec<Project<'a>>> {
    let workspace = &layout.terms.root;
    let listed = layout.source()?.files.entries.iter().filter(|it| it.path.ends_with(installer.manifest));
    let mut by_root = BTreeMap::<_, Vec<_>>::new();
    for manifest in listed.map(|it| workspace.join(&it.path)) {
        let is_locked = |folder: &&Path| installer.lock_files.iter().any(|name| folder.join(name).is_file());
        let locked = manifest.ancestors().skip(1).take_while(|it| it.starts_with(workspace)).find(is_locked);
        let unlocked =
            || manifest.parent().filter(|it| installer.works_unlocked && it.join(installer.package_folder).is_dir());
        if let Some(root) = locked.or_else(unlocked).map(Path::to_owned) {
            by_root.entry(root).or_default().push(manifest);
        }
    }
    Ok(by_root.into_iter().map(|(root, manifests)| Project { layout, installer, root, manifests }).collect())
}

impl Project<'_> {
    /// What each manifest wants now, where that is not what a person left.
    fn changed(&self) -> io::Result<BTreeMap<&Path, String>> {
        let [ever, lately] = [None, self.installed_at()].map(|it| self.changed_since(it.unwrap_or(UNIX_EPOCH)));
        let (ever, lately) = (ever?, lately?);
        Ok(if lately.is_empty() && !ever.is_empty() && (self.installer.has_false_mark)(&self.root) {
            ever
        } else {
            lately
        })
    }

    /// A manifest that cannot be read is the validator's to report.
    fn changed_since(&self, installed_at: SystemTime) -> io::Result<BTreeMap<&Path, String>> {
        let (authorship, Installer { wanted, identity, .. }) = (self.layout.authorship()?, self.installer);
        let change = |manifest: &Path| {
            let before = authorship.read_as_of(manifest, installed_at);
            let text = self.layout.read(manifest).filter(|it| Some(it) != before.as_ref())?;
            let (now, is_member) = (wanted(&text)?, manifest.parent() != Some(&self.root));
            match identity(&text)
                .filter(|it| is_member && before.as_ref().is_some_and(|old| identity(old).as_ref() != Some(it)))
            {
                Some(renamed) => Some(now + &renamed),
                None => (now != before.and_then(|it| wanted(&it)).unwrap_or_default()).then_some(now),
            }
        };
        Ok(self.manifests.iter().filter_map(|it| Some((it.as_path(), change(it)?))).collect())
    }

    /// Whether the lock file is not as a person left it.
    fn is_relocked(&self) -> io::Result<bool> {
        let authorship = self.layout.authorship()?;
        Ok(self.lock_files().any(|file| self.layout.read(&file).is_some_and(|it| Some(it) != authorship.read(&file))))
    }

    /// Covers what this job's install has written, though that may not have reached the workspace yet.
    fn lock_digest(&self) -> String {
        let texts = self.lock_files().map(|it| self.layout.read_written(&it).or_else(|| self.read_or_live(&it)));
        sha256_hex(format!("{:?}", Vec::from_iter(texts)).as_bytes())
    }

    /// An ignored file is not in a frozen copy yet.
    fn read_or_live(&self, path: &Path) -> Option<String> {
        self.layout.read(path).or_else(|| fs::read_to_string(path).ok())
    }

    /// Whether the lock file is older than a manifest, and nobody has renewed it since `note` was written.
    fn is_lock_behind(&self, note: &Path) -> bool {
        let changed_at = self.manifests.iter().filter_map(|it| modified(it)).max().min(modified(note));
        self.lock_files().filter_map(|it| modified(&it)).max().is_some_and(|it| Some(it) <= changed_at)
    }

    fn lock_files(&self) -> impl Iterator<Item = PathBuf> {
        self.installer.lock_files.iter().map(|name| self.root.join(name))
    }

    fn package_folders(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.manifests.iter().filter_map(|it| it.parent()).chain([&*self.root]);
        folders.map(|it| it.join(self.installer.package_folder))
    }

    fn installed_at(&self) -> Option<SystemTime> {
        let root = glob::Pattern::escape(&self.root.to_string_lossy());
        let marks =
            self.installer.marks.iter().flat_map(|mark| glob::glob(&format!("{root}/{mark}"))).flatten().flatten();
        marks.filter_map(|it| modified(&it)).max()
    }

    /// What an install must come after. It may write the lock file last, so that counts only `with_lock_file`.
    fn deciding_files(&self, with_lock_file: bool) -> Vec<PathBuf> {
        let lock_files = self.lock_files().filter(|it| with_lock_file && self.layout.actual(it).is_file());
        self.manifests.iter().cloned().chain(lock_files).collect()
    }

    fn changed_setting(&self) -> io::Result<Option<&str>> {
        let authorship = self.layout.authorship()?;
        let folders = self.manifests.iter().flat_map(|it| it.ancestors().skip(1));
        let folders: Vec<_> = folders.filter(|it| it.starts_with(&self.layout.terms.root)).collect();
        let is_changed = |path: PathBuf| {
            let now = self.read_or_live(&path);
            now.is_some() && now != authorship.read(&path)
        };
        Ok(self.installer.settings.iter().copied().find(|name| folders.iter().any(|it| is_changed(it.join(name)))))
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}
