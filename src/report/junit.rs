//! A cell as a JUnit report. It is green only if the verdict is `ok`.

use std::time::Duration;

use quick_junit::{NonSuccessKind, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::{EffectLine, Finding, FindingKind, Report, inert};
use crate::cell::Verdict;

/// `name` names the suite.
pub fn report(report: &Report, name: &str) -> Result<String, SerializeError> {
    let (output, name) = (report.output, inert(name));
    let mut cases = vec![script(report)];
    for effect in report.effects() {
        cases.push(effect_case(report, &effect));
        let findings = report.findings_of(effect.ordinal).items;
        cases.extend(findings.iter().filter(|it| it.kind == FindingKind::FailedTest).map(failed_test));
    }
    for requirement in &output.unmet_requirements {
        cases.push(TestCase::new("--require", status(Verdict::Failed, requirement, "")));
    }
    if output.verdict != Verdict::Ok && cases.iter().all(|it| matches!(it.status, TestCaseStatus::Success { .. })) {
        let message = format!("the verdict is {}", output.verdict);
        cases.push(TestCase::new("verdict", status(output.verdict, &message, &report.warnings().join("\n"))));
    }
    for case in &mut cases {
        case.set_classname(&name);
    }

    let time = Duration::from_millis(output.stats.duration_ms);
    let mut suite = TestSuite::new(name);
    suite.set_time(time).add_test_cases(cases).add_property(("verdict", output.verdict.to_string().as_str()));
    if let Some(id) = &output.cell_id {
        suite.add_property(("cell_id", id.as_str()));
    }
    quick_junit::Report::new("cellgate").set_time(time).add_test_suite(suite).to_string()
}

fn script(report: &Report) -> TestCase {
    let status = match report.failures().first() {
        Some((heading, message)) if report.output.failure_kind.is_some() => {
            status(Verdict::Failed, &format!("{heading}: {}", message.lines().next().unwrap_or_default()), message)
        }
        _ => TestCaseStatus::success(),
    };
    let mut case = TestCase::new("script", status);
    case.set_system_out(inert(&report.printed())).set_system_err(inert(&report.warnings().join("\n")));
    case
}

fn effect_case(report: &Report, effect: &EffectLine) -> TestCase {
    let status = status(effect.standing, &effect.outcome(), &report.findings_of(effect.ordinal).text());
    let mut case = TestCase::new(inert(&format!("call {}: {}", effect.ordinal, effect.tool)), status);
    if let Some(milliseconds) = report.validation(effect.ordinal).and_then(|it| it.duration_ms) {
        case.set_time(Duration::from_millis(milliseconds));
    }
    case
}

fn failed_test(test: &Finding) -> TestCase {
    let (first_line, text) = (test.message.lines().next().unwrap_or_default(), test.place() + &test.message);
    let mut case = TestCase::new(inert(&test.title), status(Verdict::Failed, first_line, &text));
    case.extra.extend(test.file.as_ref().map(|file| ("file".into(), inert(file).into())));
    case.extra.extend(test.line.map(|line| ("line".into(), line.to_string().into())));
    case
}

/// What is unknown or pending is an error: most readers show a skipped case as a pass.
fn status(standing: Verdict, message: &str, description: &str) -> TestCaseStatus {
    let mut status = match standing {
        Verdict::Ok => return TestCaseStatus::success(),
        Verdict::Failed | Verdict::Stale => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Unknown | Verdict::Pending => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_type(standing.to_string()).set_message(inert(message)).set_description(inert(description));
    status
}
