//! Unified diffs of a batch, showing text as a read does.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Batch, Document, Form, Stamp, hunks};

/// After this long a diff stops seeking the shortest form. It is still correct.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(1);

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
    /// It has a new path, and perhaps new content too.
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
        self.transitions().map(|it| it.diff(deadline)).collect()
    }

    /// Every file's diff, one after another.
    pub fn diff(&self) -> String {
        self.diffs().into_iter().map(|file| file.diff).collect()
    }

    /// Its files, with the two halves of a rename as one.
    pub(super) fn transitions(&self) -> impl Iterator<Item = Transition<'_>> {
        let by_path: HashMap<_, _> = self.files.iter().map(|it| (&it.path, it)).collect();
        self.files.iter().filter_map(move |file| {
            let other_half = file.counterpart.as_ref().and_then(|it| by_path.get(it).copied());
            let source = other_half.unwrap_or(file);
            let (old, new) = (self.version(&source.path, &source.old), self.version(&file.path, &file.new));
            (new.is_some() || other_half.is_none()).then_some(Transition { path: &file.path, old, new })
        })
    }

    fn version<'a>(&'a self, path: &'a str, side: &Option<Stamp>) -> Option<Version<'a>> {
        side.as_ref().map(|stamp| Version { path, form: stamp.form, bytes: self.content(stamp).unwrap_or_default() })
    }
}

/// One file before and after. `None` is a side on which it does not exist.
#[derive(Clone, Copy)]
pub(super) struct Transition<'a> {
    /// For a rename, the new path.
    pub path: &'a str,
    pub old: Option<Version<'a>>,
    pub new: Option<Version<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Version<'a> {
    pub path: &'a str,
    pub form: Form,
    pub bytes: &'a [u8],
}

impl Transition<'_> {
    pub fn old_path(&self) -> &str {
        self.old.map_or(self.path, |it| it.path)
    }

    fn diff(&self, deadline: Instant) -> FileDiff {
        let (from, to, mut header) = (self.old_path(), self.path, self.modes());
        let kind = match (self.old, self.new) {
            (None, _) => DiffKind::Created,
            (_, None) => DiffKind::Deleted,
            _ if from == to => DiffKind::Modified,
            _ => {
                header += &format!("rename from {}\nrename to {}\n", label("", from), label("", to));
                DiffKind::Renamed
            }
        };
        if !header.is_empty() {
            header = format!("diff --git {} {}\n{header}", label("a/", from), label("b/", to));
        }
        let is_same = self.old.map(|it| it.bytes) == self.new.map(|it| it.bytes);
        FileDiff { path: to.into(), kind, diff: if is_same { header } else { header + &self.unified(deadline) } }
    }

    /// Git's lines for a change of mode, and for a new file that is a link or a program.
    fn modes(&self) -> String {
        let mode = |side: Option<Version>| match side?.form {
            Form::File(bits) => Some(0o100_000 | bits),
            Form::NewFile => None,
            Form::Link => Some(0o120_000),
        };
        match (mode(self.old), mode(self.new)) {
            (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
            (None, Some(new)) if new & !0o666 != 0o100_000 => format!("new file mode {new:o}\n"),
            _ => String::new(),
        }
    }

    fn unified(&self, deadline: Instant) -> String {
        let name = |prefix, side: Option<Version>| side.map_or("/dev/null".into(), |it| label(prefix, it.path));
        let (old_name, new_name) = (name("a/", self.old), name("b/", self.new));
        let texts = [self.old, self.new].map(|side| Document::decode_despite_nul(side.map_or(&[], |it| it.bytes)));
        let [Some(old), Some(new)] = texts else { return format!("Binary files {old_name} and {new_name} differ\n") };
        let mut diff = format!("--- {old_name}\n+++ {new_name}\n");
        hunks::append(&mut diff, &old.text(), &new.text(), deadline);
        diff
    }
}

pub fn of_new_file(path: &str, bytes: &[u8]) -> String {
    Transition { path, old: None, new: Some(Version { path, form: Form::NewFile, bytes }) }.unified(Instant::now())
}

/// A name with a line end or an escape in it must not pass for more of the diff.
fn label(prefix: &str, path: &str) -> String {
    let name = format!("{prefix}{path}");
    if name.contains(char::is_control) { format!("{name:?}") } else { name }
}
