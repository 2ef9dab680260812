//! Whether a private copy's commands have changed the ignored folders that it borrowed.

use std::path::Path;

use super::Layout;
use crate::confine::view::{CACHE_TAG, is_bytecode, is_opaque, is_same, names_in};
use crate::toolchains::is_package_folder;

impl Layout {
    /// Caches and installed packages do not count.
    pub fn has_changed_borrowed_outputs(&self) -> bool {
        let Some((survey, view)) = self.survey.get().zip(self.view.get()) else { return false };
        let is_mounted = self.terms.mounts_snapshot();
        survey.open_folders.iter().filter(|it| !is_package_folder(it)).any(|folder| {
            let written = if is_mounted { view.upper(folder) } else { self.actual(folder) };
            differs(&written, folder, !is_mounted)
        })
    }
}

/// Unless it `is_whole`, `written` has only what was changed, as an overlay's upper folder does.
fn differs(written: &Path, original: &Path, is_whole: bool) -> bool {
    if is_bytecode(original) || [written, original].iter().any(|it| it.join(CACHE_TAG).exists()) {
        return false;
    }
    let Ok(names) = names_in(written) else { return false };
    let is_whole = is_whole || is_opaque(written);
    let has_changed = |name| {
        let (written, original) = (written.join(name), original.join(name));
        match written.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            true => differs(&written, &original, is_whole),
            false => !written.read_link().is_ok_and(|it| it == original) && !is_same(&written, &original),
        }
    };
    is_whole && names_in(original).is_ok_and(|it| !it.is_subset(&names)) || names.iter().any(has_changed)
}
