//! A cell's outcome, for a person: its text, the diff, diagnostics, one line an effect, the
//! verdict, and what to do next.

mod effects;
mod next_steps;

use std::fmt::Display;

use anstyle::Style;
use serde_json::Value;

pub use self::effects::{EffectLine, effect_lines, validations};
pub use self::next_steps::next_steps;
use super::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::cell::{CellResult, Verdict};
use crate::replay::Recording;
use crate::seams::jobs::Severity;
use crate::seams::jobs::Validation;

const SHOWN_FINDINGS: usize = 20;
const SHOWN_TAIL_LINES: usize = 30;

/// `recording` adds the diff and the diagnostics, where the journal has the cell.
pub fn outcome(result: &CellResult, recording: Option<&Recording>) -> Page {
    let (output, mut page) = (&result.output, Page::default());
    let is_direct = recording.is_some_and(|it| it.header.request.source().is_none());
    script_output(&mut page, &output.content, output.result.as_ref().filter(|_| !is_direct));
    page.gap();
    let changes = recording.iter().flat_map(|it| &it.annex.changes).map(|change| &change.diff);
    let proposed = output.approval.as_ref().and_then(|approval| approval.diff.as_ref());
    for diff in changes.chain(&output.diff).chain(proposed) {
        page.diff(diff);
    }
    if let Some(arguments) = output.approval.as_ref().and_then(|approval| approval.arguments.as_ref()) {
        page.line(PLAIN, format_args!("{arguments:#}"));
    }
    for (_, validation) in recording.map(validations).unwrap_or_default() {
        findings(page.gap(), &validation);
    }
    conclusion(page.gap(), result, recording);
    page
}

pub fn script_output(page: &mut Page, content: &[String], result: Option<&Value>) {
    for item in content {
        page.line(PLAIN, item.strip_suffix('\n').unwrap_or(item));
    }
    match result {
        Some(Value::String(text)) => page.line(PLAIN, text.strip_suffix('\n').unwrap_or(text)),
        Some(value) if value.to_string().len() <= 100 => page.line(PLAIN, value),
        Some(value) => page.line(PLAIN, format_args!("{value:#}")),
        None => page,
    };
}

/// Why a validator failed: its diagnostics and failed tests, or else the end of its output.
pub fn findings(page: &mut Page, validation: &Validation) {
    let found = validation.diagnostics.clone().unwrap_or_default();
    let mut diagnostics: Vec<_> = found.diagnostics.iter().collect();
    diagnostics.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
    for diagnostic in diagnostics.iter().take(SHOWN_FINDINGS) {
        let code = diagnostic.code.as_ref().map(|code| format!("[{code}]")).unwrap_or_default();
        let style = if diagnostic.severity == Severity::Error { RED } else { YELLOW };
        page.put(BOLD, place(&diagnostic.file, diagnostic.line, diagnostic.column))
            .put(style.bold(), format_args!("{}{code}: ", diagnostic.severity))
            .line(PLAIN, diagnostic.message.trim_end());
    }
    for test in found.failed_test_details.iter().take(SHOWN_FINDINGS) {
        page.put(BOLD, place(&test.file, test.line, None)).put(RED.bold(), "test failed: ").line(PLAIN, &test.name);
        page.indented("    ", PLAIN, &test.message);
    }
    let hidden = [diagnostics.len(), found.failed_test_details.len()].map(|all| all.saturating_sub(SHOWN_FINDINGS));
    if hidden != [0, 0] {
        page.line(DIM, format_args!("and {} more", hidden[0] + hidden[1]));
    }
    let is_explained =
        !found.failed_test_details.is_empty() || diagnostics.iter().any(|it| it.severity == Severity::Error);
    if validation.passed == Some(false) && !is_explained {
        for tail in [&validation.stdout_tail, &validation.stderr_tail].into_iter().flatten() {
            let lines: Vec<_> = tail.trim_end().lines().collect();
            page.indented("| ", PLAIN, &lines[lines.len().saturating_sub(SHOWN_TAIL_LINES)..].join("\n"));
        }
    }
    if let Some(hint) = &validation.hint {
        page.put(CYAN.bold(), "hint: ").line(PLAIN, hint);
    }
}

/// The receipt, the failure, the warnings, the verdict and the next steps.
pub fn conclusion(page: &mut Page, result: &CellResult, recording: Option<&Recording>) {
    let output = &result.output;
    let lines = effect_lines(output, recording);
    let width = lines.iter().map(|line| line.tool.len()).max().unwrap_or_default();
    for EffectLine { ordinal, tool, standing, word, detail } in &lines {
        page.put(DIM, format_args!("{ordinal:>3} ")).put(PLAIN, format_args!("{tool:<width$}  "));
        page.put(style_of(*standing), word)
            .line(PLAIN, if detail.is_empty() { String::new() } else { format!(": {detail}") });
    }
    if let (Some(kind), Some(message)) = (output.failure_kind, &output.message) {
        let at = output.location.map(|at| format!(" at line {}:{}", at.line, at.column)).unwrap_or_default();
        page.put(RED.bold(), format_args!("{kind}{at}: ")).line(PLAIN, message);
    }
    for requirement in &output.unmet_requirements {
        page.put(RED.bold(), "required ").line(PLAIN, requirement);
    }
    let cut = output.output_truncated.map(|it| format!("{} of output left out", count(it.omitted_bytes, "byte")));
    for warning in output.warnings.iter().chain(&cut) {
        page.put(YELLOW.bold(), "warning: ").line(PLAIN, warning);
    }
    let notes = [
        output.cell_id.as_ref().map(|id| format!("cell {id}")),
        Some(duration(output.stats.duration_ms)),
        output.replayed.then(|| "the first run's result: nothing ran again".into()),
        output.dry_run.then(|| "a dry run: the workspace is unchanged".into()),
        (output.reverted == Some(true)).then(|| "the edit was reverted".into()),
        output.approved_by.as_ref().map(|person| format!("approved by {person}")),
        output.snapshot_id.as_ref().map(|id| format!("snapshot {id:.12}")),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    page.put(BOLD, "verdict: ").put(style_of(output.verdict).bold(), output.verdict);
    page.line(DIM, format_args!(" ({})", notes.join(", ")));
    for step in next_steps(output) {
        page.put(BOLD, "next: ").line(PLAIN, step);
    }
}

pub fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Ok => GREEN,
        Verdict::Pending | Verdict::Stale => YELLOW,
        Verdict::Failed | Verdict::Unknown => RED,
    }
}

/// `file:line:column: `, as far as it is known.
pub fn place(file: &Option<String>, line: Option<u32>, column: Option<u32>) -> String {
    let numbers: String = [line, column].iter().map_while(|number| Some(format!(":{}", (*number)?))).collect();
    file.as_ref().map(|file| format!("{file}{numbers}: ")).unwrap_or_default()
}

pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds {
        ..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.1} s", milliseconds as f64 / 1000.0),
    }
}
