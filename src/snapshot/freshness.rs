//! Whether a validator's result still speaks for the workspace. It is worked out afresh wherever it is shown.

use std::cell::LazyCell;
use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::scan::Scan;
use crate::base::{changed_at, sha256_hex};
use crate::cell::{Freshness, SourceState};
use crate::journal::writes;
use crate::project::Project;
use crate::workspace::{Ignored, Source, git, is_key};

/// The workspace as it is now.
struct Present {
    source: Source,
    digest: String,
    fixtures_digest: Option<String>,
}

pub fn rejudge(project: &Project, state: &SourceState) -> SourceState {
    judge(project)(state)
}

/// [`rejudge`] for many states, with one look at the workspace at most.
pub fn judge(project: &Project) -> impl Fn(&SourceState) -> SourceState {
    let fence = LazyCell::new(|| project.fence());
    let present = LazyCell::new(|| {
        let (scan, source) = Scan::of_source(project).ok()?;
        Some(Present { digest: scan.root.to_string(), fixtures_digest: fixtures_digest(project, &source), source })
    });
    move |state| {
        let present = state.source_digest.as_ref().filter(|_| !state.dry_run).and_then(|_| present.as_ref());
        let mut judged = state.judged(fence.as_ref(), present.map(|it| &*it.digest));
        let is_unlike = |it: &Present| has_other_inputs(project, &it.source, it.fixtures_digest.as_deref(), state);
        if !state.dry_run && (present.is_some_and(is_unlike) || project.workspace.expect_in_place().is_err()) {
            judged.freshness = Freshness::Stale;
        }
        judged
    }
}

/// Whether something that no snapshot holds, and that the validator could read, is known to have changed since.
pub fn has_other_inputs(
    project: &Project,
    source: &Source,
    fixtures_digest: Option<&str>,
    state: &SourceState,
) -> bool {
    fixtures_digest != state.fixtures_digest.as_deref() || has_ignored_edit(project, source, state)
}

/// Covers the keys and certificates that git has as they stand. A validator can read those, and no snapshot has them.
pub fn fixtures_digest(project: &Project, source: &Source) -> Option<String> {
    let root = project.workspace.root();
    let keys: Vec<_> = source.around.secrets.iter().map(|it| root.join(&it.path)).filter(|it| is_key(it)).collect();
    let fixtures = git::as_tracked(keys.iter().map(|it| it.as_path()));
    let line =
        |path: &Path| format!("{:?} {}\n", path.strip_prefix(root), sha256_hex(&fs::read(path).unwrap_or_default()));
    (!fixtures.is_empty()).then(|| sha256_hex(fixtures.iter().map(|it| line(it)).collect::<String>().as_bytes()))
}

/// Whether a cell has since written to a file that the digest leaves out, and that the validator could read.
fn has_ignored_edit(project: &Project, source: &Source, state: &SourceState) -> bool {
    let (Some(start), root) = (&state.start_fence, project.workspace.root()) else { return false };
    let written = project.journal.read(|view| writes::paths_since(view, &project.identity.workspace, start.generation));
    // Behind a folder that has become a link lies another file than the one that was written.
    let is_direct = |file: &Path| file.parent().is_some_and(|it| it.canonicalize().is_ok_and(|real| real == it));
    let is_there = |file: &Path| file.is_file() && is_direct(file);
    let is_left_out = |path: &Path| {
        !source.has_file(path)
            && (source.around.judge(root, path, false) == Ignored::ByPerson || is_there(&root.join(path)))
    };
    written.map_or(true, |paths| paths.iter().any(|it| is_left_out(it.as_ref())))
}

/// Whether a cell has written anything since `since_ms`, or any program has changed the source. In doubt, it has.
pub fn has_changed_since(project: &Project, since_ms: i64) -> bool {
    let (identity, root) = (&project.identity, project.workspace.root());
    let written = project.journal.read(|it| writes::any_since(it, &identity.repository, &identity.workspace, since_ms));
    let (Ok(false), Ok(Source { files, around })) = (written, project.source()) else { return true };
    let is_later = |it: &fs::Metadata| changed_at(it) >= UNIX_EPOCH + Duration::from_millis(since_ms.unsigned_abs());
    // A file that is gone shows only in the time of its folder.
    !files.gaps.is_empty()
        || files.entries.iter().any(|it| is_later(&it.metadata))
        || around.folders().any(|it| root.join(it).metadata().map_or(true, |it| is_later(&it)))
}
