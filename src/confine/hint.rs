//! Telling from a failed command's output that the sandbox may be to blame.

use std::path::{Path, PathBuf};

use super::Terms;
use super::environment::{self, Connection};
use super::layout::{is_always_visible, is_small};
use crate::base::shorten;
use crate::config::SandboxLevel;
use crate::toolchains::{is_package_folder, normalized};
use crate::workspace::is_secret;

const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve host",
    "couldn't resolve host",
    "temporary failure in name resolution",
    "failed to lookup address",
    "name or service not known",
    "connection refused",
    "econnrefused",
    "enetunreach",
    "eai_again",
    "enotfound",
    "dial tcp",
    "--offline was specified",
    "goproxy=off",
    "could not be found in registry index",
];
const READ_ONLY: &[&str] = &["read-only file system", "readonlyfilesystem", "erofs", "device or resource busy"];
const DENIED: &[&str] = &["permission denied", "permissiondenied", "eacces"];
const MISSING: &[&str] = &["no such file", "not found", "cannot find", "enoent", "failed to read", "couldn't read"];
const UNSET: &[&str] =
    &["environment variable", "notpresent", "unbound variable", "parameter not set", "keyerror", "is not set"];

/// No setting cures these two.
const IMMOVABLE: &str = "With no mounts, a command cannot rename a source folder: use a `rename` change";
const LINKED: &str = "With no mounts, a private copy cannot change the files of installed packages or of a large \
                      ignored folder: have the command remove such a folder before it builds there";

pub fn for_output(terms: &Terms, level: SandboxLevel, output: &str) -> Option<String> {
    let advice = output.lines().rev().find_map(|line| Some((line, advice(terms, level, line)?)));
    advice.map(|(line, advice)| {
        let ending = if [LINKED, IMMOVABLE].contains(&&*advice) {
            ""
        } else {
            " under [sandbox] in cellgate.toml, then run `cellgate trust`"
        };
        format!("This may be the sandbox's doing ({}). {advice}{ending}.", shorten(line.trim(), 200))
    })
}

fn advice(terms: &Terms, level: SandboxLevel, line: &str) -> Option<String> {
    let lower = line.to_lowercase();
    // At the start of a word, or `ModuleNotFoundError` would say ENOTFOUND.
    let starts_a_word = |(at, _): (usize, &str)| !lower[..at].ends_with(char::is_alphabetic);
    let says = |signs: &[&str]| signs.iter().any(|sign| lower.match_indices(sign).any(starts_a_word));
    let words =
        || line.split(|it: char| it.is_whitespace() || "'\"`‘’:,;()[]{}".contains(it)).filter(|it| !it.is_empty());
    if says(UNSET) {
        let is_name = |word: &&str| word.len() > 2 && !word.contains(|it: char| it.is_lowercase() || it == '=');
        let withheld = |name: &&str| {
            let held = std::env::vars_os().filter(|(it, _)| it == name);
            std::env::var_os(name).is_some()
                && environment::filter(held, Connection::Offline, &terms.config.env).is_empty()
        };
        if let Some(name) = words().filter(is_name).find(withheld) {
            return Some(format!("It gets only listed variables: add {name:?} to `env`"));
        }
    }
    if says(&["cpu time limit exceeded", "sigxcpu"]) {
        return Some("It limits the CPU time of each process: raise `cpu_secs`".into());
    }
    if level == SandboxLevel::None {
        return None;
    }
    let is_refused = level == SandboxLevel::Landlock && says(&["operation not permitted", "eperm"]);
    let mut paths = words().map(Path::new).filter(|_| says(READ_ONLY) || says(DENIED) || says(MISSING) || is_refused);
    let about_path = paths.find_map(|path| about_path(terms, path, says(READ_ONLY), says(MISSING)));
    let lacks_network = !terms.config.network && (says(NO_NETWORK) || is_refused);
    let about_network = match terms.is_command {
        true => {
            "It has no network. A dependency that is written into the manifest is fetched for it; for more, set `network = true`"
        }
        false => "It has no network, and cannot reach this machine's own ports: set `network = true`",
    };
    about_path.or_else(|| lacks_network.then(|| about_network.into()))
}

/// The entry that would open `named`, if the sandbox may have stood in the way of it.
fn about_path(terms: &Terms, named: &Path, was_written: bool, was_missing: bool) -> Option<String> {
    let path = normalized(&terms.root.join(named));
    let entry = |path: &Path| path.strip_prefix(&terms.root).map_or(path.into(), PathBuf::from);
    if let Some(secret) = path.ancestors().filter(|it| is_secret(&entry(it)) && it.exists()).last() {
        return Some(format!("It sees no secrets: add {:?} to `readable`", entry(secret)));
    }
    // A missing file is made in the nearest folder that is there.
    let present = path.ancestors().find(|it| it.exists())?;
    let real = present.canonicalize().ok()?;
    if real.starts_with(&terms.root) {
        let is_meant = !was_missing && present == path && path != terms.root;
        // Removing or renaming a file is a change to its folder.
        let folder = path.parent().filter(|_| is_meant)?;
        let mut above = folder.ancestors().take_while(|it| *it != terms.root);
        let is_linked = |it: &Path| !it.ends_with(".git") && (is_package_folder(it) || !is_small(it));
        if terms.is_dry_run() && !terms.mounts_snapshot() {
            return (above.any(is_linked).then_some(LINKED)).or(path.is_dir().then_some(IMMOVABLE)).map(String::from);
        }
        let folder = if folder == terms.root { ".".into() } else { entry(folder) };
        return Some(format!(
            "It cannot remove or move source, change its mode, or run it once rewritten. If this is an output, ignore it in \
             .gitignore; otherwise add {folder:?} to `writable`"
        ));
    }
    let is_own = terms.root.starts_with(&real)
        || real.starts_with(terms.state.path())
        || real.starts_with("/dev")
        || real.starts_with("/proc");
    match is_always_visible(&real) {
        _ if is_own => None,
        true if was_missing => None,
        false if present == path && !was_written => {
            Some(format!("It sees little outside the repository: add {real:?} to `readable` (or to `writable`)"))
        }
        _ => Some(format!("It can write little outside the workspace: add {real:?} to `writable`")),
    }
}
