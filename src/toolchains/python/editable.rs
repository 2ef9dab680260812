//! Where editable installs send an import.

use std::path::{Path, PathBuf};

use crate::toolchains::programs::{path_in_variable, users_folder};

/// The folders that any environment within reach imports from, beside its own.
pub fn import_paths(ignored_folders: &[PathBuf]) -> Vec<(&'static str, PathBuf)> {
    let own = ignored_folders.iter().filter(|it| it.join("pyvenv.cfg").exists()).cloned();
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(path_in_variable);
    let programs: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let on_path =
        programs.iter().filter(|it| it.join("python3").exists()).filter_map(|it| it.parent().map(Path::to_owned));
    let prefixes = own.chain(active).chain(on_path).chain(users_folder("PYTHONUSERBASE", ".local"));
    let libraries = prefixes.flat_map(|it| entries(&it.join("lib"))).filter(|it| name_of(it).starts_with("py"));
    let files = libraries
        .flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name)))
        .flat_map(|it| entries(&it));
    let mut found = Vec::new();
    for path in files.flat_map(|file| named_in(&file)) {
        if !found.contains(&path) {
            found.push(path);
        }
    }
    found.into_iter().map(|path| ("PYTHONPATH", path)).collect()
}

fn named_in(file: &Path) -> Vec<PathBuf> {
    let read = || std::fs::read_to_string(file).unwrap_or_default();
    match name_of(file) {
        name if name.ends_with(".pth") => read().lines().filter(|it| it.starts_with('/')).map(PathBuf::from).collect(),
        name if name.ends_with(".py") && name.contains("editable") => mapped_folders(&read()),
        _ => Vec::new(),
    }
}

/// An import hook maps each package or module to its path, and Python looks for it in the folder above.
fn mapped_folders(hook: &str) -> Vec<PathBuf> {
    let mappings = hook.lines().filter(|it| it.starts_with("MAPPING") || it.contains("map_module("));
    let paths = mappings.flat_map(|line| line.split(['\'', '"'])).filter(|it| it.starts_with('/'));
    paths.filter_map(|it| Path::new(it.trim_end_matches("/__init__.py")).parent().map(Path::to_owned)).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|it| it.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn the_hooks_of_setuptools_and_of_hatch_are_read() {
        let setuptools = "MAPPING: dict[str, str] = {'a': '/w/lib/a', 'b': '/w/b'}\nNAMESPACES = {'c': ['/w/x/c']}";
        assert_eq!(super::mapped_folders(setuptools), [Path::new("/w/lib"), Path::new("/w")]);
        assert_eq!(super::mapped_folders("F.map_module('a', '/w/src/a/__init__.py')"), [Path::new("/w/src")]);
    }
}
