//! Finding the one source file that an output was made from, by how their paths end.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use super::files::Input;
use crate::toolchains::{is_manifest, shared_stem};

/// A package, the last folders of a path in it, and the stem of its name.
type Ending<'a> = (&'a Path, &'a Path, &'a OsStr);

pub struct Namesakes<'a> {
    /// The folders that have a manifest.
    packages: HashSet<&'a Path>,
    /// The plainest path comes first.
    by_ending: HashMap<Ending<'a>, Vec<&'a Input<'a>>>,
}

impl<'a> Namesakes<'a> {
    /// Only those of `inputs` are kept that share their stem with one of `outputs`.
    pub fn new<'o>(inputs: &'a [Input<'a>], outputs: impl Iterator<Item = &'o Path>) -> Self {
        let packages = inputs.iter().filter(|it| is_manifest(it.path)).filter_map(|it| it.path.parent()).collect();
        let mut namesakes = Self { packages, by_ending: HashMap::new() };
        let stems: HashSet<_> = outputs.map(shared_stem).collect();
        let mut kept: Vec<_> = inputs.iter().filter(|it| stems.contains(shared_stem(it.path))).collect();
        kept.sort_by_cached_key(|it| (it.path.iter().count(), it.is_removed));
        for input in kept {
            let (package, inside) = namesakes.split(input.path);
            endings(package, inside).for_each(|ending| namesakes.by_ending.entry(ending).or_default().push(input));
        }
        namesakes
    }

    /// The nearest package around `path`, and the path in that.
    pub fn split<'p>(&self, path: &'p Path) -> (&'p Path, &'p Path) {
        let package = path.ancestors().skip(1).find(|it| self.packages.contains(it)).unwrap_or(Path::new(""));
        (package, path.strip_prefix(package).unwrap_or(path))
    }

    /// The source in `package` that ends most like `output` and `fits`, which is told whether they share a folder's name.
    pub fn find(&self, package: &Path, output: &Path, fits: impl Fn(&Path, bool) -> bool) -> Option<&'a Input<'a>> {
        endings(package, output).find_map(|ending @ (_, folders, _)| {
            self.by_ending.get(&ending)?.iter().copied().find(|it| fits(it.path, folders != Path::new("")))
        })
    }
}

/// Longest first, down to the one with no folder.
fn endings<'a>(package: &'a Path, inside: &'a Path) -> impl Iterator<Item = Ending<'a>> {
    let shorter = |folders: &&'a Path| {
        let mut rest = folders.components();
        rest.next().map(|_| rest.as_path())
    };
    std::iter::successors(inside.parent(), shorter).map(move |folders| (package, folders, shared_stem(inside)))
}
