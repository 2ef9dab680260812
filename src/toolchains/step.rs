//! One command of a validator, and whether its run was a pass.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Format, Tally, Toolchain};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    /// The action that it serves. An action may take several steps.
    pub action: String,
    /// Its name as evidence: a run replaces the earlier runs that have this name.
    pub validator: String,
    /// Empty for a run over the whole project; otherwise it tells one part from another.
    pub selection: String,
    /// It has no selection, and its project lies in no other.
    pub is_whole: bool,
    /// Of the settings of a configured validator. A pass under other settings does not stand for it.
    pub settings_digest: Option<String>,
    /// The selection may reach code that a run with none leaves out.
    pub may_widen: bool,
    /// It is the project's own command, and may be the one that builds what the tests use.
    #[serde(default)]
    pub is_likely_build: bool,
    /// A name on `PATH`, an absolute path, or a path from `folder`.
    pub program: String,
    pub arguments: Vec<String>,
    /// Arguments that only shape its output, and that a person would not type.
    pub unshown: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// A variable that a person would have to set too, as `NAME=VALUE`.
    #[serde(default)]
    pub shown_variable: Option<String>,
    /// Where it runs, relative to the workspace.
    pub folder: PathBuf,
    /// What relative paths in its output start from, relative to the workspace.
    pub base: PathBuf,
    pub format: Format,
    /// Whose dependencies it needs, and whose version is recorded.
    pub toolchain: Option<&'static Toolchain>,
    pub tests: TestDemand,
    /// Its tests are picked by name.
    pub is_filtered: bool,
    /// cellgate chose what it checks, so it fails if that is nothing.
    pub needs_subject: bool,
    pub exit_code_for_no_tests: Option<i32>,
    /// The JUnit report that it writes, or a folder of them, from the workspace.
    pub junit: Option<String>,
    pub timeout_secs: u64,
    /// What the caller should know of how it was chosen.
    pub notices: Vec<String>,
}

/// How many tests a step must execute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestDemand {
    Any,
    AtLeast(u64),
    /// One or more, unless the runner is one whose output cannot be counted.
    SomeIfCountable,
    /// Any number, with a warning if it is known to be none.
    AsConfigured,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    Passed {
        caveat: Option<&'static str>,
    },
    /// The reason completes a sentence that starts with the command.
    Failed(String),
}

impl Invocation {
    pub(super) fn new(action: &str, folder: &Path, program: impl Into<String>, arguments: &[&str]) -> Self {
        Self {
            action: action.to_owned(),
            validator: action.to_owned(),
            selection: String::new(),
            program: program.into(),
            arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
            environment: Vec::new(),
            shown_variable: None,
            folder: folder.to_owned(),
            base: folder.to_owned(),
            format: Format::Mixed,
            toolchain: None,
            is_whole: false,
            settings_digest: None,
            may_widen: false,
            is_likely_build: false,
            unshown: Vec::new(),
            is_filtered: false,
            needs_subject: false,
            exit_code_for_no_tests: None,
            tests: TestDemand::Any,
            junit: None,
            notices: Vec::new(),
            timeout_secs: if action == "test" { 1800 } else { 600 },
        }
    }

    pub(super) fn push<'a>(&mut self, arguments: impl IntoIterator<Item = &'a str>) {
        self.arguments.extend(arguments.into_iter().map(str::to_owned));
    }

    /// The command as a person would type it, less the flags that only shape its output.
    pub fn command_line(&self) -> String {
        let program = self.program.rsplit('/').next().filter(|_| self.program.starts_with('/'));
        let arguments = self.arguments.iter().filter(|argument| !self.unshown.contains(argument));
        let start = self.shown_variable.as_deref().into_iter().chain([program.unwrap_or(&self.program)]);
        let words = start.chain(arguments.map(String::as_str));
        let plain = |it: char| it.is_alphanumeric() || "-_=+./:,@".contains(it);
        let quote = |word: &str| if word.chars().all(plain) { word.to_owned() } else { format!("{word:?}") };
        words.map(quote).collect::<Vec<_>>().join(" ")
    }

    pub fn is_same_command(&self, other: &Self) -> bool {
        (&self.folder, self.command_line()) == (&other.folder, other.command_line())
    }

    /// `node --test` counts a file as a pass when no test in it ran. That is a test only where there is no other kind.
    pub fn without_empty_files(&self, mut report: Tally) -> Tally {
        if let Some(tests) = &mut report.findings.test_summary
            && (self.is_filtered || tests.executed().saturating_add(tests.ignored) > report.bare_files)
        {
            tests.passed = tests.passed.saturating_sub(report.bare_files);
        }
        report
    }

    pub fn judge(&self, exit_code: i32, report: &Tally) -> Judgement {
        let found_none = self.exit_code_for_no_tests == Some(exit_code);
        // gofmt lists the files that it would change, and still exits 0.
        let listed_files = matches!(self.format, Format::FileList) && !report.findings.diagnostics.is_empty();
        let reported_failures = self.junit.is_some() && report.findings.test_summary.is_some_and(|it| it.failed > 0);
        if exit_code != 0 && !found_none || listed_files || reported_failures {
            let ending = if exit_code == 0 { "failed".to_owned() } else { format!("exited with code {exit_code}") };
            return Judgement::Failed(match report.headline() {
                Some(headline) => format!("{ending}: {headline}"),
                None => ending,
            });
        }
        if let Some(line) = report.found_nothing.as_ref().filter(|_| self.needs_subject) {
            return Judgement::Failed(format!("had nothing to check ({line}); mend the scope, or the tool's settings"));
        }
        let executed = report.findings.test_summary.map(|tests| tests.executed());
        match (self.tests, executed) {
            (TestDemand::SomeIfCountable, None) => Judgement::Passed {
                caveat: Some("the test runner's output gave no count of tests, so it may have executed none"),
            },
            (TestDemand::SomeIfCountable | TestDemand::AtLeast(1), Some(0)) | (TestDemand::AtLeast(1), None) => {
                Judgement::Failed("executed no test; check the filter, or set require_tests to false".into())
            }
            (TestDemand::AtLeast(least), executed) if executed.unwrap_or(0) < least => Judgement::Failed(format!(
                "executed {} of the {least} tests that min_tests asks for",
                executed.unwrap_or(0)
            )),
            (TestDemand::AsConfigured, Some(0)) => {
                Judgement::Passed { caveat: Some("the configured `test` command passed, but it executed no test") }
            }
            _ if report.findings.test_summary.is_some_and(|it| it.failed > 0)
                || !report.findings.failed_test_details.is_empty() =>
            {
                Judgement::Passed { caveat: Some("the command exited 0, although its output says that a test failed") }
            }
            _ => Judgement::Passed { caveat: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::TestDemand::{Any, AtLeast, SomeIfCountable};
    use super::*;
    use crate::toolchains::TestSummary;

    #[test]
    fn a_pass_whose_output_has_a_failed_test_says_so() {
        let mut report = Tally::default();
        report.findings.test_summary = Some(TestSummary { passed: 2, failed: 1, ignored: 0 });
        let judgement = Invocation::new("test", Path::new(""), "runner", &[]).judge(0, &report);
        assert!(matches!(judgement, Judgement::Passed { caveat: Some(it) } if it.contains("a test failed")));
    }

    #[test]
    fn a_run_passes_by_its_exit_code_and_the_tests_that_it_executed() {
        for (exit_code_for_no_tests, tests, exit_code, executed, expected) in [
            (None, AtLeast(1), 0, Some(1), "Passed { caveat: None }"),
            (None, AtLeast(1), 0, Some(0), "executed no test"),
            (None, AtLeast(1), 0, None, "executed no test"),
            (None, AtLeast(3), 0, Some(2), "executed 2 of the 3"),
            (None, Any, 0, Some(0), "Passed"),
            (None, Any, 5, Some(9), "exited with code 5"),
            (Some(5), Any, 5, Some(0), "Passed"),
            (Some(5), AtLeast(1), 5, Some(0), "executed no test"),
            (None, SomeIfCountable, 0, Some(0), "executed no test"),
            (None, SomeIfCountable, 0, None, "no count of tests"),
        ] {
            let step =
                Invocation { exit_code_for_no_tests, tests, ..Invocation::new("test", Path::new(""), "runner", &[]) };
            let mut report = Tally::default();
            report.findings.test_summary = executed.map(|passed| TestSummary { passed, failed: 0, ignored: 7 });
            let judgement = format!("{:?}", step.judge(exit_code, &report));
            assert!(judgement.contains(expected), "{step:?} {exit_code} {executed:?}: {judgement}");
        }
    }
}
