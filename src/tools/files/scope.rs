//! Which files a search looks in, whether it is for text or for syntax.

use std::path::{Path, PathBuf};

use crate::workspace::{GlobError, Globs, Listing, PathError, PathKind, Resolved, Workspace};

const MAX_SKIPPED: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Glob(#[from] GlobError),
    #[error("the pattern cannot be used: {0}")]
    Pattern(String),
}

impl QueryError {
    pub fn code(&self) -> &'static str {
        match self {
            Self::Path(error) => error.code(),
            Self::Glob(_) => "invalid_glob",
            Self::Pattern(_) => "invalid_pattern",
        }
    }
}

pub struct Filter {
    folder: String,
    included: Globs,
    excluded: Globs,
}

impl Filter {
    /// With it comes the folder or the file at `path`.
    pub fn new(
        workspace: &Workspace,
        path: &str,
        included: &[String],
        excluded: &[String],
    ) -> Result<(Self, Resolved), QueryError> {
        let (included, excluded, start) = (Globs::new(included)?, Globs::new(excluded)?, workspace.resolve(path)?);
        if start.kind != PathKind::Folder {
            start.expect_file()?;
        }
        Ok((Self { folder: start.real.clone(), included, excluded }, start))
    }

    pub fn admits(&self, path: &Path) -> bool {
        let Self { folder, included, excluded } = self;
        (included.is_empty() || included.matches_from(folder, path)) && !excluded.matches_from(folder, path)
    }
}

pub fn listing(workspace: &Workspace, start: &Resolved) -> Listing<PathBuf> {
    match start.kind {
        PathKind::Folder => workspace.searchable_in(&start.real),
        _ => Listing { entries: vec![start.real.clone().into()], gaps: Vec::new() },
    }
}

/// Keeps a list of what was skipped from outgrowing the answer.
pub fn bound(skipped: &mut Vec<String>) {
    if let Some(more @ 1..) = skipped.len().checked_sub(MAX_SKIPPED) {
        skipped.splice(MAX_SKIPPED.., [format!("and {more} more")]);
    }
}
