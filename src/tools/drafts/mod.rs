//! Tools that land, reset, show and drop drafts.

mod land_draft;
mod manage;
mod reset_draft;

pub use manage::{DraftDetail, DraftList, DraftSummary};

use super::{Answer, Catalogue, Place};
use crate::cell::{ChildFailureKind, Scope};
use crate::project::{Context, OpenDraft};

pub fn register(catalogue: &mut Catalogue) {
    catalogue.add(land_draft::LandDraft, Place::Draft);
    catalogue.add(reset_draft::ResetDraft, Place::Draft);
    catalogue.add(manage::ListDrafts, Place::Direct);
    catalogue.add(manage::ReadDraft, Place::Direct);
    catalogue.add_with_scope(manage::DropDraft, Place::Direct, Scope::JobRun);
}

/// The draft that the cell works in. A call may name it, and no other.
fn own_draft<'a, T>(call: &'a Context, named: Option<&str>) -> Result<&'a dyn OpenDraft, Box<Answer<T>>> {
    let problem = match named {
        Some(_) => "a cell reaches only its own draft; leave out `draft`, or call this tool outside a cell",
        None => "outside a cell, give the draft's name as `draft`",
    };
    let own = call.tree.draft().filter(|it| named.is_none_or(|name| name == it.name()));
    own.ok_or_else(|| Answer::rejected(ChildFailureKind::InvalidArguments, problem).into())
}
