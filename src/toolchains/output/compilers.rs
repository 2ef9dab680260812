//! Diagnostics as compilers and linters print them: rustc, Cargo, ruff, mypy, pyright, go vet, gcc, tsc and ESLint.

use super::text::{FailingTest, Position};
use super::{Collector, Parser};
use crate::toolchains::Severity;

#[derive(Default)]
pub struct Compilers {
    /// A heading whose place may be on the next line.
    heading: Option<Heading>,
    /// The last line that was not indented. ESLint names a file so, and lists its problems beneath.
    margin: String,
    /// The lines are those beneath a new diagnostic of rustc's.
    in_excerpt: bool,
}

struct Heading {
    severity: Severity,
    code: Option<String>,
    body: FailingTest,
    /// It is a diagnostic even if no ` --> PLACE` follows.
    stands_alone: bool,
}

impl Parser for Compilers {
    fn line(&mut self, line: &str, found: &mut Collector) {
        if let Some(heading) = &mut self.heading {
            if let Some(place) = line.trim_start().strip_prefix("--> ").and_then(Position::parse) {
                heading.body.place = Some(place);
                self.in_excerpt = self.report(found);
                return;
            }
            // tsc explains an error on indented lines.
            if heading.body.place.is_some() && line.starts_with("  ") && pyright(line).is_none() {
                return heading.body.push(line);
            }
        }
        self.end(found);
        self.in_excerpt &= !line.is_empty() && heading(line).is_none();
        if let Some(help) = help(line).filter(|_| self.in_excerpt) {
            found.explain(help);
        } else if line.starts_with([' ', '\t']) {
            self.heading = pyright(line);
            eslint(line, &self.margin, found);
        } else if line.len() < 10_000 {
            line.clone_into(&mut self.margin);
            if one_line(line, found).is_none() {
                self.heading = tsc(line).or_else(|| heading(line));
            }
        }
    }

    fn end(&mut self, found: &mut Collector) {
        self.report(found);
    }
}

impl Compilers {
    /// Says whether the heading was a new diagnostic.
    fn report(&mut self, found: &mut Collector) -> bool {
        let Some(Heading { severity, code, body, stands_alone }) = self.heading.take() else { return false };
        let is_one = body.place.is_some() || stands_alone && !is_tally(&body.message);
        is_one && found.diagnostic(severity, code.as_deref(), &body.message, body.place)
    }
}

/// Reads rustc's `help: TEXT`, which may follow a gutter and the marks beneath an excerpt.
fn help(line: &str) -> Option<&str> {
    Some(line.trim_start_matches([' ', '|', '=', '^', '-'])).filter(|it| it.starts_with("help: "))
}

/// Reads `  FILE:LINE:COLUMN - error: TEXT`.
fn pyright(line: &str) -> Option<Heading> {
    let (place, rest) = line.strip_prefix("  ")?.split_once(" - ")?;
    let mut heading = heading(rest)?;
    heading.body.place = Some(Position::parse(place)?);
    Some(heading)
}

/// Whether `message` only sums up diagnostics or failed tests that were given before it.
pub fn is_tally(message: &str) -> bool {
    let starts =
        ["could not compile", "aborting due to", "build failed", "test failed", "test run failed", "doctest failed"];
    let holds = [") generated ", " target failed:", " targets failed:", " warning emitted", " warnings emitted"];
    starts.iter().any(|start| message.starts_with(start)) || holds.iter().any(|part| message.contains(part))
}

/// Reads `error: TEXT`, `warning[CODE]: TEXT` or `error CODE: TEXT`.
fn labelled(text: &str) -> Option<(Severity, Option<&str>, &str)> {
    let (label, message) = text.split_once(": ")?;
    let (word, code) = label.split_once(['[', ' ']).map_or((label, None), |(word, code)| (word, Some(code)));
    let severity = match word {
        "error" | "fatal" => Severity::Error,
        "warning" => Severity::Warning,
        _ => return None,
    };
    let code = code.map(|code| code.trim_end_matches(']')).filter(|code| *code != "error");
    code.is_none_or(|code| !code.contains(' ')).then_some((severity, code, message))
}

/// Reads ruff's `F401 [*] TEXT` or `invalid-syntax: TEXT`.
fn coded(text: &str) -> Option<(&str, &str)> {
    let (first, message) = text.split_once(' ')?;
    let digits = first.trim_start_matches(|it: char| it.is_ascii_uppercase());
    let is_number = digits.len() >= 3 && digits.len() < first.len() && digits.bytes().all(|it| it.is_ascii_digit());
    let named = first.strip_suffix(':').filter(|name| ["invalid-syntax", "unformatted"].contains(name));
    Some((named.or(is_number.then_some(first))?, message.trim_start_matches("[*] ")))
}

fn heading(line: &str) -> Option<Heading> {
    let by_label = labelled(line);
    let (severity, code, message) =
        by_label.or_else(|| coded(line).map(|(code, text)| (Severity::Error, Some(code), text)))?;
    let mut body = FailingTest::default();
    body.push(message);
    Some(Heading { severity, code: code.map(str::to_owned), body, stands_alone: by_label.is_some() })
}

/// Reads `FILE(LINE,COLUMN): error CODE: TEXT`.
fn tsc(line: &str) -> Option<Heading> {
    let (place, rest) = line.split_once("): ")?;
    let (file, position) = place.rsplit_once('(')?;
    let (row, column) = position.split_once(',')?;
    let place = Position { file: file.to_owned(), line: Some(row.parse().ok()?), column: Some(column.parse().ok()?) };
    let mut heading = heading(rest)?;
    heading.body.place = Some(place);
    Some(heading)
}

/// Reads `FILE:LINE:COLUMN: TEXT`. Without a column it needs a label, or tracebacks would match.
fn one_line(line: &str, found: &mut Collector) -> Option<()> {
    let (place, text) = Position::parse_prefix(line.strip_prefix("vet: ").unwrap_or(line))?;
    let (severity, code, message) = match (labelled(text), coded(text)) {
        (Some(labelled), _) => labelled,
        _ if place.column.is_none() || text.is_empty() || text.starts_with("note: ") => return None,
        (None, Some((code, message))) => (Severity::Error, Some(code), message),
        (None, None) => (Severity::Error, None, text),
    };
    // Mypy ends with its code.
    let by_mypy = message.strip_suffix(']').and_then(|it| it.rsplit_once("  ["));
    let (message, code) = by_mypy.map_or((message, code), |(message, code)| (message, Some(code)));
    found.diagnostic(severity, code, message, Some(place));
    Some(())
}

/// Reads `  LINE:COLUMN  error  TEXT  RULE`.
fn eslint(line: &str, file: &str, found: &mut Collector) -> Option<()> {
    let mut cells = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
    let (row, column) = cells.next()?.split_once(':')?;
    let (row, column) = (row.parse().ok()?, column.parse().ok()?);
    let severity = match cells.next()? {
        "error" => Severity::Error,
        "warning" => Severity::Warning,
        _ => return None,
    };
    let (message, rule) = (cells.next()?, cells.next());
    found.diagnostic(
        severity,
        rule,
        message,
        Some(Position { file: file.to_owned(), line: Some(row), column: Some(column) }),
    );
    Some(())
}
