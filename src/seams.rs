//! What the host needs of writes, jobs and snapshots, until those parts exist.
#![allow(clippy::all)]
use crate::journal::{Journal, Result};
use crate::project::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub mod jobs {
    use super::*;
    #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum JobStatus {
        Queued,
        Running,
        Completed,
        Lost,
    }
    crate::cell::display_as_wire_name!(JobStatus);
    impl JobStatus {
        pub fn is_terminal(self) -> bool {
            !matches!(self, Self::Queued | Self::Running)
        }
    }
    pub struct Job {
        pub id: String,
        pub ordinal: u32,
        pub status: JobStatus,
        pub source_state: crate::SourceState,
        pub toolchain: Option<String>,
    }
    pub fn of_cell(_: &Project, _: &str) -> Result<Vec<Job>> {
        Ok(Vec::new())
    }
    pub fn active(_: &Project) -> Result<Vec<Job>> {
        Ok(Vec::new())
    }
    #[derive(Clone, Copy, Serialize, JsonSchema)]
    pub enum EvidenceStatus {
        NotRun,
    }
    #[derive(Serialize, JsonSchema)]
    pub struct Evidence {
        pub status: EvidenceStatus,
    }
    pub fn evidence(_: &Project, _: Option<&str>) -> Result<Evidence> {
        Ok(Evidence { status: EvidenceStatus::NotRun })
    }
    pub type JobSummary = String;
    pub fn summarize(_: &Project, job: &Job) -> JobSummary {
        job.id.clone()
    }
    #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum Severity {
        Error,
        Warning,
    }
    crate::cell::display_as_wire_name!(Severity);
    #[derive(Clone, Deserialize)]
    pub struct Diagnostic {
        pub severity: Severity,
        pub message: String,
        pub code: Option<String>,
        pub file: Option<String>,
        pub line: Option<u32>,
        pub column: Option<u32>,
    }
    #[derive(Clone, Deserialize)]
    pub struct FailedTest {
        pub name: String,
        pub message: String,
        pub file: Option<String>,
        pub line: Option<u32>,
    }
    #[derive(Clone, Deserialize)]
    pub struct TestSummary {
        pub passed: u64,
        pub failed: u64,
    }
    #[derive(Clone, Default, Deserialize)]
    #[serde(default)]
    pub struct Findings {
        pub diagnostics: Vec<Diagnostic>,
        pub test_summary: Option<TestSummary>,
        pub failed_test_details: Vec<FailedTest>,
    }
    #[derive(Deserialize)]
    pub struct Validation {
        pub passed: Option<bool>,
        pub failure_kind: Option<String>,
        pub exit_code: Option<i32>,
        pub stdout_tail: Option<String>,
        pub stderr_tail: Option<String>,
        pub diagnostics: Option<Findings>,
        pub hint: Option<String>,
        pub tests_run_count: Option<u64>,
        pub warnings_count: Option<u64>,
        pub duration_ms: Option<u64>,
        pub sandbox: Option<crate::config::SandboxLevel>,
    }
}

pub mod snapshot {
    use super::*;
    fn missing<T>() -> std::io::Result<T> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
    pub struct Scratch(std::sync::Arc<crate::workspace::Workspace>);
    impl Scratch {
        pub fn of(_: &Project, _: Option<&str>) -> std::io::Result<Self> {
            missing()
        }
        pub fn workspace(&self) -> std::sync::Arc<crate::workspace::Workspace> {
            self.0.clone()
        }
        pub fn diff(&self) -> std::io::Result<String> {
            missing()
        }
    }
    #[derive(Serialize)]
    pub struct Restored {
        pub files: u64,
        pub skipped_links: Vec<String>,
    }
    pub fn take(_: &Project) -> std::io::Result<String> {
        missing()
    }
    pub fn restore(_: &Journal, _: &str, _: &std::path::Path) -> std::io::Result<Restored> {
        missing()
    }
    pub fn missing_blobs(_: &rusqlite::Connection, id: &str) -> Result<Vec<String>> {
        Ok(vec![id.into()])
    }
}
