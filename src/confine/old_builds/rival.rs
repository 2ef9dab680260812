//! Noticing that the workspace has built other source in an ignored folder, while a job on a snapshot could see it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::files;
use crate::base::{TICK, changed_at};
use crate::confine::layout::Layout;
use crate::confine::times::outputs;
use crate::toolchains::OutputKind;

/// A job on a snapshot has the workspace's ignored folders, in which anything may go on building.
pub struct Exposure {
    since: SystemTime,
    /// It takes any output with a new time for its own.
    may_make: bool,
}

impl Exposure {
    pub fn begin(layout: &Layout, may_make: bool) -> Option<Self> {
        layout.frozen.is_some().then(|| Self { since: SystemTime::now(), may_make })
    }

    /// A build that the job may have taken for its own, relative to the workspace.
    pub fn rival(&self, layout: &Layout) -> io::Result<Option<PathBuf>> {
        let is_isolated = !layout.terms.is_dry_run();
        // The copy has its own of each folder that Cargo had made by then.
        let mut marked = layout.marked_build_folders();
        marked.retain(|it| it.made_at.is_none_or(|at| at > self.since - TICK));
        let mut built = Vec::from_iter(outputs::in_places(marked.into_iter().map(|it| it.path).collect()));
        // An isolated job shares what it builds, so a rival can replace that too.
        if self.may_make || is_isolated {
            built.extend(files::ignored(layout)?.iter().filter_map(|it| output(&layout.terms.root, it)));
        }
        let is_new = |(path, modified): &(PathBuf, SystemTime)| {
            let since = self.since - TICK;
            *modified > since && path.symlink_metadata().is_ok_and(|it| changed_at(&it) > since)
        };
        let Some((path, _)) = built.into_iter().filter(is_new).find(|(path, _)| is_seen_live(layout, path)) else {
            return Ok(None);
        };
        Ok((!is_isolated || layout.has_strayed(self.since)?).then(|| layout.inside(&path).into()))
    }
}

fn output(root: &Path, inside: &Path) -> Option<(PathBuf, SystemTime)> {
    let path = root.join(inside);
    let facts = path.metadata().ok()?;
    (!OutputKind::of(inside, || facts.mode() & 0o100 != 0).is_empty()).then_some((path, facts.modified().ok()?))
}

/// Whether the job finds the workspace's own file at `path`, and not a copy or one that it has made.
fn is_seen_live(layout: &Layout, path: &Path) -> bool {
    if !layout.terms.mounts_snapshot() {
        return layout.actual(path).canonicalize().is_ok_and(|it| it == path);
    }
    let mut folders = layout.survey().into_iter().flat_map(|it| &it.open_folders);
    let own = folders.find_map(|it| Some(layout.view.get()?.upper(it).join(path.strip_prefix(it).ok()?)));
    own.is_some_and(|it| !it.exists())
}
