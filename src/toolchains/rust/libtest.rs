//! Rust's test harness.

use crate::base::shorten;
use crate::toolchains::output::collector::FAILED_TESTS;
use crate::toolchains::output::text::{FailingTest, Position, counts};
use crate::toolchains::output::{Collector, Parser};

#[derive(Default)]
pub struct Libtest {
    /// Tests that failed, whose output has not been seen. A crash can keep it from ever coming.
    unexplained: Vec<String>,
    in_failures: bool,
    section: Option<Section>,
}

/// What one failed test printed.
pub struct Section {
    failure: FailingTest,
    stage: Stage,
    /// Where it last panicked.
    last_site: Option<String>,
}

#[derive(PartialEq)]
enum Stage {
    Printing,
    /// insta or expect-test is showing a difference, and any panic after that says less.
    Comparing,
    Panicked,
    Backtrace,
    Compared,
}

impl Parser for Libtest {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let header = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        if line == "failures:" {
            self.close_section(found);
            self.in_failures = true;
        } else if let Some(name) = header.filter(|_| self.in_failures) {
            self.close_section(found);
            self.unexplained.retain(|failed| failed != name);
            self.section = Some(Section::of(name));
        } else if let Some(section) = &mut self.section {
            section.line(line, found);
        } else if let Some(counted) = line.strip_prefix("test result: ").and_then(counts) {
            found.tests(counted);
            self.end(found);
        } else if let Some(name) = failed_name(line) {
            if self.unexplained.len() < FAILED_TESTS {
                self.unexplained.push(FailingTest::named(name).name);
            }
        } else if let Some((name, "has overflowed its stack")) = thread(line) {
            found.failure(FailingTest { message: "the test overflowed its stack".into(), ..FailingTest::named(name) });
        }
    }

    fn end(&mut self, found: &mut Collector) {
        self.close_section(found);
        self.in_failures = false;
        for name in self.unexplained.drain(..) {
            found.failure(FailingTest { name, message: "the harness captured no output for it".into(), place: None });
        }
    }
}

impl Libtest {
    fn close_section(&mut self, found: &mut Collector) {
        if let Some(section) = self.section.take() {
            section.finish(found);
        }
    }
}

impl Section {
    pub fn of(name: &str) -> Self {
        Self {
            failure: FailingTest { place: doctest_place(name), ..FailingTest::named(name) },
            stage: Stage::Printing,
            last_site: None,
        }
    }

    pub fn has_panicked(&self) -> bool {
        self.stage != Stage::Printing
    }

    pub fn finish(self, found: &mut Collector) {
        found.failure(self.failure);
    }

    pub fn line(&mut self, line: &str, found: &Collector) {
        if self.stage == Stage::Printing
            && (line == "error: expect test failed" || line.contains("━ Snapshot Summary ━"))
        {
            (self.stage, self.failure.message) = (Stage::Comparing, "the snapshot differs\n".into());
        } else if matches!(self.stage, Stage::Comparing | Stage::Compared) {
            self.compare(line);
        } else if let Some(site) = thread(line).and_then(|(_, event)| event.strip_prefix("panicked at ")) {
            self.panic_at(site.trim_end_matches(':'), found);
        } else if line == "stack backtrace:" {
            self.stage = Stage::Backtrace;
        } else if let Some(site) = line.strip_prefix("note: test did not panic as expected") {
            self.failure.place = site.strip_prefix(" at ").and_then(Position::parse);
            self.failure.message = "test did not panic as expected".into();
        } else if self.stage == Stage::Printing {
            self.failure.push_rolling(line);
        } else if self.stage == Stage::Panicked && !line.starts_with("note: run with `RUST_BACKTRACE") {
            self.failure.push(line);
        }
    }

    /// The last panic failed the test. An earlier one was caught or was another thread's, and may be the cause.
    fn panic_at(&mut self, site: &str, found: &Collector) {
        match self.last_site.replace(shorten(site, 500)) {
            Some(earlier) => self.failure.push(&format!("(at {earlier}, and then)")),
            None => self.failure.message.clear(),
        }
        self.stage = Stage::Panicked;
        let (place, known) = (Position::parse(site), self.failure.place.as_ref().filter(|it| found.is_inside(it)));
        let is_better =
            doctest_place(&self.failure.name).is_none() && place.as_ref().is_some_and(|it| found.is_inside(it));
        if known.is_none() || is_better {
            self.failure.place = place;
        }
    }

    fn compare(&mut self, line: &str) {
        let text = line.trim_start();
        if self.stage == Stage::Compared {
            return;
        }
        if let Some(place) = ["Source: ", "--> "].iter().find_map(|it| Position::parse(text.strip_prefix(it)?)) {
            self.failure.place = Some(place);
        } else if text.starts_with("To update snapshots") || text == "Diff:" {
            self.stage = Stage::Compared;
        } else if !text.is_empty()
            && !["─", "----", "You can update", "env UPDATE_", "To update"].iter().any(|it| text.starts_with(it))
        {
            self.failure.push(line);
        }
    }
}

/// Reads `thread 'NAME' (ID) EVENT`. Older toolchains give no id.
fn thread(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix("thread '")?.split_once("' ")?;
    Some((name, rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(rest, |(_, event)| event)))
}

pub fn test_result(line: &str) -> Option<(&str, bool)> {
    line.strip_prefix("test ")?.rsplit_once(" ... ").map(|(name, outcome)| (name, outcome != "FAILED"))
}

fn failed_name(line: &str) -> Option<&str> {
    let name = line.strip_prefix("test ")?.strip_suffix(" ... FAILED")?;
    Some(
        [" - should panic", " - compile fail", " - compile"]
            .iter()
            .find_map(|mode| name.strip_suffix(mode))
            .unwrap_or(name),
    )
}

/// A doctest's panic gives a line of generated code. Its name, `FILE - ITEM (line N)`, is right.
fn doctest_place(name: &str) -> Option<Position> {
    let (file, rest) = name.split_once(" - ")?;
    let line = rest.strip_suffix(')')?.rsplit_once("(line ")?.1.parse().ok()?;
    Some(Position { line: Some(line), ..Position::file(file) })
}
