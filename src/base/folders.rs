//! Making and removing the folders that cellgate keeps for itself.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;
use std::sync::LazyLock;

/// Makes `folder` and its parents, for this user alone.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Removes `path` and all in it, even folders that a build made read-only.
pub fn remove(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let removed = match path.symlink_metadata() {
        Ok(it) if it.is_dir() => std::fs::remove_dir_all(path).or_else(|_| {
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700))?;
            std::fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            std::fs::remove_dir(path)
        }),
        _ => std::fs::remove_file(path),
    };
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// The permission bits that the user's mask leaves to a new program.
pub fn permitted_bits() -> u32 {
    // Asking for the mask would change it for a moment, in every thread.
    static BITS: LazyLock<u32> = LazyLock::new(|| {
        let probe = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o777)).tempfile();
        probe.and_then(|it| it.as_file().metadata()).map_or(0o755, |it| it.permissions().mode() & 0o777)
    });
    *BITS
}
