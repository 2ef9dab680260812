//! What is installed in the environments that a project's commands may use.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::toolchains::InstalledCopy;
use crate::toolchains::programs::{path_in_variable, users_folder};
use crate::toolchains::target::read_manifest;

/// What Python opens in the place of `module`.
pub fn bytecode_of(module: &Path) -> impl Iterator<Item = PathBuf> {
    let is_its = move |it: &PathBuf| super::bytecode::source_of(it).as_deref() == Some(module);
    entries(&module.with_file_name("__pycache__")).into_iter().filter(is_its)
}

/// What `direct_url.json` says of where a package came from.
#[derive(Deserialize)]
struct Origin {
    url: String,
}

/// The files that `pip install .` has copied from projects in `root`. An editable install has none.
pub fn installed_copies(root: &Path, ignored_folders: &[PathBuf]) -> Vec<InstalledCopy> {
    let is_copied = |path: &&str| !path.starts_with("..") && !path.ends_with(".pyc") && !path.contains(".dist-info/");
    let copies_of = |(notes, project): (PathBuf, PathBuf)| {
        let (record, packages) = (read_manifest(&notes.join("RECORD"))?, notes.parent()?);
        let modules = record.lines().filter_map(|it| it.split(',').next()).filter(is_copied);
        let copy = |it: &str| InstalledCopy { project: project.clone(), module: it.into(), copy: packages.join(it) };
        Some(modules.map(copy).collect::<Vec<_>>())
    };
    own_distributions(root, ignored_folders).filter_map(copies_of).flatten().collect()
}

/// Where a module would be in its project, going by the two usual layouts. An editable install's own have no place there.
pub fn likely_original(InstalledCopy { project, module, .. }: &InstalledCopy) -> Option<PathBuf> {
    let is_copied = module.extension().is_some_and(|it| it == "py") && !name_of(module).contains("editable");
    let is_flat = project.join(module).exists() || !project.join("src").is_dir();
    is_copied.then(|| if is_flat { project.join(module) } else { project.join("src").join(module) })
}

/// The `.dist-info` folder of each package that was installed from a project in `root`, and that project's folder.
pub(super) fn own_distributions(root: &Path, ignored_folders: &[PathBuf]) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    installed(ignored_folders).filter(|it| name_of(it).ends_with(".dist-info")).filter_map(move |notes| {
        let Origin { url } = serde_json::from_str(&read_manifest(&notes.join("direct_url.json"))?).ok()?;
        let project = url::Url::parse(&url).ok()?.to_file_path().ok().filter(|it| it.starts_with(root))?;
        Some((notes, project))
    })
}

/// Each entry of each folder of installed packages.
pub(super) fn installed(ignored_folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let own = ignored_folders.iter().filter(|it| it.join("pyvenv.cfg").exists()).cloned();
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(path_in_variable);
    let programs: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let on_path =
        programs.iter().filter(|it| it.join("python3").exists()).filter_map(|it| it.parent().map(Path::to_owned));
    let mut seen = BTreeSet::new();
    let prefixes = own.chain(active).chain(on_path).chain(users_folder("PYTHONUSERBASE", ".local"));
    let prefixes: Vec<_> = prefixes.filter(|it| seen.insert(it.clone())).collect();
    let libraries =
        prefixes.into_iter().flat_map(|it| entries(&it.join("lib"))).filter(|it| name_of(it).starts_with("py"));
    libraries.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name))).flat_map(|it| entries(&it))
}

/// Those of the `.venv` in `root`.
pub(super) fn distributions(root: &Path) -> Vec<PathBuf> {
    let environment = root.join(".venv");
    installed(std::slice::from_ref(&environment)).filter(|it| it.starts_with(&environment)).collect()
}

/// The package that a `.dist-info` folder describes.
pub(super) fn distribution_name(notes: &Path) -> Option<String> {
    name_of(notes).strip_suffix(".dist-info")?.split('-').next().map(package_name)
}

/// The name with which a requirement begins, in the one spelling that all of its spellings share.
pub(super) fn package_name(requirement: &str) -> String {
    let name = requirement.trim().chars().take_while(|it| it.is_alphanumeric() || "-_.".contains(*it));
    name.map(|it| if it.is_alphanumeric() { it.to_ascii_lowercase() } else { '_' }).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect()
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|it| it.to_str()).unwrap_or_default()
}
