//! The harvest of a loan. The changes were made in place, so all that is not kept is taken back.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::fate::{Change, Fate, Judge, is_bytecode};
use super::harvest::{Harvest, Leavings, at_entry, is_same};
use crate::base::held::carry;
use crate::base::{changed_at, create_private_folder};
use crate::sandbox::loan::{Deed, FileId, Ledger};

/// A tool writes its lock file as soon as it has opened it, so a later change is another program's.
const TIME_TO_WRITE: Duration = Duration::from_secs(1);

/// All that the ledger says of one path.
#[derive(Default)]
struct Story {
    /// The files at the path that were the command's to change.
    own: Vec<FileId>,
    original: Option<PathBuf>,
    private_copy: Option<PathBuf>,
    last_deed_at: Option<SystemTime>,
}

/// The folder that was lent to a job's commands.
pub(super) struct Lent<'a> {
    pub tree: &'a Path,
    /// Its path at that time.
    pub known_as: &'a Path,
    /// Set for the workspace itself: where an original goes that cannot be put back.
    pub refuge: Option<&'a Path>,
}

struct Settlement<'a> {
    tree: &'a Path,
    /// Whatever changed after this is someone else's.
    closed_at: Option<SystemTime>,
    judge: Judge<'a>,
    leavings: &'a mut Leavings,
}

/// By their paths in the folder that was lent as `top`.
fn stories(ledger: &Ledger, top: &Path) -> BTreeMap<PathBuf, Story> {
    let mut stories = BTreeMap::<PathBuf, Story>::new();
    for entry in ledger.entries() {
        let Ok(path) = entry.path.strip_prefix(top) else { continue };
        let story = stories.entry(path.into()).or_default();
        story.last_deed_at = Some(entry.at);
        match entry.deed {
            Deed::Changed => {}
            Deed::Made(id) => story.own.push(id),
            Deed::SetAside(id, copy) => {
                story.own.push(id);
                (story.original, story.private_copy) = (Some(ledger.copy(&copy)), None);
            }
            Deed::Shadowed(copy) => story.private_copy = Some(ledger.copy(&copy)),
        }
    }
    stories
}

impl Harvest<'_> {
    pub(super) fn settle_loan(&mut self, Lent { tree, known_as, refuge }: Lent, ledger: &Ledger, is_late: bool) {
        let stories = stories(ledger, known_as);
        for (path, story) in &stories {
            let changed = tree.join(path).symlink_metadata().ok().map(|it| changed_at(&it));
            if changed <= story.last_deed_at.map(|at| at + TIME_TO_WRITE) {
                self.leavings.note_change(path);
            }
        }
        let (closed_at, judge) = (ledger.closed_at().ok().filter(|_| is_late), Judge::new(&self.fates, tree));
        let mut settlement = Settlement { tree, closed_at, judge, leavings: &mut self.leavings };
        // A folder is cleared after what is in it, and an original may belong where the command made one.
        let cleared: Vec<_> = stories.iter().rev().filter(|(path, story)| settlement.clear(path, story)).collect();
        settlement.leavings.note_dropped_output(settlement.judge.last_dropped_output);
        for (path, original) in cleared.into_iter().filter_map(|(path, story)| Some((path, story.original.as_ref()?))) {
            let restored = at_entry(tree, path, true, |entry| carry(original, entry));
            settlement.leavings.note_failure("taken back", path, restored);
        }
        for (path, story) in &stories {
            story.original.as_ref().zip(refuge).inspect(|(original, refuge)| settlement.rescue(path, original, refuge));
        }
    }
}

impl Settlement<'_> {
    /// Moves the `original` of `path` into `refuge`, if it should have gone back and has not.
    fn rescue(&mut self, path: &Path, original: &Path, refuge: &Path) {
        let is_needless = original.symlink_metadata().is_err()
            || path.ancestors().any(is_bytecode)
            || is_same(original, &self.tree.join(path))
            || self.judge.fate(Change { path, is_folder: false, existed: true }) == Fate::Kept;
        if is_needless {
            return;
        }
        let place = refuge.join(path);
        match place.parent().map_or(Ok(()), create_private_folder).and_then(|()| carry(original, &place)) {
            Ok(()) => self.leavings.troubles.push(format!(
                "a validator changed {path:?}, and that could not be taken back without harm to a later change; \
                 the file as it was before is at {place:?}"
            )),
            failed => self.leavings.note_failure("taken back", path, failed),
        }
    }

    /// Takes away what the command has at `path`, unless that is kept. Says whether it did.
    fn clear(&mut self, path: &Path, story: &Story) -> bool {
        if let Some(copy) = &story.private_copy {
            match self.judge.fate(Change { path, is_folder: false, existed: true }) {
                Fate::Discarded => self.leavings.discard(path, Some(&self.tree.join(path)), Some(copy)),
                Fate::Dropped => self.leavings.drop(path, Some(&self.tree.join(path)), copy),
                Fate::Kept => {}
            }
            return false;
        }
        let found = at_entry(self.tree, path, false, |entry| entry.symlink_metadata()).ok();
        let is_foreign = found.as_ref().is_some_and(|it| {
            let is_later = !it.is_dir() && self.closed_at.is_some_and(|closed_at| changed_at(it) > closed_at);
            is_later || !story.own.contains(&FileId::of(it))
        });
        let (existed, is_folder) = (story.original.is_some(), found.as_ref().is_some_and(|it| it.is_dir()));
        // The command may have moved the original back itself, after a build of other bytes.
        if is_foreign && existed && self.judge.fate(Change { path, is_folder: false, existed }) == Fate::Discarded {
            self.leavings.outdated.push(path.into());
        }
        let is_made = !existed && !is_folder && found.as_ref().is_some_and(|it| story.own.contains(&FileId::of(it)));
        if is_foreign && is_made && self.judge.fate(Change { path, is_folder, existed }) == Fate::Discarded {
            self.leavings.troubles.push(format!(
                "a validator that was lost made {path:?}, which stays since someone else may have written to it; \
                 remove it if it is not yours"
            ));
        }
        if is_foreign || (found.is_none() && !existed) {
            return false;
        }
        match self.judge.fate(Change { path, is_folder: is_folder && !existed, existed }) {
            Fate::Kept => return false,
            Fate::Discarded if existed || !is_folder => {
                self.leavings.discard(
                    path,
                    story.original.as_deref(),
                    found.as_ref().map(|_| self.tree.join(path)).as_deref(),
                );
            }
            Fate::Dropped => self.leavings.drop(path, story.original.as_deref(), &self.tree.join(path)),
            Fate::Discarded => {}
        }
        let removed = match found {
            Some(_) if is_folder => at_entry(self.tree, path, false, |entry| fs::remove_dir(entry)),
            // A rename puts the original back in one step.
            Some(_) if !existed => at_entry(self.tree, path, false, |entry| fs::remove_file(entry)),
            _ => Ok(()),
        };
        let is_harmless = |kind| matches!(kind, io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty);
        if !removed.as_ref().is_err_and(|error| is_harmless(error.kind())) {
            self.leavings.note_failure("taken back", path, removed);
        }
        true
    }
}
