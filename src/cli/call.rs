//! `cellgate call`.

use std::path::Path;

use anyhow::{Result, anyhow};
use clap::Args;

use super::attend::{Patience, attend};
use super::exit::Exit;
use super::global::Global;
use super::{files, terminal};
use crate::base::user_file;
use crate::host::Caller;
use crate::mcp::brief::Brevity;

#[derive(Args)]
pub struct CallTool {
    /// Any tool; `cellgate call describe_tools` lists them
    tool: String,
    /// Its arguments as JSON, or - for standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    patience: Patience,
}

impl CallTool {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let text = if self.arguments == "-" { files::read_text("arguments", Path::new("-"))? } else { self.arguments };
        let arguments =
            user_file::parse_json(&text).map_err(|problem| anyhow!("the arguments are not JSON: {problem}"))?;
        let (runtime, handoff) = (global.runtime()?, self.patience.handoff());
        let brevity = Brevity::of(&self.tool, &arguments, false);
        let call = async |caller| runtime.serve(&self.tool, arguments, Caller { handoff, ..caller }).await;
        let (answer, cancelled) = attend(&runtime, global, call).await?;
        terminal::print_json(&brevity.apply(&answer, serde_json::to_value(&answer)?));
        runtime.drain().await;
        Ok(match answer.success() {
            false if cancelled => Exit::Cancelled,
            true if answer.has_handed_off() => Exit::Pending,
            success => Exit::by_success(success),
        })
    }
}
