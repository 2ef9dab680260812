//! HTML in which only literals can be markup: anything computed is escaped on its way in.

use std::fmt::{Display, Write};

use crate::report::inert;

#[derive(Default)]
pub struct Markup(pub(super) String);

impl Markup {
    pub fn raw(&mut self, markup: &'static str) -> &mut Self {
        self.0.push_str(markup);
        self
    }

    /// Safe between tags and inside a quoted attribute.
    pub fn text(&mut self, text: impl Display) -> &mut Self {
        self.0.push_str(&escape(&text.to_string()));
        self
    }

    pub fn open(&mut self, tag: &'static str, class: impl Display) -> &mut Self {
        match escape(&class.to_string()).as_str() {
            "" => drop(write!(self.0, "<{tag}>")),
            class => drop(write!(self.0, "<{tag} class=\"{class}\">")),
        }
        self
    }

    pub fn element(&mut self, tag: &'static str, class: impl Display, text: impl Display) -> &mut Self {
        self.open(tag, class).text(text).raw("</").raw(tag).raw(">")
    }
}

pub fn escape(text: &str) -> String {
    let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
    entities.iter().fold(inert(text), |text, (character, entity)| text.replace(character, entity))
}
