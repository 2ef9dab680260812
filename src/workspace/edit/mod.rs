//! Applying edits to one file's content. Pure: bytes in, bytes or a refusal out.

mod matching;
pub(super) mod near_miss;
#[cfg(test)]
mod tests;

use std::cell::{LazyCell, OnceCell};
use std::ops::Range;

use super::refusal::{Candidate, Reason, WriteRefusal};
use super::text::{Document, Lines, is_wholly_crlf, with_crlf};
use matching::Finder;

pub(super) const MAX_LISTED_PLACES: usize = 1000;

#[derive(Clone, Debug)]
pub enum Edit {
    Anchored { anchor: String, action: Action, new_text: String, selector: Selector },
    Lines { lines: LineRange, new_text: String },
    Append { new_text: String },
}

/// Where the new text goes, relative to the anchor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    InsertAfter,
    InsertBefore,
    Replace,
}

/// Whole lines, counted from 1, with both ends included.
#[derive(Clone, Copy, Debug)]
pub struct LineRange {
    pub first: usize,
    pub last: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Selector {
    pub scope: Option<LineRange>,
    pub pick: Pick,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pick {
    /// There must be one match.
    #[default]
    Only,
    /// The match with this number, counted from 1.
    Occurrence(usize),
    /// Every match, of which there must be this many.
    All(usize),
}

/// Applies `edits`, each resolved against `bytes` as they are. `guarded` says that the caller has
/// shown which revision it read, without which only text that occurs once can anchor an edit.
pub fn apply(bytes: &[u8], edits: &[Edit], guarded: bool, max_bytes: u64) -> Result<Vec<u8>, WriteRefusal> {
    let binary = || WriteRefusal::new(Reason::InvalidEdit, "the file is binary, and only text can be edited");
    let document = Document::decode(bytes).ok_or_else(binary)?;
    let mut planner = Planner {
        document: &document,
        finder: Finder::new(document.body()),
        lines: OnceCell::new(),
        guarded,
        room: max_bytes,
        splices: Vec::new(),
        texts: Vec::new(),
    };
    for (index, edit) in edits.iter().enumerate() {
        planner.add(index, edit).map_err(|refusal| refusal.at_edit(index))?;
    }
    Ok(document.encode(planner.splice()?))
}

struct Splice {
    range: Range<usize>,
    action: Action,
    edit: usize,
    /// An index into [`Planner::texts`].
    text: usize,
}

struct Planner<'a> {
    document: &'a Document<'a>,
    finder: Finder<'a>,
    lines: OnceCell<Lines<'a>>,
    guarded: bool,
    /// How many more bytes of new text the result could hold.
    room: u64,
    splices: Vec<Splice>,
    texts: Vec<Vec<u8>>,
}

impl<'a> Planner<'a> {
    fn add(&mut self, index: usize, edit: &Edit) -> Result<(), WriteRefusal> {
        let body = self.document.body();
        match edit {
            Edit::Lines { lines, new_text } => {
                self.need_revision("replace_range counts lines")?;
                let range = self.span(*lines, lines.last)?;
                let ended = !new_text.is_empty() && !new_text.ends_with('\n') && body[range.clone()].ends_with(b"\n");
                let mut text = if self.document.crlf { with_crlf(new_text) } else { new_text.clone().into_bytes() };
                if ended {
                    text.extend(if body[range.clone()].ends_with(b"\r\n") { &b"\r\n"[..] } else { b"\n" });
                }
                self.texts.push(text);
                self.push(Splice { range, action: Action::Replace, edit: index, text: self.texts.len() - 1 })
            }
            Edit::Append { new_text } => {
                self.texts.push(if self.document.crlf { with_crlf(new_text) } else { new_text.clone().into_bytes() });
                let (range, text) = (body.len()..body.len(), self.texts.len() - 1);
                self.push(Splice { range, action: Action::InsertBefore, edit: index, text })
            }
            Edit::Anchored { anchor, action, new_text, selector } => {
                let places = self.select(anchor, *selector)?;
                let literal = self.texts.len();
                self.texts.extend([new_text.clone().into_bytes(), with_crlf(new_text)]);
                let spells_line_ends = LazyCell::new(|| anchor.contains('\r'));
                for place in places {
                    // Where the anchor's LF stood for CRLF, so does the new text's.
                    let crlf = self.document.crlf || (is_wholly_crlf(&body[place.clone()]) && !*spells_line_ends);
                    let range = match action {
                        Action::InsertBefore => place.start..place.start,
                        Action::InsertAfter => place.end..place.end,
                        Action::Replace => place,
                    };
                    self.push(Splice { range, action: *action, edit: index, text: literal + usize::from(crlf) })?;
                }
                Ok(())
            }
        }
    }

    fn push(&mut self, splice: Splice) -> Result<(), WriteRefusal> {
        let too_large =
            || WriteRefusal::new(Reason::BatchTooLarge, "the edits add more text than limits.file_bytes allows");
        self.room = self.room.checked_sub(self.texts[splice.text].len().max(1) as u64).ok_or_else(too_large)?;
        self.splices.push(splice);
        Ok(())
    }

    /// The places that `selector` picks among the matches of `anchor`.
    fn select(&mut self, anchor: &str, selector: Selector) -> Result<Vec<Range<usize>>, WriteRefusal> {
        if anchor.is_empty() {
            return Err(WriteRefusal::new(
                Reason::InvalidEdit,
                "the text to find is empty; give text that the file holds",
            ));
        }
        let whole = 0..self.document.body().len();
        let scope = selector.scope.map_or(Ok(whole.clone()), |lines| self.span(lines, lines.first))?;
        let selects = selector.scope.is_some() || selector.pick != Pick::Only;
        if !self.guarded && selects && self.finder.places(anchor, whole.clone())?.len() > 1 {
            self.need_revision("the text occurs more than once")?;
        }
        let found = match selector.pick {
            Pick::Only => self.finder.places(anchor, scope.clone())?,
            Pick::Occurrence(_) | Pick::All(_) => self.finder.matches(anchor, scope.clone())?,
        };
        let count = found.len();
        let (reason, message) = match selector.pick {
            Pick::Only if count == 1 => return Ok(found),
            Pick::Occurrence(number) if (1..=count).contains(&number) => return Ok(found[number - 1..number].to_vec()),
            Pick::All(expected) if expected == count => return Ok(found),
            Pick::Only | Pick::Occurrence(_) if count == 0 => return Err(self.not_found(anchor, scope != whole)?),
            Pick::Only => (Reason::MultipleMatches, "lengthen it, or pass occurrence or expected_match_count".into()),
            Pick::Occurrence(number) => (Reason::OccurrenceOutOfRange, format!("there is no occurrence {number}")),
            Pick::All(expected) => (Reason::MatchCountMismatch, format!("expected_match_count is {expected}")),
        };
        let places = self.listed(&found);
        let message = format!("the text occurs {count} times{}; {message}", naming_lines(&places));
        Err(WriteRefusal::new(reason, message).with_matches(count, places))
    }

    fn not_found(&mut self, anchor: &str, scoped: bool) -> Result<WriteRefusal, WriteRefusal> {
        let elsewhere = if scoped { self.finder.matches(anchor, 0..self.document.body().len())? } else { Vec::new() };
        let (message, candidates) = if elsewhere.is_empty() {
            let misses = near_miss::find(&self.document.text(), anchor, near_miss::Start::Anywhere);
            let nearest = misses.first().and_then(|it| it.difference.as_deref());
            let advice = nearest.unwrap_or("nothing like it is there, so read the file again");
            (format!("the text was not found; {advice}"), misses)
        } else {
            let places = self.listed(&elsewhere);
            (format!("the text is outside line_scope{}", naming_lines(&places)), places)
        };
        Ok(WriteRefusal::new(Reason::MatchNotFound, message).with_matches(0, candidates))
    }

    fn listed(&self, places: &[Range<usize>]) -> Vec<Candidate> {
        let candidate = |place: &Range<usize>| Candidate {
            start_line: self.lines().number_at(place.start),
            end_line: self.lines().number_at(place.end - 1),
            difference: None,
        };
        places.iter().take(MAX_LISTED_PLACES).map(candidate).collect()
    }

    /// The bytes of `lines`, of which line `needed` must exist.
    fn span(&self, LineRange { first, last }: LineRange, needed: usize) -> Result<Range<usize>, WriteRefusal> {
        let count = self.lines().count();
        if first == 0 || last < first || needed > count {
            let message = format!("lines {first} to {last} are no range in a file of {count} lines, counted from 1");
            return Err(WriteRefusal::new(Reason::InvalidEdit, message));
        }
        Ok(self.lines().span(first, last))
    }

    fn lines(&self) -> &Lines<'a> {
        self.lines.get_or_init(|| Lines::of(self.document.body()))
    }

    fn need_revision(&self, why: &str) -> Result<(), WriteRefusal> {
        if self.guarded {
            return Ok(());
        }
        let message = format!("{why}, so pass the read_revision from read_files as expected_read_revision");
        Err(WriteRefusal::new(Reason::MissingReadRevision, message))
    }

    fn splice(mut self) -> Result<Vec<u8>, WriteRefusal> {
        let body = self.document.body();
        self.splices.sort_by_key(|splice| (splice.range.start, splice.action));
        let (mut spliced, mut copied, mut previous) = (Vec::with_capacity(body.len()), 0, 0);
        for Splice { range, edit, text, .. } in &self.splices {
            if range.start < copied {
                let (line, earlier, later) =
                    (self.lines().number_at(range.start), previous.min(*edit), previous.max(*edit));
                let message = format!("edits {earlier} and {later} overlap at line {line}; join them into one");
                return Err(WriteRefusal::new(Reason::OverlappingEdits, message).at_edit(later));
            }
            spliced.extend_from_slice(&body[copied..range.start]);
            spliced.extend_from_slice(&self.texts[*text]);
            (copied, previous) = (range.end, *edit);
        }
        spliced.extend_from_slice(&body[copied..]);
        Ok(spliced)
    }
}

pub(super) fn naming_lines(places: &[Candidate]) -> String {
    let numbers: Vec<_> = places.iter().take(10).map(|place| place.start_line.to_string()).collect();
    match places.len() {
        0 => String::new(),
        1 => format!(", at line {}", numbers[0]),
        2..=10 => format!(", at lines {}", numbers.join(", ")),
        _ => format!(", at lines {}, …", numbers.join(", ")),
    }
}
