//! Edits of a `pyproject.toml` that an environment does not follow. An install removes nothing that a person put
//! there, and leaves the workspace's own packages as they are.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use toml::Value;

use super::environments::{distribution_name, installed, own_distributions, package_name};

/// What decides the files of the project's own package.
const BUILD: &str = "build-system tool.uv.package tool.uv.build-backend tool.setuptools tool.hatch.build tool.flit.module \
                     tool.poetry.packages tool.pdm.build tool.maturin tool.scikit-build";
/// What can leave out a package that a requirement names.
const CHOICE: &str = "tool.uv.workspace tool.uv.default-groups tool.uv.exclude-dependencies tool.uv.override-dependencies \
                      tool.uv.dependency-metadata";

/// Whether an environment may keep a package that it would not have, were it made after the edit of the manifest in
/// `project`. `texts` are the manifest before and after.
pub fn may_outlast(root: &Path, ignored_folders: &[PathBuf], project: &Path, texts: [Option<String>; 2]) -> bool {
    let [before, now] = texts.map(|it| Value::Table(it.and_then(|text| text.parse().ok()).unwrap_or_default()));
    let changes = |paths: &str| paths.split(' ').any(|it| at(&before, it) != at(&now, it));
    let present: HashSet<_> = installed(ignored_folders).filter_map(|it| distribution_name(&it)).collect();
    if own_distributions(root, ignored_folders).any(|(_, folder)| folder == project) {
        if changes(BUILD) {
            return true;
        }
    } else if changes("project.name") && own_name(&now).is_some_and(|it| present.contains(&it)) {
        // The package of that name came from elsewhere.
        return true;
    }
    let wanted = needs(&now);
    // An included group has no package of its name.
    let may_be_present = |need: &Need| {
        present.contains(&need.package)
            || entries(&before, "dependency-groups").any(|(name, _)| package_name(name) == need.package)
    };
    let is_dropped = |need: &Need| may_be_present(need) && !wanted.iter().any(|it| need.is_met_by(it));
    !present.is_empty()
        && (changes(CHOICE) || members_in_use(&before) != members_in_use(&now) || needs(&before).iter().any(is_dropped))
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

/// A package, or one extra of it, as one list of a manifest asks for it. The version does not count.
#[derive(Clone)]
struct Need {
    list: Option<String>,
    package: String,
    extra: String,
    marker: String,
}

impl Need {
    fn is_met_by(&self, other: &Self) -> bool {
        (&self.package, &self.extra) == (&other.package, &other.extra)
            && (other.list.is_none() || other.list == self.list)
            && (other.marker.is_empty() || other.marker == self.marker)
    }
}

fn needs(manifest: &Value) -> Vec<Need> {
    let parts = ["project.optional-dependencies", "dependency-groups"].into_iter().flat_map(|it| entries(manifest, it));
    let parts = parts.map(|(name, list)| (Some(name.clone()), Some(list)));
    let plain =
        [(None, at(manifest, "project.dependencies")), (Some("dev".into()), at(manifest, "tool.uv.dev-dependencies"))];
    let mut needs = Vec::new();
    for (list, items) in parts.chain(plain) {
        for item in items.and_then(Value::as_array).into_iter().flatten() {
            let text = item.as_str().or_else(|| item.get("include-group")?.as_str()).unwrap_or_default();
            let (wish, marker) = text.split_once(';').unwrap_or((text, ""));
            let extras = wish.split(['[', ']']).nth(1).into_iter().flat_map(|it| it.split(','));
            let (package, marker) = (package_name(wish), marker.replace([' ', '"', '\''], ""));
            let need = Need { list: list.clone(), package, extra: String::new(), marker };
            needs.extend(extras.map(|it| Need { extra: package_name(it), ..need.clone() }).chain([need.clone()]));
        }
    }
    needs
}

#[cfg(test)]
mod tests {
    use super::needs;

    #[test]
    fn only_an_edit_that_asks_for_less_drops_a_need() {
        let of = |text: &str| needs(&toml::Value::Table(text.parse().unwrap()));
        let (main, dev) =
            (|it| format!("project.dependencies = [{it:?}]"), |it| format!("dependency-groups.dev = [{it:?}]"));
        for (before, now, is_kept) in [
            (main("a==1"), main("A >= 2"), true),
            (main("a"), main("a[x]"), true),
            (main("a[x, y]"), main("a[y]"), false),
            (main("a; os_name == 'nt'"), main("a"), true),
            (main("a"), main("a; os_name == 'nt'"), false),
            (dev("a"), main("a"), true),
            (main("a"), dev("a"), false),
        ] {
            assert_eq!(of(&before).iter().all(|old| of(&now).iter().any(|it| old.is_met_by(it))), is_kept, "{now}");
        }
    }
}
