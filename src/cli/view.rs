//! A cell's outcome on a terminal: its text, the diff, diagnostics, one line an effect, the
//! verdict, and what to do next.

use anstyle::Style;
use serde_json::Value;

use super::terminal::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::cell::{CellResult, Verdict};
use crate::history::Recording;
pub use crate::report::count;
use crate::report::{self, EffectLine, FindingKind, Findings, Report};

const SHOWN_FINDINGS: usize = 30;

/// `recording` adds the diff and the diagnostics, where the journal has the cell.
pub fn outcome(result: &CellResult, recording: Option<&Recording>) -> Page {
    let (report, mut page) = (Report::new(result, recording), Page::default());
    page.put(PLAIN, report.printed()).gap().diff(&report.diff());
    for found in report.findings() {
        findings(page.gap(), &found);
    }
    conclusion(page.gap(), &report);
    for step in report.next_steps() {
        page.put(BOLD, "next: ").line(PLAIN, step);
    }
    page
}

pub fn script_output(page: &mut Page, content: &[String], result: Option<&Value>) {
    page.put(PLAIN, report::printed(content, result));
}

pub fn findings(page: &mut Page, findings: &Findings) {
    for found in findings.items.iter().take(SHOWN_FINDINGS) {
        let style = if found.kind == FindingKind::Warning { YELLOW } else { RED };
        page.put(BOLD, found.place()).put(style.bold(), format_args!("{}:", found.label()));
        match found.kind {
            FindingKind::FailedTest => page.line(PLAIN, "").indented("    ", PLAIN, &found.message),
            _ => page.line(PLAIN, format_args!(" {}", found.message)),
        };
    }
    if findings.items.len() > SHOWN_FINDINGS {
        page.line(DIM, format_args!("and {} more", findings.items.len() - SHOWN_FINDINGS));
    }
    page.indented("| ", PLAIN, findings.tail.as_deref().unwrap_or_default());
    if let Some(hint) = &findings.hint {
        page.put(CYAN.bold(), "hint: ").line(PLAIN, hint);
    }
}

/// The receipt, the failure, the warnings and the verdict.
pub fn conclusion(page: &mut Page, report: &Report) {
    let lines = report.effects();
    let width = lines.iter().map(|line| line.tool.len()).max().unwrap_or_default().min(60);
    for EffectLine { ordinal, tool, standing, word, detail } in &lines {
        page.put(DIM, format_args!("{ordinal:>3} ")).put(PLAIN, format_args!("{tool:<width$}  "));
        page.put(style_of(*standing), word)
            .line(PLAIN, if detail.is_empty() { String::new() } else { format!(": {detail}") });
    }
    for (heading, message) in report.failures() {
        page.put(RED.bold(), format_args!("{heading}: ")).line(PLAIN, message);
    }
    for warning in report.warnings() {
        page.put(YELLOW.bold(), "warning: ").line(PLAIN, warning);
    }
    let verdict = report.output.verdict;
    page.put(BOLD, "verdict: ").put(style_of(verdict).bold(), verdict);
    page.line(DIM, format_args!(" ({})", report.notes().join(", ")));
}

pub fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Ok => GREEN,
        Verdict::Pending | Verdict::Stale => YELLOW,
        Verdict::Failed | Verdict::Unknown => RED,
    }
}
