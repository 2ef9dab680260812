//! Whether a validator's result still speaks for the workspace. It is worked out afresh wherever it is shown.

use std::cell::LazyCell;

use crate::cell::SourceState;
use crate::project::Project;

pub fn rejudge(project: &Project, state: &SourceState) -> SourceState {
    judge(project)(state)
}

/// [`rejudge`] for many states, with one look at the workspace at most.
pub fn judge(project: &Project) -> impl Fn(&SourceState) -> SourceState {
    let fence = LazyCell::new(|| project.fence());
    let digest = LazyCell::new(|| super::digest(project).ok());
    move |state| {
        let digest = if state.source_digest.is_some() { digest.as_deref() } else { None };
        state.judged(fence.as_ref(), digest)
    }
}
