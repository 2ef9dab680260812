//! The ignored files that a draft's own rules would turn into source. No snapshot of the draft holds them.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::base::changed_at;
use crate::project::{Authorship, Project};
use crate::workspace::{Batch, IGNORE_FILE, Provenance, Source};

/// Passes the draft's ignore files off as a person's, so that a listing leaves out only what they ignore too.
struct AfterLanding<'a> {
    root: &'a Path,
    changes: &'a Batch,
    authorship: Authorship<'a>,
}

impl Provenance for AfterLanding<'_> {
    fn before_cells(&self, path: &Path, current: Option<&[u8]>) -> io::Result<Option<Vec<u8>>> {
        match self.changes.files.iter().find(|it| self.root.join(&it.path) == path) {
            Some(file) => file.new.as_ref().map(|it| self.changes.content(it).map(<[u8]>::to_vec)).transpose(),
            None => self.authorship.before_cells(path, current),
        }
    }

    fn is_build_folder(&self, folder: &Path) -> bool {
        self.authorship.is_build_folder(folder)
    }
}

/// When one of those files last changed, if there is any. `source` is the workspace's.
pub fn last_change(project: &Project, changes: &Batch, source: &Source) -> io::Result<Option<SystemTime>> {
    if !changes.files.iter().any(|it| Path::new(&it.path).ends_with(IGNORE_FILE)) {
        return Ok(None);
    }
    let root = project.workspace.root();
    let after =
        project.workspace.source(&AfterLanding { root, changes, authorship: project.authorship()? }, Some(source));
    let files = after.files.entries.iter().filter(|it| !source.has_file(&it.path)).map(|it| changed_at(&it.metadata));
    let Some(latest) = files.max() else { return Ok(None) };
    // A file that is gone shows only in the time of its folder.
    let folders = after.around.folders().filter(|it| !source.around.is_source_folder(it));
    Ok(folders.filter_map(|it| root.join(it).metadata().ok()).map(|it| changed_at(&it)).chain([latest]).max())
}
