//! What builds have left in ignored places.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::base::set_modified;
use crate::toolchains::is_package_folder;

/// Each file in `places`, with its modification time. Installed packages are no outputs.
pub fn in_places(mut unread: Vec<PathBuf>) -> Vec<(PathBuf, SystemTime)> {
    let mut outputs = Vec::new();
    while let Some(path) = unread.pop() {
        match path.symlink_metadata() {
            Ok(it) if !it.is_dir() => outputs.extend(it.modified().map(|time| (path, time))),
            Ok(_) if !is_package_folder(&path) => {
                unread.extend(path.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
            }
            _ => {}
        }
    }
    outputs
}

/// Makes each file in `places` that was written since a job `began` older than all of `source`.
///
/// It is the outputs that get another time. A source file may be generated itself, and would then look up to date.
pub fn outdate(places: Vec<PathBuf>, began: SystemTime, source: impl Iterator<Item = PathBuf>) {
    let Some(oldest) = source.filter_map(|it| super::modified(&it)).min() else { return };
    let before = oldest.checked_sub(Duration::from_secs(1)).unwrap_or(oldest);
    for (path, _) in in_places(places).into_iter().filter(|(_, modified)| *modified >= began) {
        let _ = set_modified(rustix::fs::CWD, path, before);
    }
}
