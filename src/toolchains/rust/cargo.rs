//! Cargo as a package manager: its roots, its folders and its downloads.

use std::io;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::toolchains::packages::{
    BuildFolder, Download, Fetching, PackageManager, Shortage, Texts, normalized, words,
};
use crate::toolchains::programs::users_folder;
use crate::toolchains::toolchain::Installation;

const MANIFEST: &str = "Cargo.toml";

pub const CARGO: PackageManager = PackageManager {
    program: "cargo",
    manifest: MANIFEST,
    lock_file: "Cargo.lock",
    insists_on_lock_file: false,
    root,
    has_members: true,
    path_dependencies,
    build_folder: Some(BuildFolder {
        name: "target",
        marks: &["CACHEDIR.TAG", ".rustc_info.json"],
        own_mark: ".rustc_info.json",
        variables: &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"],
        configured: configured_build_folders,
    }),
    builds_alone: &["cargo", "rustc"],
    fetching: Fetching {
        inputs: &["Cargo.lock", "rust-toolchain.toml", ".cargo/config.toml"],
        caches,
        needed_folder: || None,
        needless_for: &["fmt"],
        check: "cargo fetch --offline",
        lesser_check: Some("cargo tree --offline --workspace"),
        lacking: &["--offline", "offline mode"],
        locking_flags: &["--locked", "--frozen"],
        by_hand: "cargo fetch",
        download,
    },
};

fn home() -> Option<PathBuf> {
    users_folder("CARGO_HOME", ".cargo")
}

pub fn installation() -> Installation {
    let in_home = |names: [&str; 2]| home().iter().flat_map(|home| names.map(|name| home.join(name))).collect();
    let rustup = users_folder("RUSTUP_HOME", ".rustup");
    Installation {
        credentials: in_home(["credentials", "credentials.toml"]),
        settings: in_home(["config", "config.toml"]),
        // rustup's `tmp` is touched whenever it installs or updates anything.
        version_marks: rustup.iter().flat_map(|it| ["settings.toml", "tmp"].map(|name| it.join(name))).collect(),
        homes: vec![("CARGO_HOME", home()), ("RUSTUP_HOME", rustup)],
    }
}

/// The folder that holds the lock file and the build folder when Cargo runs in `cwd`.
fn root(cwd: &Path, read: Texts) -> Option<PathBuf> {
    let mut manifests = cwd.ancestors().filter_map(|folder| Some((folder, read(&folder.join(MANIFEST))?))).peekable();
    let package = manifests.peek()?.0;
    let claims = |folder: &Path, text: &str| {
        let manifest = text.contains("workspace").then(|| text.parse::<Table>().ok())??;
        let workspace = manifest.get("workspace")?;
        let lists = |key| strings(workspace.get(key)).any(|it| package.starts_with(normalized(&folder.join(it))));
        Some(!lists("exclude") || lists("members"))
    };
    let root = manifests.find(|(folder, text)| claims(folder, text) == Some(true));
    Some(root.map_or(package, |(folder, _)| folder).to_owned())
}

fn path_dependencies(text: &str) -> Vec<String> {
    fn collect(table: &Table, paths: &mut Vec<String>) {
        paths.extend(table.get("path").and_then(Value::as_str).map(String::from));
        paths.extend(strings(table.get("members")).map(String::from));
        table.values().filter_map(Value::as_table).for_each(|it| collect(it, paths));
    }
    let mut paths = Vec::new();
    if ["..", "\"/", "'/"].iter().any(|leaves| text.contains(leaves)) {
        collect(&text.parse().unwrap_or_default(), &mut paths);
    }
    paths
}

/// Cargo's settings files that apply in `cwd`, nearest first, each with the folder that holds its `.cargo`.
fn settings<'a>(cwd: &'a Path, read: Texts<'a>) -> impl Iterator<Item = (&'a Path, Table)> {
    cwd.ancestors().filter_map(move |folder| {
        let text = read(&folder.join(".cargo/config")).or_else(|| read(&folder.join(".cargo/config.toml")))?;
        Some((folder, text.parse().ok()?))
    })
}

fn strings(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

fn configured_build_folders(cwd: &Path, read: Texts) -> Vec<(PathBuf, PathBuf)> {
    let home = home();
    let at_home = home.as_deref().and_then(|it| Some((it.parent()?, read(&it.join("config.toml"))?.parse().ok()?)));
    let mut folders = Vec::new();
    for (folder, settings) in settings(cwd, read).chain(at_home) {
        let values = ["target-dir", "build-dir"].map(|key| settings.get("build")?.get(key)?.as_str());
        let named = values.into_iter().flatten().filter(|it| !it.contains('{'));
        folders.extend(named.map(|it| (normalized(&folder.join(it)), folder.to_owned())));
    }
    folders
}

fn caches() -> Vec<PathBuf> {
    let Some(home) = home() else { return Vec::new() };
    let registries = home.join("registry/src").read_dir().into_iter().flatten().flatten();
    registries.map(|it| it.path()).chain([home.join("git/checkouts")]).collect()
}

fn download(shortage: &Shortage) -> io::Result<Download> {
    let mut download =
        Download { command: words("cargo fetch --manifest-path"), runs_outside: true, ..Download::default() };
    download.command.push((shortage.seen)(&shortage.root.join(MANIFEST)).to_string_lossy().into_owned());
    // The nearest file comes first, and on the command line the last one wins.
    download.command.extend(addresses(shortage).into_iter().rev().flat_map(|setting| ["--config".into(), setting]));
    if std::env::var_os("RUSTUP_TOOLCHAIN").is_none() {
        download.environment.extend(pinned_channel(shortage).map(|it| ("RUSTUP_TOOLCHAIN".into(), it)));
    }
    if let Some(home) = home() {
        download.writable = ["registry", "git"].map(|name| home.join(name)).into();
        download.writable.iter().try_for_each(fs_err::create_dir_all)?;
        // Cargo takes this lock only if it can write to it, and without it would race other downloads.
        let lock = home.join(".package-cache");
        fs_err::OpenOptions::new().append(true).create(true).open(&lock)?;
        download.writable.push(lock);
        download.readable.push(home);
    }
    Ok(download)
}

/// Of the project's settings, only those that say where packages are carry over to a download.
fn addresses(Shortage { cwd, read, seen, .. }: &Shortage) -> Vec<String> {
    let mut carried = Vec::new();
    for (folder, settings) in settings(cwd, read) {
        for section in ["source", "registries"] {
            for (name, entry) in settings.get(section).and_then(Value::as_table).into_iter().flatten() {
                for (key, value) in entry.as_table().into_iter().flatten() {
                    let Some(value) = value.as_str() else { continue };
                    let value = match key.as_str() {
                        "index" | "registry" | "replace-with" | "git" | "branch" | "tag" | "rev" => value.into(),
                        "directory" | "local-registry" => seen(&folder.join(value)).to_string_lossy().into_owned(),
                        _ => continue,
                    };
                    carried.push(format!("{section}.{}.{key}={}", Value::from(name.as_str()), Value::from(value)));
                }
            }
        }
    }
    carried
}

/// A pin that is a path would name a program.
fn pinned_channel(Shortage { cwd, read, .. }: &Shortage) -> Option<String> {
    let in_folder =
        |folder: &Path| read(&folder.join("rust-toolchain")).or_else(|| read(&folder.join("rust-toolchain.toml")));
    let text = cwd.ancestors().find_map(in_folder)?;
    let channel = match text.parse::<Table>() {
        Ok(file) => file.get("toolchain")?.get("channel")?.as_str()?.to_owned(),
        Err(_) => text.trim().to_owned(),
    };
    Some(channel).filter(|it| !it.contains('/'))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_root_is_the_nearest_workspace_that_does_not_exclude_the_package() {
        let read = |path: &Path| match path.to_str().unwrap() {
            "/w/Cargo.toml" => Some("[workspace]\nexclude = ['apart']".to_owned()),
            "/w/member/Cargo.toml" | "/w/apart/Cargo.toml" => Some("[package]\nversion.workspace = true".into()),
            "/w/own/Cargo.toml" => Some("[workspace]".into()),
            "/w/broken/Cargo.toml" => Some("[workspace".into()),
            _ => None,
        };
        let cases = [("/w/member/src", "/w"), ("/w/apart", "/w/apart"), ("/w/own", "/w/own"), ("/w/broken", "/w")];
        for (cwd, root) in cases {
            assert_eq!(super::root(cwd.as_ref(), &read), Some(root.into()), "{cwd}");
        }
        assert_eq!(super::root("/elsewhere".as_ref(), &read), None);
    }

    #[test]
    fn paths_are_found_wherever_a_manifest_may_name_them() {
        let manifest = "[target.'cfg(unix)'.dev-dependencies]\na.path = '../a'\n[patch.crates-io]\nb = {path = '/b'}";
        assert_eq!(BTreeSet::from_iter(path_dependencies(manifest)), ["../a".into(), "/b".into()].into());
    }
}
