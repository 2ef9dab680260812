//! npm, pnpm and Yarn as installers. None of them gets to run a script, a hook, a plug-in or git.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::installed::{NPMS_LIST, NPMS_LOCK_FILES, is_as_npm_locked, is_as_pnpm_locked, is_npms_list_false};
use super::manager::{LOCK_FILES, Manager};
use crate::toolchains::installer::{Check, Install, Installer, Outdated};
use crate::toolchains::packages::{Download, Texts, words};
use crate::toolchains::programs::{path_in_variable, users_folder};

pub const INSTALLER: Installer = Installer {
    manifest: "package.json",
    lock_files: &LOCK_FILES,
    works_unlocked: true,
    package_folder: "node_modules",
    settings: &[".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml"],
    marks: &[NPMS_LIST, "node_modules/.modules.yaml", "node_modules/.yarn-integrity", ".yarn/install-state.gz"],
    has_false_mark: |root| {
        manager(root, &|it| std::fs::read_to_string(it).ok()) == Manager::Npm && is_npms_list_false(root)
    },
    check,
    wanted,
    has_members,
    identity: |text| tidied(text).map(|it| format!("{} {} {}", it["name"], it["version"], it["bin"])),
    is_root_a_member: false,
    meaning: |text| tidied(text).map(|it| it.to_string()),
    install,
};

const SECTIONS: &str = "dependencies devDependencies optionalDependencies peerDependencies overrides resolutions workspaces pnpm \
     dependenciesMeta peerDependenciesMeta catalog catalogs patchedDependencies";
/// A dependency in git is built by its own scripts, whatever the flags say. Corepack would read a file of variables.
const RUNNING_NOTHING: [(&str, &str); 7] = [
    ("GIT_ALLOW_PROTOCOL", "none"),
    ("COREPACK_ENV_FILE", "0"),
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("npm_config_script_shell", "/bin/false"),
    ("npm_config_update_notifier", "false"),
    ("YARN_IGNORE_PATH", "1"),
    ("YARN_ENABLE_SCRIPTS", "0"),
];

/// The order of keys matters elsewhere in a manifest, as in `exports`.
fn tidied(text: &str) -> Option<Value> {
    let mut manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    SECTIONS.split(' ').for_each(|name| manifest.get_mut(name).map_or((), Value::sort_all_objects));
    Some(manifest)
}

fn wanted(text: &str) -> Option<String> {
    let manifest = tidied(text)?;
    Some(SECTIONS.split(' ').filter_map(|name| Some(format!("{name}{}", manifest.get(name)?))).collect())
}

pub fn has_members(read: Texts) -> bool {
    read("pnpm-workspace.yaml".as_ref()).is_some()
        || read("package.json".as_ref()).is_some_and(|it| it.contains("\"workspaces\""))
}

fn manager(root: &Path, read: Texts) -> Manager {
    Manager::chosen_in(root, read).unwrap_or(Manager::Npm)
}

fn check(Outdated { root, read, .. }: &Outdated) -> Check {
    Check::AsLocked(match manager(root, read) {
        Manager::Npm => is_as_npm_locked(root, read),
        Manager::Pnpm => is_as_pnpm_locked(root, read),
        Manager::Yarn | Manager::Bun => true,
    })
}

fn install(project @ Outdated { root, read, .. }: &Outdated) -> io::Result<Install> {
    let manager = manager(root, read);
    let is_locked = NPMS_LOCK_FILES.iter().any(|it| read(&root.join(it)).is_some());
    // With no lock file, npm keeps all that its list names.
    let is_list_in_the_way = manager == Manager::Npm && (!is_locked || is_npms_list_false(root));
    let preparation = is_list_in_the_way.then(|| words(&format!("rm -f {NPMS_LIST}")));
    let cache = |name: &str| Some(users_folder("XDG_CACHE_HOME", ".cache")?.join(name));
    let at_home = |name: &str| Some(std::env::home_dir()?.join(name));
    let (by_hand, download) = match manager {
        Manager::Npm => {
            let saving = if is_locked { "" } else { " --no-save" };
            let command = format!("npm install --ignore-scripts --no-audit --no-fund --package-lock=true{saving}");
            ("npm install", Ok(download(&command, &[("npm_config_cache", at_home(".npm"))])?))
        }
        Manager::Pnpm if read(&root.join("pnpm-lock.yaml")).is_some_and(|it| it.contains("\npnpmfileChecksum:")) => {
            ("pnpm install", Err("the lock file rests on the hooks in a pnpmfile, which pnpm would have to run"))
        }
        Manager::Pnpm => {
            let command = "pnpm install --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile \
                           --package-import-method=clone-or-copy --config.confirm-modules-purge=false";
            let home = path_in_variable("PNPM_HOME")
                .or_else(|| Some(users_folder("XDG_DATA_HOME", ".local/share")?.join("pnpm")));
            let folders =
                [("npm_config_store_dir", home.map(|it| it.join("store"))), ("npm_config_cache_dir", cache("pnpm"))];
            ("pnpm install", Ok(download(command, &folders)?))
        }
        Manager::Yarn if !is_modern_yarn(project) => {
            let command = "yarn install --ignore-scripts --non-interactive";
            ("yarn install", Ok(download(command, &[("YARN_CACHE_FOLDER", cache("yarn"))])?))
        }
        Manager::Yarn if runs_code_in_yarn(project) => {
            ("yarn install", Err("Yarn would run a plug-in or an `exec:` script"))
        }
        Manager::Yarn => {
            let command = "yarn install --mode=skip-build --no-immutable";
            ("yarn install", Ok(download(command, &[("YARN_GLOBAL_FOLDER", at_home(".yarn/berry"))])?))
        }
        Manager::Bun => ("bun install", Err("packages are not installed for Bun")),
    };
    let by_hand = preparation.as_ref().map_or(by_hand.into(), |first| format!("{} && {by_hand}", first.join(" ")));
    Ok(Install { preparation, download, offline: Vec::new(), by_hand })
}

/// `caches` are the user's own, so that a later install by hand finds what it expects.
fn download(command: &str, caches: &[(&str, Option<PathBuf>)]) -> io::Result<Download> {
    let mut download = Download { command: words(command), ..Download::default() };
    download.environment.extend(RUNNING_NOTHING.map(|(name, value)| (name.into(), value.into())));
    let mut set =
        |name: &str, path: &Path| download.environment.push((name.into(), path.to_string_lossy().into_owned()));
    for (name, folder) in caches.iter().filter_map(|(name, folder)| Some((name, folder.as_ref()?))) {
        fs_err::create_dir_all(folder)?;
        set(name, folder);
        download.writable.push(folder.clone());
    }
    if let Some(home) = std::env::home_dir() {
        set("HOME", &home);
        download.readable = [".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm"].map(|name| home.join(name)).into();
    }
    download
        .readable
        .extend(["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"].into_iter().filter_map(path_in_variable));
    Ok(download)
}

fn is_modern_yarn(Outdated { root, read, .. }: &Outdated) -> bool {
    read(&root.join("yarn.lock")).is_some_and(|it| it.contains("\n__metadata:"))
}

fn runs_code_in_yarn(Outdated { root, read, wanted, .. }: &Outdated) -> bool {
    let mut settings = root.ancestors().filter_map(|folder| read(&folder.join(".yarnrc.yml")));
    let lock_file = read(&root.join("yarn.lock"));
    settings.any(|it| it.contains("plugins")) || wanted.iter().chain(&lock_file).any(|it| it.contains("exec:"))
}

#[cfg(test)]
mod tests {
    use super::wanted;

    #[test]
    fn only_what_decides_the_packages_counts() {
        let first = wanted(r#"{"version": "1", "dependencies": {"a": "1", "b": "1"}}"#);
        assert_eq!(first, wanted(r#"{"dependencies": {"b": "1", "a": "1"}, "scripts": {}}"#));
        assert_ne!(first, wanted(r#"{"devDependencies": {"a": "1", "b": "1"}}"#));
        assert_eq!(wanted("{"), None);
    }
}
