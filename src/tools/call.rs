//! What a tool is told of the call that it is serving.

use std::path::Path;

use crate::cell::Ordinal;
use crate::project::Context;

/// The call that a [`Tool`](super::Tool) is serving.
#[derive(Clone)]
pub struct Call {
    pub(crate) context: Context,
}

impl Call {
    /// The folder to work in: the workspace, or a dry run's private copy of it.
    pub fn root(&self) -> &Path {
        self.context.workspace().root()
    }

    /// The cell that made the call. With the ordinal it makes a key that is never used twice.
    pub fn cell_id(&self) -> &str {
        &self.context.cell_id
    }

    /// The call's number within its cell.
    pub fn ordinal(&self) -> Ordinal {
        self.context.ordinal
    }
}
