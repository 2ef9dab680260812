//! What make itself says of tests, and Automake's harness.

use crate::toolchains::TestSummary;
use crate::toolchains::output::text::FailingTest;
use crate::toolchains::output::{Collector, Parser};

#[derive(Default)]
pub struct Make {
    /// Other programs print `FAIL: NAME` too, so these count only once Automake's summary has come.
    failed: Vec<String>,
}

impl Parser for Make {
    fn line(&mut self, line: &str, found: &mut Collector) {
        if is_idle(line) {
            found.tests(TestSummary::default());
        } else if let Some(name) = line.strip_prefix("FAIL: ").filter(|_| self.failed.len() < 1000) {
            self.failed.push(FailingTest::named(name).name);
        } else if let Some(counted) = automake_count(line) {
            found.tests(counted);
            for name in self.failed.drain(..) {
                found.failure(FailingTest { message: format!("see {name}.log"), name, place: None });
            }
        }
    }
}

/// A folder named `test` makes a target of that name look done.
fn is_idle(line: &str) -> bool {
    let said = line.strip_prefix("make: ").unwrap_or_default().replace(['\'', '`'], "");
    let goal = said
        .strip_suffix(" is up to date.")
        .or_else(|| said.strip_prefix("Nothing to be done for ")?.strip_suffix('.'));
    matches!(goal, Some("test" | "tests" | "check"))
}

/// Reads `# PASS:  3`.
fn automake_count(line: &str) -> Option<TestSummary> {
    let (word, number) = line.strip_prefix("# ")?.split_once(':')?;
    let (number, none) = (number.trim().parse().ok()?, TestSummary::default());
    match word {
        "PASS" | "XFAIL" => Some(TestSummary { passed: number, ..none }),
        "FAIL" | "XPASS" | "ERROR" => Some(TestSummary { failed: number, ..none }),
        "SKIP" => Some(TestSummary { ignored: number, ..none }),
        _ => None,
    }
}
