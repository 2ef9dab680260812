//! `cellgate doctor`. It reports what is wrong, and so must not depend on anything being right.

mod machine;
mod project;

use anyhow::{Context, Result};
use serde::Serialize;

use super::exit::Exit;
use super::global::Global;
use super::terminal::{self, BOLD, GREEN, PLAIN, Page, RED, YELLOW};
use crate::history::UnresolvedEffect;
use crate::sandbox;

/// The facts for a program, and `checks`, which say the same in words. What could not be found out is `null`.
#[derive(Default, Serialize)]
struct Diagnosis {
    /// No check found a problem.
    ok: bool,
    version: &'static str,
    worker_protections: Vec<&'static str>,
    sandbox: Option<sandbox::Protection>,
    toolchains: serde_json::Map<String, serde_json::Value>,
    state_folder: Option<String>,
    unresolved_effects: Option<Vec<UnresolvedEffect>>,
    active_jobs: Option<usize>,
    restart_would_lose_jobs: Option<bool>,
    running_cells: Option<usize>,
    held_cells: Option<usize>,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    /// Lines: what was found, and then what to do about it.
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Cells run, with less than they could have.
    Warning,
    /// Some cells cannot run.
    Problem,
}

crate::base::display_as_wire_name!(Status);

pub async fn execute(global: &Global) -> Result<Exit> {
    let root = global.workspace.canonicalize();
    let root = root.with_context(|| format!("cannot use {} as the workspace", global.workspace.display()))?;
    let mut diagnosis = Diagnosis { version: env!("CARGO_PKG_VERSION"), ..Diagnosis::default() };
    diagnosis.worker().await;
    diagnosis.toolchains().await;
    let is_configured = diagnosis.project(global, &root);
    diagnosis.ok = diagnosis.checks.iter().all(|check| check.status != Status::Problem);
    if global.json {
        terminal::print_json(&diagnosis);
    } else {
        diagnosis.page().print();
    }
    Ok(if is_configured { Exit::by_success(diagnosis.ok) } else { Exit::Usage })
}

impl Diagnosis {
    fn note(&mut self, name: &'static str, status: Status, detail: impl Into<String>) {
        self.checks.push(Check { name, status, detail: detail.into() });
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.line(BOLD, format_args!("cellgate {}", self.version));
        for Check { name, status, detail } in &self.checks {
            let style = match status {
                Status::Ok => GREEN,
                Status::Warning => YELLOW,
                Status::Problem => RED.bold(),
            };
            let (first, rest) = detail.split_once('\n').unwrap_or((detail, ""));
            page.put(style, format_args!("{:<9}", status.to_string())).put(BOLD, format_args!("{name:<15}"));
            page.line(PLAIN, first).indented(&" ".repeat(9 + 15), PLAIN, rest);
        }
        page
    }
}
