//! Where editable installs send an import.

use std::path::{Path, PathBuf};

use super::environments::{installed, name_of};

/// The folders that any environment within reach imports from, beside its own.
pub fn import_paths(ignored_folders: &[PathBuf]) -> Vec<(&'static str, PathBuf)> {
    let mut found = Vec::new();
    for path in installed(ignored_folders).flat_map(|file| named_in(&file)) {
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
