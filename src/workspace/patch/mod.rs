//! Patches as git and models write them. Pure: text in, and bytes or a refusal out.
//!
//! A patch's context is its guard, and must match exactly. Its line numbers and counts are only hints.

mod binary;
mod envelope;
mod names;
mod placing;
#[cfg(test)]
mod tests;
mod unified;
mod writing;

use self::placing::LineEnds;
use super::{Document, Reason, WriteRefusal};
use crate::base::shorten;

/// What a patch does to one file.
#[derive(Debug, Default)]
pub struct FilePatch {
    /// `None` makes the file.
    pub from: Option<String>,
    /// `None` deletes it.
    pub to: Option<String>,
    pub is_copy: bool,
    pub old_mode: Option<FileMode>,
    /// Only where the patch sets it.
    pub new_mode: Option<FileMode>,
    /// The start of git's id for the old content, and for the new.
    old_id: Option<String>,
    new_id: Option<String>,
    hunks: Vec<Hunk>,
    binary: Option<binary::Data>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    Plain,
    Executable,
    Link,
}

#[derive(Debug, Default)]
struct Hunk {
    /// How many lines it claims to have before it.
    offset: Option<usize>,
    /// Lines that come before it, such as its class and then its function.
    headings: Vec<String>,
    /// What follows its line numbers, which git takes from the function that it is in.
    label: Option<String>,
    /// It has fewer lines than it claims.
    is_short: bool,
    /// Some of those that it lacks are new ones.
    lacks_additions: bool,
    /// Without their LF.
    lines: Vec<(Mark, String)>,
    /// It says `*** End of File`.
    is_last: bool,
    /// Whether the new file ends in a newline, where the hunk says.
    ends_in_newline: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    Context,
    Removed,
    Added,
}

/// Reads a unified diff, a git diff or a `*** Begin Patch` text.
pub fn parse(text: &str) -> Result<Vec<FilePatch>, WriteRefusal> {
    let mut lines: Vec<_> = text.trim_start_matches('\u{feff}').split_terminator('\n').collect();
    let opening = lines.iter().copied().find(|it| envelope::opens(it) || unified::opens(it)).unwrap_or_default();
    // A CR after a header shows that the patch itself was saved with CRLF.
    if opening.ends_with('\r') {
        lines.iter_mut().for_each(|line| *line = line.strip_suffix('\r').unwrap_or(line));
    }
    let mut reader = Reader { lines, next: 0 };
    let files = if envelope::opens(opening) { envelope::read(&mut reader) } else { unified::read(&mut reader) }?;
    let problem = "the patch names no file; give a unified diff with `--- a/PATH` and `+++ b/PATH` lines, \
        a git diff, or a `*** Begin Patch` text";
    if files.is_empty() { Err(WriteRefusal::new(Reason::InvalidChange, problem)) } else { Ok(files) }
}

impl FilePatch {
    pub fn path(&self) -> &str {
        self.from.as_ref().or(self.to.as_ref()).map_or("", String::as_str)
    }

    /// The path that it takes a file away from.
    pub fn vacates(&self) -> Option<&str> {
        self.from.as_deref().filter(|_| !self.is_copy && self.from != self.to)
    }

    /// As `diff -N` writes a new file.
    pub fn starts_from_nothing(&self) -> bool {
        let only_adds = |hunk: &Hunk| hunk.offset == Some(0) && hunk.old_lines().next().is_none();
        self.from == self.to && matches!(&self.hunks[..], [only] if only_adds(only))
    }

    /// The new content. It is refused if it would be longer than `room`, or is to be deleted and is not as expected.
    pub fn apply(&self, old: &[u8], room: u64) -> Result<Vec<u8>, WriteRefusal> {
        let is_unseen = self.binary.is_some() || self.to.is_none() && self.hunks.is_empty();
        if self.old_id.as_ref().is_some_and(|id| is_unseen && self.from.is_some() && !binary::has_id(old, id)) {
            return Err(mismatch("the file is not the one that the patch was made from"));
        }
        let new = match &self.binary {
            Some(binary::Data::Withheld) if self.to.is_none() => return Ok(Vec::new()),
            Some(data) => data.apply(old, room)?,
            None if self.hunks.is_empty() => return Ok(old.to_vec()),
            None => placing::apply(old, &self.hunks, LineEnds::OfFile)?,
        };
        let has_id = |bytes: &[u8], id: &Option<String>| id.as_ref().is_some_and(|id| binary::has_id(bytes, id));
        // A model makes ids up, so the new one counts only if the old one is right.
        if self.to.is_some() && !self.hunks.is_empty() && has_id(old, &self.old_id) && !has_id(&new, &self.new_id) {
            let literal = placing::apply(old, &self.hunks, LineEnds::OfPatch)?;
            if has_id(&literal, &self.new_id) {
                return Ok(literal);
            }
            if self.hunks.last().is_some_and(|it| it.is_short) {
                let message =
                    "its last hunk lacks lines, and the result is not what its `index` line names; was it cut short?";
                return Err(WriteRefusal::new(Reason::InvalidChange, message));
            }
        }
        if self.to.is_none() && Document::decode(&new).is_none_or(|it| !it.body().is_empty()) {
            return Err(mismatch("the patch deletes the file, but the file has more lines than it removes"));
        }
        Ok(new)
    }

    /// Whether it says to do anything.
    fn is_idle(&self) -> bool {
        self.from == self.to && self.new_mode.is_none() && self.hunks.is_empty() && self.binary.is_none()
    }
}

impl Hunk {
    /// Takes in `line` if it is one of a hunk's. An empty one is context whose space was trimmed.
    fn take(&mut self, line: &str) -> Option<Mark> {
        let mark = match line.bytes().next() {
            None | Some(b' ') => Mark::Context,
            Some(b'-') => Mark::Removed,
            Some(b'+') => Mark::Added,
            _ => return None,
        };
        self.lines.push((mark, line.get(1..).unwrap_or_default().into()));
        Some(mark)
    }

    /// `\ No newline at end of file`, which speaks of the line before it.
    fn note_missing_newline(&mut self) {
        let is_of_old = self.lines.last().is_some_and(|it| it.0 == Mark::Removed);
        self.ends_in_newline = Some(is_of_old && self.ends_in_newline != Some(false));
    }

    fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|it| it.0 != Mark::Added).map(|it| &*it.1)
    }
}

struct Reader<'a> {
    lines: Vec<&'a str>,
    next: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self, ahead: usize) -> Option<&'a str> {
        self.lines.get(self.next + ahead).copied()
    }

    fn advance(&mut self) -> Option<&'a str> {
        self.peek(0).inspect(|_| self.next += 1)
    }

    /// The rest of the next line, if it starts with `prefix`.
    fn take(&mut self, prefix: &str) -> Option<&'a str> {
        self.peek(0)?.strip_prefix(prefix).inspect(|_| self.next += 1)
    }

    /// Drops from `hunk`, which has just been read, the empty lines that only part it from what follows.
    fn trim(&self, hunk: &mut Hunk) {
        let blanks = self.lines[..self.next].iter().rev().take_while(|it| it.is_empty()).count();
        hunk.lines.truncate(hunk.lines.len().saturating_sub(blanks));
    }

    /// A refusal about the line that was read last.
    fn fault(&self, problem: &str) -> WriteRefusal {
        let line = shorten(self.lines.get(self.next.saturating_sub(1)).unwrap_or(&""), 200);
        WriteRefusal::new(Reason::InvalidChange, format!("line {} of the patch, {line:?}, {problem}", self.next))
    }
}

const NO_MARK: &str = "is in a hunk but does not begin with a space, `-` or `+`";

fn mismatch(problem: &str) -> WriteRefusal {
    WriteRefusal::new(Reason::MatchNotFound, format!("{problem}; read it, and make the patch afresh"))
}
