//! Holding a match against the text of its pattern, since the library's own comparison passes over some code.

use std::collections::HashSet;
use std::ops::Range;

use ast_grep_core::Language as _;
use ast_grep_core::meta_var::MetaVariable;
use ast_grep_language::{LanguageExt, SupportLang};

use super::query::repeated_variables;
use super::search::{Found, Tree};

/// One of [`Query::spellings`](super::Query::spellings).
pub struct Spelling {
    pattern: String,
    repeated: Vec<String>,
    loose_texts: Vec<String>,
}

impl Spelling {
    pub fn new(pattern: &str, grammar: SupportLang) -> Self {
        let tree = grammar.ast_grep(grammar.pre_process_pattern(pattern));
        let loose_texts = tree.root().dfs().filter_map(|it| loose_text(&it)).collect();
        Self { pattern: pattern.into(), repeated: repeated_variables(pattern), loose_texts }
    }

    /// A token in `replaced` that neither the pattern nor a variable has, as the `c` where `$A < $B` matches `a < b < c`.
    pub fn passed_over<'a>(&self, found: &Found<'a>, replaced: &Range<usize>) -> Option<Tree<'a>> {
        // Only one place of a repeated variable is known.
        let pattern = self.repeated.is_empty().then_some(&self.pattern)?;
        let mut unused_marks: Vec<_> = marks(pattern).collect();
        let mut lacks = |token: &str| {
            let mut take = |mark| unused_marks.iter().position(|it| *it == mark).map(|at| unused_marks.swap_remove(at));
            words(token).any(|word| words(pattern).all(|it| it != word)) || marks(token).any(|it| take(it).is_none())
        };
        let is_spelt_out = |node: &Tree| !node.is_leaf() && pattern.contains(&*node.text());
        let nodes = uncaptured(found, |it| is_spelt_out(it) || it.kind().ends_with("comment"));
        nodes.into_iter().find(|it| it.is_leaf() && replaced.contains(&it.range().start) && lacks(&it.text()))
    }
}

/// The library takes Python's `",\n"` for `"\n"`, since it compares only the escapes.
pub fn has_other_strings(found: &Found, spellings: &[Spelling]) -> bool {
    let mut known: Vec<_> = spellings.iter().flat_map(|it| it.loose_texts.clone()).collect();
    for node in spellings.iter().flat_map(|it| &it.repeated).flat_map(|name| captured(found, name)) {
        known.extend(node.dfs().filter_map(|it| loose_text(&it)));
    }
    !known.is_empty() && uncaptured(found, |_| false).iter().filter_map(loose_text).any(|it| !known.contains(&it))
}

fn captured<'a>(found: &Found<'a>, name: &str) -> Vec<Tree<'a>> {
    let bound = found.get_env();
    bound.get_match(name).map_or_else(|| bound.get_multiple_matches(name), |it| vec![it.clone()])
}

/// The nodes of a match that lie in no variable, and in no node that `is_left_out`.
fn uncaptured<'a>(found: &Found<'a>, is_left_out: impl Fn(&Tree) -> bool) -> Vec<Tree<'a>> {
    let nodes = |variable| match variable {
        MetaVariable::Capture(name, _) => captured(found, &name),
        MetaVariable::MultiCapture(name) if !name.contains(char::is_lowercase) => captured(found, &name),
        _ => Vec::new(),
    };
    let held: HashSet<_> = found.get_env().get_matched_variables().flat_map(nodes).map(|it| it.range()).collect();
    let (mut unseen, mut seen) = (vec![found.get_node().clone()], Vec::new());
    while let Some(node) = unseen.pop() {
        if !held.contains(&node.range()) && !is_left_out(&node) {
            unseen.extend(node.children());
            seen.push(node);
        }
    }
    seen
}

/// The text between a node's children, where Python's grammar gives that no node of its own.
fn loose_text(node: &Tree) -> Option<String> {
    if node.is_leaf() || !matches!(&*node.kind(), "string_content" | "format_specifier") {
        return None;
    }
    let (mut text, start) = (node.text().into_owned(), node.range().start);
    let children: Vec<_> = node.children().map(|it| it.range()).collect();
    children.iter().rev().for_each(|it| text.replace_range(it.start - start..it.end - start, "\0"));
    // A pattern is parsed with a letter in the place of a variable's dollar sign.
    Some(text.replace(node.lang().expando_char(), "$"))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty())
}

/// The punctuation that means something wherever it stands, unlike a last comma or a kind of quote.
fn marks(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|it| it.is_ascii_punctuation() && !",;'\"".contains(*it))
}
