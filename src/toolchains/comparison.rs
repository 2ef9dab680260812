//! Which failures of a command are new, given its run on an older tree.

use super::output::collector::ALARMS;
use super::{Diagnostic, FailedTest, Findings, Invocation, Severity, Tally, TestDemand};
use crate::cell::Baseline;

/// A run that came to its end.
#[derive(Clone, Copy)]
pub struct Ran<'a> {
    pub exit_code: i32,
    pub tally: &'a Tally,
}

impl Diagnostic {
    /// The same from run to run. It has no line, since an edit moves those.
    pub fn identity(&self) -> String {
        let code = self.code.as_ref().map(|it| format!("[{it}]")).unwrap_or_default();
        let headline = without_line_numbers(self.message.lines().next().unwrap_or_default());
        in_file(self.file.as_deref(), format!("{}{code}: {headline}", self.severity))
    }
}

impl FailedTest {
    /// The same from run to run. It has no message, since those hold times, addresses and temporary paths.
    pub fn identity(&self) -> String {
        in_file(self.file.as_deref(), format!("test {}", self.name))
    }
}

impl Ran<'_> {
    /// A test that failed `before` too, but with other words, or at another line of a file that is as it was.
    pub fn failing_otherwise(&self, before: &Tally, changed_paths: &[String]) -> Option<String> {
        let manner = |test: &FailedTest| {
            let is_steady = |word: &&str| !word.contains(|it: char| it.is_ascii_digit() || it == '/');
            let words: Vec<_> = test.message.lines().next().unwrap_or_default().split(' ').filter(is_steady).collect();
            let is_edited = test.file.as_ref().is_none_or(|it| changed_paths.contains(it));
            (test.identity(), words.join(" "), test.line.filter(|_| !is_edited))
        };
        let earlier: Vec<_> = before.findings.failed_test_details.iter().map(manner).collect();
        self.tally.findings.failed_test_details.iter().map(manner).find(|it| !earlier.contains(it)).map(|it| it.0)
    }
}

/// As in "already defined on line 3".
fn without_line_numbers(message: &str) -> String {
    let parts = message.split_inclusive(" line ").enumerate();
    let masked = parts.map(|(index, part)| match part.trim_start_matches(|it: char| it.is_ascii_digit()) {
        rest if index > 0 && rest != part => format!("N{rest}"),
        _ => part.to_owned(),
    });
    masked.collect()
}

fn in_file(file: Option<&str>, what: String) -> String {
    file.map_or_else(|| what.clone(), |file| format!("{file}: {what}"))
}

impl Invocation {
    /// `now` has failed. `before` is `None` if the old tree passed.
    pub fn compare(&self, now: Ran, before: Option<Ran>) -> Baseline {
        let earlier = before.map(|it| failures(&it.tally.findings)).unwrap_or_default();
        let (old, new) = old_and_new(failures(&now.tally.findings), earlier);
        let doubt = match before {
            _ if !new.is_empty() => None,
            None => Some("it passed before the edit".into()),
            Some(_) if old.is_empty() => Some("its output names no failed test and no error to compare".into()),
            Some(before) => self.may_hide_failures(now, before),
        };
        Baseline::of(new, old, doubt)
    }

    /// Why `now` may have gone wrong in a way that its findings do not name.
    fn may_hide_failures(&self, now: Ran, before: Ran) -> Option<String> {
        let [tests, tests_before] = [now, before].map(|it| it.tally.findings.test_summary.unwrap_or_default());
        let Tally { findings, alarms, .. } = now.tally;
        let least = if let TestDemand::AtLeast(least) = self.tests { least } else { 0 };
        let is_test_run = self.action == "test" || findings.test_summary.is_some();
        Some(if now.exit_code != before.exit_code {
            format!("it exited with code {}, and before the edit with {}", now.exit_code, before.exit_code)
        } else if tests.failed > findings.failed_test_details.len() as u64
            || !is_test_run && findings.omitted.is_some()
            || alarms.len() >= ALARMS
        {
            "it had more failures than are listed".into()
        } else if now.tally.has_stopped_early {
            "it stopped at a failure, so the tests after that did not run".into()
        } else if is_test_run && tests.passed == 0 {
            "no test passed, so the tests may not have run at all".into()
        } else if tests.executed() < tests_before.executed().max(least) {
            format!("it ran only {} of {} tests", tests.executed(), tests_before.executed().max(least))
        } else if let Some(name) = now.tally.roll.broken_since(&before.tally.roll) {
            format!("of the tests that are named {name:?}, one that fails now may have passed before the edit")
        } else {
            let (_, new) = old_and_new(alarms.clone(), before.tally.alarms.clone());
            format!("it now reports a failure beside those that it names: {}", new.first()?)
        })
    }
}

/// Each of `earlier` accounts for one of `now`.
fn old_and_new(now: Vec<String>, mut earlier: Vec<String>) -> (Vec<String>, Vec<String>) {
    now.into_iter().partition(|it| earlier.iter().position(|old| old == it).map(|at| earlier.swap_remove(at)).is_some())
}

/// A warning can fail a linter, and never fails a test.
fn failures(findings: &Findings) -> Vec<String> {
    let counts = |it: &&Diagnostic| it.severity == Severity::Error || findings.test_summary.is_none();
    let tests = findings.failed_test_details.iter().map(FailedTest::identity);
    findings.diagnostics.iter().filter(counts).map(Diagnostic::identity).chain(tests).collect()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::toolchains::{Format, Reader, Stream};

    fn compare(action: &str, [before, now]: [(i32, &str); 2]) -> Baseline {
        let [found_before, found_now] = [before.1, now.1].map(|output| {
            let mut reader = Reader::new(&Format::Mixed, Path::new("/project"), Path::new(""));
            output.lines().for_each(|line| drop(reader.line(Stream::Stdout, line)));
            reader.finish()
        });
        let before = Ran { exit_code: before.0, tally: &found_before };
        let step = Invocation::new(action, Path::new(""), "runner", &[]);
        step.compare(Ran { exit_code: now.0, tally: &found_now }, Some(before))
    }

    fn tests(failed: &[&str], passed: usize, counted_as_failed: usize) -> String {
        let lines: String = failed.iter().map(|it| format!("test {it} ... FAILED\n")).collect();
        let details: String = failed.iter().map(|it| format!("\n---- {it} stdout ----\nwrong\n")).collect();
        format!(
            "running {} tests\n{lines}\nfailures:\n{details}\nfailures:\n\n\
             test result: FAILED. {passed} passed; {counted_as_failed} failed; 0 ignored; 0 measured",
            passed + counted_as_failed
        )
    }

    #[test]
    fn an_error_may_move_but_not_multiply() {
        let (old, moved) = ("a.c:1:1: error: bad", "a.c:9:1: error: bad");
        assert!(compare("check", [(1, old), (1, moved)]).tolerated);
        let [first, second] = [3, 14].map(|it| format!("a.py:20:1: error: f was defined on line {it} too"));
        assert!(compare("check", [(1, &first), (1, &second)]).tolerated);
        let doubled = compare("check", [(1, old), (1, &format!("{old}\n{moved}"))]);
        assert_eq!([doubled.new_failures, doubled.old_failures], [["a.c: error: bad"]; 2]);
        assert!(!doubled.tolerated && !compare("check", [(1, old), (1, "b.c:1:1: error: bad")]).tolerated);
    }

    #[test]
    fn a_package_or_a_suite_that_newly_fails_is_not_excused_by_an_old_test() {
        let usual = tests(&["a"], 3, 1);
        for (alarm, once_more) in [
            ("FAIL\texample.com/x/v2\t0.011s", "FAIL\texample.com/x/v2\t1.5s"),
            ("error: test failed, to rerun pass `--test it`", "error: test failed, to rerun pass `--test it`"),
            ("✖ suite (1.98ms)", "✖ suite (12ms)"),
            ("FAIL Required test coverage of 90% not reached.", "FAIL Required test coverage of 90% not reached."),
            ("make: *** [Makefile:3: lint] Error 1", "make: *** [Makefile:7: lint] Error 1"),
            ("make: *** No rule to make target 'a.h'.", "make: *** No rule to make target 'a.h'."),
            (
                "# Error: Test \"p\" at a.js:4:1 generated asynchronous activity after the test ended.",
                "# Error: Test \"p\" at a.js:9:1 generated asynchronous activity after the test ended.",
            ),
        ] {
            let [first, second] = [alarm, once_more].map(|it| format!("{usual}\n{it}"));
            assert!(!compare("test", [(1, &usual), (1, &first)]).tolerated, "{alarm}");
            assert!(compare("test", [(1, &first), (1, &second)]).tolerated, "{alarm}");
        }
    }

    #[test]
    fn a_test_is_not_excused_by_a_mended_one_of_the_same_name() {
        for (pass, failure) in [
            ("test w ... ok", "test w ... FAILED"),
            ("    ok 2 - w", "    not ok 2 - w"),
            ("ok 2 w", "not ok 3 w"),
            ("ok 2", "not ok 3"),
            ("  ✔ w (0.2ms)", "  ✖ w (1.5ms)"),
            ("--- PASS: TestW (0.00s)", "--- FAIL: TestW (0.01s)"),
        ] {
            let [before, swapped] =
                [[pass, failure], [failure, pass]].map(|it| format!("{}\n{}", tests(&["a"], 3, 1), it.join("\n")));
            assert!(compare("test", [(1, &before), (1, &before)]).tolerated, "{pass}");
            assert!(!compare("test", [(1, &before), (1, &format!("{before}\n{pass}"))]).tolerated, "{pass}");
            assert!(compare("test", [(1, &before), (1, &swapped)]).doubt.unwrap().contains("named"), "{pass}");
        }
    }

    #[test]
    fn an_assertion_of_tape_goes_by_the_name_of_its_test() {
        let [before, now] = [("ok", "not ok"), ("not ok", "ok")].map(|(a, b)| {
            format!("TAP version 13\n# a\n{a} 1 should be equal\n# b\n{b} 2 should be equal\n# pass 1\n# fail 1")
        });
        assert_eq!(compare("test", [(1, &before), (1, &now)]).new_failures, ["test a: should be equal"]);
        assert!(compare("test", [(1, &before), (1, &before)]).tolerated);
    }

    #[test]
    fn a_run_that_may_hide_a_failure_is_not_excused() {
        let (usual, error) = (tests(&["a"], 3, 1), "a.c:1:1: error: bad");
        assert!(compare("test", [(1, &usual), (1, &usual)]).tolerated);
        let flood: String = (1..300).map(|it| format!("a.c:{it}:1: error: bad\n")).collect();
        let [stop, panic] =
            ["!!!! stopping after 1 failures !!!!", "panic: nil map"].map(|it| format!("{usual}\n{it}"));
        for (action, runs, doubt) in [
            ("test", [(1, &*stop), (1, &stop)], "stopped at a failure"),
            ("test", [(1, &panic), (1, &panic)], "stopped at a failure"),
            ("check", [(1, "no"), (1, "no")], "names no failed test"),
            ("check", [(1, error), (2, error)], "exited with code 2"),
            ("check", [(1, &flood), (1, &flood)], "more failures than are listed"),
            ("test", [(1, error), (1, error)], "no test passed"),
            ("test", [(1, &usual), (1, &tests(&["a"], 2, 2))], "more failures than are listed"),
            ("test", [(1, &usual), (1, &tests(&["a"], 2, 1))], "only 3 of 4 tests"),
        ] {
            let compared = compare(action, runs);
            assert!(!compared.tolerated && compared.doubt.as_ref().unwrap().contains(doubt), "{doubt}: {compared:?}");
        }
    }
}
