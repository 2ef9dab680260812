//! How rustfmt, ruff, black, prettier and gofmt name the files that they would change.

use super::text::Position;
use super::{Collector, Parser};
use crate::toolchains::Severity;

fn unformatted(place: Position, found: &mut Collector) {
    found.diagnostic(Severity::Error, Some("unformatted"), "the formatter would change this", Some(place));
}

#[derive(Default)]
pub struct Formatters;

impl Parser for Formatters {
    fn line(&mut self, line: &str, found: &mut Collector) {
        if let Some(place) = line.strip_prefix("Diff in ").and_then(|rest| rest.strip_suffix(':')) {
            if let Some(place) = Position::parse(&place.replace(" at line ", ":")) {
                unformatted(place, found);
            }
        } else if let Some(file) =
            line.strip_prefix("Would reformat: ").or_else(|| line.strip_prefix("would reformat "))
        {
            unformatted(Position::file(file), found);
        } else if let Some(file) = line.strip_prefix("[warn] ").filter(|rest| has_extension(rest)) {
            unformatted(Position::file(file), found);
        } else if let Some((place, message)) = line.strip_prefix("[error] ").and_then(prettier_error) {
            found.diagnostic(Severity::Error, None, message, Some(place));
        }
    }
}

/// Tells a file's name from the sentences that follow `[warn]` too.
fn has_extension(text: &str) -> bool {
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    extension.starts_with(char::is_alphabetic) && extension.chars().all(char::is_alphanumeric)
}

/// Reads `FILE: TEXT (LINE:COLUMN)`.
fn prettier_error(text: &str) -> Option<(Position, &str)> {
    let (file, rest) = text.split_once(": ")?;
    let (message, position) = rest.strip_suffix(')')?.rsplit_once(" (")?;
    Some((Position::parse(&format!("{file}:{position}"))?, message))
}

#[derive(Default)]
pub struct FileList;

impl Parser for FileList {
    fn line(&mut self, line: &str, found: &mut Collector) {
        // The go command leaves these folders out too.
        if !line.is_empty() && !line.split('/').any(|part| part == "vendor" || part == "testdata") {
            unformatted(Position::file(line), found);
        }
    }
}
