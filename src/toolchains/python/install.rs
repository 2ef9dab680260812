//! uv as an installer.
//!
//! Starting a project's Python runs code from its packages. So the download fills a throwaway environment, and with it
//! the cache, from which the project's own is then brought up to date offline.

use std::io;

use toml::Table;

use crate::toolchains::installer::{Install, Installer, Outdated};
use crate::toolchains::packages::{Download, words};
use crate::toolchains::programs::users_folder;

pub const INSTALLER: Installer = Installer {
    manifest: "pyproject.toml",
    lock_files: &["uv.lock"],
    unlocked: None,
    settings: &["uv.toml", ".python-version"],
    marks: &[".venv/lib/*/site-packages"],
    wanted,
    identity: |_| None,
    meaning: |_| None,
    install,
};

const SECTIONS: [&[&str]; 4] =
    [&["project", "dependencies"], &["project", "optional-dependencies"], &["dependency-groups"], &["tool", "uv"]];

fn wanted(text: &str) -> Option<String> {
    let manifest = toml::Value::Table(text.parse::<Table>().ok()?);
    let section =
        |keys: &[&str]| Some(format!("{keys:?}{}", keys.iter().try_fold(&manifest, |table, key| table.get(key))?));
    Some(SECTIONS.into_iter().filter_map(section).collect())
}

fn install(Outdated { root, .. }: &Outdated) -> io::Result<Install> {
    let command = "uv sync --no-build --no-install-workspace --no-python-downloads --keyring-provider=disabled";
    let mut download =
        Download { command: words(command), withheld: &["VIRTUAL_ENV", "PYTHONPATH"], ..Download::default() };
    download
        .command
        .extend(python_version(&std::fs::read_to_string(root.join(".venv/pyvenv.cfg")).unwrap_or_default()));
    download.throwaway_folder = Some("UV_PROJECT_ENVIRONMENT");
    if let Some(folder) = users_folder("XDG_CONFIG_HOME", ".config") {
        download.environment.push(("XDG_CONFIG_HOME".into(), folder.to_string_lossy().into_owned()));
        download.readable.push(folder.join("uv"));
    }
    let offline = "uv sync --offline --frozen --inexact --no-install-workspace --link-mode=copy";
    Ok(Install { download: Ok(download), offline: Some(offline), by_hand: "uv sync" })
}

/// The flag for the version that an environment has. A validator can write that file, so only digits are taken.
fn python_version(settings: &str) -> Option<String> {
    let (_, version) = settings.lines().find(|it| it.starts_with("version"))?.split_once('=')?;
    let mut numbers = version.trim().split('.').map(str::parse::<u8>);
    Some(format!("--python={}.{}", numbers.next()?.ok()?, numbers.next()?.ok()?))
}
