//! What a program tells its model about cells.

use std::sync::Arc;

use serde::Serialize;

use crate::cell::Mode;
use crate::runtime::Runtime;
use crate::tools::{Callable, Place, declarations, suits};

const SCRIPTS: &str = "Runs JavaScript. The source is the body of an async function with no files or network. It has \
    `tools`, `text(value)` to print, and `input`. Only what you print or return comes back, so filter in the script. \
    Each `await tools.NAME({...})` gives {success, output, error?}.";
const VERDICTS: &str = "Read output.verdict, not `success`. ok: done. failed: see `refused` and the result; an effect \
    on effect_receipt stays. pending: it waits for a job or a person. stale: validate again. unknown: an effect may \
    have happened, so do not repeat it, and tell the user.";

#[derive(Serialize)]
pub struct Guide {
    /// Enough for the description of a tool that runs cells.
    description: String,
    /// TypeScript for every tool that the mode admits.
    declarations: String,
    /// Why another server's tools are missing.
    warnings: Vec<String>,
}

pub async fn of(runtime: &Runtime, mode: Mode) -> Guide {
    let (mut tools, warnings) = runtime.host().catalogue.survey(|_| true).await;
    tools.retain(|tool| {
        let spec = tool.spec();
        let is_refused_in_draft = mode == Mode::Draft && spec.place == Place::Added && spec.class.is_mutation();
        let is_admitted = spec.place != Place::Direct && spec.is_admitted(mode, spec.class) && !is_refused_in_draft;
        is_admitted && suits(runtime.project(), &spec.name)
    });
    let is_the_programs =
        |tool: &Arc<dyn Callable>| tool.spec().place == Place::Added && !tool.spec().name.contains('.');
    let (own, others): (Vec<_>, Vec<_>) = tools.iter().cloned().partition(is_the_programs);
    let paragraphs = [
        Some(SCRIPTS.into()),
        Some(policy(mode).into()),
        Some(VERDICTS.into()),
        (!own.is_empty()).then(|| format!("```ts\n{}```", declarations::of(&own))),
        (others.len() > 1).then(|| {
            let names: Vec<_> = others.iter().map(|it| &*it.spec().name).collect();
            format!("`return tools.describe_tools({{names: [...]}})` gives the types of these: {}.", names.join(", "))
        }),
    ];
    let description = paragraphs.into_iter().flatten().collect::<Vec<String>>().join("\n\n");
    Guide { description, declarations: declarations::file(&tools), warnings }
}

fn policy(mode: Mode) -> &'static str {
    match mode {
        Mode::Read => "A script can only read.",
        Mode::Check => "A script can read and run validators, and changes nothing.",
        Mode::Edit => {
            "A script may make ONE call that changes something, even if that is refused. Validators run only after \
             it has changed the project."
        }
        Mode::Draft => {
            "A script works in a private draft, where it may edit, run commands and validate as often as it likes. \
             The project changes only when it ends with land_draft({require: [\"test\"]})."
        }
    }
}
