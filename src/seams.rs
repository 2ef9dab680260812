//! What the host needs of writes, jobs and snapshots, until those parts exist.
#![allow(clippy::all)]
use crate::journal::{Journal, Result};
use crate::project::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
