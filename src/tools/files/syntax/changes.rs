//! A rewritten text as a change for `edit_project_files`, which touches only the lines that differ.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use similar::TextDiff;

/// After this long the edits only get larger.
const TIME_LIMIT: Duration = Duration::from_secs(1);

#[derive(Serialize, JsonSchema)]
pub struct Rewrite {
    path: String,
    expected_read_revision: u64,
    edits: Vec<LineEdit>,
}

#[derive(Serialize, JsonSchema)]
struct LineEdit {
    kind: Kind,
    start_line: usize,
    end_line: usize,
    new_text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    ReplaceRange,
}

impl Rewrite {
    /// `None` if the texts are the same.
    pub fn between(path: String, revision: u64, old: &str, new: &str) -> Option<Self> {
        let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let edit = |hunk: Vec<similar::DiffOp>| {
            let (first, last) = (hunk.first()?, hunk.last()?);
            let (start_line, end_line) = (first.old_range().start + 1, last.old_range().end);
            let new_text = new[first.new_range().start..last.new_range().end].concat();
            Some(LineEdit { kind: Kind::ReplaceRange, start_line, end_line, new_text })
        };
        // With a line of context, even an insertion has a range to replace.
        let hunks = TextDiff::configure().timeout(TIME_LIMIT).diff_slices(&old, &new).grouped_ops(1);
        let edits: Vec<_> = hunks.into_iter().filter_map(edit).collect();
        (!edits.is_empty()).then_some(Self { path, expected_read_revision: revision, edits })
    }

    /// Whether it would write the character that a read shows for bytes which are not UTF-8.
    pub fn has_stand_in(&self) -> bool {
        self.edits.iter().any(|it| it.new_text.contains(char::REPLACEMENT_CHARACTER))
    }
}
