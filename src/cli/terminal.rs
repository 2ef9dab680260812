//! Writing for a person. Whatever came from a cell, a file or a validator stays text.

use std::fmt::{Display, Write as _};
use std::io::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::util::shorten;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Styled text. Its only escape sequences are those of the styles.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn put(&mut self, style: Style, text: impl Display) -> &mut Self {
        let _ = write!(self.0, "{style}{}{style:#}", inert(&text.to_string()));
        self
    }

    pub fn line(&mut self, style: Style, text: impl Display) -> &mut Self {
        self.put(style, text).0.push('\n');
        self
    }

    /// Each line of `text` after `margin`.
    pub fn indented(&mut self, margin: &str, style: Style, text: &str) -> &mut Self {
        for line in text.trim_end().lines() {
            self.put(DIM, margin).line(style, line);
        }
        self
    }

    /// One empty line, unless the page is empty or has just had one.
    pub fn gap(&mut self) -> &mut Self {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
        self
    }

    pub fn diff(&mut self, diff: &str) -> &mut Self {
        for line in diff.lines() {
            let style = match line.as_bytes() {
                [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] => BOLD,
                [b'@', ..] => CYAN,
                [b'+', ..] => GREEN,
                [b'-', ..] => RED,
                _ => PLAIN,
            };
            self.line(style, line);
        }
        self
    }

    /// In colour on a terminal; plain in a pipe or under `NO_COLOR`. A closed pipe is no error.
    pub fn print(&self) {
        let _ = anstream::stdout().lock().write_all(self.0.as_bytes());
    }
}

pub fn print_json(document: &impl Serialize) {
    let text = serde_json::to_string_pretty(document).unwrap_or_default();
    let _ = writeln!(std::io::stdout().lock(), "{text}");
}

pub fn print_error(message: &str) {
    let mut page = Page::default();
    page.put(RED.bold(), "error: ").line(PLAIN, message);
    let _ = anstream::stderr().lock().write_all(page.0.as_bytes());
}

/// `text` with the characters that steer a terminal, or reorder what it shows, spelt out.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || character.is_control() && !matches!(character, '\n' | '\t') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

pub fn one_line(text: &str, bytes: usize) -> String {
    shorten(&inert(&text.split_whitespace().collect::<Vec<_>>().join(" ")), bytes)
}
