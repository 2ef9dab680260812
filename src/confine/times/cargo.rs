//! Changes that Cargo's notes miss. It knows only the files that a crate was built from, each by its real path.

use std::path::{Path, PathBuf};

use super::outputs;
use super::seen::{Identity, Seen};
use crate::base::changed_at;
use crate::confine::layout::Layout;
use crate::workspace::{Entry, Source};

impl Layout {
    /// The Rust source that must look new for Cargo to notice them.
    pub(super) fn unseen_by_cargo(&self, source: &Source, seen: &Seen) -> Vec<PathBuf> {
        let known = seen.files();
        let is_as_seen =
            |it: &Entry| known.get(it.path.as_os_str()).is_some_and(|old| old.0 == Identity::of(&it.metadata));
        let has_relinked = if seen.at.is_some() {
            let mut links = known.iter().filter(|(_, (_, mode))| is_link(*mode));
            links.any(|(path, _)| !source.file(path.as_ref()).is_some_and(is_as_seen))
        } else {
            self.may_have_relinked(source)
        };
        let rust = source.files.entries.iter().filter(|it| it.path.extension().is_some_and(|it| it == "rs"));
        let files: Vec<_> = match has_relinked {
            true => rust.collect(),
            false => rust.filter(|it| !is_as_seen(it)).filter_map(|it| source.file(&rival_module(&it.path)?)).collect(),
        };
        files.into_iter().map(|it| self.terms.root.join(&it.path)).collect()
    }

    /// Before the first job, nothing says which paths were links when the last build ran.
    fn may_have_relinked(&self, source: &Source) -> bool {
        let links = source.files.entries.iter().filter(|it| it.metadata.is_symlink());
        let is_newer_than_a_build =
            |linked_at| outputs::in_places(self.places_of_outputs()).iter().any(|(_, built_at)| *built_at <= linked_at);
        self.terms.changed_paths.iter().any(|it| !source.has_file(it.as_ref()))
            || links.map(|it| changed_at(&it.metadata)).max().is_some_and(is_newer_than_a_build)
    }
}

fn is_link(mode: u32) -> bool {
    rustix::fs::FileType::from_raw_mode(mode as _).is_symlink()
}

/// `a/mod.rs` for `a.rs`, and the reverse. A crate that has both does not compile.
fn rival_module(file: &Path) -> Option<PathBuf> {
    Some(if file.ends_with("mod.rs") {
        file.parent()?.with_extension("rs")
    } else {
        file.with_extension("").join("mod.rs")
    })
}
