//! What `node_modules` really holds. A manager also renews its marks in a run that installs nothing, or only a part.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::toolchains::packages::Texts;

/// npm's list of what it has installed. `--package-lock-only` writes it too, and npm believes it from then on.
pub const NPMS_LIST: &str = "node_modules/.package-lock.json";
pub const NPMS_LOCK_FILES: [&str; 2] = ["npm-shrinkwrap.json", "package-lock.json"];

#[derive(Default, Deserialize)]
struct Listing {
    /// By their folders.
    packages: BTreeMap<String, Package>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Package {
    version: Option<String>,
    optional: bool,
    dev_optional: bool,
}

pub fn is_npms_list_false(root: &Path) -> bool {
    let file = root.join(NPMS_LIST);
    let Some(listed) = parsed::<Listing>(fs::read_to_string(&file).ok()) else { return false };
    let is_missing =
        |(folder, it): (&String, &Package)| !it.optional && !it.dev_optional && !root.join(folder).exists();
    // An install would have removed it. A newer one is a script's work.
    let is_left_over = |manifest: &Path| {
        let folder = manifest.parent().and_then(|it| it.strip_prefix(root).ok()?.to_str());
        let [made, listed_at] = [manifest, &file].map(|it| it.metadata().and_then(|it| it.modified()).ok());
        folder.is_some_and(|it| !listed.packages.contains_key(it)) && made <= listed_at
    };
    let escaped = glob::Pattern::escape(&root.to_string_lossy());
    let in_folders = |pattern| glob::glob(&format!("{escaped}/node_modules/{pattern}/package.json"));
    has_other_version(root, &listed)
        || listed.packages.iter().any(is_missing)
        || ["[!.]*", "@*/[!.]*"].into_iter().flat_map(in_folders).flatten().flatten().any(|it| is_left_over(&it))
}

pub fn is_as_npm_locked(root: &Path, read: Texts) -> bool {
    let locked = parsed(NPMS_LOCK_FILES.iter().find_map(|it| read(&root.join(it))));
    !is_npms_list_false(root) && !has_other_version(root, &locked.unwrap_or_default())
}

/// pnpm keeps a lock file of its own for what it has installed.
pub fn is_as_pnpm_locked(root: &Path, read: Texts) -> bool {
    let installed = fs::read_to_string(root.join("node_modules/.pnpm/lock.yaml")).ok();
    installed.zip(read(&root.join("pnpm-lock.yaml"))).is_none_or(|(one, other)| releases(&one) == releases(&other))
}

fn releases(pnpms_lock: &str) -> BTreeSet<&str> {
    // An earlier document in the file locks pnpm itself.
    let lines = pnpms_lock.rsplit("\n---").next().unwrap_or_default().lines();
    let packages = lines.skip_while(|it| *it != "packages:").skip(1).take_while(|it| *it != "snapshots:");
    let keys = packages.filter_map(|it| it.strip_prefix("  ")?.strip_suffix(':')).filter(|it| !it.starts_with(' '));
    keys.map(|it| it.trim_matches(['"', '\''])).collect()
}

fn has_other_version(root: &Path, listing: &Listing) -> bool {
    listing.packages.iter().filter(|(folder, _)| folder.contains("node_modules/")).any(|(folder, listed)| {
        let found = parsed::<Package>(fs::read_to_string(root.join(folder).join("package.json")).ok());
        found.as_ref().and_then(release).zip(release(listed)).is_some_and(|(found, listed)| found != listed)
    })
}

/// The version as the registry spells it.
fn release(package: &Package) -> Option<&str> {
    package.version.as_ref()?.trim_start_matches(['v', '=']).split('+').next()
}

fn parsed<T: for<'a> Deserialize<'a>>(text: Option<String>) -> Option<T> {
    serde_json::from_str(&text?).ok()
}
