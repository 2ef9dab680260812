//! `read_files`.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_false;
use crate::base::{blocking, shorten};
use crate::cell::{ChildFailureKind, Class};
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::{Document, Encoding, Lines, PathError, Workspace, revision};

/// One call gives at most this many times `limits.file_bytes`.
const RESULT_FILES: u64 = 2;

pub struct ReadFiles;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadArguments {
    items: Vec<ReadRequest>,
    /// Puts `N | ` before each line. Such text is for showing, not for editing.
    #[serde(default)]
    with_line_numbers: bool,
    /// Bounds the text of all items together. An item that is cut has `has_more`.
    max_result_bytes: Option<NonZeroUsize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReadRequest {
    path: String,
    /// From 1.
    start_line: Option<NonZeroUsize>,
    /// Where in that line to start, as `rest_of_line` gave it.
    #[serde(default)]
    start_byte: usize,
    /// How many lines. Default: all.
    limit: Option<NonZeroUsize>,
    /// The item fails if the file is no longer this revision.
    expected_read_revision: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct ReadOutput {
    items: Vec<ReadItem>,
}

#[derive(Serialize, JsonSchema)]
struct ReadItem {
    index: usize,
    path: String,
    success: bool,
    output: Reading,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Reading {
    Text(FileText),
    Failed(Unread),
}

#[derive(Serialize, JsonSchema)]
struct FileText {
    /// With no BOM, and with LF if every line ends in CRLF. Edits put both back.
    text: String,
    /// Pass it to an edit as `expected_read_revision`.
    read_revision: u64,
    total_lines: usize,
    start_line: usize,
    end_line: usize,
    /// The file goes on after `text`.
    has_more: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start_line: Option<usize>,
    /// A line was longer than `max_result_bytes`, and `next_start_line` is past it. Read on in it with these.
    #[serde(skip_serializing_if = "Option::is_none")]
    rest_of_line: Option<RestOfLine>,
    /// `max_result_bytes` cut the text short.
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
    /// Some bytes are not UTF-8, and show as U+FFFD.
    #[serde(skip_serializing_if = "is_false")]
    lossy: bool,
    /// `utf-8-bom`, `utf-16le` or `utf-16be`.
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'static str>,
    #[serde(skip_serializing_if = "is_false")]
    crlf: bool,
}

#[derive(Serialize, JsonSchema)]
struct RestOfLine {
    start_line: usize,
    start_byte: usize,
}

#[derive(Serialize, JsonSchema)]
struct Unread {
    /// Such as `not_found`, `not_file`, `invalid_path`, `sensitive_path`, `binary` or `too_large`.
    reason_code: &'static str,
    /// Of a binary file, which can be renamed or deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    read_revision: Option<u64>,
    #[serde(skip)]
    message: String,
}

impl Tool for ReadFiles {
    type Arguments = ReadArguments;
    type Output = ReadOutput;

    const NAME: &'static str = "read_files";
    const DESCRIPTION: &'static str =
        "Reads text files, whole or by lines. Each item succeeds or fails alone, and gives a read_revision for edits.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: ReadArguments, Call { context: call }: Call) -> Answer<ReadOutput> {
        let limits = call.project.config.limits;
        if arguments.items.len() as u64 > limits.files_per_call {
            let (count, allowed) = (arguments.items.len(), limits.files_per_call);
            let message = format!("items: {count} are more than the {allowed} that limits.files_per_call allows");
            return Answer::rejected(ChildFailureKind::InvalidArguments, message);
        }
        let most = usize::try_from(limits.file_bytes.saturating_mul(RESULT_FILES)).unwrap_or(usize::MAX);
        let room = arguments.max_result_bytes.map_or(most, |bytes| bytes.get().min(most));
        blocking(move || {
            let (workspace, numbered) = (call.workspace(), arguments.with_line_numbers);
            let mut reader = Reader { workspace, numbered, budget: room, room };
            let items: Vec<_> = arguments.items.iter().enumerate().map(|(index, it)| reader.item(index, it)).collect();
            // Whoever asks for one line or one byte wants the revision, and builds nothing on the text.
            let is_cut = |(request, item): (&ReadRequest, &ReadItem)| {
                let wants_text = request.limit != Some(NonZeroUsize::MIN) && room > 1;
                wants_text && matches!(&item.output, Reading::Text(text) if text.has_more)
            };
            let truncated = arguments.items.iter().zip(&items).any(is_cut);
            Answer::new(ReadOutput { items }, Fact::Done { truncated })
        })
        .await
    }
}

struct Reader<'a> {
    workspace: &'a Workspace,
    numbered: bool,
    /// How many bytes of text the call may give in all.
    budget: usize,
    /// How many of those are left.
    room: usize,
}

impl Reader<'_> {
    fn item(&mut self, index: usize, request: &ReadRequest) -> ReadItem {
        let (error, output) = match self.read(request) {
            Ok(text) => (None, Reading::Text(text)),
            Err(unread) => (Some(unread.message.clone()), Reading::Failed(unread)),
        };
        ReadItem { index, path: shorten(&request.path, 4096), success: error.is_none(), output, error }
    }

    fn read(&mut self, request: &ReadRequest) -> Result<FileText, Unread> {
        let file = self.workspace.resolve(&request.path)?;
        let content = self.workspace.read(&file)?;
        let read_revision = revision(&file.real, &content.stamp.hash);
        if request.expected_read_revision.is_some_and(|expected| expected != read_revision) {
            let message = format!("{:?} has changed since that revision; read it again from the start", file.given);
            return Err(Unread { reason_code: "stale_file_revision", read_revision: None, message });
        }
        let document = Document::decode(&content.bytes).ok_or_else(|| {
            let message = format!("{:?} is binary, and only text can be read", file.given);
            Unread { reason_code: "binary", read_revision: Some(read_revision), message }
        })?;
        let whole = document.text();
        let lines = Lines::of(whole.as_bytes());
        let start_line = request.start_line.map_or(1, NonZeroUsize::get);
        let last_wanted = request.limit.map_or(usize::MAX, |limit| (start_line - 1).saturating_add(limit.get()));
        let first = &whole[lines.span(start_line, start_line)];
        let (skipped, has_all_room) = (first.floor_char_boundary(request.start_byte), self.room == self.budget);
        let wanted = &whole[lines.span(start_line, last_wanted)][skipped..];
        let (text, whole_lines, truncated) = self.excerpt(wanted, start_line);
        // No later call could hold this line either, so paging by lines must get past it.
        let is_too_long = truncated && whole_lines == 0 && has_all_room;
        let label = if self.numbered { format!("{start_line} | ").len() } else { 0 };
        let rest_of_line = RestOfLine { start_line, start_byte: skipped + text.len().saturating_sub(label) };
        let end_line = (start_line - 1 + whole_lines).min(lines.count());
        let (has_more, next_line) = (end_line < lines.count(), end_line + 1 + usize::from(is_too_long));
        Ok(FileText {
            text,
            read_revision,
            total_lines: lines.count(),
            start_line,
            end_line,
            has_more,
            next_start_line: (next_line <= lines.count()).then_some(next_line),
            rest_of_line: is_too_long.then_some(rest_of_line),
            truncated,
            lossy: document.is_lossy(),
            encoding: match document.encoding {
                Encoding::Utf8 => None,
                Encoding::Utf8WithBom => Some("utf-8-bom"),
                Encoding::Utf16Le => Some("utf-16le"),
                Encoding::Utf16Be => Some("utf-16be"),
            },
            crlf: document.crlf,
        })
    }

    /// As many whole lines of `wanted` as there is room for, or else the start of the first.
    /// With them come their count, and whether anything was cut.
    fn excerpt(&mut self, wanted: &str, start_line: usize) -> (String, usize, bool) {
        let (mut text, mut count, mut cut) = (String::with_capacity(wanted.len().min(self.room)), 0, false);
        for line in wanted.split_inclusive('\n') {
            let before = text.len();
            if self.numbered {
                text += &format!("{} | ", start_line + count);
            }
            text += line;
            cut = text.len() > self.room;
            if cut {
                text.truncate(if count == 0 { text.floor_char_boundary(self.room) } else { before });
                break;
            }
            count += 1;
        }
        self.room = if cut { 0 } else { self.room - text.len() };
        (text, count, cut)
    }
}

impl From<PathError> for Unread {
    fn from(error: PathError) -> Self {
        Self { reason_code: error.code(), read_revision: None, message: error.to_string() }
    }
}
