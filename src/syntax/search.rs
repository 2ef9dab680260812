//! One query in one language.

use std::error::Error;

use ast_grep_config::{GlobalRules, RuleConfig, SerializableRuleConfig};
use ast_grep_core::meta_var::MetaVariable;
use ast_grep_core::tree_sitter::StrDoc;
use ast_grep_core::{Language as _, Node, NodeMatch, Pattern};
use ast_grep_language::{LanguageExt, SupportLang};
use serde_json::json;

use super::spelling::{Spelling, has_other_strings};
use super::{Language, Match, Query, Searched};
use crate::base::shorten;

pub type Tree<'a> = Node<'a, StrDoc<SupportLang>>;
pub type Found<'a> = NodeMatch<'a, StrDoc<SupportLang>>;

const CALL: &str = "call_expression";

pub struct Searcher {
    pub(super) rule: RuleConfig<SupportLang>,
    /// Where the rule is only that. It knows how much of a node it has matched, which a rule does not.
    pub(super) pattern: Option<Pattern>,
    pub(super) spellings: Vec<Spelling>,
    needle: String,
}

impl Searcher {
    pub fn new(query: &Query, language: Language) -> Result<Self, String> {
        let (grammar, context) = (language.grammar(), query.pattern().and_then(|it| in_a_function(it, language)));
        let pattern = query.pattern().map(|pattern| match &context {
            Some((context, kind)) => Pattern::contextual(context, kind, grammar).map_err(|it| explain(&it)),
            None => expect_parse(pattern, grammar)
                .and_then(|()| Pattern::try_new(pattern, grammar).map_err(|it| explain(&it))),
        });
        let pattern = pattern.transpose()?;
        query.expect_like_variables()?;
        let file = query.file(language, context.map(|(context, kind)| json!({"context": context, "selector": kind})));
        let file: SerializableRuleConfig<_> = serde_json::from_value(file).map_err(|it| explain(&it))?;
        let rule = RuleConfig::try_from(file, &GlobalRules::default()).map_err(|it| explain(&it))?;
        let needle = pattern.as_ref().map(|it| it.fixed_string().into_owned()).unwrap_or_default();
        let spellings = query.spellings().into_iter().map(|it| Spelling::new(it, grammar)).collect();
        Ok(Self { rule, pattern, spellings, needle })
    }

    pub fn needle(&self) -> &str {
        &self.needle
    }

    pub fn search(&self, text: &str, most: usize) -> Searched {
        let tree = self.rule.language.ast_grep(text);
        let found = self.find(&tree.root());
        let (rewritten, unrewritten) = self.rewrite(text, &found).unzip();
        let breaks = |new: &String| faults(&self.rule.language.ast_grep(new).root()) > faults(&tree.root());
        let misindented = found.iter().find(|it| self.would_misindent(text, it)).map(|it| {
            format!("tabs, a comment or other code on line {} would spoil the indentation", it.start_pos().line() + 1)
        });
        Searched {
            matches: found.iter().take(most).map(|it| describe(it, text)).collect(),
            count: found.len(),
            flaw: found
                .iter()
                .find_map(|it| self.dropped_code(it))
                .or(misindented)
                .or_else(|| rewritten.as_ref().is_some_and(breaks).then(|| "the result would not parse".into()))
                .or_else(|| found.iter().find_map(|it| self.harmful_comment(text, it))),
            rewritten,
            unrewritten: unrewritten.unwrap_or(0),
            blind_line: self.blind_line(&tree.root(), text, &found),
            dropped_comment_line: found.iter().find_map(|it| self.dropped_comment(it)),
        }
    }

    /// In the order of the text, and each before those inside it.
    pub(super) fn find<'a>(&self, root: &Tree<'a>) -> Vec<Found<'a>> {
        let mut found: Vec<_> = root.find_all(&self.rule.matcher).collect();
        found.dedup_by_key(|it| it.range());
        // Of several patterns, a later one may fit what an earlier one has taken in error.
        found.retain(|it| self.spellings.len() > 1 || !has_other_strings(it, &self.spellings));
        found
    }

    /// The first line at which the pattern's name stands in a syntax error or among a Rust macro's arguments.
    fn blind_line(&self, root: &Tree, text: &str, found: &[Found]) -> Option<usize> {
        let is_matched = |at: usize| {
            found[..found.partition_point(|it| it.range().start <= at)].last().is_some_and(|it| at < it.range().end)
        };
        let places = text.match_indices(&self.needle).take_while(|_| !self.needle.is_empty());
        places.filter(|(at, _)| !is_matched(*at)).find_map(|(at, name)| {
            let node = root.get_inner_node().descendant_for_byte_range(at, at + name.len())?;
            let is_name = node.kind().ends_with("identifier") && node.byte_range().len() == name.len();
            let parent = node.parent().filter(|_| is_name)?;
            (parent.is_error() || parent.kind() == "token_tree").then(|| node.start_position().row + 1)
        })
    }
}

/// Alone, an expression may not parse, and a call reads as a declaration in C and as a conversion in Go.
/// For such a pattern it gives a function around it, and the kind of node that it is there.
fn in_a_function(pattern: &str, language: Language) -> Option<(String, String)> {
    let (pattern, grammar) = (pattern.trim(), language.grammar());
    let context = match language {
        Language::C => format!("void f() {{ {pattern}; }}"),
        Language::Go => format!("func f() {{ {pattern} }}"),
        Language::Rust => format!("fn f() {{ {pattern}; }}"),
        Language::Java => format!("class A {{ void f() {{ {pattern}; }} }}"),
        _ => return None,
    };
    let (tree, sought) =
        (grammar.ast_grep(grammar.pre_process_pattern(&context)), grammar.pre_process_pattern(pattern));
    let root = tree.root();
    let node = root.dfs().filter(|it| it.is_named() && it.text() == sought).last()?;
    // The library takes the first node of the kind. For a bare name that would be the name of the function around it.
    root.dfs().find(|it| it.kind() == node.kind()).filter(|first| first.range() == node.range())?;
    let is_misread_call = node.kind() == CALL && matches!(language, Language::C | Language::Go);
    let is_better = !root.get_inner_node().has_error() && expect_parse(pattern, grammar).is_err();
    (is_misread_call || is_better).then(|| (context.clone(), node.kind().into_owned()))
}

/// The library would take such a pattern, and then find nothing or the wrong thing.
fn expect_parse(pattern: &str, grammar: SupportLang) -> Result<(), String> {
    let tree = grammar.ast_grep(grammar.pre_process_pattern(pattern));
    let as_written = |node: &Tree| shorten(&node.text().replace(grammar.expando_char(), "$"), 200);
    let is_variable = |node: &Tree| {
        node.text().split([' ', '\n', ',']).all(|it| it.is_empty() || grammar.extract_meta_var(it).is_some())
    };
    let is_one_name = |node: &Tree| node.text().chars().all(|it| it.is_alphanumeric() || it == '_');
    for node in tree.root().dfs() {
        if node.is_missing() && matches!(&*node.kind(), ")" | "]" | "}" | "\"") {
            return Err(format!("a `{}` is missing from it", node.kind()));
        }
        let is_unclosed = || node.children().any(|it| matches!(&*it.kind(), "(" | ")" | "[" | "]" | "{" | "}"));
        let is_outermost = || node.parent().is_none_or(|it| it.parent().is_none());
        if node.is_error() && !is_variable(&node) && !is_one_name(&node) && (is_outermost() || is_unclosed()) {
            return Err(format!(
                "`{}` does not parse; a pattern is a whole expression, statement or declaration, and for a part \
                 of one give rule: {{pattern: {{context, selector}}}}",
                as_written(&node)
            ));
        }
    }
    Ok(())
}

fn faults(root: &Tree) -> usize {
    let nodes = root.dfs().take_while(|_| root.get_inner_node().has_error());
    nodes.filter(|it| it.is_error() || it.is_missing()).count()
}

fn explain(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |it| (*it).source());
    shorten(&causes.map(ToString::to_string).collect::<Vec<_>>().join(" "), 2000)
}

fn describe(found: &Found, text: &str) -> Match {
    let bound = found.get_env();
    let capture = |variable| match variable {
        MetaVariable::Capture(name, _) => {
            let made = || bound.get_transformed(&name).map(|it| String::from_utf8_lossy(it));
            let text = bound.get_match(&name).map(Node::text).or_else(made)?.into_owned();
            Some((name, text))
        }
        // The library keeps the nodes that a relational rule matched under a name in lower case.
        MetaVariable::MultiCapture(name) if !name.contains(char::is_lowercase) => {
            let nodes = bound.get_multiple_matches(&name);
            let span =
                nodes.first().zip(nodes.last()).map_or(0..0, |(first, last)| first.range().start..last.range().end);
            Some((name, text.get(span)?.into()))
        }
        _ => None,
    };
    let (line, matched) = (found.start_pos().line() + 1, found.text());
    Match {
        line,
        end_line: line + matched.trim_end_matches('\n').matches('\n').count(),
        text: matched.into(),
        captures: bound.get_matched_variables().filter_map(capture).collect(),
    }
}
