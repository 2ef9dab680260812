//! Finding a validator's program without running anything.

use std::path::{Path, PathBuf};

use super::PlanError;
use crate::base::{find_on_path, is_executable};

/// A folder of the workspace from which a project's own programs are looked for.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The real workspace: a dry run's copy may lack the ignored folders that programs live in.
    pub root: &'a Path,
    pub folder: &'a Path,
}

impl Site<'_> {
    /// `BIN/name` in this folder or the nearest one above it, as a path from this folder.
    pub fn local(self, bins: &[&str], name: &str) -> Option<String> {
        self.folder.ancestors().enumerate().find_map(|(height, folder)| {
            let bin = bins.iter().find(|bin| is_executable(&self.root.join(folder).join(bin).join(name)))?;
            Some(format!("{}{bin}/{name}", "../".repeat(height)))
        })
    }

    /// The project's own `name`, or else the one on `PATH`. `remedy` says how to get it.
    pub fn program(self, bins: &[&str], name: &str, remedy: &str) -> Result<String, PlanError> {
        self.local(bins, name).map_or_else(|| on_path(name, remedy), Ok)
    }
}

pub fn on_path(name: &str, remedy: &str) -> Result<String, PlanError> {
    if find_on_path(name).is_some() {
        return Ok(name.to_owned());
    }
    Err(PlanError::ProgramMissing { program: name.to_owned(), remedy: remedy.to_owned() })
}

/// The first path in the variable `name`, if that is absolute.
pub fn path_in_variable(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os(name)?).next().filter(|path| path.is_absolute())
}

/// The folder that the variable `name` gives, or else `usual` in the home folder.
pub fn users_folder(name: &str, usual: &str) -> Option<PathBuf> {
    path_in_variable(name).or_else(|| Some(std::env::home_dir().filter(|it| it.is_absolute())?.join(usual)))
}
