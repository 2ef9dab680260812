//! pytest, with long or short tracebacks.

use crate::toolchains::TestSummary;
use crate::toolchains::output::collector::FAILED_TESTS;
use crate::toolchains::output::text::{FailingTest, Position, counts};
use crate::toolchains::output::{Collector, Parser};

const DEEPEST_RUN: usize = 16;
const MOST_NAMED: usize = 10 * FAILED_TESTS;

#[derive(Default)]
pub struct Pytest {
    part: Part,
    /// Tracebacks by their headings, until the summary gives each test's full name.
    tracebacks: Vec<FailingTest>,
    /// The failures that a summary has named, until the counts show whose summary that was.
    named: Vec<FailingTest>,
    /// For each run that has begun and not ended, whether it is quiet. A test may run pytest, and print what that said.
    open_runs: Vec<bool>,
    /// The last run that ended within another. It is the outer one if some run in between broke off.
    inner_run: Option<(TestSummary, Vec<FailingTest>)>,
    /// That one may have been the end of the outer run.
    may_be_over: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Part {
    #[default]
    Other,
    Traceback,
    /// What a failed test printed, or a traceback that there is no room for.
    Skipped,
    Summary,
}

impl Parser for Pytest {
    fn line(&mut self, line: &str, found: &mut Collector) {
        let in_failures = matches!(self.part, Part::Traceback | Part::Skipped);
        if let Some(counted) = final_counts(line) {
            self.end_run(counted, banner(line, '=').is_none(), found);
        } else if line.ends_with('=') && line.contains("= test session starts =") {
            if self.may_be_over {
                self.end(found);
            }
            self.open_runs.extend((self.open_runs.len() < DEEPEST_RUN).then_some(false));
            self.part = Part::Other;
        } else if let Some(title) = banner(line, '=') {
            self.open_runs.extend((self.open_runs.is_empty() && title == "FAILURES").then_some(true));
            self.part = match title {
                "FAILURES" | "ERRORS" => Part::Skipped,
                "short test summary info" => Part::Summary,
                _ => Part::Other,
            };
        } else if let Some(title) = banner(line, '_').filter(|title| in_failures && !title.starts_with("_ ")) {
            self.may_be_over = false;
            self.part = if self.tracebacks.len() < FAILED_TESTS { Part::Traceback } else { Part::Skipped };
            let stages = ["ERROR at setup of ", "ERROR at teardown of ", "ERROR collecting "];
            let name = stages.iter().find_map(|stage| title.strip_prefix(stage)).unwrap_or(title);
            self.tracebacks.extend((self.part == Part::Traceback).then(|| FailingTest::named(name)));
        } else if in_failures && banner(line, '-').is_some() {
            self.part = Part::Skipped;
        } else if let (Part::Traceback, Some(failure)) = (self.part, self.tracebacks.last_mut()) {
            traceback_line(failure, line, found);
        } else if self.part == Part::Summary
            && let Some(entry) = line.strip_prefix("FAILED ").or_else(|| line.strip_prefix("ERROR "))
        {
            let failure = self.named_by(entry);
            if self.named.len() < MOST_NAMED { self.named.push(failure) } else { found.failure(failure) }
        }
    }

    fn end(&mut self, found: &mut Collector) {
        let (counted, failures) = self.inner_run.take().unzip();
        counted.into_iter().for_each(|it| found.tests(it));
        let Self { named, tracebacks, .. } = std::mem::take(self);
        failures.into_iter().flatten().chain(named).chain(tracebacks).for_each(|failure| found.failure(failure));
    }
}

impl Pytest {
    fn end_run(&mut self, counted: TestSummary, is_quiet: bool, found: &mut Collector) {
        // Among what a failed test printed, such a line may be the test's own. A later one then takes its place.
        self.may_be_over = !is_quiet && self.part == Part::Skipped && self.open_runs == [false];
        // A quiet run says nothing as it begins, so its end may be all that shows of it.
        self.open_runs.pop_if(|it| !self.may_be_over && (*it || !is_quiet));
        self.inner_run = Some((counted, std::mem::take(&mut self.named)));
        if self.open_runs.is_empty() { self.end(found) } else { self.part = Part::Skipped }
    }

    /// The failure that the summary's `FILE::CLASS::TEST[CASE] - MESSAGE` stands for.
    fn named_by(&mut self, entry: &str) -> FailingTest {
        let is_whole = |id: &str| id.contains('[') == id.ends_with(']');
        let end = entry.match_indices(" - ").take(20).map(|(at, _)| at).find(|at| is_whole(&entry[..*at]));
        let (id, message) = end.map_or((entry, ""), |at| (&entry[..at], &entry[at + 3..]));
        let (file, heading) = match id.split_once("::") {
            Some((file, test)) => {
                let (path, case) = test.split_at(test.find('[').unwrap_or(test.len()));
                (file, path.replace("::", ".") + case)
            }
            None => (id, id.to_owned()),
        };
        let traceback = self.tracebacks.iter().position(|failure| failure.name == heading);
        let mut failure = traceback.map(|index| self.tracebacks.remove(index)).unwrap_or_default();
        if failure.message.is_empty() {
            failure.push(message);
        }
        FailingTest {
            message: failure.message,
            place: failure.place.or_else(|| Some(Position::file(file))),
            ..FailingTest::named(id)
        }
    }
}

fn traceback_line(failure: &mut FailingTest, line: &str, found: &Collector) {
    if let Some(text) = line.strip_prefix('E').filter(|text| text.is_empty() || text.starts_with(' ')) {
        failure.push(text);
    } else if !line.starts_with([' ', '>']) {
        // The innermost frame that is the project's own.
        let place = Position::parse_prefix(line).map(|(place, _)| place).or_else(|| Position::parse(line));
        failure.place = place.filter(|place| found.is_inside(place)).or(failure.place.take());
    }
}

/// Reads a title between two rules, such as `=== FAILURES ===`.
fn banner(line: &str, rule: char) -> Option<&str> {
    let inner = line.strip_prefix(rule)?.strip_suffix(rule)?.trim_matches(rule);
    inner.strip_prefix(' ')?.strip_suffix(' ')
}

/// Reads `2 failed, 1 passed in 0.07s`, which is between rules unless pytest is quiet.
fn final_counts(line: &str) -> Option<TestSummary> {
    let (tally, time) = banner(line, '=').unwrap_or(line).rsplit_once(" in ")?;
    time.split(' ').next()?.strip_suffix('s')?.parse::<f64>().ok()?;
    match tally {
        "no tests ran" => Some(TestSummary::default()),
        _ => counts(tally).filter(|_| tally.starts_with(|it: char| it.is_ascii_digit())),
    }
}
