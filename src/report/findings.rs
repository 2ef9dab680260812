//! What a validator found.

use crate::cell::Baseline;
use crate::jobs::Validation;
use crate::toolchains::Severity;

const TAIL_LINES: usize = 30;

#[derive(Default)]
pub struct Findings {
    /// The gravest first.
    pub items: Vec<Finding>,
    /// The end of a failed validator's output, where nothing in `items` explains the failure.
    pub tail: Option<String>,
    pub hint: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingKind {
    Error,
    FailedTest,
    Warning,
}

pub struct Finding {
    pub kind: FindingKind,
    /// The failed test's name, or the diagnostic's severity and code.
    pub title: String,
    pub message: String,
    /// Relative to the workspace, where it is inside it.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Findings {
    pub fn of(validation: &Validation) -> Self {
        let mut found = validation.diagnostics.clone().unwrap_or_default();
        let Baseline { tolerated, new_failures, old_failures, .. } = validation.baseline.clone().unwrap_or_default();
        let is_only_old = |identity| old_failures.contains(&identity) && !new_failures.contains(&identity);
        found.diagnostics.retain(|it| !is_only_old(it.identity()));
        found.failed_test_details.retain(|it| !is_only_old(it.identity()));
        let old = old_failures.into_iter().map(|it| Finding::plain(FindingKind::Warning, "old failure".into(), it));
        let diagnostics = found.diagnostics.into_iter().map(|it| Finding {
            kind: if it.severity == Severity::Error { FindingKind::Error } else { FindingKind::Warning },
            title: format!("{}{}", it.severity, it.code.map(|code| format!("[{code}]")).unwrap_or_default()),
            message: it.message.trim_end().to_owned(),
            file: it.file,
            line: it.line,
            column: it.column,
        });
        let tests = found.failed_test_details.into_iter().map(|it| Finding {
            kind: FindingKind::FailedTest,
            title: it.name,
            message: it.message.trim_end().to_owned(),
            file: it.file,
            line: it.line,
            column: None,
        });
        let mut items: Vec<_> = diagnostics.chain(tests).chain(old).collect();
        items.sort_by_key(|item| item.kind);
        let is_unexplained =
            validation.passed == Some(false) && !tolerated && items.iter().all(|it| it.kind == FindingKind::Warning);
        Self { items, tail: is_unexplained.then(|| tail(validation)).flatten(), hint: validation.hint.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.tail.is_none() && self.hint.is_none()
    }

    /// All of it as plain text.
    pub fn text(&self) -> String {
        let items = self.items.iter().map(|it| format!("{}{}: {}", it.place(), it.label(), it.message));
        let hint = self.hint.as_ref().map(|hint| format!("hint: {hint}"));
        items.chain(self.tail.clone()).chain(hint).collect::<Vec<_>>().join("\n")
    }
}

impl Finding {
    /// One that has no place.
    pub fn plain(kind: FindingKind, title: String, message: String) -> Self {
        Self { kind, title, message, file: None, line: None, column: None }
    }

    /// `file:line:column: `, as far as it is known.
    pub fn place(&self) -> String {
        let numbers: String = [self.line, self.column].iter().map_while(|it| Some(format!(":{}", (*it)?))).collect();
        self.file.as_ref().map(|file| format!("{file}{numbers}: ")).unwrap_or_default()
    }

    pub fn label(&self) -> String {
        if self.kind == FindingKind::FailedTest { format!("test {} failed", self.title) } else { self.title.clone() }
    }
}

fn tail(validation: &Validation) -> Option<String> {
    let streams = [&validation.stdout_tail, &validation.stderr_tail].into_iter().flatten();
    let lines: Vec<_> = streams
        .flat_map(|stream| {
            let lines: Vec<_> = stream.trim_end().lines().collect();
            lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec()
        })
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
