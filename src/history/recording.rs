//! One cell, whole, as a portable file.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cell::{CellResult, ChildFailure, Effect, EffectOutcome, Event, Header, Ordinal, Step};

use crate::base::sha256_hex;
use crate::base::user_file;
use crate::jobs;
use crate::jobs::Validation;
use crate::journal;
use crate::journal::cells::{self, CellRow, LookupError, Stage};
use crate::project::Project;
use crate::workspace::FileDiff;
use crate::writes;

const FORMAT: &str = "cellgate-recording";
const VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    pub header: Header,
    pub steps: Vec<Step>,
    pub result: CellResult,
    pub annex: Annex,
}

/// What the journal's other tables say of the cell. A replay does not need it; a reader does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Annex {
    pub changes: Vec<FileDiff>,
    /// The same change for `git apply`, exact in every byte. A draft's edits are not in it until they land.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub patch: String,
    pub toolchains: Vec<String>,
    /// The results of jobs that ended after the cell had handed them off.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ended_jobs: Vec<EndedJob>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EndedJob {
    pub ordinal: Ordinal,
    pub validation: Validation,
}

/// One call, with its answer if it got one.
pub struct Exchange<'a> {
    pub ordinal: Ordinal,
    pub tool: &'a str,
    pub arguments: &'a RawValue,
    pub made_at_ms: u64,
    pub answer: Option<Result<&'a RawValue, &'a ChildFailure>>,
    pub answered_at_ms: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("it is not valid JSON ({0}); record the cell again")]
    NotJson(String),
    #[error("it is not a cellgate recording; make one with `cellgate run --record FILE`")]
    OtherFormat,
    #[error("it has recording format version {0}, newer than this cellgate's {VERSION}; upgrade cellgate")]
    Newer(u64),
    #[error("it is damaged ({0}); record the cell again, or try a change with --source")]
    Damaged(String),
}

impl Recording {
    /// The recording of the cell that `name` stands for, with today's freshness. Blocks.
    pub fn of_cell(project: &Project, name: &str) -> Result<Self, LookupError> {
        let row = super::load(project, name)?;
        // Read together, since a running cell adds to both.
        let (latest, steps) =
            project.journal.read(|it| Ok((cells::by_id(it, row.id())?, cells::steps(it, row.id())?)))?;
        let row = if row.stage == Stage::Running { latest.unwrap_or(row) } else { row };
        let annex = Annex::of(project, &row)?;
        Ok(Self { result: super::present(project, &row), header: row.header, steps, annex })
    }

    pub fn to_json(&self) -> String {
        let cell = json!(self);
        let sha256 = sha256_hex(cell.to_string().as_bytes());
        format!("{:#}\n", json!({"format": FORMAT, "version": VERSION, "sha256": sha256, "cell": cell}))
    }

    /// The checksum is of the compact JSON, so line ends and indentation may have changed.
    pub fn from_json(text: &str) -> Result<Self, RecordingError> {
        let file = user_file::parse_json(text).map_err(RecordingError::NotJson)?;
        if file["format"] != FORMAT {
            return Err(RecordingError::OtherFormat);
        }
        match file["version"].as_u64() {
            Some(VERSION) => {}
            Some(newer) if newer > VERSION => return Err(RecordingError::Newer(newer)),
            _ => return Err(RecordingError::Damaged("it has no format version".into())),
        }
        let cell = file.get("cell").map(Value::to_string).unwrap_or_default();
        if file["sha256"] != sha256_hex(cell.as_bytes()) {
            return Err(RecordingError::Damaged("its content does not match its checksum".into()));
        }
        serde_json::from_str(&cell).map_err(|error| RecordingError::Damaged(error.to_string()))
    }

    pub fn exchanges(&self) -> Vec<Exchange<'_>> {
        let mut exchanges = Vec::<Exchange>::new();
        for step in &self.steps {
            let (ordinal, answer, at_ms) = match step {
                &Step::Call { ordinal, ref tool, ref arguments, at_ms: made_at_ms } => {
                    exchanges.push(Exchange {
                        ordinal,
                        tool,
                        arguments,
                        made_at_ms,
                        answer: None,
                        answered_at_ms: None,
                    });
                    continue;
                }
                Step::Event { event: Event::Resolve { ordinal, reply }, at_ms } => (ordinal, Ok(&**reply), at_ms),
                Step::Event { event: Event::Reject(failure), at_ms } => (&failure.ordinal, Err(failure), at_ms),
                _ => continue,
            };
            if let Some(exchange) = exchanges.get_mut((*ordinal as usize).wrapping_sub(1)) {
                (exchange.answer, exchange.answered_at_ms) = (Some(answer), Some(*at_ms));
            }
        }
        exchanges
    }
}

impl Annex {
    fn of(project: &Project, row: &CellRow) -> journal::Result<Self> {
        if row.stage == Stage::Imported {
            return Ok(project.journal.read(|view| journal::imports::annex(view, row.id()))?.unwrap_or_default());
        }
        let (jobs, mut ended_jobs) = (jobs::of_cell(project, row.id())?, Vec::new());
        for job in &jobs {
            let is_its_handoff = |it: &Effect| {
                it.ordinal == job.ordinal && matches!(it.outcome, EffectOutcome::KnownResult { job_id: Some(_), .. })
            };
            if row.account.facts.effects().iter().any(is_its_handoff) {
                ended_jobs
                    .extend(jobs::ended(project, job)?.map(|validation| EndedJob { ordinal: job.ordinal, validation }));
            }
        }
        let mut toolchains: Vec<_> = jobs.into_iter().filter_map(|it| it.toolchain).collect();
        toolchains.sort();
        toolchains.dedup();
        let written = writes::changes(&project.journal, row.id())?;
        let (mut changes, patch) = (written.diffs(), project.patch_of(&written) + &row.account.patch);
        // A landing shows all of its draft, and so does the approval that it waits for.
        if changes.is_empty() && row.account.facts.approval.is_none() {
            let edits = project.journal.read(|view| journal::drafts::edits_of(view, row.id()))?;
            changes.extend(edits.into_iter().flat_map(|edit| edit.diffs));
        }
        Ok(Self { changes, patch, toolchains, ended_jobs })
    }
}
