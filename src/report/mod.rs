//! A cell in words, for a terminal, a page, a JUnit file and GitHub.
//!
//! [`Report`] decides what is said. Each format lays that out, and escapes all of it.

mod effects;
mod findings;
pub mod github;
pub mod html;
pub mod junit;
mod next_steps;
mod timeline;
mod totals;
mod words;

use serde_json::Value;

pub use self::effects::EffectLine;
pub use self::findings::{Finding, FindingKind, Findings};
pub use self::timeline::{Moment, timeline};
pub use self::totals::Totals;
pub use self::words::{DiffLine, count, duration, inert, one_line, size, time};
use crate::cell::{CellOutput, CellResult, Ordinal, Program};
use crate::history::Recording;
use crate::jobs::Validation;

pub struct Report<'a> {
    pub output: &'a CellOutput,
    /// Adds the diff and the diagnostics, where the journal has the cell.
    pub recording: Option<&'a Recording>,
    validations: Vec<(Ordinal, Validation)>,
}

impl<'a> Report<'a> {
    pub fn new(result: &'a CellResult, recording: Option<&'a Recording>) -> Self {
        Self { output: &result.output, recording, validations: recording.map(effects::validations).unwrap_or_default() }
    }

    pub fn of(recording: &'a Recording) -> Self {
        Self::new(&recording.result, Some(recording))
    }

    /// What a script returned. A direct call's reply is in its timeline.
    pub fn returned(&self) -> Option<&'a Value> {
        let is_direct = self.recording.is_some_and(|it| it.header.request.source().is_none());
        self.output.result.as_ref().filter(|_| !is_direct)
    }

    /// What the script printed and returned.
    pub fn printed(&self) -> String {
        printed(&self.output.content, self.returned())
    }

    /// The change that was made, tried in a dry run, or held for approval.
    pub fn diff(&self) -> String {
        let changes = self.recording.iter().flat_map(|it| &it.annex.changes).map(|change| change.diff.clone());
        let held = self.output.approval.as_ref();
        let arguments = held.and_then(|it| it.arguments.as_ref()).map(|arguments| format!("{arguments:#}\n"));
        changes.chain(self.output.diff.clone()).chain(held.and_then(|it| it.diff.clone())).chain(arguments).collect()
    }

    pub fn effects(&self) -> Vec<EffectLine> {
        effects::lines(self)
    }

    fn validation(&self, ordinal: Ordinal) -> Option<&Validation> {
        self.validations.iter().find(|(it, _)| *it == ordinal).map(|(_, validation)| validation)
    }

    pub fn findings_of(&self, ordinal: Ordinal) -> Findings {
        self.validation(ordinal).map(Findings::of).unwrap_or_default()
    }

    /// The findings of each validator that has any.
    pub fn findings(&self) -> Vec<Findings> {
        self.validations.iter().map(|(_, validation)| Findings::of(validation)).filter(|it| !it.is_empty()).collect()
    }

    /// Why the cell failed, apart from its effects: a heading and a message for each cause.
    pub fn failures(&self) -> Vec<(String, &'a str)> {
        let output = self.output;
        let at = output.location.map(|at| format!(" at line {}:{}", at.line, at.column)).unwrap_or_default();
        let script = output.failure_kind.map(|kind| format!("{kind}{at}")).zip(output.message.as_deref());
        let unmet = output.unmet_requirements.iter().map(|it| ("required".to_owned(), it.as_str()));
        script.into_iter().chain(unmet).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let cut = self.output.output_truncated.map(|it| format!("{} of output left out", size(it.omitted_bytes)));
        self.output.warnings.iter().cloned().chain(cut).collect()
    }

    /// What qualifies the verdict.
    pub fn notes(&self) -> Vec<String> {
        let output = self.output;
        let notes = [
            output.cell_id.as_ref().map(|id| format!("cell {id}")),
            Some(if output.running { "still running".into() } else { duration(output.stats.duration_ms) }),
            output.replayed.then(|| "the first run's result: nothing ran again".into()),
            output.dry_run.then(|| "a dry run: the workspace is unchanged".into()),
            (output.reverted == Some(true)).then(|| "the edit was reverted".into()),
            output.draft.as_ref().map(|it| match (it.landed, output.reverted) {
                (true, Some(true)) => format!("draft {} kept", it.name),
                (true, _) if it.changed_paths.is_empty() => format!("draft {} had no change to land", it.name),
                (true, _) => format!("draft {} landed", it.name),
                (false, _) => format!("draft {}, not landed", it.name),
            }),
            output.approved_by.as_ref().map(|person| format!("approved by {person}")),
            output.snapshot_id.as_ref().map(|id| format!("snapshot {id:.12}")),
        ];
        notes.into_iter().flatten().collect()
    }

    pub fn next_steps(&self) -> Vec<String> {
        next_steps::next_steps(self.output)
    }
}

pub fn printed(content: &[String], returned: Option<&Value>) -> String {
    let returned = returned.map(|value| match value {
        Value::String(text) => text.clone(),
        _ if value.to_string().len() <= 100 => value.to_string(),
        _ => format!("{value:#}"),
    });
    content.iter().chain(&returned).flat_map(|item| [item.strip_suffix('\n').unwrap_or(item), "\n"]).collect()
}

/// When, how and on what the cell ran.
pub fn facts(recording: &Recording) -> Vec<(&'static str, String)> {
    let Recording { header, annex, result, .. } = recording;
    let (request, options) = (&header.request, header.request.options);
    let flags = [
        (options.isolate, "--isolate"),
        (options.dry_run, "--dry-run"),
        (options.revert_on_failure, "--revert-on-failure"),
        (options.require_change, "--require change"),
        (options.require_validation, "--require validation"),
        (options.require_validated_change, "--require validated-change"),
        (options.baseline, "--baseline"),
    ];
    let flags: String = flags.iter().filter(|(is_set, _)| *is_set).flat_map(|(_, flag)| [" ", flag]).collect();
    let facts = [
        ("started", Some(format!("{} UTC", time(header.started_at_ms)))),
        ("mode", Some(format!("{}{flags}", request.mode))),
        ("draft", result.output.draft.as_ref().map(|it| it.name.clone())),
        ("session", Some(request.session.clone())),
        ("key", request.key.clone()),
        ("commit", header.git_commit.clone()),
        ("snapshot", result.output.snapshot_id.clone()),
        ("runtime", Some(header.runtime.clone())),
    ];
    let toolchains = annex.toolchains.iter().map(|toolchain| ("toolchain", toolchain.clone()));
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(toolchains).collect()
}

/// The cell's script, or its one call written as a script would make it.
pub fn source(program: &Program) -> String {
    match program {
        Program::Script { source, .. } => source.trim_start_matches('\u{feff}').to_owned(),
        Program::Call { tool, arguments } => format!("tools.{tool}({arguments:#})"),
    }
}

pub fn input(program: &Program) -> Option<&Value> {
    match program {
        Program::Script { input, .. } => input.as_ref(),
        Program::Call { .. } => None,
    }
}
