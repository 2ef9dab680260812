//! Clearing from a build cache what Cargo made of other source, and would never remove or make again.
//!
//! Cargo keeps a program under a name that it no longer has, and all that a build script or a test has ever written. A test
//! or an `include!` would find those, and a clean checkout would not.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::checkout::Restored;
use super::remove;
use crate::base::changed_at;
use crate::toolchains::normalized;

const MANIFEST: &str = "Cargo.toml";
pub const FINGERPRINTS: &str = ".fingerprint";
/// Cargo's folder for what tests write.
const FOR_TESTS: &str = "tmp";
/// How far down a profile's folder can lie, as in `tests/trybuild/debug`.
const PROFILE_DEPTH: usize = 3;

/// A package of the workspace's own.
struct Package {
    /// Relative to the tree.
    folder: PathBuf,
    /// Its build script may use another package of the workspace.
    builds_with_others: bool,
}

/// `update` is how `tree` has changed since `cache` was last used, if that is known. Nothing may be running in either.
pub fn clear(cache: &Path, tree: &Path, update: Option<&Restored>) -> io::Result<()> {
    if update.is_some_and(|it| it.changed_paths.is_empty()) {
        return Ok(());
    }
    // A build script may have written one of them.
    let has_lost_files = remove_strays(cache)?;
    let update = update.filter(|_| !has_lost_files);
    // `None` if anything may have changed.
    let changed = update.map(|it| &*it.changed_paths).filter(|all| !all.iter().any(|it| it.ends_with(MANIFEST)));
    let edited = changed.filter(|_| update.is_some_and(|it| !it.is_reshaped));
    let packages = LazyCell::new(|| own_packages(tree));
    for profile in profiles(cache, PROFILE_DEPTH) {
        if changed.is_none_or(|all| all.iter().any(|it| is_rust(it))) {
            remove_programs(&profile)?;
        }
        let folders = script_folders(&profile);
        for run in folders.iter().filter(|it| it.join("out").exists()) {
            let Some(package) = package_name(run).and_then(|it| packages.get(it)) else { continue };
            if edited.is_none_or(|all| all.iter().any(|it| package.runs_script_again(it, run, &folders))) {
                // The fingerprint goes first, so that Cargo runs the script again whenever its output is gone.
                forget(&profile, run).and_then(|()| remove(run))?;
            }
        }
    }
    Ok(())
}

/// Has Cargo run again each of the workspace's own build scripts that ended after `moment`, in any build folder.
/// It does not notice that a file which a script wrote among the source has been taken back.
pub fn repeat_scripts_since(cache: &Path, moment: SystemTime) -> io::Result<()> {
    for profile in profiles(cache, PROFILE_DEPTH) {
        let folders = script_folders(&profile);
        let is_late = |run: &&PathBuf| run.join("output").symlink_metadata().is_ok_and(|it| changed_at(&it) >= moment);
        // Only a member's source is named by a relative path.
        let is_own = |run: &&PathBuf| {
            sources_of_script(run, &folders).any(|it| it.split_once(": ").is_some_and(|it| !it.1.starts_with('/')))
        };
        folders.iter().filter(is_late).filter(is_own).try_for_each(|run| forget(&profile, run))?;
    }
    Ok(())
}

/// The folders of Cargo's notes, one for each thing that it has built.
pub(super) fn fingerprints(cache: &Path) -> Vec<PathBuf> {
    let notes = profiles(cache, PROFILE_DEPTH).into_iter().map(|it| it.join(FINGERPRINTS));
    notes.flat_map(|it| folders_in(&it)).collect()
}

/// One for each build script's compilation, and one for each of its runs.
fn script_folders(profile: &Path) -> Vec<PathBuf> {
    folders_in(profile).iter().filter(|it| it.ends_with("build")).flat_map(|it| folders_in(it)).collect()
}

/// The rules, as for make, that name the source of the script behind `run`. It was compiled in another of `folders`.
fn sources_of_script(run: &Path, folders: &[PathBuf]) -> impl Iterator<Item = String> {
    let compiled = folders.iter().filter(|it| package_name(it) == package_name(run)).flat_map(|it| entries(it, false));
    compiled.filter(|it| it.extension().is_some_and(|it| it == "d")).map(|it| text_of(&it))
}

fn forget(profile: &Path, run: &Path) -> io::Result<()> {
    remove(&profile.join(FINGERPRINTS).join(run.file_name().unwrap_or_default()))
}

/// Whether anything has been built or put in `cache` since `moment`.
pub fn has_changed_since(cache: &Path, moment: SystemTime) -> bool {
    let in_profiles = profiles(cache, PROFILE_DEPTH).into_iter().flat_map(|it| [it.join("deps"), it]);
    let mut places = in_profiles.chain(strays(cache));
    places.any(|it| it.symlink_metadata().is_ok_and(|it| changed_at(&it) >= moment))
}

/// The folders whose contents Cargo keeps track of.
fn profiles(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let parts = folders_in(folder);
    match depth {
        _ if parts.contains(&folder.join(FINGERPRINTS)) => vec![folder.into()],
        0 => Vec::new(),
        _ => parts.iter().flat_map(|it| profiles(it, depth - 1)).collect(),
    }
}

/// What lies beside the profiles, and is no note of Cargo's.
fn strays(cache: &Path) -> impl Iterator<Item = PathBuf> {
    let files = entries(cache, false).into_iter().filter(|it| !is_mark_of_build_folder(it));
    let is_stray = |it: &PathBuf| it.ends_with(FOR_TESTS) || profiles(it, PROFILE_DEPTH - 1).is_empty();
    files.chain(folders_in(cache).into_iter().filter(is_stray))
}

fn is_mark_of_build_folder(file: &Path) -> bool {
    file.ends_with("CACHEDIR.TAG") || file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
}

/// Says whether there were any but the tests' own.
fn remove_strays(cache: &Path) -> io::Result<bool> {
    strays(cache).try_fold(false, |has_lost, it| remove(&it).map(|()| has_lost || !it.ends_with(FOR_TESTS)))
}

impl Package {
    /// Whether an edit of `path` may repeat `run`, which is one of `folders`.
    fn runs_script_again(&self, path: &Path, run: &Path, folders: &[PathBuf]) -> bool {
        let (output, is_inside) = (text_of(&run.join("output")), path.starts_with(&self.folder));
        let directives = output.lines().filter_map(|it| it.strip_prefix("cargo:"));
        let mut inputs =
            directives.filter_map(|it| it.trim_start_matches(':').strip_prefix("rerun-if-changed=")).peekable();
        let is_input = |input: &str| input.starts_with('/') || path.starts_with(normalized(&self.folder.join(input)));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        inputs.peek().is_none() && is_inside
            || inputs.any(is_input)
            || sources_of_script(run, folders).any(|it| it.contains(&*name))
            || self.builds_with_others && is_rust(path)
    }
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

/// By their names.
fn own_packages(tree: &Path) -> HashMap<String, Package> {
    let package_in = |folder: &Path| {
        let manifest = text_of(&folder.join(MANIFEST)).parse::<toml::Table>().ok()?;
        let mut used = manifest.get("build-dependencies").and_then(|it| it.as_table()).into_iter().flatten();
        let builds_with_others = used.any(|(_, it)| it.get("path").or(it.get("workspace")).is_some());
        let package = Package { folder: folder.strip_prefix(tree).ok()?.into(), builds_with_others };
        Some((manifest.get("package")?.get("name")?.as_str()?.to_owned(), package))
    };
    let (mut packages, mut unread) = (HashMap::new(), vec![tree.to_owned()]);
    while let Some(folder) = unread.pop() {
        packages.extend(package_in(&folder));
        unread.extend(folders_in(&folder));
    }
    packages
}

/// Empty unless `path` is a plain file.
fn text_of(path: &Path) -> String {
    path.is_file().then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default()
}

pub(super) fn package_name(folder: &Path) -> Option<&str> {
    without_hash(folder.file_name()?.to_str()?)
}

fn without_hash(name: &str) -> Option<&str> {
    let (name, hash) = name.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|it| it.is_ascii_hexdigit())).then_some(name)
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "rs")
}

pub(super) fn folders_in(folder: &Path) -> Vec<PathBuf> {
    entries(folder, true)
}

/// A validator may have left a link anywhere, and none counts as a folder.
pub(super) fn entries(folder: &Path, are_folders: bool) -> Vec<PathBuf> {
    let listed = folder.read_dir().into_iter().flatten().flatten();
    listed.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir() == are_folders)).map(|it| it.path()).collect()
}
