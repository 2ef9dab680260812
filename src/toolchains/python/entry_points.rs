//! The programs that an installer writes for a project's `[project.scripts]`. An editable install does not renew them.

use std::path::{Path, PathBuf};

use super::environments::own_distributions;
use crate::toolchains::packages::Texts;
use crate::toolchains::target::read_manifest;

/// Each section of `entry_points.txt` that gives programs, and its table in `pyproject.toml`.
const GROUPS: [(&str, &str); 2] = [("console_scripts", "scripts"), ("gui_scripts", "gui-scripts")];

pub(super) fn is_program_group(group: &str) -> bool {
    GROUPS.iter().any(|it| it.0 == group)
}

/// The group, the name and the target of each line of an `entry_points.txt`, with no spaces.
pub(super) fn entries(text: &str) -> impl Iterator<Item = [String; 3]> {
    let mut group = String::new();
    text.lines().map(|it| it.replace(' ', "")).filter_map(move |line| {
        if line.starts_with('[') {
            group = line.trim_matches(['[', ']']).into();
        }
        line.split_once('=').map(|(name, target)| [group.clone(), name.into(), target.into()])
    })
}

/// Each installed program that its project in `root` no longer declares as it is, and that project's manifest.
pub fn outdated_programs(root: &Path, ignored_folders: &[PathBuf], read: Texts) -> Vec<(PathBuf, PathBuf)> {
    let outdated_in = |(notes, project): (PathBuf, PathBuf)| {
        let manifest = project.join("pyproject.toml");
        let names = outdated_names(&read_manifest(&notes.join("entry_points.txt"))?, &read(&manifest)?)?;
        // The notes lie in `lib/pythonX/site-packages`.
        let programs = notes.ancestors().nth(4)?.join("bin");
        Some(names.iter().map(|name| (programs.join(name), manifest.clone())).collect::<Vec<_>>())
    };
    own_distributions(root, ignored_folders).filter_map(outdated_in).flatten().collect()
}

/// `None` if the manifest leaves it to the build to say what its programs are.
fn outdated_names(installed: &str, manifest: &str) -> Option<Vec<String>> {
    let manifest: toml::Table = manifest.parse().ok()?;
    let project = manifest.get("project")?;
    let dynamic = project.get("dynamic").and_then(|it| it.as_array()).into_iter().flatten();
    let dynamic: Vec<_> = dynamic.filter_map(|it| it.as_str()).collect();
    let mut names = Vec::new();
    for [group, name, target] in entries(installed) {
        let Some((_, table)) = GROUPS.iter().find(|it| it.0 == group && !dynamic.contains(&it.1)) else { continue };
        match project.get(table).and_then(|it| it.get(&name)).map(|it| it.as_str()) {
            Some(Some(declared)) if declared.replace(' ', "") == target => {}
            // Poetry may declare it in a table of its own.
            None if manifest.get("tool").is_some_and(|it| it.get("poetry").is_some()) => {}
            _ => names.push(name),
        }
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::outdated_names;

    #[test]
    fn a_program_is_outdated_unless_the_manifest_still_declares_it_so() {
        let installed = "[console_scripts]\napp = app.cli:main\n\n[pytest11]\nplug = app.plug\n";
        for (manifest, outdated) in [
            ("[project]\nscripts.app = 'app.cli : main'", Some(0)),
            ("[project]\nscripts.app = 'app.cli:other'", Some(1)),
            ("[project]\nscripts.renamed = 'app.cli:main'", Some(1)),
            ("[project]\ndynamic = ['scripts']", Some(0)),
            ("[project]\n[tool.poetry.scripts]\napp = 'app.cli:main'", Some(0)),
            ("[build-system]", None),
        ] {
            assert_eq!(outdated_names(installed, manifest).map(|it| it.len()), outdated, "{manifest}");
        }
    }
}
