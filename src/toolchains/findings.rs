//! What a validator's output said.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::output::Roll;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    /// Errors first.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_summary: Option<TestSummary>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_test_details: Vec<FailedTest>,
    /// How many more diagnostics and failed tests there were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

crate::base::display_as_wire_name!(Severity);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestSummary {
    pub passed: u64,
    pub failed: u64,
    pub ignored: u64,
}

impl TestSummary {
    pub fn executed(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    pub(super) fn add_to(self, total: &mut Option<Self>) {
        let total = total.get_or_insert_default();
        total.passed = total.passed.saturating_add(self.passed);
        total.failed = total.failed.saturating_add(self.failed);
        total.ignored = total.ignored.saturating_add(self.ignored);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct FailedTest {
    pub name: String,
    /// The assertion's text.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// The findings of one step, or of a whole job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub findings: Findings,
    /// Every distinct warning, listed or not.
    pub warnings: u64,
    /// The line in which a program said that it had been given nothing to check.
    #[serde(skip)]
    pub found_nothing: Option<String>,
    /// How many of the passes are whole files in which no test was named.
    #[serde(skip)]
    pub bare_files: u64,
    /// The words in which a runner said that a package, a suite or a target had failed.
    #[serde(skip)]
    pub alarms: Vec<String>,
    /// A runner said that a failure had kept other tests from running.
    #[serde(skip)]
    pub has_stopped_early: bool,
    /// Of the last step only.
    #[serde(skip)]
    pub roll: Roll,
}

impl Tally {
    pub fn absorb(&mut self, later: Self) {
        let (all, more) = (&mut self.findings, later.findings);
        all.diagnostics.extend(more.diagnostics);
        all.diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        all.failed_test_details.extend(more.failed_test_details);
        all.omitted = all.omitted.into_iter().chain(more.omitted).reduce(u64::saturating_add);
        if let Some(tests) = more.test_summary {
            tests.add_to(&mut all.test_summary);
        }
        self.warnings += later.warnings;
        self.alarms.extend(later.alarms);
        self.roll = later.roll;
    }

    /// The one finding to quote in an error message.
    pub fn headline(&self) -> Option<String> {
        let first_line = |text: &str| crate::base::shorten(text.lines().next().unwrap_or_default(), 200);
        if let Some(test) = self.findings.failed_test_details.first() {
            return Some(format!("test {} failed: {}", test.name, first_line(&test.message)));
        }
        let error = self.findings.diagnostics.first().filter(|first| first.severity == Severity::Error)?;
        Some(match (&error.file, error.line) {
            (Some(file), Some(line)) => format!("{file}:{line}: {}", first_line(&error.message)),
            (Some(file), None) => format!("{file}: {}", first_line(&error.message)),
            (None, _) => first_line(&error.message),
        })
    }
}
