//! Finding the outputs that are older than source which they may have been built from.
//!
//! Paths are relative to the workspace, but for those of packages that are installed outside it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::files::{self, Input, modified};
use super::mirrors::Mirrors;
use super::namesakes::Namesakes;
use crate::base::{TICK, changed_at, is_in_future};
use crate::confine::layout::Layout;
use crate::toolchains::python::environments::{bytecode_of, likely_original};
use crate::toolchains::{
    InstalledCopy, OutputKind, cmake, is_declaration, is_made_from, is_named_as_output, is_part_of_product,
};

/// A copy of a whole project brings its outputs and its source in any order, and is taken to last this long at most.
const COPY_OF_A_PROJECT: Duration = Duration::from_secs(10);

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
    /// They are not what that file declares, whoever changed it.
    Contradicted,
    /// The cell or the draft edited the source that has their name.
    OwnSource,
    /// It edited source of their package, which their build may yet leave out.
    SamePackage,
    /// Their source is gone, or what changed may have no bearing on them.
    Loose,
    /// The file is newer, and no more is known.
    TimeAlone,
}

struct Output<'a> {
    path: &'a Path,
    package: &'a Path,
    kinds: Vec<OutputKind>,
    own_source: Option<&'a Input<'a>>,
}

struct Search<'a> {
    layout: &'a Layout,
    inputs: &'a [Input<'a>],
    namesakes: Namesakes<'a>,
    /// The ignored files that lie in no ignored folder.
    loose: HashSet<&'a Path>,
}

/// The installed programs that a manifest no longer declares as they are.
pub fn contradicted(layout: &Layout) -> io::Result<Vec<Suspect>> {
    let suspect = |(program, manifest): (PathBuf, PathBuf)| Suspect {
        outputs: vec![layout.inside(&program).into()],
        changes: vec![Change { path: layout.inside(&manifest).into(), tie: Tie::Contradicted }],
    };
    Ok(files::outdated_programs(layout)?.into_iter().map(suspect).collect())
}

/// Where make `may_make_in_place`, it rightly leaves some programs as they are.
pub fn find(layout: &Layout, ignored: &BTreeSet<PathBuf>, may_make_in_place: bool) -> io::Result<Vec<Suspect>> {
    let copies = files::installed_copies(layout)?;
    if ignored.is_empty() && copies.is_empty() {
        return Ok(Vec::new());
    }
    let mut inputs = files::inputs(layout)?;
    let ignored_paths: HashSet<_> = ignored.iter().map(|it| it.as_os_str()).collect();
    inputs.retain(|it| !ignored_paths.contains(it.path.as_os_str()));
    let names = ignored.iter().chain(copies.iter().map(|it| &it.module)).map(PathBuf::as_path);
    let loose = layout.survey()?.ignored_files.iter().map(|it| layout.inside(it)).collect();
    let search = Search { layout, inputs: &inputs, namesakes: Namesakes::new(&inputs, names), loose };
    let outputs: Vec<_> = ignored.iter().map(|it| search.output(it)).collect();

    let (mut of_one_file, mut of_package) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for output in &outputs {
        if let Some(source) = output.own_source {
            // Each of a package's builds, such as one for each module format, is judged by itself.
            of_one_file.entry((source.path, output.path.parent())).or_default().push(output);
        }
        output.kinds.iter().for_each(|kind| of_package.entry((output.package, *kind)).or_default().push(output));
    }
    let mut suspects = search.installed(&copies);
    let mirrors = Mirrors::among(outputs.iter().map(|it| (it.path, it.own_source.map(|source| source.path))));
    let may_be_copies = outputs.iter().filter(|it| it.own_source.is_none() || mirrors.has_copies_like(it.path));
    suspects.extend(may_be_copies.filter_map(|it| search.orphan(it.path, mirrors.original_of(it.path)?)));
    suspects.extend(of_one_file.values().filter_map(|it| search.compiled(paths(it), it[0].own_source?)));
    // Frameworks leave declarations that come from no source, such as `next-env.d.ts`.
    of_package.retain(|(_, kind), all| *kind != OutputKind::JavaScript || !paths(all).all(is_declaration));
    for ((package, kind), outputs) in &of_package {
        let inputs = search.inputs_of(package, *kind);
        // A removed script leaves the output of the others right.
        let bears_on_all = |(it, _): &(&Input, Tie)| !it.is_removed || *kind == OutputKind::Native;
        if *kind != OutputKind::Object {
            suspects.extend(search.suspect(paths(outputs), inputs.iter().copied().filter(bears_on_all)));
        }
        if *kind == OutputKind::JavaScript
            || matches!(kind, OutputKind::Native | OutputKind::Object) && !may_make_in_place
        {
            suspects.extend(search.left_over(outputs, search.last_change(package, *kind, &inputs)));
        }
    }
    Ok(suspects)
}

impl<'a> Search<'a> {
    fn output(&self, path: &'a Path) -> Output<'a> {
        let (package, inside) = self.namesakes.split(path);
        let is_executable = || self.layout.terms.root.join(path).metadata().is_ok_and(|it| it.mode() & 0o100 != 0);
        let (mut kinds, is_named_so) = (OutputKind::of(inside, is_executable), is_named_as_output(inside));
        let own_source = self.namesakes.find(package, inside, |source, shares_folder_name| {
            let is_related = shares_folder_name
                || source.parent() == path.parent()
                || (is_named_so || kinds.contains(&OutputKind::Object))
                    && (is_product_of(package, source) || !is_part_of_product(inside));
            is_related && is_made_from(path, &kinds, source)
        });
        let own_source = own_source.filter(|it| it.is_edited || !self.is_filled_in_by_cmake(path, it.path));
        // A script that lies among the source is more often someone's settings than a bundle.
        let may_be_bundle = is_named_so || !self.loose.contains(path);
        kinds.retain(|it| *it != OutputKind::JavaScript || may_be_bundle);
        Output { path, package, kinds, own_source }
    }

    /// CMake leaves a template's output, or a rule of its own, as it is if it would come out the same.
    fn is_filled_in_by_cmake(&self, output: &Path, source: &Path) -> bool {
        let is_rule = output.extension().is_some_and(|it| it == "make" || it == "cmake");
        (is_rule || source.extension().is_some_and(|it| it == "in"))
            && output.ancestors().any(|it| self.layout.terms.root.join(it).join(cmake::CACHE).is_file())
    }

    fn installed(&self, copies: &[InstalledCopy]) -> Vec<Suspect> {
        let sourced: Vec<_> = copies.iter().map(|it| (it, self.layout.inside(&it.copy), self.source_of(it))).collect();
        let mirrors = Mirrors::among(sourced.iter().map(|(_, copy, source)| (*copy, source.map(|it| it.path))));
        let text = |path: &Path| Some(path).filter(|it| it.is_file()).and_then(|it| fs::read(it).ok());
        let suspect = |&(installed, copy, source): &(&InstalledCopy, &Path, Option<&'a Input<'a>>)| {
            let mut suspect = match source {
                Some(source) => self.compiled([copy].into_iter(), source).filter(|_| {
                    text(&installed.copy) != text(&self.layout.actual(&self.layout.terms.root.join(source.path)))
                }),
                None => {
                    let likely = || Some(self.layout.inside(&likely_original(installed)?).into());
                    self.orphan(copy, mirrors.original_of(copy).or_else(likely)?)
                }
            }?;
            suspect.outputs.extend(bytecode_of(&installed.copy).map(|it| self.layout.inside(&it).into()));
            Some(suspect)
        };
        sourced.iter().filter_map(suspect).collect()
    }

    fn source_of(&self, InstalledCopy { project, module, .. }: &InstalledCopy) -> Option<&'a Input<'a>> {
        let find =
            |fits: &dyn Fn(&Path) -> bool| self.namesakes.find(self.layout.inside(project), module, |it, _| fits(it));
        // A package may have been copied together with its build.
        let is_compiled = |source: &Path| is_made_from(module, &OutputKind::of(module, || false), source);
        find(&|source| source.ends_with(module)).or_else(|| find(&is_compiled))
    }

    /// `copy` is one if `original` is missing from a folder that has changed since it was made.
    fn orphan(&self, copy: &Path, original: PathBuf) -> Option<Suspect> {
        let (place, changed_at) = original.ancestors().find_map(|it| Some((it, self.written_at(it)?)))?;
        let is_compiled = OutputKind::of(copy, || false).contains(&OutputKind::Native);
        (place != original && !is_compiled && self.written_at(copy)? < changed_at)
            .then(|| Suspect { outputs: vec![copy.into()], changes: vec![Change { path: original, tie: Tie::Loose }] })
    }

    fn compiled<'o>(&self, outputs: impl Iterator<Item = &'o Path>, source: &'a Input<'a>) -> Option<Suspect> {
        self.suspect(outputs, [(source, if source.is_removed { Tie::Loose } else { Tie::OwnSource })].into_iter())
    }

    /// What a build of `kind` may take in, each with the tie that an edit of it would have.
    fn inputs_of(&self, package: &Path, kind: OutputKind) -> Vec<(&'a Input<'a>, Tie)> {
        let tie = |input: &Input| match input.path.strip_prefix(package).ok()? {
            path if input.is_edited && kind.may_read(path) => Some(Tie::Loose),
            path if !kind.comes_from(path) || !is_part_of_product(path) => None,
            _ => Some(if input.is_removed { Tie::Loose } else { Tie::SamePackage }),
        };
        self.inputs.iter().filter_map(|it| Some((it, tie(it)?))).collect()
    }

    /// A file that was moved or removed has left its time on a folder. That is a sign only where each file has an output.
    fn last_change(
        &self,
        package: &Path,
        kind: OutputKind,
        inputs: &[(&'a Input<'a>, Tie)],
    ) -> Option<(SystemTime, &'a Path)> {
        let above = |(input, _): &(&'a Input<'a>, Tie)| {
            input.path.ancestors().skip(1).take_while(|it| match kind {
                // Much else comes and goes in a package's own folder.
                OutputKind::JavaScript => *it != package,
                OutputKind::Object => it.starts_with(package),
                _ => false,
            })
        };
        let folders: HashSet<_> = inputs.iter().flat_map(above).collect();
        let folders = folders.into_iter().filter_map(|it| Some((self.written_at(it)?, it)));
        inputs.iter().map(|(it, _)| (it.changed_at, it.path)).chain(folders).max()
    }

    /// A build may renew some outputs and leave others, such as a second bundle, or one whose source is long gone.
    fn left_over(&self, outputs: &[&Output], last_change: Option<(SystemTime, &Path)>) -> Vec<Suspect> {
        let Some((changed_at, path)) = last_change else { return Vec::new() };
        let is_left_over = |it: &&&Output| {
            it.own_source.is_none()
                && !is_declaration(it.path)
                && self.written_at(it.path).is_some_and(|at| at < changed_at)
        };
        let changes = || vec![Change { path: path.into(), tie: Tie::Loose }];
        outputs
            .iter()
            .filter(is_left_over)
            .map(|it| Suspect { outputs: vec![it.path.into()], changes: changes() })
            .collect()
    }

    fn suspect<'o>(
        &self,
        outputs: impl Iterator<Item = &'o Path>,
        inputs: impl Iterator<Item = (&'a Input<'a>, Tie)>,
    ) -> Option<Suspect> {
        let dated: Vec<_> = outputs.filter_map(|it| Some((self.written_at(it)?, it))).collect();
        // Declarations date the build only where it has nothing else.
        let &(built_at, latest) = dated.iter().max_by_key(|(written_at, it)| (!is_declaration(it), *written_at))?;
        let settled_at = self.settled_at(latest)?;
        let time =
            |it: &Input| if it.arrived_at > settled_at { it.arrived_at.max(it.changed_at) } else { it.changed_at };
        let newer: Vec<_> = inputs.filter(|(it, _)| time(it) > built_at).collect();
        let changed_at = newer.iter().map(|(it, _)| time(it)).max()?;
        let outputs = dated.into_iter().filter(|it| it.0 < changed_at).map(|it| it.1.into()).collect();
        let (edits, others): (Vec<_>, Vec<_>) = newer.into_iter().partition(|(it, _)| it.is_edited);
        let named = edits.into_iter().chain(others.first().map(|(it, _)| (*it, Tie::TimeAlone)));
        let mut changes: Vec<_> = named.map(|(it, tie)| Change { path: it.path.into(), tie }).collect();
        changes.sort_by_key(|it| it.tie);
        Some(Suspect { outputs, changes })
    }

    /// Source that arrived after this came later than `output`, whatever time it has.
    fn settled_at(&self, output: &Path) -> Option<SystemTime> {
        let facts = self.layout.terms.root.join(output).symlink_metadata().ok()?;
        let (arrived_at, written_at) = (changed_at(&facts), facts.modified().ok()?);
        Some(if arrived_at > written_at + TICK { arrived_at + COPY_OF_A_PROJECT } else { arrived_at })
    }

    /// A time that has not come yet is from another clock, and says nothing of what the file was built from.
    fn written_at(&self, path: &Path) -> Option<SystemTime> {
        modified(&self.layout.terms.root.join(path)).map(|at| if is_in_future(at) { UNIX_EPOCH } else { at })
    }
}

fn paths<'a>(outputs: &[&Output<'a>]) -> impl Iterator<Item = &'a Path> {
    outputs.iter().map(|it| it.path)
}

fn is_product_of(package: &Path, source: &Path) -> bool {
    source.strip_prefix(package).is_ok_and(is_part_of_product)
}
