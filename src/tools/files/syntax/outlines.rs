//! `read_file_outlines`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{blocking, shorten};
use crate::cell::{ChildFailureKind, Class};
use crate::syntax::{Language, Parser, Symbol};
use crate::tools::{Answer, Call, Tool};
use crate::workspace::{Document, PathError, Workspace};

pub struct ReadFileOutlines;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutlineArguments {
    paths: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Outlines {
    items: Vec<OutlineItem>,
}

#[derive(Serialize, JsonSchema)]
struct OutlineItem {
    path: String,
    success: bool,
    output: Outline,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Outline {
    /// What the top level declares, each followed by its members.
    Read { symbols: Vec<Symbol> },
    /// As for read_files, or `unsupported_language` or `parse_failed`.
    Failed { reason_code: &'static str },
}

impl Tool for ReadFileOutlines {
    type Arguments = OutlineArguments;
    type Output = Outlines;

    const NAME: &str = "read_file_outlines";
    const DESCRIPTION: &str = "Lists the symbols that files define, such as functions, classes, methods and types, \
        each with its lines, so that only those need be read.";
    const CLASS: Class = Class::Read;

    async fn call(
        &self,
        OutlineArguments { paths }: OutlineArguments,
        Call { context: call }: Call,
    ) -> Answer<Outlines> {
        let (count, limits) = (paths.len(), call.project.config.limits);
        if count as u64 > limits.files_per_call {
            let message =
                format!("paths: {count} are more than the {} that limits.files_per_call allows", limits.files_per_call);
            return Answer::rejected(ChildFailureKind::InvalidArguments, message);
        }
        blocking(move || {
            let is_closed = || call.is_closed();
            let mut parser = Parser::new(&call.project.executable, limits, &is_closed);
            let item = |path: &String| {
                let (output, error) = match outline(call.workspace(), path, &mut parser) {
                    Ok(symbols) => (Outline::Read { symbols }, None),
                    Err((reason_code, message)) => (Outline::Failed { reason_code }, Some(message)),
                };
                OutlineItem { path: shorten(path, 4096), success: error.is_none(), output, error }
            };
            Answer::done(Outlines { items: paths.iter().map(item).collect() })
        })
        .await
    }
}

/// The error is a code and a message.
fn outline(workspace: &Workspace, path: &str, parser: &mut Parser) -> Result<Vec<Symbol>, (&'static str, String)> {
    let unread = |error: PathError| (error.code(), error.to_string());
    let file = workspace.resolve(path).map_err(unread)?;
    let content = workspace.read(&file).map_err(unread)?;
    let language = Language::of(file.real.as_ref())
        .ok_or_else(|| ("unsupported_language", format!("{path:?} is not named as {} is", Language::NAMES)))?;
    let document = Document::decode(&content.bytes).ok_or_else(|| ("binary", format!("{path:?} is binary")))?;
    parser.outline(language, &document.text()).map_err(|error| ("parse_failed", format!("{path:?}: {error}")))
}
