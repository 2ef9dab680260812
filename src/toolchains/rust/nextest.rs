//! cargo-nextest, which shows each failed test's output indented beneath its result.

use super::libtest::Section;
use crate::toolchains::TestSummary;
use crate::toolchains::output::text::counts;
use crate::toolchains::output::{Collector, Parser};

#[derive(Default)]
pub struct Nextest {
    /// Between a run's first line and its summary, after which the failures are named again.
    is_running: bool,
    section: Option<Section>,
}

impl Parser for Nextest {
    fn line(&mut self, line: &str, found: &mut Collector) {
        if line.starts_with("    Starting ") && line.contains(" across ") {
            self.is_running = true;
        } else if let Some((status, rest)) = result(line).filter(|_| self.is_running) {
            self.end(found);
            if status == "Summary" {
                self.is_running = false;
                found.tests(summary(rest));
            } else if !["PASS", "SKIP", "SLOW", "LEAK", "START"].contains(&status) && !status.starts_with("TRY ") {
                // A count such as `(2/4)` may come first, and then the binary's name.
                let name = rest.split(' ').skip_while(|it| !it.starts_with(char::is_alphabetic)).skip(1);
                self.section = Some(Section::of(&name.collect::<Vec<_>>().join(" ")));
            }
        } else if let Some((section, text)) = self.section.as_mut().zip(line.strip_prefix("    ")) {
            let is_the_harnesses =
                ["running 1 test", "failures:", "test ", "    "].iter().any(|it| text.starts_with(it));
            if !is_the_harnesses || section.has_panicked() {
                section.line(text, found);
            }
        }
    }

    fn end(&mut self, found: &mut Collector) {
        if let Some(section) = self.section.take() {
            section.finish(found);
        }
    }
}

/// The name is the binary's and the test's, without the count before them.
pub fn test_result(line: &str) -> Option<(&str, bool)> {
    let (status, rest) = result(line).filter(|(status, _)| ["PASS", "FAIL"].contains(status))?;
    Some((rest.trim_start_matches(|it: char| !it.is_alphabetic()), status == "PASS"))
}

/// Reads `  STATUS [   0.013s] REST`.
fn result(line: &str) -> Option<(&str, &str)> {
    let (status, rest) = line.trim_start().split_once(" [")?;
    let (time, rest) = rest.split_once("s] ")?;
    time.trim_start_matches(['>', ' ']).parse::<f64>().ok().map(|_| (status, rest))
}

/// Reads `4 tests run: 1 passed, 2 failed, 1 timed out, 3 skipped`. Whatever ran and did not pass has failed.
fn summary(text: &str) -> TestSummary {
    let counted = counts(text).unwrap_or_default();
    let ran = text.split([' ', '/']).next().and_then(|it| it.parse::<u64>().ok()).unwrap_or(0);
    TestSummary { failed: ran.saturating_sub(counted.passed), ..counted }
}
