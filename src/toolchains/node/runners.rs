//! Jest, Vitest, Mocha and Node's own runner. Each prints a name, a message, then a stack.

use crate::toolchains::TestSummary;
use crate::toolchains::output::collector::FAILED_TESTS;
use crate::toolchains::output::text::{FailingTest, Position, count, counts};
use crate::toolchains::output::{Collector, Parser};

const VITESTS_HEADING: &str = " FAIL  ";

#[derive(Default)]
pub struct Runners {
    /// Mocha and Node name a failure twice. Only the list at the end has its message.
    list: Option<List>,
    failure: Option<FailingTest>,
    /// Vitest heads one error with the names of all the tests that had it. These came before the name of `failure`.
    sharers: Vec<String>,
    follows_vitests_heading: bool,
    stage: Stage,
    /// The suite that Node began last.
    suite: String,
}

#[derive(Clone, Copy, PartialEq)]
enum List {
    Mocha,
    Node,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    /// Mocha gives each enclosing suite a line, and ends the name with a colon.
    Name,
    #[default]
    Message,
    Stack,
}

impl Parser for Runners {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let is_heading = line.starts_with(VITESTS_HEADING);
        let shares_error = std::mem::replace(&mut self.follows_vitests_heading, is_heading) && is_heading;
        if shares_error && self.sharers.len() < FAILED_TESTS {
            self.sharers.extend(self.failure.take().map(|it| it.name));
            self.failure = self.opening(line).map(FailingTest::named);
        } else if let Some(counted) = tally(line) {
            self.end(found);
            found.tests(counted);
            self.list = line.ends_with(" failing").then_some(List::Mocha);
        } else if let Some(name) = line.strip_prefix("▶ ") {
            name.clone_into(&mut self.suite);
        } else if let Some((name, _)) = line.strip_prefix("✔ ").and_then(|it| it.rsplit_once(" (")) {
            if name != self.suite && line.ends_with("ms)") {
                found.passed_by_name(name);
            }
        } else if line == "✖ failing tests:" {
            self.list = Some(List::Node);
        } else if let Some(name) = self.opening(line) {
            self.end(found);
            let is_unfinished = self.list == Some(List::Mocha) && !name.ends_with(':');
            self.stage = if is_unfinished { Stage::Name } else { Stage::Message };
            // Jest heads what a test logged in the same way.
            self.failure = (name != "Console").then(|| FailingTest::named(name.trim_end_matches(':')));
        } else if let Some(failure) = &mut self.failure {
            let text = line.trim_start();
            if self.stage == Stage::Name {
                self.stage = if text.ends_with(':') || text.is_empty() { Stage::Message } else { Stage::Name };
                *failure = FailingTest::named(format!("{} {}", failure.name, text.trim_end_matches(':')).trim_end());
            } else if let Some(frame) = text.strip_prefix("at ").or_else(|| text.strip_prefix("❯ ")) {
                self.stage = Stage::Stack;
                let place = Position::parse_frame(frame.trim_end_matches(" {")).filter(|place| found.is_inside(place));
                failure.place = failure.place.take().or(place);
            } else if is_source_excerpt(text) || text.starts_with("⎯⎯⎯") || line.starts_with("test at ") {
                self.stage = Stage::Stack;
            } else if self.stage == Stage::Message {
                failure.push(line);
            }
        }
    }

    fn end(&mut self, found: &mut Collector) {
        if let Some(failure) = self.failure.take() {
            for name in self.sharers.drain(..) {
                found.failure(FailingTest { name, ..failure.clone() });
            }
            found.failure(failure);
        }
    }
}

impl Runners {
    /// The name of the failed test that `line` starts to describe.
    fn opening<'a>(&self, line: &'a str) -> Option<&'a str> {
        match self.list {
            Some(List::Node) => {
                line.strip_prefix("✖ ").map(|rest| rest.rsplit_once(" (").map_or(rest, |(name, _)| name))
            }
            Some(List::Mocha) => {
                let (number, name) = line.strip_prefix("  ")?.split_once(") ")?;
                number.parse::<u32>().ok().map(|_| name)
            }
            None => line.strip_prefix("  ● ").or_else(|| line.strip_prefix(VITESTS_HEADING)),
        }
    }
}

/// Reads `✔ NAME (1.5ms)`, in which the time may be missing.
pub fn test_result(line: &str) -> Option<(&str, bool)> {
    let (mark, rest) = line.split_once(' ').filter(|(mark, _)| ["✔", "✓", "✖", "✕", "×"].contains(mark))?;
    let name = rest.rsplit_once(" (").filter(|it| it.1.ends_with("s)")).map_or(rest, |it| it.0);
    Some((name, ["✔", "✓"].contains(&mark)))
}

fn tally(line: &str) -> Option<TestSummary> {
    let text = line.trim_start();
    if let Some(rest) = text.strip_prefix("Tests: ").or_else(|| text.strip_prefix("Tests  ")) {
        return counts(&rest.replace("expected fail", "xfailed"))
            .or_else(|| ["0 total", "no tests"].contains(&rest.trim()).then(TestSummary::default));
    }
    if text.starts_with("No tests found") || text.starts_with("No test files found") {
        return Some(TestSummary::default());
    }
    let mut words = text.split(' ');
    match (words.next()?, words.next()?, words.next()) {
        ("ℹ", word, Some(number)) => count(word, number.parse().ok()?),
        (number, word @ ("passing" | "failing" | "pending"), time) if time.is_none_or(|it| it.starts_with('(')) => {
            count(word, number.parse().ok()?)
        }
        _ => None,
    }
}

/// Such as `> 4 |   test(…`.
fn is_source_excerpt(text: &str) -> bool {
    let gutter = text.trim_start_matches("> ").split_once('|');
    gutter.is_some_and(|(number, _)| number.trim().parse::<u32>().is_ok())
}
