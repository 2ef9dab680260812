//! `cellgate push` and `cellgate pull`.

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::exit::{Exit, Refused};
use super::global::Global;
use super::terminal::{self, BOLD, DIM, GREEN, PLAIN, Page, RED};
use super::view;
use crate::base::shorten;
use crate::history;
use crate::journal::cells::LookupError;
use crate::journal::log;
use crate::report::{count, size, time};
use crate::snapshot::BlobSet;
use crate::store::{Access, Moved, Store, StoreError};

const MAX_NAME_BYTES: usize = 200;

#[derive(Args)]
pub struct Location {
    /// A folder, or s3://BUCKET/PREFIX [default: CELLGATE_STORE]
    #[arg(long, aliases = ["to", "from"])]
    pub store: Option<String>,
    /// An S3-compatible server [default: AWS_ENDPOINT_URL, or else Amazon's]
    #[arg(long, value_name = "URL")]
    pub endpoint: Option<String>,
}

#[derive(Args)]
pub struct Push {
    /// Ids, unique prefixes or `last`
    #[arg(value_name = "CELL", default_value = "last")]
    cells: Vec<String>,
    /// Every cell of this workspace that has ended
    #[arg(long, conflicts_with = "cells")]
    all: bool,
    /// What `log --store` calls this workspace [default: the end of the path of its remote, or its folder's name]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    location: Location,
}

#[derive(Args)]
pub struct Pull {
    /// Ids, unique prefixes or `last`, among the store's cells
    #[arg(value_name = "CELL", default_value = "last")]
    cells: Vec<String>,
    /// Every cell in the store
    #[arg(long, conflicts_with = "cells")]
    all: bool,
    /// List the store's cells, newest first, and fetch none
    #[arg(long, conflicts_with_all = ["cells", "all"])]
    list: bool,
    #[command(flatten)]
    location: Location,
}

/// One cell that fails does not hide how the others did.
#[derive(Default, Serialize)]
pub struct Transfer {
    cells: Vec<Moved>,
    pub failed: Vec<Failed>,
}

#[derive(Serialize)]
pub struct Failed {
    pub cell_id: String,
    pub error: String,
}

impl Push {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        check_names(&self.cells)?;
        let runtime = global.runtime()?;
        let (project, store) = (runtime.project(), self.location.open(Access::Write)?);
        let (journal, workspace) = (&project.journal, &project.identity.workspace);
        let ids = if self.all {
            history::open_cells(project)?;
            journal.read(|connection| log::finished_ids(connection, workspace))?
        } else {
            self.cells.iter().map(|name| journal.resolve_cell(workspace, name)).collect::<Result<_, LookupError>>()?
        };
        let (mut transfer, mut stored) = (Transfer::default(), BlobSet::default());
        let name = self.name.filter(|it| !it.is_empty()).unwrap_or_else(|| project.workspace.name());
        for id in ids {
            transfer.note(&id, store.push(project, &id, &shorten(&name, MAX_NAME_BYTES), &mut stored).await)?;
        }
        Ok(transfer.report(global, "pushed"))
    }
}

impl Pull {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        check_names(&self.cells)?;
        let store = self.location.open(Access::Read)?;
        if self.list {
            return list(global, &store).await;
        }
        let runtime = global.runtime()?;
        let mut transfer = Transfer::default();
        for (id, entry) in store.entries(self.ids(&store).await.map_err(refusal)?).await {
            transfer.note(&id, async { store.pull(runtime.project(), &entry?).await }.await)?;
        }
        Ok(transfer.report(global, "pulled"))
    }

    async fn ids(&self, store: &Store) -> Result<Vec<String>, StoreError> {
        if self.all {
            return store.cell_ids().await;
        }
        let mut ids = Vec::new();
        for name in &self.cells {
            ids.push(store.resolve(name).await?);
        }
        Ok(ids)
    }
}

async fn list(global: &Global, store: &Store) -> Result<Exit> {
    let (mut cells, mut transfer, mut page) = (Vec::new(), Transfer::default(), Page::default());
    for (id, entry) in store.entries(store.cell_ids().await.map_err(refusal)?).await.into_iter().rev() {
        match entry {
            Ok(entry) => cells.push(entry),
            Err(error) => transfer.note(&id, Err(error))?,
        }
    }
    if global.json {
        terminal::print_json(&json!({"cells": cells, "failed": transfer.failed}));
    } else {
        for cell in &cells {
            page.put(BOLD, &cell.cell_id).put(DIM, format_args!("  {}Z  ", time(cell.started_at_ms)));
            page.line(view::style_of(cell.verdict), cell.verdict);
        }
        if cells.is_empty() && transfer.failed.is_empty() {
            page.line(PLAIN, "the store has no cells");
        }
        transfer.list_failures(&mut page).print();
    }
    Ok(Exit::by_success(transfer.failed.is_empty()))
}

impl Location {
    pub fn open(&self, access: Access) -> Result<Store> {
        let store = self.store.clone().or_else(|| std::env::var("CELLGATE_STORE").ok()).filter(|it| !it.is_empty());
        let store = store.context("name a folder or s3://BUCKET/PREFIX with --store, or in CELLGATE_STORE")?;
        Ok(Store::open(&store, self.endpoint.as_deref(), access)?)
    }
}

impl Transfer {
    /// A store that cannot be reached would fail every other cell too, so that ends the command.
    pub fn note(&mut self, id: &str, outcome: Result<Moved, StoreError>) -> Result<()> {
        match outcome {
            Ok(moved) => self.cells.push(moved),
            Err(error @ StoreError::Transfer(_)) => return Err(refusal(error)),
            Err(error) => self.failed.push(Failed { cell_id: id.to_owned(), error: error.to_string() }),
        }
        Ok(())
    }

    fn report(&self, global: &Global, verb: &str) -> Exit {
        let mut page = Page::default();
        for Moved { cell_id, snapshot_id, objects, bytes } in &self.cells {
            let snapshot = snapshot_id.as_ref().map(|id| format!(" with snapshot {id:.12}")).unwrap_or_default();
            let new = if *objects == 0 {
                "nothing new".into()
            } else {
                format!("{}, {}", count(objects, "object"), size(*bytes))
            };
            page.put(GREEN, verb).put(PLAIN, format_args!(" {cell_id}{snapshot}")).line(DIM, format_args!(" ({new})"));
        }
        if self.cells.is_empty() && self.failed.is_empty() {
            page.line(PLAIN, format_args!("there were no cells to be {verb}"));
        }
        if global.json {
            terminal::print_json(self);
        } else {
            self.list_failures(&mut page).print();
        }
        Exit::by_success(self.failed.is_empty())
    }

    pub fn list_failures<'a>(&self, page: &'a mut Page) -> &'a mut Page {
        for Failed { cell_id, error } in &self.failed {
            page.put(RED.bold(), "failed ").line(PLAIN, format_args!("{cell_id}: {error}"));
        }
        page
    }
}

/// What is not a name is not repeated: it may be a store's URL, with a password.
fn check_names(cells: &[String]) -> Result<()> {
    let is_name = |name: &String| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    ensure!(cells.iter().all(is_name), "CELL takes an id, a unique prefix or `last`; the store goes after --store");
    Ok(())
}

pub fn refusal(error: StoreError) -> anyhow::Error {
    Refused(error.to_string()).into()
}
