//! A cell as one page that runs nothing and loads nothing.

mod markup;
pub mod session;

use self::markup::Markup;
pub use self::markup::escape;
use super::{DiffLine, FindingKind, Report, duration, size};
use crate::history::Recording;

const HEAD: &str = concat!(
    r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
"#,
    include_str!("page.css"),
    "</style>\n"
);
/// One reply can hold a whole repository, which is more than a browser lays out.
const MAX_JSON_BYTES: usize = 16 << 10;

/// The sections are in the order of a reader's questions: what happened, why, and in what steps.
pub fn page(recording: &Recording) -> String {
    let (report, mut page) = (Report::of(recording), Markup::default());
    let (id, verdict) = (&recording.header.cell_id, report.output.verdict);
    page.raw(HEAD).element("title", "", format_args!("{verdict}: cell {id}")).raw("\n</head>\n<body><main>\n");
    page.raw("<header><h1>").element("span", format_args!("badge {verdict}"), verdict).raw(" Cell ");
    page.element("code", "", id).raw("</h1>").element("p", "quiet", report.notes()[1..].join(" · ")).raw("<dl>");
    for (name, value) in super::facts(recording) {
        page.raw("<div>").element("dt", "", name).element("dd", "", value).raw("</div>");
    }
    page.raw("</dl></header>\n");
    problems(&mut page, &report);
    receipt(&mut page, &report);
    findings(&mut page, &report);
    diff(&mut page, &report.diff());
    preformatted(&mut page, "Output", &report.printed());
    source(&mut page, recording);
    let input = super::input(&recording.header.request.program).map(|input| cut(&format!("{input:#}")));
    preformatted(&mut page, "Input", &input.unwrap_or_default());
    calls(&mut page, recording);
    page.raw("</main></body></html>\n");
    page.0
}

fn problems(page: &mut Markup, report: &Report) {
    for (heading, message) in report.failures() {
        page.open("div", "notice failed").element("strong", "", heading).element("pre", "", message).raw("</div>\n");
    }
    for warning in report.warnings() {
        page.open("div", "notice pending").raw("<strong>warning</strong>").element("pre", "", warning).raw("</div>\n");
    }
}

fn receipt(page: &mut Markup, report: &Report) {
    let effects = report.effects();
    page.raw("<h2>Receipt</h2>");
    if effects.is_empty() {
        page.element("p", "quiet", "No effect started.");
        return;
    }
    page.raw("<div class=\"panel\"><table><tr><th>Call</th><th>Tool</th><th>Outcome</th><th>Detail</th></tr>");
    for effect in effects {
        page.raw("<tr>").element("td", "quiet", effect.ordinal).element("td", "tool", effect.tool);
        page.element("td", format_args!("word {}", effect.standing), effect.word);
        page.element("td", "", effect.detail).raw("</tr>\n");
    }
    page.raw("</table></div>\n");
}

fn findings(page: &mut Markup, report: &Report) {
    let all = report.findings();
    if !all.is_empty() {
        page.raw("<h2>Diagnostics</h2>");
    }
    for findings in all {
        for found in &findings.items {
            page.open("div", if found.kind == FindingKind::Warning { "notice pending" } else { "notice failed" });
            page.element("code", "", found.place()).element("strong", "", found.label());
            page.element("pre", "", &found.message).raw("</div>\n");
        }
        for (class, title, text) in [("notice failed", "last output", findings.tail), ("notice", "hint", findings.hint)]
        {
            if let Some(text) = text {
                page.open("div", class).element("strong", "", title).element("pre", "", text).raw("</div>\n");
            }
        }
    }
}

fn diff(page: &mut Markup, diff: &str) {
    if diff.is_empty() {
        return;
    }
    page.raw("<h2>Diff</h2><div class=\"panel lines\">");
    for line in diff.lines() {
        let class = match DiffLine::of(line) {
            DiffLine::File => "file",
            DiffLine::Hunk => "hunk",
            DiffLine::Added => "added",
            DiffLine::Removed => "removed",
            DiffLine::Context => "",
        };
        page.element("div", class, line);
    }
    page.raw("</div>\n");
}

fn preformatted(page: &mut Markup, title: &str, text: &str) {
    if !text.is_empty() {
        page.element("h2", "", title).element("pre", "panel", text).raw("\n");
    }
}

fn source(page: &mut Markup, recording: &Recording) {
    let output = &recording.result.output;
    page.raw("<h2>Source</h2><div class=\"panel lines numbered\">");
    for (number, line) in (1..).zip(super::source(&recording.header.request.program).lines()) {
        let Some(at) = output.location.filter(|at| at.line == number) else {
            page.element("div", "", line);
            continue;
        };
        let column = line.char_indices().nth((at.column as usize).saturating_sub(1));
        let (before, after) = line.split_at(column.map_or(0, |(offset, _)| offset));
        page.open("div", "removed").text(before).element("mark", "", after).raw("</div>");
        page.element(
            "p",
            "word failed",
            output.message.as_deref().and_then(|it| it.lines().next()).unwrap_or_default(),
        );
    }
    page.raw("</div>\n");
}

fn calls(page: &mut Markup, recording: &Recording) {
    let moments = super::timeline(recording);
    let Some(last) = moments.iter().map(|it| it.answered_at_ms.unwrap_or(it.made_at_ms)).max() else { return };
    let total_ms = last.max(recording.result.output.stats.duration_ms).max(1);
    let percent = |milliseconds: u64| format!("{:.1}%", milliseconds as f64 * 100.0 / total_ms as f64);
    page.raw("<h2>Calls</h2><div class=\"panel\">");
    for moment in moments {
        let lasted = moment.duration_ms();
        page.raw("<details><summary>").element("span", "quiet", moment.ordinal).element("span", "tool", moment.tool);
        page.element("span", format_args!("word {}", moment.standing), moment.word).raw("<span class=\"track\">");
        page.raw("<i class=\"").text(moment.standing).raw("\" style=\"left:").text(percent(moment.made_at_ms));
        page.raw(";width:").text(percent(lasted.unwrap_or(total_ms.saturating_sub(moment.made_at_ms))));
        page.raw("\"></i></span>").element("span", "quiet lasted", lasted.map(duration).unwrap_or_default());
        page.raw("</summary>");
        for (title, text) in moment.in_full() {
            page.element("h3", "", title).element("pre", "", cut(&text));
        }
        page.raw("</details>\n");
    }
    page.raw("</div>\n");
}

fn cut(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(MAX_JSON_BYTES)) {
        (whole, "") => whole.to_owned(),
        (shown, rest) => {
            format!("{shown}\n… and {} more, which `cellgate show --json` prints", size(rest.len() as u64))
        }
    }
}
