//! Tools that look at recorded cells, for direct calls.

mod read_cell;
mod read_session_handoff;
mod reconcile_effects;

use super::{Answer, Catalogue, Place};
use crate::journal::cells::LookupError;

pub fn register(catalogue: &mut Catalogue) {
    catalogue.add(read_cell::ReadCell, Place::Direct);
    catalogue.add(read_session_handoff::ReadSessionHandoff, Place::Direct);
    catalogue.add(reconcile_effects::ReconcileEffects, Place::Direct);
}

fn failed_lookup<T>(error: LookupError) -> Answer<T> {
    let reason = match error {
        LookupError::NotFound(_) | LookupError::NoSuchKey(_) => "not_found",
        LookupError::Ambiguous(_) => "ambiguous_id",
        LookupError::Journal(_) => "journal_unavailable",
    };
    Answer::not_started(reason, error.to_string())
}
