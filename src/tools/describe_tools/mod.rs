//! `describe_tools`.

mod ranking;

use std::sync::{Arc, Weak};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Call, Callable, Catalogue, Place, Tool, suits};
use crate::base::{nearest, shorten};
use crate::cell::{ChildFailureKind, Class};
use crate::tools::declarations;

const MAX_MATCHES: usize = 5;
const SUMMARY_BYTES: usize = 200;

/// Holds the catalogue that it is in.
pub struct DescribeTools(pub Weak<Catalogue>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    names: Option<Vec<String>>,
    query: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    tools: Vec<Summary>,
    /// The query matched more tools than are declared. Ask for those by name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    /// Where nothing fits the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
    /// TypeScript: of the tools that were named or clearly meant, or with no arguments of a cell's globals.
    declarations: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ToolSummary")]
struct Summary {
    name: String,
    /// Absent for a tool that is called directly, never inside a cell.
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<Class>,
    description: String,
}

impl Tool for DescribeTools {
    type Arguments = Arguments;
    type Output = Output;

    const NAME: &str = "describe_tools";
    const DESCRIPTION: &str =
        "Types of the tools that cells call, by names. A query ranks them; with neither, lists all.";
    const CLASS: Class = Class::Read;

    async fn call(&self, Arguments { names, query }: Arguments, call: Call) -> Answer<Output> {
        let Some(catalogue) = self.0.upgrade() else { return Answer::not_started("closed", "the runtime has closed") };
        let names = names.filter(|names| !names.is_empty());
        let names: Option<Vec<_>> = names.as_ref().map(|it| it.iter().map(|it| bare(it)).collect());
        let query = query.filter(|query| !query.trim().is_empty());
        let concerns = |server: &str| names.as_ref().is_none_or(|it| it.iter().any(|it| server_of(it) == server));
        let (mut all, problems) = catalogue.survey(concerns).await;
        let (output, error) = match (&names, query) {
            (Some(names), None) => by_names(&all, names),
            (None, Some(query)) => {
                all.retain(|it| query.contains(&*it.spec().name) || suits(&call.context.project, &it.spec().name));
                (by_query(&all, &query), None)
            }
            (None, None) => (output(&all, declarations::GLOBALS.into()), None),
            (Some(_), Some(_)) => {
                let problem = "bad arguments for describe_tools: give names or query, not both";
                return Answer::rejected(ChildFailureKind::InvalidArguments, problem);
            }
        };
        let answer = problems.into_iter().fold(Answer::done(output), Answer::warning);
        error.into_iter().fold(answer, Answer::failed)
    }
}

/// A server's name stands for all of its tools.
fn by_names(all: &[Arc<dyn Callable>], names: &[&str]) -> (Output, Option<String>) {
    let is_called =
        |tool: &Arc<dyn Callable>, name: &str| tool.spec().name == name || server_of(&tool.spec().name) == name;
    let found: Vec<_> = all.iter().filter(|tool| names.iter().any(|name| is_called(tool, name))).cloned().collect();
    let error = names.iter().find(|name| !found.iter().any(|tool| is_called(tool, name))).map(|missing| {
        let meant = nearest(missing, all.iter().map(|tool| &*tool.spec().name)).unwrap_or_default();
        format!("there is no tool `{}` to describe; did you mean `{meant}`?", shorten(missing, 200))
    });
    (output(&found, declarations::of(&found)), error)
}

fn by_query(all: &[Arc<dyn Callable>], query: &str) -> Output {
    let ranked = ranking::rank(&all.iter().map(|it| it.spec()).collect::<Vec<_>>(), query);
    let shown = ranked.order.iter().take(MAX_MATCHES.max(ranked.meant));
    let found: Vec<_> = shown.map(|index| all[*index].clone()).collect();
    let declarations = if ranked.meant == 0 { String::new() } else { declarations::of(&found[..ranked.meant]) };
    let note = found.is_empty().then_some("no tool fits this query; with no arguments, describe_tools lists them all");
    Output { truncated: ranked.meant < found.len(), note, ..output(&found, declarations) }
}

fn output(tools: &[Arc<dyn Callable>], declarations: String) -> Output {
    let summaries = tools.iter().map(|tool| tool.spec()).map(|spec| Summary {
        name: spec.name.to_string(),
        class: (spec.place != Place::Direct).then_some(spec.class),
        description: shorten(spec.description.trim(), SUMMARY_BYTES),
    });
    Output { tools: summaries.collect(), declarations, truncated: false, note: None }
}

fn bare(name: &str) -> &str {
    name.strip_prefix("tools.").unwrap_or(name)
}

fn server_of(name: &str) -> &str {
    name.split_once('.').map_or(name, |(server, _)| server)
}
