//! Finding a program without running anything.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// Relative folders do not count, since one could lead to a program that a cell had written.
pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).filter(|it| it.is_absolute()).map(|it| it.join(name)).find(|it| is_executable(it))
}
