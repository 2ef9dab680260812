//! Rewriting every match in a text, those inside other matches too.

use std::collections::HashSet;
use std::ops::Range;

use ast_grep_config::Fixer;
use ast_grep_core::meta_var::MetaVariable;
use ast_grep_language::{LanguageExt, SupportLang};

use super::search::{Found, Searcher, Tree};
use super::spelling::has_other_strings;
use crate::base::shorten;

/// Each level of matches inside matches costs a parse.
const MAX_LEVELS: usize = 64;
/// The library looks no further back than this for the start of a line.
const SEEN_LINE_BYTES: usize = 511;

struct Splice {
    range: Range<usize>,
    text: String,
}

impl Searcher {
    /// The new text, and how many of the matches `found` are as they were in it.
    pub(super) fn rewrite(&self, text: &str, found: &[Found]) -> Option<(String, usize)> {
        let fixer = self.rule.fixer.first().filter(|_| !found.is_empty())?;
        let outermost_only = || {
            let mut end = 0;
            let splices = found.iter().map(|it| self.splice(it, fixer));
            let apart: Vec<_> =
                splices.filter(|it| (it.range.start >= end).then(|| end = it.range.end).is_some()).collect();
            Some((spliced(text, &apart)?, found.len() - apart.len()))
        };
        self.inside_out(text, found, fixer, MAX_LEVELS).map(|text| (text, 0)).or_else(outermost_only)
    }

    /// Rewrites the innermost matches, and finds the others again in the result. `None` if one no longer matches.
    fn inside_out(&self, text: &str, found: &[Found], fixer: &Fixer, levels: usize) -> Option<String> {
        let (mut splices, mut outer) = (Vec::new(), Vec::new());
        for (index, it) in found.iter().enumerate() {
            match found.get(index + 1).is_some_and(|next| next.range().start < it.range().end) {
                true => outer.push(it.range()),
                false => splices.push(self.splice(it, fixer)),
            }
        }
        let text = spliced(text, &splices)?;
        if outer.is_empty() {
            return Some(text);
        }
        let growth = splices.iter().scan(0, |sum, it| {
            *sum += it.text.len().cast_signed() - it.range.len().cast_signed();
            Some(*sum)
        });
        let growth: Vec<_> = [0].into_iter().chain(growth).collect();
        let moved = |at: usize| at.saturating_add_signed(growth[splices.partition_point(|it| it.range.end <= at)]);
        let outer: HashSet<_> = outer.into_iter().map(|it| moved(it.start)..moved(it.end)).collect();
        let tree = self.rule.language.ast_grep(&text);
        let mut again = self.find(&tree.root());
        again.retain(|it| outer.contains(&it.range()));
        (again.len() == outer.len() && levels > 1).then(|| self.inside_out(&text, &again, fixer, levels - 1))?
    }

    fn splice(&self, found: &Found, fixer: &Fixer) -> Splice {
        let edit = match &self.pattern {
            Some(pattern) => found.make_edit(pattern, fixer),
            None => found.make_edit(&self.rule.matcher, fixer),
        };
        let text = String::from_utf8_lossy(&edit.inserted_text).into_owned();
        let end = edit.position + edit.deleted_length;
        // A pattern leaves a statement's semicolon where it is, unless the rewrite brings its own.
        let unmatched = end.checked_sub(found.range().start).and_then(|at| found.text().get(at..).map(|it| it == ";"));
        Splice { range: edit.position..end + usize::from(unmatched == Some(true) && text.ends_with(';')), text }
    }

    /// The library would write the rewrite over all of a match, also over what no pattern accounts for.
    pub(super) fn dropped_code(&self, found: &Found) -> Option<String> {
        let replaced = self.splice(found, self.rule.fixer.first()?).range;
        if has_other_strings(found, &self.spellings) {
            let line = found.start_pos().line() + 1;
            return Some(format!(
                "it would drop the text of a string at line {line}; search for one pattern at a time"
            ));
        }
        let dropped: Vec<_> =
            self.spellings.iter().map(|it| it.passed_over(found, &replaced)).collect::<Option<_>>()?;
        let (text, line) = dropped.first().map(|it| (shorten(&it.text(), 80), it.start_pos().line() + 1))?;
        Some(format!("it would drop `{text}` at line {line}, which the pattern passes over"))
    }

    /// The line of a comment in the match that no variable carries into its rewrite.
    pub(super) fn dropped_comment(&self, found: &Found) -> Option<usize> {
        let fixer = self.rule.fixer.first()?;
        let mut comments = found.dfs().skip(1).filter(|it| it.kind().ends_with("comment")).peekable();
        let splice = comments.peek().map(|_| self.splice(found, fixer))?;
        let is_kept = |it: &Tree| {
            !splice.range.contains(&it.range().start) || it.text().lines().all(|line| splice.text.contains(line.trim()))
        };
        comments.find(|it| !is_kept(it)).map(|it| it.start_pos().line() + 1)
    }

    /// A comment that runs to its line's end swallows what the rewrite puts after it. And it parts what is put before it
    /// from the next line, which turns `return // why` into a statement of its own.
    pub(super) fn harmful_comment(&self, text: &str, found: &Found) -> Option<String> {
        let is_line_comment = |it: &Tree| it.kind().ends_with("comment") && !it.text().starts_with("/*");
        let comments: Vec<_> = found.dfs().skip(1).filter(is_line_comment).collect();
        let splice = self.splice(found, self.rule.fixer.first().filter(|_| !comments.is_empty())?);
        let line_before = |at: usize| text[..at].rsplit('\n').next().unwrap_or_default();
        let line_after = text.get(splice.range.end..)?.lines().next().unwrap_or_default();
        let result = [line_before(splice.range.start), &splice.text, line_after].concat();
        let is_harmful = |comment: &&Tree| {
            let (words, had_before) = (comment.text(), line_before(comment.range().start).trim());
            let mut places = result.lines().filter_map(|line| Some(line.split_at(line.rfind(words.trim_end())?)));
            places.any(|(before, rest)| {
                let leads_code = had_before.is_empty() || had_before.ends_with(['(', '[', '{']);
                let is_parted = before.trim().ends_with(|it: char| it.is_alphanumeric());
                !comments.iter().any(|it| it.text().trim_end().ends_with(rest.trim_end())) || leads_code && is_parted
            })
        };
        let line = comments.iter().find(is_harmful)?.start_pos().line() + 1;
        Some(format!("the comment at line {line} would swallow or cut off code beside it"))
    }

    /// The library indents by spaces, and from a capture's first line. In Python a wrong indent is another program.
    pub(super) fn would_misindent(&self, text: &str, found: &Found) -> bool {
        let Some(fixer) = self.rule.fixer.first().filter(|_| self.rule.language == SupportLang::Python) else {
            return false;
        };
        let before = |at: usize| text[..at].rsplit('\n').next().unwrap_or_default();
        let lead = before(found.range().start);
        let is_in_tabs = lead.starts_with('\t') || found.text().contains("\n\t");
        let is_statement = |node: &Tree| node.parent().is_some_and(|it| matches!(&*it.kind(), "block" | "module"));
        let statement = [found.get_node().clone()].into_iter().chain(found.ancestors()).find(is_statement);
        let shares_its_line = statement.is_some_and(|it| !before(it.range().start).trim().is_empty());
        let starts_with_comment = |variable| {
            let MetaVariable::MultiCapture(name) = variable else { return false };
            let nodes = found.get_env().get_multiple_matches(&name);
            let first = nodes.first().filter(|it| it.kind() == "comment");
            first.is_some_and(|it| it.prev().is_some_and(|before| before.end_pos().line() == it.start_pos().line()))
        };
        (is_in_tabs
            || shares_its_line
            || lead.len() >= SEEN_LINE_BYTES
            || found.get_env().get_matched_variables().any(starts_with_comment))
            && self.splice(found, fixer).text.contains('\n')
    }
}

/// `None` if two of them overlap.
fn spliced(text: &str, splices: &[Splice]) -> Option<String> {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for splice in splices {
        result.extend([text.get(copied..splice.range.start)?, &splice.text]);
        copied = splice.range.end;
    }
    Some(result + text.get(copied..)?)
}
