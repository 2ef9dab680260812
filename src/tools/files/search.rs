//! `search_project_texts`.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_false;
use crate::cell::{ChildFailureKind, Class};
use crate::tools::{Answer, Call, Fact, Tool};
use crate::util::{blocking, shorten};
use crate::workspace::search::{Collector, Hit, Pattern};
use crate::workspace::{GlobError, Globs, Kind, Listing, PathError, Workspace};

const DEFAULT_LIMIT: usize = 1000;
const MAX_QUERIES: usize = 100;
const MAX_CONTEXT_LINES: usize = 100;
/// Matching lines and context lines in the answer to one query.
const MAX_LINES: usize = 100_000;
const PREVIEW_BYTES: usize = 500;
const HINT_MARGIN: usize = 20;
const MAX_SKIPPED: usize = 20;

pub struct SearchProjectTexts;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchArguments {
    queries: Vec<Query>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// Matches within one line. A regex is as in ripgrep; `(?i)` ignores case.
    pattern: String,
    /// Default `regex`.
    pattern_mode: Option<PatternMode>,
    /// A folder or a file. Default: the root.
    #[serde(default)]
    path: String,
    /// Default 1,000.
    limit: Option<NonZeroUsize>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    context_before: usize,
    #[serde(default)]
    context_after: usize,
    /// Such as `*.rs` or `src/**`.
    #[serde(default)]
    include_globs: Vec<String>,
    #[serde(default)]
    exclude_globs: Vec<String>,
    /// Default `matches`.
    result_mode: Option<ResultMode>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PatternMode {
    Regex,
    Literal,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ResultMode {
    Matches,
    FilesWithMatches,
    Count,
}

#[derive(Serialize, JsonSchema)]
pub struct SearchOutput {
    items: Vec<SearchItem>,
}

#[derive(Serialize, JsonSchema)]
struct SearchItem {
    index: usize,
    success: bool,
    output: Findings,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "SearchFindings")]
struct Findings {
    /// One for each matching line.
    #[serde(skip_serializing_if = "Option::is_none")]
    matches: Option<Vec<SearchMatch>>,
    /// For `files_with_matches` and `count`.
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<Vec<MatchingFile>>,
    /// For `count`: matching lines in all files, on any page.
    #[serde(skip_serializing_if = "Option::is_none")]
    total_matches: Option<usize>,
    /// Something was left out.
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// What could not be searched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<String>,
    /// Why the query failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason_code: Option<&'static str>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct SearchMatch {
    path: String,
    line: usize,
    /// The line, without its end.
    preview: String,
    /// The line is long, and `preview` is the part around the match.
    #[serde(skip_serializing_if = "is_false")]
    preview_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_before: Option<Vec<ContextLine>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_after: Option<Vec<ContextLine>>,
    /// A range for read_files.
    read_hint: ReadHint,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ContextLine {
    line: usize,
    text: String,
}

#[derive(Clone, Serialize, JsonSchema)]
struct ReadHint {
    start_line: usize,
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
struct MatchingFile {
    path: String,
    /// For `count`: matching lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    match_count: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
enum QueryError {
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Glob(#[from] GlobError),
    #[error("the pattern cannot be used: {0}")]
    Pattern(String),
}

impl Tool for SearchProjectTexts {
    type Arguments = SearchArguments;
    type Output = SearchOutput;

    const NAME: &'static str = "search_project_texts";
    const DESCRIPTION: &'static str =
        "Searches text files by line, in path order, honouring ignore files. Each query succeeds or fails alone.";
    const CLASS: Class = Class::Read;

    async fn call(&self, SearchArguments { queries }: SearchArguments, call: Call) -> Answer<SearchOutput> {
        if queries.len() > MAX_QUERIES {
            let message = format!("queries: {} are more than the {MAX_QUERIES} that one call takes", queries.len());
            return Answer::rejected(ChildFailureKind::InvalidArguments, message);
        }
        blocking(move || {
            let mut walks = HashMap::new();
            let item = |(index, query)| match search(call.workspace(), query, &mut walks) {
                Ok(output) => SearchItem { index, success: true, output, error: None },
                Err(error) => {
                    let output = Findings { reason_code: Some(error.code()), ..Findings::default() };
                    SearchItem { index, success: false, output, error: Some(error.to_string()) }
                }
            };
            let items: Vec<_> = queries.iter().enumerate().map(item).collect();
            let truncated = items.iter().any(|item| item.output.truncated);
            Answer::new(SearchOutput { items }, Fact::Done { truncated })
        })
        .await
    }
}

fn search(
    workspace: &Workspace,
    query: &Query,
    walks: &mut HashMap<String, Listing<PathBuf>>,
) -> Result<Findings, QueryError> {
    let pattern = query.compile()?;
    let (included, excluded) = (Globs::new(&query.include_globs)?, Globs::new(&query.exclude_globs)?);
    let start = workspace.resolve(&query.path)?;
    if start.kind != Kind::Folder {
        start.expect_file()?;
    }
    let listing = walks.entry(start.real.clone()).or_insert_with(|| match start.kind {
        Kind::Folder => workspace.searchable_in(&start.real),
        _ => Listing { entries: vec![start.real.clone().into()], gaps: Vec::new() },
    });
    let is_wanted = |path: &&PathBuf| {
        (included.is_empty() || included.matches_from(&start.real, path)) && !excluded.matches_from(&start.real, path)
    };
    let files: Vec<_> = listing.entries.iter().filter(is_wanted).collect();
    let mut run = Run { workspace, pattern, query, files, skipped: listing.gaps.clone() };
    let findings = match query.result_mode.unwrap_or(ResultMode::Matches) {
        ResultMode::Matches => run.matches(),
        mode => run.files(mode == ResultMode::Count),
    };
    run.skipped.truncate(MAX_SKIPPED);
    Ok(Findings {
        truncated: findings.next_offset.is_some() || !run.skipped.is_empty(),
        skipped: run.skipped,
        ..findings
    })
}

impl Query {
    fn compile(&self) -> Result<Pattern, QueryError> {
        if self.pattern.is_empty() {
            return Err(QueryError::Pattern("it is empty; `^` matches every line".into()));
        }
        Pattern::new(&self.pattern, self.pattern_mode == Some(PatternMode::Literal)).map_err(|error| {
            QueryError::Pattern(match error.kind() {
                grep_regex::ErrorKind::NotAllowed(_) => "a match cannot span lines; search for one of them".into(),
                _ => format!("{}\nFor plain text, pass pattern_mode: \"literal\"", shorten(&error.to_string(), 1000)),
            })
        })
    }

    fn context(&self) -> (usize, usize) {
        (self.context_before.min(MAX_CONTEXT_LINES), self.context_after.min(MAX_CONTEXT_LINES))
    }

    /// The numbers of the results to give, from 0.
    fn page(&self, most: usize) -> std::ops::Range<usize> {
        self.offset..self.offset.saturating_add(self.limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get).min(most))
    }
}

impl QueryError {
    fn code(&self) -> &'static str {
        match self {
            Self::Path(error) => error.code(),
            Self::Glob(_) => "invalid_glob",
            Self::Pattern(_) => "invalid_pattern",
        }
    }
}

struct Run<'a> {
    workspace: &'a Workspace,
    pattern: Pattern,
    query: &'a Query,
    files: Vec<&'a PathBuf>,
    skipped: Vec<String>,
}

impl Run<'_> {
    fn matches(&mut self) -> Findings {
        let context = self.query.context();
        let page = self.query.page(MAX_LINES / (1 + context.0 + context.1));
        // One result past the page proves that there is another.
        let enough = page.end.saturating_add(1);
        let mut all = self
            .collect(&Matches { context, enough, found: Vec::new() }, enough)
            .into_iter()
            .flat_map(|(path, it)| it.found.into_iter().map(move |found| SearchMatch { path: path.clone(), ..found }))
            .skip(page.start);
        let matches = all.by_ref().take(page.len()).collect();
        Findings { matches: Some(matches), next_offset: all.next().map(|_| page.end), ..Findings::default() }
    }

    fn files(&mut self, counting: bool) -> Findings {
        let page = self.query.page(MAX_LINES);
        let enough = if counting { usize::MAX } else { page.end.saturating_add(1) };
        let all = self.collect(&Tally { counting, lines: 0 }, enough);
        let total_matches = counting.then(|| all.iter().map(|(_, tally)| tally.lines).sum());
        let next_offset = (all.len() > page.end).then_some(page.end);
        let file = |(path, tally): (_, Tally)| MatchingFile { path, match_count: counting.then_some(tally.lines) };
        let files = all.into_iter().skip(page.start).take(page.len()).map(file).collect();
        Findings { files: Some(files), total_matches, next_offset, ..Findings::default() }
    }

    fn collect<C: Collector>(&mut self, empty: &C, enough: usize) -> Vec<(String, C)> {
        let mut collected = Vec::new();
        for (index, searched) in self.workspace.search(&self.files, &self.pattern, empty, enough) {
            let path = self.files[index].to_string_lossy().into_owned();
            match searched {
                Ok(collector) => collected.push((path, collector)),
                Err(error) => self.skipped.push(format!("{path}: {error}")),
            }
        }
        collected
    }
}

#[derive(Clone)]
struct Tally {
    counting: bool,
    lines: usize,
}

impl Collector for Tally {
    fn hit(&mut self, _: Hit<'_>) -> bool {
        self.lines += 1;
        self.counting
    }

    fn results(&self) -> usize {
        self.lines
    }
}

#[derive(Clone)]
struct Matches {
    context: (usize, usize),
    enough: usize,
    found: Vec<SearchMatch>,
}

impl Collector for Matches {
    fn hit(&mut self, hit: Hit<'_>) -> bool {
        let line = without_end(&hit.text[hit.range.clone()]);
        let preview_truncated = line.len() > PREVIEW_BYTES;
        let from = if preview_truncated { hit.column_offset().saturating_sub(PREVIEW_BYTES / 5) } else { 0 };
        let shown = &line[line.floor_char_boundary(from)..];
        let context_line = |(line, text)| ContextLine { line, text: shorten(without_end(text), PREVIEW_BYTES) };
        let (before, after) = self.context;
        let context_before = (before > 0).then(|| {
            let earlier = (1..hit.line).rev().zip(hit.text[..hit.range.start].split_inclusive('\n').rev());
            let mut lines: Vec<_> = earlier.take(before).map(context_line).collect();
            lines.reverse();
            lines
        });
        let later = (hit.line + 1..).zip(hit.text[hit.range.end..].split_inclusive('\n'));
        let start_line = hit.line.saturating_sub(HINT_MARGIN).max(1);
        self.found.push(SearchMatch {
            path: String::new(),
            line: hit.line,
            preview: shown[..shown.floor_char_boundary(PREVIEW_BYTES)].to_owned(),
            preview_truncated,
            context_before,
            context_after: (after > 0).then(|| later.take(after).map(context_line).collect()),
            read_hint: ReadHint { start_line, limit: hit.line - start_line + 1 + HINT_MARGIN },
        });
        self.found.len() < self.enough
    }

    fn results(&self) -> usize {
        self.found.len()
    }
}

fn without_end(line: &str) -> &str {
    line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line)
}
