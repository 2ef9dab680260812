//! The repository's write lock. The kernel releases it when its holder dies.

use std::fs::File;
use std::io;

use crate::lock_file;
use crate::project::Project;

/// While this lives, no other write through cellgate runs in the repository.
pub struct Turn {
    file: File,
}

/// Waits for the turn.
pub fn take_turn(project: &Project) -> io::Result<Turn> {
    let file = lock_file::open(&project.state.join("turns").join(&project.identity.repository))?;
    file.lock()?;
    Ok(Turn { file })
}
