//! What a search looks for, in the form of ast-grep's rule files. No grammar is needed to make one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Language;

#[derive(Clone, Serialize, Deserialize)]
pub struct Query(Map<String, Value>);

impl Query {
    pub fn of_pattern(pattern: String) -> Self {
        Self(Map::from_iter([("rule".into(), json!({"pattern": pattern}))]))
    }

    /// `rule` is a rule, or a whole rule file with its `constraints` and the like, as an object or as YAML.
    pub fn of_rule(rule: Value) -> Result<Self, String> {
        let rule = match rule {
            Value::String(yaml) => {
                ast_grep_config::from_str(&yaml).map_err(|it| format!("`rule` is not YAML: {it}"))?
            }
            object => object,
        };
        match rule {
            Value::Object(file) if file.contains_key("files") || file.contains_key("ignores") => {
                Err("give the rule's `files` and `ignores` as include_globs and exclude_globs".into())
            }
            Value::Object(file) if file.contains_key("rule") => Ok(Self(file)),
            Value::Object(rule) => Ok(Self(Map::from_iter([("rule".into(), rule.into())]))),
            _ => Err(r#"`rule` takes an object such as {kind: "call_expression", has: {pattern: "f"}}"#.into()),
        }
    }

    pub fn set_rewrite(&mut self, rewrite: String) {
        self.0.insert("fix".into(), rewrite.into());
    }

    pub fn rewrites(&self) -> bool {
        self.0.contains_key("fix")
    }

    /// The one that a rule file names.
    pub fn language(&self) -> Result<Option<Language>, String> {
        let named = self.0.get("language").map(Language::deserialize).transpose();
        named.map_err(|_| format!("the rule's language is not {}", Language::NAMES))
    }

    /// The pattern, where the rule is nothing else.
    pub(super) fn pattern(&self) -> Option<&str> {
        self.0.get("rule")?.as_object().filter(|it| it.len() == 1)?.get("pattern")?.as_str()
    }

    /// Patterns of which one spells out each match, but for the parts that its named variables hold.
    /// There are none if the rule can match in another way. The library must have accepted the rule, and so found no cycle.
    pub(super) fn spellings(&self) -> Vec<&str> {
        self.0.get("rule").and_then(|it| self.spellings_of(it)).unwrap_or_default()
    }

    fn spellings_of<'a>(&'a self, rule: &'a Value) -> Option<Vec<&'a str>> {
        let own = rule.get("pattern").filter(|it| it["strictness"] != "signature");
        let own = own.and_then(|it| it.get("context").unwrap_or(it).as_str());
        let own = own.filter(|it| variables(it).iter().all(|(_, name)| name.starts_with(|it| it != '_')));
        let of_all = || rule["all"].as_array()?.iter().find_map(|it| self.spellings_of(it));
        let of_any = || rule["any"].as_array()?.iter().map(|it| self.spellings_of(it)).collect::<Option<Vec<_>>>();
        let of_util = || self.spellings_of(self.0.get("utils")?.get(rule["matches"].as_str()?)?);
        own.map(|it| vec![it]).or_else(of_all).or_else(|| Some(of_any()?.concat())).or_else(of_util)
    }

    /// The library would put nothing in the place of `$A` where the rule has `$$$A`, and the reverse.
    pub(super) fn expect_like_variables(&self) -> Result<(), String> {
        let [rule, rewrite] = ["rule", "fix"].map(|it| self.0.get(it).map(Value::to_string).unwrap_or_default());
        let (bound, nameless) = (variables(&rule), ("$$$", ""));
        if bound.contains(&nameless) && variables(&rewrite).contains(&nameless) {
            return Err("a rewrite cannot use a `$$$` that has no name; write `$$$REST` in both".into());
        }
        let unlike = variables(&rewrite).into_iter().filter(|it| !bound.contains(it)).find_map(|used| {
            let meant = bound.iter().find(|it| it.1 == used.1 && (it.0 == "$$$") != (used.0 == "$$$"))?;
            Some(format!("the rewrite has {}{}, which the pattern calls {}{}", used.0, used.1, meant.0, meant.1))
        });
        unlike.map_or(Ok(()), Err)
    }

    /// The rule file for `language`, with `pattern` in place of [`Query::pattern`].
    pub(super) fn file(&self, language: Language, pattern: Option<Value>) -> Value {
        let mut file = self.0.clone();
        file.insert("language".into(), json!(language));
        file.extend(pattern.map(|pattern| ("rule".into(), json!({"pattern": pattern}))));
        file.into()
    }
}

pub(super) fn repeated_variables(pattern: &str) -> Vec<String> {
    let names: Vec<_> = variables(pattern).into_iter().map(|(_, name)| name).collect();
    names.iter().enumerate().filter(|(at, name)| names[..*at].contains(name)).map(|(_, it)| (*it).into()).collect()
}

/// Each variable's dollar signs and its name.
fn variables(text: &str) -> Vec<(&str, &str)> {
    let starts = text.match_indices('$').filter(|(at, _)| !text[..*at].ends_with('$')).map(|(at, _)| &text[at..]);
    let is_of_name = |it: char| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_';
    let parts = starts.map(|rest| rest.split_at(rest.len() - rest.trim_start_matches('$').len()));
    let named = parts.map(|(signs, rest)| (signs, &rest[..rest.len() - rest.trim_start_matches(is_of_name).len()]));
    named.filter(|it| !it.1.is_empty() || it.0 == "$$$").collect()
}
