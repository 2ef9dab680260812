//! `go test`, verbose or not.

use crate::toolchains::TestSummary;
use crate::toolchains::output::collector::FAILED_TESTS;
use crate::toolchains::output::text::{FailingTest, Position, count};
use crate::toolchains::output::{Collector, Parser};

/// Parallel tests beyond this many lose the lines that they logged.
const OPEN_TESTS: usize = 1000;

#[derive(Default)]
pub struct GoTest {
    module: Option<String>,
    /// What each unfinished test has logged, the one that is speaking last.
    logged: Vec<FailingTest>,
    /// The package's failures. Their files have no folder until the package is named, at its end.
    failed: Vec<FailingTest>,
    /// The package's passes. A test whose subtests were all filtered out "passes" too, as only its end tells.
    passed: u64,
    subtests: Subtests,
    speaker: Speaker,
}

/// What is known of the subtests of the test that ended last. Their results follow its own.
#[derive(Clone, Copy, Default, PartialEq)]
enum Subtests {
    #[default]
    Irrelevant,
    NoneYet,
    AllSkipped,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Speaker {
    #[default]
    Nobody,
    Running,
    Failed,
    Panic,
}

impl GoTest {
    pub fn new(module: Option<String>) -> Self {
        Self { module, ..Self::default() }
    }

    fn take_log(&mut self, name: &str) -> FailingTest {
        let index = self.logged.iter().rposition(|test| test.name == name);
        index.map_or_else(|| FailingTest::named(name), |index| self.logged.remove(index))
    }

    fn result(&mut self, outcome: &str, name: &str, found: &mut Collector) {
        let test = self.take_log(name);
        self.speaker = Speaker::Nobody;
        if name.contains('/') && self.subtests != Subtests::Irrelevant {
            self.subtests = if outcome == "skipped" { Subtests::AllSkipped } else { Subtests::Irrelevant };
        } else if !name.contains('/') {
            self.end_subtests(found);
            self.subtests = if outcome == "passed" { Subtests::NoneYet } else { Subtests::Irrelevant };
            match outcome {
                "passed" => self.passed += 1,
                _ => count(outcome, 1).into_iter().for_each(|counted| found.tests(counted)),
            }
        }
        if outcome == "failed" && self.failed.len() < 2 * FAILED_TESTS {
            self.failed.push(test);
            self.speaker = Speaker::Failed;
        } else if outcome == "failed" {
            found.omit();
        }
    }

    /// A test that only holds skipped ones has not run either.
    fn end_subtests(&mut self, found: &mut Collector) {
        if std::mem::take(&mut self.subtests) == Subtests::AllSkipped && self.passed > 0 {
            self.passed -= 1;
            found.tests(TestSummary { passed: 0, failed: 0, ignored: 1 });
        }
    }

    fn end_package(&mut self, package: Option<&str>, found: &mut Collector) {
        self.end_subtests(found);
        let within = self.module.as_deref().zip(package).and_then(|(module, package)| package.strip_prefix(module));
        let names: Vec<_> = self.failed.iter().map(|test| test.name.clone()).collect();
        for mut test in self.failed.drain(..) {
            let is_parent =
                names.iter().any(|name| name.strip_prefix(&test.name).is_some_and(|it| it.starts_with('/')));
            if let (Some(place), Some(folder)) = (test.place.as_mut().filter(|it| !it.file.contains('/')), within) {
                place.file = format!(".{folder}/{}", place.file);
            }
            if !is_parent || !test.message.is_empty() {
                found.failure(test);
            }
        }
        if self.passed > 0 {
            found.tests(TestSummary { passed: std::mem::take(&mut self.passed), failed: 0, ignored: 0 });
        }
        self.logged.clear();
        self.speaker = Speaker::Nobody;
    }

    /// For a test that gets no result, or one that does not say why it failed.
    fn fail_the_speaker(&mut self, cause: &str, found: &mut Collector) {
        if self.speaker == Speaker::Running {
            let name = self.logged.last().map(|test| test.name.clone()).unwrap_or_default();
            self.result("failed", &name, found);
        }
        if let Some(test) = self.failed.last_mut() {
            test.push(cause);
            test.place = None;
        }
    }

    fn speech(&mut self, line: &str, found: &Collector) {
        let test = if self.speaker == Speaker::Running { self.logged.last_mut() } else { self.failed.last_mut() };
        let Some(test) = test else { return };
        if self.speaker == Speaker::Panic {
            let frame = line.strip_prefix('\t').and_then(|frame| Position::parse(frame.split(" +0x").next()?));
            test.place = test.place.take().or(frame.filter(|place| found.is_inside(place)));
        } else if line.starts_with("    ") {
            // The last thing that a test logs is the likeliest to be why it failed.
            let logged = Position::parse_prefix(line.trim_start()).filter(|(place, _)| place.file.ends_with(".go"));
            test.push_rolling(logged.as_ref().map_or(line.trim_start(), |(_, message)| message));
            test.place = logged.map(|(place, _)| place).or(test.place.take());
        }
    }
}

impl Parser for GoTest {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let turn = ["=== RUN ", "=== CONT ", "=== NAME "].iter().find_map(|mark| line.strip_prefix(mark));
        let outcomes = [("--- PASS: ", "passed"), ("--- FAIL: ", "failed"), ("--- SKIP: ", "skipped")];
        let result = outcomes.iter().find_map(|(mark, outcome)| Some((outcome, line.trim_start().strip_prefix(mark)?)));
        if let Some(name) = turn {
            let test = self.take_log(name.trim());
            if self.logged.len() == OPEN_TESTS {
                self.logged.remove(0);
            }
            self.logged.push(test);
            self.speaker = Speaker::Running;
        } else if let Some((outcome, rest)) = result {
            self.result(outcome, rest.split(' ').next().unwrap_or(rest), found);
        } else if let Some(rest) = line.strip_prefix("FAIL\t").or_else(|| line.strip_prefix("ok  \t")) {
            if rest.ends_with("[no tests to run]") {
                self.passed = 0;
            }
            if self.speaker == Speaker::Running && line.starts_with("FAIL") {
                self.fail_the_speaker("the program ended during this test", found);
            }
            self.end_package(rest.split(['\t', ' ']).next(), found);
        } else if line.starts_with("panic: ") && matches!(self.speaker, Speaker::Running | Speaker::Failed) {
            self.fail_the_speaker(line, found);
            self.speaker = Speaker::Panic;
        } else if self.speaker != Speaker::Nobody {
            self.speech(line, found);
        }
    }

    fn end(&mut self, found: &mut Collector) {
        self.end_package(None, found);
    }
}

pub fn test_result(line: &str) -> Option<(&str, bool)> {
    let (outcome, rest) = line.strip_prefix("--- ")?.split_once(": ")?;
    Some((rest.split_once(" (")?.0, outcome != "FAIL"))
}
