//! What a frozen copy takes from the live workspace, since a snapshot holds source alone.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::Scene;
use crate::confine::times::Builder;
use crate::snapshot::Frozen;
use crate::toolchains::{build_folder_at, is_package_folder, needs, package_managers};

/// A file or a folder that is larger is shown read-only, and not copied.
const MOST_COPIED_BYTES: u64 = 16 << 20;
const MOST_COPIED_ENTRIES: usize = 2000;

impl Scene<'_> {
    /// Copies ignored files and fixtures into `frozen`. Gives the paths that it still lacks, and may only read.
    pub fn borrow_files(&self, frozen: &Frozen) -> io::Result<Vec<PathBuf>> {
        let Self { layout, survey, .. } = self;
        let (root, mut uncopied) = (&layout.terms.root, Vec::new());
        let is_loose = |it: &&PathBuf| {
            !survey.open_folders.iter().chain(&survey.closed_folders).any(|folder| it.starts_with(folder))
        };
        let fixtures = survey.fixtures.iter().filter(|it| it.starts_with(root)).filter(is_loose);
        let nested = layout.source()?.around.work_trees().filter(|it| it != root && frozen.holds(layout.inside(it)));
        let git: Vec<_> = nested.chain([&**root]).map(|it| it.join(".git")).collect();
        for path in survey.ignored_files.iter().chain(fixtures).chain(&survey.closed_folders).chain(&git) {
            let inside = layout.inside(path);
            match path.symlink_metadata() {
                Ok(_) if frozen.holds(inside) => {}
                Ok(it) if it.is_symlink() => frozen.add_copy(inside, path)?,
                Ok(it) if it.is_dir() || it.len() > MOST_COPIED_BYTES || layout.is_closed(path) => {
                    uncopied.push(path.clone())
                }
                Ok(_) => frozen.add_copy(inside, path)?,
                Err(_) => {}
            }
        }
        Ok(uncopied)
    }

    /// The hidden files that a clean checkout has. Were they missing from a copy, a test might pass without them.
    pub fn tracked_secrets(&self) -> io::Result<impl Iterator<Item = &PathBuf>> {
        let tracked = &self.layout.source()?.around.tracked_secrets;
        Ok(self.survey.secrets.iter().filter(|it| tracked.contains(it)))
    }

    /// The ignored folders, but for those that the copy has its own of.
    pub fn borrowed_folders(&self) -> impl Iterator<Item = &PathBuf> {
        let is_memory = |folder: &Path| needs(|it| it.memories).any(|it| folder.ends_with(it));
        let is_own = move |folder: &PathBuf| self.builds.folders.contains(folder) || is_memory(folder);
        self.survey.open_folders.iter().filter(move |it| !is_own(it) && self.origin(it).is_some())
    }

    /// Make and its kin compare times. They cannot know which bytes a borrowed output came from, and a snapshot does
    /// not say whether a generated file is older than what it is made of.
    pub fn outdate_borrowed_outputs(&self, frozen: &Frozen) -> io::Result<()> {
        let root = &self.layout.terms.root;
        let builds_alone = package_managers().any(|it| it.builds_alone.contains(&self.launch.program_name()));
        let marked = self.layout.marked_build_folders();
        let is_used = |path: &&PathBuf| {
            !builds_alone
                || path.ancestors().any(|it| build_folder_at(root, it).is_some())
                || marked.iter().any(|it| it.path.starts_with(path))
        };
        let has_outputs =
            |folder: &&PathBuf| !is_package_folder(folder) && folder.read_dir().is_ok_and(|mut it| it.next().is_some());
        let mut outputs = self.borrowed_folders().filter(has_outputs).chain(&self.survey.ignored_files).filter(is_used);
        if outputs.next().is_none() && (builds_alone || !Builder::Make.has_project_in(self.layout.source()?)) {
            return Ok(());
        }
        let edited: HashSet<_> = self.layout.terms.changed_paths.iter().map(OsStr::new).collect();
        let source = self.layout.source()?;
        frozen.renew_times(&|path| {
            source.file(path).filter(|_| !edited.contains(path.as_os_str()))?.metadata.modified().ok()
        })
    }
}

/// Whether `folder` is quick to copy, and holds nothing that cannot be.
pub fn is_small(folder: &Path) -> bool {
    let (mut unread, mut entries, mut bytes) = (vec![folder.to_owned()], 0, 0);
    while let Some(folder) = unread.pop() {
        let Ok(listed) = folder.read_dir() else { return false };
        for entry in listed {
            let Ok((path, found)) = entry.and_then(|it| Ok((it.path(), it.metadata()?))) else { return false };
            (entries, bytes) = (entries + 1, bytes + found.len());
            let is_plain = found.is_dir() || found.is_file() || found.is_symlink();
            if !is_plain || entries > MOST_COPIED_ENTRIES || bytes > MOST_COPIED_BYTES {
                return false;
            }
            unread.extend(found.is_dir().then_some(path));
        }
    }
    true
}
