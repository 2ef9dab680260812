//! Unified diffs of a batch, showing text as a read does.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Batch, Document, FileChange, Form, Stamp, hunks};

/// After this long a diff stops seeking the shortest form. It is still correct.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffKind {
    /// It is new.
    Created,
    /// Its content changed.
    Modified,
    /// It is gone.
    Deleted,
    /// It has a new path, and the same content.
    Renamed,
}

crate::base::display_as_wire_name!(DiffKind);

/// The change to one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    /// For a rename, the new path.
    pub path: String,
    /// What happened to it.
    pub kind: DiffKind,
    /// A unified diff, with its header.
    pub diff: String,
}

impl Batch {
    pub fn diffs(&self) -> Vec<FileDiff> {
        let deadline = Instant::now() + TIME_LIMIT;
        self.files.iter().filter_map(|file| self.diff_of(file, deadline)).collect()
    }

    /// Every file's diff, one after another.
    pub fn diff(&self) -> String {
        self.diffs().into_iter().map(|file| file.diff).collect()
    }

    fn diff_of(&self, file: &FileChange, deadline: Instant) -> Option<FileDiff> {
        let bytes = |side: &Option<Stamp>| side.as_ref().map(|stamp| self.content(stamp).unwrap_or_default());
        let kind = match (&file.old, &file.new, &file.counterpart) {
            (_, None, Some(_)) => return None,
            (_, Some(_), Some(_)) => DiffKind::Renamed,
            (None, _, None) => DiffKind::Created,
            (_, None, None) => DiffKind::Deleted,
            _ => DiffKind::Modified,
        };
        let diff = match &file.counterpart {
            Some(from) => {
                let (header, from) = (format!("{} {}", label("a/", from), label("b/", &file.path)), label("", from));
                format!("diff --git {header}\nrename from {from}\nrename to {}\n", label("", &file.path))
            }
            None if bytes(&file.old) == bytes(&file.new) => modes(file),
            None => modes(file) + &unified(&file.path, bytes(&file.old), bytes(&file.new), deadline),
        };
        Some(FileDiff { path: file.path.clone(), kind, diff })
    }
}

/// Git's lines for a change of mode, and for a new file that is a link or a program.
fn modes(file: &FileChange) -> String {
    let mode = |side: &Option<Stamp>| match side.as_ref()?.form {
        Form::File(bits) => Some(0o100_000 | bits),
        Form::NewFile => None,
        Form::Link => Some(0o120_000),
    };
    let lines = match (mode(&file.old), mode(&file.new)) {
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        (None, Some(new)) if new & !0o666 != 0o100_000 => format!("new file mode {new:o}\n"),
        _ => return String::new(),
    };
    format!("diff --git {} {}\n{lines}", label("a/", &file.path), label("b/", &file.path))
}

/// The diff of one file. `None` is a side on which it does not exist.
pub fn unified(path: &str, old: Option<&[u8]>, new: Option<&[u8]>, deadline: Instant) -> String {
    let name = |prefix, side: Option<&[u8]>| side.map_or("/dev/null".into(), |_| label(prefix, path));
    let (old_name, new_name) = (name("a/", old), name("b/", new));
    let [Some(old), Some(new)] = [old, new].map(|side| Document::decode_despite_nul(side.unwrap_or_default())) else {
        return format!("Binary files {old_name} and {new_name} differ\n");
    };
    let mut diff = format!("--- {old_name}\n+++ {new_name}\n");
    hunks::append(&mut diff, &old.text(), &new.text(), deadline);
    diff
}

/// A name with a line end or an escape in it must not pass for more of the diff.
fn label(prefix: &str, path: &str) -> String {
    let name = format!("{prefix}{path}");
    if name.contains(char::is_control) { format!("{name:?}") } else { name }
}
