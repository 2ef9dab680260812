//! Finding the build folders that only their contents give away, such as one that a script names with `--target-dir`.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::SystemTime;

use super::Layout;
use crate::base::changed_at;
use crate::toolchains::{BuildFolder, build_folder_at, is_package_folder, package_managers};

/// How many entries of an ignored folder are looked at, nearest first.
const MOST_ENTRIES: usize = 1000;

pub struct MarkedFolder {
    pub path: PathBuf,
    /// When the build made it. `None` if it was there before, and so may hold other things too.
    pub made_at: Option<SystemTime>,
}

impl Layout {
    /// Those in the workspace's ignored folders now, other than the ones that [`build_folder_at`] knows.
    pub fn marked_build_folders(&self) -> Vec<MarkedFolder> {
        let Ok(survey) = self.survey() else { return Vec::new() };
        let managers = package_managers().filter(|it| survey.manifests.iter().any(|path| path.ends_with(it.manifest)));
        let mut found = Vec::new();
        for kind in managers.filter_map(|it| it.build_folder.as_ref()) {
            survey.open_folders.iter().for_each(|top| self.find_marked(kind, top.clone(), &mut found));
        }
        found
    }

    fn find_marked(&self, kind: &BuildFolder, top: PathBuf, found: &mut Vec<MarkedFolder>) {
        let (mut unread, mut allowance) = (VecDeque::from([top]), MOST_ENTRIES);
        while let Some(path) = unread.pop_front() {
            if is_package_folder(&path) || build_folder_at(&self.terms.root, &path).is_some() {
                continue;
            }
            if path.join(kind.own_mark).exists() {
                let tag = kind.marks.iter().find(|it| **it != kind.own_mark);
                let made_at = tag.and_then(|it| path.join(it).metadata().ok()).map(|it| changed_at(&it));
                found.push(MarkedFolder { path, made_at });
                continue;
            }
            for entry in path.read_dir().into_iter().flatten().flatten().take(allowance) {
                allowance -= 1;
                unread.extend(entry.file_type().is_ok_and(|it| it.is_dir()).then(|| entry.path()));
            }
        }
    }
}
