//! What a cell's edit has left in the workspace that a clean checkout would not have.

use std::collections::BTreeSet;
use std::path::Path;

use super::Sandbox;
use crate::workspace::IGNORE_FILE;

impl Sandbox {
    /// What git ignores, among the files that the cell has edited in the workspace or that its new rules hide.
    pub fn ignored_edits(&self) -> Vec<&Path> {
        let (terms, Ok(source)) = (&self.layout.terms, self.source()) else { return Vec::new() };
        let edited = || terms.changed_paths.iter().map(Path::new).filter(|_| !terms.is_dry_run());
        let mut ignored: Vec<_> = edited().filter(|it| !source.has_file(it) && terms.root.join(it).is_file()).collect();
        let has_new_rules = edited().any(|it| it.ends_with(IGNORE_FILE));
        let mut hidden: BTreeSet<_> = source
            .ignored_by_cells(&terms.root)
            .filter(|path| has_new_rules || edited().any(|it| it == *path))
            .collect();
        if !hidden.is_empty() {
            // No rule hides a file that git tracks.
            self.workspace().files_in("").entries.iter().for_each(|it| _ = hidden.remove(&*it.path));
        }
        ignored.extend(hidden);
        ignored
    }

    /// A folder of the live workspace whose last source the cell has removed, and that is still there.
    pub fn folder_left_behind(&self) -> Option<&Path> {
        let (terms, source) = (&self.layout.terms, self.source().ok().filter(|_| self.layout.frozen.is_none())?);
        let removed =
            terms.changed_paths.iter().map(Path::new).filter(|it| terms.root.join(it).symlink_metadata().is_err());
        let mut folders = removed.flat_map(|it| it.ancestors().skip(1)).filter(|it| !it.as_os_str().is_empty());
        folders.find(|it| source.around.is_source_folder(it) && !source.has_files_in(it))
    }
}
