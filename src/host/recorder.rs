//! Writes a cell to the journal as it goes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::Transaction;

use crate::approval;
use crate::cell::{CellResult, Event, Failure, Header, Limit, LimitKind, Step};
use crate::history;
use crate::journal::cells::{self, CellRow, Stage};
use crate::journal::{self, JournalError, Survives};
use crate::project::Project;
use crate::util::{blocking, lock};

/// Above this, steps are written out, so that a cell's transcript does not live in memory.
const UNSAVED_BYTES: usize = 4 << 20;
const MAX_RECORD_BYTES: u64 = 3 << 29;
const RETRIES: u32 = 600;

/// The state of a cell at one moment.
pub struct Checkpoint {
    pub result: CellResult,
    pub stage: Stage,
    pub unresolved: bool,
    pub cut_short: bool,
    pub base_snapshot: Option<String>,
}

#[derive(Clone)]
pub struct Recorder(Arc<Mutex<Draft>>);

struct Draft {
    project: Arc<Project>,
    row: CellRow,
    steps: Vec<Step>,
    step_bytes: usize,
    saved_bytes: u64,
    next_part: u32,
    /// A resumed cell says everything again, so its old transcript goes with the first new part.
    has_old_steps: bool,
    /// Why nothing more may be recorded, and so no effect may start.
    barred: Option<String>,
}

impl Recorder {
    /// Stores nothing yet: a short cell with no effect costs one transaction, at its end.
    pub fn new(project: &Arc<Project>, header: Header) -> Self {
        let row = CellRow {
            result: history::just_started(&header),
            stage: Stage::Running,
            owner: project.owner.id().to_owned(),
            unresolved: false,
            cut_short: false,
            seal: None,
            fingerprint: header.request.fingerprint(),
            header,
        };
        Self::with(project, row, false)
    }

    /// Goes on with a row that is already stored.
    pub fn over(project: &Arc<Project>, row: CellRow) -> Self {
        Self::with(project, row, true)
    }

    fn with(project: &Arc<Project>, row: CellRow, has_old_steps: bool) -> Self {
        let (project, steps) = (project.clone(), Vec::new());
        let draft =
            Draft { project, row, steps, step_bytes: 0, saved_bytes: 0, next_part: 0, has_old_steps, barred: None };
        Self(Arc::new(Mutex::new(draft)))
    }

    pub fn note(&self, step: Step) {
        let mut draft = lock(&self.0);
        if let (Step::Clock { unix_ms, .. }, Some(Step::Clock { unix_ms: last, times })) =
            (&step, draft.steps.last_mut())
            && unix_ms == last
        {
            *times += 1;
            return;
        }
        draft.step_bytes += size_of::<Step>()
            + match &step {
                Step::Call { arguments: json, .. } | Step::Event { event: Event::Resolve { reply: json, .. }, .. } => {
                    json.get().len()
                }
                _ => 0,
            };
        draft.steps.push(step);
    }

    /// Whether it is time to write the steps out. An error if the record is as large as one may be.
    pub fn is_full(&self) -> Result<bool, Box<Failure>> {
        let Draft { step_bytes, saved_bytes, .. } = *lock(&self.0);
        let (current, attempted) = (saved_bytes, saved_bytes + step_bytes as u64);
        if attempted > MAX_RECORD_BYTES {
            let limit = Limit { kind: LimitKind::RecordBytes, allowed: MAX_RECORD_BYTES, current, attempted };
            return Err(Box::new(Failure::over(limit)));
        }
        Ok(step_bytes > UNSAVED_BYTES)
    }

    /// Gives up on the record: a transcript with a hole could not be replayed.
    pub fn bar(&self, reason: String) {
        let mut draft = lock(&self.0);
        draft.barred.get_or_insert(reason);
        (draft.steps, draft.step_bytes) = (Vec::new(), 0);
    }

    /// Stores the new row, unless `earlier` finds a cell that stands for it, in one transaction.
    pub async fn claim(
        &self,
        earlier: impl FnOnce(&Transaction, &CellRow) -> journal::Result<Option<CellRow>> + Send + 'static,
    ) -> journal::Result<Option<CellRow>> {
        let draft = self.0.clone();
        blocking(move || {
            let Draft { project, row, .. } = &*lock(&draft);
            project.owner.announce()?;
            project.journal.write(Survives::Crash, |transaction| match earlier(transaction, row)? {
                None => cells::save(transaction, &project.identity.workspace, row).map(|_| None),
                found => Ok(found),
            })
        })
        .await
    }

    pub async fn save(&self, checkpoint: Checkpoint, survives: Survives) -> journal::Result<()> {
        let draft = self.0.clone();
        blocking(move || {
            let mut draft = lock(&draft);
            let Checkpoint { result, stage, unresolved, cut_short, base_snapshot } = checkpoint;
            let row = &mut draft.row;
            (row.result, row.stage, row.unresolved, row.cut_short) = (result, stage, unresolved, cut_short);
            row.header.base_snapshot = base_snapshot;
            draft.write(survives)
        })
        .await
    }

    /// Goes on trying the last save, or a repeat of the key would wait for as long as this host lives.
    pub fn keep_trying(self) {
        if lock(&self.0).barred.is_some() {
            return;
        }
        tokio::spawn(async move {
            for _ in 0..RETRIES {
                tokio::time::sleep(Duration::from_secs(1)).await;
                let draft = self.0.clone();
                if blocking(move || lock(&draft).write(Survives::Crash)).await.is_ok() {
                    break;
                }
            }
        });
    }
}

impl Draft {
    fn write(&mut self, survives: Survives) -> journal::Result<()> {
        if let Some(reason) = &self.barred {
            return Err(JournalError::Incomplete(reason.clone()));
        }
        let Self { project, row, steps, .. } = self;
        if row.stage == Stage::Running || row.unresolved {
            project.owner.announce()?;
        }
        project.journal.write(survives, |transaction| {
            let number = cells::save(transaction, &project.identity.workspace, row)?;
            if self.has_old_steps {
                cells::clear_steps(transaction, number)?;
            }
            if !steps.is_empty() {
                cells::save_steps(transaction, number, self.next_part, steps)?;
            }
            if row.stage == Stage::Held {
                row.seal = Some(approval::seal(project, row, &cells::steps(transaction, row.id())?));
                cells::save(transaction, &project.identity.workspace, row)?;
            }
            Ok(())
        })?;
        steps.clear();
        self.saved_bytes += self.step_bytes as u64;
        (self.step_bytes, self.next_part, self.has_old_steps) = (0, self.next_part + 1, false);
        Ok(())
    }
}
