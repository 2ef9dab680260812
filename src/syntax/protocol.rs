//! What the host and a parser say to each other: a line of JSON each way, with a file's text after the request.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Language, Query};

/// Each is answered with a `Result` whose error is a sentence.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub language: Language,
    pub task: Task,
    pub text_bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Sets what later searches in this language look for. Gives text that every match holds, which may be empty.
    Prepare(Query),
    /// Gives [`Searched`], with at most this many matches.
    Search(usize),
    /// Gives [`Symbol`]s.
    Outline,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Searched {
    pub matches: Vec<Match>,
    pub count: usize,
    /// The whole text with its matches rewritten.
    pub rewritten: Option<String>,
    /// Why that text is not to be used.
    pub flaw: Option<String>,
    /// How many matches overlap others, and so are as they were in that text.
    pub unrewritten: usize,
    /// A line that may hold a match, but that the grammar cannot see into.
    pub blind_line: Option<usize>,
    /// The line of a comment that the rewrite leaves out.
    pub dropped_comment_line: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Match {
    pub line: usize,
    pub end_line: usize,
    pub text: String,
    /// The text of each `$A` and `$$$REST`, by its bare name.
    pub captures: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OutlineSymbol")]
pub struct Symbol {
    pub name: String,
    /// Such as `function`, `class`, `method`, `struct`, `field` or `constant`.
    pub kind: String,
    pub start_line: usize,
    pub end_line: usize,
    /// The name of the symbol that it is a member of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
}
