//! `cellgate trust` and `cellgate completions`.

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::exit::Exit;
use super::global::Global;
use super::terminal::{self, GREEN, PLAIN, Page};
use crate::config::{ConfigFile, FILE_NAME};

pub fn trust(global: &Global) -> Result<Exit> {
    let runtime = global.runtime()?;
    let project = runtime.project();
    let root = project.workspace.root();
    let file = ConfigFile::in_workspace(root)?;
    let file =
        file.with_context(|| format!("{} has no {FILE_NAME} to trust; `cellgate init` writes one", root.display()))?;
    file.trust(&project.state, &project.identity)
        .with_context(|| format!("cannot write to {}", project.state.path().display()))?;
    let sections = file.widening_sections();
    if global.json {
        terminal::print_json(&json!({"trusted": file.path.to_string_lossy(), "sections": sections}));
        return Ok(Exit::Ok);
    }
    let grants = match sections.as_slice() {
        [] => "it widens nothing".to_owned(),
        sections => format!("its {} will count until the file changes", sections.join(" and ")),
    };
    Page::default().put(GREEN, "trusted ").line(PLAIN, format_args!("{}: {grants}", file.path.display())).print();
    Ok(Exit::Ok)
}

#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn execute(self, global: &Global, mut grammar: clap::Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar, "cellgate", &mut script);
        let script = String::from_utf8_lossy(&script);
        if global.json {
            terminal::print_json(&json!({"shell": self.shell.to_string(), "script": script}));
        } else {
            Page::default().put(PLAIN, script).print();
        }
        Ok(Exit::Ok)
    }
}
