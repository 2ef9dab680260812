//! What becomes of each change that a command made in its view. Paths are relative to the workspace.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::base::changed_at;
use crate::confine::patterns::Patterns;
use crate::snapshot::Frozen;
use crate::toolchains::{self, is_build_note, is_lock_file, is_package_folder};
use crate::workspace::{CONTROLLING_NAMES, IGNORE_FILE, Ignored, Source, Workspace, is_secret};

/// Editors and agents run what they find in these.
const EDITORS_FOLDERS: [&str; 6] = [".vscode", ".idea", ".zed", ".cursor", ".codex", ".claude"];
pub const CACHE_TAG: &str = "CACHEDIR.TAG";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It reaches the workspace.
    Kept,
    /// It goes in silence, since nobody would miss it.
    Dropped,
    /// It goes, and the result names it.
    Discarded,
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub path: &'a Path,
    pub is_folder: bool,
    /// Something was at the path before the job.
    pub existed: bool,
}

pub struct Fates<'a> {
    pub workspace: &'a Workspace,
    /// The live workspace's, from before the job. Its ignore rules are those that a person wrote.
    pub source: &'a Source,
    pub frozen: Option<&'a Frozen>,
    pub writable: &'a Patterns,
    pub is_dry_run: bool,
}

/// The fates, for files that were written under one folder.
pub struct Judge<'a> {
    fates: &'a Fates<'a>,
    written: &'a Path,
    /// The fate that all in a folder share, if they do.
    of_contents: HashMap<PathBuf, Option<Fate>>,
    pub last_dropped_output: Option<SystemTime>,
}

impl<'a> Judge<'a> {
    pub fn new(fates: &'a Fates<'a>, written: &'a Path) -> Self {
        Self { fates, written, of_contents: HashMap::new(), last_dropped_output: None }
    }

    pub fn fate(&mut self, change: Change) -> Fate {
        match self.on_a_live_run(change) {
            Fate::Kept if self.fates.is_dry_run => {
                let output = self.is_output(change).then(|| self.written.join(change.path).symlink_metadata().ok());
                self.last_dropped_output = self.last_dropped_output.max(output.flatten().map(|it| changed_at(&it)));
                Fate::Dropped
            }
            fate => fate,
        }
    }

    fn is_output(&self, Change { path, is_folder, .. }: Change) -> bool {
        let is_cache = |folder: &Path| is_package_folder(folder) || folder.join(CACHE_TAG).exists();
        !is_folder && !is_build_note(path) && !path.ancestors().any(|it| is_cache(&self.written.join(it)))
    }

    fn on_a_live_run(&mut self, Change { path, is_folder, existed }: Change) -> Fate {
        let Fates { workspace, source, frozen, writable, .. } = self.fates;
        let (root, parent) = (workspace.root(), path.parent().unwrap_or(path));
        let shared = self.of_contents(if is_folder { path } else { parent });
        // Packages and tests' scratch folders hold files of every name.
        let is_new_output = shared == Some(Fate::Kept) && !existed && !workspace.is_protected_place(path);
        let is_opened_secret = is_secret(path) && writable.names(&root.join(path));
        if is_closed(workspace, path) && !is_new_output && !is_opened_secret {
            return Fate::Discarded;
        }
        let is_source = !is_folder && frozen.map_or_else(|| source.has_file(path), |it| existed && !it.is_added(path));
        if writable.covers(&root.join(path)) && !(is_source && frozen.is_some()) {
            return Fate::Kept;
        }
        if !is_folder && shared.is_none() && is_lock_file(path) {
            return if frozen.is_some() { Fate::Dropped } else { Fate::Kept };
        }
        if is_source && !is_bytecode(parent) {
            return Fate::Discarded;
        }
        match shared {
            Some(fate) => fate,
            None if source.around.judge(root, path, is_folder) != Ignored::ByPerson => Fate::Discarded,
            None if source.around.ignores_contents(root, parent) => Fate::Kept,
            // Its outputs are kept, and the old note would vouch for them.
            None if existed && is_build_note(path) => Fate::Kept,
            None => Fate::Dropped,
        }
    }

    fn of_contents(&mut self, folder: &Path) -> Option<Fate> {
        let parent = folder.parent()?;
        if let Some(known) = self.of_contents.get(folder) {
            return *known;
        }
        let fate = self.of_contents(parent).or_else(|| self.by_itself(folder));
        *self.of_contents.entry(folder.into()).or_insert(fate)
    }

    fn by_itself(&self, folder: &Path) -> Option<Fate> {
        let Fates { workspace, source, frozen, .. } = self.fates;
        let root = workspace.root();
        if is_closed(workspace, folder) {
            return Some(Fate::Discarded);
        }
        if is_bytecode(folder) {
            return Some(Fate::Dropped);
        }
        if source.around.is_source_folder(folder) {
            return None;
        }
        if toolchains::build_folder_at(root, &root.join(folder)).is_some() {
            // A frozen copy's builds are of other bytes than the workspace may have by now.
            return Some(if frozen.is_some() { Fate::Dropped } else { Fate::Kept });
        }
        let is_ignored = source.around.judge(root, folder, true) == Ignored::ByPerson;
        (is_ignored || self.is_cache_that_ignores_itself(folder)).then_some(Fate::Kept)
    }

    /// As pytest, ruff, mypy and uv make them.
    fn is_cache_that_ignores_itself(&self, folder: &Path) -> bool {
        let folder = self.written.join(folder);
        is_plain_file(&folder.join(CACHE_TAG)) && ignores_itself(&folder)
    }
}

/// Whether `folder` has an ignore file that ignores all of it.
pub fn ignores_itself(folder: &Path) -> bool {
    let ignores_all = |text: String| text.lines().filter(|it| !it.is_empty() && !it.starts_with('#')).eq(["*"]);
    let rules = folder.join(IGNORE_FILE);
    is_plain_file(&rules) && std::fs::read_to_string(rules).is_ok_and(ignores_all)
}

fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file())
}

/// Python runs what it finds there in place of the source beside it, so none of that is ever kept.
pub fn is_bytecode(folder: &Path) -> bool {
    folder.ends_with("__pycache__")
}

/// Whether no command may leave anything at `path`, or in it.
pub fn is_closed(workspace: &Workspace, path: &Path) -> bool {
    let is_an_editors = path.iter().any(|name| EDITORS_FOLDERS.iter().any(|it| name.eq_ignore_ascii_case(it)));
    is_an_editors || workspace.is_protected(path) || workspace.is_protected_place(&path.join("any name"))
}

/// Globs for the names that would steer other programs, were they among the source even for a moment.
pub fn reserved_names() -> Vec<String> {
    CONTROLLING_NAMES.into_iter().chain(EDITORS_FOLDERS).chain([IGNORE_FILE]).map(String::from).collect()
}
