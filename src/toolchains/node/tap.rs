//! TAP, as tape prints it, and Node's runner when its output is no terminal.

use crate::base::shorten;
use crate::toolchains::output::text::{FailingTest, Position, count};
use crate::toolchains::output::{Collector, Parser};

#[derive(Default)]
pub struct Tap {
    failure: Option<FailingTest>,
    /// The key of the YAML block whose value is being read, and that key's indentation.
    field: Option<(Field, usize)>,
    in_block: bool,
    /// The line before was the plan of a test's subtests.
    follows_subtests: bool,
    /// It began as tape does. Other writers of TAP use comments for what went wrong.
    is_tape: bool,
    /// The last comment. Tape names a test in one, and each result after it only by its kind of assertion.
    heading: String,
}

#[derive(Clone, Copy)]
enum Field {
    Error,
    Stack,
    Other,
}

impl Parser for Tap {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let text = line.trim_start_matches(' ');
        if self.in_block {
            return self.block_line(line, text, found);
        }
        if text == "---" && self.failure.is_some() {
            self.in_block = true;
            return;
        }
        self.end(found);
        self.is_tape |= line == "TAP version 13";
        let has_subtests = std::mem::replace(&mut self.follows_subtests, text != line && text.starts_with("1.."));
        if let Some((_, name)) = line.strip_prefix("ok ").and_then(|it| it.split_once(" - ")).filter(|_| !has_subtests)
        {
            found.passed_by_name(name);
        } else if let Some(rest) = text.strip_prefix("not ok ") {
            let name = rest.trim_start_matches(|it: char| it.is_ascii_digit()).trim_start_matches([' ', '-']);
            let is_assertion = !self.heading.is_empty() && !rest.contains(" - ");
            let name = if is_assertion { format!("{}: {name}", self.heading) } else { name.into() };
            self.failure = (!name.contains("# TODO")).then(|| FailingTest::named(&name));
        } else if let Some((word, number)) = line.strip_prefix("# ").and_then(|rest| rest.split_once(' '))
            && let Some(counted) = number.trim().parse().ok().and_then(|number| count(word, number))
        {
            found.tests(counted);
        } else if let Some(totals) = line.strip_prefix("# { total: ").and_then(|it| it.strip_suffix(" }")) {
            let counted = totals.split(", ").filter_map(|it| it.split_once(": "));
            counted.filter_map(|(word, number)| count(word, number.parse().ok()?)).for_each(|it| found.tests(it));
        } else if let Some(comment) = line.strip_prefix("# ").filter(|_| self.is_tape) {
            self.heading = shorten(comment, 200);
        }
    }

    fn end(&mut self, found: &mut Collector) {
        (self.in_block, self.field) = (false, None);
        if let Some(failure) = self.failure.take() {
            found.failure(failure);
        }
    }
}

impl Tap {
    fn block_line(&mut self, line: &str, text: &str, found: &mut Collector) {
        let (Some(failure), indent) = (&mut self.failure, line.len() - text.len()) else { return };
        match self.field.filter(|(_, key_indent)| indent > *key_indent || text.is_empty()) {
            Some((Field::Error, _)) => return failure.push(line),
            Some((Field::Stack, _)) => {
                if let Some(place) = Position::parse_frame(text).filter(|place| found.is_inside(place)) {
                    failure.place = Some(place);
                    self.field = self.field.map(|(_, key_indent)| (Field::Other, key_indent));
                }
                return;
            }
            Some((Field::Other, _)) => return,
            None => {}
        }
        let Some((key, value)) = text.split_once(':') else { return self.end(found) };
        let value = value.trim().trim_matches(['\'', '"']);
        let mut field = Field::Other;
        match (key, value) {
            // A suite fails with its tests, and they have been told already.
            ("failureType", "subtestsFailed") => (self.failure, self.in_block) = (None, false),
            ("error" | "message", "|-" | "|") => field = Field::Error,
            ("error" | "message", _) => failure.push(value),
            ("location", _) => failure.place = Position::parse(value),
            ("stack", _) => field = Field::Stack,
            _ => {}
        }
        self.field = Some((field, indent));
    }
}

pub fn test_result(line: &str) -> Option<(&str, bool)> {
    let numbered = line.strip_prefix("not ").unwrap_or(line).strip_prefix("ok ")?;
    let name = numbered.trim_start_matches(|it: char| it.is_ascii_digit());
    let is_result = name.starts_with("- ") || name != numbered && (name.is_empty() || name.starts_with(' '));
    is_result.then(|| (name.trim_start_matches([' ', '-']), line.starts_with("ok ")))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::toolchains::{Format, Reader, Stream, TestSummary};

    #[test]
    fn the_totals_of_the_tap_package_are_read() {
        let mut reader = Reader::new(&Format::Mixed, Path::new("/project"), Path::new(""));
        reader.line(Stream::Stdout, "# { total: 6, pass: 3, fail: 2, skip: 1 }");
        assert_eq!(reader.finish().findings.test_summary, Some(TestSummary { passed: 3, failed: 2, ignored: 1 }));
    }
}
