//! The changes that `edit_project_files` takes, and their reading into the planner's types.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::workspace::edit::{Action, Edit, LineRange, Pick, Selector};
use crate::workspace::plan::{Change, Operation, PathChange};
use crate::workspace::{Reason, WriteRefusal, patch};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileRequest {
    /// Default `edit`.
    kind: Option<ChangeKind>,
    /// For all but `patch`.
    path: Option<String>,
    /// From read_files. Needed to write, delete or rename a file, and by edits whose text does not occur just once.
    expected_read_revision: Option<u64>,
    /// For `edit` and `rename`. All resolve against the file as it is now.
    edits: Option<Vec<TextEdit>>,
    /// For `create` and `write`.
    content: Option<String>,
    /// For `rename`, of a file or a folder.
    to_path: Option<String>,
    /// For `patch`: a unified diff, a git diff or a `*** Begin Patch` text, of any number of files.
    patch: Option<String>,
    /// For `delete`, of a folder.
    recursive: Option<bool>,
    /// Sets or clears the executable bit. An `edit` may have nothing else.
    executable: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Edit,
    Create,
    Write,
    Delete,
    Rename,
    Patch,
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
    Append,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LineScope {
    start_line: usize,
    end_line: usize,
}

impl FileRequest {
    pub fn kind(&self) -> ChangeKind {
        self.kind.unwrap_or(if self.patch.is_some() { ChangeKind::Patch } else { ChangeKind::Edit })
    }

    pub fn into_change(self) -> Result<Change, WriteRefusal> {
        use ChangeKind::{Create, Delete, Edit, Patch, Rename, Write};
        let kind = self.kind();
        let Self { path, expected_read_revision: expected_revision, edits, content, to_path, executable, .. } = self;
        let locate = |refusal: WriteRefusal| path.iter().fold(refusal, |refusal, path| refusal.at_path(path));
        let invalid = || locate(WriteRefusal::new(Reason::InvalidChange, kind.usage()));
        let read = |(index, edit): (_, TextEdit)| edit.into_edit().map_err(|it| locate(it.at_edit(index)));
        let edits: Vec<_> = edits.into_iter().flatten().enumerate().map(read).collect::<Result<_, _>>()?;
        let (is_unguarded, recursive) = (expected_revision.is_none(), self.recursive == Some(true));
        let operation = match (kind, edits.is_empty(), content, to_path, self.patch) {
            _ if recursive && kind != Delete => return Err(invalid()),
            (Edit, is_bare, None, None, None) if !is_bare || executable.is_some() => Operation::Edit(edits),
            (Create, true, Some(content), None, None) if is_unguarded => Operation::Create(content),
            (Write, true, Some(content), None, None) => Operation::Write(content),
            (Delete, true, None, None, None) if executable.is_none() => Operation::Delete { recursive },
            (Rename, _, None, Some(to), None) => Operation::Rename { to, edits },
            (Patch, true, None, None, Some(text)) if path.is_none() && is_unguarded && executable.is_none() => {
                return patch::parse(&text).map(Change::Patch);
            }
            _ => return Err(invalid()),
        };
        let path = path.clone().ok_or_else(invalid)?;
        Ok(Change::Path(PathChange { path, expected_revision, executable, operation }))
    }
}

impl ChangeKind {
    fn usage(self) -> &'static str {
        match self {
            Self::Edit => {
                "an `edit` takes `path` and at least one of `edits`, or `executable`, and no `content` or `to_path`; \
                 for those, set `kind` to create, write or rename"
            }
            Self::Create => "a `create` takes just `path`, `content` and `executable`",
            Self::Write => "a `write` takes just `path`, `content`, `expected_read_revision` and `executable`",
            Self::Delete => "a `delete` takes just `path`, and `expected_read_revision` or for a folder `recursive`",
            Self::Rename => {
                "a `rename` takes just `path`, `to_path`, `expected_read_revision`, `edits` and `executable`"
            }
            Self::Patch => "a `patch` takes just `patch`, whose own headers name the files",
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
                (EditKind::Append, None, None, Some(new_text), None, None) if scope.is_none() && pick == Pick::Only => {
                    return Ok(Edit::Append { new_text });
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
            Self::Append => "`append` takes just `new_text`",
            Self::ReplaceRange => "`replace_range` takes just `start_line`, `end_line` and `new_text`",
        }
    }
}
