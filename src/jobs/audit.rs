//! Which files changed while a validator ran, whoever changed them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::fail_point::fail_point;
use crate::snapshot::BUILD_FOLDER_MARKS;
use crate::workspace::Workspace;

const LISTED_PATHS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    pub status: AuditStatus,
    /// Ignored files are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_paths: Vec<String>,
    /// How many more paths changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<usize>,
    /// Why the audit could not finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuditStatus {
    Clean,
    Changed,
    Gap,
}

impl Audit {
    pub fn warning(&self) -> Option<String> {
        match self.status {
            AuditStatus::Clean => None,
            AuditStatus::Changed => {
                let named = &self.changed_paths[..self.changed_paths.len().min(5)];
                let others = self.changed_paths.len() - named.len() + self.omitted.unwrap_or(0);
                let others = if others > 0 { format!(" and {others} more") } else { String::new() };
                Some(format!("the workspace changed while the validator ran: {}{others}", named.join(", ")))
            }
            AuditStatus::Gap => Some(format!(
                "the workspace audit has a gap ({}), so files may have changed unseen; \
                 the validator's result stands, and there is no need to retry it",
                self.reason.as_deref().unwrap_or_default()
            )),
        }
    }
}

/// The change time moves with every write, and no program can set it back.
#[derive(PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), size: metadata.size(), changed: (metadata.ctime(), metadata.ctime_nsec()) }
    }
}

/// The workspace's files at one moment.
pub(super) struct Census {
    root: PathBuf,
    files: Result<BTreeMap<OsString, Stamp>, String>,
}

impl Census {
    pub fn take(root: &Path) -> Self {
        Self { root: root.to_owned(), files: stamps(root) }
    }

    pub fn audit(self) -> Audit {
        let gap =
            |reason| Audit { status: AuditStatus::Gap, changed_paths: Vec::new(), omitted: None, reason: Some(reason) };
        let (before, after) = match (self.files, stamps(&self.root)) {
            (Ok(before), Ok(after)) => (before, after),
            (Err(reason), _) | (_, Err(reason)) => return gap(reason),
        };
        let removed = before.keys().filter(|path| !after.contains_key(*path));
        let written = after.iter().filter(|(path, stamp)| before.get(*path) != Some(stamp)).map(|(path, _)| path);
        let mut changed: Vec<_> = removed.chain(written).map(|path| path.to_string_lossy().into_owned()).collect();
        changed.sort();
        let omitted = changed.len().checked_sub(LISTED_PATHS).filter(|more| *more > 0);
        changed.truncate(LISTED_PATHS);
        let status = if changed.is_empty() { AuditStatus::Clean } else { AuditStatus::Changed };
        Audit { status, changed_paths: changed, omitted, reason: None }
    }
}

fn stamps(root: &Path) -> Result<BTreeMap<OsString, Stamp>, String> {
    let workspace = fail_point!("job.audit").and_then(|()| Workspace::open(root, &Config::default(), None));
    let listing = workspace.map_err(|error| error.to_string())?.files();
    if let Some(gap) = listing.gaps.into_iter().next() {
        return Err(gap);
    }
    // A build folder that nothing ignores still says what it is.
    let tags = listing.entries.iter().filter(|entry| BUILD_FOLDER_MARKS.iter().any(|mark| entry.path.ends_with(mark)));
    let caches: Vec<_> = tags.filter_map(|tag| tag.path.parent()).filter(|cache| *cache != Path::new("")).collect();
    let source = listing.entries.iter().filter(|entry| !caches.iter().any(|cache| entry.path.starts_with(cache)));
    Ok(source.map(|entry| (entry.path.clone().into_os_string(), Stamp::of(&entry.metadata))).collect())
}
