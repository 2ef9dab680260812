//! Gathers findings: once each, with paths from the workspace's root, and only so many.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};
use std::path::{Component, Path, PathBuf};

use super::text::{FailingTest, MESSAGE_BYTES, Position, dedent};
use crate::base::shorten;
use crate::toolchains::{Diagnostic, FailedTest, Severity, Tally, TestSummary};

/// Each kind has its own room, so that no flood of warnings can push out an error.
const ERRORS: u64 = 200;
const WARNINGS: u64 = 50;
pub const FAILED_TESTS: usize = 200;
pub const ALARMS: usize = 2000;
/// Past this many distinct findings, repeats are counted again.
const REMEMBERED: usize = 100_000;

pub struct Collector {
    root: PathBuf,
    base: PathBuf,
    seen: HashSet<u64>,
    errors: u64,
    report: Tally,
}

impl Collector {
    pub fn new(root: &Path, base: &Path) -> Self {
        Self { root: root.to_owned(), base: root.join(base), seen: HashSet::new(), errors: 0, report: Tally::default() }
    }

    /// Says whether it was new.
    pub fn diagnostic(
        &mut self,
        severity: Severity,
        code: Option<&str>,
        message: &str,
        place: Option<Position>,
    ) -> bool {
        let diagnostic = Diagnostic {
            severity,
            message: shorten(message.trim(), MESSAGE_BYTES),
            code: code.map(|code| shorten(code, 100)),
            file: place.as_ref().map(|place| self.path(&place.file)),
            line: place.as_ref().and_then(|place| place.line),
            column: place.and_then(|place| place.column),
        };
        if !self.is_new(&diagnostic) {
            return false;
        }
        let (count, room) = match severity {
            Severity::Error => (&mut self.errors, ERRORS),
            Severity::Warning => (&mut self.report.warnings, WARNINGS),
        };
        *count += 1;
        if *count <= room {
            self.report.findings.diagnostics.push(diagnostic)
        } else {
            self.omit()
        }
        true
    }

    /// Adds a line to the diagnostic that was last new, if there was room for it.
    pub fn explain(&mut self, line: &str) {
        let has_room = self.report.findings.omitted.is_none();
        if let Some(last) = self.report.findings.diagnostics.last_mut().filter(|_| has_room) {
            last.message = shorten(&format!("{}\n{line}", last.message), MESSAGE_BYTES);
        }
    }

    /// Takes relative paths from `folder` during `work`.
    pub fn within(&mut self, folder: &str, work: impl FnOnce(&mut Self)) {
        let inner = self.base.join(folder);
        let outer = std::mem::replace(&mut self.base, inner);
        work(self);
        self.base = outer;
    }

    pub fn failure(&mut self, failure: FailingTest) {
        let test = FailedTest {
            name: failure.name,
            message: shorten(dedent(&failure.message).trim_start(), MESSAGE_BYTES),
            file: failure.place.as_ref().map(|place| self.path(&place.file)),
            line: failure.place.and_then(|place| place.line),
        };
        if !self.is_new(&test) {
            return;
        }
        let listed = &mut self.report.findings.failed_test_details;
        if listed.len() < FAILED_TESTS { listed.push(test) } else { self.omit() }
    }

    pub fn tests(&mut self, counted: TestSummary) {
        counted.add_to(&mut self.report.findings.test_summary);
    }

    /// Notes a pass that a runner will count, although `name` may be a file that ran no test.
    pub fn passed_by_name(&mut self, name: &str) {
        let is_script = ["js", "mjs", "cjs", "ts", "mts", "cts"].iter().any(|it| name.ends_with(&format!(".{it}")));
        self.report.bare_files += u64::from(is_script && (name.starts_with('/') || !name.contains(' ')));
    }

    pub fn alarm(&mut self, words: &str) {
        if self.report.alarms.len() < ALARMS {
            self.report.alarms.push(shorten(words, 200));
        }
    }

    pub fn stopped_early(&mut self) {
        self.report.has_stopped_early = true;
    }

    pub fn test_result(&mut self, name: &str, passed: bool) {
        self.report.roll.note(name, passed);
    }

    pub fn nothing_to_check(&mut self, line: &str) {
        self.report.found_nothing.get_or_insert_with(|| shorten(line.trim(), 300));
    }

    /// Counts a finding that there was no room for.
    pub fn omit(&mut self) {
        *self.report.findings.omitted.get_or_insert(0) += 1;
    }

    pub fn is_inside(&self, place: &Position) -> bool {
        let path = self.path(&place.file);
        !path.starts_with(['/', '<']) && !path.contains("site-packages/")
    }

    pub fn into_report(mut self) -> Tally {
        self.report.findings.diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        // Tests run in parallel, so the order in which they fail is chance.
        self.report.findings.failed_test_details.sort_by(|one, other| one.name.cmp(&other.name));
        self.report
    }

    fn is_new(&mut self, finding: &impl Hash) -> bool {
        let hash = self.seen.hasher().hash_one(finding);
        if self.seen.len() < REMEMBERED { self.seen.insert(hash) } else { !self.seen.contains(&hash) }
    }

    /// From the workspace's root, or absolute if it lies outside.
    fn path(&self, file: &str) -> String {
        let mut path = PathBuf::new();
        for component in self.base.join(file).components() {
            match component {
                Component::ParentDir => drop(path.pop()),
                other => path.push(other),
            }
        }
        shorten(&path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy(), 1000)
    }
}
