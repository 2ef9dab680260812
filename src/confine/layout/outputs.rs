//! Whether a private copy has borrowed the workspace's builds, and whether its commands have changed them.

use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;

use super::Layout;
use crate::base::changed_at;
use crate::confine::environment::matches;
use crate::confine::view::{CACHE_TAG, is_bytecode, is_opaque, is_program, is_same, names_in};
use crate::toolchains::{build_folder_at, is_package_folder, needs};

impl Layout {
    /// Whether the workspace ignores anything that may be a build. Caches and installed packages do not count.
    pub fn has_old_outputs(&self) -> bool {
        let is_cache = |folder: &Path| {
            is_package_folder(folder)
                || folder.join(CACHE_TAG).exists()
                || build_folder_at(&self.terms.root, folder).is_some()
        };
        self.survey.get().is_some_and(|survey| {
            survey.open_folders.iter().any(|it| !is_cache(it))
                || survey.ignored_files.iter().any(|it| it.metadata().is_ok_and(|file| is_program(it, &file)))
        })
    }

    /// Caches do not count, nor does a file that was written again as it was.
    pub fn last_change_to_borrowed_outputs(&self) -> Option<SystemTime> {
        let (survey, view, is_mounted) = (self.survey.get()?, self.view.get()?, self.terms.mounts_snapshot());
        let changes = survey.open_folders.iter().filter_map(|folder| {
            let written = if is_mounted { view.upper(folder) } else { self.actual(folder) };
            last_change(&written, folder, !is_mounted)
        });
        changes.max()
    }
}

/// Unless it `is_whole`, `written` has only what was changed, as an overlay's upper folder does.
fn last_change(written: &Path, original: &Path, is_whole: bool) -> Option<SystemTime> {
    if is_bytecode(original) || [written, original].iter().any(|it| it.join(CACHE_TAG).exists()) {
        return None;
    }
    let (names, is_whole) = (names_in(written).ok()?, is_whole || is_opaque(written));
    let counts = |name: &&OsString| !needs(|it| it.package_caches).any(|it| matches(it, &name.to_string_lossy()));
    let has_lost = is_whole && names_in(original).is_ok_and(|it| it.difference(&names).any(|name| counts(&name)));
    let changes = names.iter().filter(counts).filter_map(|name| {
        let (written, original) = (written.join(name), original.join(name));
        let found = written.symlink_metadata().ok()?;
        if found.is_dir() {
            return last_change(&written, &original, is_whole);
        }
        let is_borrowed = written.read_link().is_ok_and(|it| it == original || original.is_symlink());
        (!is_borrowed && !is_same(&written, &original)).then(|| changed_at(&found))
    });
    changes.chain(written.metadata().ok().filter(|_| has_lost).map(|it| changed_at(&it))).max()
}
