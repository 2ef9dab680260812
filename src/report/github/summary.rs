//! The step summary. Text from a cell is in a code fence or in one line of escaped HTML, the two
//! places where Markdown reads nothing into it.

use std::fs::OpenOptions;
use std::io::{self, Write};

use crate::base::shorten;
use crate::report::html::escape;
use crate::report::{Report, inert, one_line};

/// GitHub drops a step's whole summary if it is over 1 MiB, and a step may run several cells.
const MAX_BLOCK_BYTES: usize = 24 << 10;
const MAX_ROWS: usize = 40;

/// Adds the cell to the file that `GITHUB_STEP_SUMMARY` names, if it names one.
pub fn append_summary(report: &Report) -> io::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    OpenOptions::new().append(true).create(true).open(path)?.write_all(summary(report).as_bytes())
}

fn summary(report: &Report) -> String {
    let mut parts = vec![
        format!("### cellgate: {}", report.output.verdict),
        format!("<p>{}</p>", line(&report.notes().join(", "))),
        receipt(report),
    ];
    let failures = report.failures().into_iter().map(|(heading, message)| format!("{heading}: {message}"));
    let findings = report.findings().into_iter().map(|findings| findings.text());
    let warnings = report.warnings().into_iter().map(|warning| format!("warning: {warning}"));
    parts.push(fenced("text", &failures.chain(findings).chain(warnings).collect::<Vec<_>>().join("\n")));
    for (title, language, text) in [("Diff", "diff", report.diff()), ("Output", "text", report.printed())] {
        if !text.is_empty() {
            parts.push(format!("<details><summary>{title}</summary>\n\n{}\n\n</details>", fenced(language, &text)));
        }
    }
    parts.iter().filter(|part| !part.is_empty()).flat_map(|part| ["\n", part, "\n"]).collect()
}

fn receipt(report: &Report) -> String {
    let effects = report.effects();
    if effects.is_empty() {
        return String::new();
    }
    let rows = effects.iter().take(MAX_ROWS).map(|effect| {
        let (ordinal, tool, outcome) = (effect.ordinal, line(&effect.tool), line(&effect.outcome()));
        format!("<tr><td>{ordinal}</td><td><code>{tool}</code></td><td>{outcome}</td></tr>\n")
    });
    let more = effects.get(MAX_ROWS..).filter(|rest| !rest.is_empty());
    let more = more.map(|rest| format!("<tr><td colspan=\"3\">and {} more</td></tr>\n", rest.len()));
    format!(
        "<table>\n<tr><th>Call</th><th>Tool</th><th>Outcome</th></tr>\n{}</table>",
        String::from_iter(rows.chain(more))
    )
}

fn line(text: &str) -> String {
    escape(&one_line(text, 400))
}

/// The fence is longer than any run of backticks inside it.
fn fenced(language: &str, text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let text = shorten(&inert(text.trim_end()), MAX_BLOCK_BYTES);
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
