//! Edits of a `pyproject.toml` that an environment does not follow. An install removes nothing from it, and leaves the
//! workspace's own packages as they are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use toml::Value;

use super::environments::{installed, name_of, own_distributions};
use super::install::package_name;

/// What decides the files of the project's own package.
const BUILD: &str = "build-system tool.uv.package tool.uv.build-backend tool.setuptools tool.hatch.build tool.flit.module \
                     tool.poetry.packages tool.pdm.build tool.maturin tool.scikit-build";
/// What decides which of the workspace's packages and of their groups are installed.
const CHOICE: &str = "tool.uv.workspace tool.uv.default-groups";

/// Whether an environment may keep a package that it would not have, were it made after the edit of the manifest in
/// `project`. `texts` are the manifest before and after.
pub fn may_outlast(root: &Path, ignored_folders: &[PathBuf], project: &Path, texts: [Option<String>; 2]) -> bool {
    let [before, now] = texts.map(|it| Value::Table(it.and_then(|text| text.parse().ok()).unwrap_or_default()));
    let changes = |paths: &str| paths.split(' ').any(|it| at(&before, it) != at(&now, it));
    let notes = installed(ignored_folders).filter(|it| name_of(it).ends_with(".dist-info"));
    let present: HashSet<_> = notes.filter_map(|it| name_of(&it).split('-').next().map(package_name)).collect();
    if own_distributions(root, ignored_folders).any(|(_, folder)| folder == project) {
        if changes(BUILD) {
            return true;
        }
    } else if changes("project.name") && own_name(&now).is_some_and(|it| present.contains(&it)) {
        // The package of that name came from elsewhere.
        return true;
    }
    let (was_wanted, is_wanted) = (requirements(&before), requirements(&now));
    !present.is_empty() && (changes(CHOICE) || members_in_use(&before) != members_in_use(&now))
        || was_wanted.difference(&is_wanted).any(|it| present.contains(it))
}

fn at<'a>(manifest: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(manifest, |table, key| table.get(key))
}

fn entries<'a>(manifest: &'a Value, path: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    at(manifest, path).and_then(Value::as_table).into_iter().flatten()
}

fn own_name(manifest: &Value) -> Option<String> {
    at(manifest, "project.name")?.as_str().map(package_name)
}

fn members_in_use(manifest: &Value) -> Vec<(&String, &Value)> {
    entries(manifest, "tool.uv.sources").filter(|(_, it)| it.get("workspace").is_some()).collect()
}

fn requirements(manifest: &Value) -> HashSet<String> {
    let parts = ["project.optional-dependencies", "dependency-groups"].into_iter().flat_map(|it| entries(manifest, it));
    let lists = ["project.dependencies", "tool.uv.dev-dependencies"].into_iter().filter_map(|it| at(manifest, it));
    let lists = lists.chain(parts.map(|(_, list)| list)).filter_map(Value::as_array);
    lists.flatten().filter_map(Value::as_str).map(package_name).collect()
}
