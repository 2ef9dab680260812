//! Tools that read and change files.

mod edit;
mod edit_arguments;
mod formatting;
mod git;
mod list;
mod overview;
mod read;
mod scope;
mod search;
mod syntax;
mod undo;
mod written;

pub(super) use edit::EditProjectFiles;
pub(super) use written::Written;

use super::{Catalogue, Place};

pub fn register(catalogue: &mut Catalogue) {
    catalogue.add(read::ReadFiles, Place::Workspace);
    catalogue.add(search::SearchProjectTexts, Place::Workspace);
    catalogue.add(syntax::SearchProjectSyntax, Place::Workspace);
    catalogue.add(syntax::ReadFileOutlines, Place::Workspace);
    catalogue.add(list::ListProjectTrackedFiles, Place::Workspace);
    catalogue.add(overview::ReadProjectOverview, Place::Workspace);
    git::register(catalogue);
    catalogue.add(edit::EditProjectFiles, Place::Workspace);
    catalogue.add(undo::UndoCell, Place::Direct);
}

/// For `skip_serializing_if`: a flag that is rarely set shows only when it is.
fn is_false(flag: &bool) -> bool {
    !flag
}
