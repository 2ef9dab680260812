//! uv as an installer.
//!
//! Starting a project's Python runs code from its packages. So the download fills a throwaway environment, and with it
//! the cache, from which the project's own is then brought up to date offline.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use toml::Table;

use super::added;
use super::environments::{distribution_name, distributions, own_distributions, package_name};
use crate::toolchains::installer::{Check, Install, Installer, Outdated};
use crate::toolchains::packages::{Download, words};
use crate::toolchains::programs::users_folder;

pub const INSTALLER: Installer = Installer {
    manifest: "pyproject.toml",
    lock_files: &["uv.lock"],
    works_unlocked: false,
    package_folder: ".venv",
    settings: &["uv.toml", ".python-version"],
    marks: &[".venv/lib/*/site-packages/*.dist-info"],
    has_false_mark: |_| false,
    check,
    wanted: |text| sections(text, &SECTIONS),
    has_members: |read| {
        read(INSTALLER.manifest.as_ref())
            .and_then(|it| sections(&it, &[&["tool", "uv", "workspace"]]))
            .is_some_and(|it| !it.is_empty())
    },
    identity: |text| {
        sections(text, &[&["project", "name"], &["project", "version"], &["build-system", "build-backend"]])
    },
    is_root_a_member: true,
    meaning: |_| None,
    install,
};

const SECTIONS: [&[&str]; 5] = [
    &["project", "requires-python"],
    &["project", "dependencies"],
    &["project", "optional-dependencies"],
    &["dependency-groups"],
    &["tool", "uv"],
];

/// The values at `paths` in a manifest, as one text.
fn sections(text: &str, paths: &[&[&str]]) -> Option<String> {
    let manifest = toml::Value::Table(text.parse::<Table>().ok()?);
    let section =
        |keys: &[&str]| Some(format!("{keys:?}{}", keys.iter().try_fold(&manifest, |table, key| table.get(key))?));
    Some(paths.iter().copied().filter_map(section).collect())
}

fn check(project: &Outdated) -> Check {
    if added::is_any_dropped(project) {
        return Check::AsLocked(false);
    }
    let command = "uv sync --check --locked --offline --inexact --no-install-local";
    Check::Command([words(command), flags_for_parts(project)].concat())
}

fn install(project @ Outdated { root, is_afresh, .. }: &Outdated) -> io::Result<Install> {
    let in_use = flags_for_parts(project);
    let by_hand = [words("uv sync"), in_use.clone()].concat().join(" ");
    let command = "uv sync --no-build --no-install-workspace --no-python-downloads --keyring-provider=disabled";
    let mut download =
        Download { command: words(command), withheld: &["VIRTUAL_ENV", "PYTHONPATH"], ..Download::default() };
    let version = python_version(&std::fs::read_to_string(root.join(".venv/pyvenv.cfg")).unwrap_or_default());
    let flags: Vec<_> = version.into_iter().chain(in_use).collect();
    download.command.extend(flags.iter().cloned());
    download.throwaway_folder = Some("UV_PROJECT_ENVIRONMENT");
    if let Some(folder) = users_folder("XDG_CONFIG_HOME", ".config") {
        download.environment.push(("XDG_CONFIG_HOME".into(), folder.to_string_lossy().into_owned()));
        download.readable.push(folder.join("uv"));
    }
    let sync = "uv sync --offline --frozen --inexact --no-install-workspace --link-mode=copy";
    let mut offline = vec![[words(sync), flags].concat()];
    offline.extend(if *is_afresh { carrying_over_own_packages(root) } else { Some(added::signing_and_removing(root)) });
    Ok(Install { preparation: None, download: Ok(download), offline, by_hand })
}

fn flags_for_parts(Outdated { root, read, .. }: &Outdated) -> Vec<String> {
    parts_in_use(&read(&root.join(INSTALLER.manifest)).unwrap_or_default(), &installed_names(root))
}

/// To install the project itself would take its build system, which was not downloaded.
fn carrying_over_own_packages(root: &Path) -> Option<Vec<String>> {
    let environment = root.join(".venv");
    let own = own_distributions(root, std::slice::from_ref(&environment)).map(|(notes, _)| notes);
    let own: Vec<_> =
        own.filter(|it| it.starts_with(&environment)).map(|it| it.to_string_lossy().into_owned()).collect();
    let script = [".venv/bin/python", "-I", "-c", include_str!("own_packages.py")].map(String::from);
    (!own.is_empty()).then(|| script.into_iter().chain(own).collect())
}

/// The flags for the extras and groups that the environment has, bar one package that an edit may have added.
/// uv notes them nowhere, and would leave their packages as they are.
fn parts_in_use(manifest: &str, installed: &HashSet<String>) -> Vec<String> {
    let manifest = manifest.parse::<Table>().unwrap_or_default();
    let extras = manifest.get("project").and_then(|it| it.get("optional-dependencies"));
    let is_in_use = |list: &toml::Value| {
        let names = list.as_array().into_iter().flatten().filter_map(|it| it.as_str()).map(package_name);
        let (present, missing): (Vec<_>, Vec<_>) = names.partition(|it| installed.contains(it));
        !present.is_empty() && missing.len() <= 1
    };
    let mut flags = Vec::new();
    for (flag, parts) in [("extra", extras), ("group", manifest.get("dependency-groups"))] {
        let parts = parts.and_then(|it| it.as_table()).into_iter().flatten();
        flags.extend(parts.filter(|(_, list)| is_in_use(list)).map(|(name, _)| format!("--{flag}={name}")));
    }
    flags
}

/// Less the project's own, which an extra names in order to include another.
fn installed_names(root: &Path) -> HashSet<String> {
    let notes = distributions(root).into_iter().filter(|it| !it.join("direct_url.json").exists());
    notes.filter_map(|it| distribution_name(&it)).collect()
}

/// The flag for the version that an environment has. A validator can write that file, so only digits are taken.
fn python_version(settings: &str) -> Option<String> {
    let (_, version) = settings.lines().find(|it| it.starts_with("version"))?.split_once('=')?;
    let mut numbers = version.trim().split('.').map(str::parse::<u8>);
    Some(format!("--python={}.{}", numbers.next()?.ok()?, numbers.next()?.ok()?))
}

#[cfg(test)]
mod tests {
    use super::parts_in_use;

    #[test]
    fn an_extra_or_a_group_is_in_use_if_it_lacks_at_most_one_package() {
        let manifest = "[project.optional-dependencies]\nweb = ['Foo.Bar>=1', 'added']\nheavy = ['foo-bar', 'a', 'b']\n\
                        [dependency-groups]\ntest = ['six==1', {include-group = 'docs'}]\ndocs = ['sphinx']";
        assert_eq!(
            parts_in_use(manifest, &["foo_bar", "six"].map(String::from).into()),
            ["--extra=web", "--group=test"]
        );
    }
}
