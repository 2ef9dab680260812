//! Clearing from a frozen copy's build cache what Cargo made of other source, and would never remove.
//!
//! Cargo keeps a program under a name that it no longer has, and all that a build script has ever written. A test or an
//! `include!` would find those, and a clean checkout would not.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::checkout::Restored;
use super::remove;

const MANIFEST: &str = "Cargo.toml";
const FINGERPRINTS: &str = ".fingerprint";

/// `update` is how `tree` has changed since `cache` was last used, if that is known. Nothing may be running in either.
pub fn clear(cache: &Path, tree: &Path, update: Option<&Restored>) -> io::Result<()> {
    let has_changed = |is_it: fn(&Path) -> bool| {
        update.is_none_or(|it| it.changed_paths.iter().any(|path| path.ends_with(MANIFEST) || is_it(path)))
    };
    let has_other_code = has_changed(is_rust);
    let may_generate_otherwise = update.is_some_and(|it| it.is_reshaped)
        || has_changed(|path| is_rust(path) && path.to_string_lossy().contains("build"));
    if !has_other_code && !may_generate_otherwise {
        return Ok(());
    }
    // A profile's folder lies one deeper where a target is named.
    let tops = folders_in(cache);
    let profiles =
        tops.iter().flat_map(|it| folders_in(it)).chain(tops.clone()).filter(|it| it.join(FINGERPRINTS).exists());
    let mut own_packages = None;
    for profile in profiles {
        if has_other_code {
            remove_programs(&profile)?;
        }
        if may_generate_otherwise {
            remove_generated(&profile, own_packages.get_or_insert_with(|| package_names(tree)))?;
        }
    }
    Ok(())
}

/// These are second names for files that have a hash in theirs, so Cargo brings back those that still exist for free.
fn remove_programs(profile: &Path) -> io::Result<()> {
    let examples = folders_in(profile).into_iter().filter(|it| it.ends_with("examples"));
    let mut files = examples.chain([profile.into()]).flat_map(|it| entries(&it, false));
    files.try_for_each(|file| match file.file_stem().and_then(OsStr::to_str) {
        Some(name) if !name.starts_with('.') && without_hash(name).is_none() => remove(&file),
        _ => Ok(()),
    })
}

/// The fingerprint goes first, so that Cargo runs the script again whenever its output is gone.
fn remove_generated(profile: &Path, own_packages: &HashSet<String>) -> io::Result<()> {
    let parts = folders_in(profile);
    let (scripts, fingerprints) = (profile.join("build"), profile.join(FINGERPRINTS));
    if !parts.contains(&scripts) || !parts.contains(&fingerprints) {
        return Ok(());
    }
    for run in folders_in(&scripts).into_iter().filter(|it| it.join("out").exists()) {
        let name = run.file_name().unwrap_or_default();
        if name.to_str().and_then(without_hash).is_some_and(|it| own_packages.contains(it)) {
            remove(&fingerprints.join(name)).and_then(|()| remove(&run))?;
        }
    }
    Ok(())
}

fn package_names(tree: &Path) -> HashSet<String> {
    let name_in = |manifest: PathBuf| {
        let text = fs::read_to_string(Some(manifest).filter(|it| it.is_file())?).ok()?;
        Some(text.parse::<toml::Table>().ok()?.get("package")?.get("name")?.as_str()?.to_owned())
    };
    let (mut names, mut unread) = (HashSet::new(), vec![tree.to_owned()]);
    while let Some(folder) = unread.pop() {
        names.extend(name_in(folder.join(MANIFEST)));
        unread.extend(folders_in(&folder));
    }
    names
}

fn without_hash(name: &str) -> Option<&str> {
    let (name, hash) = name.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|it| it.is_ascii_hexdigit())).then_some(name)
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "rs")
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder, true)
}

/// A validator may have left a link anywhere, and none counts as a folder.
fn entries(folder: &Path, are_folders: bool) -> Vec<PathBuf> {
    let listed = folder.read_dir().into_iter().flatten().flatten();
    listed.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir() == are_folders)).map(|it| it.path()).collect()
}
