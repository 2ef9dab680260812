//! Where the workspace, after a landing, is not quite what the draft was.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::name_some;
use crate::toolchains::installers;
use crate::workspace::{Batch, Entry, IGNORE_FILE, Ignored, Source, Workspace};

/// A draft moves and deletes only source, so a folder that is gone from it may still be here.
pub fn folder_left_behind(batch: &Batch, before: &Source, workspace: &Workspace) -> Option<String> {
    let was_seen =
        |file: &Entry| before.has_file(&file.path) || batch.files.iter().any(|it| file.path == Path::new(&it.path));
    batch.removed_folders.iter().filter(|it| workspace.root().join(it).is_dir()).find_map(|left| {
        match &workspace.files_in(left).entries[..] {
            [] => Some(format!("{left:?} has no source now, but stays for the ignored files or empty folders in it")),
            files if files.iter().any(was_seen) => None,
            [file, ..] => {
                Some(format!("{left:?} stays for {:?}, which the draft did not see and no rule ignores now", file.path))
            }
        }
    })
}

/// The draft's validators saw every file that it made, and each that its new rules hide. `before` is the source from before the landing.
pub fn ignored_source(batch: &Batch, before: &Source, workspace: &Workspace) -> Option<String> {
    let has_new_rules = batch.files.iter().any(|it| Path::new(&it.path).ends_with(IGNORE_FILE));
    let (around, root) = (&before.around, workspace.root());
    let may_be_ignored = |path: &&Path| {
        has_new_rules || around.judge(root, path, false) == Ignored::ByPerson || around.is_ignored_by_cell(root, path)
    };
    let added = batch.files.iter().filter(|it| it.old.is_none()).map(|it| Path::new(&it.path));
    let mut ignored: BTreeSet<_> = added.filter(may_be_ignored).collect();
    if has_new_rules {
        let is_there = |path: &&Path| root.join(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
        ignored.extend(before.files.entries.iter().map(|it| &*it.path).filter(is_there));
    }
    ignored.first()?;
    for listed in workspace.files_in("").entries {
        ignored.remove(&*listed.path);
    }
    let paths = name_some(ignored.iter().map(|it| it.display()), ignored.len());
    (!ignored.is_empty()).then(|| {
        format!(
            "git ignores {paths}, so a clean checkout will lack what the draft's validators saw; \
             if the project needs that, use `git add --force`"
        )
    })
}

/// What a draft installs is in its own view.
pub fn uninstalled_packages(batch: &Batch) -> Option<String> {
    let is_lock = |name: &str| installers().any(|it| it.lock_files.contains(&name));
    let lock = batch.files.iter().find(|it| it.new.is_some() && it.path.rsplit('/').next().is_some_and(is_lock))?;
    Some(format!("{:?} has changed, so install the packages before running the project outside cellgate", lock.path))
}
