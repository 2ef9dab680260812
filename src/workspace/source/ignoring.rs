//! Git's ignore rules for one folder: as they are, and as a person left them.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};

pub const IGNORE_FILE: &str = ".gitignore";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ignored {
    No,
    ByPerson,
    /// Only since a cell changed the rules.
    ByCell,
}

/// One ignore file.
#[derive(Debug)]
struct Layer {
    /// How much of a path names the file's folder, with the slash.
    folder_bytes: usize,
    current: Vec<Pattern>,
    original: Vec<Pattern>,
}

/// Every path given to these rules is absolute, and lies in the folders of all their files.
#[derive(Clone, Debug, Default)]
pub struct IgnoreRules {
    /// Weakest first.
    layers: Vec<Arc<Layer>>,
    case: Case,
    are_changed_by_cells: bool,
}

impl IgnoreRules {
    pub fn ignoring_case(ignores: bool) -> Self {
        Self { case: if ignores { Case::Fold } else { Case::Sensitive }, ..Self::default() }
    }

    /// Adds the file of `folder`, which holds `current` and held `original` before cells changed it.
    pub fn add(&mut self, folder: &Path, current: &[u8], original: &[u8]) {
        if current.is_empty() && original.is_empty() {
            return;
        }
        self.are_changed_by_cells |= current != original;
        let parse = |text| gix_ignore::parse(text, false).map(|(pattern, ..)| pattern).collect();
        let folder_bytes = folder.join("").as_os_str().len();
        self.layers.push(Arc::new(Layer { folder_bytes, current: parse(current), original: parse(original) }));
    }

    pub fn are_changed_by_cells(&self) -> bool {
        self.are_changed_by_cells
    }

    pub fn judge(&self, path: &Path, is_folder: bool) -> Ignored {
        if self.verdict(path, is_folder) != Some(true) {
            Ignored::No
        } else if self.strongest(path, is_folder, |layer| &layer.original) == Some(true) {
            Ignored::ByPerson
        } else {
            Ignored::ByCell
        }
    }

    /// Whether the strongest rule that matches ignores `path`. It is `None` if no rule matches.
    pub fn verdict(&self, path: &Path, is_folder: bool) -> Option<bool> {
        self.strongest(path, is_folder, |layer| &layer.current)
    }

    fn strongest(&self, path: &Path, is_folder: bool, version: fn(&Layer) -> &[Pattern]) -> Option<bool> {
        self.layers.iter().rev().find_map(|layer| {
            let inside = path.as_os_str().as_bytes().get(layer.folder_bytes..)?;
            let name_start = memchr::memrchr(b'/', inside).map(|slash| slash + 1);
            let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
            let matches = |rule: &&Pattern| {
                rule.matches_repo_relative_path(inside.into(), name_start, Some(is_folder), self.case, mode)
            };
            version(layer).iter().rev().find(matches).map(|rule| !rule.is_negative())
        })
    }
}
