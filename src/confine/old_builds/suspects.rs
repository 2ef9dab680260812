//! Finding the ignored files that are older than source which they may have been built from.
//!
//! Paths are relative to the workspace.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::confine::layout::Layout;
use crate::confine::patterns::Patterns;
use crate::confine::view::CACHE_TAG;
use crate::toolchains::{OutputKind, build_folder_at, is_declaration, is_manifest, may_hold_builds, shared_stem};

/// How many entries of an ignored folder are looked at, nearest first.
const MOST_ENTRIES: usize = 10_000;

/// Outputs that one build would renew, and the source that has changed since the latest of them was written.
pub struct Suspect {
    pub outputs: Vec<PathBuf>,
    /// Never empty. What the cell or the draft has changed comes first.
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub struct Change {
    pub path: PathBuf,
    /// By this cell or draft, and so for certain. A later time alone may come from a checkout of the same bytes.
    pub is_edit: bool,
}

/// A source file of the job's tree, or one that its edit has removed.
struct Input<'a> {
    path: &'a Path,
    changed_at: SystemTime,
    is_edited: bool,
    is_removed: bool,
}

pub fn find(layout: &Layout) -> io::Result<Vec<Suspect>> {
    let (root, ignored) = (&layout.terms.root, ignored_files(layout)?);
    if ignored.is_empty() {
        return Ok(Vec::new());
    }
    let mut inputs = inputs(layout)?;
    inputs.retain(|it| !ignored.contains(it.path));
    let mut by_stem = HashMap::<&OsStr, Vec<usize>>::new();
    inputs.iter().enumerate().for_each(|(index, it)| by_stem.entry(shared_stem(it.path)).or_default().push(index));
    let packages: HashSet<_> =
        inputs.iter().filter(|it| is_manifest(it.path)).filter_map(|it| it.path.parent()).collect();
    let (mut of_one_file, mut of_package) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for output in &ignored {
        let package = output.ancestors().find(|it| packages.contains(it)).unwrap_or(Path::new(""));
        let kinds = OutputKind::of(output, || root.join(output).metadata().is_ok_and(|it| it.mode() & 0o100 != 0));
        let may_be_its_source = |index: &&usize| {
            let source = inputs[**index].path;
            let is_copy = source.file_name() == output.file_name();
            source.starts_with(package) && (is_copy || kinds.iter().any(|it| it.comes_from(source)))
        };
        let namesakes = by_stem.get(shared_stem(output)).into_iter().flatten().filter(may_be_its_source);
        if let Some(index) = namesakes.max_by_key(|it| likeness(&inputs[**it], output)) {
            // Each of a package's builds, such as one for each module format, is judged by itself.
            of_one_file.entry((*index, output.parent())).or_default().push(output.clone());
        }
        kinds.into_iter().for_each(|kind| of_package.entry((package, kind)).or_default().push(output.clone()));
    }
    let compiled = of_one_file.into_iter().map(|((index, _), outputs)| suspect(root, outputs, [&inputs[index]]));
    let bundled = of_package.into_iter().map(|((package, kind), outputs)| {
        let is_taken_in = |it: &&Input| {
            !it.is_removed && it.path.strip_prefix(package).is_ok_and(|inside| kind.takes_in(inside, it.is_edited))
        };
        suspect(root, outputs, inputs.iter().filter(is_taken_in))
    });
    Ok(compiled.chain(bundled).flatten().collect())
}

/// How many folders the two paths have in common at their ends, and then how plain the source's is.
fn likeness(source: &Input, output: &Path) -> (usize, Reverse<usize>, bool) {
    let common = source.path.iter().rev().zip(output.iter().rev()).skip(1).take_while(|(one, other)| one == other);
    (common.count(), Reverse(source.path.iter().count()), !source.is_removed)
}

fn suspect<'a>(root: &Path, outputs: Vec<PathBuf>, inputs: impl IntoIterator<Item = &'a Input<'a>>) -> Option<Suspect> {
    let dated: Vec<_> = outputs.into_iter().filter_map(|it| Some((modified(&root.join(&it))?, it))).collect();
    let (_, built_at) = dated.iter().map(|(written_at, it)| (!is_declaration(it), *written_at)).max()?;
    let outputs = dated.into_iter().filter(|it| it.0 <= built_at).map(|it| it.1).collect();
    let newer = inputs.into_iter().filter(|it| it.changed_at > built_at);
    let (edits, others): (Vec<_>, Vec<_>) = newer.partition(|it| it.is_edited);
    let named = edits.into_iter().chain(others.into_iter().take(1));
    let changes: Vec<_> = named.map(|it| Change { path: it.path.into(), is_edit: it.is_edited }).collect();
    (!changes.is_empty()).then_some(Suspect { outputs, changes })
}

fn inputs(layout: &Layout) -> io::Result<Vec<Input<'_>>> {
    let (terms, source) = (&layout.terms, layout.source()?);
    let edited: HashSet<_> = terms.changed_paths.iter().map(Path::new).collect();
    let unedited = source.files.entries.iter().filter(|it| !edited.contains(&*it.path)).filter_map(|it| {
        Some(Input { path: &it.path, changed_at: it.metadata.modified().ok()?, is_edited: false, is_removed: false })
    });
    let edit = |path| {
        let is_removed = layout.actual(&terms.root.join(path)).symlink_metadata().is_err();
        let changed_at = match terms.is_dry_run() {
            true => terms.as_of,
            // A removal has left its time on a folder above.
            false if is_removed || source.has_file(path) => terms.root.join(path).ancestors().find_map(modified)?,
            false => return None,
        };
        Some(Input { path, changed_at, is_edited: true, is_removed })
    };
    Ok(unedited.chain(terms.changed_paths.iter().map(Path::new).filter_map(edit)).collect())
}

/// Less caches, installed packages, and what the configuration calls `prebuilt`.
fn ignored_files(layout: &Layout) -> io::Result<BTreeSet<PathBuf>> {
    let (terms, survey) = (&layout.terms, layout.survey()?);
    let is_searched = |folder: &Path| {
        may_hold_builds(folder) && !folder.join(CACHE_TAG).exists() && build_folder_at(&terms.root, folder).is_none()
    };
    let mut files = survey.ignored_files.clone();
    for top in &survey.open_folders {
        let (mut unread, mut seen) = (VecDeque::from([top.clone()]), 0);
        while let Some(folder) = unread.pop_front().filter(|_| seen < MOST_ENTRIES) {
            for entry in is_searched(&folder).then(|| folder.read_dir()).into_iter().flatten().flatten().flatten() {
                seen += 1;
                match entry.file_type() {
                    Ok(it) if it.is_dir() => unread.push_back(entry.path()),
                    Ok(it) if it.is_file() => files.push(entry.path()),
                    _ => {}
                }
            }
        }
    }
    let is_edited = |path: &Path| terms.changed_paths.iter().any(|it| path == Path::new(it));
    let by_cells = layout.source()?.ignored_by_cells(&terms.root);
    let may_be_built = |path: &&Path| {
        let mut folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        !is_edited(path) && folders.all(|it| is_searched(&terms.root.join(it)))
    };
    files.extend(by_cells.filter(may_be_built).map(|it| terms.root.join(it)));
    let prebuilt = Patterns::new(&terms.prebuilt, &terms.root, None);
    Ok(files.iter().filter(|it| !prebuilt.covers(it)).map(|it| layout.inside(it).into()).collect())
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|it| it.modified()).ok()
}
