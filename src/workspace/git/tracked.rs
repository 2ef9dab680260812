//! Telling a file that is in git as it stands from one that only this machine has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Git, GitError, GitFolders};

/// Keeps a command line short.
const AT_ONCE: usize = 500;

/// Those of `files` that hold the very bytes which their repository's index has. Paths are absolute.
pub fn as_tracked<'a>(files: impl Iterator<Item = &'a Path>) -> BTreeSet<PathBuf> {
    let mut by_work_tree = BTreeMap::<_, Vec<_>>::new();
    for file in files.filter(|it| it.is_file()) {
        let work_tree = file.ancestors().skip(1).find(|it| GitFolders::of(it).is_some());
        if let Some((work_tree, name)) = work_tree.and_then(|it| Some((it, file.strip_prefix(it).ok()?.to_str()?))) {
            by_work_tree.entry(work_tree).or_default().push(name);
        }
    }
    let mut found = BTreeSet::new();
    for (work_tree, names) in by_work_tree {
        let git = Git::in_work_tree(work_tree, work_tree);
        found.extend(names.chunks(AT_ONCE).flat_map(|it| unmodified(&git, it)).flatten().map(|it| work_tree.join(it)));
    }
    found
}

fn unmodified(git: &Git, names: &[&str]) -> Result<Vec<String>, GitError> {
    let listed = git.run(&[&["ls-files", "-z", "--stage", "--"], names].concat())?;
    let listed = String::from_utf8_lossy(&listed);
    let entries = listed.split('\0').filter_map(|entry| entry.split_once('\t'));
    let (hashes, names): (Vec<_>, Vec<_>) = entries.map(|(facts, name)| (facts.split(' ').nth(1), name)).unzip();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    // A filter may be what decrypts the file.
    let present = git.run(&[&["hash-object", "--no-filters", "--"], &names[..]].concat())?;
    let present = String::from_utf8_lossy(&present);
    let compared = present.lines().zip(hashes).zip(names);
    Ok(compared.filter(|((present, stored), _)| Some(*present) == *stored).map(|(_, name)| name.into()).collect())
}
