//! Finding the copies whose original is gone. Nothing records a removal, but a copied folder shows what it used to hold.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The ignored folders that are mostly copies of the files in a source folder of the same name.
pub struct Mirrors<'a> {
    originals: HashMap<&'a Path, &'a Path>,
    copied_extensions: HashSet<(&'a Path, Option<&'a OsStr>)>,
}

impl<'a> Mirrors<'a> {
    /// Each of `files` is an ignored one, with the source that it is made from if that is known.
    pub fn among(files: impl Iterator<Item = (&'a Path, Option<&'a Path>)>) -> Self {
        let (mut originals, mut majorities) = (HashMap::new(), HashMap::<_, i64>::new());
        let mut copied_extensions = HashSet::new();
        for (file, source) in files {
            let Some(folder) = file.parent() else { continue };
            let is_copy = |source: &&Path| file.iter().rev().take(2).eq(source.iter().rev().take(2));
            let original = source.filter(is_copy).and_then(Path::parent);
            *majorities.entry(folder).or_default() += if original.is_some() { 1 } else { -1 };
            originals.extend(original.map(|it| (folder, it)));
            copied_extensions.extend(original.map(|_| (folder, file.extension())));
        }
        originals.retain(|folder, _| majorities[folder] >= 0);
        Self { originals, copied_extensions }
    }

    /// Whether there are copies of its kind beside `file`.
    pub fn has_copies_like(&self, file: &Path) -> bool {
        file.parent().is_some_and(|folder| self.copied_extensions.contains(&(folder, file.extension())))
    }

    /// Where the original of `copy` would be.
    pub fn original_of(&self, copy: &Path) -> Option<PathBuf> {
        copy.ancestors()
            .skip(1)
            .find_map(|folder| Some(self.originals.get(folder)?.join(copy.strip_prefix(folder).ok()?)))
    }
}
