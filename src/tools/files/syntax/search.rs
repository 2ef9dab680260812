//! `search_project_syntax`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::changes::Rewrite;
use super::sweep::{Sweep, Swept};
use crate::base::{blocking, name_some};
use crate::cell::{ChildFailureKind, Class};
use crate::project::Context;
use crate::syntax::{Language, Match, Parser, Query, Searched, Unparsed};
use crate::tools::files::scope::{Filter, QueryError, bound, listing};
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::PathKind;

const DEFAULT_LIMIT: usize = 1000;
/// A page ends early once its matches' text has come to this.
const MAX_PAGE_BYTES: usize = 16 << 20;

pub struct SearchProjectSyntax;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SyntaxArguments {
    /// Code in which `$A` stands for one node and `$$$REST` for any number, as in ast-grep.
    pattern: Option<String>,
    /// Instead of `pattern`: an ast-grep rule or rule file, as an object or as YAML.
    rule: Option<Value>,
    /// Default: each file's own. `typescript` includes TSX.
    language: Option<Language>,
    /// A folder or a file. Default: the root.
    #[serde(default)]
    path: String,
    #[serde(default)]
    include_globs: Vec<String>,
    #[serde(default)]
    exclude_globs: Vec<String>,
    /// What each match is to become, such as `log($B, $A)`. It gives `changes`, and writes nothing.
    rewrite: Option<String>,
    /// Default 1,000.
    limit: Option<NonZeroUsize>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct SyntaxFindings {
    matches: Vec<SyntaxMatch>,
    /// With `rewrite`: for edit_project_files, covering every match on any page.
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<Rewrite>>,
    /// What could not be searched or rewritten.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<String>,
    /// Something was left out.
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// Why the search failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason_code: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct SyntaxMatch {
    path: String,
    #[serde(flatten)]
    found: Match,
}

impl Tool for SearchProjectSyntax {
    type Arguments = SyntaxArguments;
    type Output = SyntaxFindings;

    const NAME: &str = "search_project_syntax";
    const DESCRIPTION: &str = "Finds code by its structure with an ast-grep pattern, never in strings or comments, \
        and can plan a rewrite of every match, as for a refactor or a codemod. For Rust, Python, Go, JavaScript, \
        TypeScript, Java and C.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: SyntaxArguments, Call { context: call }: Call) -> Answer<SyntaxFindings> {
        blocking(move || match arguments.query() {
            Ok((query, language)) => search(&query, language, &arguments, &call).unwrap_or_else(|error| {
                let findings = SyntaxFindings { reason_code: Some(error.code()), ..SyntaxFindings::default() };
                Answer::done(findings).failed(error.to_string())
            }),
            Err(problem) => Answer::rejected(
                ChildFailureKind::InvalidArguments,
                format!("bad arguments for {}: {problem}", Self::NAME),
            ),
        })
        .await
    }
}

impl SyntaxArguments {
    fn query(&self) -> Result<(Query, Option<Language>), String> {
        let mut query = match (self.pattern.clone(), self.rule.clone()) {
            (Some(pattern), None) => Query::of_pattern(pattern),
            (None, Some(rule)) => Query::of_rule(rule)?,
            _ => return Err("give either `pattern` or `rule`".into()),
        };
        self.rewrite.iter().for_each(|it| query.set_rewrite(it.clone()));
        let language = self.language.or(query.language()?);
        Ok((query, language))
    }
}

fn search(
    query: &Query,
    language: Option<Language>,
    arguments: &SyntaxArguments,
    call: &Context,
) -> Result<Answer<SyntaxFindings>, QueryError> {
    let SyntaxArguments { path, include_globs, exclude_globs, limit, offset, .. } = arguments;
    let (filter, start) = Filter::new(call.workspace(), path, include_globs, exclude_globs)?;
    let (listing, is_one_file) = (listing(call.workspace(), &start), start.kind != PathKind::Folder);
    let language_of = |path: &Path| match (Language::of(path), language) {
        (Some(own), asked) if asked.is_none_or(|it| it.includes(own)) => Some(own),
        (_, asked) => asked.filter(|_| is_one_file),
    };
    let admitted = listing.entries.iter().filter(|it| filter.admits(it));
    let mut files: Vec<_> = admitted.filter_map(|it| Some((it.as_path(), language_of(it)?))).collect();

    let (project, is_closed) = (&call.project, || call.is_closed());
    let mut parser = Parser::new(&project.executable, project.config.limits, &is_closed);
    let (needles, unusable) = prepare(query, files.iter().map(|it| it.1).chain(language), &mut parser)?;
    let mut skipped = listing.gaps.clone();
    for (path, language) in files.extract_if(.., |(_, language)| unusable.contains_key(language)) {
        skipped.push(format!("{}: as {language}, {}", path.display(), unusable[&language]));
    }
    let mut warnings = Vec::new();
    if files.is_empty() {
        let language = language.map_or(Language::NAMES.into(), |it| it.to_string());
        warnings.push(format!("search_project_syntax found no file in {language} to search"));
    }

    let page = *offset..offset.saturating_add(limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get));
    // One match past the page proves that there is another.
    let swept = Sweep { call, query, needles, enough: page.end.saturating_add(1) }.run(&files, parser);
    warnings.extend(places(&swept, |it| it.blind_line).map(|names| {
        format!("a pattern cannot see into a Rust macro's arguments or a syntax error, so check {names} by their text")
    }));
    let dropped_comments = places(&swept, |it| it.dropped_comment_line);
    warnings
        .extend(dropped_comments.map(|names| format!("the rewrite drops comments inside its matches, as at {names}")));
    let findings = SyntaxFindings::of(swept, page, skipped, query.rewrites());
    // An edit that is made from `changes` rests on every page.
    let truncated = !findings.skipped.is_empty() || findings.next_offset.is_some() && findings.changes.is_none();
    Ok(warnings.into_iter().fold(Answer::new(findings, Fact::Done { truncated }), Answer::warning))
}

type ByLanguage = BTreeMap<Language, String>;

/// The needle for each language in which the query can be used, and for each other the reason. It fails if it can
/// be used in none.
fn prepare(
    query: &Query,
    languages: impl Iterator<Item = Language>,
    parser: &mut Parser,
) -> Result<(ByLanguage, ByLanguage), QueryError> {
    let (mut needles, mut unusable) = (ByLanguage::new(), ByLanguage::new());
    for language in std::collections::BTreeSet::from_iter(languages) {
        match parser.prepare(query, language) {
            Ok(needle) => needles.insert(language, needle),
            Err(Unparsed::Refused(reason)) => unusable.insert(language, reason),
            Err(failure) => return Err(QueryError::Pattern(failure.to_string())),
        };
    }
    match unusable.first_key_value().filter(|_| needles.is_empty()) {
        Some((language, reason)) => Err(QueryError::Pattern(format!("as {language}, {reason}"))),
        None => Ok((needles, unusable)),
    }
}

/// Names each file that has such a `line`, if any has.
fn places(swept: &[(&Path, Swept)], line: fn(&Searched) -> Option<usize>) -> Option<String> {
    let place = |(path, it): &(&Path, Swept)| Some(format!("{}:{}", path.display(), line(&it.searched)?));
    let places: Vec<_> = swept.iter().filter_map(place).collect();
    (!places.is_empty()).then(|| name_some(places.iter(), places.len()))
}

impl SyntaxFindings {
    fn of(swept: Vec<(&Path, Swept)>, page: std::ops::Range<usize>, mut skipped: Vec<String>, rewrites: bool) -> Self {
        let (mut all, mut changes, mut count) = (Vec::new(), Vec::new(), 0);
        for (path, Swept { searched, rewrite, shortfall }) in swept {
            let path = path.to_string_lossy();
            count += searched.count;
            all.extend(searched.matches.into_iter().map(|found| SyntaxMatch { path: path.to_string(), found }));
            changes.extend(rewrite);
            skipped.extend(shortfall.map(|it| format!("{path}: {it}")));
        }
        bound(&mut skipped);
        let mut bytes = 0;
        let has_room = |it: &SyntaxMatch| (bytes < MAX_PAGE_BYTES).then(|| bytes += it.found.text.len()).is_some();
        let matches: Vec<_> = all.into_iter().skip(page.start).take(page.len()).take_while(has_room).collect();
        let next_offset = Some(page.start + matches.len()).filter(|next| *next < count);
        let truncated = next_offset.is_some() || !skipped.is_empty();
        Self { matches, changes: rewrites.then_some(changes), skipped, truncated, next_offset, reason_code: None }
    }
}
