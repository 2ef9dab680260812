//! Tools that read and change files.

mod edit;
mod edit_arguments;
mod list;
mod read;
mod search;
mod written;

use super::{Catalogue, Place};

pub fn register(catalogue: &mut Catalogue) {
    catalogue.add(read::ReadFiles, Place::Workspace);
    catalogue.add(search::SearchProjectTexts, Place::Workspace);
    catalogue.add(list::ListProjectTrackedFiles, Place::Workspace);
    catalogue.add(edit::EditProjectFiles, Place::Workspace);
}

/// For `skip_serializing_if`: a flag that is rarely set shows only when it is.
fn is_false(flag: &bool) -> bool {
    !flag
}
