//! `cellgate log --store`: the cells that many workspaces have pushed, summed up.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{Entry, Log};
use crate::cli::exit::Exit;
use crate::cli::files::Destination;
use crate::cli::global::Global;
use crate::cli::store::{Location, Transfer, refusal};
use crate::cli::terminal::{self, BOLD, DIM, Page};
use crate::history::Recording;
use crate::journal::cells::Stage;
use crate::report::Totals;
use crate::report::html::session::{self, Section};
use crate::store::{Access, Catalogued};

impl Log {
    /// It needs no workspace and no state.
    pub(super) async fn sum_up(&self, global: &Global, location: Location) -> Result<Exit> {
        let store = location.open(Access::Read)?;
        let destination = self.html.as_deref().map(|path| Destination::open("--html", path)).transpose()?;
        let (mut candidates, mut unread, mut found) = (Vec::new(), Transfer::default(), Vec::new());
        for (id, entry) in store.entries(store.cell_ids().await.map_err(refusal)?).await.into_iter().rev() {
            match entry {
                Ok(entry) => candidates.extend(Some(entry).filter(|it| self.may_want(it))),
                Err(error) => unread.note(&id, Err(error))?,
            }
        }
        let digests = store.read_each(&candidates, |entry, recording| self.digest(entry, &recording)).await;
        for (entry, digest) in candidates.iter().zip(digests) {
            match digest {
                Ok(wanted) => found.extend(wanted),
                Err(error) => unread.note(&entry.cell_id, Err(error))?,
            }
        }
        let (mut cells, sections): (Vec<Entry>, Vec<_>) = found.into_iter().unzip();
        let totals = Totals::of(cells.iter().map(|it| (it.workspace.as_deref(), it.verdict)));
        if let Some(destination) = destination {
            let troubles = unread.failed.iter().map(|it| format!("{}: {}", it.cell_id, it.error));
            destination.write(&session::page(
                self.session.as_deref(),
                &totals,
                sections.into_iter().flatten().collect(),
                troubles,
            ))?;
        }
        let truncated = cells.len() > self.limit;
        cells.truncate(self.limit);
        if global.json {
            terminal::print_json(
                &json!({"cells": cells, "truncated": truncated, "totals": totals, "failed": unread.failed}),
            );
        } else {
            let mut page = Page::default();
            cells.iter().for_each(|cell| cell.print(&mut page));
            if truncated {
                page.line(DIM, "there are older cells, which the totals count too; --limit shows more");
            }
            unread.list_failures(&mut page).line(BOLD, totals).print();
        }
        Ok(Exit::by_success(unread.failed.is_empty()))
    }

    /// As far as its entry shows, which spares fetching the rest.
    fn may_want(&self, entry: &Catalogued) -> bool {
        self.verdict.is_none_or(|it| it == entry.verdict)
            && self.session.as_ref().zip(entry.session_id.as_ref()).is_none_or(|(wanted, its)| wanted == its)
    }

    /// `None` if the cell is not wanted.
    fn digest(&self, entry: &Catalogued, recording: &Recording) -> Option<(Entry, Option<Section>)> {
        let Recording { header, result, annex, .. } = recording;
        let paths: Vec<_> = annex.changes.iter().map(|it| it.path.clone()).collect();
        let has_changed =
            |place: &Path| paths.iter().any(|it| Path::new(".").join(it).starts_with(Path::new(".").join(place)));
        if self.session.as_ref().is_some_and(|it| *it != header.request.session)
            || !self.path.as_deref().is_none_or(has_changed)
        {
            return None;
        }
        let (workspace, section) =
            (entry.workspace.clone(), self.html.is_some().then(|| Section::of(entry.workspace.as_deref(), recording)));
        let stage = if result.output.approval.is_some() { Stage::Held } else { Stage::Ended };
        Some((Entry { workspace, ..Entry::of(header, &result.output, stage, paths) }, section))
    }
}
