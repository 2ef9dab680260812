//! The go command as a package manager.

use std::io;
use std::path::PathBuf;

use crate::toolchains::packages::{Download, Fetching, PackageManager, Shortage, words};
use crate::toolchains::programs::{path_in_variable, users_folder};
use crate::toolchains::toolchain::Installation;

pub const MODULES: PackageManager = PackageManager {
    program: "go",
    manifest: "go.mod",
    lock_file: "go.sum",
    insists_on_lock_file: true,
    root: |cwd, read| cwd.ancestors().find(|it| read(&it.join("go.mod")).is_some()).map(PathBuf::from),
    has_members: false,
    path_dependencies,
    build_folder: None,
    builds_alone: &["go"],
    fetching: Fetching {
        inputs: &["go.sum", "go.work"],
        caches: || cache().iter().map(|it| it.join("cache/download")).collect(),
        needed_folder: cache,
        needless_for: &["fmt"],
        check: "go list -buildvcs=false -deps -test ./...",
        lesser_check: None,
        lacking: &["GOPROXY=off", "missing go.sum entry", "go: downloading"],
        locking_flags: &[],
        by_hand: "go mod download",
        download,
    },
};

fn cache() -> Option<PathBuf> {
    path_in_variable("GOMODCACHE").or_else(|| Some(users_folder("GOPATH", "go")?.join("pkg/mod")))
}

pub fn installation() -> Installation {
    let settings = std::env::home_dir().iter().map(|home| home.join(".config/go/env")).collect();
    Installation { homes: vec![("GOMODCACHE", cache())], settings, ..Installation::default() }
}

fn path_dependencies(text: &str) -> Vec<String> {
    let replacements = text.lines().filter_map(|line| line.split_once("=>")?.1.split_whitespace().next());
    replacements.map(|it| it.trim_matches('"')).filter(|it| it.starts_with(['.', '/'])).map(String::from).collect()
}

fn download(shortage: &Shortage) -> io::Result<Download> {
    let command = if shortage.complaint.contains("go.sum") { "go mod download all" } else { "go mod download" };
    let writable = Vec::from_iter(cache());
    // Go notes checksums under GOPATH, whose default is in the private home folder.
    Ok(Download { command: words(command), withheld: &["GOPATH"], writable, ..Download::default() })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_replacements_by_a_path_are_found() {
        let manifest = "replace a => ../a // ours\nreplace (\n b v1.0.0 => c v1.1.0\n)";
        assert_eq!(super::path_dependencies(manifest), ["../a"]);
    }
}
