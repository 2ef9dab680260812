//! What a search keeps of each matching line.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::shorten;
use crate::tools::files::is_false;
use crate::workspace::search::{Collector, Hit};

const PREVIEW_BYTES: usize = 500;
const HINT_MARGIN: usize = 20;

#[derive(Clone, Serialize, JsonSchema)]
pub struct SearchMatch {
    pub path: String,
    line: usize,
    /// Only with `multiline`.
    #[serde(skip_serializing_if = "Option::is_none")]
    end_line: Option<usize>,
    /// The line or lines, without the last end.
    preview: String,
    /// The line is long, and `preview` is the part around the match.
    #[serde(skip_serializing_if = "is_false")]
    preview_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_before: Option<Vec<ContextLine>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_after: Option<Vec<ContextLine>>,
    /// A range for read_files.
    read_hint: ReadHint,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ContextLine {
    line: usize,
    text: String,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ReadHint {
    start_line: usize,
    limit: usize,
}

#[derive(Clone)]
pub struct Tally {
    /// Or else the first line is enough.
    pub counting: bool,
    pub lines: usize,
}

impl Collector for Tally {
    fn hit(&mut self, _: Hit<'_>) -> bool {
        self.lines += 1;
        self.counting
    }

    fn results(&self) -> usize {
        self.lines
    }
}

#[derive(Clone)]
pub struct Matches {
    pub context: (usize, usize),
    pub enough: usize,
    pub found: Vec<SearchMatch>,
}

impl Collector for Matches {
    fn hit(&mut self, hit: Hit<'_>) -> bool {
        let line = without_end(&hit.text[hit.range.clone()]);
        let preview_truncated = line.len() > PREVIEW_BYTES;
        let from = if preview_truncated { hit.column_offset().saturating_sub(PREVIEW_BYTES / 5) } else { 0 };
        let shown = &line[line.floor_char_boundary(from)..];
        let context_line = |(line, text)| ContextLine { line, text: shorten(without_end(text), PREVIEW_BYTES) };
        let (before, after) = self.context;
        let context_before = (before > 0).then(|| {
            let earlier = (1..hit.line).rev().zip(hit.text[..hit.range.start].split_inclusive('\n').rev());
            let mut lines: Vec<_> = earlier.take(before).map(context_line).collect();
            lines.reverse();
            lines
        });
        let last = hit.end_line().unwrap_or(hit.line);
        let later = (last + 1..).zip(hit.text[hit.range.end..].split_inclusive('\n'));
        let start_line = hit.line.saturating_sub(HINT_MARGIN).max(1);
        self.found.push(SearchMatch {
            path: String::new(),
            line: hit.line,
            end_line: hit.end_line(),
            preview: shown[..shown.floor_char_boundary(PREVIEW_BYTES)].to_owned(),
            preview_truncated,
            context_before,
            context_after: (after > 0).then(|| later.take(after).map(context_line).collect()),
            read_hint: ReadHint { start_line, limit: last - start_line + 1 + HINT_MARGIN },
        });
        self.found.len() < self.enough
    }

    fn results(&self) -> usize {
        self.found.len()
    }
}

fn without_end(line: &str) -> &str {
    line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line)
}
