//! CMake's errors, and CTest's results.

use crate::toolchains::output::text::{FailingTest, Position};
use crate::toolchains::output::{Collector, Parser};
use crate::toolchains::{Severity, TestSummary};

/// Reads `CMake Error at PLACE (COMMAND):`, and the indented text beneath.
#[derive(Default)]
pub struct Configuring(Option<FailingTest>);

impl Parser for Configuring {
    fn line(&mut self, line: &str, found: &mut Collector) {
        match &mut self.0 {
            Some(error) if line.starts_with(' ') => error.push(line.trim_start()),
            _ => {
                self.end(found);
                let place = line
                    .strip_prefix("CMake Error at ")
                    .map(|it| it.split(" (").next().unwrap_or(it).trim_end_matches(':'));
                self.0 = place.map(|it| FailingTest { place: Position::parse(it), ..FailingTest::default() });
            }
        }
    }

    fn end(&mut self, found: &mut Collector) {
        if let Some(error) = self.0.take() {
            found.diagnostic(Severity::Error, None, &error.message, error.place);
        }
    }
}

#[derive(Default)]
pub struct Ctest {
    failure: Option<FailingTest>,
}

impl Parser for Ctest {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let none = TestSummary::default();
        if let Some((name, ending)) = result(line) {
            self.end(found);
            if ending == "Passed" {
                found.tests(TestSummary { passed: 1, ..none });
            } else if ending == "Skipped" || ending.ends_with("(Disabled)") {
                found.tests(TestSummary { ignored: 1, ..none });
            } else {
                found.tests(TestSummary { failed: 1, ..none });
                self.failure.insert(FailingTest::named(name)).push(&ending);
            }
        } else if line == "No tests were found!!!" {
            found.tests(none);
        } else if line.trim_start().starts_with("Start ") || line.contains("% tests passed") {
            self.end(found);
        } else if let Some(failure) = &mut self.failure {
            failure.push(line);
            let mut places = line.split(": ").filter_map(|it| Position::parse(it.trim_end_matches(':')));
            failure.place = failure.place.take().or_else(|| places.find(|it| found.is_inside(it)));
        }
    }

    fn end(&mut self, found: &mut Collector) {
        if let Some(failure) = self.failure.take() {
            found.failure(failure);
        }
    }
}

/// Reads `2/4 Test #2: NAME .....***Failed    0.01 sec`.
fn result(line: &str) -> Option<(&str, String)> {
    let (progress, rest) = line.trim_start().split_once(" Test ")?;
    progress.split_once('/')?.1.parse::<u32>().ok()?;
    let (name, rest) = rest.split_once(": ")?.1.split_once(" ..")?;
    let (ending, _time) = rest.strip_suffix(" sec")?.rsplit_once(' ')?;
    Some((name, ending.trim_start_matches('.').replace("***", " ").trim().trim_end_matches(':').to_owned()))
}
