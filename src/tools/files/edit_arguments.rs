//! The changes that `edit_project_files` takes, and their reading into the planner's types.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::workspace::edit::{Action, Edit, LineRange, Pick, Selector};
use crate::workspace::plan::{Change, Operation};
use crate::workspace::{Reason, WriteRefusal};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileRequest {
    /// Default `edit`.
    kind: Option<ChangeKind>,
    path: String,
    /// From read_files. Needed except by `create`, and by edits whose text occurs once.
    expected_read_revision: Option<u64>,
    /// For `edit`. All resolve against the file as it is now.
    edits: Option<Vec<TextEdit>>,
    /// For `create` and `write`.
    content: Option<String>,
    /// For `rename`.
    to_path: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Edit,
    Create,
    Write,
    Delete,
    Rename,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TextEdit {
    /// Default `replace_exact`.
    kind: Option<EditKind>,
    /// For `replace_exact` and `delete_exact`. Matched exactly.
    old_text: Option<String>,
    /// For `insert_before` and `insert_after`.
    anchor_text: Option<String>,
    /// Taken literally.
    new_text: Option<String>,
    /// For `replace_range`: whole lines, from 1, inclusive.
    start_line: Option<usize>,
    end_line: Option<usize>,
    /// Picks one match, from 1.
    occurrence: Option<usize>,
    /// Looks only in these lines.
    line_scope: Option<LineScope>,
    /// Takes every match, of which there must be this many.
    expected_match_count: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum EditKind {
    ReplaceExact,
    DeleteExact,
    InsertBefore,
    InsertAfter,
    ReplaceRange,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LineScope {
    start_line: usize,
    end_line: usize,
}

impl FileRequest {
    pub fn kind(&self) -> ChangeKind {
        self.kind.unwrap_or(ChangeKind::Edit)
    }

    pub fn into_change(self) -> Result<Change, WriteRefusal> {
        let (kind, Self { path, expected_read_revision, edits, content, to_path, .. }) = (self.kind(), self);
        let operation = match (kind, edits, content, to_path) {
            (ChangeKind::Edit, Some(edits), None, None) if !edits.is_empty() => {
                let edits = edits.into_iter().enumerate();
                let read =
                    |(index, edit): (_, TextEdit)| edit.into_edit().map_err(|it| it.at_edit(index).at_path(&path));
                Operation::Edit(edits.map(read).collect::<Result<_, _>>()?)
            }
            (ChangeKind::Create, None, Some(content), None) if expected_read_revision.is_none() => {
                Operation::Create(content)
            }
            (ChangeKind::Write, None, Some(content), None) => Operation::Write(content),
            (ChangeKind::Delete, None, None, None) => Operation::Delete,
            (ChangeKind::Rename, None, None, Some(to_path)) => Operation::Rename(to_path),
            _ => return Err(WriteRefusal::new(Reason::InvalidChange, kind.usage()).at_path(&path)),
        };
        Ok(Change { path, expected_revision: expected_read_revision, operation })
    }
}

impl ChangeKind {
    fn usage(self) -> &'static str {
        match self {
            Self::Edit => {
                "an `edit` takes at least one of `edits`, and no `content` or `to_path`; \
                 for those, set `kind` to create, write or rename"
            }
            Self::Create => "a `create` takes just `path` and `content`",
            Self::Write => "a `write` takes just `path`, `content` and `expected_read_revision`",
            Self::Delete => "a `delete` takes just `path` and `expected_read_revision`",
            Self::Rename => "a `rename` takes just `path`, `to_path` and `expected_read_revision`",
        }
    }
}

impl TextEdit {
    fn into_edit(self) -> Result<Edit, WriteRefusal> {
        let invalid = |message| WriteRefusal::new(Reason::InvalidEdit, message);
        let pick = match (self.occurrence, self.expected_match_count) {
            (None, None) => Pick::Only,
            (Some(0), _) | (_, Some(0)) => return Err(invalid("occurrence and expected_match_count are 1 or more")),
            (Some(number), None) => Pick::Occurrence(number),
            (None, Some(count)) => Pick::All(count),
            (Some(_), Some(_)) => return Err(invalid("give occurrence or expected_match_count, not both")),
        };
        let scope = self.line_scope.map(|scope| LineRange { first: scope.start_line, last: scope.end_line });
        let kind = self.kind.unwrap_or(EditKind::ReplaceExact);
        let (anchor, action, new_text) =
            match (kind, self.old_text, self.anchor_text, self.new_text, self.start_line, self.end_line) {
                (EditKind::ReplaceExact, Some(old), None, Some(new), None, None) => (old, Action::Replace, new),
                (EditKind::DeleteExact, Some(old), None, None, None, None) => (old, Action::Replace, String::new()),
                (EditKind::InsertBefore, None, Some(anchor), Some(new), None, None) => {
                    (anchor, Action::InsertBefore, new)
                }
                (EditKind::InsertAfter, None, Some(anchor), Some(new), None, None) => {
                    (anchor, Action::InsertAfter, new)
                }
                (EditKind::ReplaceRange, None, None, Some(new_text), Some(first), Some(last))
                    if scope.is_none() && pick == Pick::Only =>
                {
                    return Ok(Edit::Lines { lines: LineRange { first, last }, new_text });
                }
                _ => return Err(invalid(kind.usage())),
            };
        Ok(Edit::Anchored { anchor, action, new_text, selector: Selector { scope, pick } })
    }
}

impl EditKind {
    fn usage(self) -> &'static str {
        match self {
            Self::ReplaceExact => "`replace_exact`, the default kind, takes just `old_text`, `new_text` and selectors",
            Self::DeleteExact => "`delete_exact` takes just `old_text` and selectors",
            Self::InsertBefore | Self::InsertAfter => "an insert takes just `anchor_text`, `new_text` and selectors",
            Self::ReplaceRange => "`replace_range` takes just `start_line`, `end_line` and `new_text`",
        }
    }
}
