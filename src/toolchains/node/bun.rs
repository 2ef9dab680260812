//! `bun test`, which names a failed test after its error.

use crate::toolchains::TestSummary;
use crate::toolchains::output::text::{FailingTest, Position, count};
use crate::toolchains::output::{Collector, Parser};

#[derive(Default)]
pub struct Bun {
    /// The error that has been printed since the last test ended.
    error: Option<FailingTest>,
    /// They are bun's only if its last line follows.
    counted: Option<TestSummary>,
    /// A long run names its failures again at the end.
    is_repeating: bool,
}

impl Parser for Bun {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let text = line.trim_start();
        if let Some(rest) = line.strip_prefix("(fail) ").filter(|_| !self.is_repeating) {
            let name = rest.rsplit_once(" [").filter(|(_, time)| time.ends_with("s]")).map_or(rest, |(name, _)| name);
            found.failure(FailingTest { name: FailingTest::named(name).name, ..self.error.take().unwrap_or_default() });
        } else if line.starts_with("(pass) ") {
            self.error = None;
        } else if line.ends_with(" tests failed:") {
            self.is_repeating = true;
        } else if line.starts_with("Ran ") && line.contains(" across ") {
            found.tests(self.counted.unwrap_or_default());
            *self = Self::default();
        } else if let Some(counted) = tally(line) {
            counted.add_to(&mut self.counted);
        } else if text == "^" {
            self.error = Some(FailingTest::default());
        } else if let Some(error) = &mut self.error {
            match text.strip_prefix("at ") {
                Some(frame) => {
                    error.place = error.place.take().or(Position::parse_frame(frame).filter(|it| found.is_inside(it)))
                }
                None => error.push(line.strip_prefix("error: ").unwrap_or(line)),
            }
        }
    }
}

/// Reads ` 2 fail`.
fn tally(line: &str) -> Option<TestSummary> {
    let (number, word) = line.strip_prefix(' ')?.trim_start().split_once(' ')?;
    count(word, number.parse().ok()?).filter(|_| !word.starts_with("error"))
}
