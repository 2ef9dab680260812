//! Pieces of text that the output of many tools has in common.

use std::borrow::Cow;

use crate::toolchains::TestSummary;

/// The longest message that is kept for one diagnostic or one failed test.
pub const MESSAGE_BYTES: usize = 4000;

/// `text` without colours, or anything else that would steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |it: char| it.is_control() && !matches!(it, '\t' | '\n');
    if !text.contains(steers) {
        return text.into();
    }
    anstream::adapter::strip_str(text).flat_map(str::chars).filter(|it| !steers(*it)).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Position {
    pub fn file(file: &str) -> Self {
        Self { file: file.to_owned(), line: None, column: None }
    }

    /// Reads `FILE:LINE` or `FILE:LINE:COLUMN`.
    pub fn parse(text: &str) -> Option<Self> {
        fn split_number(text: &str) -> Option<(&str, u32)> {
            let (before, number) = text.rsplit_once(':')?;
            Some((before, number.parse().ok()?))
        }
        let (before, last) = split_number(text)?;
        let (file, line, column) =
            split_number(before).map_or((before, last, None), |(file, line)| (file, line, Some(last)));
        let is_path = file.contains(['.', '/']) && file.len() < 1000;
        is_path.then(|| Self { file: file.trim_start_matches("file://").to_owned(), line: Some(line), column })
    }

    /// Reads `PLACE: MESSAGE` or `PLACE:`.
    pub fn parse_prefix(text: &str) -> Option<(Self, &str)> {
        let (place, message) = text.split_once(": ").or_else(|| Some((text.strip_suffix(':')?, "")))?;
        Some((Self::parse(place)?, message))
    }

    /// Reads a JavaScript stack frame: `name (PLACE)`, `name PLACE` or `PLACE`.
    pub fn parse_frame(frame: &str) -> Option<Self> {
        let inner = frame.strip_suffix(')').and_then(|frame| frame.split_once(" (")).map(|(_, place)| place);
        let named = || frame.split_once(' ').filter(|(name, _)| !name.contains('/')).map(|(_, place)| place);
        let place = Self::parse(inner.or_else(named).unwrap_or(frame))?;
        let file = url::Url::parse(&format!("file://{}", place.file)).ok().filter(|_| frame.contains("file://"));
        let file = file.and_then(|url| url.to_file_path().ok()).map_or(place.file, |path| path.display().to_string());
        (!file.starts_with("node:") && !file.contains("node_modules/")).then_some(Self { file, ..place })
    }
}

/// A failed test whose lines are still coming.
#[derive(Clone, Default)]
pub struct FailingTest {
    pub name: String,
    pub message: String,
    pub place: Option<Position>,
}

impl FailingTest {
    pub fn named(name: &str) -> Self {
        Self { name: crate::base::shorten(name, 500), ..Self::default() }
    }

    pub fn push(&mut self, line: &str) {
        if self.message.len() <= MESSAGE_BYTES {
            self.message.push_str(&line[..line.floor_char_boundary(MESSAGE_BYTES + 4)]);
            self.message.push('\n');
        }
    }

    /// Like [`Self::push`], but it is the earliest lines that give way.
    pub fn push_rolling(&mut self, line: &str) {
        const KEPT: usize = MESSAGE_BYTES / 2;
        self.push(&line[..line.floor_char_boundary(KEPT - 1)]);
        while let Some(end) = self.message.find('\n').filter(|_| self.message.len() > KEPT) {
            self.message.drain(..=end);
        }
    }
}

/// Reads counts such as `2 failed, 1 passed | 3 skipped`. `None` if there are none.
pub fn counts(text: &str) -> Option<TestSummary> {
    let words = || text.split([' ', ',', ';', '|']).filter(|word| !word.is_empty());
    let mut total = None;
    for (number, word) in words().zip(words().skip(1)) {
        if let Some(count) = number.parse().ok().and_then(|number| count(word, number)) {
            count.add_to(&mut total);
        }
    }
    total
}

/// `number` tests that ended as `word` says.
pub fn count(word: &str, number: u64) -> Option<TestSummary> {
    let none = TestSummary::default();
    Some(match word {
        "pass" | "passed" | "passing" | "xpassed" => TestSummary { passed: number, ..none },
        "fail" | "failed" | "failing" | "error" | "errors" | "cancelled" => TestSummary { failed: number, ..none },
        "ignored" | "skip" | "skipped" | "pending" | "todo" | "xfailed" => TestSummary { ignored: number, ..none },
        "deselected" => none,
        _ => return None,
    })
}

/// `text` without the indentation that all of its lines share, or blank lines around it.
pub fn dedent(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let shared = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines: Vec<_> = text.lines().map(|line| line.get(shared..).unwrap_or_default().trim_end()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}
