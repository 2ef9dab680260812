//! `cellgate validate`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::exit::Exit;
use super::global::Global;
use super::reports::{Reports, Subject};
use crate::cell::{Handoff, Mode, Program, Request};

#[derive(Args)]
pub struct Validate {
    /// format_check, check, test, or a name from cellgate.toml. The first that fails ends the run
    #[arg(value_name = "ACTION", required = true)]
    actions: Vec<String>,
    /// A label that groups cells and their evidence
    #[arg(long, default_value = Request::DEFAULT_SESSION)]
    session: String,
    /// Validate a frozen snapshot, so that a pass is proven
    #[arg(long)]
    isolate: bool,
    #[command(flatten)]
    reports: Reports,
}

impl Validate {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let call = Program::Call { tool: "project_validate".into(), arguments: json!({"actions": self.actions}) };
        let mut request = Request::of(Mode::Check, call).session(self.session).isolate(self.isolate);
        (request.timeout_ms, request.handoff, request.options.require_validation) = (None, Handoff::Never, true);
        let subject = Subject { request, name: self.actions.join(" "), script: None, patch: None };
        self.reports.run(&global.runtime()?, global, subject).await
    }
}
