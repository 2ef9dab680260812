//! The projects in a workspace that a change falls in.

use std::path::Path;

use super::packages::Texts;
use super::{ALL, Toolchain};

/// A folder as a project of one kind.
pub struct Part<'a> {
    pub toolchain: &'static Toolchain,
    /// Relative to the workspace.
    pub folder: &'a Path,
}

impl<'a> Part<'a> {
    /// For each of `files`, the nearest project of its language, in a tree that `has` its manifest.
    pub fn holding(files: impl Iterator<Item = &'a Path>, has: &dyn Fn(&Path) -> bool) -> Vec<Self> {
        let of_file = |file: &'a Path| {
            let toolchain = language_of(file)?;
            file.ancestors().skip(1).map(|folder| Self { toolchain, folder }).find(|it| it.exists(has))
        };
        let mut parts: Vec<_> = files.filter_map(of_file).collect();
        parts.sort_by_key(|it| (it.folder, it.toolchain.name));
        parts.dedup_by_key(|it| (it.folder, it.toolchain.name));
        parts
    }

    /// The projects that the root is, if one of `files` is data, which any of them may read.
    pub fn sharing(mut files: impl Iterator<Item = &'a Path>, has: &dyn Fn(&Path) -> bool) -> Vec<Self> {
        let has_data = files.any(|it| language_of(it).is_none() && it.extension().is_none_or(|it| it != "md"));
        ALL.iter()
            .map(|toolchain| Self { toolchain, folder: Path::new("") })
            .filter(|it| has_data && it.exists(has))
            .collect()
    }

    pub fn is_root(&self) -> bool {
        self.folder.as_os_str().is_empty()
    }

    /// Whether a run in the root may take it in. `read` gives the text at a relative path.
    pub fn may_be_member(&self, has: &dyn Fn(&Path) -> bool, read: Texts) -> bool {
        Self { folder: Path::new(""), ..*self }.exists(has) && (self.toolchain.marks.may_take_in)(self.folder, read)
    }

    /// The name under which its built-in `action` is evidence.
    pub fn validator(&self, action: &str) -> String {
        let place = (!self.is_root()).then(|| format!(" in {}", self.folder.display()));
        format!("{} {action}{}", self.toolchain.name, place.unwrap_or_default())
    }

    fn exists(&self, has: &dyn Fn(&Path) -> bool) -> bool {
        self.toolchain.marks.manifests.iter().any(|it| has(&self.folder.join(it)))
    }
}

fn language_of(file: &Path) -> Option<&'static Toolchain> {
    let extension = file.extension()?;
    ALL.iter().copied().find(|it| it.marks.extensions.iter().any(|own| extension == *own))
}
