//! `search_project_texts`.

mod collectors;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{Filter, QueryError, bound, listing};
use crate::base::{blocking, shorten};
use crate::cell::{ChildFailureKind, Class};
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::search::{Collector, Pattern};
use crate::workspace::{Listing, Workspace};
use collectors::{Matches, SearchMatch, Tally};

const DEFAULT_LIMIT: usize = 1000;
const MAX_QUERIES: usize = 100;
const MAX_CONTEXT_LINES: usize = 100;
/// Matching lines and context lines in one answer. Its queries share them equally.
const MAX_LINES: usize = 100_000;

pub struct SearchProjectTexts;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchArguments {
    queries: Vec<Query>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// A regex is as in ripgrep; `(?i)` ignores case.
    pattern: String,
    /// Lets a match span lines. `(?s)` then makes `.` match a line end too.
    #[serde(default)]
    multiline: bool,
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

#[derive(Serialize, JsonSchema)]
struct MatchingFile {
    path: String,
    /// For `count`: matching lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    match_count: Option<usize>,
}

impl Tool for SearchProjectTexts {
    type Arguments = SearchArguments;
    type Output = SearchOutput;

    const NAME: &'static str = "search_project_texts";
    const DESCRIPTION: &'static str = "Finds text or a regex in files, as grep does: in path order, honouring ignore files. Each query succeeds or fails alone.";
    const CLASS: Class = Class::Read;

    async fn call(
        &self,
        SearchArguments { queries }: SearchArguments,
        Call { context: call }: Call,
    ) -> Answer<SearchOutput> {
        if queries.len() > MAX_QUERIES {
            let message = format!("queries: {} are more than the {MAX_QUERIES} that one call takes", queries.len());
            return Answer::rejected(ChildFailureKind::InvalidArguments, message);
        }
        blocking(move || {
            let mut walks = HashMap::new();
            let item = |(index, query)| match search(call.workspace(), query, MAX_LINES / queries.len(), &mut walks) {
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
    max_lines: usize,
    walks: &mut HashMap<String, Listing<PathBuf>>,
) -> Result<Findings, QueryError> {
    let pattern = query.compile()?;
    let (filter, start) = Filter::new(workspace, &query.path, &query.include_globs, &query.exclude_globs)?;
    let listing = walks.entry(start.real.clone()).or_insert_with(|| listing(workspace, &start));
    let files = listing.entries.iter().filter(|it| filter.admits(it)).collect();
    let mut run = Run { workspace, pattern, query, max_lines, files, skipped: listing.gaps.clone() };
    let findings = match query.result_mode.unwrap_or(ResultMode::Matches) {
        ResultMode::Matches => run.matches(),
        mode => run.files(mode == ResultMode::Count),
    };
    bound(&mut run.skipped);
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
        Pattern::new(&self.pattern, self.pattern_mode == Some(PatternMode::Literal), self.multiline).map_err(|error| {
            QueryError::Pattern(match error.kind() {
                grep_regex::ErrorKind::NotAllowed(_) => "a match can span lines only with multiline: true".into(),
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

struct Run<'a> {
    workspace: &'a Workspace,
    pattern: Pattern,
    query: &'a Query,
    max_lines: usize,
    files: Vec<&'a PathBuf>,
    skipped: Vec<String>,
}

impl Run<'_> {
    fn matches(&mut self) -> Findings {
        let context = self.query.context();
        let page = self.query.page(self.max_lines / (1 + context.0 + context.1));
        let passed = self.pass_over(page.start);
        // One result past the page proves that there is another.
        let enough = (page.end - passed).saturating_add(1);
        let mut all = Vec::new();
        for (path, Matches { found, .. }) in self.collect(&Matches { context, enough, found: Vec::new() }, enough) {
            all.extend(found.into_iter().map(|mut found| {
                found.path.clone_from(&path);
                found
            }));
        }
        let next_offset = (all.len() >= enough).then_some(page.end);
        let matches = all.into_iter().skip(page.start - passed).take(page.len()).collect();
        Findings { matches: Some(matches), next_offset, ..Findings::default() }
    }

    /// Drops the files that lie wholly before match `offset`, and gives the number of their matches.
    /// Counting them takes no memory, as previews of them would.
    fn pass_over(&mut self, offset: usize) -> usize {
        let (mut matches, mut files) = (0, 0);
        for (index, tally) in
            self.workspace.search(&self.files, &self.pattern, &Tally { counting: true, lines: 0 }, offset)
        {
            match tally.map(|tally| matches + tally.lines) {
                Ok(total) if total > offset => break,
                total => (matches, files) = (total.unwrap_or(matches), index + 1),
            }
        }
        self.files.drain(..files);
        matches
    }

    fn files(&mut self, counting: bool) -> Findings {
        let page = self.query.page(self.max_lines);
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
