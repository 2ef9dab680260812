//! Writing for a person. Whatever came from a cell, a file or a validator stays text.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::sync::Mutex;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::base::lock;
use crate::report::github::{self, Guard};
pub use crate::report::one_line;
use crate::report::{DiffLine, inert};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

// A line can be printed in pieces, so each stream has one guard for the life of the process.
static STDOUT_GUARD: Mutex<Guard> = Mutex::new(Guard::NEW);
static STDERR_GUARD: Mutex<Guard> = Mutex::new(Guard::NEW);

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
            let style = match DiffLine::of(line) {
                DiffLine::File => BOLD,
                DiffLine::Hunk => CYAN,
                DiffLine::Added => GREEN,
                DiffLine::Removed => RED,
                DiffLine::Context => PLAIN,
            };
            self.line(style, line);
        }
        self
    }

    /// In colour on a terminal; plain in a pipe or under `NO_COLOR`.
    pub fn print(&self) {
        report_lost_output(anstream::stdout().lock().write_all(self.guarded(&STDOUT_GUARD).as_bytes()));
    }

    fn print_to_stderr(&self) {
        let _ = anstream::stderr().lock().write_all(self.guarded(&STDERR_GUARD).as_bytes());
    }

    /// The styles go first, or one between two halves of a command would hide it from the guard.
    fn guarded(&self, guard: &Mutex<Guard>) -> Cow<'_, str> {
        if !github::is_running() {
            return Cow::Borrowed(&self.0);
        }
        Cow::Owned(lock(guard).text(&anstream::adapter::strip_str(&self.0).to_string()))
    }
}

pub fn print_json(document: &impl Serialize) {
    let text = serde_json::to_string_pretty(document).unwrap_or_default();
    let text = if github::is_running() { Guard::json(&text) } else { text };
    report_lost_output(writeln!(io::stdout().lock(), "{text}"));
}

/// A closed pipe is no error. The exit status stays the verdict's, so that nobody repeats an effect.
fn report_lost_output(written: io::Result<()>) {
    if let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        print_error(&format!("cannot write the output: {error}; `cellgate log` lists what has run"));
    }
}

pub fn print_error(message: &str) {
    Page::default().put(RED.bold(), "error: ").line(PLAIN, message).print_to_stderr();
}

/// `message` has its own heading, or is the help.
pub fn print_usage_error(message: &str) {
    match message.trim_end().strip_prefix("error: ") {
        Some(cause) => print_error(cause),
        None => Page::default().put(PLAIN, message).print_to_stderr(),
    }
}

pub fn print_warning(message: &str) {
    Page::default().put(YELLOW.bold(), "warning: ").line(PLAIN, message).print_to_stderr();
}

/// The only way past the guard. The runner reads both streams, so JSON can keep stdout to itself.
pub fn print_annotations(annotations: &github::Annotations, beside_json: bool) {
    let _ = if beside_json { write!(io::stderr(), "{annotations}") } else { write!(io::stdout(), "{annotations}") };
}

/// Standard error for traces, which may quote a script.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Page::default().put(PLAIN, String::from_utf8_lossy(bytes)).print_to_stderr();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
