//! The packages that cellgate has added to a project's environment. They are the only ones that it removes again.

use std::path::Path;

use toml::Table;

use super::environments::{distribution_name, distributions, package_name};
use crate::toolchains::installer::Outdated;
use crate::toolchains::target::read_manifest;

/// What such a package's `INSTALLER` file holds.
const SIGNATURE: &str = "cellgate";

/// The command that follows an install. Ask for it before that install.
pub fn signing_and_removing(root: &Path) -> Vec<String> {
    let others = distributions(root).into_iter().filter(|it| !is_signed(it)).filter_map(|it| distribution_name(&it));
    let script = [".venv/bin/python", "-I", "-c", include_str!("added_packages.py"), SIGNATURE];
    script.map(String::from).into_iter().chain(others).collect()
}

pub fn is_any_dropped(Outdated { root, read, .. }: &Outdated) -> bool {
    let Some(lock) = read(&root.join("uv.lock")).and_then(|it| it.parse::<Table>().ok()) else { return false };
    let packages = lock.get("package").and_then(|it| it.as_array()).into_iter().flatten();
    let locked: Vec<_> = packages.filter_map(|it| it.get("name")?.as_str().map(package_name)).collect();
    let mut added = distributions(root).into_iter().filter(|it| is_signed(it)).filter_map(|it| distribution_name(&it));
    added.any(|it| !locked.contains(&it))
}

fn is_signed(notes: &Path) -> bool {
    read_manifest(&notes.join("INSTALLER")).is_some_and(|it| it == SIGNATURE)
}
