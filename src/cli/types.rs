//! `cellgate types`.

use anyhow::Result;
use serde_json::json;

use super::exit::Exit;
use super::global::Global;
use super::terminal::{self, PLAIN, Page};
use crate::tools::declarations;

/// A server that cannot be reached is named, and the rest is still printed.
pub async fn execute(global: &Global) -> Result<Exit> {
    let (tools, problems) = global.runtime()?.host().catalogue.survey(|_| true).await;
    let declarations = declarations::file(&tools);
    if global.json {
        terminal::print_json(&json!({"declarations": declarations, "problems": problems}));
    } else {
        Page::default().put(PLAIN, declarations).print();
        problems.iter().for_each(|problem| terminal::print_error(problem));
    }
    Ok(Exit::by_success(problems.is_empty()))
}
