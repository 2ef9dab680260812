//! Keeping the next build from trusting what was built from discarded source.
//!
//! It is the outputs that get another time. A source file may be generated itself, and would then look up to date.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};

/// Makes each file in `places` that was written since the job `began` older than all of `source`.
pub fn outdate(places: Vec<PathBuf>, began: SystemTime, source: impl Iterator<Item = PathBuf>) {
    let modified = |path: &Path| path.symlink_metadata().and_then(|it| it.modified()).ok();
    let Some(oldest) = source.filter_map(|it| modified(&it)).min() else { return };
    let before =
        oldest.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().saturating_sub(Duration::from_secs(1));
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: Timespec { tv_sec: before.as_secs().cast_signed(), tv_nsec: 0 },
    };
    let mut unread = places;
    while let Some(path) = unread.pop() {
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            unread.extend(path.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
        } else if modified(&path) >= Some(began) {
            let _ = utimensat(CWD, &path, &times, AtFlags::SYMLINK_NOFOLLOW);
        }
    }
}
