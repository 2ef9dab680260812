//! The commit that a repository has checked out, read from its files: starting git would cost
//! every cell more than the rest of its run.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;

/// `None` where there is no repository, no commit yet, or references are kept in a reftable.
pub fn head_commit(repository_root: &Path) -> Option<String> {
    let mut git = repository_root.join(".git");
    let head = read(&git.join("HEAD")).or_else(|| {
        // In a linked worktree or a submodule, `.git` is a file that names the real folder.
        git = repository_root.join(read(&git)?.strip_prefix("gitdir: ")?);
        read(&git.join("HEAD"))
    })?;
    let commit = match head.strip_prefix("ref: ") {
        None => head,
        Some(branch) => read(&git.join(branch)).or_else(|| {
            let common = git.join(read(&git.join("commondir")).unwrap_or_default());
            read(&common.join(branch)).or_else(|| {
                let packed = read(&common.join("packed-refs"))?;
                packed.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
            })
        })?,
    };
    (matches!(commit.len(), 40 | 64) && commit.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(commit)
}

fn read(path: &Path) -> Option<String> {
    let mut text = String::new();
    path.is_file().then(|| File::open(path)?.take(MAX_BYTES).read_to_string(&mut text))?.ok()?;
    Some(text.trim_end().to_owned())
}
