//! The folder that cells work on: safe paths, text encodings, edits and file transactions.
//!
//! Every file is opened from the root's handle, by a path in which no link is followed, so a link
//! that is swapped in during a call can make it fail but cannot lead it outside.

mod batch;
mod belongings;
mod content;
pub mod diff;
pub mod edit;
pub mod git;
mod globs;
mod handles;
mod hunks;
pub mod patch;
mod paths;
mod pivots;
pub mod plan;
mod refusal;
mod rules;
pub mod search;
mod source;
mod text;
pub mod transaction;
mod transfer;

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

pub use batch::{Batch, FileChange, expect_room};
pub use content::{Content, Form, Stamp, hard_link_warning, revision};
pub use diff::FileDiff;
pub use globs::{GlobError, Globs};
pub use paths::{PathError, PathKind, Resolved};
pub use pivots::Pivots;
pub use refusal::{Reason, WriteRefusal};
pub use rules::{CONTROLLING_NAMES, is_hidden, is_key, is_secret};
pub use source::{Entry, Found, IGNORE_FILE, Ignored, Listing, Provenance, Source};
pub use text::{Document, Encoding, Lines};
pub use transfer::COPIED_BITS;

use crate::cell::Limits;
use crate::config::Config;
use rules::Protected;

pub struct Workspace {
    root: PathBuf,
    /// For a copy, the folder that it stands for. Absolute paths into that lead into the copy.
    original: Option<PathBuf>,
    handle: File,
    protected: Protected,
    limits: Limits,
}

impl Workspace {
    /// Opens the folder `root`. `config_path` is protected wherever in it that file lies.
    pub fn open(root: &Path, config: &Config, config_path: Option<&Path>) -> io::Result<Self> {
        let root = root.canonicalize()?;
        let globs = Globs::ignoring_case(&config.protect)
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, format!("protect: {error}")))?;
        let protected = Protected::new(&root, globs, config_path);
        Ok(Self { handle: handles::open_root(&root)?, protected, limits: config.limits, root, original: None })
    }

    pub fn standing_for(self, original: &Path) -> Self {
        Self { original: Some(original.to_owned()), ..self }
    }

    /// The folder's canonical path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Files are opened from a handle, and programs go by the path. Fails once those lead to different folders.
    pub fn expect_in_place(&self) -> io::Result<()> {
        let identity = |it: std::fs::Metadata| (it.dev(), it.ino());
        if self.root.metadata().map(identity).ok() == Some(identity(self.handle.metadata()?)) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "the workspace {} has been moved, deleted or replaced since this process opened it; restart the server",
            self.root.display()
        )))
    }

    /// Whether no cell may change the path `relative`.
    pub fn is_protected(&self, relative: &Path) -> bool {
        self.protected.covers(relative)
    }

    /// Whether `relative` is protected for where it is, and not for a name in it.
    pub fn is_protected_place(&self, relative: &Path) -> bool {
        self.protected.covers_place(relative)
    }

    /// Globs for those places.
    pub fn protected_places(&self) -> Vec<String> {
        self.protected.places()
    }

    /// Opens `relative` for reading. It follows no link, and does not wait for a pipe's writer.
    pub fn open_file(&self, relative: &Path) -> io::Result<File> {
        handles::open_beneath(&self.handle, relative, OFlags::NONBLOCK | OFlags::NOCTTY)
    }

    fn open_folder(&self, relative: &str) -> io::Result<File> {
        let relative = if relative.is_empty() { "." } else { relative };
        handles::open_beneath(&self.handle, Path::new(relative), OFlags::DIRECTORY)
    }
}
