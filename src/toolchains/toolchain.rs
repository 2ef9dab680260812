//! The table that each language fills in.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::installer::Installer;
use super::output::{Collector, Parser};
use super::packages::{PackageManager, Texts};
use super::programs::Site;
use super::target::{Action, Target};
use super::{ALL, Invocation, PlanError};

pub struct Toolchain {
    /// What `adapter` takes.
    pub name: &'static str,
    pub title: &'static str,
    pub marks: Marks,
    /// Its tools also work in a folder that has neither.
    pub works_without_manifest: bool,
    /// A configured command that starts with one of these uses this toolchain.
    pub programs: &'static [&'static str],
    /// What `cellgate init` suggests as a further action.
    pub lint: &'static [&'static str],
    /// The program and the argument that print the version which a step uses.
    pub version: fn(&Invocation) -> [&str; 2],
    /// The programs that `cellgate doctor` looks for, each with the argument that prints its version.
    pub probes: &'static [(&'static str, &'static str)],
    pub needs: Needs,
    pub installation: fn() -> Installation,
    pub package_managers: &'static [PackageManager],
    pub installer: Option<Installer>,
    pub(super) steps: fn(Action, &Target) -> Result<Vec<Invocation>, PlanError>,
    pub(super) formatter: fn(Site, &Path) -> Result<Option<Formatter>, PlanError>,
    pub(super) output: Dialect,
}

/// The files that make a folder such a project, surest first.
pub struct Marks {
    pub manifests: &'static [&'static str],
    /// These also turn up in other kinds of project, and so count only where no manifest does.
    pub hints: &'static [&'static str],
    /// Projects of every language have these. Where several kinds do, the first in [`ALL`] is taken.
    pub last_resorts: &'static [&'static str],
    /// Those of its source files, which tell the project that a change belongs to.
    pub extensions: &'static [&'static str],
    /// Whether a run in the root may take in the project in a folder below. Paths are relative to the root.
    pub may_take_in: fn(&Path, Texts) -> bool,
}

impl Marks {
    pub(super) const NONE: Self =
        Self { manifests: &[], hints: &[], last_resorts: &[], extensions: &[], may_take_in: |_, _| true };
}

/// How a toolchain's programs report.
pub struct Dialect {
    /// Gets the prefix that names of packages have in the output.
    pub parsers: fn(Option<&str>) -> Vec<Box<dyn Parser>>,
    pub uses_stderr: bool,
    /// How a line starts, and what else it holds, when a program was given nothing to check and still exits 0.
    pub signs_of_nothing: &'static [(&'static str, &'static str)],
    /// The same for a line which says that something other than one test has failed.
    pub signs_of_failure: &'static [(&'static str, &'static str)],
    /// The same for a line which says that a failure has kept other tests from running.
    pub signs_of_stopping: &'static [(&'static str, &'static str)],
    /// Reads a line that gives one test's name, and whether it passed.
    pub test_result: fn(&str) -> Option<(&str, bool)>,
    /// Reads a line of stdout that is meant for programs, and gives `None` for any other.
    pub message: fn(&str, &mut Collector) -> Option<Message>,
}

/// What a person sees in place of a line that is meant for programs.
pub enum Message {
    Silent,
    Rendered(String),
}

/// What a toolchain needs of the machine. Each text is a list of words, and a name that ends in `*` is a prefix.
pub struct Needs {
    pub variables: &'static str,
    /// Let through only to a command that has the network.
    pub network_variables: &'static str,
    /// Let through only to the fetch step. No project code runs there, so they may hold a registry's token.
    pub fetch_variables: &'static str,
    /// They name folders or files that must be readable.
    pub path_variables: &'static str,
    /// Where version managers and the like install it, from the home folder.
    pub at_home: &'static str,
    /// On the PATH these are often links into an installation that lies elsewhere.
    pub linked_programs: &'static str,
    /// Its tools look for these in every folder above the one that they run in.
    pub found_upwards: &'static str,
    /// Files by which a project picks a version of it.
    pub pins: &'static str,
    pub lock_files: &'static str,
    /// `NAME=VALUE`, set for every command.
    pub settings: &'static str,
    /// `NAME=VALUE`, set for a command that has no network.
    pub offline_settings: &'static str,
    /// `VARIABLE=FOLDER`, for a cache that each workspace has to itself. An entry forged in the user's own cache
    /// would end up in their other builds.
    pub own_caches: &'static str,
    /// `FILE=LINE`, for a file in such a cache that keeps it from answering for a run.
    pub cache_settings: &'static str,
    /// The extensions of files that lie beside the source and say what an output folder was built from.
    pub build_notes: &'static str,
    /// Programs that judge what to build by modification times alone.
    pub builders_by_time: &'static str,
    /// Folders in a project that hold its installed packages.
    pub package_folders: &'static str,
    /// A folder that holds one of these is such a folder too.
    pub package_folder_marks: &'static str,
    /// Folders in a package folder that hold packages or links to them, and are no package themselves.
    pub package_groups: &'static str,
    /// Folders in a package folder that tools fill as they run.
    pub package_caches: &'static str,
    /// Ignored folders by which a tool chooses what to run from how earlier runs ended. A copy starts without them.
    pub memories: &'static str,
    /// `NAME=VALUE`, set where a dry run's copy has a path of its own.
    pub moved_settings: &'static str,
    /// Given a project's ignored folders, the paths that installed packages point at, each with the variable that can
    /// put another in its place.
    pub editable_installs: fn(&[PathBuf]) -> Vec<(&'static str, PathBuf)>,
}

impl Needs {
    pub(super) const NONE: Self = Self {
        variables: "",
        network_variables: "",
        fetch_variables: "",
        path_variables: "",
        at_home: "",
        linked_programs: "",
        found_upwards: "",
        pins: "",
        lock_files: "",
        settings: "",
        offline_settings: "",
        own_caches: "",
        cache_settings: "",
        build_notes: "",
        builders_by_time: "",
        package_folders: "",
        package_folder_marks: "",
        package_groups: "",
        package_caches: "",
        memories: "",
        moved_settings: "",
        editable_installs: |_| Vec::new(),
    };
}

/// Where a toolchain keeps things for this user.
#[derive(Default)]
pub struct Installation {
    /// Folders that commands may read. Each gets its variable set, since `$HOME` may be another folder for them.
    pub homes: Vec<(&'static str, Option<PathBuf>)>,
    pub credentials: Vec<PathBuf>,
    /// Files that builds read, and that seldom hold a credential.
    pub settings: Vec<PathBuf>,
    /// These change when another version is installed or chosen.
    pub version_marks: Vec<PathBuf>,
}

pub fn installations() -> impl Iterator<Item = Installation> {
    ALL.iter().map(|toolchain| (toolchain.installation)())
}

/// Whether `folder` holds a project's installed packages.
pub fn is_package_folder(folder: &Path) -> bool {
    needs(|it| it.package_folders).any(|name| folder.ends_with(name))
        || needs(|it| it.package_folder_marks).any(|mark| folder.join(mark).exists())
}

/// Whether `path` makes its folder a package.
pub fn is_manifest(path: &Path) -> bool {
    path.file_name().is_some_and(|name| ALL.iter().flat_map(|it| it.marks.manifests).any(|it| name == *it))
}

pub fn is_lock_file(path: &Path) -> bool {
    // The last two belong to languages that have no adapter.
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| needs(|it| it.lock_files).chain(["Gemfile.lock", "composer.lock"]).collect());
    path.file_name().is_some_and(|name| NAMES.iter().any(|it| name == *it))
}

pub fn is_build_note(path: &Path) -> bool {
    path.extension().is_some_and(|extension| needs(|it| it.build_notes).any(|it| extension == it))
}

/// Whether `path` holds the rules of make or its kin.
pub fn goes_by_times(path: &Path) -> bool {
    let mut names = ALL.iter().flat_map(|toolchain| toolchain.marks.last_resorts);
    path.file_name().is_some_and(|name| names.any(|it| name == *it))
}

pub fn editable_installs(ignored_folders: &[PathBuf]) -> Vec<(&'static str, PathBuf)> {
    ALL.iter().flat_map(|toolchain| (toolchain.needs.editable_installs)(ignored_folders)).collect()
}

/// [`needs`], for a column whose words are `NAME=VALUE`.
pub fn pairs(column: fn(&Needs) -> &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    needs(column).filter_map(|word| word.split_once('='))
}

/// One column of every toolchain's [`Needs`].
pub fn needs(column: fn(&Needs) -> &'static str) -> impl Iterator<Item = &'static str> + Clone {
    ALL.iter().flat_map(move |toolchain| column(&toolchain.needs).split_whitespace())
}

/// A command that reads one file's text on stdin, and writes it formatted to stdout.
pub struct Formatter {
    /// A name on the PATH, or a path from the file's nearest folder that exists.
    pub program: String,
    pub arguments: Vec<String>,
    /// Where it runs, relative to the workspace. Formatters look for their configuration from there.
    pub folder: PathBuf,
}

/// The project's formatter for `path`, which is relative to `root` and need not exist yet.
pub fn formatter_for(root: &Path, path: &Path) -> Result<Option<Formatter>, PlanError> {
    let folder = path.ancestors().skip(1).find(|folder| root.join(folder).is_dir()).unwrap_or(Path::new(""));
    let found = ALL.iter().find_map(|toolchain| (toolchain.formatter)(Site { root, folder }, path).transpose());
    let Some(mut formatter) = found.transpose()? else { return Ok(None) };
    if formatter.program.contains('/') {
        formatter.program = root.join(folder).join(&formatter.program).display().to_string();
    }
    Ok(Some(formatter))
}

impl Toolchain {
    /// The toolchain that a configured command plainly uses.
    pub(super) fn of_program(program: &str) -> Option<&'static Self> {
        let name = program.rsplit('/').next()?;
        ALL.iter().copied().find(|toolchain| toolchain.programs.contains(&name))
    }

    pub fn is_used_in(&self, folder: &Path) -> bool {
        self.marks.manifests.iter().chain(self.marks.hints).any(|name| folder.join(name).is_file())
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|toolchain| toolchain.name == name)
    }
}

impl std::fmt::Debug for Toolchain {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

impl Serialize for Toolchain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for &'static Toolchain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Toolchain::named(&name).ok_or_else(|| serde::de::Error::custom(format!("there is no toolchain `{name}`")))
    }
}
