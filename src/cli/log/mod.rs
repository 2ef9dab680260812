//! `cellgate log`.

mod stored;

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use serde_json::json;

use super::exit::Exit;
use super::global::Global;
use super::store::Location;
use super::terminal::{self, BOLD, CYAN, DIM, PLAIN, Page, one_line};
use super::view;
use crate::cell::{CellOutput, FailureKind, Header, Mode, Program, Request, Verdict};
use crate::history;
use crate::journal::cells::Stage;
use crate::journal::log::{self, Filter};
use crate::project::Project;
use crate::report;

const SUMMARY_BYTES: usize = 72;

#[derive(Args)]
pub struct Log {
    /// Only cells that ended with this verdict
    #[arg(long, value_parser = verdicts())]
    verdict: Option<Verdict>,
    /// Only cells of this session
    #[arg(long)]
    session: Option<String>,
    /// Only cells that changed this file, or a file in this folder; relative to the workspace
    #[arg(long)]
    path: Option<PathBuf>,
    /// At most this many
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Sum up the cells that any workspace has pushed to this store [without a value: CELLGATE_STORE]
    #[arg(long)]
    store: Option<Option<String>>,
    /// The store's S3-compatible server [default: AWS_ENDPOINT_URL, or else Amazon's]
    #[arg(long, value_name = "URL", requires = "store")]
    endpoint: Option<String>,
    /// Write the store's matching cells as one self-contained page
    #[arg(long, value_name = "FILE", requires = "store")]
    html: Option<PathBuf>,
}

#[derive(Serialize)]
struct Entry {
    /// The name under which it was pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    workspace: Option<String>,
    cell_id: crate::base::CellId,
    verdict: Verdict,
    stage: Stage,
    mode: Mode,
    session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    idempotency_key: Option<String>,
    started_at_ms: i64,
    duration_ms: u64,
    /// The start of the script, or the direct call.
    summary: String,
    changed_paths: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_kind: Option<FailureKind>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    draft: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reverted: bool,
}

impl Log {
    pub async fn execute(self, global: &Global) -> Result<Exit> {
        if let Some(store) = self.store.clone() {
            return self.sum_up(global, Location { store, endpoint: self.endpoint.clone() }).await;
        }
        let runtime = global.runtime()?;
        let project = runtime.project();
        let path = self.path.as_deref().map(|path| in_workspace(project, path)).transpose()?;
        let filter = Filter { verdict: self.verdict, session: self.session, path };
        let mut cells = newest(project, &filter, self.limit.saturating_add(1))?;
        let truncated = cells.len() > self.limit;
        cells.truncate(self.limit);
        if global.json {
            terminal::print_json(&json!({"cells": cells, "truncated": truncated}));
            return Ok(Exit::Ok);
        }
        let mut page = Page::default();
        cells.iter().for_each(|cell| cell.print(&mut page));
        if truncated {
            page.line(DIM, "there are older cells; --limit shows more");
        } else if cells.is_empty() {
            let is_filtered = filter.verdict.is_some() || filter.session.is_some() || filter.path.is_some();
            page.line(PLAIN, if is_filtered { "no cell matches" } else { "this workspace's history is empty" });
        }
        page.print();
        Ok(Exit::Ok)
    }
}

fn newest(project: &Project, filter: &Filter, limit: usize) -> Result<Vec<Entry>> {
    history::open_cells(project)?;
    let found = project.journal.read(|it| log::newest(it, &project.identity.workspace, filter, limit))?;
    let entries = found.into_iter().map(|mut logged| {
        // Its job may have been lost since.
        if logged.row.account.facts.effect_receipt.as_ref().is_some_and(|receipt| receipt.job_handoffs > 0) {
            logged.row = history::load(project, logged.row.id()).unwrap_or(logged.row);
        }
        Entry::of(&logged.row.header, &logged.row.account.result().output, logged.row.stage, logged.changed_paths)
    });
    Ok(entries.filter(|entry| filter.verdict.is_none_or(|verdict| verdict == entry.verdict)).collect())
}

impl Entry {
    fn of(header: &Header, output: &CellOutput, stage: Stage, changed_paths: Vec<String>) -> Self {
        let request = &header.request;
        let summary = match &request.program {
            Program::Script { source, .. } => one_line(source, SUMMARY_BYTES),
            Program::Call { tool, arguments } => one_line(&format!("{tool} {arguments}"), SUMMARY_BYTES),
        };
        Self {
            workspace: None,
            cell_id: header.cell_id.clone(),
            verdict: output.verdict,
            stage,
            mode: request.mode,
            session_id: request.session.clone(),
            idempotency_key: request.key.clone(),
            started_at_ms: header.started_at_ms,
            duration_ms: output.stats.duration_ms,
            summary,
            changed_paths,
            failure_kind: output.failure_kind,
            dry_run: output.dry_run,
            draft: output.draft.as_ref().map(|it| it.name.clone()),
            reverted: output.reverted == Some(true),
        }
    }

    fn print(&self, page: &mut Page) {
        let changed = self.changed_paths.split_first().map(|(first, rest)| match rest.len() {
            0 => first.clone(),
            more => format!("{first} and {more} more"),
        });
        let notes = [
            (self.session_id != Request::DEFAULT_SESSION).then(|| format!("session {}", self.session_id)),
            (self.stage != Stage::Ended).then(|| self.stage.to_string()),
            self.failure_kind.map(|kind| kind.to_string()),
            changed,
            self.draft.as_ref().map(|name| format!("draft {name}")),
            self.dry_run.then(|| "dry run".into()),
            self.reverted.then(|| "reverted".into()),
        ];
        let notes: Vec<_> = notes.iter().flatten().map(|note| one_line(note, 100)).collect();
        page.put(BOLD, &self.cell_id).put(DIM, format_args!("  {}Z  ", report::time(self.started_at_ms)));
        page.put(view::style_of(self.verdict), format_args!("{:<8}", self.verdict.to_string()));
        page.put(DIM, format_args!("{:<6}", self.mode.to_string()));
        if let Some(workspace) = &self.workspace {
            page.put(BOLD, format_args!("{} ", one_line(workspace, 100)));
        }
        if !notes.is_empty() {
            page.put(CYAN, format_args!("[{}] ", notes.join(", ")));
        }
        page.line(PLAIN, &self.summary);
    }
}

/// `path` as the journal spells it. The file itself may be long gone.
fn in_workspace(project: &Project, path: &Path) -> Result<String> {
    let root = project.workspace.root();
    let outside = || format!("--path {} is outside the workspace {}", path.display(), root.display());
    let joined = root.join(path);
    let real = joined.canonicalize().unwrap_or_else(|_| joined.clone());
    let relative = real.strip_prefix(root).or(joined.strip_prefix(root)).ok().with_context(outside)?;
    let mut names = Vec::new();
    for component in relative.components() {
        match component {
            Component::Normal(name) => names.push(name.to_string_lossy()),
            Component::ParentDir if names.pop().is_none() => bail!(outside()),
            _ => {}
        }
    }
    Ok(names.join("/"))
}

fn verdicts() -> impl TypedValueParser<Value = Verdict> {
    PossibleValuesParser::new(["ok", "failed", "pending", "stale", "unknown"])
        .try_map(|name| serde_json::from_value(name.into()))
}
