//! Leads an error of the engine's back to the submitted text, and puts names into its message.

use oxc_span::Span;

use super::sites::{Access, CallSite};
use super::{Mistake, Program, RegexLiteral, markers};
use crate::base::shorten;
use crate::cell::Location;

/// How many characters of a line a code frame shows on each side of the place.
const FRAME_REACH: usize = 60;

/// A line and a column in [`Program::code`], as Boa counts them.
pub type Position = (u32, u32);

/// A better message, if there is one, and an offset in the submitted text.
#[derive(Default)]
pub struct Explanation {
    pub message: Option<String>,
    pub offset: Option<usize>,
}

impl Program {
    pub fn submitted(&self) -> &str {
        &self.submitted
    }

    fn text(&self) -> &str {
        &self.submitted[self.body.clone()]
    }

    /// A part of the text that was lowered, as the script has it.
    pub fn written(&self, bytes: std::ops::Range<usize>) -> Option<String> {
        self.marked.get(bytes).map(markers::without_markers)
    }

    /// The code at `span`, short and on one line.
    pub fn quote(&self, span: Span) -> String {
        let lines = span.source_text(self.text()).lines().map(str::trim);
        shorten(&lines.collect::<String>(), 80)
    }

    pub fn submitted_offset(&self, offset: u32) -> usize {
        self.body.start + offset as usize
    }

    fn origin(&self, (line, column): Position) -> Option<u32> {
        let start = line_starts(&self.code, true).nth((line as usize).checked_sub(1)?)?;
        let (index, _) = self.code[start..].char_indices().nth((column as usize).checked_sub(1)?)?;
        self.origins[1].of(self.origins[0].of(start + index)? as usize)
    }

    fn call_at(&self, offset: u32) -> Option<&CallSite> {
        self.sites.calls.iter().filter(|call| holds(call.reach, offset)).min_by_key(|call| call.reach.size())
    }

    fn access_at(&self, offset: u32) -> Option<&Access> {
        self.sites.accesses.iter().filter(|it| holds(it.reach, offset)).min_by_key(|it| it.reach.size())
    }

    /// Boa places a call at its opening bracket.
    fn call_opened_at(&self, offset: u32) -> Option<&CallSite> {
        let between = |call: &CallSite| self.text().get(call.callee.end as usize..offset as usize);
        self.call_at(offset).filter(|call| between(call).is_some_and(|between| !between.contains('(')))
    }

    /// The place to show for a frame of a stack trace.
    pub fn frame_offset(&self, position: Position) -> Option<usize> {
        let offset = self.origin(position)?;
        Some(self.submitted_offset(self.call_opened_at(offset).map_or(offset, |call| call.shown_at)))
    }

    fn explanation(&self, (message, offset): (String, u32)) -> Explanation {
        Explanation { message: Some(message), offset: Some(self.submitted_offset(offset)) }
    }

    /// Explains an error that the engine raised at `position` in the script's own code.
    pub fn explain(&self, message: &str, position: Position) -> Explanation {
        let origin = self.origin(position);
        let named = if is_about_nothing(message) {
            self.missing_object(origin)
                .or_else(|| self.unfit_argument(origin))
                .or_else(|| self.unmatched_pattern(origin))
        } else if is_about_iteration(message) {
            self.unfit_argument(origin).or_else(|| self.unmatched_pattern(origin))
        } else if is_about_calling(message) {
            let what = if message.contains("constructor") { "constructor" } else { "function" };
            let call = origin.and_then(|offset| self.call_at(offset));
            call.map(|call| (format!("{} is not a {what}", self.quote(call.callee)), call.shown_at))
        } else if let Some(name) = message.strip_suffix(" is not defined") {
            self.undefined_name(name, origin)
        } else if message.contains("uninitialized binding") {
            self.used_too_early(origin)
        } else {
            None
        };
        named.map_or_else(
            || Explanation { message: None, offset: self.frame_offset(position) },
            |it| self.explanation(it),
        )
    }

    /// Explains an error in the parameters of `function`, which have no position, from that of its caller.
    pub fn explain_parameters(&self, message: &str, function: &str, caller: Position) -> Option<Explanation> {
        let call = self.origin(caller).and_then(|offset| self.call_at(offset));
        let mut patterns = self.sites.patterns.iter();
        let pattern = match self.sites.bindings.iter().find(|it| it.name.source_text(self.text()) == function) {
            _ if !is_about_nothing(message) && !is_about_iteration(message) => None,
            Some(binding) => patterns.find(|pattern| pattern.start > binding.name.start),
            None => patterns.find(|pattern| call.is_some_and(|call| holds(call.reach, pattern.start))),
        };
        pattern.map(|&pattern| self.explanation(self.mismatch(pattern)))
    }

    /// Explains what Boa's parser refused although oxc's had accepted it.
    pub fn explain_syntax(&self, message: &str) -> Mistake {
        let (problem, place) = message.rsplit_once(" at line ").unwrap_or((message, ""));
        let position = place.split_once(", col ").and_then(|(line, column)| line.parse().ok().zip(column.parse().ok()));
        let offset = position.and_then(|position| self.origin(position)).map(|offset| self.submitted_offset(offset));
        Mistake { message: format!("SyntaxError: {problem}"), offset }
    }

    pub fn explain_regex(&self, problem: &str, literal: &RegexLiteral) -> Mistake {
        let offset = self.origins[1].of(literal.offset as usize).map(|offset| self.submitted_offset(offset));
        Mistake { message: format!("SyntaxError: {problem}"), offset }
    }

    /// The names that the script declares.
    pub fn declared_names(&self) -> impl Iterator<Item = &str> {
        self.sites.bindings.iter().map(|binding| binding.name.source_text(self.text()))
    }

    fn missing_object(&self, origin: Option<u32>) -> Option<(String, u32)> {
        let access =
            self.access_at(origin?).filter(|it| self.function_of(origin) == self.sites.function_at(it.object.end))?;
        let (object, property) = (self.quote(access.object), self.quote(access.property));
        let verb = if access.is_write { "set" } else { "read" };
        Some((format!("{object} is undefined or null, so `{property}` cannot be {verb} on it"), access.property.start))
    }

    /// A built-in has no frame of its own, so its errors lie at its call.
    fn unfit_argument(&self, origin: Option<u32>) -> Option<(String, u32)> {
        let call = self.call_opened_at(origin?)?;
        let call_text = self.quote(Span::new(call.callee.start, call.reach.end));
        Some((format!("{call_text} was given undefined, null or a value of the wrong kind"), call.shown_at))
    }

    fn unmatched_pattern(&self, origin: Option<u32>) -> Option<(String, u32)> {
        let function = self.function_of(origin);
        let pattern = self.sites.patterns.iter().find(|pattern| self.sites.function_at(pattern.start) == function)?;
        Some(self.mismatch(*pattern))
    }

    fn mismatch(&self, pattern: Span) -> (String, u32) {
        (format!("{} was given undefined, null or a value of another shape", self.quote(pattern)), pattern.start)
    }

    /// Boa says the same of a variable that a function reads before its declaration has run.
    fn undefined_name(&self, name: &str, origin: Option<u32>) -> Option<(String, u32)> {
        let mentions = || self.sites.mentions(name, self.text());
        match self.likeliest(mentions().filter(|it| self.sites.binding_of(*it, self.text()).is_none()), origin) {
            Some(unbound) => Some((format!("{name} is not defined"), unbound.start)),
            None => self.likeliest(mentions(), origin).map(|reference| self.too_early(reference)),
        }
    }

    fn too_early(&self, reference: Span) -> (String, u32) {
        (format!("{} is used before its declaration has run", self.quote(reference)), reference.start)
    }

    fn used_too_early(&self, origin: Option<u32>) -> Option<(String, u32)> {
        let function = self.function_of(origin);
        let here = self.sites.references.iter().copied().filter(|it| self.sites.function_at(it.start) == function);
        let ready_at = |reference: Span| self.sites.binding_of(reference, self.text())?.ready_at;
        let ahead = here.clone().filter(|&it| ready_at(it).is_some_and(|ready_at| ready_at > it.start));
        // Or else the function ran too early, and the last outer name to get its value is to blame.
        let outer =
            here.filter(|&it| ready_at(it).is_some_and(|at| function.is_some_and(|function| at <= function.start)));
        self.likeliest(ahead, origin).or_else(|| outer.max_by_key(|&it| ready_at(it))).map(|it| self.too_early(it))
    }

    fn function_of(&self, origin: Option<u32>) -> Option<Span> {
        self.sites.function_at(origin?)
    }

    /// A name has no position of its own, only that of the access, call or function around it.
    fn likeliest(&self, references: impl Iterator<Item = Span>, origin: Option<u32>) -> Option<Span> {
        let function = self.function_of(origin);
        let from = origin.map_or(0, |offset| {
            let starts =
                [self.access_at(offset).map(|it| it.object.start), self.call_at(offset).map(|it| it.callee.start)];
            starts.into_iter().flatten().max().unwrap_or(offset)
        });
        references.min_by_key(|it| (self.sites.function_at(it.start) != function, it.start < from))
    }
}

fn holds(span: Span, offset: u32) -> bool {
    (span.start..span.end).contains(&offset)
}

/// Whether this is one of Boa's ways to say that a value was `undefined` or `null`.
pub fn is_about_nothing(message: &str) -> bool {
    message.contains("'null' or 'undefined'") || message.starts_with("Cannot destructure")
}

pub fn is_about_iteration(message: &str) -> bool {
    message.starts_with("value with type") && message.ends_with("not iterable")
}

fn is_about_calling(message: &str) -> bool {
    ["not a callable function", "not a constructor"].contains(&message)
}

/// Whether this is a message of Boa's that does not say what it is about.
pub fn is_nameless(message: &str) -> bool {
    is_about_nothing(message) || is_about_iteration(message) || is_about_calling(message)
}

/// The language also ends a line at two characters that editors do not.
fn line_starts(text: &str, as_the_language: bool) -> impl Iterator<Item = usize> {
    let ends = text.char_indices().filter(move |&(index, character)| match character {
        '\n' => true,
        '\r' => !text[index + 1..].starts_with('\n'),
        '\u{2028}' | '\u{2029}' => as_the_language,
        _ => false,
    });
    std::iter::once(0).chain(ends.map(|(index, character)| index + character.len_utf8()))
}

/// The number of the line that holds `offset`, and that line's text before it and from it on.
fn split_line(text: &str, offset: usize) -> (usize, &str, &str) {
    let offset = text.floor_char_boundary(offset);
    let (index, start) =
        line_starts(text, false).take_while(|&start| start <= offset).enumerate().last().unwrap_or_default();
    let after = text[offset..].split(['\r', '\n']).next().unwrap_or_default();
    (index + 1, text[start..offset].trim_start_matches('\u{feff}'), after)
}

pub fn locate(text: &str, offset: usize) -> Location {
    let (line, before, _) = split_line(text, offset);
    Location { line: line as u32, column: before.chars().count() as u32 + 1 }
}

/// The line that holds `offset`, with a caret under it.
pub fn code_frame(text: &str, offset: usize) -> String {
    let (line, before, after) = split_line(text, offset);
    let visible = |character: char| if character.is_control() { ' ' } else { character };
    let skipped = before.chars().count().saturating_sub(FRAME_REACH);
    let before: String = "…".chars().take(skipped).chain(before.chars().skip(skipped).map(visible)).collect();
    let after = shorten(&after.chars().take(FRAME_REACH + 1).map(visible).collect::<String>(), FRAME_REACH);
    let (gutter, indent) = (line.to_string().len(), before.chars().count());
    format!("{line} | {before}{after}\n{:gutter$} | {:indent$}^", "", "")
}
