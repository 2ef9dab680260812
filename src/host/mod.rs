//! Drives one cell: the order of its calls, its deadline, the drain and the record.
//!
//! Every check that matters is made here, on typed facts. Nothing here knows Boa or MCP.

mod caller;
mod claim;
mod driver;

pub mod guest;
mod ledger;
mod output;
pub mod past;
mod recorder;
mod timers;

use std::sync::Arc;
use std::time::Instant;

use tracing::Instrument;

pub use self::caller::Caller;
use self::driver::Driver;
use self::guest::Guest;
use self::past::Past;
use self::recorder::Recorder;
use crate::base::SnapshotId;
use crate::base::{blocking, now_ms, random_id, random_u64};
use crate::cell::{CellResult, Header, Mode, Program, Request, Scope};
use crate::config::Watch;
use crate::history::approval::{self, ApprovalError};
use crate::project::Project;
use crate::sandbox::while_probing;
use crate::snapshot::Scratch;
use crate::tools::Catalogue;
use crate::worker::{self, Pool};

pub struct Host {
    pub project: Arc<Project>,
    pub catalogue: Arc<Catalogue>,
    pub pool: Pool,
    /// Warnings about the set-up, which every cell carries.
    pub notices: Vec<String>,
    pub config_watch: Watch,
}

impl Host {
    /// Runs a request that has passed its checks. `base` is the snapshot that a dry run starts from.
    pub async fn run(&self, request: Request, caller: Caller, base: Option<SnapshotId>) -> CellResult {
        let header = self.header(request);
        let span = tracing::info_span!("cell", id = %header.cell_id, mode = %header.request.mode);
        let run = async {
            let mut guest = Guest::summon(&self.pool, &header).await.map_err(CellResult::invalid_request)?;
            let scratch =
                self.scratch(&header.request, &caller, base.clone()).await.map_err(CellResult::invalid_request)?;
            let recorder = Recorder::new(&self.project, header.clone());
            claim::claim(&self.project, &recorder, &header.request, &caller).await?;
            guest.start(&header, false);
            Ok(Driver::new(self, header, caller, guest, recorder, scratch).drive(base).await)
        };
        run.instrument(span).await.unwrap_or_else(|answered_without_running| answered_without_running)
    }

    /// Runs a held cell again from its record, and lets its mutation through if that is unchanged.
    pub async fn resume(&self, cell_id: String, approver: String, caller: Caller) -> Result<CellResult, ApprovalError> {
        let project = self.project.clone();
        let (held, steps) = blocking(move || approval::inspect(&project, &cell_id)).await?;
        let header = held.header.clone();
        if let Some(approval) =
            held.account.facts.approval.as_ref().filter(|it| self.catalogue.find(&it.tool).is_none())
        {
            return Err(ApprovalError::CannotResume(format!(
                "only the program that added {} can call it",
                approval.tool
            )));
        }
        caller.require(&self.scopes_for(&header.request)).map_err(ApprovalError::CannotResume)?;
        let mut guest = Guest::summon(&self.pool, &header).await.map_err(ApprovalError::CannotResume)?;
        let project = self.project.clone();
        let (row, granted) = blocking(move || approval::take_over(&project, &held, approver)).await?;
        guest.start(&header, false);
        let span = tracing::info_span!("cell", id = %header.cell_id, resumed = true);
        let earlier = row.account.facts.clone();
        let mut driver = Driver::new(self, header, caller, guest, Recorder::over(&self.project, row), None);
        driver.resume(earlier, Past::of(&steps), granted);
        Ok(driver.drive(None).instrument(span).await)
    }

    /// A script needs its mode's scopes, and a direct call its tool's alone.
    pub fn scopes_for(&self, request: &Request) -> Vec<Scope> {
        match &request.program {
            Program::Script { .. } => request.mode.scopes().to_vec(),
            Program::Call { tool, arguments } => self.catalogue.find(tool).map_or(Vec::new(), |tool| {
                let class = tool.spec().class_of(&arguments.to_string());
                tool.spec().scopes(class, request.mode.keeps_in_draft(class))
            }),
        }
    }

    fn header(&self, request: Request) -> Header {
        Header {
            cell_id: random_id().into(),
            started_at_ms: now_ms(),
            limits: self.project.config.limits,
            tools: self.catalogue.admitted(request.mode).map(str::to_owned).collect(),
            namespaces: self.catalogue.namespaces().map(str::to_owned).collect(),
            seed: random_u64() >> 11,
            git_commit: crate::workspace::git::head_commit(&self.project.identity.repository_root),
            runtime: worker::RUNTIME.into(),
            base_snapshot: None,
            request,
        }
    }

    async fn scratch(
        &self,
        request: &Request,
        caller: &Caller,
        base: Option<SnapshotId>,
    ) -> Result<Option<Scratch>, String> {
        if !request.options.dry_run || request.mode == Mode::Draft {
            return Ok(None);
        }
        let project = self.project.clone();
        let is_overdue = caller.overdue_after(Instant::now(), request.timeout_ms);
        let made =
            blocking(move || while_probing(&project.executable, || Scratch::of(&project, base, &is_overdue))).await;
        made.map(Some).map_err(|error| format!("cannot make the dry run's private copy: {error}"))
    }
}
