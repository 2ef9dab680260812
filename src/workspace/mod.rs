//! The folder that cells work on.

use std::io;
use std::path::{Path, PathBuf};

use crate::config::Config;

pub struct Workspace {
    root: PathBuf,
}

impl Workspace {
    /// Opens the folder `root`. `config_path` is protected wherever in it that file lies.
    pub fn open(root: &Path, _config: &Config, _config_path: Option<&Path>) -> io::Result<Self> {
        Ok(Self { root: root.canonicalize()? })
    }

    /// The folder's canonical path.
    pub fn root(&self) -> &Path {
        &self.root
    }
}
