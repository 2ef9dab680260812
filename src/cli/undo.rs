//! `cellgate undo` and `cellgate restore`: two ways back to earlier files.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::attend::mutate;
use super::exit::{Exit, Refused};
use super::global::Global;
use super::terminal::{self, GREEN, PLAIN, Page, YELLOW};
use super::view;
use crate::snapshot;

#[derive(Args)]
pub struct Undo {
    /// The cell: its id, a unique prefix, or `last`
    cell: String,
}

impl Undo {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        let runtime = global.runtime()?;
        let project = runtime.project();
        let cell_id = project.journal.resolve_cell(&project.identity.workspace, &self.cell)?;
        mutate(&runtime, global, "undo_cell", json!({"cell_id": cell_id})).await
    }
}

#[derive(Args)]
pub struct Restore {
    /// A cell's snapshot_id, or a unique prefix of it
    snapshot: String,
    /// An empty folder, or one to make
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Restore {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let restored = snapshot::restore(&global.runtime()?.project().journal, &self.snapshot, &self.folder);
        let restored = restored.map_err(|error| Refused(error.to_string()))?;
        if global.json {
            terminal::print_json(&restored);
            return Ok(Exit::Ok);
        }
        let mut page = Page::default();
        for link in &restored.skipped_links {
            page.put(YELLOW, "warning: ").line(PLAIN, format_args!("left out the link {link}, which leads outside"));
        }
        let files = view::count(restored.files, "file");
        page.put(GREEN, "restored ")
            .line(PLAIN, format_args!("{files} to {}, every hash verified", self.folder.display()));
        page.print();
        Ok(Exit::Ok)
    }
}
