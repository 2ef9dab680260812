//! `read_project_overview`.

use std::num::NonZeroUsize;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::{ListEntry, rolled_up};
use crate::base::blocking;
use crate::cell::Class;
use crate::tools::{Answer, Call, Fact, Tool};
use crate::workspace::Workspace;

const DEFAULT_DEPTH: usize = 3;
const DEFAULT_LIMIT: usize = 200;
/// A name that begins with a dot stands for an extension.
const MANIFESTS: [(&str, &[&str]); 9] = [
    ("rust", &["Cargo.toml"]),
    ("node", &["package.json"]),
    ("python", &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"]),
    ("go", &["go.mod", "go.work"]),
    ("jvm", &["pom.xml", "build.gradle", "build.gradle.kts"]),
    ("dotnet", &[".sln", ".csproj", ".fsproj"]),
    ("ruby", &["Gemfile"]),
    ("php", &["composer.json"]),
    ("cpp", &["CMakeLists.txt", "meson.build"]),
];
const KEY_STEMS: [&str; 9] =
    ["readme", "agents", "claude", "contributing", "changelog", "license", "makefile", "justfile", "dockerfile"];
const KEY_PATHS: [&str; 9] = [
    "cellgate.toml",
    "src/lib.rs",
    "src/main.rs",
    "main.go",
    "main.py",
    "__main__.py",
    "src/index.ts",
    "src/index.js",
    "tsconfig.json",
];

pub struct ReadProjectOverview;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OverviewArguments {
    /// A folder. Default: the root.
    #[serde(default)]
    path: String,
    /// Levels in which to look for manifests and key files. Default 3.
    max_depth: Option<NonZeroUsize>,
    /// For each list. Default 200.
    limit: Option<NonZeroUsize>,
}

#[derive(Serialize, JsonSchema)]
pub struct OverviewOutput {
    /// Such as `rust`, `node`, `python` or `go`.
    project_types: Vec<&'static str>,
    /// Paths, the shallowest first.
    manifests: Vec<String>,
    /// Paths of READMEs, instructions and entry points.
    key_files: Vec<String>,
    top_level: Vec<ListEntry>,
    total_files: usize,
    truncated: bool,
}

impl Tool for ReadProjectOverview {
    type Arguments = OverviewArguments;
    type Output = OverviewOutput;

    const NAME: &'static str = "read_project_overview";
    const DESCRIPTION: &'static str = "Says what kind of project this is and where to start reading, from file names.";
    const CLASS: Class = Class::Read;

    async fn call(&self, arguments: OverviewArguments, Call { context: call }: Call) -> Answer<OverviewOutput> {
        blocking(move || overview(call.workspace(), &arguments)).await
    }
}

fn overview(workspace: &Workspace, arguments: &OverviewArguments) -> Answer<OverviewOutput> {
    let folder = match workspace.folder(&arguments.path) {
        Ok(folder) => folder,
        Err(error) => return Answer::not_started(error.code(), error.to_string()),
    };
    let listing = workspace.files_in(&folder);
    let depth = arguments.max_depth.map_or(DEFAULT_DEPTH, NonZeroUsize::get);
    let levels = Path::new(&folder).iter().count().saturating_add(depth);
    let mut near: Vec<&Path> =
        listing.entries.iter().map(|it| &*it.path).filter(|it| it.iter().count() <= levels).collect();
    near.sort_by_cached_key(|path| path.iter().count());

    let mut project_types = Vec::new();
    for kind in near.iter().filter_map(|path| project_type(path)) {
        if !project_types.contains(&kind) {
            project_types.push(kind);
        }
    }
    let those = |wanted: fn(&Path) -> bool| -> Vec<String> {
        near.iter().filter(|path| wanted(path)).map(|path| path.to_string_lossy().into()).collect()
    };
    let (mut manifests, mut key_files) = (those(|path| project_type(path).is_some()), those(is_key_file));
    let mut top_level = rolled_up(&listing.entries, &folder, 1);
    let limit = arguments.limit.map_or(DEFAULT_LIMIT, NonZeroUsize::get);
    let truncated = manifests.len().max(key_files.len()).max(top_level.len()) > limit || !listing.gaps.is_empty();
    manifests.truncate(limit);
    key_files.truncate(limit);
    top_level.truncate(limit);
    let total_files = listing.entries.len();
    let output = OverviewOutput { project_types, manifests, key_files, top_level, total_files, truncated };
    Answer::new(output, Fact::Done { truncated })
}

fn project_type(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?;
    let is_named = |manifest: &&str| name == *manifest || (manifest.starts_with('.') && name.ends_with(manifest));
    MANIFESTS.iter().find(|(_, manifests)| manifests.iter().any(is_named)).map(|(kind, _)| *kind)
}

fn is_key_file(path: &Path) -> bool {
    let is_prose = path.extension().is_none_or(|it| ["md", "txt", "rst"].iter().any(|prose| it == *prose));
    let has_key_stem = path.file_stem().is_some_and(|stem| KEY_STEMS.iter().any(|key| stem.eq_ignore_ascii_case(key)));
    (is_prose && has_key_stem) || KEY_PATHS.iter().any(|key| path.ends_with(key))
}
