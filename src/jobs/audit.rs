//! Which files changed while a validator ran, whoever changed them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use crate::base::fail_point;
use crate::journal::jobs::{Audit, AuditStatus};
use crate::workspace::{Listing, Source};

pub(super) const LISTED_PATHS: usize = 100;

/// The change time moves with every write, and no program can set it back.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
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

/// The workspace's files at one moment, in the byte order of their paths.
pub(super) struct Census(Result<Vec<(OsString, Stamp)>, String>);

impl Census {
    pub fn of(source: Result<&Source, &io::Error>) -> Self {
        Self(stamps(source))
    }

    /// Takes in the new times that files were given `since`, which `later` shows. Any other change is still to be found.
    pub fn with_new_times(mut self, since: SystemTime, later: &Source) -> Self {
        for (path, stamp) in self.0.iter_mut().flatten() {
            let renewed = later.file(path.as_ref()).filter(|it| it.metadata.modified().is_ok_and(|at| at >= since));
            renewed.inspect(|it| *stamp = Stamp::of(&it.metadata));
        }
        self
    }

    pub fn audit(self, later: Self) -> Audit {
        let gap =
            |reason| Audit { status: AuditStatus::Gap, changed_paths: Vec::new(), omitted: None, reason: Some(reason) };
        let (before, after) = match (self.0, later.0) {
            (Ok(before), Ok(after)) => (before, after),
            (Err(reason), _) | (_, Err(reason)) => return gap(reason),
        };
        let mut changed = Vec::new();
        if before != after {
            let [before, after] = [&before, &after].map(BTreeSet::from_iter);
            changed.extend(before.symmetric_difference(&after).map(|(path, _)| path.to_string_lossy().into_owned()));
            changed.dedup();
        }
        let omitted = changed.len().checked_sub(LISTED_PATHS).filter(|more| *more > 0);
        changed.truncate(LISTED_PATHS);
        let status = if changed.is_empty() { AuditStatus::Clean } else { AuditStatus::Changed };
        Audit { status, changed_paths: changed, omitted, reason: None }
    }
}

fn stamps(source: Result<&Source, &io::Error>) -> Result<Vec<(OsString, Stamp)>, String> {
    fail_point!("job.audit").map_err(|error| error.to_string())?;
    let Listing { entries, gaps } = &source.map_err(ToString::to_string)?.files;
    if let Some(gap) = gaps.first() {
        return Err(gap.clone());
    }
    Ok(entries.iter().map(|entry| (entry.path.clone().into_os_string(), Stamp::of(&entry.metadata))).collect())
}
