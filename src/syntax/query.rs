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

    /// The rule file for `language`, with `pattern` in place of [`Query::pattern`].
    pub(super) fn file(&self, language: Language, pattern: Option<Value>) -> Value {
        let mut file = self.0.clone();
        file.insert("language".into(), json!(language));
        file.extend(pattern.map(|pattern| ("rule".into(), json!({"pattern": pattern}))));
        file.into()
    }
}
