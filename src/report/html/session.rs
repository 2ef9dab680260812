//! The cells of many workspaces as one page: a table, and then what happened in each.

use super::markup::Markup;
use super::{HEAD, cut, diff, findings, problems, receipt};
use crate::cell::Verdict;
use crate::history::Recording;
use crate::report::totals::WORST_FIRST;
use crate::report::{Report, Totals, count, time};

/// All that the page says of one cell.
pub struct Section {
    verdict: Verdict,
    workspace: String,
    row: Markup,
    body: Markup,
}

impl Section {
    pub fn of(workspace: Option<&str>, recording: &Recording) -> Self {
        let (report, mut row, mut body) = (Report::of(recording), Markup::default(), Markup::default());
        let (id, verdict, workspace) =
            (&recording.header.cell_id, report.output.verdict, workspace.unwrap_or("unnamed"));
        let failure = report.failures().into_iter().next().map(|(heading, _)| heading);
        let effect = report.effects().into_iter().find(|it| it.standing != Verdict::Ok);
        let cause = failure.or(effect.map(|it| format!("{} {}", it.tool, it.word))).unwrap_or_default();

        row.raw("<tr><td><a href=\"#").text(id).raw("\">").text(workspace).raw("</a></td>");
        row.element("td", format_args!("word {verdict}"), verdict).element("td", "", cause);
        row.element("td", "", count(recording.annex.changes.len(), "file"));
        row.element("td", "quiet", time(recording.header.started_at_ms)).raw("</tr>\n");

        body.raw("<section id=\"").text(id).raw("\"><h1>").element("span", format_args!("badge {verdict}"), verdict);
        body.raw(" ").text(workspace).raw("</h1>").element("p", "quiet", report.notes().join(" · "));
        problems(&mut body, &report);
        receipt(&mut body, &report);
        findings(&mut body, &report);
        diff(&mut body, &cut(&report.diff()));
        body.raw("</section>\n");
        Self { verdict, workspace: workspace.into(), row, body }
    }
}

/// `unread` says which cells could not be read, and why.
pub fn page(
    session: Option<&str>,
    totals: &Totals,
    mut sections: Vec<Section>,
    unread: impl Iterator<Item = String>,
) -> String {
    sections.sort_by_key(|it| (WORST_FIRST.iter().position(|verdict| *verdict == it.verdict), it.workspace.clone()));
    let (title, mut page) = (session.map_or("All sessions".into(), |it| format!("Session {it}")), Markup::default());
    page.raw(HEAD).element("title", "", &title).raw("\n</head>\n<body><main>\n");
    page.element("h1", "", &title).element("p", "", totals);
    for trouble in unread {
        page.open("div", "notice failed")
            .raw("<strong>not counted</strong>")
            .element("pre", "", trouble)
            .raw("</div>\n");
    }
    page.raw("<div class=\"panel\"><table>");
    page.raw("<tr><th>Workspace</th><th>Verdict</th><th>Cause</th><th>Changed</th><th>Started (UTC)</th></tr>\n");
    page.0.extend(sections.iter().map(|it| &*it.row.0));
    page.raw("</table></div>\n");
    page.0.extend(sections.iter().map(|it| &*it.body.0));
    page.raw("</main></body></html>\n");
    page.0
}
