//! `cellgate show`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::exit::Exit;
use super::files::Destination;
use super::global::Global;
use super::terminal::{self, BOLD, DIM, GREEN, PLAIN, Page, RED, one_line};
use super::view;
use crate::cell::{CellResult, Header, Location, Verdict};
use crate::history::{Annex, Recording};
use crate::report::{self, Moment, Report, duration, html, inert};

/// Of a longer script, only this many lines around the failure or from the start are shown.
const SOURCE_LINES: usize = 200;

#[derive(Args)]
pub struct Show {
    /// A cell's id, a unique prefix or `last`; or a recording
    #[arg(value_name = "CELL|FILE")]
    target: PathBuf,
    /// Print the whole source and input, and every call's arguments and reply
    #[arg(long)]
    full: bool,
    /// Print only its change, as a patch for `git apply`
    #[arg(long, conflicts_with_all = ["full", "record", "html"])]
    patch: bool,
    /// Write the cell's recording, which holds the text that it read
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Write the cell as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    header: &'a Header,
    result: &'a CellResult,
    calls: Vec<Moment<'a>>,
    #[serde(flatten)]
    annex: &'a Annex,
}

impl Show {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let recording = global.recording(&self.target)?;
        if self.patch {
            return print_patch(global, patch_of(&recording)?);
        }
        let mut page = Page::default();
        let formats =
            [("--record", &self.record, Recording::to_json as fn(&_) -> _), ("--html", &self.html, html::page)];
        for (flag, path, format) in formats {
            if let Some(path) = path {
                Destination::open(flag, path)?.write(&format(&recording))?;
                page.put(GREEN, "wrote ").line(PLAIN, path.display());
            }
        }
        if global.json {
            let Recording { header, result, annex, .. } = &recording;
            terminal::print_json(&Shown { header, result, calls: report::timeline(&recording), annex });
            return Ok(Exit::Ok);
        }
        if self.record.is_none() && self.html.is_none() {
            self.describe(&mut page, &recording);
        }
        page.print();
        Ok(Exit::Ok)
    }

    fn describe(&self, page: &mut Page, recording: &Recording) {
        let (report, program) = (Report::of(recording), &recording.header.request.program);
        page.put(DIM, "cell       ").line(BOLD, &recording.header.cell_id);
        for (name, value) in report::facts(recording) {
            page.put(DIM, format_args!("{name:<11}")).line(PLAIN, one_line(&value, 300));
        }
        self.source(section(page, "Source"), &report::source(program), report.output.location);
        if let Some(input) = report::input(program) {
            let text = if self.full { format!("{input:#}") } else { one_line(&input.to_string(), 400) };
            section(page, "Input").line(PLAIN, text);
        }
        self.calls(page, &report::timeline(recording));
        let (printed, diff, findings) = (report.printed(), report.diff(), report.findings());
        if !printed.is_empty() {
            section(page, "Output").put(PLAIN, printed);
        }
        if !diff.is_empty() {
            section(page, "Diff").diff(&diff);
        }
        for found in &findings {
            view::findings(section(page, "Diagnostics"), found);
        }
        section(page, "Receipt");
        if report.effects().is_empty() {
            page.line(DIM, "no effect started");
        }
        view::conclusion(page, &report);
    }

    fn source(&self, page: &mut Page, source: &str, failure: Option<Location>) {
        let shown = if self.full { usize::MAX } else { SOURCE_LINES };
        let skipped = failure.map_or(0, |at| (at.line as usize).saturating_sub(shown - shown / 4));
        for (number, line) in (1..).zip(source.lines()).skip(skipped).take(shown) {
            let Some(at) = failure.filter(|at| at.line == number) else {
                page.put(DIM, format_args!(" {number:>4} | ")).line(PLAIN, line);
                continue;
            };
            let before = inert(&line.chars().take((at.column as usize).saturating_sub(1)).collect::<String>());
            let margin: String = before.chars().map(|it| if it == '\t' { it } else { ' ' }).collect();
            page.put(RED.bold(), format_args!(">{number:>4} | ")).line(BOLD, line);
            page.put(DIM, "      | ").line(RED.bold(), format_args!("{margin}^"));
        }
        let lines = source.lines().count();
        if skipped > 0 || lines > shown {
            page.line(DIM, format_args!("--full shows all {lines} lines"));
        }
    }

    fn calls(&self, page: &mut Page, moments: &[Moment]) {
        let tools: Vec<_> = moments.iter().map(|moment| one_line(moment.tool, 60)).collect();
        let Some(width) = tools.iter().map(String::len).max() else { return };
        section(page, "Calls").line(DIM, format_args!("{:>3} {:>8} {:>8}", "#", "at", "took"));
        for (moment, tool) in moments.iter().zip(tools) {
            let (at, took) = (duration(moment.made_at_ms), moment.duration_ms().map(duration).unwrap_or_default());
            page.put(DIM, format_args!("{:>3} {at:>8} {took:>8}  ", moment.ordinal));
            page.put(PLAIN, format_args!("{tool:<width$}  "));
            page.put(view::style_of(moment.standing), format_args!("{:<11}", moment.word));
            page.line(DIM, moment.brief_arguments(60));
            for (title, text) in if self.full { moment.in_full() } else { Vec::new() } {
                page.line(DIM, format_args!("    {title}")).indented("      ", PLAIN, &text);
            }
        }
    }
}

pub fn patch_of(Recording { annex, result, .. }: &Recording) -> Result<&str> {
    match (&result.output.draft, &result.output.approval) {
        _ if !annex.patch.is_empty() => {}
        (Some(draft), _) if !draft.landed && !draft.changed_paths.is_empty() => {
            bail!("this cell's work has not landed; `cellgate draft show {} --patch` prints it", draft.name)
        }
        (_, Some(_)) => bail!("this cell's change waits for an approval; without --patch, `show` prints its diff"),
        _ if result.output.verdict == Verdict::Unknown => {
            bail!("nobody knows yet what this cell changed; run `cellgate reconcile` first")
        }
        _ if !annex.changes.is_empty() && result.output.draft.is_none() || result.output.diff.is_some() => {
            bail!("this record has no exact patch; without --patch, `show` prints its diff")
        }
        _ => {}
    }
    Ok(&annex.patch)
}

/// Only a terminal has its control characters spelt out, since git needs them as they are.
pub fn print_patch(global: &Global, patch: &str) -> Result<Exit> {
    match std::io::stdout().lock() {
        _ if global.json => terminal::print_json(&json!({"patch": patch})),
        output if output.is_terminal() => Page::default().diff(patch).print(),
        mut output => output.write_all(patch.as_bytes()).and_then(|()| output.flush())?,
    }
    Ok(Exit::Ok)
}

fn section<'a>(page: &'a mut Page, title: &str) -> &'a mut Page {
    page.gap().line(BOLD.underline(), title)
}
