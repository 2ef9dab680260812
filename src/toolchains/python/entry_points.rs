//! The programs that an installer writes for a project's `[project.scripts]`. An editable install does not renew them.

use std::path::{Path, PathBuf};

use super::environments::own_distributions;
use crate::toolchains::packages::Texts;
use crate::toolchains::target::read_manifest;

/// Each section of `entry_points.txt` that gives programs, and its table in `pyproject.toml`.
const GROUPS: [(&str, &str); 2] = [("[console_scripts]", "scripts"), ("[gui_scripts]", "gui-scripts")];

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
    let (mut table, mut names) = (None, Vec::new());
    for line in installed.lines().map(|it| it.replace(' ', "")) {
        if line.starts_with('[') {
            table = GROUPS.iter().find(|it| it.0 == line && !dynamic.contains(&it.1)).map(|it| it.1);
        } else if let Some((table, (name, target))) = table.zip(line.split_once('=')) {
            match project.get(table).and_then(|it| it.get(name)).map(|it| it.as_str()) {
                Some(Some(declared)) if declared.replace(' ', "") == target => {}
                // Poetry may declare it in a table of its own.
                None if manifest.get("tool").is_some_and(|it| it.get("poetry").is_some()) => {}
                _ => names.push(name.to_owned()),
            }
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
