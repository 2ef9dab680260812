//! Writes a cell to the journal as it goes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::SnapshotId;
use crate::base::{blocking, lock};
use crate::cell::{Account, CellOutput, Ending};
use crate::cell::{Event, Failure, Header, Limit, LimitKind, Step};
use crate::journal::View;
use crate::journal::cells::{self, CellRow, Stage};
use crate::journal::{self, JournalError};
use crate::project::Project;

/// Above this, steps are written out, so that a cell's transcript does not live in memory.
const UNSAVED_BYTES: usize = 4 << 20;
const MAX_RECORD_BYTES: u64 = 3 << 29;
const RETRIES: u32 = 600;

/// The state of a cell at one moment.
pub struct Checkpoint {
    pub account: Account,
    pub stage: Stage,
    pub unresolved: bool,
    pub cut_short: bool,
    pub base_snapshot: Option<SnapshotId>,
}

#[derive(Clone)]
pub struct Recorder(Arc<Mutex<Unsaved>>);

struct Unsaved {
    project: Arc<Project>,
    row: CellRow,
    steps: Vec<Step>,
    step_bytes: usize,
    saved_bytes: u64,
    next_part: u32,

    /// Why nothing more may be recorded, and so no effect may start.
    barred: Option<String>,
}

impl Recorder {
    /// Stores nothing yet: a short cell with no effect costs one transaction, at its end.
    pub fn new(project: &Arc<Project>, header: Header) -> Self {
        let facts = CellOutput { cell_id: Some(header.cell_id.to_string()), ..CellOutput::default() };
        let row = CellRow {
            account: Account::of(facts, Ending::Running),
            stage: Stage::Running,
            owner: project.owner.id().to_owned(),
            unresolved: false,
            cut_short: false,
            seal: None,
            fingerprint: header.request.fingerprint(),
            header,
        };
        Self::over(project, row)
    }

    /// Goes on with a row. A resumed cell says everything again, so its transcript starts afresh.
    pub fn over(project: &Arc<Project>, row: CellRow) -> Self {
        let (project, steps) = (project.clone(), Vec::new());
        let unsaved = Unsaved { project, row, steps, step_bytes: 0, saved_bytes: 0, next_part: 0, barred: None };
        Self(Arc::new(Mutex::new(unsaved)))
    }

    pub fn note(&self, step: Step) {
        let mut unsaved = lock(&self.0);
        if let (Step::Clock { unix_ms, .. }, Some(Step::Clock { unix_ms: last, times })) =
            (&step, unsaved.steps.last_mut())
            && unix_ms == last
        {
            *times += 1;
            return;
        }
        unsaved.step_bytes += size_of::<Step>()
            + match &step {
                Step::Call { arguments: json, .. } | Step::Event { event: Event::Resolve { reply: json, .. }, .. } => {
                    json.get().len()
                }
                _ => 0,
            };
        unsaved.steps.push(step);
    }

    /// Whether it is time to write the steps out. An error if the record is as large as one may be.
    pub fn is_full(&self) -> Result<bool, Box<Failure>> {
        let Unsaved { step_bytes, saved_bytes, .. } = *lock(&self.0);
        let (current, attempted) = (saved_bytes, saved_bytes + step_bytes as u64);
        if attempted > MAX_RECORD_BYTES {
            let limit = Limit { kind: LimitKind::RecordBytes, allowed: MAX_RECORD_BYTES, current, attempted };
            return Err(Box::new(Failure::over(limit)));
        }
        Ok(step_bytes > UNSAVED_BYTES)
    }

    /// Gives up on the record: a transcript with a hole could not be replayed.
    pub fn bar(&self, reason: String) {
        let mut unsaved = lock(&self.0);
        unsaved.barred.get_or_insert(reason);
        (unsaved.steps, unsaved.step_bytes) = (Vec::new(), 0);
    }

    /// Stores the new row, unless `earlier` finds a cell that stands for it, in one transaction.
    pub async fn claim(
        &self,
        earlier: impl FnOnce(View, &CellRow) -> journal::Result<Option<CellRow>> + Send + 'static,
    ) -> journal::Result<Option<CellRow>> {
        let unsaved = self.0.clone();
        blocking(move || {
            let Unsaved { project, row, .. } = &*lock(&unsaved);
            project.owner.announce()?;
            project.journal.claim_cell(&project.identity.workspace, row, |view| earlier(view, row))
        })
        .await
    }

    pub async fn save(&self, checkpoint: Checkpoint) -> journal::Result<()> {
        let unsaved = self.0.clone();
        blocking(move || {
            let mut unsaved = lock(&unsaved);
            let Checkpoint { account, stage, unresolved, cut_short, base_snapshot } = checkpoint;
            let row = &mut unsaved.row;
            (row.account, row.stage, row.unresolved, row.cut_short) = (account, stage, unresolved, cut_short);
            row.header.base_snapshot = base_snapshot;
            unsaved.write()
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
                let unsaved = self.0.clone();
                if blocking(move || lock(&unsaved).write()).await.is_ok() {
                    break;
                }
            }
        });
    }
}

impl Unsaved {
    fn write(&mut self) -> journal::Result<()> {
        if let Some(reason) = &self.barred {
            return Err(JournalError::Incomplete(reason.clone()));
        }
        let Self { project, row, steps, .. } = self;
        if row.stage == Stage::Running || row.unresolved {
            project.owner.announce()?;
        }
        let part = cells::Part { number: self.next_part, steps };
        project.journal.checkpoint_cell(&project.identity.workspace, row, part, || project.config.digest())?;
        steps.clear();
        self.saved_bytes += self.step_bytes as u64;
        self.step_bytes = 0;
        self.next_part += 1;
        Ok(())
    }
}
