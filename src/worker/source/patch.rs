//! Changes to a text, which are gathered in any order and then applied at once.

use std::borrow::Cow;

use oxc_span::Span;

use super::rewrite::{Origins, Rewrite};

type Text = Cow<'static, str>;

/// What comes first among the changes at one offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Hoist,
    Close,
    EndStatement,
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

    /// Puts `text` before everything else, though an error in it is about `origin`.
    pub fn hoist(&mut self, text: impl Into<Text>, origin: u32) {
        self.add(0, Turn::Hoist, text.into(), origin);
    }

    fn add(&mut self, offset: u32, turn: Turn, text: Text, origin: u32) {
        self.changes.push(Change { span: Span::empty(offset), turn, text, origin });
    }

    /// The changed `text` between `head` and `tail`.
    pub fn apply(self, head: &str, text: &str, tail: &str) -> (String, Origins) {
        let mut changes: Vec<_> = (0isize..).zip(self.changes).collect();
        let closes = |turn| turn == Turn::Close;
        changes.sort_by_key(|(order, it)| (it.span.start, it.turn, if closes(it.turn) { -order } else { *order }));

        let mut out = Rewrite::new(head, text);
        for (_, change) in changes {
            if change.span.start >= out.cursor() {
                out.copy_to(change.span.start);
                out.write_about(change.origin, &change.text);
                out.skip_to(change.span.end);
            }
        }
        out.finish(tail)
    }
}
