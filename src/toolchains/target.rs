//! The project that an action is aimed at, and the steps that it comes to there.

use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::programs::Site;
use super::{ALL, Toolchain};
use super::{Invocation, PlanError, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    FormatCheck,
    Check,
    Test,
}

impl Action {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The project that an action is aimed at.
pub struct Target<'a> {
    pub source: &'a Path,
    /// The folder of its manifest.
    pub site: Site<'a>,
    pub selection: &'a Selection,
}

impl Target<'_> {
    pub fn step(&self, action: Action, program: impl Into<String>, arguments: &[&str]) -> Invocation {
        Invocation::new(action.name(), self.site.folder, program, arguments)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.source.join(self.site.folder).join(name)
    }

    /// If only the cell's changed files are to be checked, those in this project that have one of `extensions`.
    pub fn changed_files(&self, extensions: &[&str]) -> Result<Option<Vec<String>>, PlanError> {
        let Some(changed) = &self.selection.changed_files else { return Ok(None) };
        let is_read = |path: &&Path| {
            path.extension().is_some_and(|it| extensions.iter().any(|known| it == *known))
                && self.source.join(path).is_file()
        };
        let inside =
            changed.iter().map(Path::new).filter(is_read).filter_map(|it| it.strip_prefix(self.site.folder).ok());
        let files: Vec<_> = inside.map(|it| format!("./{}", it.display())).collect();
        if files.is_empty() {
            let problem = "the cell changed no file that this project's formatter reads; leave out `scope.changed`";
            return Err(PlanError::Unsupported(problem.into()));
        }
        Ok(Some(files))
    }

    pub fn refuse_changed_only(&self, action: Action, program: &str) -> Result<(), PlanError> {
        if action == Action::FormatCheck && self.selection.changed_files.is_some() {
            return Err(PlanError::Unsupported(format!("`{program}` cannot pick files; leave out `scope.changed`")));
        }
        Ok(())
    }

    /// Fails unless each of `paths`, or else the project, holds a file with one of `extensions`.
    pub fn expect_files(&self, paths: &[String], extensions: &[&str]) -> Result<(), PlanError> {
        let is_read = |path: &Path| path.extension().is_some_and(|it| extensions.iter().any(|known| it == *known));
        let holds_one = |path: &&str| {
            let found = ignore::WalkBuilder::new(self.path(path)).standard_filters(false).build().flatten();
            // A file that is named is read whatever it is called.
            self.path(path).is_file() || found.into_iter().any(|it| is_read(it.path()))
        };
        match paths.iter().map(String::as_str).chain(paths.is_empty().then_some(".")).find(|it| !holds_one(it)) {
            Some(path) => Err(PlanError::EmptyScope { path: path.into(), extension: extensions[0].into() }),
            None => Ok(()),
        }
    }

    /// The selected packages, for an adapter whose packages are folders of the project.
    pub fn package_folders(&self) -> Result<Vec<String>, PlanError> {
        let folder = |package: &str| {
            let inside = !package.starts_with('/') && package.split('/').all(|part| part != "..");
            inside.then(|| format!("./{}", package.trim_start_matches("./"))).ok_or_else(|| {
                PlanError::Invalid(format!("scope.packages: {package:?} leaves the project; give a folder inside it"))
            })
        };
        self.selection.packages().map(folder).collect()
    }
}

/// The project nearest to `cwd`, of the `wanted` kind if there is one, and its folder.
pub fn nearest(
    root: &Path,
    cwd: &Path,
    wanted: Option<&'static Toolchain>,
) -> Result<(&'static Toolchain, PathBuf), PlanError> {
    let kinds = wanted.as_ref().map_or(ALL, std::slice::from_ref);
    for marks in [|kind: &Toolchain| kind.marks.manifests, |kind: &Toolchain| kind.marks.hints] {
        for folder in cwd.ancestors() {
            let is_here = |kind: &&Toolchain| marks(kind).iter().any(|name| root.join(folder).join(name).is_file());
            match kinds.iter().copied().filter(is_here).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok((only, folder.to_owned())),
                ref several => {
                    let choices =
                        several.iter().map(|kind| format!("{:?}", kind.name)).collect::<Vec<_>>().join(" or ");
                    return Err(PlanError::Ambiguous { folder: describe(folder), choices });
                }
            }
        }
    }
    for folder in cwd.ancestors() {
        let is_here =
            |kind: &&&Toolchain| kind.marks.last_resorts.iter().any(|name| root.join(folder).join(name).is_file());
        if let Some(kind) = kinds.iter().find(is_here) {
            return Ok((kind, folder.to_owned()));
        }
    }
    if let Some(kind) = wanted.filter(|kind| kind.works_without_manifest) {
        return Ok((kind, cwd.to_owned()));
    }
    let wanted = kinds
        .iter()
        .filter_map(|kind| kind.marks.manifests.first().or(kind.marks.last_resorts.last()).copied())
        .collect::<Vec<_>>()
        .join(" or ");
    Err(PlanError::NoProject { wanted, folder: describe(cwd) })
}

/// The steps of a built-in action, each labelled as evidence.
pub fn steps(toolchain: &'static Toolchain, action: Action, target: &Target) -> Result<Vec<Invocation>, PlanError> {
    let validator = super::Part { toolchain, folder: target.site.folder }.validator(action.name());
    let is_bare = |above| matches!(nearest(target.source, above, None), Err(PlanError::NoProject { .. }));
    let is_whole = target.selection.describe(action).is_empty() && target.site.folder.parent().is_none_or(is_bare);
    let label = |step: Invocation| Invocation {
        toolchain: Some(toolchain),
        validator: validator.clone(),
        selection: target.selection.describe(action),
        is_whole,
        may_widen: target.selection.may_widen(),
        is_filtered: target.selection.filter.is_some(),
        // A project's own script may run a tool that has nothing to do, beside others that have.
        needs_subject: step.needs_subject || !target.selection.packages.is_empty(),
        ..step
    };
    Ok((toolchain.steps)(action, target)?.into_iter().map(label).collect())
}

fn describe(folder: &Path) -> String {
    if folder.as_os_str().is_empty() { "the workspace's root".into() } else { format!("`{}`", folder.display()) }
}

/// A manifest's text. One that is missing, or is no plain file, reads as `None`.
pub fn read_manifest(path: &Path) -> Option<String> {
    const MANIFEST_BYTES: u64 = 4 << 20;
    let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let mut bytes = Vec::new();
    file.take(MANIFEST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}
