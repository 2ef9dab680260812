//! Changes to a text that remember where each byte came from.

use std::borrow::Cow;

use oxc_span::Span;

type Text = Cow<'static, str>;

/// What comes first among the changes at one offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Close,
    EndStatement,
    CloseStatement,
    Open,
    Replace,
}

struct Change {
    span: Span,
    turn: Turn,
    text: Text,
    /// The offset that an error inside the new text is about.
    origin: u32,
}

/// Wrappers nest in the order that they are added, the outermost first.
#[derive(Default)]
pub struct Patch {
    changes: Vec<Change>,
}

impl Patch {
    pub fn erase(&mut self, span: Span) {
        self.replace(span, "");
    }

    /// Also drops every other change inside `span`.
    pub fn replace(&mut self, span: Span, text: impl Into<Text>) {
        self.changes.push(Change { span, turn: Turn::Replace, text: text.into(), origin: span.start });
    }

    pub fn insert(&mut self, offset: u32, text: impl Into<Text>) {
        self.add(offset, Turn::Open, text.into(), offset);
    }

    pub fn end_statement(&mut self, offset: u32, text: &'static str) {
        self.add(offset, Turn::EndStatement, text.into(), offset);
    }

    pub fn wrap(&mut self, span: Span, open: impl Into<Text>, close: impl Into<Text>, origin: u32) {
        self.add(span.start, Turn::Open, open.into(), origin);
        self.add(span.end, Turn::Close, close.into(), origin);
    }

    /// As [`Self::wrap`], but the wrapper also takes in a semicolon that is added to the statement.
    pub fn wrap_statement(&mut self, span: Span, open: impl Into<Text>, close: impl Into<Text>) {
        self.add(span.start, Turn::Open, open.into(), span.start);
        self.add(span.end, Turn::CloseStatement, close.into(), span.start);
    }

    fn add(&mut self, offset: u32, turn: Turn, text: Text, origin: u32) {
        self.changes.push(Change { span: Span::empty(offset), turn, text, origin });
    }

    /// The changed `text` between `head` and `tail`.
    pub fn apply(self, head: &str, text: &str, tail: &str) -> (String, Origins) {
        let mut changes: Vec<_> = (0isize..).zip(self.changes).collect();
        let closes = |turn| matches!(turn, Turn::Close | Turn::CloseStatement);
        changes.sort_by_key(|(order, it)| (it.span.start, it.turn, if closes(it.turn) { -order } else { *order }));

        let (mut code, mut pieces, mut copied) = (head.to_owned(), Vec::new(), 0);
        let mut append = |piece: &str, origin: Origin| {
            pieces.push((code.len(), origin));
            code.push_str(piece);
        };
        for (_, change) in changes {
            let Some(kept) = text.get(copied as usize..change.span.start as usize) else { continue };
            append(kept, Origin::CopiedFrom(copied));
            append(&change.text, Origin::About(change.origin));
            copied = change.span.end;
        }
        append(&text[copied as usize..], Origin::CopiedFrom(copied));
        append(tail, Origin::Wrapper);
        (code, Origins(pieces))
    }
}

#[derive(Clone, Copy)]
enum Origin {
    CopiedFrom(u32),
    About(u32),
    Wrapper,
}

/// Where each piece of a patched text starts, and where it came from.
pub struct Origins(Vec<(usize, Origin)>);

impl Origins {
    /// `None` for the head and the tail.
    pub fn of(&self, offset: usize) -> Option<u32> {
        match self.0[self.0.partition_point(|&(start, _)| start <= offset).checked_sub(1)?] {
            (start, Origin::CopiedFrom(origin)) => Some(origin + (offset - start) as u32),
            (_, Origin::About(origin)) => Some(origin),
            (_, Origin::Wrapper) => None,
        }
    }
}
