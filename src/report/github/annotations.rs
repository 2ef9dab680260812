//! Workflow commands that put a cell's failures beside the lines that they concern.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::{Component, Path, PathBuf};

use super::Guard;
use crate::base::shorten;
use crate::cell::Verdict;
use crate::report::{Finding, FindingKind, Report, inert};

/// GitHub keeps this many errors for a step, and as many warnings.
const MOST_OF_A_LEVEL: usize = 10;
const MAX_MESSAGE_BYTES: usize = 4000;

/// Absolute and canonical.
pub struct Places<'a> {
    pub repository: &'a Path,
    pub workspace: &'a Path,
    pub script: Option<&'a Path>,
}

/// Prints as whole lines. Every `file` is relative to the repository's root.
pub struct Annotations(Vec<Finding>);

impl Annotations {
    pub fn of(report: &Report, places: &Places) -> Self {
        let output = report.output;
        let mut all = Vec::new();
        for (heading, message) in report.failures() {
            let at = output.location.filter(|_| all.is_empty());
            let file = places.script.and_then(|script| places.in_repository(script));
            let (line, column) = (at.map(|at| at.line), at.map(|at| at.column));
            all.push(Finding { file, line, column, ..Finding::plain(FindingKind::Error, heading, message.to_owned()) });
        }
        for effect in report.effects() {
            let findings = report.findings_of(effect.ordinal);
            if effect.standing != Verdict::Ok {
                let lines: Vec<_> = [effect.outcome()].into_iter().chain(findings.tail).chain(findings.hint).collect();
                let title = format!("call {}: {}", effect.ordinal, effect.tool);
                all.push(Finding::plain(FindingKind::Error, title, lines.join("\n")));
            }
            all.extend(findings.items.into_iter().map(|found| places.relocate(found)));
        }
        if output.verdict != Verdict::Ok && all.iter().all(|it| it.kind == FindingKind::Warning) {
            all.push(Finding::plain(
                FindingKind::Error,
                "cellgate".into(),
                format!("the verdict is {}", output.verdict),
            ));
        }
        all.extend(
            report.warnings().into_iter().map(|text| Finding::plain(FindingKind::Warning, "cellgate".into(), text)),
        );
        let (warnings, errors) = all.into_iter().partition(|it| it.kind == FindingKind::Warning);
        Self([errors, warnings].into_iter().flat_map(choose).collect())
    }
}

/// If there are too many, the files take turns, so that one of them cannot crowd out the rest. The last says so.
fn choose(all: Vec<Finding>) -> Vec<Finding> {
    let Some(kind) = all.get(MOST_OF_A_LEVEL).map(|it| it.kind) else { return all };
    let more = format!("{} more are not annotated; `cellgate show` lists them", all.len() + 1 - MOST_OF_A_LEVEL);
    let mut earlier_in_file = HashMap::new();
    let mut turn = |it: &Finding| *earlier_in_file.entry(it.file.clone()).and_modify(|it| *it += 1).or_insert(0);
    let mut turns: Vec<(usize, _)> = all.into_iter().map(|it| (turn(&it), it)).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    let chosen = turns.into_iter().map(|(_, it)| it).take(MOST_OF_A_LEVEL - 1);
    let kind = if kind == FindingKind::Warning { kind } else { FindingKind::Error };
    chosen.chain([Finding::plain(kind, "cellgate".into(), more)]).collect()
}

impl Places<'_> {
    /// A file outside the repository cannot be annotated, so its place moves into the message.
    fn relocate(&self, found: Finding) -> Finding {
        match found.file.as_ref().and_then(|file| self.in_repository(&self.workspace.join(file))) {
            Some(file) => Finding { file: Some(file), ..found },
            None => Finding { file: None, message: found.place() + &found.message, ..found },
        }
    }

    fn in_repository(&self, path: &Path) -> Option<String> {
        let mut direct = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir => drop(direct.pop()),
                _ => direct.push(component),
            }
        }
        Some(direct.strip_prefix(self.repository).ok()?.to_string_lossy().into_owned())
    }
}

impl Display for Annotations {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for found in &self.0 {
            let level = if found.kind == FindingKind::Warning { "warning" } else { "error" };
            write!(formatter, "::{level} ")?;
            if let Some(file) = &found.file {
                write!(formatter, "file={},", property(file))?;
                for (name, number) in [("line", found.line), ("col", found.column)] {
                    number.map_or(Ok(()), |number| write!(formatter, "{name}={number},"))?;
                }
            }
            writeln!(formatter, "title={}::{}", property(&found.label()), data(&found.message))?;
        }
        Ok(())
    }
}

/// The runner prints a message again, so it is guarded like any other text.
fn data(text: &str) -> String {
    { Guard::NEW }.text(&inert(&shorten(text, MAX_MESSAGE_BYTES))).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
