//! Telling from a failed command's output that the sandbox may be to blame.

use std::path::Path;

use super::Terms;
use super::environment::{self, Connection};
use super::layout::is_always_visible;
use crate::base::shorten;
use crate::config::SandboxLevel;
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
];
const READ_ONLY: &[&str] = &["read-only file system", "readonlyfilesystem", "erofs", "device or resource busy"];
const DENIED: &[&str] = &["permission denied", "permissiondenied", "eacces"];
const MISSING: &[&str] = &["no such file", "not found", "cannot find", "enoent", "failed to read", "couldn't read"];
const UNSET: &[&str] =
    &["environment variable", "notpresent", "unbound variable", "parameter not set", "keyerror", "is not set"];

const WRITING: &str = "It can write only to ignored folders, lock files and $TMPDIR: add the path to `writable`";
const READING: &str = "It sees no secrets, and little outside the repository: add the path to `readable`";

pub fn for_output(terms: &Terms, level: SandboxLevel, output: &str) -> Option<String> {
    let advice = output.lines().rev().find_map(|line| Some((line, advice(terms, level, line)?)));
    advice.map(|(line, advice)| {
        format!(
            "This may be the sandbox's doing ({}). {advice} under [sandbox] in cellgate.toml, \
             then run `cellgate trust`.",
            shorten(line.trim(), 200)
        )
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
    let socket_refused = level == SandboxLevel::Landlock && says(&["operation not permitted", "eperm"]);
    if !terms.config.network && (says(NO_NETWORK) || socket_refused) {
        return Some("It has no network, and cannot reach this machine's own ports: set `network = true`".into());
    }
    if says(READ_ONLY) {
        return Some(WRITING.into());
    }
    let is_hidden = |word: &str| {
        let path = Path::new(word);
        let outside = (path.is_absolute() && !is_always_visible(path)) || path.starts_with("..");
        let path = terms.root.join(path);
        let elsewhere = path.canonicalize().is_ok_and(|it| !it.starts_with(&terms.root) && !terms.root.starts_with(it));
        (outside && elsewhere) || (is_secret(Path::new(word)) && path.exists())
    };
    if (says(MISSING) || says(DENIED)) && words().any(is_hidden) {
        return Some(format!("{READING} (or to `writable`)"));
    }
    says(DENIED).then(|| format!("{WRITING} (or to `readable`)"))
}
