//! The wall clock, the times of files, and the machine's present boot.

use std::fs::Metadata;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, Timespec, Timestamps, UTIME_OMIT};

/// A file's times may lag the clock by this much.
pub const TICK: Duration = Duration::from_millis(10);

/// Milliseconds since 1970.
pub fn now_ms() -> i64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(elapsed.as_millis()).unwrap_or(i64::MAX)
}

/// Every write moves this time, and no program can set it back.
pub fn changed_at(file: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec().try_into().unwrap_or(0))
}

/// Whether a file's `time` is later than this machine's clock can account for.
pub fn is_in_future(time: SystemTime) -> bool {
    time > SystemTime::now() + Duration::from_secs(2)
}

/// Sets the modification time of `name` in `folder`. A link is not followed.
pub fn set_modified(folder: impl AsFd, name: impl AsRef<Path>, time: SystemTime) -> io::Result<()> {
    let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        last_modification: since_1970.try_into().map_err(io::Error::other)?,
    };
    Ok(rustix::fs::utimensat(folder, name.as_ref(), &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// What was written without a sync can be believed only in the boot that wrote it. Empty where the system does not say.
pub fn boot_id() -> &'static str {
    static ID: LazyLock<String> =
        LazyLock::new(|| std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());
    ID.trim()
}
