//! Finding the ignored files that are older than source which they may have been built from.
//!
//! Paths are relative to the workspace.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files::{self, Input, modified};
use crate::confine::layout::Layout;
use crate::toolchains::{OutputKind, is_declaration, is_manifest, is_named_as_output, is_part_of_product, shared_stem};

/// Outputs that one build would renew, and the source that has changed since the latest of them was written.
pub struct Suspect {
    pub outputs: Vec<PathBuf>,
    /// Never empty, and the surest comes first.
    pub changes: Vec<Change>,
}

pub struct Change {
    pub path: PathBuf,
    pub tie: Tie,
}

/// How a change bears on the outputs, surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// The cell or the draft edited the source that has their name.
    OwnSource,
    /// It edited source of their package, which their build may yet leave out.
    SamePackage,
    /// It removed their source, or edited data that they may not depend on.
    Loose,
    /// The file is newer, and no more is known.
    TimeAlone,
}

/// A package, the last folders of a path in it, and the stem of its name.
type Ending<'a> = (&'a Path, &'a Path, &'a OsStr);

pub fn find(layout: &Layout, ignored: &BTreeSet<PathBuf>) -> io::Result<Vec<Suspect>> {
    if ignored.is_empty() {
        return Ok(Vec::new());
    }
    let (root, mut inputs) = (&layout.terms.root, files::inputs(layout)?);
    inputs.retain(|it| !ignored.contains(it.path));
    let packages =
        Packages(inputs.iter().filter(|it| is_manifest(it.path)).filter_map(|it| it.path.parent()).collect());
    let namesakes = index_namesakes(&inputs, ignored, &packages);
    let loose: HashSet<_> = layout.survey()?.ignored_files.iter().map(|it| layout.inside(it)).collect();
    let (mut of_one_file, mut of_package) = (BTreeMap::<_, (_, Vec<_>)>::new(), BTreeMap::<_, Vec<_>>::new());
    for output in ignored {
        let (package, inside) = packages.split(output);
        let kinds = OutputKind::of(inside, || root.join(output).metadata().is_ok_and(|it| it.mode() & 0o100 != 0));
        let own_source = endings(package, inside).find_map(|ending @ (_, folders, _)| {
            namesakes.get(&ending)?.iter().find(|it| {
                let is_related = folders != Path::new("")
                    || it.path.parent() == output.parent()
                    || is_named_as_output(inside) && is_part_of_product(relative(it.path, package));
                is_related
                    && (it.path.file_name() == output.file_name() || kinds.iter().any(|kind| kind.comes_from(it.path)))
            })
        });
        if let Some(&source) = own_source {
            // Each of a package's builds, such as one for each module format, is judged by itself.
            of_one_file.entry((source.path, output.parent())).or_insert((source, Vec::new())).1.push(output);
        }
        // Scripts that lie among the source are more often local settings than a bundle.
        let is_among_source = loose.contains(&**output);
        let may_be_whole =
            |kind: &OutputKind| *kind != OutputKind::JavaScript || !is_among_source || is_named_as_output(inside);
        kinds
            .into_iter()
            .filter(may_be_whole)
            .for_each(|kind| of_package.entry((package, kind)).or_default().push(output));
    }
    let compiled = of_one_file.into_values().map(|(source, outputs)| {
        suspect(root, outputs, [(source, if source.is_removed { Tie::Loose } else { Tie::OwnSource })])
    });
    let bundled = of_package.into_iter().filter(|(_, outputs)| !outputs.iter().all(|it| is_declaration(it)));
    let bundled = bundled.map(|((package, kind), outputs)| {
        let tied = inputs.iter().filter(|it| !it.is_removed && it.path.starts_with(package)).filter_map(|it| {
            let is_code = kind.comes_from(it.path);
            let is_tied =
                (is_code || it.is_edited && kind.may_read(it.path)) && is_part_of_product(relative(it.path, package));
            is_tied.then_some((it, if is_code { Tie::SamePackage } else { Tie::Loose }))
        });
        suspect(root, outputs, tied)
    });
    Ok(compiled.chain(bundled).flatten().collect())
}

/// `inputs` come with the tie that an edit of each would have.
fn suspect<'a>(
    root: &Path,
    outputs: Vec<&PathBuf>,
    inputs: impl IntoIterator<Item = (&'a Input<'a>, Tie)>,
) -> Option<Suspect> {
    let dated: Vec<_> = outputs.into_iter().filter_map(|it| Some((modified(&root.join(it))?, it))).collect();
    // Declarations date the build only where it has nothing else.
    let (_, built_at) = dated.iter().map(|(written_at, it)| (!is_declaration(it), *written_at)).max()?;
    let outputs = dated.into_iter().filter(|it| it.0 <= built_at).map(|it| it.1.clone()).collect();
    let newer = inputs.into_iter().filter(|(it, _)| it.changed_at > built_at);
    let (edits, others): (Vec<_>, Vec<_>) = newer.partition(|(it, _)| it.is_edited);
    let named = edits.into_iter().chain(others.first().map(|(it, _)| (*it, Tie::TimeAlone)));
    let mut changes: Vec<_> = named.map(|(it, tie)| Change { path: it.path.into(), tie }).collect();
    changes.sort_by_key(|it| it.tie);
    (!changes.is_empty()).then_some(Suspect { outputs, changes })
}

/// The folders that have a manifest.
struct Packages<'a>(HashSet<&'a Path>);

impl Packages<'_> {
    /// The nearest package around `path`, and the path in that.
    fn split<'a>(&self, path: &'a Path) -> (&'a Path, &'a Path) {
        let package = path.ancestors().skip(1).find(|it| self.0.contains(it)).unwrap_or(Path::new(""));
        (package, relative(path, package))
    }
}

fn relative<'a>(path: &'a Path, package: &Path) -> &'a Path {
    path.strip_prefix(package).unwrap_or(path)
}

/// The source that shares its stem with an ignored file, under each of its endings. The plainest path comes first.
fn index_namesakes<'a>(
    inputs: &'a [Input<'a>],
    ignored: &BTreeSet<PathBuf>,
    packages: &Packages,
) -> HashMap<Ending<'a>, Vec<&'a Input<'a>>> {
    let stems: HashSet<_> = ignored.iter().map(|it| shared_stem(it)).collect();
    let mut namesakes: Vec<_> = inputs.iter().filter(|it| stems.contains(shared_stem(it.path))).collect();
    namesakes.sort_by_cached_key(|it| (it.path.iter().count(), it.is_removed));
    let mut index = HashMap::<_, Vec<_>>::new();
    for input in namesakes {
        let (package, inside) = packages.split(input.path);
        endings(package, inside).for_each(|ending| index.entry(ending).or_default().push(input));
    }
    index
}

/// Longest first, down to the one with no folder.
fn endings<'a>(package: &'a Path, inside: &'a Path) -> impl Iterator<Item = Ending<'a>> {
    let shorter = |folders: &&'a Path| {
        let mut rest = folders.components();
        rest.next().map(|_| rest.as_path())
    };
    std::iter::successors(inside.parent(), shorter).map(move |folders| (package, folders, shared_stem(inside)))
}
