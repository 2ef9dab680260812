//! What cells have changed in a project that has packages of its own, and when those were installed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::base::sha256_hex;
use crate::confine::layout::Layout;
use crate::toolchains::Installer;

/// A folder in which packages are installed, and the manifests that decide them.
pub struct Project<'a> {
    pub layout: &'a Layout,
    pub installer: &'a Installer,
    pub root: PathBuf,
    manifests: Vec<PathBuf>,
}

pub fn projects<'a>(layout: &'a Layout, installer: &'a Installer) -> io::Result<Vec<Project<'a>>> {
    let workspace = &layout.terms.root;
    let (authorship, listed) = (layout.authorship()?, layout.source()?.files.entries.iter().map(|it| &*it.path));
    // The workspace lacks a manifest that a draft has added, and one that a cell has removed.
    let edited = layout.terms.changed_paths.iter().map(Path::new).chain(authorship.removed());
    let edited = edited.filter(|it| !it.iter().any(|name| name == installer.package_folder));
    let manifests: BTreeSet<_> = listed.chain(edited).filter(|it| it.ends_with(installer.manifest)).collect();
    let mut by_root = BTreeMap::<_, Vec<_>>::new();
    for manifest in manifests.into_iter().map(|it| workspace.join(it)) {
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
    pub fn changed(&self) -> io::Result<BTreeMap<&Path, String>> {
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
        let (authorship, Installer { wanted, identity, has_members, .. }) = (self.layout.authorship()?, self.installer);
        let has_members = || has_members(&|name| self.layout.read(&self.root.join(name)));
        let change = |manifest: &Path| {
            let before = authorship.read_as_of(manifest, installed_at).or_else(|| authorship.read_removed(manifest));
            let text = self.layout.read(manifest);
            let is_member = self.installer.is_root_a_member || manifest.parent() != Some(&self.root);
            if text == before {
                return None;
            }
            let Some(text) = text else { return (is_member && has_members()).then(|| "removed".into()) };
            let (now, known_as) = (wanted(&text)?, identity(&text)?);
            let is_other_member =
                is_member && before.as_ref().map_or_else(has_members, |it| identity(it).as_ref() != Some(&known_as));
            let wants_other = now != before.and_then(|it| wanted(&it)).unwrap_or_default();
            if is_other_member { Some(now + &known_as) } else { wants_other.then_some(now) }
        };
        Ok(self.manifests.iter().filter_map(|it| Some((it.as_path(), change(it)?))).collect())
    }

    /// Whether the lock file is not as a person left it.
    pub fn is_relocked(&self) -> io::Result<bool> {
        let authorship = self.layout.authorship()?;
        Ok(self.lock_files().any(|file| self.layout.read(&file).is_some_and(|it| Some(it) != authorship.read(&file))))
    }

    /// Covers what this job's install has written, though that may not have reached the workspace yet.
    pub fn lock_digest(&self) -> String {
        let texts = self.lock_files().map(|it| self.layout.read_written(&it).or_else(|| self.read_or_live(&it)));
        sha256_hex(format!("{:?}", Vec::from_iter(texts)).as_bytes())
    }

    /// An ignored file is not in a frozen copy yet.
    fn read_or_live(&self, path: &Path) -> Option<String> {
        self.layout.read(path).or_else(|| fs::read_to_string(path).ok())
    }

    /// Whether the lock file is older than a manifest, and nobody has renewed it since `note` was written.
    pub fn is_lock_behind(&self, note: &Path) -> bool {
        let changed_at = self.manifests.iter().filter_map(|it| modified(it)).max().min(modified(note));
        self.lock_files().filter_map(|it| modified(&it)).max().is_some_and(|it| Some(it) <= changed_at)
    }

    fn lock_files(&self) -> impl Iterator<Item = PathBuf> {
        self.installer.lock_files.iter().map(|name| self.root.join(name))
    }

    pub fn package_folders(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.manifests.iter().filter_map(|it| it.parent()).chain([&*self.root]);
        folders.map(|it| it.join(self.installer.package_folder))
    }

    /// Whether a manager has run since each of `files` last changed. A removal shows in the time of a folder.
    pub fn is_marked_after(&self, files: &[PathBuf]) -> bool {
        let installed_at = self.installed_at();
        files.iter().all(|it| it.ancestors().find_map(modified) < installed_at)
    }

    pub fn installed_at(&self) -> Option<SystemTime> {
        let root = glob::Pattern::escape(&self.root.to_string_lossy());
        let marks =
            self.installer.marks.iter().flat_map(|mark| glob::glob(&format!("{root}/{mark}"))).flatten().flatten();
        marks.filter_map(|it| modified(&it)).max()
    }

    /// What an install must come after. It may write the lock file last, so that counts only `with_lock_file`.
    pub fn deciding_files(&self, with_lock_file: bool) -> Vec<PathBuf> {
        let lock_files = self.lock_files().filter(|it| with_lock_file && self.layout.actual(it).is_file());
        self.manifests.iter().cloned().chain(lock_files).collect()
    }

    pub fn changed_setting(&self) -> io::Result<Option<&str>> {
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
