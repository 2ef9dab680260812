//! Finding each hunk's place in a file, and making its change there.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;

use memchr::{memchr_iter, memmem};

use super::{Hunk, Mark};
use crate::base::shorten;
use crate::workspace::edit::{MAX_LISTED_PLACES, naming_lines, near_miss};
use crate::workspace::refusal::Candidate;
use crate::workspace::text::is_wholly_crlf;
use crate::workspace::{Document, Encoding, Reason, WriteRefusal};

/// Lines that the hunks of one file may compare: a few seconds' work.
const MAX_COMPARISONS: u64 = 1 << 29;

/// Which line ends the added lines get.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LineEnds {
    OfFile,
    OfPatch,
}

pub(super) fn apply(bytes: &[u8], hunks: &[Hunk], line_ends: LineEnds) -> Result<Vec<u8>, WriteRefusal> {
    let binary = || WriteRefusal::new(Reason::InvalidEdit, "the file is binary, and hunks apply only to text");
    let document = Document::decode_despite_nul(bytes).ok_or_else(binary)?;
    // Git takes a BOM for the start of the first line, and a model has never seen it.
    let spells_bom = document.encoding == Encoding::Utf8WithBom
        && hunks.iter().any(|it| it.old_lines().next().is_some_and(|line| line.starts_with('\u{feff}')));
    let file = File::of(if spells_bom { bytes } else { document.body() }, &document);
    let mut placed = Vec::<Placed>::new();
    for (index, hunk) in hunks.iter().enumerate() {
        let start = file.locate(hunk, placed.last()).map_err(|refusal| about(index, refusal))?;
        placed.push(Placed { index, hunk, start });
    }
    placed.sort_by_key(|it| (it.changed().start, it.changed().end));
    let body = file.splice(&placed, line_ends)?;
    Ok(if spells_bom { body } else { document.encode(body) })
}

fn about(index: usize, mut refusal: WriteRefusal) -> WriteRefusal {
    refusal.message = format!("hunk {} {}", index + 1, refusal.message);
    refusal
}

struct Placed<'a> {
    index: usize,
    hunk: &'a Hunk,
    /// Lines are counted from 0 here.
    start: usize,
}

impl Placed<'_> {
    /// The file's lines from the hunk's first change to its last. Neighbours may share the context around those.
    fn changed(&self) -> Range<usize> {
        let (lead, core) = self.hunk.core();
        self.start + lead..self.start + lead + core.iter().filter(|it| it.0 != Mark::Added).count()
    }
}

impl Hunk {
    /// How many lines of context come first, and the lines from the first change to the last.
    fn core(&self) -> (usize, &[(Mark, String)]) {
        let is_change = |line: &(Mark, String)| line.0 != Mark::Context;
        let (first, last) = (self.lines.iter().position(is_change), self.lines.iter().rposition(is_change));
        first.zip(last).map_or((0, &[]), |(first, last)| (first, &self.lines[first..=last]))
    }
}

/// A line that is not blank.
struct Filled<'a> {
    number: usize,
    /// The length of its indentation.
    depth: usize,
    text: &'a [u8],
}

struct File<'a> {
    body: &'a [u8],
    document: &'a Document<'a>,
    /// Where each line starts, and then where the last one ends.
    bounds: Vec<usize>,
    comparisons: Cell<u64>,
}

impl<'a> File<'a> {
    fn of(body: &'a [u8], document: &'a Document<'a>) -> Self {
        let ends = memchr_iter(b'\n', body).map(|end| end + 1);
        let mut bounds: Vec<_> = [0].into_iter().chain(ends).chain([body.len()]).collect();
        bounds.dedup();
        Self { body, document, bounds, comparisons: Cell::new(0) }
    }

    fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    fn lines(&self, range: Range<usize>) -> &'a [u8] {
        &self.body[self.bounds[range.start]..self.bounds[range.end]]
    }

    fn locate(&self, hunk: &Hunk, previous: Option<&Placed>) -> Result<usize, WriteRefusal> {
        let old: Vec<_> = hunk.old_lines().collect();
        if let Some(offset) = hunk.offset.filter(|it| self.has_at(*it, &old)) {
            return self
                .rival_under_label(hunk, offset, &old)
                .map_or(Ok(offset), |it| Err(self.why_not_one(&[offset, it], &old)));
        }
        let after = previous.map_or(0, |it| it.changed().end).saturating_sub(hunk.core().0);
        let mut places = match (old.is_empty(), self.under_headings(hunk)?) {
            (true, _) if hunk.is_last => vec![self.count()],
            (true, Some(headings)) => headings.iter().map(|it| it + 1).collect(),
            (true, None) => Vec::from_iter((hunk.offset.is_none() || self.count() == 0).then_some(self.count())),
            (false, headings) => {
                let fits = |start: &usize| {
                    self.has_at(*start, &old) && (!hunk.is_last || self.is_blank_from(start + old.len()))
                };
                let all: Vec<_> = (0..self.count()).filter(fits).collect();
                let first_from = |line: usize| all.get(all.partition_point(|it| *it < line)).copied();
                let first_under = |heading: &usize| {
                    // The heading may be one of the lines of context that come first.
                    let earliest = heading.saturating_sub(hunk.core().0.saturating_sub(1));
                    let mut found = [after.max(earliest), earliest].into_iter().filter_map(first_from);
                    found.find(|start| !self.is_in_later_block(*start, *heading))
                };
                headings.map_or_else(|| all.clone(), |it| it.iter().filter_map(first_under).collect())
            }
        };
        if self.comparisons.get() > MAX_COMPARISONS {
            return Err(WriteRefusal::new(Reason::BatchTooLarge, "takes too much searching; correct its line numbers"));
        }
        places.dedup();
        let drifted = previous.and_then(|it| hunk.offset?.checked_add(it.start)?.checked_sub(it.hunk.offset?));
        let hints: [&dyn Fn(&usize) -> bool; 3] = [
            &|start| hunk.ends_in_newline.is_some() && start + old.len() == self.count(),
            &|start| *start >= after,
            &|start| Some(*start) == drifted,
        ];
        for hint in hints {
            if places.iter().any(hint) {
                places.retain(hint);
            }
        }
        if let [only] = places[..] { Ok(only) } else { Err(self.why_not_one(&places, &old)) }
    }

    /// Another place for the hunk, where its label lies wholly after the one that its numbers give.
    fn rival_under_label(&self, hunk: &Hunk, offset: usize, old: &[&str]) -> Option<usize> {
        let label = hunk.label.as_ref()?.as_bytes();
        let is_label = |line: &usize| self.lines(*line..line + 1).trim_ascii_start().starts_with(label);
        let first = (0..self.count()).find(is_label).filter(|it| *it >= offset + old.len() && !old.is_empty())?;
        (first..self.count()).find(|start| self.has_at(*start, old))
    }

    /// A line of the patch that has no CR stands for either line end.
    fn has_at(&self, start: usize, old: &[&str]) -> bool {
        let is_at = |(number, wanted): (usize, &&str)| {
            self.comparisons.set(self.comparisons.get() + 1);
            let rest = self.lines(number..number + 1).strip_prefix(wanted.as_bytes());
            matches!(rest, Some(b"" | b"\n" | b"\r\n")) && self.comparisons.get() <= MAX_COMPARISONS
        };
        start.saturating_add(old.len()) <= self.count() && (start..).zip(old).all(is_at)
    }

    /// The lines that the hunk's last heading may mean. `None` if it has no heading.
    fn under_headings(&self, hunk: &Hunk) -> Result<Option<Vec<usize>>, WriteRefusal> {
        let headings = hunk.headings.iter().take_while(|_| self.comparisons.get() <= MAX_COMPARISONS);
        let meant = headings.map(|it| self.meant_by(it)).collect::<Result<Vec<_>, _>>()?;
        Ok(meant.into_iter().reduce(|outer, inner| {
            let all_under = |&line: &usize| {
                let later = inner[inner.partition_point(|it| *it <= line)..].iter().copied();
                later.take_while(move |it| {
                    self.comparisons.get() <= MAX_COMPARISONS && !self.is_in_later_block(*it, line)
                })
            };
            Vec::from_iter(outer.iter().flat_map(all_under).collect::<BTreeSet<_>>())
        }))
    }

    /// Whether `heading` opens a block, and `line` lies inside a later one, such as the next function.
    fn is_in_later_block(&self, line: usize, heading: usize) -> bool {
        let depth = self.filled_from(heading).next().map_or(0, |it| it.depth);
        let is_deeper = |it: Filled| it.depth > depth;
        // A label, a bracket or a `where` still belongs to the block before it.
        let is_opening = |it: &Filled| {
            it.depth <= depth
                && it.text[0].is_ascii_alphabetic()
                && it.text.iter().any(|it| b" (".contains(it))
                && !it.text.starts_with(b"where ")
        };
        self.filled_from(heading + 1).find(|it| it.text != b"{").is_some_and(is_deeper)
            && self.filled_from(line).next().is_some_and(is_deeper)
            && self.filled_from(heading + 1).take_while(|it| it.number < line).any(|it| is_opening(&it))
    }

    fn is_blank_from(&self, line: usize) -> bool {
        self.filled_from(line).next().is_none()
    }

    fn filled_from(&self, line: usize) -> impl Iterator<Item = Filled<'a>> {
        let numbers = (line..self.count()).take_while(|_| self.comparisons.get() <= MAX_COMPARISONS);
        numbers.filter_map(|number| {
            self.comparisons.set(self.comparisons.get() + 1);
            let whole = self.lines(number..number + 1).trim_ascii_end();
            let text = whole.trim_ascii_start();
            (!text.is_empty()).then_some(Filled { number, depth: whole.len() - text.len(), text })
        })
    }

    /// The lines that are `heading`, or else those that start with it, or else those that hold it.
    fn meant_by(&self, heading: &str) -> Result<Vec<usize>, WriteRefusal> {
        type Likeness = fn(&[u8], &[u8]) -> bool;
        let likenesses: [Likeness; 3] =
            [<[u8]>::eq, <[u8]>::starts_with, |line, heading| memmem::find(line, heading).is_some()];
        let lines_with = |is_like: Likeness| {
            self.comparisons.set(self.comparisons.get() + self.count() as u64);
            let is_meant = |line: &usize| is_like(self.lines(*line..line + 1).trim_ascii(), heading.as_bytes());
            (0..self.count()).filter(is_meant).collect::<Vec<_>>()
        };
        likenesses.into_iter().map(lines_with).find(|it| !it.is_empty()).ok_or_else(|| {
            let message = format!("names a line that is not there, {:?}; mend its `@@`", shorten(heading, 200));
            WriteRefusal::new(Reason::MatchNotFound, message)
        })
    }

    fn why_not_one(&self, places: &[usize], old: &[&str]) -> WriteRefusal {
        if places.is_empty() {
            let sought: String = old.iter().flat_map(|line| [line, "\n"]).collect();
            let is_elsewhere = !old.is_empty() && (0..self.count()).any(|start| self.has_at(start, old));
            let misses = if is_elsewhere {
                Vec::new()
            } else {
                near_miss::find(&self.document.text(), &sought, near_miss::Start::OfALine)
            };
            let advice = match misses.first().and_then(|it| it.difference.as_deref()) {
                _ if old.is_empty() => "it has no context, and the file has no such line",
                _ if is_elsewhere => "its lines are there, but not where its `@@` or `*** End of File` says",
                nearest => nearest.unwrap_or("nothing like it is there, so read the file again"),
            };
            return WriteRefusal::new(Reason::MatchNotFound, format!("was not found; {advice}"))
                .with_matches(0, misses);
        }
        let candidate =
            |start: &usize| Candidate { start_line: start + 1, end_line: start + old.len().max(1), difference: None };
        let listed: Vec<_> = places.iter().take(MAX_LISTED_PLACES).map(candidate).collect();
        let message = format!("fits {} places{}; give it more context", places.len(), naming_lines(&listed));
        WriteRefusal::new(Reason::MultipleMatches, message).with_matches(places.len(), listed)
    }

    fn splice(&self, placed: &[Placed], line_ends: LineEnds) -> Result<Vec<u8>, WriteRefusal> {
        let (mut body, mut copied) = (Vec::with_capacity(self.body.len()), 0);
        for it in placed {
            let (hunk, changed) = (it.hunk, it.changed());
            if changed.start < copied {
                let message = format!("overlaps another at line {}; join them into one", changed.start + 1);
                return Err(about(it.index, WriteRefusal::new(Reason::OverlappingEdits, message)));
            }
            body.extend(self.lines(copied..changed.start));
            let end = if line_ends == LineEnds::OfFile { self.line_end(it) } else { b"\n" };
            let mut number = changed.start;
            for (mark, text) in hunk.core().1 {
                match mark {
                    Mark::Context => body.extend(self.lines(number..number + 1)),
                    Mark::Removed => {}
                    Mark::Added => {
                        let is_open = body.last().is_some_and(|last| *last != b'\n');
                        body.extend([if is_open { end } else { &[] }, text.as_bytes(), end].concat());
                    }
                }
                number += usize::from(*mark != Mark::Added);
            }
            let last_kept = hunk.core().1.iter().rfind(|it| it.0 != Mark::Removed);
            let has_newline = hunk.ends_in_newline.unwrap_or(self.body.last().is_none_or(|last| *last == b'\n'));
            if changed.end == self.count() && last_kept.is_some_and(|it| it.0 == Mark::Added) && !has_newline {
                body.truncate(body.len() - end.len());
            }
            copied = changed.end;
        }
        body.extend(self.lines(copied..self.count()));
        Ok(body)
    }

    /// A hunk that has a CR spells its line ends itself. Any other takes those of the lines that it matched.
    fn line_end(&self, Placed { hunk, start, .. }: &Placed) -> &'static [u8] {
        let is_crlf = self.document.crlf || is_wholly_crlf(self.lines(*start..start + hunk.old_lines().count()));
        if is_crlf && !hunk.lines.iter().any(|it| it.1.ends_with('\r')) { b"\r\n" } else { b"\n" }
    }
}
