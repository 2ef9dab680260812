//! Telling what a person wrote from what cells made of it.
//!
//! Ignore files and manifests decide what a validator may reach, and cells may edit them. So
//! wherever such a file would grant something, it is read as it stood before those edits.

use std::io;
use std::path::Path;

use crate::journal::{self, Journal, blobs};
use crate::util::sha256_hex;

const WRITES_OF_PATH: &str = "
    SELECT old_hash, new_hash FROM write_files JOIN writes ON id = write_id
    WHERE path = ? AND workspace = ? AND state != 'rolled_back' ORDER BY writes.rowid DESC";

pub struct Authorship<'a> {
    pub journal: &'a Journal,
    pub root: &'a Path,
    pub workspace_id: &'a str,
}

impl Authorship<'_> {
    /// The file at `path`, which holds `current`, before the unbroken run of writes that led to
    /// that. `None` if one of them created it.
    pub fn before_cells(&self, path: &Path, current: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let Some(relative) = path.strip_prefix(self.root).ok().and_then(Path::to_str) else {
            return Ok(Some(current.into()));
        };
        let unwound = self.journal.read(|connection| -> journal::Result<_> {
            let (now, mut select) = (sha256_hex(current), connection.prepare_cached(WRITES_OF_PATH)?);
            let mut hash = now.clone();
            let mut writes = select.query((relative, self.workspace_id))?;
            while let Some(write) = writes.next()? {
                match (write.get::<_, Option<String>>(0)?, write.get::<_, Option<String>>(1)?) {
                    (Some(old), Some(new)) if new == hash => hash = old,
                    (None, Some(new)) if new == hash => return Ok(None),
                    _ => {}
                }
            }
            Ok(Some(if hash == now { current.into() } else { blobs::get(connection, &hash)? }))
        });
        unwound.map_err(io::Error::other)
    }

    /// The text of the regular file at `path` as a person left it.
    pub fn read(&self, path: &Path) -> Option<String> {
        let current = std::fs::read(is_plain_file(path).then_some(path)?).ok()?;
        String::from_utf8(self.before_cells(path, &current).ok()??).ok()
    }
}

pub fn is_plain_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_file())
}
